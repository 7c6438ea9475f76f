"""The kinds of SVM that AutoSVC blends: each is a view of the columns, a kernel and a grid.

Averaging SVMs on one view gains little, since they err on the same rows. These views differ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import scipy.sparse as sp

from skewsvm.core.arrays import Rows
from skewsvm.methods.auto import views
from skewsvm.methods.auto.blend import ColumnView
from skewsvm.methods.task import Task

# Mixing columns takes a matrix of every pair, which few positives cannot fill.
_MOST_MIXED_COLUMNS = 128


@dataclass(eq=False)
class Family:
    """A width is gamma times the typical distance between two rows, so it suits any view.

    Costs are C as under ``class_weight="balanced"``.
    """

    name: str
    view: Callable[[Task], ColumnView]
    kernel: str
    widths: tuple[float, ...]
    costs: tuple[float, ...]
    #: The width and cost to use when there is no time, or there are too few rows, to choose.
    default: tuple[float, float]


_RBF = "rbf", (0.125, 0.5, 2.0), (0.5, 2.0, 8.0, 32.0, 128.0), (0.5, 8.0)
_SMOOTH_RBF = "rbf", (0.125, 0.5, 2.0), (0.5, 2.0, 8.0, 32.0), (0.5, 2.0)
_LAPLACIAN = "laplacian", (0.5, 2.0), (0.5, 2.0, 8.0), (1.0, 2.0)

_COLUMN_BY_COLUMN = (
    Family("standardised", views.standardised, *_RBF),
    Family("ranks", views.ranks, *_LAPLACIAN),
    Family("weighted ranks", views.weighted_ranks, *_LAPLACIAN),
)
_MIXED = (
    Family("whitened", views.whitened, *_SMOOTH_RBF),
    Family("discriminant", views.with_discriminant, *_LAPLACIAN),
    Family("gradient axes", views.gradient_axes, *_LAPLACIAN),
)
_SPARSE = (
    Family("as given", views.as_given, *_SMOOTH_RBF),
    Family("bounded", views.bounded, *_SMOOTH_RBF),
    Family("contrast", views.contrast, *_SMOOTH_RBF),
)


def families_for(X: Rows) -> tuple[Family, ...]:
    if sp.issparse(X):
        return _SPARSE
    return _COLUMN_BY_COLUMN + (_MIXED if X.shape[1] <= _MOST_MIXED_COLUMNS else ())
