"""300,000 rows, exactly and approximately."""

import math
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import skewsvm
from benchmarks.common import print_table
from benchmarks.exactness import violation_and_objective
from benchmarks.speed.timing import SETTINGS, in_new_process, intelex_svc, timed, times_faster

COLUMNS, ROWS, TEST_ROWS = 30, 300_000, 100_000
LARGE = {"C": 1.0, "gamma": 1 / COLUMNS, **SETTINGS}
CLEAN = {"weights": [0.995], "flip_y": 0, "class_sep": 1.5}
NOISY = {"weights": [0.95], "flip_y": 0.03, "class_sep": 0.8}


def large_set(rows: int, kind: dict = CLEAN) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(rows, COLUMNS, n_informative=10, random_state=0, **kind)
    return scale(X), y


def fit_apart(model: Any, X: np.ndarray, y: np.ndarray, repeats: int) -> tuple[float, float, Any]:
    """Fit in a new process: the seconds, its peak memory in MB, and the fitted model."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "X.npy", X)
        (seconds, fitted), peak = in_new_process(_fit_saved, model, Path(folder), y, repeats)
    return seconds, peak, fitted


def _fit_saved(model: Any, folder: Path, y: np.ndarray, repeats: int) -> tuple[float, Any]:
    X = np.load(folder / "X.npy")
    model.fit(X[:5000], y[:5000])
    return timed(partial(model.fit, X, y), repeats)


def run_exact(options: Namespace) -> None:
    X, y = large_set(ROWS)
    seconds, peak, model = fit_apart(skewsvm.SVC(**LARGE), X, y, options.repeats)
    peer_seconds, same = math.nan, ""
    if peer := intelex_svc():
        peer_seconds, fitted = timed(partial(peer(**LARGE).fit, X, y), options.repeats)
        same = f"{np.mean(fitted.predict(X) == model.predict(X)):.3%}"
    cells = {
        "Ours, s": f"{seconds:.1f}",
        "intelex": times_faster(peer_seconds, seconds),
        "Peak memory, MB": f"{peak:.0f}",
        "Promised, MB": f"{LARGE['cache_size'] + 3 * X.nbytes / 2**20 + 500:.0f}",
        "KKT violation": f"{violation_and_objective(model, X, y)[0]:.4f}",
        "Same labels as intelex": same,
    }
    print_table(list(cells), [list(cells.values())])


def run_approximate(options: Namespace) -> None:
    rows = []
    for name, kind, count in (("clean", CLEAN, ROWS), ("noisy", NOISY, ROWS // 3)):
        X, y = large_set(count + TEST_ROWS, kind)
        models = {
            "SVC": skewsvm.SVC(**LARGE),
            "ApproximateSVC": skewsvm.ApproximateSVC(random_state=0, **LARGE),
            "The same, 5,000 landmarks": skewsvm.ApproximateSVC(
                n_landmarks=5000, random_state=0, **LARGE
            ),
            "Nystroem(1000) + LinearSVC": make_pipeline(
                Nystroem(gamma=1 / COLUMNS, n_components=1000, random_state=0),
                LinearSVC(class_weight="balanced"),
            ),
        }
        for label, model in models.items():
            seconds, peak, fitted = fit_apart(model, X[:count], y[:count], 1)
            precision = average_precision_score(y[count:], fitted.decision_function(X[count:]))
            rows.append([f"{count:,} {name}", label, f"{seconds:.1f}", f"{peak:.0f}", precision])
    print_table(["Rows", "Model", "Seconds", "Peak memory, MB", "Average precision"], rows)
