"""Rows in time as plain arrays, and spans of time as people write them."""

import hashlib
import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import InputError, counted, option

#: The seconds in each unit of time.
UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_WRITTEN = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))\s*([wdhms]?)")


class Entities(NamedTuple):
    """One entity column: each row's position in the distinct `keys`, or -1 if it is missing."""

    codes: np.ndarray
    keys: Sequence[str]


@dataclass(frozen=True, eq=False)
class Events:
    """Rows in any order.

    `times` are seconds since 1970, or plain numbers. `numbers` has a column for each of the plan's
    numbers, with NaN for missing. `labels` are class codes, with -1 for not known. `row_hashes`
    are integers that tell apart rows which differ only in the table's other columns.
    """

    times: np.ndarray
    entities: Sequence[Entities]
    numbers: np.ndarray
    labels: np.ndarray
    row_hashes: np.ndarray | None = None

    def __post_init__(self) -> None:
        columns = [self.times, self.labels, *(entity.codes for entity in self.entities)]
        columns += [] if self.row_hashes is None else [self.row_hashes]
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
        hashes = None if self.row_hashes is None else self.row_hashes[rows]
        return Events(self.times[rows], entities, self.numbers[rows], self.labels[rows], hashes)

    def fingerprint(self, row: int) -> int:
        """The same for rows that are equal in all but their time and label, in any process."""
        keys = [str(keys[codes[row]]) if codes[row] >= 0 else None for codes, keys in self.entities]
        others = None if self.row_hashes is None else int(self.row_hashes[row])
        text = ascii((keys, (self.numbers[row] + 0.0).tolist(), others))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def parse_delay(delay: Any, is_dated: bool) -> float:
    """A label delay in the units of the times: seconds if they are dates."""
    given = option("label-delay", repr(delay))
    if isinstance(delay, np.timedelta64):  # months and years have no fixed length
        is_fixed = np.datetime_data(delay.dtype)[0] not in ("M", "Y")
        delay = delay.astype("timedelta64[us]").item() if is_fixed else None
    if isinstance(delay, timedelta):
        amount, unit = delay.total_seconds(), "s"
    elif isinstance(delay, numbers.Real) and not isinstance(delay, bool):
        amount, unit = float(delay), ""
    elif isinstance(delay, str) and (match := _WRITTEN.fullmatch(delay.strip())):
        amount, unit = float(match[1]), match[2]
    else:
        forms = "90s, 61m (minutes), 24h, 7d or 2w" if is_dated else "a number, such as 3"
        raise InputError(f"{given} is not a span of time. Write it as {forms}.")
    if not 0 <= amount < math.inf:
        raise InputError(f"{given} must be finite, and 0 or more.")
    if is_dated and amount and not unit:
        raise InputError(f"{given} needs a unit, as the times are dates: s, m, h, d or w.")
    if unit and amount and not is_dated:
        raise InputError(f"{given} has a unit, but the times are plain numbers. Give a number.")
    return amount * UNITS.get(unit, 1)


def format_span(span: float, is_dated: bool) -> str:
    """A span of time in the largest unit that fits it, to three figures: 90s is 1.5m."""
    if not is_dated:
        return f"{format_number(span)} time unit{'' if span == 1 else 's'}"
    unit = next((unit for unit in "dhm" if span >= UNITS[unit]), "s")
    return format_number(span / UNITS[unit]) + unit


def format_number(value: float) -> str:
    """Three figures, or all those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
