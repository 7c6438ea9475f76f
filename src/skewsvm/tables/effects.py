"""Target encoding: how far each level moves a class's log-odds, shrunk by empirical Bayes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from skewsvm.tables.cross_fitting import CrossFit

_DOUBT = 2.0  # standard errors; weaker evidence that levels differ counts as none
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Outcome:
    """One class against the rest, in the training rows.

    `weight` is scaled so that a sum of it holds as much evidence as that many unweighted rows.
    `base` is the class's log-odds for each fold, and then for later rows.
    """

    hits: np.ndarray
    weight: np.ndarray | None
    cross_fit: CrossFit
    base: np.ndarray
    position: int  # of the class among the sorted labels

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weight is None else values * self.weight


def make_outcome(
    classes: np.ndarray, position: int, weight: np.ndarray | None, cross_fit: CrossFit
) -> Outcome:
    hits = (classes == position).astype(np.float64)
    if weight is not None:
        rate = np.average(hits, weights=weight)
        weight = weight * (weight.sum() * rate * (1 - rate) / np.sum((weight * (hits - rate)) ** 2))
    found = cross_fit.totals(hits if weight is None else hits * weight)
    rates = found / np.maximum(cross_fit.totals(weight), _TINY)
    return Outcome(hits, weight, cross_fit, logit(rates.clip(1e-6, 1 - 1e-6)), position)


def level_effects(
    codes: np.ndarray, size: int, outcome: Outcome, expected: np.ndarray | float = 0.0
) -> np.ndarray:
    """Each level's change in log-odds, for each fold and then for later rows.

    `expected` is the change that is known already, and is not part of the result. A level's rate
    gets a beta prior round the expected rate, as wide as the levels truly differ. A fold's own
    labels touch neither its rates nor its prior.
    """
    sums, weight = outcome.cross_fit.sums, outcome.weight
    rows, hits = sums(codes, size, weight), sums(codes, size, outcome.weighted(outcome.hits))
    own_rows, own_hits = rows, hits
    if weight is not None:
        own_rows = sums(codes, size, weight**2)
        own_hits = sums(codes, size, weight**2 * outcome.hits)
    return _shrunk(rows, hits, own_rows, own_hits, outcome.base[:, None] + expected)


def counted_effects(sums: np.ndarray, position: int) -> np.ndarray:
    """The same for later rows alone, from `Census.level_sums`, for the class at `position`."""
    (rows, own_rows), (hits, own_hits) = sums.sum(axis=2), sums[:, :, position]
    rate = hits.sum() / rows.sum()
    squared_errors = own_hits.sum() * (1 - 2 * rate) + own_rows.sum() * rate**2
    scale = rows.sum() * rate * (1 - rate) / squared_errors  # as in `make_outcome`
    scaled = scale * rows, scale * hits, scale**2 * own_rows, scale**2 * own_hits
    rows, hits, own_rows, own_hits = np.array(scaled)[:, None]
    return _shrunk(rows, hits, own_rows, own_hits, logit([[rate]]))[0]


def _shrunk(
    rows: np.ndarray, hits: np.ndarray, own_rows: np.ndarray, own_hits: np.ndarray, odds: np.ndarray
) -> np.ndarray:
    """Each level's posterior change from the expected log-odds `odds`.

    `rows` and `hits` are sums of weights, of all its rows and of its positives. The `own_` arrays
    are the sums of their squares.
    """
    rate = expit(odds.clip(-14, 14))
    variance = rate * (1 - rate)
    # Products of the residuals of two different rows of a level; noise gives them a mean of 0.
    products = (hits - rows * rate) ** 2 - own_hits * (1 - 2 * rate) - own_rows * rate**2
    pairs = np.maximum(rows**2 - own_rows, 0) * variance**2
    spread = _spread(products, pairs, rows * variance)[:, None]
    alike = np.minimum(spread * variance, 0.5)  # the correlation of two labels of one level
    trust = alike / (1 - alike)  # 1 / the prior's pseudo-count
    # This form is exactly 0 for an infinite pseudo-count, not rounding noise that a model could
    # scale up.
    return np.log1p(hits * trust / rate) - np.log1p((rows - hits) * trust / (1 - rate))


def _spread(products: np.ndarray, pairs: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The variance of the levels' true log-odds, by moments, or 0 if it may be noise."""
    spread = believed(products.sum(axis=1), 2 * pairs.sum(axis=1), _DOUBT)
    spread /= np.maximum(pairs.sum(axis=1), _TINY)
    # Reweight by inverse variance, so that large levels do not dominate the estimate.
    say = (1 + spread[:, None] * information) ** -2.0
    refined = np.sum(say * products, axis=1) / np.maximum(np.sum(say * pairs, axis=1), _TINY)
    return np.sqrt(spread * np.maximum(refined, spread / 4))


def count_effects(codes: np.ndarray, size: int, outcome: Outcome) -> np.ndarray:
    """The change in log-odds that goes with each level's log count, as `level_effects`.

    Counts are cross-fitted too: a row that counted itself would never look like an unseen level.
    """
    cross_fit = outcome.cross_fit
    counts = cross_fit.sums(codes, size, outcome.weight)
    totals = np.maximum(counts.sum(axis=1, keepdims=True), _TINY)
    logs = np.log1p(counts / totals * len(codes))
    logs -= np.sum(counts * logs, axis=1, keepdims=True) / totals
    return logs * trusted_slopes(logs[cross_fit.folds, codes], outcome, _DOUBT)[:, None]


def trusted_slopes(scores: np.ndarray, outcome: Outcome, doubt: float) -> np.ndarray:
    """The logistic slope of a score, by one Newton step, for each fold and for later rows.

    It is shrunk towards 0, and is exactly 0 within `doubt` standard errors.
    """
    totals, rates = outcome.cross_fit.totals, expit(outcome.base)
    weighted = outcome.weighted(scores)
    agreement = totals(weighted * outcome.hits) - rates * totals(weighted)
    squares = totals(weighted * scores) - totals(weighted) ** 2 / (totals(outcome.weight) + _TINY)
    information = np.maximum(squares * rates * (1 - rates), _TINY)
    return np.sign(agreement) * believed(np.abs(agreement), information, doubt) / information


def believed(total: np.ndarray, variance: np.ndarray, doubt: float) -> np.ndarray:
    """Shrink a positive sum towards 0, and to exactly 0 within `doubt` standard errors."""
    excess = np.maximum(total, 0) ** 2 - doubt**2 * variance
    return np.where((excess > 0) & (variance > _TINY), excess / np.maximum(total, _TINY), 0.0)
