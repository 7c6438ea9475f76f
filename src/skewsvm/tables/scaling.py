"""Scales for number columns that a sentinel or a heavy tail cannot flatten."""

from typing import Any

import numpy as np

_INTERVALS = 32
_FENCE = 3.0  # interquartile ranges past a quartile: Tukey's "far out"
_FURTHEST = 4.0  # interquartile ranges past a fence
_RANK_SHARE = 0.5
_WIDEST = 10.0  # the output's range; variance 1 would put a rare flag's rows far from all others
_FLATTENED = 3.0
_ROUNDINGS = 8
_SMALLEST, _LARGEST = 1e-305, 1e305  # sizes between which a curve's spans and slopes stay finite


def fences(distinct: np.ndarray) -> tuple[float, float]:
    """Where the body of a column ends, given its sorted distinct values.

    Counting each value once keeps a common sentinel outside, and gives a width to a column that
    is mostly zeros.
    """
    last = len(distinct) - 1
    if last < 2:
        return float(distinct[0]), float(distinct[-1])
    if last == 2:  # no quartiles: the nearer two values are the body
        low, middle, high = distinct.tolist()
        low, high = (low, middle) if middle - low <= high - middle else (middle, high)
    else:
        quarter = max(last // 4, 1)
        low, high = float(distinct[quarter]), float(distinct[last - quarter])
    return low - _FENCE * (high - low), high + _FENCE * (high - low)


def flattening_cells(values: np.ndarray) -> np.ndarray:
    """The rows whose values lie so far out that plain standardising would flatten the rest."""
    present = values[~np.isnan(values)]
    low, high = fences(np.unique(present))
    rows = np.flatnonzero((values < low) | (values > high))
    if not len(rows):
        return rows
    unit = np.abs(present).max()
    flattened = (present / unit).std() > _FLATTENED * (present.clip(low, high) / unit).std()
    return rows if flattened else rows[:0]


def within_rounding(low: Any, high: Any, precision: type = np.float64) -> Any:
    """Whether two values differ by no more than arithmetic leaves. Whole numbers are exact."""
    noise = _ROUNDINGS * np.finfo(precision).eps * np.abs(low)
    return (low == high) | ((high / 2 - low / 2 <= noise / 2) & ((low % 1 != 0) | (high % 1 != 0)))


def value_shares(values: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A column's sorted distinct values, and each one's share of the rows that have a value.

    Values within rounding of each other are one, or their ranks would turn noise into a feature.
    """
    present = ~np.isnan(values)
    if not present.any():
        return np.zeros(1), np.ones(1)
    values = np.where(np.abs(values) < _SMALLEST, 0.0, values.clip(-_LARGEST, _LARGEST))
    if weight is None:
        distinct, totals = np.unique(values[present], return_counts=True)
    else:
        distinct, positions = np.unique(values[present], return_inverse=True)
        totals = np.bincount(positions, weight[present])
    firsts = np.flatnonzero(np.append(True, ~within_rounding(distinct[:-1], distinct[1:])))
    return distinct[firsts], np.add.reduceat(totals, firsts) / totals.sum()


def quantile_positions(shares: np.ndarray, intervals: int) -> np.ndarray:
    """The positions of the values that cut a column into about equal parts."""
    # The margin keeps rounding from deciding a tie.
    return np.cumsum(shares).searchsorted(np.arange(1, intervals) / intervals - 1e-9)


def fit_curve(distinct: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The knots and heights of a column's curve, and its height at the median.

    The height is part rank and part the value held near the fences, with mean 0.
    """
    if len(distinct) == 1:  # two knots, so that interpolation passes NaN on
        return np.array([0.0, 1.0]), np.zeros(2), 0.0
    low, high = fences(distinct)
    held = _held_in(distinct, low, high)
    held /= np.abs(held).max()  # keeps the squares finite
    ranks = np.cumsum(shares) - shares / 2
    heights = (1 - _RANK_SHARE) * _standard(held, shares) + _RANK_SHARE * _standard(ranks, shares)
    heights = _standard(heights, shares)
    heights /= max(1.0, (heights[-1] - heights[0]) / _WIDEST)
    knots = _knot_positions(distinct, shares, low, high)
    return distinct[knots], heights[knots], heights[quantile_positions(shares, 2)[0]]


def _held_in(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Past a fence, values grow as a logarithm, up to a limit."""
    inside = values.clip(low, high)
    unit = high / (2 * _FENCE + 1) - low / (2 * _FENCE + 1)
    with np.errstate(over="ignore"):
        return inside + unit * np.arcsinh((values - inside) / unit).clip(-_FURTHEST, _FURTHEST)


def _standard(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - shares @ values
    return centred / (np.sqrt(shares @ centred**2) or 1.0)


def _knot_positions(
    distinct: np.ndarray, shares: np.ndarray, low: float, high: float
) -> np.ndarray:
    """Quantiles, and wherever the curve bends: at the fences, and beside a common value."""
    last = len(distinct) - 1
    if last <= _INTERVALS:
        return np.arange(last + 1)
    common = np.flatnonzero(shares > 1 / _INTERVALS + 1e-9)
    inside = distinct.searchsorted(low), distinct.searchsorted(high, "right") - 1
    tails = quantile_positions(shares, 8 * _INTERVALS)[[0, 1, 3, -4, -2, -1]]
    ends = [0, inside[0] - 1, *inside, inside[1] + 1, last, *tails]
    chosen = np.concatenate([quantile_positions(shares, _INTERVALS), common - 1, common + 1, ends])
    return np.unique(chosen.clip(0, last))
