"""Cutting time into periods for reporting, and into blocks for intervals and tests."""

import calendar
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import InputError, counted, option
from skewsvm.tables.factors import DAY

_EPOCH = datetime(1970, 1, 1)
_LENGTHS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
MOST_PERIODS = 24
# Fewer blocks would estimate a variance poorly, and shorter ones would miss slow swings.
_BLOCKS = 20
_BLOCKS_IN_A_PERIOD = 8
_FEWEST_WHOLE_DAYS = 5
_PERS = ("hour", "day", "week", "month", "quarter", "year")


class Unit(NamedTuple):
    """`number` says which period each time is in, and `label` names a period by that number."""

    name: str
    number: Callable[[np.ndarray], np.ndarray]
    label: Callable[[int], str]
    has_whole_days: bool = False


def _written(seconds: float, form: str) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).strftime(form)


def _of_seconds(name: str, length: int, form: str, start: int = 0) -> Unit:
    return Unit(
        name,
        lambda times: (times - start) // length,
        lambda number: _written(number * length + start, form),
        length > DAY,
    )


def _of_months(name: str, length: int, label: Callable[[int, int], str]) -> Unit:
    """`label` takes the year of a period's start, and its month from 0."""
    return Unit(
        name,
        lambda times: (times.astype("M8[s]").astype("M8[M]").astype(int) + 1970 * 12) // length,
        lambda number: label(*divmod(number * length, 12)),
        True,
    )


def _of_numbers(step: float, are_whole: bool) -> Unit:
    def label(number: int) -> str:
        return f"{number * step:.15g} to {(number + 1) * step - are_whole:.15g}"

    return Unit("period", lambda times: np.floor(times / step + 1e-9), label)


#: The periods of dates, by name, shortest first. Weeks start on Monday.
CALENDAR = {
    unit.name: unit
    for unit in (
        _of_seconds("second", 1, "%Y-%m-%d %H:%M:%S"),
        _of_seconds("minute", 60, "%Y-%m-%d %H:%M"),
        _of_seconds("10 minutes", 600, "%Y-%m-%d %H:%M"),
        _of_seconds("hour", 3600, "%Y-%m-%d %H:%M"),
        _of_seconds("6 hours", 6 * 3600, "%Y-%m-%d %H:%M"),
        _of_seconds("day", DAY, "%Y-%m-%d"),
        _of_seconds("week", 7 * DAY, "%Y-%m-%d", start=4 * DAY),
        _of_months("month", 1, lambda year, month: f"{year}-{month + 1:02}"),
        _of_months("quarter", 3, lambda year, month: f"{year}-Q{month // 3 + 1}"),
        _of_months("year", 12, lambda year, _: str(year)),
        _of_months("5 years", 60, lambda year, _: f"{year} to {year + 4}"),
        _of_months("25 years", 300, lambda year, _: f"{year} to {year + 24}"),
    )
}


def unit_named(per: Any, is_dated: bool, are_whole: bool = True) -> Unit:
    """The period that a user asks for: one of the calendar's, or a step of numbered times."""
    text = str(per).strip().lower()
    if is_dated and text in _PERS:
        return CALENDAR[text]
    if not is_dated and re.fullmatch(r"\d{0,15}\.?\d{1,9}", text) and (step := float(text)):
        if step == 1 and are_whole:
            return Unit("period", np.floor, str)
        return _of_numbers(step, are_whole and not step % 1)
    needed = "a number above 0, such as 10, since the times are numbers"
    needed = f"{', '.join(_PERS[:-1])} or {_PERS[-1]}" if is_dated else needed
    raise InputError(f"{option('per', repr(per))} must be {needed}.")


@dataclass(frozen=True, eq=False)
class Clock:
    """Each row's time: seconds since 1970 if `is_dated`, or else any rising number."""

    times: np.ndarray
    is_dated: bool
    has_year: bool = True

    def take(self, rows: np.ndarray) -> "Clock":
        return replace(self, times=self.times[rows])

    def unit(self, per: Any) -> Unit:
        return unit_named(per, self.is_dated, not (self.times % 1).any())

    def periods(self, unit: Unit) -> tuple[list[str], np.ndarray]:
        """The names of the periods that have rows, in order, and each row's place among them."""
        numbers, codes = np.unique(unit.number(self.times), return_inverse=True)
        return [self.shown(unit.label(int(number))) for number in numbers], codes

    def shown(self, label: str) -> str:
        """Where the data has no year, none is written: 2000-03-05 becomes Mar 05."""
        if self.has_year:
            return label
        label = re.sub(r"^\d{4}-(\d\d)", lambda found: calendar.month_abbr[int(found[1])], label)
        return re.sub(r"^\d{4}-", "", label).replace("-", " ")

    def ends(self) -> tuple[str, str]:
        """The first and the last time, as they are written."""
        first, last = float(self.times.min()), float(self.times.max())
        if not self.is_dated:
            return f"{first:.10g}", f"{last:.10g}"
        shows_hours = last - first < _FEWEST_WHOLE_DAYS * DAY and (self.times % DAY).any()
        form = "%Y-%m-%d" + " %H:%M" * bool(shows_hours)
        return self.shown(_written(first, form)), self.shown(_written(last, form))

    def length(self, span: float) -> str:
        """A difference between two times, in words."""
        for name, seconds in _LENGTHS.items() if self.is_dated else ():
            if span % seconds == 0:
                return counted(int(span // seconds), name)
        return f"{span:.10g}" + " seconds" * self.is_dated

    def blocks(self, count: int = _BLOCKS) -> np.ndarray:
        """Each row's number among at most `count` stretches of time, of whole days if it can be."""
        days = self.times // DAY
        by_days = self.is_dated and len(np.unique(days)) >= _FEWEST_WHOLE_DAYS
        return _equal_blocks(days if by_days else self.times, count)

    def blocks_within(self, unit: Unit) -> np.ndarray:
        """The same for a few stretches of each period, numbered on from period to period."""
        periods, blocks = unit.number(self.times), np.empty(len(self.times), int)
        moments = self.times // DAY if unit.has_whole_days else self.times
        for place, period in enumerate(np.unique(periods)):
            rows = periods == period
            own = _equal_blocks(moments[rows], _BLOCKS_IN_A_PERIOD)
            blocks[rows] = place * _BLOCKS_IN_A_PERIOD + own
        return blocks

    def unit_for(self, wanted: float) -> Unit:
        """The unit that gives about so many periods with rows. Of equals, the longest."""
        distinct = np.unique(self.times)
        if len(distinct) == 1:
            return Unit("period", np.zeros_like, lambda _: self.ends()[0])

        def misfit(unit: Unit) -> tuple[bool, bool, float]:
            count = 1 + int(np.count_nonzero(np.diff(unit.number(distinct))))
            excess = math.log(count / wanted)  # thin periods are worse than few
            return count > MOST_PERIODS, count == 1, max(2 * excess, -excess)

        units = reversed(CALENDAR.values()) if self.is_dated else _numbered_units(distinct)
        return min(units, key=misfit)


def _numbered_units(distinct: np.ndarray) -> Iterator[Unit]:
    """Each time by itself, then round steps from long to short."""
    yield Unit("period", distinct.searchsorted, lambda number: f"{distinct[number]:.10g}")
    are_whole, top = not (distinct % 1).any(), math.floor(math.log10(np.ptp(distinct)))
    for step in (size * 10.0**power for power in range(top, top - 4, -1) for size in (5, 2, 1)):
        if step > 1 or not are_whole:
            yield _of_numbers(step, are_whole)


def _equal_blocks(moments: np.ndarray, count: int) -> np.ndarray:
    """About as many rows in each. Rows of one moment stay together."""
    _, places, sizes = np.unique(moments, return_inverse=True, return_counts=True)
    if len(sizes) <= count:
        return places
    return ((np.cumsum(sizes) - sizes) * count // len(moments))[places]
