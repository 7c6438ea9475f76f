"""Parsing the frames and arrays that `TableEncoder` is given in Python."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from skewsvm.errors import InputError, SkewSVMWarning, counted, option
from skewsvm.tables import limits
from skewsvm.tables.batch import are_names, rows_of
from skewsvm.tables.cells.dates import parse_times
from skewsvm.tables.cells.text import distinct_names, listed, match_names, positional_name, quoted
from skewsvm.tables.columns import Column, Reading, read_column
from skewsvm.tables.frames import as_frame, as_series, has_names, is_records, tidy_frame
from skewsvm.tables.later_rows import Parsed, RowParser
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.parsed import ParsedTable, Values, parse_features
from skewsvm.tables.table import Table

_KIND_OF_OPTION = {"category": "text", "number": "number", "free-text": "free text"}


def parse_training_rows(
    X: Any, asked: Mapping[str, Any], date_format: str | None
) -> tuple[ParsedTable, tuple[str, ...]]:
    """Apply the column rules, and give their notes. `asked` has the columns of each option."""
    X = _checked(X, fewest_rows=1)
    limits.check_size("X", X.shape[0])
    if _holds_numbers(X) and all(given is None for given in asked.values()):
        columns = _number_columns(X)
        gaps = np.isnan(X).sum(axis=0).tolist()
        choices = (Column(n, "number", gap, "scaled") for n, gap in zip(columns, gaps, strict=True))
        return ParsedTable(columns, tuple(choices)), ()
    frame, named = tidy_frame(as_frame(X)), has_names(X)
    options = ReadOptions(date_format=date_format)
    table = Table("X", frame, np.arange(frame.height), named, "row", options)
    flags = _options_by_column(table, asked)
    readings = []
    for values in frame:
        name, flag = values.name, flags.get(values.name, "")
        if flag == "drop":
            dropped = Column(name, "dropped", values.null_count(), "left out, as asked")
            readings.append(Reading(dropped))
        else:
            default = "number" if values.dtype.is_numeric() and not named else None
            readings.append(read_column(table, name, _KIND_OF_OPTION.get(flag, default)))
    notes = tuple(note for reading in readings for note in reading.notes)
    features = [reading.values for reading in readings if reading.values is not None]
    if not features:
        raise InputError(f"X has no column to learn from. {' '.join(notes[:20])}".strip())
    return parse_features(features, (reading.column for reading in readings)), notes


def parse_later_rows(
    X: Any, names: Sequence[str], parser: RowParser, named: bool
) -> dict[str, Values]:
    """Read the parser's columns: by name if both have names, else by position among `names`."""
    X = X if is_records(X) else _checked(X, fewest_rows=0)
    rows = rows_of(X)
    by_name = named and are_names(rows.labels)
    if not by_name and rows.width != len(names):
        raise InputError(
            f"X has {rows.width} features, but TableEncoder is expecting {len(names)} features "
            "as input."
        )
    if _holds_numbers(X) and len(parser.numbers) == len(parser.names):
        return dict(zip(names, _number_columns(X).values(), strict=True))
    given = distinct_names(map(str, rows.labels or ())) if by_name else list(names)
    pairs = match_names(parser.names, given)
    if absent := [name for name in parser.names if name not in pairs]:
        raise InputError(f"The model needs columns that the data lacks: {listed(absent)}.")
    position = {name: j for j, name in enumerate(given)}
    parsed = parser.parse(rows, {name: rows.column(position[pairs[name]]) for name in pairs})
    for message in _doubts(parsed, parser):
        warnings.warn(message, SkewSVMWarning, stacklevel=4)
    return parsed.columns


def _doubts(parsed: Parsed, parser: RowParser) -> Iterator[str]:
    for name, cells in parsed.strays.items():
        if not isinstance(cells.example, float):
            yield (
                f"Column {quoted(name)} holds {quoted(cells.example)} where a "
                f"{'number' if name in parser.numbers else 'date'} is needed; "
                f"{counted(len(cells.rows), 'such cell')} read as missing."
            )
    for guess, (name, cells) in parsed.guesses.items():
        if doubt := guess.doubt(parsed.marks):
            yield f"Column {quoted(name)} holds {quoted(cells.example)}; {doubt}."


def parse_row_times(times: Any, date_format: str | None) -> np.ndarray:
    """As numbers that rise with time; written dates would sort wrongly as text."""
    frame = as_series(times).alias("times").to_frame()
    options = ReadOptions(date_format=date_format)
    return parse_times(Table("X", frame, np.arange(frame.height), True, "row", options), "times")


def _checked(X: Any, fewest_rows: int) -> Any:
    """A frame as it is, and anything else as a two-dimensional array."""
    if sparse.issparse(X):
        return X.toarray()
    if hasattr(X, "iloc") and X.ndim == 2:
        return X
    if has_names(X):
        return as_frame(X)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # NumPy would turn its numbers into strings
    return check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)


def _holds_numbers(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "biuf"


def _number_columns(X: np.ndarray) -> dict[str, Values]:
    limits.check_width("X", X.shape[1])
    columns = np.array(X.T, dtype=np.float64, order="C")
    columns[np.isinf(columns)] = np.nan
    return {positional_name(j): column for j, column in enumerate(columns)}


def _options_by_column(table: Table, asked: Mapping[str, Any]) -> dict[str, str]:
    flags: dict[str, str] = {}
    for flag, given in asked.items():
        for item in [] if given is None else [given] if isinstance(given, str | int) else given:
            name = table.find_column(item, option(flag).rstrip("="))
            if flags.setdefault(name, flag) != flag:
                raise InputError(
                    f"Column {quoted(name)} is in both {option(flags[name])} and {option(flag)}."
                )
    return flags
