"""The terms through which a directed column reaches the score, and the search for more of them.

A ramp goes from 0 to 1 between two values of one column. A term is a product of ramps, times a
sign and a weight of 0 or more. It keeps the directions if each of its ramps on a directed column
goes the way that the sign and the column's direction together call for. A ramp on a free column may
go either way: it only says for which rows the term counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.methods.auto.blend import RampProducts

_MOST_FACTORS = 3
_RAMPS_OF_A_COLUMN = 12
_SPANS = 1, 4, 8
_TERMS_AT_ONCE = 6


class Ramp(NamedTuple):
    """0 at `start` and 1 at `end`, which may be the lower of the two."""

    column: int
    start: float
    end: float

    def reversed(self) -> "Ramp":
        return Ramp(self.column, self.end, self.start)


class Term(NamedTuple):
    sign: int
    ramps: tuple[Ramp, ...]


def ramps_between(column: int, knots: Floats, span: int = 1) -> list[Ramp]:
    """Rising ramps over `span` of the gaps between distinct knots. Longer ones overlap by half."""
    knots = np.unique(knots)
    ends = zip(knots[:-span].tolist(), knots[span:].tolist(), strict=True)
    return [Ramp(column, start, end) for start, end in ends][:: (span + 1) // 2]


def products(terms: Sequence[Term]) -> RampProducts:
    """A column for each term, without its sign."""
    shape = len(terms), max((len(term.ramps) for term in terms), default=1)
    columns, slopes, shifts = np.zeros(shape, np.intp), np.zeros(shape), np.ones(shape)
    for t, term in enumerate(terms):
        for f, (column, start, end) in enumerate(term.ramps):
            columns[t, f], slopes[t, f], shifts[t, f] = (
                column,
                1 / (end - start),
                start / (start - end),
            )
    return RampProducts(columns, slopes, shifts)


def signs_of(terms: Sequence[Term]) -> np.ndarray:
    return np.array([term.sign for term in terms], np.int8)


def signed_values(terms: Sequence[Term], X: Floats) -> Floats:
    """A row for each term, and a column for each row of X."""
    return (products(terms).apply(X) * signs_of(terms)).T


class TermSearch:
    """Proposes terms that are one ramp longer than a known one, as in Friedman's MARS.

    The first columns of X are directed by `signs`. Ramps lie on `columns`, between quantiles of the
    rows by their `curvature`, which puts them where the class is in doubt.
    """

    def __init__(
        self, X: Floats, curvature: Floats, signs: Sequence[int], columns: Indices
    ) -> None:
        self._X, self._curvature = X, curvature.astype(np.float32)
        knots = {j: self._knots(X[:, j]) for j in columns.tolist()}
        self._ramps = [
            r for j in knots for span in _SPANS for r in ramps_between(j, knots[j], span)
        ]
        self._columns = np.array([ramp.column for ramp in self._ramps], np.intp)
        self._signs = np.pad(signs, (0, X.shape[1] - len(signs)))[self._columns]
        self._values = self._of([Term(1, (ramp,)) for ramp in self._ramps])
        self._found: set[tuple[int, frozenset[Ramp]]] = set()
        self._stems: list[Term] = []
        self._stem_values = np.zeros((0, len(X)), np.float32)
        self._spreads = np.zeros((2, 0, len(self._ramps)))
        self._add_stems(
            [
                Term(sign, (ramp if sign == own else ramp.reversed(),))
                for ramp, own in zip(self._ramps, self._signs.tolist(), strict=True)
                for sign in (1, -1) * bool(own)
            ]
        )

    def _add_stems(self, stems: list[Term]) -> None:
        """Terms that may grow. `_spreads` has each ramp's sum of squares among a stem's rows, for
        the ramp as it is and then reversed; it is infinite where the ramp may not join the stem.
        """
        values = self._of(stems)
        squares = values**2 * self._curvature
        totals = squares.sum(axis=1, keepdims=True) + 1e-12
        spread = squares @ (self._values**2).T - (squares @ self._values.T) ** 2 / totals
        spreads = np.stack([spread.clip(0)] * 2)
        for row, stem in enumerate(stems):
            spreads[:, row, np.isin(self._columns, [ramp.column for ramp in stem.ramps])] = np.inf
            spreads[:, row][np.outer([1, -1], stem.sign * self._signs) < 0] = np.inf
        self._stems += stems
        self._stem_values = np.vstack([self._stem_values, values * signs_of(stems)[:, None]])
        self._spreads = np.hstack([self._spreads, spreads])

    def propose(self, pull: Floats, precision: float, least_gain: float) -> list[Term]:
        """The terms on different columns that would lower the loss most, and by over `least_gain`.

        `pull` is the loss's slope in each row's score, turned round, and `precision` is a weight's.
        """
        pulled = self._stem_values * pull.astype(np.float32)
        rising = pulled @ self._values.T
        slopes = np.stack([rising, pulled.sum(axis=1, keepdims=True) - rising])
        gains = slopes.clip(0) ** 2 / (self._spreads + precision) / 2
        chosen: dict[frozenset[int], Term] = {}
        best = np.flatnonzero(gains > least_gain)
        for place in best[np.argsort(-gains.ravel()[best], kind="stable")]:
            falls, row, j = np.unravel_index(place, gains.shape)
            stem, ramp = self._stems[row], self._ramps[j]
            term = Term(stem.sign, (*stem.ramps, ramp.reversed() if falls else ramp))
            if (term.sign, frozenset(term.ramps)) not in self._found:
                chosen.setdefault(frozenset(ramp.column for ramp in term.ramps), term)
            if len(chosen) == _TERMS_AT_ONCE:
                break
        self._found |= {(term.sign, frozenset(term.ramps)) for term in chosen.values()}
        self._add_stems([term for term in chosen.values() if len(term.ramps) < _MOST_FACTORS])
        return list(chosen.values())

    def _of(self, terms: Sequence[Term]) -> Floats:
        return products(terms).apply(self._X).T.astype(np.float32)

    def _knots(self, column: Floats) -> Floats:
        """Each quantile; and the values beside one that many rows share, for a step at it."""
        values, places = np.unique(column.round(6), return_inverse=True)
        shares = np.bincount(places, self._curvature) / self._curvature.sum()
        levels = np.linspace(0, 1, _RAMPS_OF_A_COLUMN + 1)[1:-1]
        common = np.flatnonzero(shares > 1 / _RAMPS_OF_A_COLUMN)
        kept = [0, *shares.cumsum().searchsorted(levels), *(common - 1), *(common + 1), len(values)]
        return values.take(kept, mode="clip")
