"""Giving each column of a training table its kind, by rule or as the user asks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from skewsvm.errors import InputError, option
from skewsvm.tables import limits
from skewsvm.tables.cells.dates import find_date_format, parse_times
from skewsvm.tables.cells.delays import parse_delay
from skewsvm.tables.cells.text import is_nested, positional_name, quoted
from skewsvm.tables.columns import Column, Reading, left_out
from skewsvm.tables.directions import Constraints, declare, find_directions
from skewsvm.tables.frames import as_features, as_series, has_names, tidy_frame
from skewsvm.tables.kinds import CATEGORY, FREE_TEXT, KINDS, NUMBER, kind_of
from skewsvm.tables.kinds.base import Kind
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.parsed import ParsedTable
from skewsvm.tables.table import Table

#: One column or several, each by its name or by its position from 1.
ColumnNames = Sequence[str | int] | str | int | None

_ROLE_ACTIONS = {
    "target": "the labels",
    "group": "keeps its rows together in every split; not a feature",
    "time": "orders the rows in every split; not a feature",
    "time part": "joined with the others into each row's time",
    "entity": "",
    "weight": "how much each row counts; not a feature",
    "dropped": "left out, as asked",
    "aside": "left out: the file has it as its index, or not among its inputs",
}
_MOST_NOTES = 20


def table_of(X: Any, date_format: str | None = None) -> Table:
    """A frame, an array or a sparse matrix, with its cells as a file's would be."""
    features, options = as_features(X), ReadOptions(date_format=date_format)
    frame = tidy_frame(features) if isinstance(features, pl.DataFrame) else pl.DataFrame()
    matrix = features if sparse.issparse(features) else None
    rows, named = np.arange(features.shape[0]), has_names(X)
    return Table("X", frame, rows, named, "row", options, matrix=matrix, is_array=not named)


def asked_kinds(
    table: Table, numbers: ColumnNames, categories: ColumnNames, free_text: ColumnNames
) -> dict[str, Kind]:
    flags: dict[str, str] = {}
    for flag, given in (("number", numbers), ("category", categories), ("free-text", free_text)):
        for name in find_columns(table, given, flag):
            if flags.setdefault(name, flag) != flag:
                raise clash(name, flags[name], flag)
    kinds = {"number": NUMBER, "category": CATEGORY, "free-text": FREE_TEXT}
    return {name: kinds[flag] for name, flag in flags.items()}


def find_columns(table: Table, given: ColumnNames, flag: str) -> list[str]:
    """Resolve a flag's columns; one value may list several, with commas between them."""
    given = [] if given is None else [given] if isinstance(given, str | int) else given
    parts = [
        part
        for item in given
        for part in ([item] if item in table.frame.columns else str(item).split(","))
    ]
    return [table.find_column(part, option_name(flag)) for part in parts]


def clash(column: str, first: str, second: str) -> InputError:
    return InputError(
        f"Column {quoted(column)} is both {option_name(first)} and {option_name(second)}."
    )


def option_name(name: str) -> str:
    return option(name).rstrip("=")


def read_columns(
    table: Table, kinds: Mapping[str, Kind], roles: Mapping[str, str]
) -> list[Reading]:
    """A column with a role is no feature. In an array, every column of numbers is one."""
    readings = []
    for values in table.frame:
        if role := roles.get(values.name):
            column = Column(values.name, role, values.null_count(), _ROLE_ACTIONS[role])
            readings.append(Reading(column))
        else:
            default = NUMBER if table.is_array and values.dtype.is_numeric() else None
            readings.append(read_column(table, values, kinds.get(values.name, default)))
    return readings


def read_column(table: Table, values: pl.Series, asked: Kind | None = None) -> Reading:
    if is_nested(values):
        return left_out(values, "nested", "it holds lists, records or bytes")
    if values.null_count() == len(values):
        return left_out(values, "empty", "it has no values")
    kinds = KINDS if asked is None else [asked]
    return next(filter(None, (kind.recognise(table, values, asked is not None) for kind in kinds)))


def parse_features(features: Iterable[pl.Series], choices: Iterable[Column]) -> ParsedTable:
    """From the values and the columns of readings."""
    columns = {column.name: column for column in choices}
    parsed = {values.name: kind_of(columns[values.name]).parse(values) for values in features}
    return ParsedTable(parsed, tuple(columns.values()))


def few_notes(notes: list[str]) -> list[str]:
    if (more := len(notes) - _MOST_NOTES) <= 0:
        return notes
    return [*notes[:_MOST_NOTES], f"The table of columns covers {more:,} more such notes."]


def parse_training_rows(
    X: Any,
    numbers: ColumnNames = None,
    categories: ColumnNames = None,
    free_text: ColumnNames = None,
    drop: ColumnNames = None,
    date_format: str | None = None,
    monotonic_cst: Constraints = None,
) -> tuple[ParsedTable, tuple[str, ...]]:
    """Every row of a frame or an array, for estimators that leave none out; and the notes."""
    if not (has_names(X) or hasattr(X, "iloc")):
        X = _as_array(X)
        is_plain = monotonic_cst is None and not (numbers or categories or free_text or drop)
        if X.dtype.kind in "biuf" and is_plain:
            return _parse_numbers(X), ()
    table = table_of(X, date_format)
    limits.check_size("X", len(table.lines))
    kinds = asked_kinds(table, numbers, categories, free_text)
    readings = read_columns(
        table, kinds, dict.fromkeys(find_columns(table, drop, "drop"), "dropped")
    )
    readings = declare(readings, find_directions(table, monotonic_cst, X), {})
    notes = [note for reading in readings for note in reading.notes]
    features = [reading.values for reading in readings if reading.values is not None]
    if not features:
        raise InputError(f"X has no column to learn from. {' '.join(few_notes(notes))}".strip())
    return parse_features(features, (reading.column for reading in readings)), tuple(notes)


def _as_array(X: Any) -> np.ndarray:
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # NumPy would turn its numbers into strings
    return check_array(X, dtype=None, ensure_all_finite=False)


def _parse_numbers(X: np.ndarray) -> ParsedTable:
    """What `read_columns` makes of an array of numbers, at once for all its columns."""
    limits.check_size("X", len(X))
    limits.check_width("X", X.shape[1])
    values = np.array(X.T, dtype=np.float64, order="C")
    values[np.isinf(values)] = np.nan
    names, gaps = list(map(positional_name, range(len(values)))), np.isnan(values).sum(axis=1)
    choices = (
        Column(n, NUMBER.name, int(gap), "scaled") for n, gap in zip(names, gaps, strict=True)
    )
    return ParsedTable(dict(zip(names, values, strict=True)), tuple(choices))


def parse_row_times(times: Any, delay: Any, date_format: str | None) -> tuple[np.ndarray, float]:
    """As numbers that rise with time, since written dates sort wrongly; and the delay alike."""
    table = table_of(as_series(times).alias("times").to_frame(), date_format)
    is_dated = delay is not None and find_date_format(table.frame["times"], date_format) is not None
    return parse_times(table, "times"), parse_delay(0 if delay is None else delay, is_dated)
