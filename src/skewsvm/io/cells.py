"""Text in cells: what is missing, and when two spellings mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

# "None" and "Na" are left alone: they are common as a category and as sodium.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "NaN", "nan", "NAN", "NaT", r"\N"}
    | {"null", "Null", "NULL", "<null>", "<NULL>", "<NA>", "(null)"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"


def trim(cells: pl.Series) -> pl.Series:
    """Remove the spaces and the single quotes round each cell."""
    cells = cells.str.strip_chars(_PADDING)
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


def as_text(values: pl.Series) -> pl.Series:
    """Any column as trimmed strings, with null for missing."""
    return blank_missing(trim(values.cast(pl.String)))


def value_keys(values: pl.Series) -> pl.Series:
    """Keys that are equal for values that differ only in case, spacing or a final ".0"."""
    text = values.cast(pl.String)
    distinct = text.drop_nulls().unique()
    keys = as_text(distinct).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", "")
    exponent = keys.str.contains(r"^-?[0-9]\.[0-9]+e[-+][0-9]+$").fill_null(False)
    if exponent.any():  # as numpy.savetxt writes labels
        keys = keys.cast(pl.Float64, strict=False).cast(pl.String).zip_with(exponent, keys)
    keys = keys.str.replace(r"^\+?(-?\d+)(?:[.,]0{1,2}|\.0+)?$", "${1}")
    return text.replace(distinct, keys)


def value_key(value: object) -> str | None:
    return value_keys(pl.Series([str(value)]))[0]


def stems(keys: pl.Series) -> pl.Series:
    return keys.str.strip_chars_end(".!,;")


def punctuation_twins(text: pl.Series, keys: pl.Series) -> list[str]:
    """An example of values that differ only in the punctuation at their end, if there is one."""
    first = keys.is_first_distinct() & keys.is_not_null()
    text, found = text.filter(first), stems(keys.filter(first))
    repeated = found.filter(found.is_duplicated())
    return text.filter(found == repeated[0]).to_list() if len(repeated) else []


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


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
