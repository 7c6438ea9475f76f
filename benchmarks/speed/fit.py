"""Fit and predict on the seven larger sets and on encoded tables, against LIBSVM and intelex."""

import math
from argparse import Namespace
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.preprocessing import scale

import skewsvm
from benchmarks.common import load_dataset, load_set, print_table
from benchmarks.exactness import violation_and_objective
from benchmarks.speed.timing import (
    LONG_CALL,
    SETTINGS,
    intelex_svc,
    mean_ratio,
    timed,
    times_faster,
)

SETS = ("abalone19", "page-blocks0", "mammography", "sylva", "letter", "magic", "kr-vs-k")
TABLES = ("attrition", "mlc_churn", "Caravan", "lending_club")
_EXACT = ["KKT violation", "Objective against LIBSVM's"]


def _measure(
    cls: type | None, X: np.ndarray, y: np.ndarray, repeats: int, C: float = 10
) -> Namespace:
    if cls is None:
        return Namespace(fit=math.nan, predict=math.nan)
    model = cls(C=C, gamma=1 / X.shape[1], **SETTINGS)
    step = 1 if cls is skewsvm.SVC else 10  # only a whole fit loads all of our compiled code
    model.fit(X[::step], y[::step]).decision_function(X[:100])
    fit, _ = timed(partial(model.fit, X, y), repeats, LONG_CALL)
    predict, scores = timed(partial(model.decision_function, X), repeats, LONG_CALL)
    return Namespace(fit=fit, predict=predict, model=model, scores=scores)


def _exactness(ours: Namespace, libsvm: Namespace, X: np.ndarray, y: np.ndarray) -> list[str]:
    violation, objective = violation_and_objective(ours.model, X, y)
    reference = violation_and_objective(libsvm.model, X, y)[1]
    return [f"{violation:.4f}", f"{objective / reference - 1:+.0e}"]


def run_noisy(options: Namespace) -> None:
    """Tables whose classes overlap, so that a large share of the rows are support vectors."""
    rows, times = [], []
    for name in TABLES:
        samples = load_dataset(options.folder, name).samples
        X, y = skewsvm.TableEncoder().fit_transform(samples.X, samples.y), samples.y
        for C in (0.1, 10):
            classes = (skewsvm.SVC, svm.SVC, intelex_svc())
            ours, *peers = (_measure(cls, X, y, options.repeats, C) for cls in classes)
            share = f"{len(ours.model.support_) / len(y):.0%}"
            ratios = [times_faster(peer.fit, ours.fit) for peer in peers]
            agreed = _exactness(ours, peers[0], X, y)
            rows.append([name, f"{C:g}", share, f"{1000 * ours.fit:.1f}", *ratios, *agreed])
            times.append([(peer.fit, ours.fit) for peer in peers])
    rows.append(["Geometric mean", "", "", "", *map(mean_ratio, zip(*times, strict=True)), "", ""])
    print_table(["Table", "C", "Support vectors", "Ours, ms", "LIBSVM", "intelex", *_EXACT], rows)


def run(options: Namespace) -> None:
    measured, agreement = [], {"fit": [], "predict": []}
    for name in SETS:
        X, y = load_set(options.folder, name)
        X = scale(X)
        sides = [_measure(c, X, y, options.repeats) for c in (skewsvm.SVC, svm.SVC, intelex_svc())]
        ours, libsvm, _ = sides
        measured.append(sides)
        agreement["fit"].append(_exactness(ours, libsvm, X, y))
        same = np.mean((ours.scores > 0) == (libsvm.scores > 0))
        largest = np.abs(ours.scores - libsvm.scores).max()
        agreement["predict"].append([f"{largest:.4f}", f"{same:.3%}"])
    checks = {
        "fit": _EXACT,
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
