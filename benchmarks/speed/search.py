"""A 35-cell grid on 5 folds: `KernelSearchCV` against `GridSearchCV` on LIBSVM."""

from argparse import Namespace
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import scale

import skewsvm
from benchmarks.common import load_set, print_table
from benchmarks.speed.timing import SETTINGS, mean_ratio, timed, times_faster

SETS = ("pima", "vehicle3", "yeast4", "abalone19", "page-blocks0")
COSTS = [2.0**power for power in range(-3, 10, 2)]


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
            ours.fit(X, y), peer.fit(X, y)
        seconds = [timed(partial(side.fit, X, y), options.repeats)[0] for side in (peer, ours)]
        scores = [side.cv_results_["mean_test_score"] for side in (peer, ours)]
        difference = f"{np.abs(scores[0] - scores[1]).max():.4f}"
        rows.append([name, f"{seconds[1]:.2f}", times_faster(*seconds), difference])
        times.append(tuple(seconds))
    rows.append(["Geometric mean", "", mean_ratio(times), ""])
    print_table(["Search", "Ours, s", "GridSearchCV", "Largest difference in a cell"], rows)
