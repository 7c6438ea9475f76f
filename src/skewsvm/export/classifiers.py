"""From the encoded matrix to labels and probabilities: pairs of classes, threshold, calibration."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from skewsvm.export import forms
from skewsvm.export.curves import extrapolate
from skewsvm.export.graph import Tensor, concatenate
from skewsvm.methods import platt
from skewsvm.scoring.decision import Decision


@dataclass(frozen=True)
class Classifier:
    """One of our estimators, and what its scores mean.

    `labels` has what each of its own classes stands for. With two, `positive` is a place in it.
    """

    estimator: Any
    labels: np.ndarray
    positive: int | None
    decision: Decision

    @property
    def has_probabilities(self) -> bool:
        return self.decision.is_calibrated or self._has_sigmoids

    @property
    def _has_sigmoids(self) -> bool:
        return len(getattr(self.estimator, "probA_", ())) > 0

    def outputs(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's label, and its probability or else its score.

        For more than two classes there is a column for each, in the order of the sorted labels.
        """
        machines, width = self.estimator._machines, self.estimator.n_features_in_
        # Views and members each make a copy of the rows.
        pairs = X.graph.in_batches(X, width, lambda rows: _pair_scores(machines, rows))
        if self.positive is None:
            return self._of_many(pairs)
        scores = pairs if self.positive else pairs * -1.0
        flagged = (scores > float(self.decision.threshold)).take(0, axis=1)
        places = flagged.where(self.positive, 1 - self.positive)
        if self.decision.is_calibrated:
            scores = self._log_odds(scores).op("Sigmoid")
        elif self._has_sigmoids:
            scores = (self._pair_log_odds(pairs) * (1.0 if self.positive else -1.0)).op("Sigmoid")
        return places.look_up(self.labels), scores.take(0, axis=1)

    def _of_many(self, pairs: Tensor) -> tuple[Tensor, Tensor]:
        votes, tie_break = _tally(self.estimator._machines, pairs, len(self.labels))
        scores = votes + tie_break
        ranked = scores if getattr(self.estimator, "break_ties", True) else votes
        labels = ranked.op("ArgMax", axis=1, keepdims=0).look_up(self.labels)
        if self.decision.is_calibrated:
            scores = self._log_odds(scores).op("Softmax", axis=1)
        elif self._has_sigmoids:
            scores = _couple(self._pair_log_odds(pairs), len(self.labels))
        return labels, scores.take(np.argsort(self.labels), axis=1)

    def _log_odds(self, scores: Tensor) -> Tensor:
        knots, log_odds = np.asarray(self.decision.knots), np.asarray(self.decision.log_odds)
        return extrapolate(list(zip(knots, log_odds, strict=True)), scores)

    def _pair_log_odds(self, pairs: Tensor) -> Tensor:
        return self.estimator.probB_ - self.estimator.probA_ * pairs


def _pair_scores(machines: Any, X: Tensor) -> Tensor:
    """As `Machine.towards_later_class`, with a column for each."""
    scores = concatenate([forms.apply(machine.form, X) for machine in machines])
    signs = np.array([1.0 if m.minority > m.majority else -1.0 for m in machines])
    return scores.equals(0.0).where(-np.finfo(float).tiny, scores) * signs


def _tally(machines: Any, pairs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `pairs.tally`."""
    places = np.sort([(machine.minority, machine.majority) for machine in machines], axis=1)
    earlier, later = np.eye(count)[places.T]
    votes = (pairs > 0.0).cast(float) @ (later - earlier) + earlier.sum(axis=0)
    sums = pairs @ (later - earlier)
    return votes, sums / ((abs(sums) + 1.0) * 3.0)


def _couple(log_odds: Tensor, count: int) -> Tensor:
    """As `platt.couple`.

    The minimum of p'Qp at a sum of 1 is a multiple of the solution of (Q + 1) p = 1. That matrix
    is positive definite, so Gauss-Jordan elimination needs no exchange of rows.
    """
    least = platt.LEAST_PROBABILITY
    share = log_odds.op("Sigmoid").op("Clip", least, 1 - least)
    earlier, later = np.eye(count)[np.transpose(list(combinations(range(count), 2)))]

    def solve(shares: Tensor) -> Tensor:
        gaps = shares.unsqueeze() * (earlier + later) - later  # Q is the sum of their squares
        system = gaps.op("Transpose", perm=[0, 2, 1]) @ gaps + 1.0
        system = system.op("Pad", [0, 1], 1.0, [2])
        for k, unit in enumerate(np.eye(count)):
            row = system.take([k], axis=1)
            system -= (system.take([k], axis=2) - unit[:, None]) * (row / row.take([k], axis=2))
        solved = system.take(count, axis=2)
        return (solved / solved.sum(keepdims=True)).op("Max", 0.0)

    return share.graph.in_batches(share, count**3, solve)
