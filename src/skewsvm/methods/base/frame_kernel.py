"""A kernel function that is given data frames, because `fit` was given one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import require
from skewsvm.core.kernels import Kernel

_LIBRARIES = ("pandas", "polars")


@dataclass(frozen=True)
class FrameKernel(Kernel):
    """Methods cut and join rows as arrays; this makes frames of them again for each call.

    For each column, `kinds` has NumPy's letter for its type and `levels` its categories or None.
    """

    library: str = "pandas"
    columns: tuple[Any, ...] = ()
    kinds: tuple[str, ...] = ()
    levels: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.library in _LIBRARIES, "unknown kind of frame")

    def matrix(self, A: Rows, B: Rows, max_error: float = 0.0) -> Floats:
        if 0 in (A.shape[0], B.shape[0]):
            return np.zeros((A.shape[0], B.shape[0]))
        return super().matrix(self._frame(A), self._frame(B))

    def _frame(self, rows: Rows) -> Any:
        rows = rows.toarray() if sp.issparse(rows) else rows
        library, columns = import_module(self.library), {}
        described = zip(self.columns, self.kinds, self.levels, rows.T, strict=True)
        for name, kind, levels, values in described:
            if levels is not None:
                columns[name] = library.Categorical(values, levels)
            elif values.dtype == object:
                columns[name] = values.tolist()
            else:  # a synthetic row may hold a fraction where real rows are whole
                is_whole = kind in "biu" and (values == values.round()).all()
                columns[name] = values.astype(bool if kind == "b" else int) if is_whole else values
        return library.DataFrame(columns)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and _library(X) in _LIBRARIES


def cells(X: Any) -> Rows:
    """A frame that holds more than numbers, as an array of objects."""
    return np.column_stack([np.fromiter(X[name].to_list(), object) for name in X.columns])


def layout_of(X: Any) -> FrameKernel:
    """A kernel for frames like X that still lacks its function."""
    columns = [X[name] for name in X.columns]
    return FrameKernel(
        "callable",
        library=_library(X),
        columns=tuple(X.columns),
        kinds=tuple(np.asarray(column.head(1)).dtype.kind for column in columns),
        levels=tuple(
            tuple(column.cat.categories.tolist()) if str(column.dtype) == "category" else None
            for column in columns
        ),
    )


def function_kernel(
    function: Callable[[Any, Any], Any], layout: FrameKernel | None, rows: Rows
) -> Kernel:
    """The function on frames, if `fit` got one, unless it turns out to take only arrays."""
    on_arrays = Kernel("callable", function=function)
    if layout is None:
        return on_arrays
    failures = []
    for kernel in (replace(layout, function=function), on_arrays):
        try:
            kernel.matrix(rows[:2], rows[:3])
        except Exception as failure:  # the function is the user's, and may raise anything
            failures.append(failure)
        else:
            return kernel
    raise failures[0]


def _library(X: Any) -> str:
    """The package of the frame's class, or of the frame class that it extends."""
    packages = (cls.__module__.partition(".")[0] for cls in type(X).__mro__)
    return next((package for package in packages if package in _LIBRARIES), "")
