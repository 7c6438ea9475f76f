"""Dates as people write them: one cell's seconds, a column's format, and rows in time order."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from math import nan

import numpy as np
import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import as_text, quoted
from skewsvm.tables.table import Table

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTH_NUMBERS = {m[:n]: j + 1 for j, m in enumerate(_MONTH_NAMES.split()) for n in (3, 4, 9)}
_MONTHS = "|".join(name[:3] for name in _MONTH_NAMES.split())
_MONTH = rf"(?:{_MONTHS})[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d$|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{2,4}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
    rf"|(?:{_MONTHS})[- ]\d\d$|{_MONTH}[- ](19|20)\d\d$"
    r"|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$)($|[T ,])"
)
_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d{1,3}$"  # 2.4.10; a date would be 02.04.10 or 2.4.2010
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
_DAYS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"),
    *("%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y", "%Y-%m", "%Y%m%d", "%B %Y", "%B-%Y", "%B-%y"),
)
_ISO = _DAYS[0]
# These can be read in one way alone, whatever the training file had.
_PLAIN_DAYS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d.%m.%Y")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d"}
_SHORTHANDS |= {"%+": "%Y-%m-%dT%H:%M:%S%z", "%.3f": ".%f", "%.6f": ".%f", "%P": "%p"}
_SHORTHANDS |= {"%.f": ".%f", "%#z": "%z", "%:z": "%z", "%-": "%", "%k": "%H", "%l": "%I"}
PLAIN_MOMENT = r"^[1-9]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,6})?$"
_EPOCH = datetime(1970, 1, 1)
FEWEST_READ = 0.9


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


def seconds_of(moment: date) -> float:
    """Since 1970, in UTC if the moment has a time zone."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (
        moment - (_EPOCH if moment.tzinfo is None else _EPOCH.replace(tzinfo=UTC))
    ).total_seconds()


def read_date(text: str, date_format: str, others: tuple[str, ...] = _PLAIN_DAYS) -> float:
    """The seconds since 1970 of a trimmed cell, or NaN if it is in none of these formats."""
    if others and text[4:5] == text[7:8] == "-" and not date_format.startswith("%Y-%d"):
        with suppress(ValueError):
            return seconds_of(datetime.fromisoformat(text))
    if _day_pattern(date_format) is None:
        with suppress(ValueError, re.error):
            if date_format == "%s":
                return float(int(text))
            return seconds_of(datetime.strptime(text, _for_python(date_format)))
    moment = _MOMENT.fullmatch(_IGNORED.sub("", text))
    for form in (date_format, *others) if moment else ():
        pattern = _day_pattern(form)
        if moment and pattern and (day := pattern.fullmatch(moment["day"])):
            with suppress(ValueError, KeyError):
                return seconds_of(_day(day.groupdict()) + _time(*moment.groups()[1:]))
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
    month = MONTH_NUMBERS[fields["B"].lower()] if "B" in fields else int(fields["m"])
    return datetime(year, month, int(fields.get("d", 1)))


def _time(*parts: str | None) -> timedelta:
    hour, minute, second, half, sign, zone_hours, zone_minutes = (part or "0" for part in parts)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "Pp")
    if int(hour) > (23 if half == "0" else 12) or int(minute) > 59 or float(second) >= 61:
        raise ValueError("not a time of day")
    offset = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hours, minutes=int(minute) - offset, seconds=float(second))


def parse_dates(values: pl.Series, date_format: str) -> pl.Series:
    """`read_date` for a column, with null for what is not a date. Typed dates are as they are."""
    if values.dtype in (pl.Date, pl.Datetime):
        return parse_numbers(values)[0]
    cells = as_text(values).str.strip_suffix(".0" if values.dtype.is_float() else "")
    # Logs hold millions of distinct times, nearly always in this one form.
    is_plain = cells.str.contains(PLAIN_MOMENT).fill_null(False) & (date_format[:5] != "%Y-%d")
    plain = cells.set(~is_plain, None).str.replace("T", " ", literal=True)
    stamps = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    seconds = pl.Series(stamps.to_physical().to_numpy() / 1e6, nan_to_null=True)
    if (rest := cells.filter(~is_plain).drop_nulls().unique()).is_empty():
        return seconds.alias(values.name)
    read = pl.Series([read_date(cell, date_format) for cell in rest], dtype=pl.Float64)
    return cells.replace_strict(rest, read.fill_nan(None), default=seconds)


def holds_dates(values: pl.Series) -> bool:
    if values.dtype in (pl.Date, pl.Datetime, pl.Time):
        return True
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    sample = values.drop_nulls().head(200).cast(pl.String).str.replace_all(_IGNORED.pattern, "")
    return sample.str.contains(_DATE).sum() > 0.8 * len(sample)


def find_date_format(
    values: pl.Series, given: str | None = None, for_order: bool = False
) -> str | None:
    """The format for `parse_dates`, or None if the column does not look like dates.

    `given`, the user's format, is taken for any column that it fits. If the dates are only
    `for_order`, formats that agree on that are alike.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        return _ISO
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return None
    cells = values.drop_nulls().cast(pl.String)
    sample = cells.head(200)
    if given is not None and _share_read(sample, _checked_format(given)) >= FEWEST_READ:
        return given
    if not holds_dates(sample) or sample.str.contains(_VERSION).any():
        return None
    days = cells.str.replace(r"[T ,]+\d\d?:.*$", "").unique(maintain_order=True)
    fitting = [form for form in _DAYS if _share_read(days.head(200), form)] or [_ISO]
    readings = {form: _read_strictly(days, form) for form in fitting}
    form = max(readings, key=lambda form: readings[form].count())
    best = readings.pop(form)
    dotted = days.filter(best.is_not_null()).str.contains(r"^\d\d?\.").all()  # day first
    for other in readings.values():
        same = best.rank().equals(other.rank()) if for_order else best.equals(other)
        if not dotted and other.count() == best.count() and not same:
            raise AmbiguousDates(values.name, days.filter(best.ne_missing(other))[0])
    return form


def _read_strictly(cells: pl.Series, form: str) -> pl.Series:
    return pl.Series([read_date(c, form, others=()) for c in cells], dtype=pl.Float64).fill_nan(
        None
    )


def _share_read(cells: pl.Series, form: str) -> float:
    return _read_strictly(cells, form).count() / max(len(cells), 1)


def _checked_format(form: str) -> str:
    codes = re.findall(r"%(.?)", _for_python(form))
    if not codes or not all(code and code in "aAbBdfGHIjmMpsSuUVwWyYzZ%" for code in codes):
        given = option("date-format", repr(form))
        raise InputError(f"{given} is not a format; give one such as '%d/%m/%Y'.")
    return form


def parse_times(table: Table, name: str) -> np.ndarray:
    """A number for each row that rises with time: the column's own, or seconds since 1970."""
    values, date_format = table.plain(name), table.options.date_format
    if values.dtype.is_temporal() or values.dtype.is_float():
        times = parse_numbers(values)[0]
    elif form := date_format or find_date_format(values, for_order=True):
        times = parse_dates(values, _checked_format(form))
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
