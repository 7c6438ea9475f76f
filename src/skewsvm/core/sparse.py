"""Distances between the rows of CSR matrices."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.compiler import compiled

# Past this gamma |x|², the rounding of |x|² + |z|² - 2xz would show in a kernel value.
_SAFE_NORM = 1e4


@compiled
def _direct_distances(
    left: tuple[Floats, Indices, Indices],
    right: tuple[Floats, Indices, Indices],
    squared: bool,
    out: Floats,
) -> None:
    """Walk each pair of rows in column order."""
    (values, columns, starts), (other_values, other_columns, other_starts) = left, right
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            p, p_end, q, q_end = starts[i], starts[i + 1], other_starts[j], other_starts[j + 1]
            total = 0.0
            while p < p_end or q < q_end:
                take_left = q == q_end or (p < p_end and columns[p] <= other_columns[q])
                take_right = p == p_end or (q < q_end and other_columns[q] <= columns[p])
                gap = (values[p] if take_left else 0.0) - (other_values[q] if take_right else 0.0)
                total += gap * gap if squared else abs(gap)
                p, q = p + take_left, q + take_right
            out[i, j] = total


def _sorted_parts(X: Rows) -> tuple[Floats, Indices, Indices]:
    X = X.copy()
    X.sum_duplicates()
    return X.data, X.indices.astype(np.intp), X.indptr.astype(np.intp)


def squared_norms(X: Rows) -> Floats:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel()


def distances(A: Rows, B: Rows, squared: bool, gamma: float) -> Floats:
    """Squared Euclidean or Manhattan distances, exact enough to be multiplied by `gamma`."""
    if squared:
        left, right = squared_norms(A), squared_norms(B)
        if gamma * max(left.max(initial=0.0), right.max(initial=0.0)) < _SAFE_NORM:
            return np.maximum(left[:, None] + right - 2.0 * (A @ B.T).toarray(), 0.0)
    out = np.empty((A.shape[0], B.shape[0]))
    _direct_distances(_sorted_parts(A), _sorted_parts(B), squared, out)
    return out
