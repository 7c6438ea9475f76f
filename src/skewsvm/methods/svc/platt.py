"""Probabilities in LIBSVM's form: a sigmoid for each pair of classes, and their coupling."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.decision.calibration import fit_curves
from skewsvm.methods.base.task import Fit, FitState

_FOLDS = 5
# LIBSVM's limit on a pair's probability; it keeps the coupling's equations regular.
LEAST_PROBABILITY = 1e-7


def fit_sigmoid(fit: Fit, costs: Floats) -> tuple[float, float]:
    """The slope, always above 0, and the intercept of the minority's log-odds in the SVM's score.

    They are fitted to out-of-fold scores, at the classes' true shares whatever the `costs`.
    """
    # The folds' solves must not count as steps of the model, or serve as its warm starts.
    task = replace(fit.task, fit_state=FitState(notes=fit.task.fit_state.notes))

    def scores(train: Indices, test: Indices) -> Floats:
        part = task.subset(train).solve(costs[train], start=fit.coef[train])
        coef = np.zeros(len(task))
        coef[train] = part.coef
        return task.sums(coef, test) + part.bias

    tested, held_out = task.held_out_values(_FOLDS, scores)
    (knots,), (log_odds,) = fit_curves(
        task.y[tested] > 0, held_out, task.weight[tested], most_segments=1
    )
    slope = (log_odds[1] - log_odds[0]) / (knots[1] - knots[0])
    return float(slope), float(log_odds[0] - slope * knots[0])


def couple(log_odds: Floats, classes: int) -> Floats:
    """A column for each class, from the log-odds of the later class of each pair.

    With r_ij the probability of i against j, it minimises the sum of (r_ji p_i - r_ij p_j)^2:
    the second method of Wu, Lin and Weng (2004).
    """
    if classes == 2:
        return np.asarray(expit(np.column_stack([-log_odds, log_odds])))
    later = np.clip(expit(log_odds), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    system = np.zeros((len(later), classes + 1, classes + 1))
    system[:, classes, :classes] = system[:, :classes, classes] = 1.0
    for (i, j), share in zip(combinations(range(classes), 2), later.T, strict=True):
        system[:, i, i] += share**2
        system[:, j, j] += (1 - share) ** 2
        system[:, i, j] = system[:, j, i] = -share * (1 - share)
    solved = np.linalg.solve(system, np.eye(classes + 1)[classes])
    return np.asarray(np.maximum(solved[:, :classes], 0.0))
