"""Kernel logistic regression on landmarks, in time and memory linear in the rows."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas
from scipy.optimize import minimize
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.methods.approximate import inclusion_chances
from skewsvm.methods.auto.evidence import BIAS_PENALTY, JITTER, inverse_root, similarities
from skewsvm.methods.auto.metric import near

# Kernel values beyond this many are computed again in each pass.
_KEPT_VALUES = 20_000_000
_HESSIAN_ROWS_PER_LANDMARK = 3
_MOST_PASSES = 50


def fit_logistic(
    kernel: str,
    points: Floats,
    y: np.ndarray,
    weight: Floats,
    landmarks: Indices,
    penalty: float,
    guess: Floats,
    rng: np.random.Generator,
    tol: float = 1e-2,
) -> tuple[Floats, float]:
    """The landmarks' coefficients and the bias that minimise the loss plus `penalty * |f|² / 2`.

    `guess` is a rough score for each row. The Hessian there, taken from a sample of the rows,
    gives coordinates in which the problem is nearly round, so that L-BFGS needs few passes.
    """
    centres, loss = points[landmarks], near(guess, y, weight)
    values = _KernelValues(kernel, centres, points)
    own = similarities(kernel, centres, centres) + JITTER * np.eye(len(centres))
    chance = inclusion_chances(loss.curvature, _HESSIAN_ROWS_PER_LANDMARK * len(centres))
    drawn = rng.random(len(y)) < chance
    hessian = _gram(kernel, centres, points[drawn], (loss.curvature / chance)[drawn])
    hessian[:-1, :-1] += penalty * own
    hessian[-1, -1] += BIAS_PENALTY
    root = inverse_root(hessian)

    def objective(position: Floats) -> tuple[float, Floats]:
        coef = blas.dtrmv(root, position, lower=True, trans=True)
        gradient = np.append(penalty * (own @ coef[:-1]), BIAS_PENALTY * coef[-1])
        total, short = coef @ gradient / 2, coef.astype(np.float32)
        for rows, block in values:
            scores = short[:-1] @ block + coef[-1]
            total += weight[rows] @ (np.logaddexp(0.0, scores) - y[rows] * scores)
            gradient += _sums(block, weight[rows] * (expit(scores) - y[rows]))
        return total, blas.dtrmv(root, gradient, lower=True)

    start = root @ sum(_sums(block, loss.pull[rows]) for rows, block in values)
    limits = {"maxfun": _MOST_PASSES, "gtol": tol, "ftol": tol**2 / 10}
    coef = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits).x @ root
    return coef[:-1], float(coef[-1])


class _KernelValues:
    """The kernel between landmarks and rows, a block of rows at a time."""

    def __init__(self, kernel: str, centres: Floats, points: Floats) -> None:
        self._kernel, self._centres, self._points = kernel, centres, points
        self._kept: dict[int, Floats] = {}

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        for rows in batches(len(self._points), len(self._centres)):
            check_stop()
            block = self._kept.get(rows.start)
            if block is None:
                block = similarities(self._kernel, self._centres, self._points[rows])
                if rows.stop * len(self._centres) <= _KEPT_VALUES:
                    self._kept[rows.start] = block
            yield rows, block


def _sums(block: Floats, amounts: Floats) -> Floats:
    """The rows' amounts gathered at each landmark, and then at the bias."""
    return np.append(block @ amounts.astype(np.float32), amounts.sum())


def _gram(kernel: str, centres: Floats, points: Floats, weight: Floats) -> Floats:
    """In float64, as these columns are nearly alike and their products cancel."""
    scaled, scale = np.empty((len(centres) + 1, len(points))), np.sqrt(weight)
    np.multiply(similarities(kernel, centres, points), scale, out=scaled[:-1])
    scaled[-1] = scale
    return scaled @ scaled.T
