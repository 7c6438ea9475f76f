"""Factors: the ways to give each row of a column one of a few whole-number codes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import TypeAlias

import numpy as np

from skewsvm.core.forms import Record, require, require_floats
from skewsvm.errors import counted
from skewsvm.tables.parsed import Coded, Columns

#: For each part of a date: how many values it takes, and the days after which it repeats.
DATE_PARTS = {"hour": (24, 1), "weekday": (7, 7), "day": (31, 31), "month": (12, 365)}
DAY = 86_400


@dataclass(frozen=True, eq=False)
class Levels(Record):
    """A category's position in `levels`, where None is missing. An unseen one has the last code."""

    source: str
    levels: tuple[str | None, ...]

    def __post_init__(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a level is listed twice")

    @property
    def name(self) -> str:
        return self.source

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    @property
    def use(self) -> str:
        return f"target encoding of {counted(len(self.levels), 'level')}"

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def codes(self, columns: Columns) -> np.ndarray:
        values = columns[self.source]
        if isinstance(values, Coded):
            return self._find(values.distinct.values)[values.codes]
        return self._find(values)

    def _find(self, keys: np.ndarray) -> np.ndarray:
        found = map(self._positions.get, keys.tolist(), repeat(len(self.levels)))
        return np.fromiter(found, np.intp, len(keys))


@dataclass(frozen=True, eq=False)
class Bins(Record):
    """How many of `edges` lie below a number. A missing one gets the last code."""

    source: str
    edges: np.ndarray

    use = "each value's class rate"

    def __post_init__(self) -> None:
        require_floats(self.edges, (self.edges.size,), "the edges of bins")
        require((self.edges[1:] >= self.edges[:-1]).all(), "the edges of bins must rise")

    @property
    def name(self) -> str:
        return self.source

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _closed(self) -> np.ndarray:
        return np.append(self.edges, np.inf)  # only NaN sorts after this

    def codes(self, columns: Columns) -> np.ndarray:
        values: np.ndarray = columns[self.source]
        return self._closed.searchsorted(values)


@dataclass(frozen=True, eq=False)
class DatePart:
    """One of `DATE_PARTS`, from 0; weeks start on Monday. A missing date gets the last code."""

    source: str
    part: str

    def __post_init__(self) -> None:
        require(self.part in DATE_PARTS, "a date has no such part")

    @property
    def name(self) -> str:
        return f"{self.source} {self.part}"

    @property
    def size(self) -> int:
        return DATE_PARTS[self.part][0] + 1

    @property
    def use(self) -> str:
        return f"its {self.part}"

    def codes(self, columns: Columns) -> np.ndarray:
        values = columns[self.source]
        missing = np.isnan(values)
        codes = self._part(np.floor(np.where(missing, 0.0, values)).astype(np.int64))
        codes[missing] = self.size - 1
        return codes

    def _part(self, seconds: np.ndarray) -> np.ndarray:
        if self.part == "hour":
            return seconds // 3600 % 24
        days = seconds // DAY
        if self.part == "weekday":
            return (days + 3) % 7  # 1970 began on a Thursday
        months = days.view("M8[D]").astype("M8[M]")
        if self.part == "month":
            return months.view(np.int64) % 12
        return days - months.astype("M8[D]").view(np.int64)


@dataclass(frozen=True, eq=False)
class Seconds:
    """A date's whole seconds since 1970. A missing one gets `size`, which no date reaches."""

    source: str

    size = 2**50

    def codes(self, columns: Columns) -> np.ndarray:
        return np.floor(np.nan_to_num(columns[self.source], nan=self.size)).astype(np.int64)


Factor: TypeAlias = Levels | Bins | DatePart


def crossing_name(factors: tuple[Factor, ...]) -> str:
    return " x ".join(factor.name for factor in factors)
