"""The kinds of SVM that AutoSVC blends: each is a view of the columns, a kernel and a grid."""

from collections.abc import Callable
from dataclasses import dataclass

import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.selection import views
from skewsvm.selection.blend import ColumnView


@dataclass(eq=False)
class Family:
    """`view(X, positive, weight)` is fitted on training rows alone.

    A width is gamma times the typical distance between two rows, so it suits any view.
    """

    name: str
    view: Callable[[Rows, Floats, Floats], ColumnView]
    kernel: str
    widths: tuple[float, ...]
    costs: tuple[float, ...]
    #: The width and cost to use when there is no time, or there are too few rows, to choose.
    default: tuple[float, float]


_RBF = (0.125, 0.5, 2.0, 8.0), (0.125, 0.5, 2.0, 8.0, 32.0, 128.0), (0.5, 2.0)
_LAPLACIAN = (0.35, 1.0, 3.0), (0.125, 0.5, 2.0, 8.0, 32.0), (1.0, 2.0)

_DENSE = (
    Family("standardised", views.standardised, "rbf", *_RBF),
    Family("ranks", views.ranks, "laplacian", *_LAPLACIAN),
    Family("weighted ranks", views.weighted_ranks, "laplacian", *_LAPLACIAN),
)
_SPARSE = (Family("bounded", views.bounded, "rbf", *_RBF),)


def families_for(X: Rows) -> tuple[Family, ...]:
    return _SPARSE if sp.issparse(X) else _DENSE
