"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
#: One item a row: a dense array, a CSR matrix, or any objects that a callable kernel compares.
Rows: TypeAlias = Any
