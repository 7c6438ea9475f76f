"""Dates that are spread over several columns, such as year, month and day.

As a table's time they are joined into one more column, whose name is theirs with commas between.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.tables.batch import Cells, as_floats, factorize
from skewsvm.tables.cells.dates import MONTH_NUMBERS
from skewsvm.tables.cells.numbers import read_numeral
from skewsvm.tables.cells.spelling import cell_text
from skewsvm.tables.cells.text import listed, match_name, quoted
from skewsvm.tables.table import Table

#: Each part's least and greatest value, from the longest part to the shortest.
PARTS = {
    "year": (1000, 9999),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 23),
    "minute": (0, 59),
    "second": (0, 59),
}
_SHORT = {"yr": "year", "yyyy": "year", "mon": "month", "mo": "month", "mnth": "month"}
_SHORT |= {"dom": "day", "dd": "day", "hr": "hour", "min": "minute", "sec": "second"}
#: For dates without a year. Any day exists in a leap year.
ANY_YEAR = 2000


def name_words(name: str) -> list[str]:
    """The lower-case words of `order_day`, `OrderDay` or `order day`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(256)
def part_named(name: str) -> tuple[str, str] | None:
    """The part of a date that a column's name says it holds, and the rest of that name."""
    text = re.sub(r"day ?of ?month", "day", " ".join(name_words(name)))
    words = [_SHORT.get(word, word) for word in text.split()]
    parts = [word for word in words if word in PARTS]
    return (parts[0], " ".join(w for w in words if w not in PARTS)) if len(parts) == 1 else None


def find_parts(names: Iterable[str]) -> list[dict[str, str]]:
    """For each date that these columns seem to spell out, its year, month and day columns."""
    dates = defaultdict[str, dict[str, str]](dict)
    for name in names:
        if named := part_named(name):
            dates[named[1]].setdefault(named[0], name)
    found = ({p: own[p] for p in list(PARTS)[:3] if p in own} for own in dates.values())
    return [parts for parts in found if "month" in parts and len(parts) > 1]


def time_name(time: Any) -> str:
    """Of one column, or of a list of them."""
    return ",".join(map(str, time)) if isinstance(time, list | tuple) else str(time)


def parts_of(name: str, columns: Collection[str]) -> dict[str, str]:
    """If `name` is that of a time joined from these columns, each part's column; else nothing."""
    names = name.split(",")
    if len(names) == 1 or name in columns or not all(own in columns for own in names):
        return {}
    return _assign(names)


def _assign(names: Sequence[str]) -> dict[str, str]:
    """By their names if each says what it is, and else from the year down."""
    said = [named[0] if (named := part_named(name)) else None for name in names]
    parts = [part for part in PARTS if part in said]
    if len(parts) < len(names):
        parts = list(PARTS)[int(said[0] == "month") :][: len(names)]
        fits = all(own in (None, part) for own, part in zip(said, parts, strict=False))
        said = [*parts] * fits
    start = list(PARTS).index(parts[0])
    if len(said) < len(names) or start > 1 or parts != list(PARTS)[start : start + len(parts)]:
        raise InputError(
            f"{option('time').rstrip('=')} names {listed(names, 7)}. Several columns must be a "
            "date's year, month, day, hour, minute and second, in that order; the year, and any "
            "at the end, may be left out."
        )
    return {part: names[said.index(part)] for part in parts}


def with_joined_time(table: Table, time: Any) -> tuple[Table, Any, dict[str, str]]:
    """The table, the time's column and its parts' columns. A time of one column has no parts."""
    if not isinstance(time, str) or "," not in time or match_name(time, table.frame.columns):
        return table, time, {}
    names = [
        table.find_column(part.strip(), option("time").rstrip("=")) for part in time.split(",")
    ]
    parts, name = _assign(names), ",".join(names)
    moments = join_parts({part: table.plain(column) for part, column in parts.items()})
    frame = table.frame.with_columns(pl.Series(name, as_moments(moments)))
    return replace(table, frame=frame), name, parts


def refuse_bad_parts(table: Table, name: str) -> None:
    parts = parts_of(name, set(table.frame.columns) - {name})
    if parts and table.frame[name].has_nulls():
        row = table.frame[name].is_null().arg_true()[0]
        cells = ((part, table.frame[column][row]) for part, column in parts.items())
        found = ", ".join(f"{p} {'empty' if c is None else quoted(c)}" for p, c in cells)
        raise InputError(
            f"The time {quoted(name)} is no date on {table.place(row)}: {found}."
            " Every row needs one."
        )


def as_moments(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1000).astype("M8[ms]")


def _part_numbers(part: str, cells: Cells) -> np.ndarray:
    """NaN where a cell is no such part. A month may be a name, and a year have two digits."""
    found = as_floats(cells)
    if found is None:
        values, codes = factorize(cells, part)
        words = MONTH_NUMBERS if part == "month" else {}
        texts = (cell_text(value).lower().rstrip(".") for value in values)
        found = np.array([words.get(text) or read_numeral(text)[0] for text in texts], float)
        found = found if codes is None else found[codes]
    if part == "year":
        found = found + 1900 * (found < 100) + 100 * (found < 70)
    least, most = PARTS[part]
    is_whole = (found == np.floor(found)) | (part == "second")
    return np.where((found >= least) & (found < most + 1) & is_whole, found, np.nan)


def join_parts(parts: Mapping[str, Cells]) -> np.ndarray:
    """Seconds since 1970, and NaN where there is no such date. Without a year, all are of one."""
    numbers = {part: _part_numbers(part, values) for part, values in parts.items()}
    year, month, day, hour, minute, second = (
        numbers.get(part, ANY_YEAR if part == "year" else least)
        for part, (least, _) in PARTS.items()
    )
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(int)
    start, end = ((months + k).astype("M8[M]").astype("M8[D]").astype(int) for k in (0, 1))
    exists = (start + day <= end) & ~np.isnan(year + month)
    return np.where(exists, ((start + day - 1) * 24 + hour) * 3600 + minute * 60 + second, np.nan)
