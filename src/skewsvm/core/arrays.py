"""The kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
#: One item a row: a dense array, a CSR matrix, or any objects that a callable kernel compares.
Rows: TypeAlias = Any


def nonzero(values: Floats) -> Indices:
    """`np.flatnonzero` of a vector, by way of booleans, which NumPy scans several times faster."""
    return (values != 0).nonzero()[0]


def read_only(X: Floats) -> Floats:
    """As C-ordered float64 that cannot be written, so that one compiled loop serves any input."""
    X = np.ascontiguousarray(X, np.float64).view()
    X.setflags(write=False)
    return X
