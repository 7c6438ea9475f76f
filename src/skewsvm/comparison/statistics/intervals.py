"""Intervals for held-out figures, and the test that tells two methods apart."""

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtr

ALPHA = 0.05
# Held-out rows are not independent trials, since each also trains the other folds' models. Rows
# are discounted by this factor, without which a 95% interval covers about 85% on pure noise.
OVERLAP = 1.5

_Z = float(ndtri(1 - ALPHA / 2))
_DRAWS = 2000


def effective_rows(
    actual: np.ndarray, correct: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """For each class, the number of independent rows that its held-out rows are worth."""
    rows = np.bincount(actual).astype(float)
    if groups is not None:
        for code in range(len(rows)):
            rows[code] /= _design_effect(correct[actual == code], groups[actual == code])
    return rows / OVERLAP


def _design_effect(correct: np.ndarray, groups: np.ndarray) -> float:
    """The factor by which right and wrong answers coming in groups widens their mean's variance."""
    members = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(members)
    whole_groups = float(sizes @ sizes / sizes.sum())
    residuals = correct - correct.mean()
    if len(sizes) < 2 or not residuals.any():
        return whole_groups
    sums = np.bincount(members, residuals)
    effect = (sums @ sums) / (residuals @ residuals) * len(sizes) / (len(sizes) - 1)
    return float(np.clip(effect, 1, whole_groups))


def plausible_matrices(matrix: np.ndarray, effective: np.ndarray) -> np.ndarray:
    """Confusion matrices drawn from the Jeffreys posterior of each class's row.

    The quantiles of any figure over them are its interval; unlike a bootstrap's, it keeps a
    width when a class had no errors.
    """
    classes, rows = len(matrix), matrix.sum(axis=1, keepdims=True)
    prior = np.where(np.eye(classes, dtype=bool), 0.5, 0.5 / (classes - 1))
    draws = int(np.clip(2_000_000 // classes**2, 200, _DRAWS))
    evidence = matrix / rows * effective[:, None] + prior
    shares = np.random.default_rng(0).gamma(evidence, size=(draws, classes, classes))
    return shares / shares.sum(axis=2, keepdims=True) * rows


def resampled_matrices(matrix: np.ndarray) -> np.ndarray:
    """Bootstrap copies of a confusion matrix, class by class. No errors stay no errors."""
    shares = np.random.default_rng(0).gamma(matrix, size=(200, *matrix.shape))
    return (
        shares / np.maximum(shares.sum(axis=2, keepdims=True), 1e-300) * matrix.sum(axis=1)[:, None]
    )


def interval_of_draws(draws: np.ndarray, value: float) -> list[float]:
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    return [float(min(low, value)), float(max(high, value))]


def share_interval(share: float, rows: float) -> list[float]:
    """Jeffreys' interval for a proportion."""
    hits = share * rows
    low, high = betaincinv(hits + 0.5, rows - hits + 0.5, [ALPHA / 2, 1 - ALPHA / 2])
    return [float(min(low, share)), float(max(high, share))]


def auc_interval(areas: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> list[float]:
    """For the mean of one or more ROC areas: Hanley and McNeil's variance, on the logit scale."""
    area = float(np.mean(areas))
    # Half a misordered positive keeps a perfect area from having no variance.
    edge = 0.5 / (np.minimum(positives, negatives) + 1) ** 1.5
    held = np.clip(areas, edge, 1 - edge)
    variances = (
        held * (1 - held)
        + np.maximum(positives - 1, 0) * (held / (2 - held) - held**2)
        + np.maximum(negatives - 1, 0) * (2 * held**2 / (1 + held) - held**2)
    ) / (positives * negatives)
    centre = held.mean()
    reach = _Z * np.sqrt(variances.sum()) / len(held) / (centre * (1 - centre))
    low, high = expit(logit(centre) + np.array([-reach, reach]))
    return [float(min(low, area)), float(max(high, area))]


def overlap_p_value(differences: np.ndarray, test_to_train: float) -> float:
    """Two-sided p for per-fold differences, by Nadeau and Bengio's corrected resampled t-test."""
    folds, mean = len(differences), differences.mean()
    if folds < 2 or abs(mean) < 1e-12:
        return 1.0
    error = np.sqrt((1 / folds + test_to_train) * differences.var(ddof=1))
    return float(2 * stdtr(folds - 1, -abs(mean) / max(error, 1e-12)))


def is_clearly_above(first: np.ndarray, second: np.ndarray, test_to_train: float) -> bool:
    """Whether the first per-fold figures exceed the second by more than chance."""
    differences = first - second
    return bool(differences.mean() > 0 and overlap_p_value(differences, test_to_train) < ALPHA)
