"""What the training columns looked like, so that later rows can be compared with them.

Weighted rows are counted by their weights, scaled to sum to the number of unweighted rows that
would tell as much (Kish's effective sample size). So counts need not be whole.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit

from skewsvm.core.forms import Record, require
from skewsvm.tables.parsed import Coded
from skewsvm.tables.words import is_word

_TAIL_STEPS = np.array([0.002, 0.01])
_STEPS = np.concatenate([_TAIL_STEPS, np.arange(1, 20) / 20, 1 - _TAIL_STEPS[::-1]])
#: The shares at which a number column's `quantiles` are kept. They are closest in the tails.
QUANTILE_SHARES = expit(np.linspace(-8, 8, 65))
#: The edges of the slices of rows, from the safest to the riskiest, that `risks` describes.
RISK_EDGES = np.array([0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1])
_MOST_WORDS, _FEWEST_WORD_ROWS = 300, 5
_MOST_LEVELS = 5_000
_TAIL_VALUES = 50
_NORMAL_STRETCH = 2.5  # a normal sample's greatest value over its ninth decile
_HEAVY_SHAPE = 0.7
ROUNDING = 1e-6  # A value may have been through single precision.


#: One column's row of each array in `NumberProfiles`.
NumberProfile: TypeAlias = tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class NumberProfiles:
    """A row of each array for each number column.

    Between `fewest` and `most` of its values were at most each of its `cuts`, of which the first
    and last enclose them all. `tails` has, for the low end and then the high, the scale and the
    shape of a generalised Pareto distribution for how far a new extreme goes.
    """

    names: tuple[str, ...]
    summaries: np.ndarray  # the least value, the three quartiles and the greatest
    cuts: np.ndarray
    fewest: np.ndarray
    most: np.ndarray
    tails: np.ndarray
    quantiles: np.ndarray | None = None  # which files before release 0.3.0 lack

    def __post_init__(self) -> None:
        count, cuts = len(self.names), self.cuts
        require(cuts.ndim == 2 and len(cuts) == count and cuts.shape[1] > 1, "a profile lacks cuts")
        require(cuts.shape == self.fewest.shape == self.most.shape, "a profile's counts differ")
        shapes = self.summaries.shape, self.tails.shape
        require(shapes == ((count, 5), (count, 2, 2)), "a profile does not fit its columns")
        fits = self.quantiles is None or self.quantiles.shape == (count, len(QUANTILE_SHARES))
        require(fits, "a profile's quantiles do not fit its columns")


@dataclass(frozen=True, eq=False)
class LevelProfile(Record):
    """A category's levels, without the rarest if there are thousands.

    `novel` rows had a level that the other rows alone would not have put among them, which is
    the share of unknown levels to expect later (the Good-Turing estimate).
    """

    name: str
    levels: tuple[str, ...]
    counts: np.ndarray  # empty if they are not known
    novel: float
    complete: bool

    def __post_init__(self) -> None:
        require(self.counts.shape in ((0,), (len(self.levels),)), "levels and counts differ")

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}


@dataclass(frozen=True, eq=False)
class TextProfile:
    """`at_most` of the texts had up to each of `lengths` characters.

    `counts` of them held each of the commonest `words`, and at most `others` any other word.
    """

    name: str
    lengths: np.ndarray
    at_most: np.ndarray
    words: tuple[str, ...]
    counts: np.ndarray
    others: float

    def __post_init__(self) -> None:
        require(self.lengths.ndim == 1 and len(self.lengths) > 0, "a profile lacks lengths")
        require(self.lengths.shape == self.at_most.shape, "lengths and counts differ")
        require(self.counts.shape == (len(self.words),), "words and counts differ")


ColumnProfile: TypeAlias = NumberProfile | LevelProfile | TextProfile


@dataclass(frozen=True, eq=False)
class Profile:
    """`gaps` counts each column's missing cells. `flagged` is a share of held-out rows, and `risks`
    their mean probability of the rare class in each slice between `RISK_EDGES`.

    Weights may be amounts or costs, which do not say how often such rows come. Later rows may
    then be like `unweighted` instead.
    """

    rows: float
    gaps: dict[str, float]
    numbers: NumberProfiles
    categories: tuple[LevelProfile, ...]
    flagged: float | None = None
    flagged_of: float = 0
    unweighted: "Profile | None" = None
    texts: tuple[TextProfile, ...] = ()
    risks: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(all(0 <= n <= self.rows for n in self.gaps.values()), "a profile has odd gaps")
        require(self.risks is None or self.risks.shape == (len(RISK_EDGES) - 1,), "odd risks")

    @property
    def names(self) -> set[str]:
        """Of all the columns that it describes."""
        named: Any = (*self.categories, *self.texts)
        return {*self.gaps, *self.numbers.names, *(column.name for column in named)}

    @property
    def alternatives(self) -> tuple["Profile", ...]:
        return (self,) if self.unweighted is None else (self, self.unweighted)

    def with_scores(
        self, flags: np.ndarray, risks: np.ndarray, weights: Sequence[np.ndarray]
    ) -> "Profile":
        """From held-out rows, and their weights for each of the `alternatives`."""
        weight, own = weights[0] / weights[0].sum(), self.unweighted
        share = float(np.clip(weight @ flags, 0, 1))
        # As many unweighted rows as give this variance. One more flag keeps it above 0.
        variance = weight**2 @ (flags - share) ** 2 + (weight @ weight) ** 2
        rows = float(max(share * (1 - share) / variance, 1 / (weight @ weight)))
        unweighted = own and own.with_scores(flags, risks, weights[1:])
        means = mean_risks(risks, weight)
        return replace(self, flagged=share, flagged_of=rows, risks=means, unweighted=unweighted)

    def without_scores(self) -> "Profile":
        unweighted = self.unweighted and self.unweighted.without_scores()
        return replace(self, flagged=None, flagged_of=0, risks=None, unweighted=unweighted)

    @classmethod
    def of(cls, rows: float, gaps: dict[str, float], columns: Mapping[str, Any]) -> "Profile":
        """From what each column's kind gives as its `profile`."""
        numbers = {name: own for name, own in columns.items() if isinstance(own, tuple)}
        none = np.zeros((0, 5)), *np.zeros((3, 0, 2)), np.zeros((0, 2, 2))
        arrays = map(np.array, zip(*numbers.values(), strict=True)) if numbers else none
        categories = tuple(own for own in columns.values() if isinstance(own, LevelProfile))
        texts = tuple(own for own in columns.values() if isinstance(own, TextProfile))
        return cls(rows, gaps, NumberProfiles(tuple(numbers), *arrays), categories, texts=texts)


def mean_risks(risks: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The mean in each slice between `RISK_EDGES`."""
    order, shares = np.argsort(risks), weight / weight.sum()
    rows, totals = (np.append(0, np.cumsum(each[order])) for each in (shares, shares * risks))
    return np.diff(np.interp(RISK_EDGES, rows, totals)) / np.diff(RISK_EDGES)


def text_lengths(texts: Coded) -> np.ndarray:
    """In characters, and NaN where there is no text."""
    return np.array([*map(len, texts.distinct.values[:-1]), np.nan])[texts.codes]


def word_counts(texts: Coded, weight: np.ndarray | None = None) -> dict[str, float]:
    """How many of the rows hold each word."""
    matrix, terms = texts.distinct.terms
    counts = np.bincount(texts.codes, weight, matrix.shape[0]) @ matrix.sign()
    used = np.flatnonzero(counts)
    pairs = zip(terms[used].tolist(), counts[used].tolist(), strict=True)
    return {term: count for term, count in pairs if is_word(term)}


def profile_texts(name: str, texts: Coded, weight: np.ndarray) -> TextProfile | None:
    """A word that few rows hold is not kept: it may be someone's name."""
    if (lengths := profile_numbers(text_lengths(texts), weight)) is None:
        return None
    rows = word_counts(texts)
    counts = word_counts(texts, weight) if np.ptp(weight) else rows
    common = sorted((w for w in counts if rows[w] >= _FEWEST_WORD_ROWS), key=lambda w: -counts[w])
    kept = {word: counts.pop(word) for word in common[:_MOST_WORDS]}
    others = max(counts.values(), default=0.0)
    _, cuts, at_most, *_ = lengths
    return TextProfile(name, cuts, at_most, tuple(kept), np.array([*kept.values()]), others)


def profile_levels(name: str, values: Coded, weight: np.ndarray) -> LevelProfile:
    levels = values.distinct.values
    rows, counts = (np.bincount(values.codes, w, len(levels))[:-1] for w in (None, weight))
    return level_profile(name, levels[:-1], rows, counts)


def level_profile(name: str, levels: np.ndarray, rows: np.ndarray, counts: Any) -> LevelProfile:
    least = 1 if len(rows) <= _MOST_LEVELS else np.sort(rows)[-_MOST_LEVELS - 1] + 1
    kept, novel = rows >= least, float(counts[rows <= least].sum())
    return LevelProfile(name, tuple(levels[kept]), counts[kept], novel, bool(least == 1))


def profile_numbers(values: np.ndarray, weight: np.ndarray) -> NumberProfile | None:
    """A cut lies halfway to the next value, so that rounding crosses none."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return None
    values, last = values[order], len(order) - 1
    before = np.append(0, np.cumsum(weight[order]))

    def quantiles(shares: np.ndarray) -> np.ndarray:
        return values[before[1:].searchsorted(shares * before[-1])]

    summary = np.array([values[0], *quantiles(np.arange(1, 4) / 4), values[-1]])
    steps = quantiles(_STEPS)
    following = values[np.minimum(values.searchsorted(steps, "right"), last)]
    low, high = enclosing(values[0], values[-1], ROUNDING)
    cuts = np.array([low, *np.where(following > steps, steps / 2 + following / 2, high), high])
    counts = before[values.searchsorted(cuts, "right")]
    with np.errstate(all="ignore"):
        tails = [_fit_tail(summary[2] - values[::-1]), _fit_tail(values - summary[2])]
    return summary, cuts, counts, counts, np.array(tails), quantiles(QUANTILE_SHARES)


def enclosing(low: float, high: float, rounding: float) -> tuple[float, float]:
    with np.errstate(over="ignore"):
        return np.nextafter(low - rounding * abs(low), -np.inf), high + rounding * abs(high)


def _fit_tail(distances: np.ndarray) -> tuple[float, float]:
    """The scale and shape past the last of these sorted distances from the median.

    They come from the moment estimator of extreme values. Our choices: each value counts once,
    and the shape is at least what a greatest value far past the ninth decile suggests.
    """
    distinct = np.unique(distances)
    above = distinct[distinct > 0]
    step = np.diff(distinct[-3:]).min() if len(distinct) > 1 else 1.0
    if not len(above):
        return step, 0.0
    stretch = above[-1] / distances[len(distances) * 9 // 10] / _NORMAL_STRETCH
    least = float(np.clip(0.5 * np.log(abs(stretch)), 0, _HEAVY_SHAPE))
    if len(above) < 6:
        return max(above[-1] / 2, step), max(least, 0.3)
    top = above[-min(max(len(above) // 5, 5), _TAIL_VALUES) - 1 :]
    logs = np.log(top[1:] / top[0])
    mean, square = logs.mean(), (logs**2).mean()
    shape = max(least, min(np.nan_to_num(mean + 1 - 0.5 / (1 - mean**2 / square)), mean))
    return max(top[0] * mean + shape * (top[-1] - top[0]), step), shape
