"""From a category's cells to its levels: the rules of `tables/cells/spelling.py`, as a graph.

A key is in Unicode's form NFKC, in lower case and without spaces. ONNX can neither normalise
nor take a string apart, so each replacement costs nodes, and only the likely ones are made.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from skewsvm.export import strings
from skewsvm.export.graph import ML_DOMAIN, Tensor, stack
from skewsvm.export.strings import any_of, is_one_of, literal, matches, partition, rewrite
from skewsvm.tables.cells.numbers import read_numeral
from skewsvm.tables.cells.spelling import MISSING, PADDING, KnownLevels, merged_key, spelling_key
from skewsvm.tables.cells.text import quoted

_RARE_SPACES = [c for c in map(chr, range(0x3001)) if c.isspace() and c != " "]

_LAST_CHANGED = 0x2FFFF
# Characters that have a plainer form and are common in tables: Latin-1's, the ellipsis, the
# hyphen that does not break, subscripts, and the signs for Celsius, number, trade mark and ohm.
_COMMON = {*map(chr, range(0x100)), *"\u2026\u2011\u2082\u2083\u2103\u2116\u2122\u2126\u0130"}
_EAST_ASIAN_WIDTHS = range(0xFF00, 0xFFF0)
# What the rules for numbers, truth values and quotes look for, besides the levels themselves.
_ALWAYS_READ = "0123456789+-.,:' true false none"
_FINAL_SIGMA, _SIGMA = "\u03c2", "\u03c3"
_INVISIBLE = [c for c in PADDING if not c.isspace()]
_DAY = r"\d{4}-\d\d-\d\d"
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?")

LevelKeys = Sequence[str | None]


class Spellings(NamedTuple):
    """What the rules make of each cell, whatever its column's levels."""

    cells: Tensor
    is_missing: Tensor
    is_marker: Tensor  # one of the user's own for a missing value
    key: Tensor  # `spelling_key`
    merged: Tensor  # `merged_key`, but for the spellings that a lookup can list
    is_doubtful: Tensor  # it holds a character that the graph should have replaced and cannot


def level_codes(
    columns: Mapping[str, Tensor], levels: Mapping[str, LevelKeys], markers: Sequence[str]
) -> dict[str, Tensor]:
    """Each cell's position among its column's levels, or their number if it is unseen."""
    # The rules take many nodes, so the distinct cells of all columns go through them together.
    table = stack(columns.values(), axis=0)
    cells = table.op("Reshape", [-1]).op("Concat", [""], axis=0)  # never empty
    distinct, _, places, _ = table.graph.add_several("Unique", 4, cells)
    places = places.slice(0, -1).op("Reshape", table.op("Shape"), allowzero=1)
    spellings = _spell(distinct, [key for name in columns for key in levels[name] if key], markers)
    codes = {}
    for j, name in enumerate(columns):
        own = places.take(j)
        codes[name] = _find(name, Spellings(*(part.take(own) for part in spellings)), levels[name])
    return codes


def without_gaps(texts: Tensor, markers: Sequence[str]) -> Tensor:
    """Free text, with an empty string for each cell that stands for a missing one."""
    is_gap = is_one_of(texts, {*MISSING, *markers})
    if numbers := [spelling_key(m) for m in markers if np.isfinite(read_numeral(m)[0])]:
        # A number has many spellings. The rules for those are slow, so sentences skip them.
        numerals = matches(texts, r"[^a-df-zA-DF-Z]{1,60}").where(texts, "x")
        is_gap |= _spell(numerals, numbers, markers).is_marker
    return is_gap.where("", texts)


def _spell(distinct: Tensor, keys: Sequence[str], markers: Sequence[str]) -> Spellings:
    replacements, doubtful = _plan_replacements(keys)
    key = strings.lower_ascii(distinct)
    # Spaces go last, as one may keep an accent from its letter. The common one has a quick pass.
    for step in (replacements, dict.fromkeys(_RARE_SPACES, ""), {" ": ""}):
        key = strings.replace_all(key, step)
    key = _whole(_without_exponent(_trimmed(key), keys))
    numbers = {spelling_key(m): 0 for m in markers if np.isfinite(read_numeral(m)[0])}
    return Spellings(
        distinct,
        is_one_of(distinct, MISSING),
        is_one_of(distinct, {"", *markers}) | (strings.positions(key, numbers) >= 0),
        key,
        _merged(key),
        matches(key, f".*{any_of(doubtful)}.*"),
    )


def _trimmed(keys: Tensor) -> Tensor:
    """Without invisible characters at either end, and then without quotes."""

    def strip(chosen: Tensor) -> Tensor:
        for c in _INVISIBLE:
            starts, ends = (matches(chosen, p) for p in (f"{literal(c)}.*", f".*{literal(c)}"))
            shorter = ends.where(strings.drop_last(chosen, c), chosen)
            chosen = starts.where(partition(chosen, c)[1], shorter)
        return chosen

    keys = rewrite(keys, f"{any_of(_INVISIBLE)}.*|.*{any_of(_INVISIBLE)}", strip)
    return rewrite(keys, "'.*'", lambda c: strings.drop_last(partition(c, "'")[1], "'"), once=True)


def _without_exponent(cells: Tensor, keys: Sequence[str]) -> Tensor:
    """1.5e+03 as 1500, if that is a level."""
    numbers = np.unique([float(key) for key in keys if _NUMBER.fullmatch(key)])
    if not len(numbers):
        return cells
    spelled = [spelling_key(f"{number:.17e}") for number in numbers]

    def respell(chosen: Tensor) -> Tensor:
        entries = {"keys_tensor": numbers, "values_strings": spelled, "default_string": ""}
        found = chosen.cast(float).op("LabelEncoder", domain=ML_DOMAIN, **entries)
        return found.equals("").where(chosen, found)

    return rewrite(cells, r"-?\d\.\d+e[-+]0*[12]?\d?\d", respell, once=True)


def _whole(keys: Tensor) -> Tensor:
    """+7 and 7.0 as 7."""

    def digits(chosen: Tensor) -> Tensor:
        return strings.replace_first(partition(partition(chosen, ".")[0], ",")[0], "+")

    return rewrite(keys, r"\+?-?\d+(?:,00?|\.0+)|\+-?\d+", digits, once=True)


def _merged(keys: Tensor) -> Tensor:
    keys = rewrite(keys, r"0\d+", partial(strings.replace_first, old="0"))
    moment = rf"{_DAY}t?\d\d:\d\d:\d\d(?:\.0+)?"
    return rewrite(keys, moment, lambda c: strings.replace_first(partition(c, ".")[0], "t"), True)


def _find(name: str, cells: Spellings, levels: LevelKeys) -> Tensor:
    known, unseen = KnownLevels(levels), len(levels)
    code_of = {level: code for code, level in enumerate(levels)}
    missing = code_of.get(known.key(""), unseen)
    if known.is_exact:
        codes = strings.positions(cells.cells, {k[1:-1]: code for k, code in code_of.items() if k})
        return cells.is_marker.where(
            missing, (codes < 0).where(cells.is_missing.where(missing, unseen), codes)
        )
    exact = {one_sigma(level): code for level, code in code_of.items() if level is not None}
    merged = {merged_key(level): code_of[level] for level in reversed(levels) if level}
    days = [day + "00:00:00" for day in merged if re.fullmatch(_DAY, day)]
    merged |= {s: code_of.get(known.key(s), unseen) for s in ("true", "false", "none", *days)}
    codes = strings.positions(cells.key, exact)
    # Only a key that differs from its level's, or from the cell's own, can be found this way.
    others = {key: code for key, code in merged.items() if key not in exact or key[:1].isdigit()}
    codes = (codes < 0).where(strings.positions(cells.merged, others), codes)
    codes = cells.is_missing.where(missing, codes)
    for marker in sorted(MISSING):
        if known.key(marker) != known.key(""):  # a declared level, such as the region NA
            codes = is_one_of(cells.cells, [marker]).where(code_of[known.key(marker)], codes)
    codes = cells.is_marker.where(missing, codes)
    message = (
        f"Column {quoted(name)} holds a rare character that may hide a known level. Normalise its "
        "text to Unicode's form NFKC first."
    )
    return (codes < 0).where(unseen, codes).unless((codes < 0) & cells.is_doubtful, message)


def _plan_replacements(keys: Iterable[str]) -> tuple[dict[str, str], set[str]]:
    """The replacements to make, and the other characters that might hide one of these keys."""
    text = one_sigma(" ".join(keys))
    pairs = _compositions(set(text))
    parts = {part for letter in set(text) for part in _loose_parts(letter)}
    known = " ".join([text, _ALWAYS_READ, *pairs, *parts])
    alphabet, is_east_asian = set(known), any(c >= "\u3000" for c in text)
    changes = {
        old: new for old, new in _changes().items() if alphabet.issuperset(new) and new in known
    }
    made = {
        old: new
        for old, new in changes.items()
        if old in _COMMON
        or unicodedata.is_normalized("NFKC", old)  # a capital
        or (is_east_asian and ord(old) in _EAST_ASIAN_WIDTHS)
    }
    return made | pairs, (changes.keys() - made.keys()) | parts


@cache
def _changes() -> dict[str, str]:
    """Every character that a key spells otherwise, but for spaces and ASCII's capitals."""
    changes = {}
    for old in map(chr, range(_LAST_CHANGED + 1)):
        new = one_sigma("".join(unicodedata.normalize("NFKC", old).lower().split()))
        if new != old and not old.isspace() and not "A" <= old <= "Z":
            changes[old] = new
    return changes


def _loose_parts(letter: str) -> list[str]:
    """Parts that no pair joins up: a Korean syllable's, and accents that may come in any order."""
    parts = unicodedata.normalize("NFD", letter)[1:]
    if not unicodedata.decomposition(letter):
        return list(parts)
    return [part for part in parts if len(parts) > 1 and unicodedata.combining(part)]


def _compositions(letters: set[str]) -> dict[str, str]:
    """For each accented letter, the letter and the accent that macOS may write in its place."""
    pairs, waiting = {}, sorted(letters)
    while waiting:
        letter = waiting.pop()
        codes = unicodedata.decomposition(letter).split()
        if len(codes) == 2 and not codes[0].startswith("<"):
            pair = "".join(chr(int(code, 16)) for code in codes)
            pairs[pair] = letter
            waiting.append(pair[0])
    return pairs


def one_sigma(key: str) -> str:
    """A capital sigma's lower case depends on its place in the word, which the graph cannot see."""
    return key.replace(_FINAL_SIGMA, _SIGMA)
