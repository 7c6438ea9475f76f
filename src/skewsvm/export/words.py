"""From a text to the sum of its terms' weights: the rules of `tables/words.py`, as a graph.

ONNX splits a string only at a fixed delimiter, so the words come from ONNX Runtime's own Tokenizer.
Neither has an operator for Unicode's form NFKC. The graph replaces one character at a time, which
gives that form unless neighbours must be joined or reordered; then it stops.
"""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from string import ascii_letters

import numpy as np

from skewsvm.export import strings
from skewsvm.export.graph import ML_DOMAIN, RUNTIME_DOMAIN, Tensor, concatenate
from skewsvm.export.strings import any_of, literal, matches
from skewsvm.tables import words
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.encodings import Words

_PATTERNS = 16
_ACCENTS = "".join(map(chr, range(0x300, 0x370)))
# Korean's vowels and final consonants, which join a syllable by rule and not by a table.
_JOINING_JAMO = [*map(chr, range(0x1161, 0x1176)), *map(chr, range(0x11A8, 0x11C3))]
_LEADING_JAMO = list(map(chr, range(0x1100, 0x1113)))
_OPEN_SYLLABLES = list(map(chr, range(0xAC00, 0xD7A4, 28)))


def term_sums(encoding: Words, texts: Tensor) -> Tensor:
    """`Words._sum` for each text."""
    graph, emoji = texts.graph, encoding.reads_emoji
    distinct, _, places, _ = graph.add_several("Unique", 4, texts.op("Concat", [""], axis=0))
    weights = np.vstack([encoding.weights, np.zeros(len(encoding.names))])
    positions = {term: position for position, term in enumerate(encoding.terms)}

    def fold(text: Tensor) -> Tensor:
        return _folded(text, emoji, encoding.source)

    def add_up(text: Tensor) -> Tensor:
        terms = _terms(_words(text, emoji))
        rows = strings.positions(terms, positions).look_up(weights)  # -1 takes the zeros
        return rows.sum(axis=0, keepdims=True) / terms.op("Size").cast(float).op("Sqrt")

    is_ascii = matches(distinct, r"[\x00-\x7f]*")
    others = (~is_ascii).op("NonZero").op("Reshape", [-1]).op("Concat", [0], axis=0)  # never empty
    changed = graph.for_each(distinct.take(others), fold, str, 1).op("Reshape", [-1])
    plain = strings.lower_ascii(is_ascii.where(distinct, "")).op("ScatterElements", others, changed)
    return graph.for_each(plain, add_up, float, 2).op("Flatten", axis=2).take(places.slice(0, -1))


def _tokens(texts: Tensor, pattern: str) -> Tensor:
    """Every match in every text, in order."""
    settings = {"tokenexp": f"(?s){pattern}", "mark": 0, "mincharnum": 1, "pad_value": ""}
    found = texts.op("Tokenizer", domain=RUNTIME_DOMAIN, **settings)
    found = texts.graph.typed(found, str, 2).op("Reshape", [-1])
    return found.op("Compress", ~found.equals(""))


def _words(text: Tensor, emoji: bool) -> Tensor:
    """The words of one folded text, and then one more, so that no tensor is empty."""
    runs = f"{_explicit(words.SINGLE)}|{_explicit(words.LETTER)}+"
    found = _tokens(strings.join(text, " x"), f"{words.EMOJI}|{runs}" if emoji else runs)
    return _tokens(found, f".{{1,{words.LONGEST_WORD}}}")


def _terms(padded: Tensor) -> Tensor:
    """From `_words`."""
    own, count = padded.slice(0, -1), padded.op("Shape") - 1
    spaced = strings.join(padded.graph.constant([" "]), padded)
    pairs = strings.join(padded.slice(0, -1), spaced.slice(1)).slice(0, -1)
    blanks = padded.graph.constant([""] * words.SHORT_TEXT)
    parts = concatenate([own.slice(0, 1), spaced.slice(1, -1), blanks], 0)
    whole = padded.graph.constant(['"'])
    for place in range(words.SHORT_TEXT):
        whole = strings.join(whole, parts.take([place]))
    whole = strings.join(whole, '"').op("Compress", count < words.SHORT_TEXT + 1)
    return concatenate([own, pairs, whole], 0).op("Unique")


def _folded(text: Tensor, emoji: bool, column: str) -> Tensor:
    """`words.folded`, for one text."""
    pieces = _tokens(strings.join(text, " "), f"[A-Za-z]{any_of(_ACCENTS)}|.")
    normal = {old: unicodedata.normalize("NFKC", old) for old in _changing_pieces()}
    whole = _rewritten(pieces, normal)
    faults = concatenate([matches(whole, pattern) for pattern in _unfinished()], 0)
    message = (
        f"Column {quoted(column)} holds accents or parts of letters that the graph cannot join. "
        "Normalise its text to Unicode's form NFKC first."
    )
    done = _rewritten(pieces, {old: words.folded(old, emoji) for old in _changing_pieces()})
    return faults.graph.constant([0]).unless(faults, message).look_up(done)


def _rewritten(pieces: Tensor, replacements: dict[str, str]) -> Tensor:
    """The pieces as one string, with these replaced."""
    table = {old: new for old, new in replacements.items() if old != new}
    entries = {"keys_strings": list(table), "values_strings": list(table.values())}
    absent = "absent"  # no piece becomes this
    found = pieces.op("LabelEncoder", domain=ML_DOMAIN, default_string=absent, **entries)
    return pieces.graph.joined(found.equals(absent).where(pieces, found))


@cache
def _characters() -> str:
    """Unicode's, less those that are unassigned or for private use."""
    everything = map(chr, range(sys.maxunicode + 1))
    return "".join(c for c in everything if unicodedata.category(c) not in ("Cn", "Co", "Cs"))


@cache
def _explicit(pattern: str) -> str:
    """A class of characters, spelled out: RE2 does not read `\\w` as Python does."""
    return any_of(re.findall(pattern, "".join(map(chr, range(sys.maxunicode + 1)))))


@cache
def _changing_pieces() -> list[str]:
    """Characters, and ASCII's letters with one accent, which is how macOS may write them."""
    accented = (letter + accent for letter in ascii_letters for accent in _ACCENTS)
    return [piece for piece in (*_characters(), *accented) if words.folded(piece) != piece]


@cache
def _unfinished() -> list[str]:
    """Patterns for texts whose characters are each in the form NFKC, though the whole is not."""
    marks, starts, seconds = defaultdict(list), {*_LEADING_JAMO, *_OPEN_SYLLABLES}, set()
    for c in _characters():
        if order := unicodedata.combining(c):
            marks[order].append(c)
        codes = unicodedata.decomposition(c).split()
        if len(codes) == 2 and not codes[0].startswith("<") and _is_normal(c):
            first, second = (chr(int(code, 16)) for code in codes)
            starts |= {c, first}
            seconds.add(second)

    def below(order: int) -> Iterable[str]:
        return (c for lower in marks if lower < order for c in marks[lower])

    faults = [any_of(marks[order]) + any_of(below(order)) for order in sorted(marks)[1:]]
    for second in sorted({*seconds, *_JOINING_JAMO}):
        # Marks of a lower order do not keep an accent from its letter.
        between = list(below(unicodedata.combining(second)))
        firsts = any_of(c for c in starts if not _is_normal(c + second))
        faults.append(firsts + (f"{any_of(between)}*" if between else "") + literal(second))
    # One pattern for all would overflow RE2's memory, which it reports for every text.
    return [f".*(?:{'|'.join(faults[k::_PATTERNS])}).*" for k in range(_PATTERNS)]


def _is_normal(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text)
