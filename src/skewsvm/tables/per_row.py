"""Columns that say something of each row besides its features: its group, subgroups and amount."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.dates import find_date_format, parse_dates
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import distinct_names, quoted, value_keys
from skewsvm.tables.date_parts import as_moments
from skewsvm.tables.frames import as_frame, as_series
from skewsvm.tables.reading import find_columns, option_name
from skewsvm.tables.table import Table


def per_row(values: Any, role: str, rows: int) -> pl.Series:
    """Values from Python, under their own name or else that of their role."""
    series, name = as_series(values), getattr(values, "name", None)
    if len(series) != rows:
        raise InputError(f"X has {rows:,} rows, but the {role} has {len(series):,} values.")
    return series.alias(name if isinstance(name, str) and name else role)


def column_or_values(table: Table, given: Any, role: str) -> pl.Series:
    if isinstance(given, str):
        return table.plain(table.find_column(given, option_name(role)))
    return per_row(given, role, len(table.lines))


def read_groups(table: Table, name: str) -> np.ndarray:
    """A number for each group, in order of appearance."""
    keys = value_keys(table.plain(name))
    if keys.has_nulls():
        raise InputError(
            f"The group column {quoted(name)} is empty on "
            f"{table.place(keys.is_null().arg_true()[0])}; every row needs a group."
        )
    distinct = keys.unique(maintain_order=True)
    return keys.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()


def subgroup_columns(table: Table, by: Any, X: Any = None) -> list[pl.Series]:
    """`by` is names of columns, a value for each row, or a frame, dict or list of such values."""
    rows = len(table.lines)
    if by is None:
        return []
    if isinstance(by, Mapping) or (hasattr(by, "columns") and hasattr(by, "shape")):
        check_indexes(X=X, by=by)
        return [per_row(column, "subgroup", rows) for column in as_frame(by)]
    is_list = isinstance(by, list | tuple)
    if is_list and any(np.ndim(item) for item in by[:20]):
        return [column for item in by for column in subgroup_columns(table, item, X)]
    are_names = is_list and all(isinstance(item, str) for item in by)
    if isinstance(by, str) or (
        are_names and (len(by) != rows or set(by) <= {*table.frame.columns})
    ):
        return [table.plain(name) for name in dict.fromkeys(find_columns(table, by, "by"))]
    check_indexes(X=X, by=by)
    return [per_row(by, "subgroup", rows)]


def read_subgroups(
    columns: Sequence[pl.Series], date_format: str | None, known: Mapping[str, str] | None = None
) -> pl.DataFrame | None:
    """With dates as such, however they were written. `known` has formats by column."""
    names, read = distinct_names([column.name for column in columns]), []
    for name, values in zip(names, columns, strict=True):
        if form := find_date_format(values, date_format or (known or {}).get(name) or None):
            values = pl.Series(as_moments(parse_dates(values, form).to_numpy()))
        read.append(values.alias(name))
    return pl.DataFrame(read) if read else None


def read_amounts(table: Table, values: pl.Series) -> pl.Series:
    """Null where a row puts nothing at stake because its cell is blank or below 0."""
    numbers, is_stray = parse_numbers(values, table.options.decimal)
    if values.dtype.is_temporal():
        is_stray = values.is_not_null()
    if is_stray.any():
        row = is_stray.arg_true()[0]
        raise InputError(
            f"The amount {quoted(values.name)} is {quoted(values[row])} on {table.place(row)}; "
            "it must be a number, or blank."
        )
    return numbers.set((numbers < 0).fill_null(False), None)


def amount_notes(name: str, unknown: int) -> list[str]:
    note = f"The amount {quoted(name)} is blank or below 0 in {counted(unknown, 'row')}"
    return [f"{note}, where it counts as 0."] * bool(unknown)
