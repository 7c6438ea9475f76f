"""Fitting views of the columns. Each takes rows, whether each is positive, and their weights."""

from dataclasses import replace

import numpy as np

from skewsvm.core.arrays import Floats, Rows
from skewsvm.selection.blend import CurvedColumns, ScaledColumns

_KNOTS = 129


def standardised(X: Floats, positive: Floats, weight: Floats) -> ScaledColumns:
    """Unit variance. Distances need no centring."""
    centred = X - X[0]
    centred -= np.average(centred, axis=0, weights=weight)
    return ScaledColumns(_inverse(np.sqrt(np.average(centred**2, axis=0, weights=weight))))


def bounded(X: Rows, positive: Floats, weight: Floats) -> ScaledColumns:
    """Sparse columns within [-1, 1]. Unit variance would blow up the rarest of them."""
    return ScaledColumns(_inverse(abs(X).max(axis=0).toarray().ravel()))


def ranks(X: Floats, positive: Floats, weight: Floats) -> CurvedColumns:
    """Each value's share of rows below it, ties counting half."""
    knots, heights = np.empty((2, X.shape[1], _KNOTS))
    for j, column in enumerate(X.T):
        order = np.argsort(column)
        values, below = column[order], np.append(0.0, np.cumsum(weight[order])) / weight.sum()
        knots[j] = values[below[1:-1].searchsorted(np.linspace(0, 1, _KNOTS))]
        heights[j] = sum(below[values.searchsorted(knots[j], side)] for side in ("left", "right"))
    return CurvedColumns(knots, heights / 2)


def weighted_ranks(X: Floats, positive: Floats, weight: Floats) -> CurvedColumns:
    """Ranks, each column scaled by how far its own ROC AUC lies from one half."""
    view = ranks(X, positive, weight)
    signed = np.where(positive, weight / weight[positive].sum(), -weight / weight[~positive].sum())
    return replace(view, heights=view.heights * abs(signed @ view.apply(X))[:, None])


def _inverse(sizes: Floats) -> Floats:
    return np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-300)
