"""Telling a column of dates, reading it, and putting rows in time order."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import cache
from math import nan

import numpy as np
import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import as_text, quoted
from skewsvm.tables.table import Table

_MONTH_NAMES = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {name[:n]: j + 1 for j, name in enumerate(_MONTH_NAMES) for n in (3, 4, 9)}
_IGNORED = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* | (UTC|GMT)$")
_MOMENT = re.compile(
    r"(?P<day>.+?)(?:[T ,]+(\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))?"
    r" ?(?:([AaPp])[Mm]|Z|([-+])(\d\d):?(\d\d)?)?)?"
)
_GAP = r"[-/., ]+"
_FIELDS = {
    "%Y": r"(?P<Y>[1-9]\d{3})",
    "%y": r"(?P<y>\d\d)",
    "%m": r"(?P<m>\d\d?)",
    "%d": r"(?P<d>\d\d?)",
    "%B": r"(?P<B>[A-Za-z]+)",
}
# These can be read in one way alone, whatever the training file had.
_PLAIN_DAYS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d.%m.%Y")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d"}
_SHORTHANDS |= {"%.f": ".%f", "%#z": "%z", "%:z": "%z", "%-": "%", "%k": "%H", "%l": "%I"}
_EPOCH = datetime(1970, 1, 1)


def seconds_of(moment: date) -> float:
    """Since 1970, in UTC if the moment has a time zone."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (
        moment - (_EPOCH if moment.tzinfo is None else _EPOCH.replace(tzinfo=UTC))
    ).total_seconds()


def read_date(text: str, date_format: str) -> float:
    """The seconds since 1970 of a trimmed cell, or NaN if it is not a date."""
    if text[4:5] == text[7:8] == "-" and not date_format.startswith("%Y-%d"):
        try:
            return seconds_of(datetime.fromisoformat(text))
        except ValueError:
            pass
    if _day_pattern(date_format) is None:
        try:
            return seconds_of(datetime.strptime(text, _for_python(date_format)))
        except (ValueError, re.error):
            pass
    moment = _MOMENT.fullmatch(_IGNORED.sub("", text))
    for form in (date_format, *_PLAIN_DAYS) if moment else ():
        pattern = _day_pattern(form)
        if moment and pattern and (day := pattern.fullmatch(moment["day"])):
            try:
                return seconds_of(_day(day.groupdict()) + _time(*moment.groups()[1:]))
            except (ValueError, KeyError):
                continue
    return nan


@cache
def _day_pattern(form: str) -> re.Pattern[str] | None:
    """For a format of day, month and year alone, in which a dash or a space is any separator."""
    fields = re.findall(r"%.|[^%]", form)
    codes = [field for field in fields if field[0] == "%"]
    if not set(codes) <= _FIELDS.keys() or len({code.lower() for code in codes}) < len(codes):
        return None
    parts = (_GAP if part in "- " else _FIELDS.get(part, re.escape(part)) for part in fields)
    return re.compile("".join(parts))


@cache
def _for_python(form: str) -> str:
    for shorthand, codes in _SHORTHANDS.items():
        form = form.replace(shorthand, codes)
    return form


def _day(fields: dict[str, str]) -> datetime:
    year = int(fields.get("Y") or fields["y"])
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    month = _MONTH_NUMBERS[fields["B"].lower()] if "B" in fields else int(fields["m"])
    return datetime(year, month, int(fields.get("d", 1)))


def _time(*parts: str | None) -> timedelta:
    hour, minute, second, half, sign, zone_hours, zone_minutes = (part or "0" for part in parts)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "Pp")
    if int(hour) > (23 if half == "0" else 12) or int(minute) > 59 or float(second) >= 61:
        raise ValueError("not a time of day")
    offset = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hours, minutes=int(minute) - offset, seconds=float(second))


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
    *("%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y", "%Y-%m", "%Y%m%d", "%B %Y", "%B-%Y", "%B-%y"),
)
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_YEAR_1000 = -30_610_224_000.0
_ISO = _DAYS[0]
_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d{1,3}$"  # 2.4.10; a date would be 02.04.10 or 2.4.2010
_FEWEST_READ = 0.9


class AmbiguousDates(InputError):
    """The day and the month could be either way round."""

    def __init__(self, name: str, example: str) -> None:
        self.reason = (
            f"{quoted(example)} may have its day or its month first. Give "
            f"{option('date-format')}, such as '%d/%m/%Y'"
        )
        super().__init__(f"In column {quoted(name)}, {self.reason}.")

    def __reduce__(self) -> tuple[type, tuple[str, ...]]:
        return InputError, self.args


def holds_dates(values: pl.Series) -> bool:
    if values.dtype in (pl.Date, pl.Datetime, pl.Time):
        return True
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    sample = values.drop_nulls().head(200).cast(pl.String).str.replace_all(_WEEKDAY_OR_UTC, "")
    return sample.str.contains(_DATE).sum() > 0.8 * len(sample)


def find_date_format(values: pl.Series, given: str | None = None) -> str | None:
    """The format for `parse_dates`, or None if the column does not hold dates.

    `given`, the user's format, is taken for any column that it fits.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        return _ISO
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return None
    cells = values.drop_nulls().cast(pl.String)
    sample = cells.head(200)
    if given is not None and _seconds(sample, given).count() >= _FEWEST_READ * len(sample):
        return given
    if not holds_dates(sample) or sample.str.contains(_VERSION).any():
        return None
    distinct = cells.unique(maintain_order=True)
    day, seconds = _best_order(distinct, same=pl.Series.equals)
    return day if _spread(cells, distinct, seconds).count() >= _FEWEST_READ * len(cells) else None


def parse_dates(values: pl.Series, date_format: str) -> pl.Series:
    """Seconds since 1970, with null for what is not a date. Each cell is read on its own.

    Typed dates, and those written with the year first, are read whatever the format.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        return parse_numbers(values)[0]
    cells = as_text(values).str.strip_suffix(".0" if values.dtype.is_float() else "")
    distinct = cells.drop_nulls().unique()
    if date_format in _DAYS:
        seconds = _with_any_clock(_uniform(distinct), date_format)
    else:
        seconds = _seconds(distinct, date_format)
    if seconds.has_nulls():
        seconds = seconds.fill_null(_with_any_clock(_uniform(distinct), _ISO))
    return _spread(cells, distinct, seconds)


def _spread(cells: pl.Series, distinct: pl.Series, seconds: pl.Series) -> pl.Series:
    if distinct.is_empty():
        return cells.cast(pl.Float64)
    return cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)


def parse_times(table: Table, name: str) -> np.ndarray:
    """A number for each row that rises with time: the column's own, or seconds since 1970."""
    values, date_format = table.plain(name), table.options.date_format
    if values.dtype.is_temporal() or values.dtype.is_float():
        times = parse_numbers(values)[0]
    elif date_format is not None:
        times = _seconds(as_text(values), date_format)
    elif holds_dates(values):
        cells = as_text(values)
        distinct = cells.drop_nulls().unique(maintain_order=True)
        _, seconds = _best_order(distinct, same=lambda a, b: a.rank().equals(b.rank()))
        times = _spread(cells, distinct, seconds)
    else:
        times = parse_numbers(values, table.options.decimal)[0]
    if times.has_nulls():
        row = times.is_null().arg_true()[0]
        found = "empty" if values[row] is None else quoted(values[row])
        need = f"a number or a date; give an unusual form as {option('date-format')}"
        if date_format is not None:
            given = option("date-format", repr(date_format))
            need = f"a date that fits {given}, which is in strftime's codes"
        raise InputError(
            f"The time column {quoted(name)} is {found} on {table.place(row)}. Every row needs "
            f"{need}, such as '%d/%m/%Y'."
        )
    return times.to_numpy()


def _seconds(cells: pl.Series, form: str) -> pl.Series:
    try:
        stamps = cells.str.to_datetime(form, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        given = option("date-format", repr(form))
        raise InputError(f"{given} is not a format; give one such as '%d/%m/%Y'.") from None
    return stamps.dt.epoch("us") / 1e6


def _uniform(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(_WEEKDAY_OR_UTC, "")
    parts = r"^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)(?:[T ,]+(\d))?"
    return cells.str.replace(parts, "${1}-${2}-${3} ${4}").str.strip_chars()


def _best_order(
    distinct: pl.Series, same: Callable[[pl.Series, pl.Series], bool]
) -> tuple[str, pl.Series]:
    """The order of day, month and year that reads most cells, and the seconds that it gives.

    Another order that reads as many must give the `same`.
    """
    uniform = _uniform(distinct)
    sample = uniform.head(200)
    fitting = [day for day in _DAYS if _with_any_clock(sample, day).count()] or [_ISO]
    readings = {day: _with_any_clock(uniform, day) for day in fitting}
    day = max(readings, key=lambda day: readings[day].count())
    best = readings.pop(day)
    dotted = distinct.filter(best.is_not_null()).str.contains(r"^\d\d?\.").all()  # day first
    for other in readings.values():
        if not dotted and other.count() == best.count() and not same(best, other):
            raise AmbiguousDates(distinct.name, distinct.filter(best.ne_missing(other))[0])
    return day, best


def _with_any_clock(cells: pl.Series, day: str) -> pl.Series:
    clocks = _CLOCKS if "%d" in day and cells.str.contains(":").any() else _CLOCKS[:1]
    if "%d" not in day:  # older Polars reads no month name without a day
        cells, day = "1 " + cells, "%d " + day
    seconds = pl.coalesce([_seconds(cells, day + clock) for clock in clocks])
    # %Y also takes two digits, as a year of the first century.
    return pl.select(pl.when(seconds > _YEAR_1000).then(seconds)).to_series()
