"""Rows to be scored, from a file or from any Python container, as columns of raw cells.

Only files and Polars or Arrow frames go through Polars. It is slow for one row, and its threads
do not survive a fork.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import partial
from math import nan
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables.axes import column_labels, is_numbering
from skewsvm.tables.cells.dates import seconds_of
from skewsvm.tables.cells.text import is_nested, quoted, without_zone
from skewsvm.tables.frames import (
    NESTED,
    as_array,
    as_frame,
    as_matrix,
    is_dask,
    is_records,
    record_columns,
)
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.table import Table

Cells: TypeAlias = Any  # a list, an array, or a pandas or Polars series

#: Up to this many rows, a loop over the cells beats finding the distinct ones first.
FEW_ROWS = 64


@dataclass(slots=True)
class Batch:
    """`labels` are what the container calls its columns; None if it only has positions."""

    labels: tuple[Any, ...] | None
    width: int
    height: int
    column: Callable[[int], Cells]
    table: Table | None = None  # for the rows of a file
    index: dict[str, Cells] = field(default_factory=dict)  # a frame's named index levels
    labels_may_differ: bool = False  # as those of named tuples do, which must be identifiers

    @property
    def name(self) -> str:
        return "X" if self.table is None else self.table.name

    @property
    def options(self) -> ReadOptions:
        return _NO_OPTIONS if self.table is None else self.table.options

    @property
    def lines(self) -> np.ndarray:
        return np.arange(self.height) if self.table is None else self.table.lines

    def place_of(self, line: int) -> str:
        return f"row {line}" if self.table is None else self.table.place_of(line)

    def cells(self, position: int) -> Cells:
        """Of a column or, past the columns, of an index level."""
        if position < self.width:
            return self.column(position)
        return list(self.index.values())[position - self.width]

    def last_cells(self) -> list[Any]:
        return [cell_at(self.column(j), self.height - 1) for j in range(self.width)]


_NO_OPTIONS = ReadOptions()


def batch_of_table(table: Table) -> Batch:
    frame = table.frame
    labels = tuple(frame.columns) if table.named else None
    return Batch(labels, frame.width, frame.height, frame.to_series, table)


def batch_of(X: Any) -> Batch:
    """A frame, an array, a list of rows, a dict of columns, or one row as a dict or a Series."""
    if is_dask(X):
        X = X.compute()
    if is_records(X):
        named = record_columns(X)
        columns = list(named.values())
        return Batch(tuple(named), len(named), len(columns[0]) if named else 1, columns.__getitem__)
    if hasattr(X, "iloc"):
        return _batch_of_pandas(X)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return batch_of({name: X[name] for name in X.dtype.names})
    if hasattr(X, "__arrow_c_stream__") or column_labels(X) is not None:
        if isinstance(X, pl.Series):
            raise InputError("X is a Polars series; give a frame, or a dict for one row.")
        frame = as_frame(X)
        return Batch(tuple(frame.columns), frame.width, frame.height, frame.to_series)
    matrix = as_matrix(X.toarray() if sparse.issparse(X) else X)
    fields = getattr(X[0], "_fields", None) if isinstance(X, list | tuple) else None
    return Batch(fields, matrix.shape[1], len(matrix), _columns_of(matrix), labels_may_differ=True)


def _batch_of_pandas(X: Any) -> Batch:
    if X.ndim == 1:
        cells = [[cell] for cell in X.tolist()]
        return Batch(tuple(X.index.tolist()), len(cells), 1, cells.__getitem__)
    (height, width), labels = X.shape, X.columns.tolist()
    if height == 1 and (row := X.iloc[0]).dtype == object:  # quicker, and it changed no type
        column = _columns_of(row.to_numpy()[None])
    elif height <= FEW_ROWS:
        column = _columns_of(X.to_numpy(dtype=object))
    else:
        column = partial(_pandas_column, X)
    levels = [name for name in X.index.names if name is not None]
    index = {str(name): X.index.get_level_values(name) for name in levels}
    return Batch(tuple(labels), width, height, column, index=index)


def _pandas_column(X: Any, position: int) -> Cells:
    return X.iloc[:, position]


def _columns_of(matrix: np.ndarray) -> Callable[[int], Cells]:
    as_lists = len(matrix) <= FEW_ROWS and matrix.dtype.kind in "biufO"
    return (matrix.T.tolist() if as_lists else matrix.T).__getitem__


def are_names(labels: Sequence[Any] | None) -> bool:
    return labels is not None and not is_numbering(list(labels))


def cell_at(cells: Cells, row: int) -> Any:
    return cells.iloc[row] if hasattr(cells, "iloc") else cells[row]


def as_floats(cells: Cells) -> np.ndarray | None:
    """A column whose type makes it numbers, with times in seconds; None for any other."""
    if isinstance(cells, list):
        return None
    if isinstance(cells, pl.Series):
        if cells.dtype == pl.Time:
            cells = cells.cast(pl.Duration("us"))
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return cells.cast(pl.Float64).to_numpy()
        return as_floats(cells.to_numpy()) if cells.dtype.is_temporal() else None
    kind: Any = getattr(cells, "dtype", None)
    if getattr(kind, "kind", "O") not in "biufmM" and not hasattr(kind, "freq"):
        return None
    if kind.kind in "biuf" and not isinstance(kind, np.dtype):  # pandas' own, with NA
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    array = as_array(cells)
    if array.dtype.kind in "mM":
        micros = array.astype(f"{array.dtype.kind}8[us]")
        return np.where(np.isnat(micros), np.nan, micros.view(np.int64) / 1e6)
    return None if array.dtype.kind == "O" else array.astype(np.float64, copy=False)


def factorize(cells: Cells, name: str) -> tuple[list[Any], np.ndarray | None]:
    """The distinct cells, and each row's position among them; a few rows stay as they are."""
    if isinstance(cells, pl.Series):
        if is_nested(cells):
            raise _nested(name)
        if cells.dtype == pl.Duration:
            cells = pl.Series([None if span is None else str(span) for span in cells])
        text = without_zone(cells).cast(pl.String).fill_null("")
        distinct = text.unique(maintain_order=True)
        return distinct.to_list(), text.cast(pl.Enum(distinct)).to_physical().to_numpy()
    if len(cells) <= FEW_ROWS:
        values = list(cells)
        if any(isinstance(cell, NESTED) for cell in values):
            raise _nested(name)
        return values, None
    import pandas as pd  # slow to import, and a few rows never need it

    try:
        codes, distinct = pd.factorize(
            cells if hasattr(cells, "dtype") else np.fromiter(cells, object)
        )
    except TypeError:
        raise _nested(name) from None
    values = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
    return [*values, None], np.where(codes < 0, len(values), codes)


def _nested(name: str) -> InputError:
    return InputError(f"Column {quoted(name)} holds lists, records or bytes.")


def typed_number(value: Any) -> float | None:
    """Times in seconds. None for a cell that must be read as text, as the missing ones are."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return as_floats(np.array([value]))[0]  # type: ignore[index]
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    value = getattr(value, "start_time", value)  # of a pandas period
    if isinstance(value, date):
        return seconds_of(value) if value == value else nan
    return float(value) if hasattr(value, "__float__") else None
