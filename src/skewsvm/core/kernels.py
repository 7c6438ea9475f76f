"""Kernel functions, for dense rows, sparse rows and objects."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from skewsvm.core import sparse
from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.points import Points, with_spare_zeros
from skewsvm.core.threads import map_threads

NAMED_KERNELS = ("rbf", "laplacian", "linear", "poly", "sigmoid")
_VALUES_PER_BATCH = 1 << 20

#: Gives a weighted sum of kernel values for each of its rows.
Summer = Callable[[Rows], Floats]


def dense_if_cheap(X: Rows) -> Rows:
    """A sparse matrix as an array if that takes little more memory; the tiled loops are faster."""
    if sp.issparse(X) and (X.shape[1] <= 32 or 8 * X.nnz >= X.shape[0] * X.shape[1]):
        return X.toarray()
    return X


def batches(
    count: int, values_per_item: int, multiple: int = 1, values: int = _VALUES_PER_BATCH
) -> list[slice]:
    """Slices of `range(count)` that each hold a bounded number of values."""
    size = multiple * max(1, values // max(1, multiple * values_per_item))
    return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(frozen=True)
class Kernel:
    """A kernel with every setting resolved to a number.

    `name` is one of `NAMED_KERNELS`, "precomputed", or "callable" with its `function`.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.name not in (*NAMED_KERNELS, "precomputed", "callable"):
            raise ValueError(f"unknown kernel {self.name!r}")
        if not (0 <= self.gamma < np.inf and 0 <= self.degree <= 1000 and np.isfinite(self.coef0)):
            raise ValueError(f"kernel settings out of range: {self}")

    @property
    def is_named(self) -> bool:
        return self.name in NAMED_KERNELS

    def points(self, X: Floats, max_rounding: float = 0.0) -> Points:
        """Dense rows prepared for this kernel, in float32 if its error is within `max_rounding`."""
        return Points(X, self.name, self.gamma, self.degree, self.coef0, max_rounding)

    def matrix(self, A: Rows, B: Rows, max_error: float = 0.0) -> Floats:
        """k(A, B): in float64, or in float32 if that leaves each value within `max_error`."""
        if self.function is not None:
            return self._call(self.function, A, B)
        if sp.issparse(A) and sp.issparse(B):
            return self._sparse_matrix(A, B)
        if sp.issparse(A) or sp.issparse(B):
            return self._sparse_matrix(sp.csr_matrix(A), sp.csr_matrix(B))
        points = self.points(B, max_error)
        return points.block(np.arange(len(B)), points.place(A), np.arange(len(A))).T

    def diagonal(self, X: Rows) -> Floats:
        """k(x, x) for each row."""
        if self.name in ("rbf", "laplacian"):
            return np.ones(X.shape[0])
        if self.function is not None:
            parts = [X[start : start + 32] for start in range(0, X.shape[0], 32)]
            return np.concatenate([self.matrix(part, part).diagonal() for part in parts])
        norms = sparse.squared_norms(X) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)
        return self._of_dot_products(norms)

    def sums(self, X: Rows, vectors: Rows, coef: Floats, max_error: float = 0.0) -> Floats:
        """k(X, vectors) @ coef without holding the matrix; float32 is used within `max_error`."""
        return self.summer(vectors, coef, max_error)(X)

    def summer(self, vectors: Rows, coef: Floats, max_error: float = 0.0) -> Summer:
        """`sums` as a function of X alone, with all that does not depend on X done beforehand."""
        if len(coef) == 0:
            return lambda X: np.zeros(X.shape[0])
        if self.name == "linear":
            return partial(linear_sums, linear_weights(vectors, coef))
        if self.function is not None or sp.issparse(vectors):
            return partial(self._sums_of_matrix, vectors, coef)
        points = self.points(vectors, max_error / max(math.sqrt(coef @ coef), 1e-30))
        weights = with_spare_zeros(coef, points.coordinates.dtype)
        return partial(_tiled_sums, points, np.arange(len(coef)), weights)

    def _sums_of_matrix(self, vectors: Rows, coef: Floats, X: Rows) -> Floats:
        parts = batches(X.shape[0], len(coef))
        sums = map_threads(lambda part: self.matrix(X[part], vectors) @ coef, parts)
        return np.concatenate([np.zeros(0), *sums])

    def _sparse_matrix(self, A: Rows, B: Rows) -> Floats:
        if self.name in ("rbf", "laplacian"):
            return np.exp(-self.gamma * sparse.distances(A, B, self.name == "rbf", self.gamma))
        return self._of_dot_products((A @ B.T).toarray())

    def _of_dot_products(self, dots: Floats) -> Floats:
        if self.name == "linear":
            return dots
        base = self.gamma * dots + self.coef0
        return base**self.degree if self.name == "poly" else np.tanh(base)

    @staticmethod
    def _call(function: Callable[[Any, Any], Any], A: Rows, B: Rows) -> Floats:
        shape = (A.shape[0], B.shape[0])
        if 0 in shape:
            return np.zeros(shape)
        values = function(A, B)
        values = np.asarray(values.toarray() if sp.issparse(values) else values, np.float64)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(
                f"The kernel function must return a finite {shape[0]} x {shape[1]} matrix, one "
                f"value for each pair of rows; it returned shape {values.shape}."
            )
        return values


def linear_weights(vectors: Rows, coef: Floats) -> Floats:
    """coef @ vectors. Where the coefficients sum to 0, a large offset cancels before rounding."""
    if sp.issparse(vectors):
        return np.asarray(vectors.T @ coef)
    if len(coef) and abs(coef.sum()) <= 1e-10 * np.abs(coef).sum():
        return np.asarray(coef @ (vectors - vectors[0]))
    return np.asarray(coef @ vectors)


def _tiled_sums(points: Points, rows: Indices, weights: Floats, X: Rows) -> Floats:
    count, width = X.shape
    if count > 1 and count * width > _VALUES_PER_BATCH:
        parts = batches(count, width)
        return np.concatenate([_tiled_sums(points, rows, weights, X[part]) for part in parts])
    placed = points.place(X if isinstance(X, np.ndarray) else X.toarray())
    return points.weighted_sums(rows, weights, placed, np.arange(count))


def linear_sums(weights: Floats, X: Rows) -> Floats:
    # einsum gives a row the same sum in any batch; BLAS does not.
    return np.asarray(X @ weights if sp.issparse(X) else np.einsum("ij,j->i", X, weights))
