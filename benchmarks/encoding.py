"""What each part of the table encoder is worth, and what the encoder costs.

    python -m benchmarks.encoding FOLDER [--parts ablation small cost]

Two quick models with fixed settings judge each encoding: a logistic loss on a Laplacian kernel of
300 landmarks, and `dec` on at most 2,600 rows. Each table is halved, both ways, on two seeds.
"""

import tempfile
import time
import timeit
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.spatial.distance import pdist
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import (
    data_folder_parser,
    load_dataset,
    one_hot_encoder,
    print_table,
    suite_names,
)
from skewsvm import CostSensitiveSVC, KernelSearchCV, TableEncoder, save
from skewsvm.tables import scaling
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import category, number
from skewsvm.tables.parsed import Coded

Encoded = tuple[np.ndarray, np.ndarray]
Encode = Callable[[Dataset, np.ndarray, np.ndarray], Encoded]


def encode(data: Dataset, train: np.ndarray, test: np.ndarray, without: str = "\0") -> Encoded:
    """With the output columns whose names hold `without` left out."""
    X, y = data.samples.X, data.samples.y
    encoder = TableEncoder()
    rows = encoder.fit_transform(X[train], y[train])
    kept = [without not in name for name in encoder.get_feature_names_out()]
    return rows[:, kept], encoder.transform(X[test])[:, kept]


def changed(module: Any, constant: str, value: float) -> Encode:
    def encode_so(*arguments: Any) -> Encoded:
        with patch.object(module, constant, value):
            return encode(*arguments)

    return encode_so


def unlabelled(data: Dataset, train: np.ndarray, test: np.ndarray) -> Encoded:
    encoder = TableEncoder()
    return encoder.fit_transform(data.samples.X[train]), encoder.transform(data.samples.X[test])


def one_hot(data: Dataset, train: np.ndarray, test: np.ndarray) -> Encoded:
    """Standardised numbers and flags for 50 levels; no dates, and text only as categories."""
    usable = [c for c in data.features if not c.dtype.is_temporal()]
    frame = pl.DataFrame([c for c in usable if c.dtype.is_numeric() or c.n_unique() < 0.9 * len(c)])
    rows = frame.to_pandas()
    encoder = one_hot_encoder(rows, StandardScaler())
    return encoder.fit_transform(rows.iloc[train]), encoder.transform(rows.iloc[test])


VARIANTS: dict[str, Encode] = {
    "All parts": encode,
    "No crossings": partial(encode, without=" x "),
    "No words": partial(encode, without=" words"),
    "No counts": partial(encode, without=" count"),
    "No flags for missing": partial(encode, without=" missing"),
    "No rates for whole numbers": changed(number, "_ORDERLY", -np.inf),
    "No ranks in numbers": changed(scaling, "_RANK_SHARE", 0.0),
    "Only ranks in numbers": changed(scaling, "_RANK_SHARE", 1.0),
    "Rates in place of flags for 3 or 4 levels": changed(category, "MOST_FLAGGED_LEVELS", 2),
    "Fitted without labels": unlabelled,
    "One-hot and standardised": one_hot,
}


def first_rows(y: np.ndarray, rare: int, common: int) -> np.ndarray:
    return np.r_[np.flatnonzero(y)[:rare], np.flatnonzero(y == 0)[:common]]


def quick_scores(rows: np.ndarray, y: np.ndarray, later: np.ndarray) -> list[np.ndarray]:
    landmarks = rows[first_rows(y, 150, 150)]
    gamma = 0.7 / pdist(landmarks, "cityblock").mean()
    kernel = Nystroem("laplacian", gamma=gamma, n_components=len(landmarks)).fit(landmarks)
    logistic = LogisticRegression(C=2, solver="newton-cholesky", tol=1e-4)
    logistic.fit(kernel.transform(rows), y)
    some = first_rows(y, 600, 2000)
    dec = CostSensitiveSVC(C=0.5, gamma=0.3 / rows.shape[1]).fit(rows[some], y[some])
    return [logistic.decision_function(kernel.transform(later)), dec.decision_function(later)]


def table_figures(data: Dataset) -> np.ndarray:
    """For each variant, both models' average precision and ROC AUC."""
    y, figures = data.samples.y, []
    for seed in (0, 1):
        for train, test in StratifiedKFold(2, shuffle=True, random_state=seed).split(y, y):
            known: dict[bytes, list[float]] = {}  # most variants change few tables
            for variant in VARIANTS.values():
                rows, later = variant(data, train, test)
                if (key := rows.tobytes()) not in known:
                    known[key] = [
                        metric(y[test], scores)
                        for scores in quick_scores(rows, y[train], later)
                        for metric in (average_precision_score, roc_auc_score)
                    ]
                figures.append(known[key])
    return np.reshape(figures, (-1, len(VARIANTS), 4)).mean(axis=0)


def table_names(folder: Path) -> list[str]:
    return sorted(path.name.split(".")[0] for path in (folder / "tables").iterdir())


def ablation(folder: Path) -> None:
    names = table_names(folder)
    figures = np.array([table_figures(load_dataset(folder, name)) for name in names])
    losses = figures[:, :, 0] - figures[:, :1, 0]
    worst = [f"{names[loss.argmin()]}, {loss.min():+.3f}" for loss in losses.T]
    print_table(
        ["Encoding", "Laplacian AP", "Laplacian AUC", "`dec` AP", "`dec` AUC", "Largest loss"],
        zip(VARIANTS, *figures.mean(axis=0).T, ["", *worst[1:]], strict=True),
    )


def tuned_figures(data: Dataset, variant: Encode) -> Iterator[tuple[float, ...]]:
    y = data.samples.y
    for train, test in RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0).split(y, y):
        rows, later = variant(data, train, test)
        grid = {"C": [0.25, 2, 16, 128], "gamma": list(4.0 ** np.arange(-2, 2) / rows.shape[1])}
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        search = KernelSearchCV(CostSensitiveSVC(), grid, scoring="roc_auc", cv=folds)
        scores, truth = search.fit(rows, y[train]).decision_function(later), y[test]
        gmean = np.sqrt(np.mean(scores[truth == 1] > 0) * np.mean(scores[truth == 0] <= 0))
        yield average_precision_score(truth, scores), roc_auc_score(truth, scores), gmean


def small(folder: Path) -> None:
    sets = [load_dataset(folder, name) for name in suite_names(folder)]
    rows = [
        (name, *np.mean([list(tuned_figures(data, VARIANTS[name])) for data in sets], axis=(0, 1)))
        for name in ("All parts", "One-hot and standardised")
    ]
    print_table(["Encoding, for a tuned `dec`", "AP", "AUC", "G-mean"], rows)


def costs(data: Dataset, rows: int) -> tuple[object, ...]:
    X, y, encoder = data.samples.X[:rows], data.samples.y[:rows], TableEncoder()
    seconds = partial(timeit.repeat, timer=time.process_time, repeat=3)
    fit = min(seconds(lambda: encoder.fit_transform(X, y), number=1))
    tracemalloc.start()
    encoder.fit_transform(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row = {
        name: values.distinct.values[values.codes] if isinstance(values, Coded) else values
        for name, values in X[:1].columns.items()
    }
    one_row = min(seconds(lambda: encoder.encode(row), number=200)) / 200
    with tempfile.TemporaryDirectory() as folder:
        save(encoder, path := Path(folder) / "encoder.skew")
        size = path.stat().st_size
    shape = f"{len(y):,} x {X.shape[1]}"
    return shape, fit, f"{peak / 1e6:.0f}", 1000 * one_row, f"{size / 1e3:,.0f}"


def cost(folder: Path) -> None:
    sizes = {"lending_club": 8000, "MplsStops": 16_000, "movies": 16_000, "flights-train": 260_000}
    print_table(
        ["Table", "Size", "Fit, CPU s", "Memory, MB", "One row, ms", "File, kB"],
        [(name, *costs(load_dataset(folder, name), rows)) for name, rows in sizes.items()],
    )


def main() -> None:
    parts = {part.__name__: part for part in (ablation, small, cost)}
    parser = data_folder_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for name in arguments.parts:
            parts[name](arguments.folder)


if __name__ == "__main__":
    main()
