"""What is said of a column: how it was read in training, and how later rows differ."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from skewsvm.tables.cells.text import quoted


@dataclass(frozen=True)
class Column:
    """How one column was read.

    `kind` is a `Kind.stored_name` for a feature; "identifier", "constant", "empty" or "nested"
    for one that a rule left out; or a role, such as "target" or "dropped". A "date" with no
    `date_format` was left out too.
    """

    name: str
    kind: str
    missing: int
    action: str
    summary: str = ""  # its range, or its first few levels
    date_format: str = ""  # what `read_date` needs to read later rows alike
    zoned: bool | None = None  # whether its times had a zone; None if that is not known
    direction: int = 0  # 1 or -1 if the rare class's probability may only rise, or fall, with it
    order: tuple[str, ...] = ()  # the levels of a category that has a direction, from the lowest


@dataclass(frozen=True)
class Reading:
    column: Column
    values: pl.Series | None = None  # floats, strings or datetimes; None when it is left out
    notes: tuple[str, ...] = ()


def left_out(values: pl.Series, kind: str, reason: str) -> Reading:
    column = Column(values.name, kind, values.null_count(), f"left out: {reason}")
    return Reading(column, notes=(f"Column {quoted(values.name)} was left out: {reason}.",))


class Change(NamedTuple):
    """`column` is "(table)" for what concerns no single column."""

    column: str
    kind: str
    serious: bool
    message: str
