"""How exact a fitted two-class SVM is, recomputed in float64 from its public attributes."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def kernel_matrix(model: Any, A: Any, B: Any) -> np.ndarray:
    """The model's kernel by SciPy alone; gamma must be a number."""
    A, B = dense(A), dense(B)
    if model.kernel in ("rbf", "laplacian"):
        metric = "sqeuclidean" if model.kernel == "rbf" else "cityblock"
        return np.exp(-model.gamma * cdist(A, B, metric))
    if model.kernel == "linear":
        return A @ B.T
    base = model.gamma * (A @ B.T) + model.coef0
    return base**model.degree if model.kernel == "poly" else np.tanh(base)


def violation_and_objective(
    model: Any, X: Any, y: np.ndarray, weight: Any = 1.0
) -> tuple[float, float]:
    """The largest KKT violation of any pair of rows, and the dual objective (higher is better)."""
    sign = np.where(y == model.classes_[1], 1.0, -1.0)
    bound = model.C * weight * model.class_weight_[(sign > 0).astype(int)]
    a = np.zeros(len(y))
    a[model.support_] = dense(model.dual_coef_)[0]
    support, coef = X[model.support_], a[model.support_]
    starts = range(0, len(y), 1000)
    sums = np.concatenate([kernel_matrix(model, X[s : s + 1000], support) @ coef for s in starts])
    alpha, gradient = sign * a, sign - sums
    if alpha.min() < 0 or (alpha > bound * (1 + 1e-12)).any() or abs(a.sum()) > 1e-9 * alpha.sum():
        return np.inf, -np.inf
    below_bound = alpha < bound * (1 - 1e-12)
    can_rise, can_fall = (np.where(sign == side, below_bound, alpha > 0) for side in (1, -1))
    violation = gradient[can_rise].max(initial=-np.inf) - gradient[can_fall].min(initial=np.inf)
    return max(0.0, float(violation)), float(alpha.sum() - a @ sums / 2)
