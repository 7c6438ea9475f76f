"""Fitting views of the columns. Some read the labels, so each fold fits its own."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import open_store
from skewsvm.methods.auto.blend import CurvedColumns, MixedColumns, ScaledColumns
from skewsvm.methods.fit_state import FitState
from skewsvm.methods.task import Task

_KNOTS = 129
# Added to the variances of standardised columns, so that nearly empty directions stay small.
_RIDGE = 0.05
_PILOT_C = 4.0
# 0.5 would stretch each axis by the pilot's slope along it; less allows for the pilot's errors.
_AXIS_POWER = 0.35


def standardised(task: Task) -> ScaledColumns:
    """Unit variance. Distances need no centring."""
    return ScaledColumns(_standard(task)[2])


def whitened(task: Task) -> MixedColumns:
    """Uncorrelated columns, in which a small difference between two similar ones can show."""
    Z, centre, factors = _standard(task)
    spread = (_covariance(Z, task.weight) + _majority_covariance(Z, task)) / 2
    variances, axes = np.linalg.eigh(spread)
    return MixedColumns(centre, factors[:, None] * axes / np.sqrt(variances + _RIDGE))


def with_discriminant(task: Task) -> MixedColumns:
    """The standardised columns, and a linear discriminant that counts as a third of them."""
    Z, centre, factors = _standard(task)
    identity = np.eye(Z.shape[1])
    gap = (task.y * _balanced(task)) @ Z
    direction = np.linalg.solve(_majority_covariance(Z, task) + _RIDGE * identity, gap)
    spread = np.sqrt(np.average(np.square(Z @ direction), weights=task.weight, keepdims=True))
    direction *= max(1.0, Z.shape[1] / 3) * _inverse(spread)
    return MixedColumns(centre, factors[:, None] * np.column_stack([identity, direction]))


def gradient_axes(task: Task) -> MixedColumns:
    """The principal axes of a pilot SVM's gradients, stretched where its score changes most."""
    Z, centre, factors = _standard(task)
    gradients = _pilot_gradients(task, Z)
    strengths, axes = np.linalg.eigh(gradients.T @ gradients)
    return MixedColumns(centre, factors[:, None] * axes * np.maximum(strengths, 0) ** _AXIS_POWER)


def ranks(task: Task) -> CurvedColumns:
    """Each value's share of rows below it, ties counting half."""
    return _ranks(task.X, task.weight)


def weighted_ranks(task: Task) -> CurvedColumns:
    """Ranks in which both classes count alike, each scaled by a pilot SVM's slope along it."""
    view = _ranks(task.X, _balanced(task))
    slopes = np.linalg.norm(_pilot_gradients(task, view.apply(task.X)), axis=0)
    return replace(view, heights=view.heights * slopes[:, None])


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
    factors = _inverse(abs(centred).max(axis=0))  # first, so that no square overflows
    factors *= _inverse(np.sqrt(np.average((centred * factors) ** 2, axis=0, weights=task.weight)))
    return centred * factors, centre, factors


def _covariance(Z: Floats, weight: Floats) -> Floats:
    return np.atleast_2d(np.cov(Z.T, aweights=weight, bias=True))


def _majority_covariance(Z: Floats, task: Task) -> Floats:
    return _covariance(Z[task.negatives], task.weight[task.negatives])


def _ranks(X: Floats, weight: Floats) -> CurvedColumns:
    knots, heights = np.empty((2, X.shape[1], _KNOTS))
    levels, share = np.linspace(0, 1, _KNOTS), weight / weight.sum()
    for j, column in enumerate(X.T):
        order = np.argsort(column)
        values, below = column[order], np.append(0.0, np.cumsum(share[order]))
        knots[j] = values[below[1:-1].searchsorted(levels)]
        heights[j] = sum(below[values.searchsorted(knots[j], side)] for side in ("left", "right"))
    return CurvedColumns(knots, heights / 2)


def _pilot_gradients(task: Task, X: Floats) -> Floats:
    """An RBF SVM's gradient at each support vector, weighted by its coefficient; at most 1."""
    kernel = Kernel("rbf", 1 / typical_distance(X, task.weight, "rbf"))
    pilot = replace(
        task,
        store=open_store(X, kernel),
        rows=np.arange(len(task)),
        C=_PILOT_C * cost_unit(task),
        fit_state=FitState({}),
    ).solve(task.by_class(1.0, task.ratio))
    vectors, coef = X[pilot.support], pilot.coef[pilot.support]
    pulls = kernel.matrix(vectors, vectors) * coef
    gradients = (pulls @ vectors - pulls.sum(axis=1)[:, None] * vectors) * abs(coef[:, None]) ** 0.5
    return gradients * _inverse(abs(gradients).max(keepdims=True))


def _inverse(sizes: Floats) -> Floats:
    return np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-300)
