"""Rows in time as plain arrays, and spans of time as people write them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import InputError, counted
from skewsvm.tables.cells.delays import UNITS
from skewsvm.tables.parsed import cell_of


class Entities(NamedTuple):
    """One entity column: each row's position in the distinct `keys`, or -1 if it is missing."""

    codes: np.ndarray
    keys: Sequence[str]


@dataclass(frozen=True, eq=False)
class Events:
    """Rows in any order.

    `times` are seconds since 1970, or plain numbers. `numbers` has a column for each of the plan's
    numbers, with NaN for missing. `labels` are class codes, with -1 for not known. `others`
    are the table's other parsed columns, which only tell a repeated row from a new one.
    """

    times: np.ndarray
    entities: Sequence[Entities]
    numbers: np.ndarray
    labels: np.ndarray
    others: Sequence[Any] = ()

    def __post_init__(self) -> None:
        columns = [self.times, self.labels, *(entity.codes for entity in self.entities)]
        rows = self.numbers.shape[:1]
        if self.numbers.ndim != 2 or any(column.shape != rows for column in columns):
            raise InputError("Times, entities, numbers and labels must have one value a row.")
        if untimed := len(self) - int(np.count_nonzero(np.isfinite(self.times))):
            raise InputError(f"History needs every row's time; {counted(untimed, 'row')} had none.")

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Any) -> "Events":
        """The rows at these positions, in this slice or under this mask."""
        entities = [Entities(codes[rows], keys) for codes, keys in self.entities]
        others = [column[rows] for column in self.others]
        return Events(self.times[rows], entities, self.numbers[rows], self.labels[rows], others)

    def fingerprint(self, row: int) -> int:
        """The same for rows that are equal in all but their time and label, in any process."""
        keys = [str(keys[codes[row]]) if codes[row] >= 0 else None for codes, keys in self.entities]
        others = [str(cell_of(column, row)) for column in self.others]
        text = ascii((keys, (self.numbers[row] + 0.0).tolist(), others))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def format_span(span: float, is_dated: bool) -> str:
    """A span of time in the largest unit that fits it, to three figures: 90s is 1.5m."""
    if not is_dated:
        return f"{format_number(span)} time unit{'' if span == 1 else 's'}"
    unit = next((unit for unit in "dhm" if span >= UNITS[unit]), "s")
    return format_number(span / UNITS[unit]) + unit


def format_number(value: float) -> str:
    """Three figures, or all those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
