"""A 35-cell grid on 5 folds: `KernelSearchCV` against `GridSearchCV` on LIBSVM."""

from argparse import Namespace
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import scale

import skewsvm
from benchmarks.common import load_set, print_table
from benchmarks.speed.timing import LONG_CALL, SETTINGS, mean_ratio, timed, times_faster

SETS = ("pima", "vehicle3", "yeast4", "abalone19", "page-blocks0")
COSTS = [2.0**power for power in range(-3, 10, 2)]


def _bias_is_not_unique(params: dict, X: np.ndarray, y: np.ndarray, cv: StratifiedKFold) -> bool:
    """Whether LIBSVM has no free support vector in some fold, so that a range of biases ties."""
    for train, _ in cv.split(X, y):
        model = svm.SVC(**SETTINGS, **params).fit(X[train], y[train])
        bounds = model.C * model.class_weight_[y[train][model.support_]]
        if np.allclose(np.abs(model.dual_coef_[0]), bounds, rtol=1e-10):
            return True
    return False


def run(options: Namespace) -> None:
    shared = {
        "scoring": "balanced_accuracy",
        "cv": StratifiedKFold(5, shuffle=True, random_state=0),
    }
    rows, times = [], []
    for name in SETS:
        X, y = load_set(options.folder, name)
        X = scale(X)
        grid = {"C": COSTS, "gamma": [4.0**power / X.shape[1] for power in range(-2, 3)]}
        ours = skewsvm.KernelSearchCV(skewsvm.SVC(**SETTINGS), grid, **shared)
        peer = GridSearchCV(svm.SVC(**SETTINGS), grid, n_jobs=-1, **shared)
        if name == SETS[0]:  # start the peer's workers and load our compiled code
            ours.fit(X, y), peer.fit(X[::4], y[::4])
        seconds = [
            timed(partial(peer.fit, X, y), options.repeats, LONG_CALL)[0],
            timed(partial(ours.fit, X, y), options.repeats)[0],  # the first may compile a loop
        ]
        scores = [side.cv_results_["mean_test_score"] for side in (peer, ours)]
        differences = np.abs(scores[0] - scores[1])
        apart = [peer.cv_results_["params"][cell] for cell in np.flatnonzero(differences > 0.01)]
        loose = sum(_bias_is_not_unique(params, X, y, shared["cv"]) for params in apart)
        agreement = [f"{differences.max():.4f}", f"{len(apart)} ({loose})"]
        rows.append([name, f"{seconds[1]:.2f}", times_faster(*seconds), *agreement])
        times.append(tuple(seconds))
    rows.append(["Geometric mean", "", mean_ratio(times), "", ""])
    checks = ["Largest difference in a cell", "Cells over 0.01 apart (with no unique bias)"]
    print_table(["Search", "Ours, s", "GridSearchCV", *checks], rows)
