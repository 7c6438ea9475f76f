"""What a fitted encoder holds: records of arrays, each of which gives a block of output columns.

Every record has `sources`, the input columns that it reads, `names`, one for each output column,
`use`, which says what it makes of them (nothing, if its output is always 0), and `apply`.
A row's output depends on that row alone.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from skewsvm.core.forms import Record, require, require_floats
from skewsvm.core.interpolation import interpolate_columns, stacked
from skewsvm.errors import counted
from skewsvm.tables.factors import DAY, Factor, Seconds
from skewsvm.tables.parsed import Coded, Columns
from skewsvm.tables.words import terms_of

#: The value of a flag that is set. Two rows that differ in it are then as far apart as two rows
#: on either side of a balanced column of variance 1.
FLAG = 2.0
#: No output column made from the labels goes past this, however sure its evidence.
LARGEST_EFFECT = 4.0


@dataclass(frozen=True, eq=False)
class Numbers(Record):
    """Each number column through its own rising, piecewise-linear curve, flat past both ends.

    The curve of column j joins `knots[a:b]` to `heights[a:b]`, where `a, b = starts[j : j + 2]`.
    A missing cell gets `fills[j]`.
    """

    sources: tuple[str, ...]
    starts: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    fills: np.ndarray

    use = "scaled"

    @classmethod
    def of(cls, names: Sequence[str], curves: Sequence[tuple[Any, ...]]) -> "Numbers":
        """From each column's `fit_curve`."""
        knots, heights, fills = zip(*curves, strict=True)
        starts = np.cumsum([0, *map(len, knots)])
        return cls(tuple(names), starts, np.hstack(knots), np.hstack(heights), np.array(fills))

    def __post_init__(self) -> None:
        starts = self.starts
        require(starts.dtype.kind == "i" and starts.shape == (len(self.sources) + 1,), "bad curves")
        require(starts[0] == 0 and (np.diff(starts) > 0).all(), "a curve has no knots")
        require_floats(self.knots, (starts[-1],), "knots")
        require_floats(self.heights, (starts[-1],), "the heights at knots")
        require_floats(self.fills, (len(self.sources),), "the values for missing cells")
        falls = np.flatnonzero(self.knots[1:] <= self.knots[:-1]) + 1
        require(np.isin(falls, starts).all(), "a curve's knots must rise")

    @property
    def names(self) -> tuple[str, ...]:
        return self.sources

    @cached_property
    def curves(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The knots and heights of each column."""
        return [(self.knots[a:b], self.heights[a:b]) for a, b in pairwise(self.starts.tolist())]

    @cached_property
    def _stacked_curves(self) -> list[np.ndarray]:
        return [stacked(part) for part in zip(*self.curves, strict=True)]

    def apply(self, columns: Columns) -> np.ndarray:
        numbers = np.array([columns[name] for name in self.sources]).T
        block = interpolate_columns(numbers, *self._stacked_curves)
        np.copyto(block, self.fills, where=np.isnan(numbers))
        return block


@dataclass(frozen=True, eq=False)
class MissingFlags:
    """`FLAG` where a number is missing, and 0 elsewhere."""

    sources: tuple[str, ...]

    use = "a missing-value indicator"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{name} missing" for name in self.sources)

    def apply(self, columns: Columns) -> np.ndarray:
        return FLAG * np.isnan([columns[name] for name in self.sources]).T


@dataclass(frozen=True, eq=False)
class Lookup:
    """The row of `table` at the factor's code."""

    factor: Factor
    names: tuple[str, ...]
    table: np.ndarray
    holds_flags: bool = False

    def __post_init__(self) -> None:
        require_floats(self.table, (self.factor.size, len(self.names)), "a table of levels")

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.factor.source,)

    @property
    def use(self) -> str:
        if not self.table.any():
            return ""
        return (
            f"one-hot encoding of {counted(self.factor.size - 1, 'level')}"
            if self.holds_flags
            else self.factor.use
        )

    def apply(self, columns: Columns) -> np.ndarray:
        return self.table.take(self.factor.codes(columns), axis=0)


@dataclass(frozen=True, eq=False)
class Crossing(Record):
    """The row of `table` for a combination of codes, or zeros for one that is not in `keys`.

    A key is the codes as the digits of one number, with the first factor's as the highest.
    """

    factors: tuple[Factor, ...]
    names: tuple[str, ...]
    keys: np.ndarray
    table: np.ndarray

    use = "crossed with others"

    def __post_init__(self) -> None:
        keys = self.keys
        require(len(self.factors) > 1, "a crossing needs two factors")
        require(keys.dtype.kind == "i" and keys.ndim == 1 and len(keys), "a crossing needs keys")
        require((keys[1:] > keys[:-1]).all(), "a crossing's keys must rise")
        require_floats(self.table, (len(keys), len(self.names)), "a crossing's table")

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.source for factor in self.factors))

    @cached_property
    def _padded(self) -> tuple[np.ndarray, np.ndarray]:
        """With a last row of zeros, under a key that nothing has."""
        return np.append(self.keys, -1), np.pad(self.table, ((0, 1), (0, 0)))

    def apply(self, columns: Columns) -> np.ndarray:
        key = self.factors[0].codes(columns)
        for factor in self.factors[1:]:
            key = key * factor.size + factor.codes(columns)
        keys, table = self._padded
        rows = self.keys.searchsorted(key)
        rows[keys[rows] != key] = -1
        return table.take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Span:
    """The days from the first date to the second, through a number's curve."""

    factors: tuple[Seconds, ...]
    curve: Numbers

    use = "the days between it and other dates"

    def __post_init__(self) -> None:
        require(len(self.factors) == 2 and len(self.names) == 1, "a span needs two dates")

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(factor.source for factor in self.factors)

    @property
    def names(self) -> tuple[str, ...]:
        return self.curve.names

    def apply(self, columns: Columns) -> np.ndarray:
        first, last = (factor.codes(columns) for factor in self.factors)
        days = np.where(np.maximum(first, last) < Seconds.size, (last - first) / DAY, np.nan)
        return self.curve.apply({self.names[0]: days})


@dataclass(frozen=True, eq=False)
class Words(Record):
    """A text's score, passed through `bounded`.

    The score is `intercepts`, plus the rows of `weights` for its terms over the root of how many
    terms it has, known or not. So a record of release 0.2.0 must go on ignoring emoji.
    """

    source: str
    names: tuple[str, ...]
    terms: tuple[str, ...]
    weights: np.ndarray
    intercepts: np.ndarray
    reads_emoji: bool = False

    def __post_init__(self) -> None:
        require_floats(self.weights, (len(self.terms), len(self.names)), "the weights of words")
        require_floats(self.intercepts, (len(self.names),), "a text's intercepts")

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def use(self) -> str:
        return f"its words ({counted(len(self.terms), 'term')})" * bool(self.terms)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}

    def apply(self, columns: Columns) -> np.ndarray:
        texts = columns[self.source]
        if isinstance(texts, Coded):
            distinct = texts.distinct
            matrix, terms = distinct.terms if self.reads_emoji else distinct.terms_without_emoji
            rows = matrix[texts.codes]
            used = np.unique(rows.indices)
            found = np.array([self._positions.get(term, -1) for term in terms[used]], np.intp)
            sums = rows[:, used[found >= 0]] @ self.weights[found[found >= 0]]
        else:
            sums = np.array([self._sum(text) for text in texts]).reshape(-1, len(self.names))
        return bounded(sums + self.intercepts)

    def without_words(self, text: str | None, most: int) -> tuple[list[str], np.ndarray]:
        """The words with the largest shares of a text's score, and the output less each's share.

        The weight of a term of several words is split evenly among them.
        """
        terms = list(terms_of(text, self.reads_emoji))
        shares: dict[str, Any] = defaultdict(float)
        for term in filter(self._positions.__contains__, terms):
            words = term.strip('"').split()
            for word in words:
                shares[word] += self.weights[self._positions[term]] / len(words)
        leading = sorted(shares, key=lambda word: -abs(shares[word]).max())[:most]
        lost = np.array([shares[word] for word in leading]).reshape(-1, len(self.names))
        return leading, bounded(self._sum(text) + self.intercepts - lost / math.sqrt(len(terms)))

    def _sum(self, text: str | None) -> np.ndarray:
        found = [self._positions.get(term, -1) for term in terms_of(text, self.reads_emoji)]
        return self.weights[[row for row in found if row >= 0]].sum(axis=0) / math.sqrt(len(found))


def bounded(effects: np.ndarray) -> np.ndarray:
    """Small effects as they are, and large ones bent towards `LARGEST_EFFECT`."""
    return LARGEST_EFFECT * np.tanh(effects / LARGEST_EFFECT)


Encoding: TypeAlias = Numbers | MissingFlags | Lookup | Crossing | Span | Words
