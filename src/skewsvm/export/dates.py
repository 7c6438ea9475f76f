"""Dates in a graph: from ISO 8601 text to seconds since 1970, and from those to their parts."""

from collections.abc import Callable, Sequence

import numpy as np

from skewsvm.export import strings
from skewsvm.export.graph import Tensor
from skewsvm.export.interpolation import search_sorted
from skewsvm.export.strings import matches, partition
from skewsvm.tables.cells.numbers import NO_NUMBER
from skewsvm.tables.cells.spelling import MISSING
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.factors import DAY

# The calendar repeats every 400 years. These are the days on which one such cycle's months begin.
_MONTHS = 4800
_MONTH_STARTS = np.arange(_MONTHS + 1).astype("M8[M]").astype("M8[D]").astype(np.float64)
_CYCLE = _MONTH_STARTS[-1]

_MONTH = r"[1-9]\d{3}-(?:0[1-9]|1[0-2])"
_HOUR, _MINUTE = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_CLOCK = rf"{_HOUR}:{_MINUTE}(?::{_MINUTE}(?:\.\d+)?)?"
_ZONE = rf"Z|[-+]{_HOUR}(?::?{_MINUTE})?"
_ISO = rf"{_MONTH}-\d\d(?:[T ]{_CLOCK}(?:{_ZONE})?)?"


def read_dates(name: str, cells: Tensor, date_format: str, markers: Sequence[str]) -> Tensor:
    """Whole seconds since 1970 in UTC, or NaN if missing. Any other text stops the run."""
    missing = strings.is_one_of(cells, {*MISSING, *NO_NUMBER, *markers})
    if date_format == "%Y-%m":
        cells = matches(cells, f" *{_MONTH}").where(strings.join(cells, "-01"), cells)
    readable = matches(cells, f" *{_ISO} *")
    year, rest = partition(readable.where(cells, "1970-01-01"), "-")
    month, rest = partition(rest, "-")
    day, clock = partition(strings.replace_first(rest, "T", " "), " ")
    months = (year.cast(int) - 1970) * 12 + month.cast(int) - 1
    in_cycle, day = months % _MONTHS, day.cast(float)
    readable &= (day > 0.0) & ~(day > in_cycle.look_up(np.diff(_MONTH_STARTS)))
    cycles = ((months - in_cycle) / _MONTHS).cast(float)
    days = cycles * _CYCLE + in_cycle.look_up(_MONTH_STARTS) + day - 1.0
    message = (
        f"Column {quoted(name)} holds text that is not a date such as 2024-03-31 or "
        "2024-03-31T14:30:00Z. For a gap, give an empty string."
    )
    seconds = days * float(DAY) + _seconds_into_day(clock)
    return missing.where(np.nan, seconds).unless(~(readable | missing), message)


def _seconds_into_day(clock: Tensor) -> Tensor:
    clock, east = partition(partition(partition(clock, " ")[0], "Z")[0], "+")
    clock, west = partition(clock, "-")
    hours, rest = partition(partition(clock, ".")[0], ":")
    minutes, seconds = partition(rest, ":")
    local = _number(hours) * 3600.0 + _number(minutes) * 60.0 + _number(seconds)
    zone = strings.replace_first(strings.join(east, west), ":")
    digits = _number(matches(zone, "..").where(strings.join(zone, "00"), zone))  # as HHMM
    offset = (digits - _floor(digits, 100) * 40.0) * 60.0
    return east.equals("").where(local + offset, local - offset)


def _number(digits: Tensor) -> Tensor:
    return digits.equals("").where("0", digits).cast(float)


def _floor(values: Tensor, unit: float) -> Tensor:
    return (values / float(unit)).op("Floor")


def _month_and_day(seconds: Tensor) -> tuple[Tensor, Tensor]:
    days = _floor(seconds, DAY)
    days -= _floor(days, _CYCLE) * _CYCLE
    month = search_sorted(_MONTH_STARTS[1:], days, inclusive=True)
    return month % 12, (days - month.look_up(_MONTH_STARTS)).cast(int)


#: Each of `factors.DATE_PARTS`, from seconds that are not missing.
PARTS: dict[str, Callable[[Tensor], Tensor]] = {
    "hour": lambda seconds: _floor(seconds, 3600).cast(int) % 24,
    "weekday": lambda seconds: (_floor(seconds, DAY).cast(int) + 3) % 7,
    "day": lambda seconds: _month_and_day(seconds)[1],
    "month": lambda seconds: _month_and_day(seconds)[0],
}
