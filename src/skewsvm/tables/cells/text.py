"""Columns of text, and their names. `spelling.py` has the rules for each cell."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from skewsvm.tables.cells.spelling import (
    MISSING,
    PADDING,
    cell_text,
    differ_by_slip,
    exact_key,
    value_key,
)


def trim(cells: pl.Series) -> pl.Series:
    """Remove the spaces and the single quotes round each cell."""
    cells = cells.str.strip_chars(PADDING)
    if cells.str.starts_with("'").any():
        cells = cells.str.replace(r"^'\s*(.*?)\s*'$", "${1}")
    return cells


def blank_missing(cells: pl.Series, markers: Iterable[str] = ()) -> pl.Series:
    """Turn each marker for a missing value into null."""
    missing = cells.is_in([*MISSING, *markers]).fill_null(False)
    return cells.set(missing, None) if missing.any() else cells


def marker_spellings(markers: Sequence[str], decimal: str | None) -> list[str]:
    """The markers, and each that is a number as a column of decimals writes it: -999.00."""
    spellings = list(markers)
    for marker in filter(re.compile(r"-?[0-9]+([.,][0-9]+)?").fullmatch, markers):
        whole, _, fraction = marker.replace(decimal or ".", ".").partition(".")
        fraction = fraction.rstrip("0")
        spellings += [whole] * (not fraction)
        spellings += [f"{whole}{decimal or '.'}{fraction:0<{n}}" for n in range(1, 17)]
    return spellings


def is_nested(values: pl.Series) -> bool:
    """Whether the cells hold lists, records or bytes, which have no text."""
    return values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object)


def zone_of(values: Any) -> Any:
    """The time zone of a pandas or Polars column, if it has one."""
    dtype = getattr(values, "dtype", None)
    return getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)


def without_zone(values: pl.Series) -> pl.Series:
    """Times as levels and in output are written in UTC, with no offset."""
    return values.dt.replace_time_zone(None) if zone_of(values) else values


def as_text(values: pl.Series) -> pl.Series:
    """Any column as trimmed strings, with null for missing."""
    return blank_missing(trim(values.cast(pl.String)))


def value_keys(values: pl.Series) -> pl.Series:
    """The `value_key` of each cell, unless that would merge values that may truly differ.

    Then all get their `exact_key`. The levels of an Enum or a Categorical are declared to differ.
    """
    text = without_zone(values).cast(pl.String)
    if values.dtype.is_integer():
        return text
    distinct = text.drop_nulls().unique()
    cells = distinct.to_list()
    keys = [value_key(cell, declared=values.dtype == pl.Enum) for cell in cells]
    if len(set(keys)) < len(keys):
        spellings: dict[str | None, set[str]] = {}
        for key, cell in zip(keys, cells, strict=True):
            spellings.setdefault(key, set()).add(cell_text(cell))
        merged = [alike for key, alike in spellings.items() if key and len(alike) > 1]
        is_declared = values.dtype in (pl.Enum, pl.Categorical)
        if merged and (is_declared or not all(map(differ_by_slip, merged))):
            keys = [key and exact_key(cell_text(c)) for key, c in zip(keys, cells, strict=True)]
    return text.replace(distinct, pl.Series(keys, dtype=pl.String))


def stems(keys: pl.Series) -> pl.Series:
    return keys.str.strip_chars_end(".!,;")


def punctuation_twins(text: pl.Series, keys: pl.Series) -> list[str]:
    """An example of values that differ only in the punctuation at their end, if there is one."""
    first = keys.is_first_distinct() & keys.is_not_null()
    text, found = text.filter(first), stems(keys.filter(first))
    repeated = found.filter(found.is_duplicated())
    return text.filter(found == repeated[0]).to_list() if len(repeated) else []


def name_key(name: str) -> str:
    key = re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
    return key[:-2] if key.endswith(".0") and key[:-2].isdecimal() else key


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Pair wanted names with those present: exactly, else ignoring case and spacing."""
    present = set(names)
    pairs = {name: name for name in wanted if name in present}
    if len(pairs) < len(wanted):
        spare: dict[str, list[str]] = {}
        for name in present - pairs.keys():
            spare.setdefault(name_key(name), []).append(name)
        for name in wanted:
            if name not in pairs and len(spare.get(name_key(name), ())) == 1:
                pairs[name] = spare.pop(name_key(name))[0]
    return pairs


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    return match_names([wanted], names).get(wanted)


def positional_name(position: int) -> str:
    return f"column_{position + 1}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Name blank columns by their position, and number the repeats of a name."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names):
        name = " ".join(given.split()) or positional_name(position)
        if name == "*" or name[0] + name[-1] == "^$":  # Polars would take it for a pattern.
            name = f"({name})"
        while name in taken:
            name = f"{name}_{position + 1}"
        taken[name] = None
    return list(taken)


def quoted(value: object) -> str:
    """A user's value, short and without control characters, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 8) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def other_spellings(text: pl.Series, keys: pl.Series) -> str:
    """The end of a sentence on the spellings that were taken as one, or "" if none were."""
    pairs = pl.DataFrame({"text": text, "key": keys}).drop_nulls().unique(maintain_order=True)
    repeated = pairs.filter(pl.col("key").is_duplicated())
    if repeated.is_empty():
        return ""
    example = repeated.filter(pl.col("key") == repeated["key"][0])["text"]
    return f"values that differ only in spelling count as one, such as {listed(example, 3)}."
