"""Telling a column of dates, and putting rows in time order."""

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.io.cells import as_text, quoted
from skewsvm.io.numbers import parse_numbers
from skewsvm.io.table import Table

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?:{_MONTHS})[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d$|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{2,4}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
    rf"|(?:{_MONTHS})[- ]\d\d$|{_MONTH}[- ](19|20)\d\d$"
    r"|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$)($|[T ,])"
)
_WEEKDAY_OR_UTC = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* | (UTC|GMT)$"
# Separators are made uniform before these are tried.
_DAYS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"),
    *("%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y", "%Y-%m", "%Y%m%d", "%B %Y", "%B-%Y"),
)
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_YEAR_1000 = -30_610_224_000.0


def holds_dates(values: pl.Series) -> bool:
    if values.dtype in (pl.Date, pl.Datetime, pl.Time):
        return True
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    sample = values.drop_nulls().head(200).cast(pl.String).str.replace_all(_WEEKDAY_OR_UTC, "")
    return sample.str.contains(_DATE).sum() > 0.8 * len(sample)


def parse_times(table: Table, name: str) -> np.ndarray:
    """A number for each row that rises with time: the column's own, or seconds since 1970."""
    values, date_format = table.plain(name), table.options.date_format
    if values.dtype.is_temporal():
        times = parse_numbers(values)[0]
    elif date_format is not None:
        times = _seconds(as_text(values), date_format)
    elif holds_dates(values):
        times = _read_dates(as_text(values).str.replace_all(_WEEKDAY_OR_UTC, ""))
    else:
        times = parse_numbers(values, table.options.decimal)[0]
    if times.has_nulls():
        row = times.is_null().arg_true()[0]
        found = "empty" if values[row] is None else quoted(values[row])
        need = "a number or a date; give an unusual form as --date-format"
        if date_format is not None:
            need = f"a date that fits --date-format {date_format!r}, which is in strftime's codes"
        raise InputError(
            f"The time column {quoted(name)} is {found} on {table.place(row)}. Every row needs "
            f"{need}, such as '%d/%m/%Y'."
        )
    return times.to_numpy()


def _seconds(cells: pl.Series, form: str) -> pl.Series:
    try:
        stamps = cells.str.to_datetime(form, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise InputError(f"--date-format is {form!r}; give one such as '%d/%m/%Y'.") from None
    return stamps.dt.epoch("us") / 1e6


def _read_dates(cells: pl.Series) -> pl.Series:
    """Try each order of day, month and year; two that fit must agree on the rows' order."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    uniform = distinct.str.replace(
        r"^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)(?:[T ,]+(\d))?", "${1}-${2}-${3} ${4}"
    ).str.strip_chars()
    readings = [_with_any_clock(uniform, day) for day in _DAYS]
    best = min(readings, key=lambda reading: reading.null_count())
    dotted = distinct.str.contains(r"^\d\d?\.").all()  # always day first
    for other in readings:
        if not (dotted or other.has_nulls() or best.rank().equals(other.rank())):
            raise InputError(
                f"In column {quoted(cells.name)}, {quoted(distinct.filter(best != other)[0])} may "
                "have its day or its month first. Give --date-format, such as '%d/%m/%Y'."
            )
    return cells.replace_strict(distinct, best, default=None, return_dtype=pl.Float64)


def _with_any_clock(cells: pl.Series, day: str) -> pl.Series:
    clocks = _CLOCKS if "%d" in day and cells.str.contains(":").any() else _CLOCKS[:1]
    if "%d" not in day:  # older Polars reads no month name without a day
        cells, day = "1 " + cells, "%d " + day
    seconds = pl.coalesce([_seconds(cells, day + clock) for clock in clocks])
    # %Y also takes two digits, as a year of the first century.
    return pl.select(pl.when(seconds > _YEAR_1000).then(seconds)).to_series()
