"""Scales for a sparse matrix, which is not centred so that it stays sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.errors import InputError

FARTHEST = 1e9  # in standard deviations; its square is still finite in single precision
_SPARSE_DENSITY = 0.1
_VERY_WIDE = 100_000


def used_columns(matrix: sparse.csr_matrix) -> np.ndarray | None:
    """Those that hold a value, if they are few of very many, as when words are hashed.

    Fitting keeps arrays as long as a row, which would then be far larger than the data.
    """
    if matrix.shape[1] <= _VERY_WIDE or not matrix.nnz:
        return None
    used = np.unique(matrix.indices)
    return used if 2 * len(used) < matrix.shape[1] else None


def keep_columns(features: Any, kept: np.ndarray | None, width: int) -> Any:
    """`features[:, kept]`, without the array of every column that SciPy would make for it."""
    if kept is None:
        return features
    matrix = _finite(sparse.csr_matrix(features, dtype=np.float64))
    check_width(matrix.shape[1], width)
    positions = np.minimum(kept.searchsorted(matrix.indices), len(kept) - 1)
    stays = kept[positions] == matrix.indices
    ends = np.append(0, np.cumsum(stays))[matrix.indptr]
    shape = (matrix.shape[0], len(kept))
    return sparse.csr_matrix((matrix.data[stays], positions[stays], ends), shape)


def scale_sparse(features: Any, scales: np.ndarray) -> sparse.csr_matrix:
    matrix = _finite(sparse.csr_matrix(features, dtype=np.float64, copy=True))
    check_width(matrix.shape[1], len(scales))
    matrix.data /= scales[matrix.indices]
    np.clip(matrix.data, -FARTHEST, FARTHEST, out=matrix.data)
    return matrix


def check_width(given: int, needed: int) -> None:
    if given != needed:
        raise InputError(f"The data has {given:,} columns, but the model needs {needed:,}.")


def _finite(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    if len(bad := matrix.indices[~np.isfinite(matrix.data)]):
        raise InputError(f"Column {bad[0] + 1} of the sparse matrix holds NaN or infinity.")
    return matrix


def sparse_scales(matrix: sparse.csr_matrix, weight: np.ndarray | None = None) -> np.ndarray:
    """Each column's standard deviation, unless the matrix is mostly zeros.

    There, unit variance would make the rarest words count most. So each column is scaled to a
    largest value of 1, and then all alike to a mean variance of 1, which the search for gamma
    expects.
    """
    if weight is None:
        weight = np.ones(matrix.shape[0])
    elif not weight.all():
        matrix, weight = matrix[weight > 0], weight[weight > 0]
    rows, width = weight.sum(), _finite(matrix).shape[1]
    columns, cell_weight = matrix.indices, np.repeat(weight, np.diff(matrix.indptr))
    stored = np.bincount(columns, cell_weight, width)
    means = np.bincount(columns, cell_weight * matrix.data, width) / rows
    squares = np.bincount(columns, cell_weight * (matrix.data - means[columns]) ** 2, width)
    zeros = np.where(np.bincount(columns, minlength=width) < len(weight), rows - stored, 0.0)
    deviations = np.sqrt((squares + zeros * means**2) / rows)
    varies = deviations > 1e-12 * np.abs(means)
    if stored.sum() >= _SPARSE_DENSITY * rows * width or not varies.any():
        return np.where(varies, deviations, 1.0)
    peaks = np.zeros(width)
    np.maximum.at(peaks, matrix.indices, np.abs(matrix.data))
    peaks[peaks == 0] = peaks.max()
    return peaks * np.sqrt(np.mean((deviations / peaks) ** 2))
