"""Rows times a matrix, so that a row gets the same sums in any batch. BLAS does not give that."""

import numpy as np

from skewsvm.core.arrays import Floats, read_only
from skewsvm.core.compiler import compiled
from skewsvm.core.points import padded
from skewsvm.core.simd import LANES, filled, load, store


class Mixer:
    """`(X - centre) @ matrix` as a function of X."""

    def __init__(self, centre: Floats, matrix: Floats) -> None:
        self._centre, self._width = centre.copy(), matrix.shape[1]
        self._matrix = np.zeros((len(matrix), padded(self._width)))
        self._matrix[:, : self._width] = matrix

    def __call__(self, X: Floats) -> Floats:
        mixed = np.empty((len(X), self._matrix.shape[1]))
        _mix(read_only(X), self._centre, self._matrix, mixed)
        return np.ascontiguousarray(mixed[:, : self._width])


@compiled
def _mix(X: Floats, centre: Floats, matrix: Floats, mixed: Floats) -> None:
    width = matrix.shape[1]
    for first in range(0, width, LANES):
        for i in range(X.shape[0]):
            sums = filled(matrix, 0.0)
            for j in range(X.shape[1]):
                sums = sums + load(matrix, j * width + first) * (X[i, j] - centre[j])
            store(mixed, i * width + first, sums)
