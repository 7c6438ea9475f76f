"""`skewsvm fit` against CatBoost's and LightGBM's defaults, on raw mixed tables.

Each split seed halves each table, and each half trains once. The large table has its own test
file, and each fit on it runs in a new process, whose peak memory is reported (Linux only).
"""

import json
import tempfile
import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import skewsvm
from benchmarks.common import data_folder_parser, print_table
from benchmarks.quality import wins_ties_losses
from benchmarks.speed.timing import in_new_process

OURS, PEER, FASTEST = "skewsvm", "CatBoost", "LightGBM"
PRECISION, AUC, CPU, WALL, SIZE, PEAK = range(6)


def read(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    X = pd.read_csv(path)
    return X, (X.pop("rare") == "yes").to_numpy()


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    """CatBoost takes no gaps in a category."""
    return X.fillna(dict.fromkeys(X.select_dtypes(exclude="number"), "(missing)"))


def as_taken_by(name: str, X: pd.DataFrame) -> pd.DataFrame:
    if name == FASTEST:
        return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return with_categories(X) if name == PEER else X


def new_model(name: str, X: pd.DataFrame, jobs: int) -> Any:
    if name == OURS:
        return skewsvm.TableModel(n_jobs=jobs)
    if name == FASTEST:
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=jobs, verbose=-1)
    from catboost import CatBoostClassifier

    categories = list(X.select_dtypes(exclude="number"))
    quiet = {"verbose": False, "allow_writing_files": False}
    return CatBoostClassifier(cat_features=categories, thread_count=jobs, **quiet)


def measure(name: str, train: tuple[Any, Any], test: tuple[Any, Any], jobs: int) -> list[float]:
    """Average precision, ROC AUC, the fit's CPU and wall seconds, and the model file's MB."""
    X, new = (as_taken_by(name, part[0]) for part in (train, test))
    model, cpu, wall = new_model(name, X, jobs), time.process_time(), time.perf_counter()
    model.fit(X, train[1])
    seconds = time.process_time() - cpu, time.perf_counter() - wall
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)  # of unseen levels
        scores = model.predict_proba(new)[:, 1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        if name == OURS:
            skewsvm.save(model, path)
        else:
            (model.booster_ if name == FASTEST else model).save_model(str(path))
        size = path.stat().st_size / 1e6
    ranking = average_precision_score(test[1], scores), roc_auc_score(test[1], scores)
    return [*map(float, ranking), *seconds, size]


def on_halves(name: str, path: Path, seed: int, jobs: int) -> list[float]:
    X, y = read(path)
    splits = StratifiedKFold(2, shuffle=True, random_state=seed).split(X, y)
    figures = [measure(name, (X.iloc[a], y[a]), (X.iloc[b], y[b]), jobs) for a, b in splits]
    return np.mean(figures, axis=0).tolist()


def on_large(name: str, folder: Path, share: float, jobs: int) -> list[float]:
    (X, y), test = (read(folder / f"large/flights-{part}.csv.gz") for part in ("train", "test"))
    rows = round(share * len(y))
    return measure(name, (X[:rows], y[:rows]), test, jobs)


def apart(name: str, folder: Path, share: float, jobs: int) -> list[float]:
    figures, peak = in_new_process(on_large, name, folder, share, jobs)
    return [*figures, peak]


def kept(path: Path | None, key: str, compute: Callable[[], list[float]]) -> list[float]:
    """The figures from the file, to which they are added if it lacks them."""
    known = json.loads(path.read_text()) if path and path.exists() else {}
    if key not in known:
        known[key] = compute()
        if path:
            path.write_text(json.dumps(known, indent=0))
    return known[key]


def compile_first() -> None:
    skewsvm.TableModel().fit(*skewsvm.load_example("abalone9-18"))


def run_tables(options: Namespace) -> None:
    compile_first()
    paths = sorted((options.folder / "tables").iterdir(), key=lambda path: path.name.lower())
    names = [path.name.split(".")[0] for path in paths]
    ours, peer, fastest = np.empty((3, len(paths), len(options.seeds), SIZE + 1))
    for at in np.ndindex(ours.shape[:2]):
        run = partial(on_halves, path=paths[at[0]], seed=options.seeds[at[1]], jobs=options.jobs)
        key = f"{names[at[0]]}|{options.seeds[at[1]]}|{options.jobs}"
        peer[at], ours[at] = kept(options.peers, key, partial(run, PEER)), run(OURS)
        fastest[at] = run(FASTEST)
    rows = [(name, ours[k].mean(axis=0), peer[k].mean(axis=0)) for k, name in enumerate(names)]
    rows.append(("Mean", ours.mean(axis=(0, 1)), peer.mean(axis=(0, 1))))
    print_table(
        ["Table", "Average precision", PEER, "ROC AUC", PEER, "CPU seconds", PEER],
        [
            [name, a[PRECISION], b[PRECISION], a[AUC], b[AUC], f"{a[CPU]:.1f}", f"{b[CPU]:.1f}"]
            for name, a, b in rows
        ],
    )
    print_table(
        ["Metric", "Seed", "Lead", "Wins, ties, losses", "Worst table"],
        [
            [metric, seed, f"{gaps.mean():+.4f}", wins_ties_losses(gaps), worst(gaps, names)]
            for metric, figure in (("Average precision", PRECISION), ("ROC AUC", AUC))
            for seed, gaps in zip(options.seeds, (ours - peer)[..., figure].T, strict=True)
        ],
    )
    print_table(
        ["Model", "Average precision", "ROC AUC", f"Share of {PEER}'s CPU time"],
        [
            [name, *found.mean(axis=(0, 1))[:2], found[..., CPU].sum() / peer[..., CPU].sum()]
            for name, found in ((OURS, ours), (PEER, peer), (FASTEST, fastest))
        ],
    )


def worst(gaps: np.ndarray, names: list[str]) -> str:
    return f"{names[gaps.argmin()]} ({gaps.min():+.3f})"


def run_large(options: Namespace) -> None:
    compile_first()
    run = partial(apart, folder=options.folder, jobs=options.jobs)
    peer = kept(options.peers, f"large|{options.jobs}", partial(run, PEER, share=1.0))
    rows = [(OURS, f"1/{part}", run(OURS, share=1 / part)) for part in (27, 9, 3)]
    rows += [(OURS, "All", run(OURS, share=1.0)), (PEER, "All", peer)]
    costs = {"CPU seconds": CPU, "Wall seconds": WALL, "Peak MB": PEAK, "File MB": SIZE}
    print_table(
        ["Model", "Rows", "Average precision", "ROC AUC", *costs],
        [
            [name, part, found[PRECISION], found[AUC], *(f"{found[k]:.1f}" for k in costs.values())]
            for name, part, found in rows
        ],
    )


def main() -> None:
    parts = {"tables": run_tables, "large": run_large}
    parser = data_folder_parser(__doc__)
    parser.add_argument("--only", choices=parts, help="one part; default: both")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1], help="split seeds")
    parser.add_argument("--peers", type=Path, help=f"a JSON file that keeps {PEER}'s results")
    parser.add_argument("--jobs", type=int, default=-1, help="cores for each side")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options)


if __name__ == "__main__":
    main()
