"""95% confidence intervals that allow for weights, groups, time and cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import Confusion, confusion_matrix
from skewsvm.metrics.ranking import Area

ALPHA = 0.05

_ENDS = np.array([ALPHA / 2, 1 - ALPHA / 2])
_DRAWS = 2000
# An AUC's estimated variance is shrunk towards a typical one, which counts as this many errors.
_PRIOR_ERRORS = 6.0


@dataclass(frozen=True)
class Uncertainty:
    """How the saved model may differ from the cross-validation models that were measured.

    Intervals add this to the sampling error. The default adds nothing, which is right when the
    model itself scored independent rows. Each attribute is one number, or one for each class.

    Attributes
    ----------
    overlap
        The factor by which overlapping training sets inflate a class's variance.
    offset, offset_variance
        The mean and variance of the saved model's recall minus the measured recall, in probits
        (standard normal quantiles). With two classes this is a shift of the threshold: only the
        first class's values are used, and the second class loses what the first gains.
    learning
        The recall that the saved model may gain from its extra training rows, in probits.
    """

    overlap: Any = 1.0
    offset: Any = 0.0
    offset_variance: Any = 0.0
    learning: Any = 0.0


@dataclass(frozen=True)
class WeightedConfusion:
    """A weighted confusion matrix, with the sums that its sampling variance needs.

    ``squares`` holds each cell's sum of squared weights. ``clustering`` is each class's design
    effect, the factor by which groups or time inflate its variance, and ``size_clustering`` is that
    of the classes' sizes.
    """

    matrix: np.ndarray
    squares: np.ndarray
    clustering: np.ndarray
    size_clustering: float

    @classmethod
    def of(cls, answers: Answers, predicted: np.ndarray | None = None) -> "WeightedConfusion":
        actual, classes = answers.actual, answers.n_classes
        predicted = answers.predicted if predicted is None else predicted
        matrix, squares = (
            confusion_matrix(actual, predicted, classes, amounts)
            for amounts in (answers.mass, answers.repeats * answers.mass**2)
        )
        right = actual == predicted
        clustering = [design_effect(answers, right, actual == k) for k in range(classes)]
        sizes = design_effect(answers, actual == matrix.sum(axis=1).argmax(), actual >= 0)
        return cls(matrix, squares, np.array(clustering), sizes)

    def at_shares(self, answers: Answers, shares: np.ndarray) -> list["WeightedConfusion"]:
        """For two classes, the confusion matrix when each of these shares of rows is flagged."""
        matrices, squares = (_as_matrices(answers.ranking.counts_at(shares, n)) for n in (1, 2))
        return [
            replace(self, matrix=matrix, squares=square * answers.repeats)
            for matrix, square in zip(matrices, squares, strict=True)
        ]

    @property
    def effective_rows(self) -> np.ndarray:
        """Each class's effective sample size: Kish's, divided by the design effect."""
        squares = np.maximum(self.squares.sum(axis=1), 1e-300)
        return self.matrix.sum(axis=1) ** 2 / squares / self.clustering

    def plausible_matrices(self, uncertainty: Uncertainty, most: int = _DRAWS) -> np.ndarray:
        """Confusion matrices drawn from the Jeffreys posterior.

        The quantiles of any metric over the draws are its interval. Unlike a bootstrap interval, it
        does not collapse to a point when a class had no errors.
        """
        rng, classes = np.random.default_rng(0), len(self.matrix)
        draws = int(np.clip(1_000_000 // classes**2, 200, most))
        sizes, squares = self.matrix.sum(axis=1), self.squares.sum(axis=1)
        present = sizes > 0
        typical = np.where(present, squares, 1.0) / np.where(present, sizes, 1.0)
        inflation = (uncertainty.overlap * self.clustering)[:, None]
        unseen = np.where(np.eye(classes, dtype=bool), 0.5, 0.5 / (classes - 1))
        shape, scale = _gamma(self.matrix, self.squares, typical[:, None], unseen, inflation)
        cells = rng.gamma(shape, scale, (draws, classes, classes)) + 1e-300
        shares = cells / cells.sum(axis=2, keepdims=True)
        gains = rng.normal(
            uncertainty.offset, np.sqrt(uncertainty.offset_variance), (draws, classes)
        )
        gains = gains[:, :1] * [1, -1] if classes == 2 else gains
        shares = _moved(shares, gains + uncertainty.learning * rng.normal(1, 1, (draws, 1)))
        shape, scale = _gamma(
            sizes, squares, typical, 0.5, self.size_clustering * np.min(uncertainty.overlap)
        )
        return shares * (present * rng.gamma(shape, scale, (draws, classes)))[..., None]


def _moved(shares: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Row-normalised confusion matrices, with each recall shifted by `gains` probits."""
    diagonal = np.eye(shares.shape[-1], dtype=bool)
    errors = np.where(diagonal, 0, shares)
    wrong = np.minimum(errors.sum(axis=2, keepdims=True), 1)
    moved = ndtr(ndtri(wrong) - gains[..., None])
    return np.where(diagonal, 1 - moved, errors / wrong * moved)


def _as_matrices(counts: Confusion) -> np.ndarray:
    return np.stack([counts.tn, counts.fp, counts.fn, counts.tp], axis=1).reshape(-1, 2, 2)


def _gamma(
    total: Any, squares: Any, typical: Any, unseen: Any, inflation: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The gamma shape and scale that match the mean and variance of a sum of weights.

    `unseen` is the prior's pseudo-count, in rows of `typical` weight. `inflation` multiplies the
    variance.
    """
    mean = total + unseen * inflation * typical
    variance = inflation * (squares + unseen * inflation * typical**2)
    return mean**2 / variance, variance / mean


def design_effect(answers: Answers, outcome: np.ndarray, rows: np.ndarray) -> float:
    """The factor by which groups, or else time, widen the variance of these rows' mean outcome."""
    rows = rows & (answers.mass > 0)
    return max(_effect_of_groups(answers, outcome, rows), _effect_of_time(answers, outcome, rows))


def _effect_of_time(answers: Answers, outcome: np.ndarray, rows: np.ndarray) -> float:
    """The design effect of time blocks.

    It cannot be estimated from a constant outcome, so the clustering of the rows themselves in time
    is used then.
    """
    if answers.blocks is None or not rows.any():
        return 1.0
    blocks, mass = answers.blocks[rows], answers.mass[rows]
    sizes = np.bincount(blocks, mass)
    if np.ptp(outcome[rows].astype(float)):
        residuals = mass * (outcome[rows] - np.average(outcome[rows], weights=mass))
        effect = _variance_by_blocks(blocks, residuals, sizes) / (residuals @ residuals)
    else:
        counting = answers.mass > 0
        effect = 1.0 if rows[counting].all() else _effect_of_time(answers, rows, counting)
    return float(np.clip(effect, 1, max(sizes @ sizes / (mass @ mass), 1)))


def _variance_by_blocks(
    blocks: np.ndarray, residuals: np.ndarray, sizes: np.ndarray, means: int = 1
) -> float:
    """The cluster-robust variance of the sum of `residuals`, with blocks as clusters.

    `sizes` is each block's weight, and `means` the number of means that were subtracted. The result
    is inflated so that a normal interval is as wide as Student's t for so few blocks.
    """
    count, sums = np.count_nonzero(sizes), np.bincount(blocks, residuals)
    if count <= means:
        return 0.0
    worth = max(sizes.sum() ** 2 / (sizes @ sizes), 2)
    freedom = max((worth - 1) * (count - means) / (count - 1), 1)
    widening = stdtrit(freedom, _ENDS[1]) / ndtri(_ENDS[1])
    return float(sums @ sums * worth / freedom * widening**2)


def _effect_of_groups(answers: Answers, outcome: np.ndarray, rows: np.ndarray) -> float:
    if answers.groups is None or not rows.any():
        return 1.0
    members, mass = np.unique(answers.groups[rows], return_inverse=True)[1], answers.mass[rows]
    sizes = np.bincount(members, mass)
    whole_groups = float(sizes @ sizes / (mass @ mass))
    if len(sizes) < 2 or not np.ptp(outcome[rows].astype(float)):
        return whole_groups
    residuals = mass * (outcome[rows] - np.average(outcome[rows], weights=mass))
    sums = np.bincount(members, residuals)
    effect = (sums @ sums) / (residuals @ residuals) * len(sizes) / (len(sizes) - 1)
    return float(np.clip(effect, 1, whole_groups))


def interval_of_draws(draws: np.ndarray, value: float) -> list[float]:
    return _around(value, np.quantile(draws, _ENDS))


def share_interval(answers: Answers, outcome: np.ndarray, rows: np.ndarray) -> list[float]:
    """Jeffreys' interval for the share of these rows that have the outcome."""
    mass, hit = answers.mass[rows], outcome[rows].astype(int)
    total, squares = np.bincount(hit, mass, 2), np.bincount(hit, answers.repeats * mass**2, 2)
    typical = squares.sum() / total.sum()
    shape, scale = _gamma(total, squares, typical, 0.5, design_effect(answers, outcome, rows))
    ends = betaincinv(shape[1], shape[0], _ENDS)
    return _around(total[1] / total.sum(), ends / (ends + (1 - ends) * scale[0] / scale[1]))


def area_interval(
    answers: Answers, area: Area, usual_rows: float, uncertainty: Uncertainty, bias: float = 0.0
) -> list[float]:
    """Jeffreys' interval for ROC AUC or average precision, treated as a binomial proportion.

    The sample size is the one that its estimated variance implies. That estimate is unstable near 0
    or 1, so it is shrunk towards ``usual_rows``.
    """
    sums = area.influence
    if answers.groups is not None:
        sums = np.bincount(answers.groups, sums)
    spread = area.value * (1 - area.value)
    variance = answers.repeats * float(sums @ sums)
    if (blocks := answers.blocks) is not None and area.influence.any():
        stakes, folds = np.bincount(blocks, abs(area.influence)), len(answers.fold_rows)
        variance = max(variance, _variance_by_blocks(blocks, area.influence, stakes, folds))
    per_row = (usual_rows * variance + _PRIOR_ERRORS / usual_rows) / (
        usual_rows * spread + _PRIOR_ERRORS
    )
    rows, centre = 1 / (np.max(uncertainty.overlap) * per_row), max(area.value - bias, 0.0)
    low, high = betaincinv(centre * rows + 0.5, (1 - centre) * rows + 0.5, _ENDS)
    return _around(area.value, np.array([low, ndtr(ndtri(high) + np.mean(uncertainty.learning))]))


def difference_interval(
    answers: Answers, first: Area, second: Area, overlap: float = 1.0
) -> list[float]:
    """A paired interval for `first - second`, two metrics measured on the same rows.

    It uses the largest of the variances clustered by row, by group and by block of time.
    """
    influence, variance = first.influence - second.influence, 0.0
    for units in (np.arange(len(influence)), answers.groups, answers.blocks):
        if units is not None and influence.any():
            stakes = np.bincount(units, abs(influence))
            variance = max(variance, _variance_by_blocks(units, influence, stakes))
    spread = np.sqrt(overlap * answers.repeats * variance)
    return (first.value - second.value + spread * ndtri(_ENDS)).tolist()


def with_influence(answers: Answers, figure: Callable[[np.ndarray], Any]) -> Area:
    """A metric of the confusion matrix, with each row's influence on it by the delta method."""
    classes, matrix = answers.n_classes, answers.fold_matrices.sum(axis=0)
    # The gradient may be infinite at an empty cell, so half a row is added there.
    typical = matrix.sum(axis=1, keepdims=True) / answers.class_rows[:, None]
    inside = matrix + typical / 2 * (matrix == 0)
    steps = 1e-6 * inside.ravel()
    nudges = np.diag(steps).reshape(-1, classes, classes)
    slopes = (figure(inside + nudges) - figure(inside - nudges)) / (2 * steps)
    influence = answers.mass * slopes[answers.actual * classes + answers.predicted]
    shares = answers.mass / answers.mass.sum()
    return Area(float(figure(matrix)), influence - shares * influence.sum())


def _around(value: float, ends: np.ndarray) -> list[float]:
    return [float(min(ends[0], value)), float(max(ends[1], value))]
