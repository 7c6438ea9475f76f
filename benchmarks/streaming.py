"""What more rows are worth to a large category, and what a second Dask worker is worth.

The category has 20,000 levels, whose true log-odds are normal. The best that any model can do with
the same rows is each level's posterior mean under that very prior.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax
from sklearn.metrics import average_precision_score, roc_auc_score

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from benchmarks.size import write_copies
from skewsvm.streaming.sources import Loader
from skewsvm.tables.options import ReadOptions

LEVELS, SPREAD, TEST_ROWS = 20_000, 1.0, 3_000_000


def levels(options: argparse.Namespace) -> None:
    rng = np.random.default_rng(0)
    centre = logit(options.rate) - SPREAD**2 / 2
    rates, names = (
        expit(rng.normal(centre, SPREAD, LEVELS)),
        "shop " + pl.Series(range(LEVELS)).cast(str),
    )

    def draw(rows: int) -> tuple[pl.DataFrame, np.ndarray]:
        codes = rng.integers(LEVELS, size=rows)
        columns = {"shop": names[codes], "noise": rng.normal(size=rows)}
        return pl.DataFrame({**columns, "rare": rng.random(rows) < rates[codes]}), codes

    def best_possible(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
        normal = np.linspace(-5, 5, 201)
        grid = expit(centre + SPREAD * normal)
        hits, misses = (np.bincount(codes, own, LEVELS)[:, None] for own in (y, ~y))
        return (
            softmax(hits * np.log(grid) + misses * np.log1p(-grid) - normal**2 / 2, axis=1) @ grid
        )

    def rows() -> Iterator[list[object]]:
        later, later_codes = draw(TEST_ROWS)
        for millions in (1, 20):
            frame, codes = draw(millions * 10**6)
            ours = skewsvm.TableModel().fit(frame, "rare").predict_proba(later)[:, 1]
            best = best_possible(codes, frame["rare"].to_numpy())[later_codes]
            aucs = (float(roc_auc_score(later["rare"], scores)) for scores in (ours, best))
            precisions = (average_precision_score(later["rare"], s) for s in (ours, best))
            yield [millions, *aucs, *(f"{p:.4f}" for p in precisions), ours.mean() / rates.mean()]

    figures = ["ROC AUC", "Best possible", "Average precision", "Best possible"]
    print_table(["Million rows", *figures, "Mean probability over the true rate"], rows())


def workers(options: argparse.Namespace) -> None:
    from distributed import Client, LocalCluster

    seconds: dict[int, float] = {}

    @contextmanager
    def timed(activity: str, rows: int) -> Iterator[object]:
        started = time.monotonic()
        yield lambda rows: None
        seconds[count] += time.monotonic() - started

    with tempfile.TemporaryDirectory() as folder:
        log = pl.read_parquet(options.folder / "events" / "cards.parquet")
        write_copies(log, 30_000_000, Path(folder))
        for count in (1, 2):
            one_core = {"threads_per_worker": 1, "env": {"POLARS_MAX_THREADS": "1"}}
            cluster = LocalCluster(n_workers=count, dashboard_address=None, **one_core)
            with cluster, Client(cluster) as client:
                for source in (f"{folder}/2018-04-*", folder):  # The first loads the code.
                    seconds[count] = 0.0
                    Loader(scheduler=client, watch=timed).from_files(source, ReadOptions())
    rows = [(count, f"{own:.1f}", f"{seconds[1] / own:.2f}") for count, own in seconds.items()]
    print_table(["Workers of one core", "Seconds in the passes", "Speed"], rows)


def main() -> None:
    parts = {"levels": levels, "workers": workers}
    parser = data_folder_parser(__doc__)
    parser.add_argument("--only", choices=parts, help="one part; default: both")
    parser.add_argument("--rate", type=float, default=0.001, help="of positives, in `levels`")
    options = parser.parse_args()
    warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)
    for name in [options.only] if options.only else parts:
        parts[name](options)


if __name__ == "__main__":
    main()
