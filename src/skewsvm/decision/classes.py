"""More than two classes: a threshold on the probability of each, and the label that follows.

A row gets the class whose threshold it passes by the largest factor. One that passes none gets the
commonest class; all the others count as rare. The rule and its fitting are this project's own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skewsvm.core.forms import require, require_floats
from skewsvm.decision.calibration import extend_curves, fit_curves
from skewsvm.decision.goals import Goal
from skewsvm.decision.rule import Decision
from skewsvm.decision.thresholds import best_threshold
from skewsvm.metrics.counts import confusion_matrix, rare_counts

#: Probabilities and thresholds count as at least this, so that their logarithms are finite.
LEAST = 1e-200
# The commonest class's least margin, as a factor of its probability: it wins only by default.
_TOKEN = 1e-100
# In the search, a row is shared among the classes whose margins are within about this of its best.
_SOFTNESS = 0.25
_FURTHEST_MOVE, _NUDGE = 8.0, 1e-9
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 10
_LOWER_AIM, _LEAST_AIM = 0.95, 0.05


@dataclass(frozen=True, eq=False)
class ClassDecision(Decision):
    """The calibration and the thresholds for scores that set each class against the rest.

    Attributes
    ----------
    scale, damping, shifts : float, float, ndarray of shape (n_classes,)
        Where z is a class's own curve, the probabilities are the softmax of
        ``scale * (z - damping * log(1 + exp(z))) + shifts``. At a damping of 1, that divides the
        classes' own probabilities by their sum; at 0, their odds.
    thresholds : ndarray of shape (n_classes,), or None
        On each class's probability. None leaves the labels to the estimator.
    commonest : int
        The class of rows that pass no threshold.
    """

    scale: float = 1.0
    damping: float = 1.0
    shifts: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    commonest: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self._curves()[0])
        require(count > 2 and 0 <= self.commonest < count, "the calibration misses a class")
        require(0 < self.scale <= 1 and 0 <= self.damping <= 1, "a calibration must rise")
        require_floats(self.shifts, (count,), "the shifts of a calibration")
        if self.thresholds is not None:
            require_floats(self.thresholds, (count,), "thresholds")
            require(((self.thresholds >= 0) & (self.thresholds <= 1)).all(), "bad thresholds")

    @classmethod
    def of(
        cls,
        goal: Goal,
        actual: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        has_thresholds: bool = True,
    ) -> Self:
        """Learn from out-of-fold scores of rows of every class, at their true prevalence.

        Class 0 is the commonest.
        """
        weights = np.ones(len(actual)) if weights is None else weights
        knots, log_odds = fit_curves(actual, scores, weights)
        joint = _reconcile(extend_curves(scores, knots, log_odds), actual, weights)
        decision = cls(str(goal), 0.0, knots, log_odds, None, *joint)
        if not has_thresholds:
            return decision
        place = _keep_limits if goal.has_limit else _raise_figure
        chances = decision.probabilities(scores)
        return replace(decision, thresholds=place(goal, actual, chances, weights))

    def reordered(self, classes: np.ndarray) -> Self:
        """For scores whose column j is that of `classes[j]`."""
        parts = {
            name: getattr(self, name) for name in ("knots", "log_odds", "shifts", "thresholds")
        }
        moved = {name: part[classes] for name, part in parts.items() if part is not None}
        return replace(self, commonest=classes.tolist().index(self.commonest), **moved)

    def at_probabilities(self, thresholds: Mapping[int, float]) -> Self:
        """The same, but for these classes. The commonest keeps a threshold only if it is given."""
        assert self.thresholds is not None
        moved = self.thresholds.copy()
        for position, probability in {self.commonest: 1.0, **thresholds}.items():
            moved[position] = probability
        return replace(self, thresholds=moved)

    def thresholds_by_label(self, labels: Sequence[Any]) -> dict[Any, float] | None:
        if self.thresholds is None:
            return None
        each = enumerate(zip(labels, self.thresholds.tolist(), strict=True))
        return dict(sorted(pair for k, pair in each if k != self.commonest or pair[1] < 1))

    def ranking(self, scores: np.ndarray) -> np.ndarray:
        """A class's probability draws on the other classes' scores too, so it ranks better."""
        return self.evidence(scores)

    def class_margins(self, probabilities: np.ndarray) -> np.ndarray | None:
        if self.thresholds is None:
            return None
        return _margins(probabilities, self.thresholds, self.commonest)

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        odds = super()._logits(scores)
        return self.scale * (odds - self.damping * np.logaddexp(0.0, odds)) + self.shifts


def _reconcile(
    odds: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The scale, damping and shifts under which separately fitted curves share a softmax."""
    truth = np.eye(odds.shape[1])[actual] * (weights / weights.sum())[:, None]
    excess = np.logaddexp(0.0, odds)

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        damped = odds - theta[1] * excess
        log_shares = log_softmax(theta[0] * damped + theta[2:], axis=1)
        residual = np.exp(log_shares) * truth.sum(axis=1, keepdims=True) - truth
        by_factor = (residual * damped).sum(), -theta[0] * (residual * excess).sum()
        return -(truth * log_shares).sum(), np.append(by_factor, residual.sum(axis=0))

    # The scale may undo double counting among the curves, but never their shrinkage.
    bounds = [(0.1, 1.0), (0.0, 1.0)] + [(None, None)] * odds.shape[1]
    start = np.append([1.0, 1.0], np.zeros(odds.shape[1]))
    theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(theta[0]), float(theta[1]), theta[2:]


def _margins(chances: np.ndarray, thresholds: np.ndarray, commonest: int = 0) -> np.ndarray:
    chances = np.maximum(chances, LEAST)
    margins = np.log(chances / np.maximum(thresholds, LEAST))
    margins[:, commonest] = np.maximum(margins[:, commonest], _TOKEN * chances[:, commonest])
    return margins


def _raise_figure(
    goal: Goal, actual: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The thresholds that maximise the goal. Class 0 is the commonest.

    They sum to 1, so that every row passes one. The goal is the mean of two estimates: by the
    labels, which is noisy with few rare rows, and by the probabilities, which relies on
    calibration.
    """
    count, logs = chances.shape[1], np.log(np.maximum(chances, LEAST))
    if goal.kind == "cost":  # Bayes's rule
        return np.append(goal.level, np.ones(count - 1)) / (goal.level + count - 1)
    truth = (np.eye(count)[actual] + chances) * (weights / weights.sum() / 2)[:, None]
    units = np.eye(count)

    def loss(cuts: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax((logs - cuts) / _SOFTNESS, axis=1)
        matrix = truth.T @ shares
        value = float(goal.matrix_value(matrix))
        nudged = (matrix + _NUDGE * row[:, None] * units[:, None] for row in units)
        by_cell = (np.array([goal.matrix_value(each) for each in nudged]) - value) / _NUDGE
        gains = shares * (truth @ by_cell)
        by_cut = (gains - shares * gains.sum(axis=1, keepdims=True)).sum(axis=0)
        return -value, by_cut / _SOFTNESS

    start = np.log(truth.sum(axis=0)) * (1.0 if goal.kind == "gmean" else 0.25)
    bounds = np.add.outer(start, [-_FURTHEST_MOVE, _FURTHEST_MOVE])
    options = {"maxfun": 40, "gtol": 1e-4}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return softmax(found.x)


def _keep_limits(
    goal: Goal, actual: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Thresholds under which the labels keep the limit for each rare class. Class 0 has none.

    If similar classes cannot all reach a recall, their thresholds would fall until every row was
    flagged. So the target is lowered, step by step, for those whose thresholds fall fastest.
    """
    # In effective rows, since the tolerance of `top` is a standard error.
    weights = weights * (weights.sum() / np.square(weights).sum())
    levels = np.full(chances.shape[1] - 1, goal.level)
    while True:
        goals = [replace(goal, level=level) for level in levels]
        thresholds, falls = _bid(goals, actual, chances, weights)
        if goal.kind != "recall" or falls.max() <= 0 or levels.min() < _LEAST_AIM:
            return thresholds
        levels[falls >= falls.max() / 2] *= _LOWER_AIM


def _bid(
    goals: list[Goal], actual: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Place each rare class's threshold given the others', in rounds, until all goals are met.

    Also returns how far each log threshold fell in the last two rounds; 0 if all goals are met.
    """
    count, logs = chances.shape[1], np.log(np.maximum(chances, LEAST))
    cuts, margins = np.zeros((_MOST_ROUNDS + 1, count)), np.zeros_like(chances)
    for rounds in range(1, _MOST_ROUNDS + 1):
        second, best = np.sort(margins, axis=1)[:, -2:].T
        for k, goal in enumerate(goals, 1):
            lead = logs[:, k] - np.where(margins[:, k] == best, second, best)
            cuts[rounds, k] = min(best_threshold(goal, actual == k, lead, weights).threshold, 0.0)
        margins = _margins(chances, thresholds := np.exp(cuts[rounds]))
        counts = rare_counts(confusion_matrix(actual, margins.argmax(axis=1), count, weights))
        if rounds >= _LEAST_ROUNDS and all(
            g.shortfall(counts)[k] <= 0 for k, g in enumerate(goals)
        ):
            return thresholds, np.zeros(count - 1)
    return thresholds, (cuts[-3] - cuts[-1])[1:]
