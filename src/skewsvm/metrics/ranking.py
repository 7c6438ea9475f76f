"""Metrics of a ranking: the counts at any flagged share, ROC AUC and average precision.

Scores of different folds come from different models, so each fold is ranked separately.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from skewsvm.metrics.counts import Confusion


class Area(NamedTuple):
    """A metric's mean over folds, and each row's influence on it, which gives its variance."""

    value: float
    influence: np.ndarray


class _Fold:
    """The weight of each class at each distinct score, from the highest down."""

    def __init__(
        self, rows: np.ndarray, positive: np.ndarray, scores: np.ndarray, mass: np.ndarray
    ) -> None:
        self.rows, self.positive, self.mass = rows, positive[rows], mass[rows]
        self.level = np.unique(-scores[rows], return_inverse=True)[1]
        self.rare, self.other = self.by_level(self.mass)
        self.counts = Confusion.along_ranking(self.rare.cumsum(), self.other.cumsum())
        self.reached = np.append(0, np.cumsum(self.rare + self.other)) / self.mass.sum()

    def by_level(self, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rare = amounts * self.positive
        return np.bincount(self.level, rare), np.bincount(self.level, amounts - rare)

    def roc_auc(self) -> Area:
        """The ROC AUC, with the per-row terms of DeLong's variance as the influence."""
        counts, rare, other = self.counts, self.rare.sum(), self.other.sum()
        area = counts.roc_auc()
        beats = counts.specificity + self.other / other / 2
        beaten_by = counts.sensitivity - self.rare / rare / 2
        return self._area(area, (beats - area) / rare, (beaten_by - area) / other)

    def average_precision(self) -> Area:
        flagged, rare = self.counts.tp + self.counts.fp, self.rare / self.rare.sum()
        precision, area = self.counts.precision, self.counts.average_precision()
        # A row also moves the precision at every positive that scores no higher.
        raised, lowered = (
            np.cumsum((rare * change / flagged)[::-1])[::-1]
            for change in (1 - precision, precision)
        )
        return self._area(area, (precision - area) / self.rare.sum() + raised, -lowered)

    def _area(self, value: float, of_rare: np.ndarray, of_other: np.ndarray) -> Area:
        each = np.where(self.positive, of_rare[self.level], of_other[self.level])
        return Area(min(value, 1.0), each * self.mass)

    def precision_by_chance(self) -> float:
        """The expected average precision of a random ranking, at the effective sample size."""
        share = self.rare.sum() / self.mass.sum()
        rows = max(self.mass.sum() ** 2 / (self.mass @ self.mass), 2)
        harmonic = digamma(rows + 1) + np.euler_gamma
        return float(share + (1 - share) * (harmonic - 1) / (rows - 1))


class Ranking:
    """Rows ranked by score within each fold. Every weight in `mass` must be positive."""

    def __init__(
        self,
        positive: np.ndarray,
        scores: np.ndarray,
        mass: np.ndarray,
        fold_rows: Sequence[np.ndarray],
    ) -> None:
        self._size = len(positive)
        self._folds = [_Fold(rows, positive, scores, mass) for rows in fold_rows]
        self._two_sided = [fold for fold in self._folds if fold.rare.any() and fold.other.any()]

    @property
    def has_areas(self) -> bool:
        """Whether any fold has both classes."""
        return bool(self._two_sided)

    def counts_at(self, shares: np.ndarray, power: int = 1) -> Confusion:
        """The counts when each fold flags these shares of its rows; tied rows count in part.

        With a ``power`` of 2, they are sums of squared weights.
        """
        cells = np.zeros((2, len(shares) + 1))
        for fold in self._folds:
            for side, amounts in zip(cells, fold.by_level(fold.mass**power), strict=True):
                side += np.interp(
                    np.append(shares, 1), fold.reached, np.append(0, amounts.cumsum())
                )
        flagged, passed = cells[:, :-1], np.maximum(cells[:, -1:] - cells[:, :-1], 0)
        return Confusion(flagged[0], flagged[1], passed[0], passed[1])

    def flagged_at(self, share: float) -> np.ndarray:
        """For each row, the part of it that lies within the top ``share`` of its fold."""
        parts = np.zeros(self._size)
        for fold in self._folds:
            width = np.maximum(np.diff(fold.reached), 1e-300)
            parts[fold.rows] = np.clip(share - fold.reached[:-1], 0, width)[fold.level]
            parts[fold.rows] /= width[fold.level]
        return parts

    def positive_shares(self) -> np.ndarray:
        """For each score that a positive has, the share of its fold that scores as high."""
        return np.concatenate([fold.reached[1:][fold.rare > 0] for fold in self._folds])

    def roc_auc(self) -> Area:
        return self._mean([fold.roc_auc() for fold in self._two_sided])

    def average_precision(self) -> Area:
        return self._mean([fold.average_precision() for fold in self._two_sided])

    def precision_by_chance(self) -> float:
        """The average precision of guessing, which in small folds is above the base rate."""
        return float(np.mean([fold.precision_by_chance() for fold in self._two_sided]))

    def _mean(self, areas: list[Area]) -> Area:
        influence = np.zeros(self._size)
        for fold, area in zip(self._two_sided, areas, strict=True):
            influence[fold.rows] = area.influence / len(areas)
        return Area(float(np.mean([area.value for area in areas])), influence)
