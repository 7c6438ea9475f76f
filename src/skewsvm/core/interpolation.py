"""Each column through its own piecewise-linear curve, in one call for all columns."""

from collections.abc import Sequence

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.compiler import compiled


def interpolate_columns(X: Floats, knots: Floats, heights: Floats) -> Floats:
    """Column j interpolated from `knots[j]` to `heights[j]`; it is level past the ends."""
    X = np.ascontiguousarray(X, np.float64).view()
    X.flags.writeable = False  # so that one compiled loop serves read-only input too
    curved = np.empty(X.shape)
    _interpolate(X, knots, heights, curved)
    return curved


def stacked(curves: Sequence[Floats]) -> Floats:
    """Knots or heights of unequal counts as one matrix. A repeated end changes no curve."""
    longest = max(map(len, curves))
    return np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], float)


@compiled
def _interpolate(X: Floats, knots: Floats, heights: Floats, curved: Floats) -> None:
    last = knots.shape[1] - 1
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            x = min(max(X[i, j], knots[j, 0]), knots[j, last])
            low = 0  # counting has no branch to guess, so on few knots it beats a bisection
            for k in range(last):
                low += knots[j, np.uintp(k + 1)] <= x
            left, right = np.uintp(low), np.uintp(min(low + 1, last))
            width = knots[j, right] - knots[j, left]
            share = (x - knots[j, left]) / width if width > 0 else 0.0
            curved[i, j] = heights[j, left] + share * (heights[j, right] - heights[j, left])
