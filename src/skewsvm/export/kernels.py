"""Kernel values between a graph's rows and stored ones."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Centres
from skewsvm.core.kernels import Kernel
from skewsvm.errors import InputError
from skewsvm.export.graph import Tensor, check_size

# Past this exponent, the rounding of distances that come from dot products would show.
_WIDEST_BY_PRODUCTS = 1e7


def dense(vectors: Rows) -> Floats:
    check_size(vectors.shape[0] * vectors.shape[1])
    return vectors.toarray() if sp.issparse(vectors) else vectors


def l1_distances(X: Tensor, vectors: Floats) -> Tensor:
    return _summed_differences(X, vectors, abs)


def squared_distances(X: Tensor, vectors: Floats, gamma: float) -> Tensor:
    """Precise enough for `exp(-gamma * distance)`."""
    centre = vectors.mean(axis=0)
    vectors, X = vectors - centre, X - centre
    norms = np.square(vectors).sum(axis=1)
    if gamma * norms.max() > _WIDEST_BY_PRODUCTS:
        return _summed_differences(X, vectors, lambda gaps: gaps * gaps)
    return (X * X).sum(keepdims=True) + (X @ (-2 * vectors.T) + norms)


def _summed_differences(X: Tensor, vectors: Floats, size: Callable[[Tensor], Tensor]) -> Tensor:
    def add_up(rows: Tensor) -> Tensor:
        return size(rows.unsqueeze(1) - vectors).sum()

    return X.graph.in_batches(X, 2 * vectors.size, add_up)


def check_kernel(kernel: Kernel) -> None:
    if not kernel.is_named:
        given = "a function" if kernel.function else "precomputed"
        raise InputError(
            f"The model's kernel is {given}, which ONNX cannot express. Fit it again with a "
            "kernel that has a name, such as 'rbf'."
        )


def similarity(centres: Centres, X: Tensor) -> Tensor:
    """k(X, centres)."""
    kernel = centres.kernel
    check_kernel(kernel)
    vectors, gamma = dense(centres.vectors), float(kernel.gamma)
    if kernel.name == "rbf":
        return (squared_distances(X, vectors, gamma) * -gamma).op("Exp")
    if kernel.name == "laplacian":
        return (l1_distances(X, vectors) * -gamma).op("Exp")
    return _of_dot_products(kernel, lambda factor: X @ (factor * vectors.T))


def own_similarity(kernel: Kernel, X: Tensor) -> Tensor:
    """k(x, x), as a column."""
    if kernel.name in ("rbf", "laplacian"):
        return X.graph.constant(1.0)
    return _of_dot_products(kernel, lambda factor: (X * X).sum(keepdims=True) * factor)


def _of_dot_products(kernel: Kernel, scaled_products: Callable[[float], Tensor]) -> Tensor:
    # A runtime would fuse a factor that follows a matrix product into it, in single precision.
    if kernel.name == "linear":
        return scaled_products(1.0)
    base = scaled_products(float(kernel.gamma)) + float(kernel.coef0)
    return base.op("Pow", float(kernel.degree)) if kernel.name == "poly" else base.op("Tanh")
