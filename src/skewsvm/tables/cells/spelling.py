"""One cell at a time, in plain Python: what is missing, and when two spellings are one value.

Whole columns apply these rules to their distinct values, so training and scoring cannot disagree.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

# "None" and "Na" are left alone: they are common as a category and as sodium.
MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "NaN", "nan", "NAN", "NaT", r"\N"}
    | {"null", "Null", "NULL", "<null>", "<NULL>", "<NA>", "(null)"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"

_EXPONENT = re.compile(r"-?[0-9]\.[0-9]+e[-+][0-9]+")
_WHOLE = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2}|\.0+)?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)t?(\d\d:\d\d:\d\d)(?:\.0+)?")
_CODE = re.compile(r"\S*\d\S*")
_TRUTHS = {"true": "1", "false": "0"}


def cell_text(value: Any) -> str:
    """Any value as a file would hold it, without the spaces and single quotes round it."""
    if value is None:
        return ""
    text = str(value)
    if "e" in text and isinstance(value, float | np.floating):
        text = _float_text(float(text))
    text = text.strip(PADDING)
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


def _float_text(number: float) -> str:
    """As Polars writes it, which is how the levels in model files are spelled."""
    if 1e-5 <= abs(number) < 1e-4:
        return np.format_float_positional(number)
    return repr(number).replace("e-0", "e-")


def spelling_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a final ".0"."""
    key = "".join(unicodedata.normalize("NFKC", text).lower().split())
    if not key[-1:].isdigit() or key.isdigit():
        return key
    if _EXPONENT.fullmatch(key):  # as numpy.savetxt writes labels
        key = _float_text(float(key))
    whole = _WHOLE.fullmatch(key)
    return whole[1] if whole else key


def merged_key(key: str) -> str:
    """From a `spelling_key`, one that also ignores what a change of type does to a value.

    That turns True into 1 and the code 07301 into 7301, and gives a date the time 00:00:00.
    """
    if key.isdecimal():
        return key.lstrip("0") or "0"
    if ":" in key and (moment := _MOMENT.fullmatch(key)):
        return (moment[1] + moment[2]).removesuffix("00:00:00")
    return _TRUTHS.get(key, key)


def value_key(value: Any, declared: bool = False) -> str | None:
    """The key of a label, level or group; None if it is missing.

    A `declared` level counts even if it reads like a marker for missing, as the region NA does.
    It gets its `exact_key`.
    """
    text = cell_text(value)
    if text in MISSING:
        return exact_key(text) if declared and text else None
    return merged_key(spelling_key(text))


def exact_key(text: str) -> str:
    """For a level that is kept as it is written. It is in quotes, which no other key keeps."""
    return f"'{text}'"


def differ_by_slip(spellings: Iterable[str]) -> bool:
    """Whether texts of one key are plainly one value: Paris and PARIS, but not aBc and AbC."""
    odd = {t for t in spellings if t not in (t.lower(), t.upper(), t.title(), t.capitalize())}
    return len({"".join(t.split()) for t in odd}) < 2 and not any(map(_CODE.fullmatch, odd))


class KnownLevels:
    """The level of a trained column that a later cell means. None among the levels is missing.

    The levels of a model from release 0.1.0 are spelling keys, so an exact one comes first.
    """

    def __init__(self, levels: Iterable[str | None]) -> None:
        self.levels = dict.fromkeys(levels)
        self.is_exact = not MISSING.issuperset(
            k[1:-1] for k in self.levels if k and k[0] == k[-1] == "'"
        )
        self._merged = {merged_key(level): level for level in reversed(self.levels) if level}
        # pandas reads the word None as missing, and Python writes missing as that word.
        self._missing = "none" if "none" in self.levels and None not in self.levels else None
        self._seen: dict[str, str] = {}

    def key(self, text: str) -> str | None:
        """For a trimmed cell. If it is no known level, its own key."""
        if (key := self._seen.get(text)) is None:
            key = self._work_out(text)
            if key and key in self.levels and len(self._seen) < 2 * len(self.levels):
                self._seen[text] = key
        return key

    def _work_out(self, text: str) -> str | None:
        if text in MISSING:
            declared = value_key(text, declared=True)
            return declared if declared and declared in self.levels else self._missing
        key = exact_key(text) if self.is_exact else spelling_key(text)
        if self.is_exact or key in self.levels:
            return key
        key = merged_key(key)
        return None if key == "none" else self._merged.get(key, key)
