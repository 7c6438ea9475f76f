"""What turns a fitted model's scores into labels and probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import log_softmax, logit, softmax

from skewsvm.decision.calibration import apply_curves, extend_curve, extend_curves, fit_curves
from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.decision.thresholds import best_threshold
from skewsvm.errors import InputError

#: Past any score, yet finite in single precision.
_FAR = 1e30
_BISECTIONS = 100


@dataclass(frozen=True, eq=False)
class Decision:
    """A goal, the threshold placed for it, and the calibration.

    Binary scores rise with the positive class, whatever its place in ``classes_``. With more
    classes, this class calibrates the votes in files of releases 0.1.0 and 0.2.0, and labels stay
    the estimator's own; a fit today gives a `ClassDecision`.
    ``Decision()`` keeps a model's own boundary and gives no probabilities.

    Attributes
    ----------
    goal : str
    threshold : float
        Rows with ``score > threshold`` are flagged.
    knots, log_odds : ndarray of shape (curves, points), or None
        The calibration: one rising curve for two classes, else one per class.
    stated_probability : float or None
        The threshold as the user gave it. From the score, it would come back rounded.
    usual_amount : float
        The amount of the miss that the number in a cost goal is for.
    """

    goal: str = "gmean"
    threshold: float = 0.0
    knots: np.ndarray | None = None
    log_odds: np.ndarray | None = None
    stated_probability: float | None = None
    usual_amount: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.goal, str):
            raise InputError(f"A decision's goal must be text, got {self.goal!r}.")
        parse_goal(self.goal)
        if not isinstance(self.threshold, Real) or not np.isfinite(self.threshold):
            raise InputError(f"A threshold must be a finite number, got {self.threshold!r}.")
        if not 0 <= (self.stated_probability or 0) <= 1:
            raise InputError(f"A probability must be from 0 to 1, got {self.stated_probability}.")
        if not 0 < self.usual_amount < math.inf:
            raise InputError(f"An amount must be above 0, got {self.usual_amount}.")
        if self.knots is None and self.log_odds is None:
            return
        rising = _are_rising_curves(self.knots) and _are_rising_curves(self.log_odds)
        if not rising or np.shape(self.knots) != np.shape(self.log_odds):
            raise InputError("A calibration needs knots and log-odds that match and both rise.")

    @classmethod
    def fit(
        cls,
        goal: Goal | str,
        actual: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        threshold: float | None = None,
    ) -> "Decision":
        """Learn from out-of-fold scores of two classes; a given ``threshold`` is kept as it is."""
        goal = parse_goal(goal)
        if threshold is None:
            threshold = best_threshold(goal, actual, scores, weights).threshold
        return cls(str(goal), float(threshold), *fit_curves(actual, scores, weights))

    @property
    def is_calibrated(self) -> bool:
        return self.knots is not None

    @property
    def goal_by_amount(self) -> Goal:
        """The goal for rows that have amounts: a cost is then that of one unit of a miss."""
        goal = parse_goal(self.goal)
        return goal.scaled(1 / self.usual_amount)

    @cached_property
    def probability_threshold(self) -> float | None:
        """The threshold as a probability; None without a binary calibration."""
        if self.knots is None or len(self.knots) > 1:
            return None
        if self.stated_probability is not None:
            return self.stated_probability
        return min(self._probability_of(self.threshold), math.nextafter(1, 0))

    def at_score(self, threshold: float) -> "Decision":
        return replace(self, threshold=float(threshold), stated_probability=None)

    def at_probability(self, probability: float) -> "Decision":
        """The decision that flags the rows whose probability is above this one."""
        if probability in (0, 1):
            low = _FAR if probability else -_FAR
        else:
            # Many scores round to one probability, and the threshold is the last of them.
            knots, log_odds = self._curves()
            low, high = extend_curve(logit(probability) + np.array([-2, 2]), log_odds[0], knots[0])
            for _ in range(_BISECTIONS):
                middle = (low + high) / 2
                is_above = self._probability_of(middle) > probability
                low, high = (low, middle) if is_above else (middle, high)
        return replace(self, threshold=float(low), stated_probability=float(probability))

    def shifted(self, log_odds: float) -> "Decision":
        """The decision that flags the same rows, with this added to every row's log-odds."""
        return replace(self, log_odds=self._curves()[1] + log_odds, stated_probability=None)

    def flags(self, scores: np.ndarray) -> np.ndarray:
        """Whether each binary score is past the threshold."""
        return scores > self.threshold

    def labels(self, scores: np.ndarray) -> np.ndarray | None:
        """Each row's class position; None where that is left to the estimator."""
        if scores.ndim == 1:
            return self.flags(scores).astype(np.intp)
        margins = self.class_margins(self.probabilities(scores)) if self.is_calibrated else None
        return None if margins is None else margins.argmax(axis=1)

    def class_margins(self, probabilities: np.ndarray) -> np.ndarray | None:
        """Of many classes, the logarithm of each probability over its threshold, if it has one."""
        return None

    def thresholds_by_label(self, labels: Sequence[Any]) -> dict[Any, float] | None:
        """Of many classes; without the commonest, if it only takes the rows that are left over."""
        return None

    def ranking(self, scores: np.ndarray) -> np.ndarray:
        """The scores that are shown, and that figures of ranking go by."""
        return scores

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """How far binary scores lie past the threshold, in log-odds if there is a calibration."""
        if self.knots is None or self.log_odds is None:
            return scores - self.threshold
        odds = extend_curve(np.append(scores, self.threshold), self.knots[0], self.log_odds[0])
        margins = odds[:-1] - odds[-1]
        # Rounding must not move a row across the threshold.
        return np.where(self.flags(scores), np.maximum(margins, 1e-300), np.minimum(margins, 0))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The positive class's probability for binary scores, else a column per class."""
        knots, log_odds = self._curves()
        columns = 1 if scores.ndim == 1 else scores.shape[1]
        if columns != len(knots):
            raise InputError(
                f"The calibration is for {len(knots)} column(s) of scores, got {columns}."
            )
        if (threshold := self.probability_threshold) is None:
            return softmax(self._logits(scores), axis=1)
        found = apply_curves(knots, log_odds, scores)
        # Rounding must not move a row across the threshold.
        above = np.maximum(found, math.nextafter(threshold, 1))
        return np.where(self.flags(scores), above, np.minimum(found, threshold))

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """The log-odds of `probabilities`, finite where those round to 0 or 1.

        Without a calibration, it is the scores themselves.
        """
        if not self.is_calibrated:
            return scores
        if scores.ndim == 1:
            return extend_curve(scores, *(curves[0] for curves in self._curves()))
        logs = log_softmax(self._logits(scores), axis=1)
        # Only a row's likeliest class can have so much that the rest is lost in subtracting it.
        is_top = np.arange(logs.shape[1]) == logs.argmax(axis=1)[:, None]
        others = np.where(is_top, -np.inf, logs)
        rest_of_top = np.logaddexp.reduce(others, axis=1, keepdims=True)
        return logs - np.where(is_top, rest_of_top, np.log1p(-np.exp(others)))

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        """What the softmax of many classes is taken of."""
        return extend_curves(scores, *self._curves())

    def _curves(self) -> tuple[np.ndarray, np.ndarray]:
        if self.knots is None or self.log_odds is None:
            raise InputError("This model was not calibrated, so it gives no probabilities.")
        return self.knots, self.log_odds

    def _probability_of(self, score: float) -> float:
        return float(apply_curves(*self._curves(), np.array([score]))[0])


def _are_rising_curves(curves: object) -> bool:
    return (
        isinstance(curves, np.ndarray)
        and curves.dtype.kind == "f"
        and curves.ndim == 2
        and curves.shape[0] >= 1
        and curves.shape[1] >= 2
        and bool(np.isfinite(curves).all() and (np.diff(curves) > 0).all())
    )
