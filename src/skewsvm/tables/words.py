"""Free text as terms: its words, its pairs of neighbouring words, and the whole of a short text.

An emoji is a word, except in the models of release 0.2.0, which pass `emoji=False`.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import sparse

# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
SINGLE = f"[{_UNSPACED}]"
LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])"
LONGEST_WORD = 40  # letters; a longer run is cut into several
SHORT_TEXT = 8  # words

# Whole blocks of symbols, less their digits, so that emoji yet to be defined count too.
_PICTURE = (
    "[\u00a9\u00ae\u2194-\u21aa\u231a-\u23ff\u25aa-\u2775\u2794-\u27bf\u2934\u2935\u2b05-\u2b55"
    "\u3030\u303d\U0001f000-\U0001f0ff\U0001f170-\U0001faff]"
)
#: A keycap, a country's flag, a region's flag, or pictures that are joined into one.
EMOJI = (
    "[0-9#*]\u20e3|[\U0001f1e6-\U0001f1ff]{2}|"
    f"{_PICTURE}(?:[\U000e0020-\U000e007f]{{1,8}}|(?:\u200d{_PICTURE}){{0,7}})"
)
# Skin tones, and the marks that ask for an emoji in colour or not, leave its meaning as it is.
_STYLE = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")
_WORD = re.compile(f"{SINGLE}|{LETTER}{{1,{LONGEST_WORD}}}")
_WORD_OR_EMOJI = re.compile(f"{EMOJI}|{_WORD.pattern}")


def folded(text: str, emoji: bool = True) -> str:
    """Without differences of case, of Unicode form or of an emoji's style."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _STYLE.sub("", text) if emoji and not text.isascii() else text


def words_of(text: str, emoji: bool = True) -> list[str]:
    pattern = _WORD_OR_EMOJI if emoji and not text.isascii() else _WORD
    return pattern.findall(folded(text, emoji))


def terms_of(text: str | None, emoji: bool = True) -> Iterable[str]:
    """Each term once. A whole text is in quotes, which no word holds."""
    words = words_of(text or "", emoji)
    whole = [f'"{" ".join(words)}"'] if len(words) <= SHORT_TEXT else []
    return dict.fromkeys([*words, *map(" ".join, pairwise(words)), *whole])


def is_word(term: str) -> bool:
    return " " not in term and not term.startswith('"')


def term_matrix(texts: Iterable[str | None], emoji: bool) -> tuple[sparse.csr_matrix, np.ndarray]:
    """A row for each text, of length 1, with equal entries for its terms; and the terms."""
    positions: dict[str, int] = {}
    indices: list[int] = []
    ends = [0]
    for text in texts:
        indices += [positions.setdefault(term, len(positions)) for term in terms_of(text, emoji)]
        ends.append(len(indices))
    counts = np.diff(ends)
    data = np.repeat(counts**-0.5, counts)
    matrix = sparse.csr_matrix((data, indices, ends), shape=(len(counts), len(positions)))
    return matrix, np.array(list(positions), dtype=object)
