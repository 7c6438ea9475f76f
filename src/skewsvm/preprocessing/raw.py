"""Parsing the frames and arrays that `TableEncoder` is given in Python."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from skewsvm.errors import InputError, SkewSVMWarning, counted, option
from skewsvm.io import limits
from skewsvm.io.cells import listed, match_names, positional_name, quoted
from skewsvm.io.dates import parse_dates, parse_times
from skewsvm.io.frames import as_frame, as_series, has_names, tidy_frame
from skewsvm.io.numbers import parse_numbers
from skewsvm.io.options import ReadOptions
from skewsvm.io.table import Table
from skewsvm.preprocessing.columns import Column, Reading, read_column
from skewsvm.preprocessing.parsed import ParsedTable, Values, parse_features, parse_values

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
    X: Any, choices: Sequence[Column], used: Sequence[str], named: bool
) -> dict[str, Values]:
    """Read the columns in `used` as in training: by name if both have names, else by position."""
    X = _checked(X, fewest_rows=0)
    chosen = {column.name: column for column in choices}
    by_name = named and has_names(X)
    if not by_name and X.shape[1] != len(chosen):
        raise InputError(
            f"X has {X.shape[1]} features, but TableEncoder is expecting {len(chosen)} features "
            "as input."
        )
    if _holds_numbers(X) and all(chosen[name].kind == "number" for name in used):
        return dict(zip(chosen, _number_columns(X).values(), strict=True))
    frame = tidy_frame(as_frame(X))
    if by_name:
        pairs = match_names(used, frame.columns)
    else:
        pairs = dict(zip(chosen, frame.columns, strict=True))
    if absent := [name for name in used if name not in pairs]:
        raise InputError(f"The model needs columns that the data lacks: {listed(absent)}.")
    return {name: _parse_later(frame[pairs[name]], chosen[name]) for name in used}


def parse_row_times(times: Any, date_format: str | None) -> np.ndarray:
    """As numbers that rise with time; written dates would sort wrongly as text."""
    frame = as_series(times).alias("times").to_frame()
    options = ReadOptions(date_format=date_format)
    return parse_times(Table("X", frame, np.arange(frame.height), True, "row", options), "times")


def _parse_later(values: pl.Series, column: Column) -> Values:
    if column.kind not in ("number", "date"):
        return parse_values(values, column.kind)
    if column.kind == "number":
        numbers, strays = parse_numbers(values)
    else:
        numbers = parse_dates(values, column.date_format)
        strays = values.is_not_null() & numbers.is_null()
    if strays.any() and not values.dtype.is_float():
        warnings.warn(
            f"Column {quoted(values.name)} holds {quoted(values.filter(strays)[0])} where a "
            f"{column.kind} is needed; {counted(int(strays.sum()), 'such cell')} read as missing.",
            SkewSVMWarning,
            stacklevel=5,
        )
    return numbers.to_numpy()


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
