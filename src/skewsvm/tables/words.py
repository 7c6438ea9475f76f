"""Free text as terms: its words, its pairs of neighbouring words, and the whole of a short text."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import sparse

# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff]){{1,40}}")
_SHORT_TEXT = 8  # words


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def terms_of(text: str | None) -> Iterable[str]:
    """Each term once. A whole text is in quotes, which no word holds."""
    words = words_of(text or "")
    whole = [f'"{" ".join(words)}"'] if len(words) <= _SHORT_TEXT else []
    return dict.fromkeys([*words, *map(" ".join, pairwise(words)), *whole])


def term_matrix(texts: Iterable[str | None]) -> tuple[sparse.csr_matrix, np.ndarray]:
    """A row for each text, of length 1, with equal entries for its terms; and the terms."""
    positions: dict[str, int] = {}
    indices: list[int] = []
    ends = [0]
    for text in texts:
        indices += [positions.setdefault(term, len(positions)) for term in terms_of(text)]
        ends.append(len(indices))
    counts = np.diff(ends)
    data = np.repeat(counts**-0.5, counts)
    matrix = sparse.csr_matrix((data, indices, ends), shape=(len(counts), len(positions)))
    return matrix, np.array(list(positions), dtype=object)
