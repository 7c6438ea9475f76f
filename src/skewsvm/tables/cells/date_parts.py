"""Dates that are spread over several columns, such as year, month and day."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from skewsvm.tables.cells.dates import MONTH_NUMBERS
from skewsvm.tables.cells.numbers import parse_numbers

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
# Any date exists in a leap year.
_ANY_YEAR = 2000


def name_words(name: str) -> list[str]:
    """The lower-case words of `order_day`, `OrderDay` or `order day`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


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
    found = ({p: own[p] for p in ("year", "month", "day") if p in own} for own in dates.values())
    return [parts for parts in found if "month" in parts and len(parts) > 1]


def part_numbers(part: str, values: pl.Series) -> np.ndarray:
    """NaN where a cell is no such part. A month may be a name, and a year have two digits."""
    numbers = parse_numbers(values)[0]
    if part == "month" and not values.dtype.is_numeric():
        names = values.cast(pl.String).str.to_lowercase().str.strip_chars(" .")
        numbers = numbers.fill_null(names.replace_strict(MONTH_NUMBERS, default=None))
    found = numbers.to_numpy().astype(float)
    if part == "year":
        found = found + np.select([found < 0, found < 70, found < 100], [0, 2000, 1900])
    least, most = PARTS[part]
    return np.where((found >= least) & (found <= most) & (found % 1 == 0), found, np.nan)


def join_parts(parts: Mapping[str, pl.Series]) -> np.ndarray:
    """Seconds since 1970, and NaN where there is no such date. Without a year, all are of one."""
    numbers = {part: part_numbers(part, values) for part, values in parts.items()}
    year, month, day, hour, minute, second = (
        numbers.get(part, _ANY_YEAR if part == "year" else least)
        for part, (least, _) in PARTS.items()
    )
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(int)
    start, end = ((months + k).astype("M8[M]").astype("M8[D]").astype(int) for k in (0, 1))
    exists = (start + day <= end) & ~np.isnan(year + month)
    return np.where(exists, ((start + day - 1) * 24 + hour) * 3600 + minute * 60 + second, np.nan)
