"""Fitting views of the columns. Some read the labels, so each fold fits its own."""

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.methods.auto.blend import MixedColumns, ScaledColumns
from skewsvm.methods.base.task import Task

# Added to the variances of standardised columns, so that nearly empty directions stay small.
_RIDGE = 0.05
#: Values this close, for their size, differ by rounding alone, which no view may magnify.
ROUNDING = 1e-12


def whitened(task: Task) -> MixedColumns:
    """Uncorrelated columns, in which a small difference between two similar ones can show.

    Each stays as near its own column as it can (ZCA), so that weights and curves still suit it.
    """
    Z, centre, factors = _standard(task)
    majority = _covariance(Z[task.negatives], task.weight[task.negatives])
    spread = (_covariance(Z, task.weight) + majority) / 2
    variances, axes = np.linalg.eigh(spread)
    matrix = factors[:, None] * (axes / np.sqrt(variances + _RIDGE)) @ axes.T
    return MixedColumns(centre, matrix * (factors > 0))  # a constant must not collect rounding


def as_given(task: Task) -> ScaledColumns:
    """One factor for all sparse columns, which keeps a weighting such as TF-IDF."""
    largest = abs(task.X.data).max(initial=0.0, keepdims=True)
    return ScaledColumns(_inverse(largest).repeat(task.X.shape[1]))


def bounded(task: Task) -> ScaledColumns:
    """Sparse columns within [-1, 1]. Unit variance would blow up the rarest of them."""
    return ScaledColumns(_inverse(abs(task.X).max(axis=0).toarray().ravel()))


def contrast(task: Task) -> ScaledColumns:
    """Bounded columns, scaled by how much more often one class fills them than the other."""
    filled, share = task.X != 0, _balanced(task)
    rare, common = ((share * (task.y == side)) @ filled for side in (1, -1))
    one_row = 1 / len(task.positives)
    return ScaledColumns(bounded(task).factors * abs(np.log((rare + one_row) / (common + one_row))))


def typical_distance(X: Rows, weight: Floats, kernel: str) -> float:
    """The mean distance between two rows, as this kernel measures it; 1 if they are all alike."""
    share = weight / weight.sum()
    if sp.issparse(X):
        distance = (share @ X.multiply(X)).sum() - np.square(share @ X).sum()
    elif kernel == "laplacian":
        order = np.argsort(X, axis=0)
        below = np.cumsum(share[order], axis=0)[:-1]
        distance = (np.diff(np.take_along_axis(X, order, 0), axis=0) * below * (1 - below)).sum()
    else:
        moved = X - X[0]
        distance = (share @ np.square(moved - share @ moved)).sum()
    return 2 * float(distance) if distance > 1e-300 else 1.0


def cost_unit(task: Task) -> float:
    """A minority row's cost at C = 1 under `class_weight="balanced"`, for weights of any scale."""
    return len(task) / (2 * task.totals[0])


def _balanced(task: Task) -> Floats:
    """Weights that sum to 1 in each class."""
    return task.weight / task.by_class(*task.totals)


def _standard(task: Task) -> tuple[Floats, Floats, Floats]:
    """The standardised rows, with their centre and factors. A constant column is exactly 0."""
    centre = task.X[0] + np.average(task.X - task.X[0], axis=0, weights=task.weight)
    centred = task.X - centre
    reach = abs(centred).max(axis=0)
    factors = _inverse(reach * (reach > ROUNDING * abs(centre)))  # first, so no square overflows
    factors *= _inverse(np.sqrt(np.average((centred * factors) ** 2, axis=0, weights=task.weight)))
    return centred * factors, centre, factors


def _covariance(Z: Floats, weight: Floats) -> Floats:
    return np.atleast_2d(np.cov(Z.T, aweights=weight, bias=True))


def _inverse(sizes: Floats) -> Floats:
    return np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-300)
