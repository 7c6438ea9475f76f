"""Which characters beyond plain ASCII a graph must replace to arrive at a model's level keys.

A key is in Unicode's form NFKC, in lower case and without spaces. ONNX can neither normalise
nor take a string apart, so each replacement costs nodes, and only the likely ones are made.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache

RARE_SPACES = [c for c in map(chr, range(0x3001)) if c.isspace() and c != " "]

_LAST_CHANGED = 0x2FFFF
# Characters that have a plainer form and are common in tables: Latin-1's, the ellipsis, the
# hyphen that does not break, subscripts, and the signs for Celsius, number, trade mark and ohm.
_COMMON = {*map(chr, range(0x100)), *"\u2026\u2011\u2082\u2083\u2103\u2116\u2122\u2126\u0130"}
_EAST_ASIAN_WIDTHS = range(0xFF00, 0xFFF0)
# What the rules for numbers, truth values and quotes look for, besides the levels themselves.
_ALWAYS_READ = "0123456789+-.,:' true false none"
_FINAL_SIGMA, _SIGMA = "\u03c2", "\u03c3"


def one_sigma(key: str) -> str:
    """A capital sigma's lower case depends on its place in the word, which the graph cannot see."""
    return key.replace(_FINAL_SIGMA, _SIGMA)


def plan_replacements(keys: Iterable[str]) -> tuple[dict[str, str], set[str]]:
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
