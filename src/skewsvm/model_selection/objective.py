"""Judging out-of-fold scores by the user's goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from skewsvm.core.arrays import Floats
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.goals import Goal
from skewsvm.decision.rule import Decision
from skewsvm.decision.thresholds import Threshold, best_threshold, multiclass_value, value_at
from skewsvm.metrics.counts import confusion_matrix, roc_auc


@dataclass(frozen=True, eq=False)
class OutOfFoldScores:
    """One candidate's scores and labels for rows that it was not fitted on."""

    actual: np.ndarray
    scores: Floats
    labels: np.ndarray
    weight: Floats | None = None

    @classmethod
    def join(cls, parts: Sequence["OutOfFoldScores"]) -> "OutOfFoldScores":
        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        weights = [np.ones(len(p.actual)) if p.weight is None else p.weight for p in parts]
        weight = np.concatenate(weights) if any(p.weight is not None for p in parts) else None
        return cls(joined("actual"), joined("scores"), joined("labels"), weight)

    def labelled_by(self, decision: Decision) -> "OutOfFoldScores":
        labels = decision.labels(self.scores)
        return self if labels is None else replace(self, labels=labels)

    def confusion(self, threshold: float) -> np.ndarray:
        predicted = self.scores > threshold if self.scores.ndim == 1 else self.labels
        return confusion_matrix(self.actual, predicted, self.actual.max() + 1, self.weight)


@dataclass(frozen=True)
class Objective:
    """The goal, and whether each threshold is placed for it or stays the method's own."""

    goal: Goal
    tunes_threshold: bool = True

    def threshold(self, held: OutOfFoldScores) -> Threshold:
        """The threshold, and the goal's figure there."""
        if held.scores.ndim == 2:
            return Threshold(0.0, self._of_classes(held))
        if self.tunes_threshold:
            return best_threshold(self.goal, held.actual, held.scores, held.weight)
        return Threshold(0.0, value_at(self.goal, held.actual, held.scores, 0.0, held.weight))

    def _of_classes(self, held: OutOfFoldScores) -> float:
        """Placing all thresholds together takes too long for a candidate, so each stands alone."""
        if not self.tunes_threshold:
            return self.standing(held)
        rare = range(int(self.goal.singles_out_rare_classes), held.scores.shape[1])
        each = (
            best_threshold(self.goal, held.actual == k, held.scores[:, k], held.weight)
            for k in rare
        )
        return float(np.mean([threshold.value for threshold in each]))

    def promise(self, held: OutOfFoldScores) -> float:
        """The figure used for pruning: the goal's, which is noisy, combined with ROC AUC."""
        return (self.threshold(held).value + roc_auc(held.actual, held.scores, held.weight)) / 2

    def standing(self, held: OutOfFoldScores) -> float:
        """The goal's figure in a form that can be compared between methods.

        Smoothing lowers the figure by an amount that depends on the scores' distribution, so they
        are first replaced by normal quantiles of their ranks. Many classes are judged by their
        labels.
        """
        if held.scores.ndim == 2:
            classes = held.scores.shape[1]
            return multiclass_value(self.goal, held.actual, held.labels, classes, held.weight)
        own = self.threshold(held).value
        if own < 0:
            return own
        count = len(held.scores)
        order = np.lexsort((np.random.default_rng(0).random(count), held.scores))
        ranks = np.argsort(order) + 1
        boundary = ndtri(((held.scores <= 0).sum() + 0.5) / (count + 1))
        return self.threshold(replace(held, scores=ndtri(ranks / (count + 1)) - boundary)).value

    def decision(self, held: OutOfFoldScores, threshold: float) -> Decision:
        rows = held.actual, held.scores, held.weight
        if held.scores.ndim == 2:
            return ClassDecision.of(self.goal, *rows, has_thresholds=self.tunes_threshold)
        return Decision.fit(self.goal, *rows, threshold=threshold)
