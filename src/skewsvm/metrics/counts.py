"""Classification metrics in plain NumPy, quick enough to call for thousands of candidates.

Binary functions take ``positive``, a boolean per row, and scores that rise with it. Multiclass
functions take class positions and one column of scores per class. A ratio of nothing is 0.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_TINY = 1e-300


@dataclass(frozen=True)
class Confusion:
    """Binary counts. Each may be an array, one entry per threshold, and then so is each metric."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @classmethod
    def along_ranking(cls, tp: np.ndarray, fp: np.ndarray) -> "Confusion":
        """From the weight of each class at or above each distinct score, falling."""
        return cls(tp, fp, tp[-1] - tp, fp[-1] - fp)

    @property
    def rows(self) -> Any:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def sensitivity(self) -> Any:
        return self.tp / (self.tp + self.fn + _TINY)

    @property
    def specificity(self) -> Any:
        return self.tn / (self.tn + self.fp + _TINY)

    @property
    def false_positive_rate(self) -> Any:
        return self.fp / (self.tn + self.fp + _TINY)

    @property
    def precision(self) -> Any:
        return self.tp / (self.tp + self.fp + _TINY)

    @property
    def flagged_share(self) -> Any:
        return (self.tp + self.fp) / (self.rows + _TINY)

    @property
    def gmean(self) -> Any:
        return np.sqrt(self.sensitivity * self.specificity)

    @property
    def mcc(self) -> Any:
        tp, fp, fn, tn = (1.0 * count for count in (self.tp, self.fp, self.fn, self.tn))
        return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn) + _TINY)

    def fbeta(self, beta: float = 1.0) -> Any:
        hits = (1 + beta**2) * self.tp
        return hits / (hits + beta**2 * self.fn + self.fp + _TINY)

    def savings(self, miss_cost: float) -> Any:
        """The share of cost saved against the cheaper of flagging every row and flagging none."""
        blind = np.minimum(miss_cost * (self.tp + self.fn), self.fp + self.tn)
        return 1 - (miss_cost * self.fn + self.fp) / (blind + _TINY)

    def roc_auc(self) -> float:
        """Of counts along a ranking."""
        recall, passed = self.sensitivity, np.diff(self.false_positive_rate, prepend=0)
        return float((passed * (recall - np.diff(recall, prepend=0) / 2)).sum())

    def average_precision(self) -> float:
        """Of counts along a ranking."""
        return float((np.diff(self.sensitivity, prepend=0) * self.precision).sum())


def confusion(
    positive: np.ndarray, flagged: np.ndarray, weights: np.ndarray | None = None
) -> Confusion:
    """Count, or weigh, the four outcomes of a binary decision."""
    return binary_counts(confusion_matrix(positive, flagged, 2, weights))


def confusion_matrix(
    actual: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Rows are actual classes and columns predicted ones."""
    cells = np.asarray(actual, dtype=np.intp) * n_classes + predicted
    return np.bincount(cells, weights, n_classes**2).reshape(n_classes, n_classes)


def binary_counts(matrix: np.ndarray) -> Confusion:
    """Name the cells of 2 x 2 matrices (the last two axes) whose class 1 is the positive one."""
    return Confusion(matrix[..., 1, 1], matrix[..., 0, 1], matrix[..., 1, 0], matrix[..., 0, 0])


def class_counts(matrix: np.ndarray) -> Confusion:
    """Each class against the rest, along the last axis."""
    tp = np.diagonal(matrix, axis1=-2, axis2=-1)
    fp, fn = matrix.sum(axis=-2) - tp, matrix.sum(axis=-1) - tp
    return Confusion(tp, fp, fn, matrix.sum(axis=(-2, -1))[..., None] - tp - fp - fn)


def rare_counts(matrix: np.ndarray) -> Confusion:
    """As `class_counts`, for all classes but the first, which is the commonest."""
    return Confusion(*(count[..., 1:] for count in vars(class_counts(matrix)).values()))


def matrix_gmean(matrix: np.ndarray) -> Any:
    """The geometric mean of every class's recall."""
    return np.prod(class_counts(matrix).sensitivity ** (1 / matrix.shape[-1]), axis=-1)


def matrix_mcc(matrix: np.ndarray) -> Any:
    """Matthews' correlation for any number of classes (Gorodkin's R_K)."""
    actual, predicted = matrix.sum(axis=-1, dtype=float), matrix.sum(axis=-2, dtype=float)
    rows = actual.sum(axis=-1)
    covariance = np.trace(matrix, axis1=-2, axis2=-1) * rows - (actual * predicted).sum(axis=-1)
    spread = (rows**2 - (actual**2).sum(axis=-1)) * (rows**2 - (predicted**2).sum(axis=-1))
    return covariance / np.sqrt(np.maximum(spread, _TINY))


def matrix_figures(matrix: np.ndarray) -> dict[str, Any]:
    """A rate is the positive class's or, with more than two classes, the mean of every class's."""
    counts, classes = class_counts(matrix), slice(1 if matrix.shape[-1] == 2 else 0, None)
    rates = {name: getattr(counts, name) for name in ("sensitivity", "specificity", "precision")}
    rates["f1"] = counts.fbeta()
    figures = {name: each[..., classes].mean(axis=-1) for name, each in rates.items()}
    return {**figures, "gmean": matrix_gmean(matrix), "mcc": matrix_mcc(matrix)}


def matrix_savings(matrix: np.ndarray, miss_cost: float) -> Any:
    """The share of cost saved against giving all rows the one best label.

    A wrong label costs 1 on a row of the first class, and `miss_cost` on any other.
    """
    costs = np.append(1.0, np.full(matrix.shape[-1] - 1, miss_cost))
    at_stake, won = costs * matrix.sum(axis=-1), costs * np.diagonal(matrix, axis1=-2, axis2=-1)
    blind = at_stake.sum(axis=-1) - at_stake.max(axis=-1)
    return 1 - (at_stake - won).sum(axis=-1) / (blind + _TINY)


def curve(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, Confusion]:
    """The distinct scores, falling, and the counts when rows at or above each are flagged."""
    order = np.argsort(scores)[::-1]
    ranked, hit = scores[order], np.asarray(positive, dtype=bool)[order]
    last = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    mass = 1 if weights is None else weights[order]
    tp, fp = np.cumsum(hit * mass)[last], np.cumsum(~hit * mass)[last]
    return ranked[last], Confusion.along_ranking(tp, fp)


def roc_auc(actual: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Area under the ROC curve; for a matrix of scores, the mean over classes."""
    return _mean_area(Confusion.roc_auc, actual, scores, weights)


def average_precision(
    actual: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Precision averaged over the positives; for a matrix of scores, the mean over classes."""
    return _mean_area(Confusion.average_precision, actual, scores, weights)


def _mean_area(area: Any, actual: np.ndarray, scores: np.ndarray, weights: Any) -> float:
    if scores.ndim == 1:
        return area(curve(actual, scores, weights)[1])
    each = [area(curve(actual == k, column, weights)[1]) for k, column in enumerate(scores.T)]
    return float(np.mean(each))
