"""Columns of free text."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from skewsvm.tables.batch import Batch, Cells
from skewsvm.tables.cells.spelling import MISSING
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.columns import Column, Reading
from skewsvm.tables.effects import Outcome, trusted_slopes
from skewsvm.tables.encodings import FLAG, Words, bounded
from skewsvm.tables.fitting import UNLABELLED_FLAGS, Block, Fitting
from skewsvm.tables.kinds.base import (
    AVERAGED_ROWS,
    FEWER_BACKGROUND_ROWS,
    FEWEST_TRACED_ROWS,
    Kind,
    Known,
    Probe,
    Trace,
    extremes,
)
from skewsvm.tables.kinds.category import is_declared, nearly_all_differ
from skewsvm.tables.parsed import Coded, Parsed, as_values
from skewsvm.tables.profile import TextProfile, profile_texts
from skewsvm.tables.table import Table
from skewsvm.tables.words import words_of

_FREE_TEXT_WORDS = 2.5  # in the mean distinct value
_FREE_TEXT_VALUES = 30
_MOST_TERMS = 20_000
_RIDGE = 2.0
_STEPS = 12
# Standard errors. Cross-fitting counts each pair of rows twice, so chance is wider than it looks.
_DOUBT = 3.0


class FreeText(Kind):
    """Many values of several words each, encoded as a cross-fitted linear score of their terms."""

    name = "free text"
    shape = "words"
    has_terms = True

    def recognise(self, table: Table, values: pl.Series, forced: bool) -> Reading | None:
        may_be = values.dtype == pl.String and not is_declared(values)
        if not (forced or (may_be and _is_free_text(values))):
            return None
        text = values.cast(pl.String)
        summary = f"{quoted(text.drop_nulls()[0])}, ..."
        column = Column(text.name, self.name, text.null_count(), "a score of its words", summary)
        return Reading(column, text)

    def parse(self, values: pl.Series) -> Coded:
        return Coded.of(values)

    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        for name, column in cells.items():
            texts, codes = parsed.markers.texts(column, name)
            parsed.columns[name] = as_values([None if t in MISSING else t for t in texts], codes)

    def encoded_cells(self, fitting: Fitting, name: str) -> int:
        return fitting.rows * (2 * len(fitting.outcomes) or UNLABELLED_FLAGS)

    def encode(self, fitting: Fitting, name: str) -> list[Block]:
        texts = fitting.columns[name]
        if not fitting.outcomes:
            _, terms = _common_terms(texts, UNLABELLED_FLAGS)
            names = tuple(f"{name} has {term}" for term in terms) or (f"{name} words",)
            weights = FLAG * np.eye(len(terms), len(names))
            zeros = np.zeros(len(names))
            return [Block(Words(name, names, tuple(terms), weights, zeros, reads_emoji=True))]
        most = min(_MOST_TERMS, 5 * _MOST_TERMS // len(fitting.outcomes))
        rows, terms = _common_terms(texts, most)
        fits = [_fit_terms(rows, outcome) for outcome in fitting.outcomes]
        weights, intercepts, own = (fitting.gain * np.array(p).T for p in zip(*fits, strict=True))
        used = weights.any(axis=1)
        names = fitting.names(f"{name} words")
        words = Words(name, names, tuple(terms[used]), weights[used], intercepts, reads_emoji=True)
        return [Block(words, bounded(own))]

    def profile(self, name: str, values: Coded, weight: np.ndarray) -> TextProfile | None:
        return profile_texts(name, values, weight)

    def trace(self, probe: Probe, values: Coded, written: pl.Series) -> Trace:
        """A word's effect is the mean of the texts that hold it."""
        texts, by_word = written.head(AVERAGED_ROWS), defaultdict(list)
        effects = probe(np.arange(len(texts)), FEWER_BACKGROUND_ROWS)
        for text, effect in zip(texts, effects, strict=True):
            for word in dict.fromkeys(words_of(text or "")):
                by_word[word].append(effect)
        common = {word: own for word, own in by_word.items() if len(own) >= FEWEST_TRACED_ROWS}
        # Ranked as if each word were also in a few texts of no effect, so that frequent words lead.
        ranks = [sum(own) / (len(own) + 4 * FEWEST_TRACED_ROWS) for own in common.values()]
        return extremes(list(common), list(map(np.mean, common.values())), np.array(ranks))


def _is_free_text(values: pl.Series) -> bool:
    """Whether there are many values, of several words each. A code such as A-7-X is one word."""
    values = values.drop_nulls().gather_every(values.count() // 5000 + 1)
    distinct = values.unique(maintain_order=True)
    if len(distinct) <= _FREE_TEXT_VALUES and not nearly_all_differ(len(distinct), values.count()):
        return False
    sample = distinct.gather_every(len(distinct) // 500 + 1).to_list()
    phrases = [value for value in sample if " " in value or not value.isascii()]
    words = sum(not word.isdigit() for value in phrases for word in words_of(value))
    return words + len(sample) - len(phrases) >= _FREE_TEXT_WORDS * len(sample)


def _common_terms(texts: Coded, most: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Each row's entries for the commonest terms that two rows or more have, and those terms."""
    matrix, terms = texts.distinct.terms
    rows = matrix[texts.codes]
    counts = np.bincount(rows.indices, minlength=len(terms))
    kept = np.flatnonzero(counts > 1)
    kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    return rows[:, kept], terms[kept]


def _fit_terms(rows: sparse.csr_matrix, outcome: Outcome) -> tuple[np.ndarray, float, np.ndarray]:
    """The terms' weights and the intercept for later rows, and the training rows' own scores.

    A score is a change in log-odds. It is scaled by how well it predicts out of fold, so useless
    text scores 0.
    """
    cross_fit = outcome.cross_fit
    lent = outcome.weighted(cross_fit.lends[:, cross_fit.folds]).T
    rates = expit(outcome.base)
    weights = _ridge(rows, lent, outcome.hits[:, None] - rates)
    scores = rows @ weights
    centres = np.sum(lent * scores, axis=0) / np.maximum(lent.sum(axis=0), 1e-12)
    own = (scores - centres)[np.arange(len(scores)), cross_fit.folds]
    slopes = np.maximum(trusted_slopes(own, outcome, _DOUBT), 0)
    return weights[:, -1] * slopes[-1], -centres[-1] * slopes[-1], own * slopes[cross_fit.folds]


def _ridge(rows: sparse.csr_matrix, lent: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Ridge regression for all folds at once, by preconditioned conjugate gradients."""
    columns = rows.T.tocsr()
    diagonal = columns.power(2) @ lent + _RIDGE
    remainder = columns @ (lent * residuals)
    weights, direction = np.zeros_like(remainder), np.zeros_like(remainder)
    last = np.ones(lent.shape[1])
    for _ in range(_STEPS):
        scaled = remainder / diagonal
        size = np.einsum("ij,ij->j", remainder, scaled)
        direction = scaled + direction * (size / last)
        image = columns @ (lent * (rows @ direction)) + _RIDGE * direction
        step = size / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-300)
        weights += step * direction
        remainder -= step * image
        last = np.maximum(size, 1e-300)
    return weights
