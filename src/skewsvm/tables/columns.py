"""The rules that give each column its kind, and say what is done with it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.tables.cells.dates import AmbiguousDates, find_date_format, parse_dates
from skewsvm.tables.cells.numbers import guess_numbers, parse_numbers
from skewsvm.tables.cells.text import is_nested, listed, punctuation_twins, quoted, value_keys
from skewsvm.tables.scaling import flattening_cells
from skewsvm.tables.table import Table
from skewsvm.tables.words import words_of

MOST_FLAGGED_LEVELS = 4  # a category with more is encoded by its levels' rates
_FREE_TEXT_WORDS = 2.5  # in the mean distinct value
_FREE_TEXT_VALUES = 30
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

    `kind` is "number", "text" (a category), "date" or "free text" for a feature; "identifier",
    "constant", "empty" or "nested" for one that a rule left out; or the role "target", "group",
    "time" or "dropped". A "date" with no `date_format` was left out too.
    """

    name: str
    kind: str
    missing: int
    action: str
    summary: str = ""  # its range, or its first few levels
    date_format: str = ""  # what `read_date` needs to read later rows alike


@dataclass(frozen=True)
class Reading:
    column: Column
    values: pl.Series | None = None  # floats, strings or datetimes; None when it is left out
    notes: tuple[str, ...] = ()


def read_column(table: Table, name: str, kind: str | None = None) -> Reading:
    """Apply the rules to one column.

    `kind`, "number", "text" or "free text", is the user's word on it.
    """
    values = table.frame[name]
    if is_nested(values):
        return _left_out(values, "nested", "it holds lists, records or bytes")
    if values.null_count() == len(values):
        return _left_out(values, "empty", "it has no values")
    if kind == "free text":
        return _read_free_text(values.cast(pl.String))
    if kind is None and (dates := _read_dates(table, values)):
        return dates
    declared = name in table.nominal or values.dtype in (pl.Categorical, pl.Enum, pl.Boolean)
    if kind == "text" or (kind is None and declared):
        return _read_text(values, forced=kind is not None)
    if kind is None and values.dtype == pl.String and _is_free_text(values):
        return _read_free_text(values)
    numbers, strays, notes = guess_numbers(values, table.options.decimal)
    if kind == "number" and strays.any():
        numbers, strays = parse_numbers(values, table.options.decimal)
    if kind == "number" or _only_strays(numbers, strays):
        reading = _read_numbers(table, numbers, strays, forced=kind is not None)
        return replace(reading, notes=notes + reading.notes)
    return _read_text(values, forced=False, notes=_check_mixture(table, numbers, strays))


def _left_out(values: pl.Series, kind: str, reason: str) -> Reading:
    column = Column(values.name, kind, values.null_count(), f"left out: {reason}")
    return Reading(column, notes=(f"Column {quoted(values.name)} was left out: {reason}.",))


def _read_dates(table: Table, values: pl.Series) -> Reading | None:
    try:
        date_format = find_date_format(values, table.options.date_format)
    except AmbiguousDates as doubt:
        return _left_out(values, "date", doubt.reason)
    if date_format is None:
        return None
    name, seconds = values.name, parse_dates(values, date_format)
    strays = values.is_not_null() & seconds.is_null()
    if seconds.n_unique() == 1:
        return _left_out(values, "constant", "it has one value only")
    notes = [
        f"Column {quoted(name)} has {counted(int(strays.sum()), 'cell')} without a date, such as "
        f"{quoted(values[row])} on {table.place(row)}; read as missing."
        for row in strays.arg_true().head(1)
    ]
    dates = (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    summary = " to ".join(pl.concat([dates.bottom_k(1), dates.top_k(1)]).dt.to_string("%Y-%m-%d"))
    action = "its hour, weekday, day and month, where they vary"
    column = Column(name, "date", dates.null_count(), action, summary, date_format)
    return Reading(column, dates, tuple(notes))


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
            f"{option('category', quoted(name))} to take the cells as categories."
        )
    are_codes = words.n_unique() > _FEW_NUMBERS and (distinct == distinct.round()).all()
    if len(distinct) > _FEW_NUMBERS and not are_codes:
        raise InputError(
            f"{describe_strays(table, name, strays)}, and {counted(numbers.count(), 'number')}. "
            f"Give {option('number', quoted(name))} to take those cells as missing, or "
            f"{option('category', quoted(name))} to take all as categories."
        )
    if numbers.count() < len(words):
        return ()
    return (
        f"{describe_strays(table, name, strays)}, so it was read as categories; "
        f"{option('number')} overrides this.",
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
        return _left_out(numbers, "identifier", f"it numbers the rows; {option('number')} keeps it")
    notes = [f"{describe_strays(table, name, strays)}; read as missing."] if strays.any() else []
    if not forced and _looks_like_codes(table.frame[name], array):
        notes.append(
            f"Column {quoted(name)} was read as numbers, but may hold codes; if so, give "
            f"{option('category')} or {option('drop')}."
        )
    if len(far := flattening_cells(array)):
        notes.append(_describe_far_cells(table, name, array, far))
    action = "scaled" + ", with a flag for missing" * bool(missing)
    summary = f"{np.nanmin(array):.6g} to {np.nanmax(array):.6g}"
    return Reading(Column(name, "number", missing, action, summary), numbers, tuple(notes))


def _describe_far_cells(table: Table, name: str, numbers: np.ndarray, rows: np.ndarray) -> str:
    distances = np.abs(numbers[rows] / 2 - np.nanmedian(numbers / 2))
    farthest = rows[np.argsort(-distances, kind="stable")[:3]]
    cells = ", ".join(f"{numbers[row]:.10g} on {table.place(row)}" for row in farthest)
    return (
        f"Column {quoted(name)} has {counted(len(rows), 'cell')} far from the rest"
        f"{', such as' if len(rows) > 3 else ':'} {cells}. Such cells count as just past the "
        "others; if they stand for no value, mark them as missing."
    )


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
    if not forced and _nearly_all_differ(levels, keys.count()):
        keeps = f"{option('category')} or {option('free-text')} keeps it"
        return _left_out(text, "identifier", f"nearly every row has its own value; {keeps}")
    if spellings := other_spellings(text, keys):
        notes += (f"In column {quoted(name)}, {spellings}",)
    if twins := punctuation_twins(text, keys):
        notes += (f"In column {quoted(name)}, {listed(twins)} count as different levels.",)
    how = "flags for" if levels + bool(missing) <= MOST_FLAGGED_LEVELS else "the class rates of"
    action = f"{how} its {counted(levels, 'level')}" + " and missing" * bool(missing)
    summary = listed(text.filter(keys.is_first_distinct() & keys.is_not_null()).head(3))
    column = Column(name, "text", missing, action, summary + ", ..." * (levels > 3))
    return Reading(column, values if values.dtype == pl.Enum else text, notes)


def _nearly_all_differ(distinct: int, cells: int) -> bool:
    return distinct >= max(0.9 * cells, 10)


def _is_free_text(values: pl.Series) -> bool:
    """Whether there are many values, of several words each. A code such as A-7-X is one word."""
    values = values.drop_nulls().gather_every(values.count() // 5000 + 1)
    distinct = values.unique(maintain_order=True)
    if len(distinct) <= _FREE_TEXT_VALUES and not _nearly_all_differ(len(distinct), values.count()):
        return False
    sample = distinct.gather_every(len(distinct) // 500 + 1).to_list()
    phrases = [value for value in sample if " " in value or not value.isascii()]
    words = sum(not word.isdigit() for value in phrases for word in words_of(value))
    return words + len(sample) - len(phrases) >= _FREE_TEXT_WORDS * len(sample)


def _read_free_text(text: pl.Series) -> Reading:
    summary = f"{quoted(text.drop_nulls()[0])}, ..."
    column = Column(text.name, "free text", text.null_count(), "a score of its words", summary)
    return Reading(column, text)


def other_spellings(text: pl.Series, keys: pl.Series) -> str:
    """The end of a sentence on the spellings that were taken as one, or "" if none were."""
    pairs = pl.DataFrame({"text": text, "key": keys}).drop_nulls().unique(maintain_order=True)
    repeated = pairs.filter(pl.col("key").is_duplicated())
    if repeated.is_empty():
        return ""
    example = repeated.filter(pl.col("key") == repeated["key"][0])["text"]
    return f"values that differ only in spelling count as one, such as {listed(example, 3)}."
