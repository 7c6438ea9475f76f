"""One cell's number as people write it: decimal commas, digit groups, currency signs, brackets.

A cell is read in two ways at once, with a decimal point and with a decimal comma. Each reading is
NaN if the cell cannot be read so. They differ only for a cell such as 1,234.
"""

import re
import unicodedata
from math import isfinite, nan

Readings = tuple[float, float]

# These stand for "no value" among numbers, but can be categories among words.
NO_NUMBER = frozenset({"-", "--", "\u2013", "\u2014", ".", "None", "none", "NONE"})
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

_PLAIN = r"\d*({0}\d*)?([eE][-+]?\d+)?"
_WITH_POINT = re.compile(
    rf"-?({_PLAIN.format('[.]')}|([1-9]\d{{0,2}}(,\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d*)?)",
    re.A,
)
_WITH_COMMA = re.compile(rf"-?({_PLAIN.format(',')}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?)", re.A)
_CURRENCY = r"[$€£¥₹]|USD|EUR|GBP|CHF"
_DECORATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[\u2212\u2013]", "-"),
        (rf"^([-+(]?)\s*(?:{_CURRENCY})\s*", r"\1"),
        (rf"\s*(?:{_CURRENCY})(\)?)$", r"\1"),
        (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
        ("(?<=\\d)[ '\u2019](\\d{3})\\b", r"\1"),
        (r"^\+", ""),
    )
]
_DIGIT = re.compile(r"\d")
_WORD = re.compile(rf"(?!{_CURRENCY})[A-Za-z]")
_BOUND = re.compile(r"(?:[<>]=?|[\u2264\u2265\uff1c\uff1e])\s*(.+)|(.+)\+")
_CLOCK = re.compile(
    r"(?:([-+]?\d+) days?,?\s*)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"
)
_ISO_DURATION = re.compile(
    r"(-?)P(?:(-?\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?(?<=[DHMS])"
)
_TRUTHS = {"true": 1.0, "false": 0.0}


def read_numeral(text: str) -> Readings:
    """The readings of a trimmed cell that holds a number and nothing more."""
    if not text.strip("0123456789.,-"):  # The rest is for decorated numbers, and is slower.
        point, comma = _read_bare(text)
        if point == point or comma == comma or not text.endswith("-"):
            return point, comma
    if _WORD.match(text) or not _DIGIT.search(text):
        return nan, nan
    bare = unicodedata.normalize("NFKC", text.removesuffix("%").strip())
    for pattern, replacement in _DECORATIONS:
        bare = pattern.sub(replacement, bare)
    point, comma = _read_bare(bare)
    return (point / 100, comma / 100) if text.endswith("%") else (point, comma)


def _read_bare(text: str) -> Readings:
    return (
        _finite(text.replace(",", "")) if _WITH_POINT.fullmatch(text) else nan,
        _finite(text.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else nan,
    )


def _finite(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return nan
    return number if isfinite(number) else nan


def read_bound(text: str) -> Readings:
    """The limit of a reading past an instrument's range, such as >1000, <0.5 or 65+."""
    bound = _BOUND.fullmatch(text)
    return read_numeral(bound[1] or bound[2]) if bound else (nan, nan)


def read_duration(text: str) -> Readings:
    """The seconds in a duration as pandas, Python, a spreadsheet or ISO 8601 writes it."""
    if text and (clock := _CLOCK.fullmatch(text)):
        days, sign, *rest = clock.groups()
        seconds = _seconds(days) + (-1 if sign == "-" else 1) * _seconds(None, *rest)
    elif iso := _ISO_DURATION.fullmatch(text):
        seconds = (-1 if iso[1] else 1) * _seconds(*iso.groups()[1:])
    else:
        seconds = nan
    return seconds, seconds


def _seconds(*parts: str | None) -> float:
    units = (86_400, 3600, 60, 1)
    return sum(float(part or 0) * unit for part, unit in zip(parts, units, strict=False))


def read_number(text: str) -> Readings:
    """The readings of a cell of a column that is known to hold numbers, in any of their forms."""
    for read in (read_numeral, read_bound, read_duration):
        point, comma = read(text)
        if point == point or comma == comma:
            return point, comma
    truth = _TRUTHS.get(text.lower(), nan)
    return truth, truth
