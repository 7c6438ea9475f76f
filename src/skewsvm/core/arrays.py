"""The kinds of array that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
#: One item a row: a dense array, a CSR matrix, or any objects that a callable kernel compares.
Rows: TypeAlias = Any


def nonzero(values: Floats) -> Indices:
    """`np.flatnonzero` of a vector, by way of booleans, which NumPy scans several times faster."""
    return (values != 0).nonzero()[0]
