"""Each column through its own piecewise-linear curve, in one call for all columns."""

from collections.abc import Sequence

import numpy as np

from skewsvm.core.arrays import Floats, read_only
from skewsvm.core.compiler import compiled
from skewsvm.core.simd import on_stack

_RUN = 128


def interpolate_columns(X: Floats, knots: Floats, heights: Floats) -> Floats:
    """Column j interpolated from `knots[j]` to `heights[j]`; it is level past the ends."""
    X = read_only(X)
    curved = np.empty(X.shape)
    _interpolate(X, knots, heights, curved)
    return curved


def stacked(curves: Sequence[Floats]) -> Floats:
    """Knots or heights of unequal counts as one matrix. A repeated end changes no curve."""
    longest = max(map(len, curves))
    return np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], float)


@compiled
def _interpolate(X: Floats, knots: Floats, heights: Floats, curved: Floats) -> None:
    """Counting knots has no branch to guess, and a run of rows is counted as one vector."""
    last, values, counts = knots.shape[1] - 1, on_stack(curved, _RUN), on_stack(curved, _RUN)
    for top in range(0, X.shape[0], _RUN):
        rows = min(_RUN, X.shape[0] - top)
        for j in range(X.shape[1]):
            for i in range(rows):
                x = X[np.uintp(top + i), j]
                values[i], counts[i] = min(max(x, knots[j, 0]), knots[j, last]), 0.0
            for k in range(last):
                knot = knots[j, np.uintp(k + 1)]
                for i in range(rows):
                    counts[i] += 1.0 if knot <= values[i] else 0.0
            for i in range(rows):
                low = np.intp(counts[i])
                left, right = np.uintp(low), np.uintp(min(low + 1, last))
                width, rise = knots[j, right] - knots[j, left], heights[j, right] - heights[j, left]
                share = (values[i] - knots[j, left]) / width if width > 0 else 0.0
                curved[np.uintp(top + i), j] = heights[j, left] + share * rise
