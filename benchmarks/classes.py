"""One model of many classes, against a two-class model for each class ("Alone") and CatBoost.

The first half of each table trains and the second tests; page-blocks is shuffled first. Alone's
probabilities are divided by their sum for the log loss. Figures of ranking are average precision.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from benchmarks.tables import OURS, PEER, compile_first, new_model, with_categories

ALONE = "Alone"


class Halves(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    new_X: pd.DataFrame
    new_y: np.ndarray


class Figures(NamedTuple):
    precisions: np.ndarray
    log_loss: float
    seconds: float


def read_tables(folder: Path) -> Iterator[tuple[str, Halves]]:
    tables = {path.name.split(".")[0]: pd.read_csv(path) for path in folder.glob("classes/*")}
    pages = pd.read_csv(folder / "wild/page-blocks.dat", comment="@", header=None)
    tables["page-blocks"] = pages.sample(frac=1, random_state=0).add_prefix("x")
    for name, X in sorted(tables.items()):
        y, half = X.pop(X.columns[-1]).astype(str).to_numpy(), len(X) // 2
        yield name, Halves(X[:half], y[:half], X[half:], y[half:])


def measure(halves: Halves, fit_each: Callable[[], list], columns: slice) -> Figures:
    start = time.process_time()
    models = fit_each()
    seconds, y = time.process_time() - start, halves.new_y
    chances = np.hstack([model.predict_proba(halves.new_X)[:, columns] for model in models])
    each = [
        average_precision_score(y == k, p) for k, p in zip(np.unique(y), chances.T, strict=True)
    ]
    return Figures(np.array(each), log_loss(y, chances / chances.sum(axis=1)[:, None]), seconds)


def run(name: str, halves: Halves, jobs: int) -> Figures:
    if name == PEER:
        halves = halves._replace(X=with_categories(halves.X), new_X=with_categories(halves.new_X))
    X, y = halves[:2]
    if name == ALONE:
        model = partial(new_model, OURS, X, jobs)
        return measure(halves, lambda: [model().fit(X, y == k) for k in np.unique(y)], slice(1, 2))
    model = (
        new_model(name, X, jobs) if name in (OURS, PEER) else skewsvm.TableModel(name, n_jobs=jobs)
    )
    return measure(halves, lambda: [model.fit(X, y)], slice(None))


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--peers", nargs="*", default=[PEER], help=f"{PEER}, or our other methods")
    parser.add_argument("--jobs", type=int, default=1, help="cores for each side")
    options = parser.parse_args()
    warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)  # of unseen levels
    compile_first()

    def rows() -> Iterator[list[object]]:
        for table, halves in read_tables(options.folder):
            alone = run(ALONE, halves, options.jobs)
            for name in (OURS, ALONE, *options.peers):
                found = alone if name == ALONE else run(name, halves, options.jobs)
                worst = (found.precisions - alone.precisions).min()
                yield [
                    *(table, name, f"{found.precisions.mean():.4f}", f"{worst:+.3f}"),
                    *(f"{found.log_loss:.4f}", f"{found.seconds:.1f}"),
                    f"{found.seconds / alone.seconds:.2f}",
                ]

    headers = ["Mean over classes", "Worst class against Alone", "Log loss", "CPU s", "Of Alone's"]
    print_table(["Table", "Model", *headers], rows())


if __name__ == "__main__":
    main()
