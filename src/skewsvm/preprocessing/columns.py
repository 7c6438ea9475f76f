"""The rules that give each column its kind, and say what is done with it."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted
from skewsvm.io.cells import is_nested, listed, punctuation_twins, quoted, value_keys
from skewsvm.io.dates import holds_dates
from skewsvm.io.numbers import parse_numbers
from skewsvm.io.table import Table

MAX_LEVELS = 50
_STRAY_SHARE = 0.02
_FEW_NUMBERS = 20  # up to this many distinct numbers, mixed with words, are categories
_ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|key|uuid)$|^(id[\s_.-]|(index|row|row.?num\w*|no\.?|#|unnamed: 0)$))"
    r"|[a-z](Id|ID)$"
)
_NUMBER_WITH_UNIT = r"^[-+]?\d[\d.,]*\s?[^\d\s.,]{1,8}$"


@dataclass(frozen=True)
class Column:
    """How one column was read.

    `kind` is "number" or "text" for a feature; "date", "identifier", "constant", "empty" or
    "nested" for one that a rule left out; or the role "target", "group", "time" or "dropped".
    """

    name: str
    kind: str
    missing: int
    action: str
    summary: str = ""  # its range, or its first few levels


@dataclass(frozen=True)
class Reading:
    column: Column
    values: pl.Series | None = None  # floats or strings; None when the column is left out
    notes: tuple[str, ...] = ()


def read_column(table: Table, name: str, kind: str | None = None) -> Reading:
    """Apply the rules to one column. `kind`, "number" or "text", is the user's word on it."""
    values = table.frame[name]
    if is_nested(values):
        return _left_out(values, "nested", "it holds lists, records or bytes")
    if values.null_count() == len(values):
        return _left_out(values, "empty", "it has no values")
    if kind is None and holds_dates(values):
        return _left_out(values, "date", "new rows will have other dates; --time can use it")
    declared = name in table.nominal or values.dtype in (pl.Categorical, pl.Enum, pl.Boolean)
    if kind == "text" or (kind is None and declared):
        return _read_text(values, forced=kind is not None)
    numbers, strays = parse_numbers(values, table.options.decimal)
    if kind == "number" or _only_strays(numbers, strays):
        return _read_numbers(table, numbers, strays, forced=kind is not None)
    return _read_text(values, forced=False, notes=_check_mixture(table, numbers, strays))


def _left_out(values: pl.Series, kind: str, reason: str) -> Reading:
    column = Column(values.name, kind, values.null_count(), f"left out: {reason}")
    return Reading(column, notes=(f"Column {quoted(values.name)} was left out: {reason}.",))


def _only_strays(numbers: pl.Series, strays: pl.Series) -> bool:
    words, count = int(strays.sum()), numbers.count()
    return words == 0 or words <= max(_STRAY_SHARE * count, 1 if count > 1 else 0)


def describe_strays(table: Table, name: str, strays: pl.Series) -> str:
    row = strays.arg_true()[0]
    return (
        f"Column {quoted(name)} has {counted(int(strays.sum()), 'cell')} without a finite number, "
        f"such as {quoted(table.frame[name][row])} on {table.place(row)}"
    )


def _check_mixture(table: Table, numbers: pl.Series, strays: pl.Series) -> tuple[str, ...]:
    """Refuse to choose for a column that looks like measurements but has many words."""
    name = numbers.name
    words = table.frame[name].cast(pl.String).filter(strays)
    distinct = numbers.drop_nulls().unique()
    with_units = words.filter(words.str.contains(_NUMBER_WITH_UNIT))
    if len(with_units) > 0.9 * len(words) and with_units.n_unique() > _FEW_NUMBERS:
        raise InputError(
            f"{describe_strays(table, name, strays)}. Remove the units from the file, or give "
            f"--text {quoted(name)} to take the cells as categories."
        )
    are_codes = words.n_unique() > _FEW_NUMBERS and (distinct == distinct.round()).all()
    if len(distinct) > _FEW_NUMBERS and not are_codes:
        raise InputError(
            f"{describe_strays(table, name, strays)}, and {counted(numbers.count(), 'number')}. "
            f"Give --number {quoted(name)} to take those cells as missing, or --text "
            f"{quoted(name)} to take all as categories."
        )
    if numbers.count() < len(words):
        return ()
    return (
        f"{describe_strays(table, name, strays)}, so it was read as categories; "
        "--number overrides this.",
    )


def _read_numbers(table: Table, numbers: pl.Series, strays: pl.Series, forced: bool) -> Reading:
    name, missing = numbers.name, numbers.null_count()
    if missing == len(numbers):
        return _left_out(numbers, "empty", "it has no numbers")
    if numbers.min() == numbers.max() and not forced:
        if missing and not strays.any():  # a tick box: a mark, or nothing
            return _read_text(table.frame[name], forced=False)
        return _left_out(numbers, "constant", "it has one value only")
    array = numbers.to_numpy()
    if not forced and not missing and _is_row_number(name, array):
        return _left_out(numbers, "identifier", "it numbers the rows; --number keeps it")
    notes = [f"{describe_strays(table, name, strays)}; read as missing."] if strays.any() else []
    if not forced and _looks_like_codes(table.frame[name], array):
        notes.append(
            f"Column {quoted(name)} was read as numbers, but may hold codes; if so, give --text "
            "or --drop."
        )
    action = "standardised" + "; missing cells get the median" * bool(missing)
    summary = f"{np.nanmin(array):.6g} to {np.nanmax(array):.6g}"
    return Reading(Column(name, "number", missing, action, summary), numbers, tuple(notes))


def _looks_like_codes(cells: pl.Series, numbers: np.ndarray) -> bool:
    """Postcodes have leading zeros, and account numbers are long and of one length."""
    if cells.dtype == pl.String and cells.head(2000).str.contains(r"^0[0-9]{2,}$").any():
        return True
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return bool(low >= 1e9 and high < 10 * low and not np.nansum(numbers % 1))


def _is_row_number(name: str, numbers: np.ndarray) -> bool:
    if (numbers != np.round(numbers)).any():
        return False
    distinct = len(np.unique(numbers))
    if _ID_NAME.search(name) and distinct >= 0.95 * len(numbers):
        return True
    # Hours and days of the month count upwards too, but through few values.
    return distinct > max(31, 0.1 * len(numbers)) and np.mean(np.diff(numbers) == 1) > 0.75


def _read_text(values: pl.Series, forced: bool, notes: tuple[str, ...] = ()) -> Reading:
    text, keys = values.cast(pl.String), value_keys(values)
    name, missing, levels = values.name, keys.null_count(), keys.drop_nulls().n_unique()
    if not forced and levels + bool(missing) < 2:
        return _left_out(text, "constant", "it has one value only")
    if not forced and levels >= max(0.9 * keys.count(), 10):
        return _left_out(text, "identifier", "nearly every row has its own value; --text keeps it")
    if spellings := other_spellings(text, keys):
        notes += (f"In column {quoted(name)}, {spellings}",)
    if twins := punctuation_twins(text, keys):
        notes += (f"In column {quoted(name)}, {listed(twins)} count as different levels.",)
    action = f"a 0/1 column for each of {counted(levels, 'level')}"
    if levels > MAX_LEVELS:
        action = (
            f"a 0/1 column for the {MAX_LEVELS} commonest of {levels:,} levels, one for the rest"
        )
        notes += (f"Column {quoted(name)} gets {action}.",)
    action += ", one for missing" * bool(missing)
    summary = listed(text.filter(keys.is_first_distinct() & keys.is_not_null()).head(3))
    column = Column(name, "text", missing, action, summary + ", ..." * (levels > 3))
    return Reading(column, text, notes)


def other_spellings(text: pl.Series, keys: pl.Series) -> str:
    """The end of a sentence on the spellings that were taken as one, or "" if none were."""
    pairs = pl.DataFrame({"text": text, "key": keys}).drop_nulls().unique(maintain_order=True)
    repeated = pairs.filter(pl.col("key").is_duplicated())
    if repeated.is_empty():
        return ""
    example = repeated.filter(pl.col("key") == repeated["key"][0])["text"]
    return f"values that differ only in case or spacing count as one, such as {listed(example, 3)}."
