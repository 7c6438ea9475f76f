"""Fit and predict on the seven larger sets, against LIBSVM and scikit-learn-intelex."""

import math
from argparse import Namespace
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.preprocessing import scale

import skewsvm
from benchmarks.common import load_set, print_table
from benchmarks.exactness import violation_and_objective
from benchmarks.speed.timing import SETTINGS, intelex_svc, mean_ratio, timed, times_faster

SETS = ("abalone19", "page-blocks0", "mammography", "sylva", "letter", "magic", "kr-vs-k")


def _measure(cls: type | None, X: np.ndarray, y: np.ndarray, repeats: int) -> Namespace:
    if cls is None:
        return Namespace(fit=math.nan, predict=math.nan)
    model = cls(C=10, gamma=1 / X.shape[1], **SETTINGS)
    step = 1 if cls is skewsvm.SVC else 10  # only a whole fit loads all of our compiled code
    model.fit(X[::step], y[::step]).decision_function(X[:100])
    fit, _ = timed(partial(model.fit, X, y), repeats)
    predict, scores = timed(partial(model.decision_function, X), repeats)
    return Namespace(fit=fit, predict=predict, model=model, scores=scores)


def run(options: Namespace) -> None:
    measured, agreement = [], {"fit": [], "predict": []}
    for name in SETS:
        X, y = load_set(options.folder, name)
        X = scale(X)
        sides = [_measure(c, X, y, options.repeats) for c in (skewsvm.SVC, svm.SVC, intelex_svc())]
        ours, libsvm, _ = sides
        violation, objective = violation_and_objective(ours.model, X, y)
        reference = violation_and_objective(libsvm.model, X, y)[1]
        measured.append(sides)
        agreement["fit"].append([f"{violation:.4f}", f"{objective / reference - 1:+.0e}"])
        same = np.mean((ours.scores > 0) == (libsvm.scores > 0))
        largest = np.abs(ours.scores - libsvm.scores).max()
        agreement["predict"].append([f"{largest:.4f}", f"{same:.3%}"])
    checks = {
        "fit": ["KKT violation", "Objective against LIBSVM's"],
        "predict": ["Largest score difference", "Same labels"],
    }
    for step, headers in checks.items():
        times = [[getattr(side, step) for side in sides] for sides in measured]
        rows = [
            [name, f"{1000 * t[0]:.1f}", *(times_faster(peer, t[0]) for peer in t[1:]), *agreed]
            for name, t, agreed in zip(SETS, times, agreement[step], strict=True)
        ]
        means = [mean_ratio((t[peer], t[0]) for t in times) for peer in (1, 2)]
        rows.append(["Geometric mean", "", *means, "", ""])
        print_table([step.title(), "Ours, ms", "LIBSVM", "intelex", *headers], rows)
