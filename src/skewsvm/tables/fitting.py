"""From parsed training columns to their encodings, and the training rows' own output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from skewsvm.tables import limits
from skewsvm.tables.columns import MOST_FLAGGED_LEVELS
from skewsvm.tables.crossings import Cells, cell_effects, find_crossings, single
from skewsvm.tables.effects import Outcome, count_effects, level_effects
from skewsvm.tables.encodings import (
    FLAG,
    Crossing,
    Encoding,
    Lookup,
    MissingFlags,
    Numbers,
    Words,
    bounded,
)
from skewsvm.tables.factors import (
    DATE_PARTS,
    DAY,
    Bins,
    DatePart,
    Factor,
    Levels,
    crossing_name,
)
from skewsvm.tables.free_text import MOST_TERMS, common_terms, fit_terms
from skewsvm.tables.parsed import Coded, Columns
from skewsvm.tables.scaling import fit_curve, quantile_positions, tally

_GAIN = 2.0  # output for each unit of log-odds
_MOST_DISCRETE = 32
_FEWEST_BINNED_ROWS = 1000  # on fewer, the kernel does better with the numbers themselves
_BINS = 1.3  # times the fourth root of the rare class's rows
_ORDERLY = 0.8  # of the effects' variance
_UNLABELLED_FLAGS = 30
_SEARCHED_CLASSES = 3


@dataclass(frozen=True, eq=False)
class Block:
    """An encoding. `own` is the training rows' cross-fitted output, if it reads their labels."""

    encoding: Encoding
    own: np.ndarray | None = None


class Fitting:
    """Fits the encodings of one set of training rows.

    `outcomes` has the rarer of two classes, or each of many, rarest first. Without any, nothing
    reads the labels.
    """

    def __init__(
        self, columns: Columns, weight: np.ndarray | None, outcomes: dict[str, Outcome]
    ) -> None:
        self._columns, self._weight, self._outcomes = columns, weight, list(outcomes.values())
        self._suffixes = [f" of {label}" * (len(outcomes) > 1) for label in outcomes]
        # Many classes share the distance that one column has for two.
        self._gain = _GAIN / np.sqrt(max(len(outcomes) - 1, 1))
        self._rows = len(next(iter(columns.values())))
        self._singles: list[Cells] = []
        self._binned: list[Bins] = []
        self._has_rates = False

    def blocks(self, kinds: dict[str, str], crossings: bool) -> list[Block]:
        self._check_size(kinds)
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        blocks = self._numbers(numbers) if numbers else []
        fitters = {"category": self._category, "date": self._date, "free text": self._free_text}
        for name, kind in kinds.items():
            blocks += fitters[kind](name) if kind in fitters else []
        if crossings and self._outcomes and self._singles:
            blocks += self._crossings()
        return blocks

    def _check_size(self, kinds: dict[str, str]) -> None:
        """Refuse a table whose output would pass the limit, before any of it is made."""
        effects = len(self._outcomes)
        width = levels_held = 0
        for name, kind in kinds.items():
            values = self._columns[name]
            if not isinstance(values, Coded):
                gaps = bool(np.isnan(values).any())
                width += gaps + (1 if kind == "number" else len(DATE_PARTS) * (effects or 2))
            elif kind == "category" and (levels := len(values.compact()[0])) <= MOST_FLAGGED_LEVELS:
                width += levels if levels > 2 else 1
            else:
                width += 2 * effects or _UNLABELLED_FLAGS
                levels_held += levels if kind == "category" else 0
        advice = "Leave out some columns, or train on fewer rows."
        cells = self._rows * width + levels_held * (2 * effects or _UNLABELLED_FLAGS)
        limits.check_limit("The encoded table", cells, limits.MAX_CELLS, "cells", advice)

    def _numbers(self, names: Sequence[str]) -> list[Block]:
        curves, gaps, rates = [], [], []
        for name in names:
            values = self._columns[name]
            distinct, shares = tally(values, self._weight)
            curves.append(fit_curve(distinct, shares))
            gaps += [name] * bool(np.isnan(values).any())
            if self._outcomes and len(distinct) > 1:
                rates += self._number_as_factor(name, distinct, shares)
        knots, heights, fills = zip(*curves, strict=True)
        starts = np.cumsum([0, *map(len, knots)])
        scaled = Numbers(
            tuple(names), starts, np.concatenate(knots), np.concatenate(heights), np.array(fills)
        )
        return [Block(scaled), *([Block(MissingFlags(tuple(gaps)))] if gaps else []), *rates]

    def _number_as_factor(self, name: str, distinct: np.ndarray, shares: np.ndarray) -> list[Block]:
        """Offer a number for crossing. One of few whole values may be a code, and get rates."""
        if len(distinct) > min(_MOST_DISCRETE, self._rows / 10) or (distinct % 1).any():
            bins = max(3, round(_BINS * self._outcomes[0].hits.sum() ** 0.25))
            self._binned.append(Bins(name, np.unique(distinct[quantile_positions(shares, bins)])))
            return []
        factor = Bins(name, distinct[:-1] / 2 + distinct[1:] / 2)
        codes = factor.codes(self._columns)
        self._singles.append(single(factor, codes))
        if len(distinct) <= MOST_FLAGGED_LEVELS:
            return []
        lookup, own = self._rates(factor, codes, {"rate": level_effects})
        return [] if _follows_order(lookup.table[:-1], shares) else [Block(lookup, own)]

    def _category(self, name: str) -> list[Block]:
        values = self._columns[name]
        used, codes = values.compact()
        factor = Levels(name, tuple(values.distinct.values[used]))
        self._singles.append(single(factor, codes))
        if len(used) <= MOST_FLAGGED_LEVELS:
            return [Block(_flags(factor, np.arange(len(used))))]
        if self._outcomes:
            self._has_rates = True
            return [
                Block(*self._rates(factor, codes, {"rate": level_effects, "count": count_effects}))
            ]
        counts = np.bincount(codes, self._weight)
        return [Block(_flags(factor, np.argsort(-counts, kind="stable")[:_UNLABELLED_FLAGS]))]

    def _rates(
        self, factor: Factor, codes: np.ndarray, statistics: dict[str, Callable[..., np.ndarray]]
    ) -> tuple[Lookup, np.ndarray]:
        effects = [
            find(codes, factor.size, o) for find in statistics.values() for o in self._outcomes
        ]
        names = tuple(name for word in statistics for name in self._names(f"{factor.name} {word}"))
        tables = bounded(self._gain * np.stack(effects, axis=-1))
        return Lookup(factor, names, tables[-1].copy()), tables[self._folds, codes]

    def _date(self, name: str) -> list[Block]:
        seconds = self._columns[name]
        missing = np.isnan(seconds)
        days = 0 if missing.all() else np.ptp(seconds[~missing]) / DAY
        blocks = []
        for part, (count, period) in DATE_PARTS.items():
            factor = DatePart(name, part)
            codes = factor.codes(self._columns)
            if np.count_nonzero(np.bincount(codes)[:count]) < 2:
                continue
            if self._outcomes:
                blocks.append(Block(*self._rates(factor, codes, {"rate": level_effects})))
                self._singles.append(single(factor, codes))
            elif days >= period * (count - 1) / count:  # part of one turn would be a trend
                blocks.append(Block(_circle(factor)))
        return blocks + [Block(MissingFlags((name,)))] * bool(missing.any() or not blocks)

    def _free_text(self, name: str) -> list[Block]:
        texts = self._columns[name]
        if not self._outcomes:
            _, terms = common_terms(texts, _UNLABELLED_FLAGS)
            names = tuple(f"{name} has {term}" for term in terms) or (f"{name} words",)
            weights = FLAG * np.eye(len(terms), len(names))
            return [Block(Words(name, names, tuple(terms), weights, np.zeros(len(names))))]
        rows, terms = common_terms(texts, min(MOST_TERMS, 5 * MOST_TERMS // len(self._outcomes)))
        fits = [fit_terms(rows, outcome) for outcome in self._outcomes]
        weights, intercepts, own = (self._gain * np.array(p).T for p in zip(*fits, strict=True))
        used = weights.any(axis=1)
        names = self._names(f"{name} words")
        words = Words(name, names, tuple(terms[used]), weights[used], intercepts)
        return [Block(words, bounded(own))]

    def _crossings(self) -> list[Block]:
        # A level whose effect depends on a number has no rate to show for it, so is worth seeking.
        factors = self._binned if self._rows >= _FEWEST_BINNED_ROWS or self._has_rates else []
        binned = [single(factor, factor.codes(self._columns)) for factor in factors]
        found: dict[frozenset[Factor], Cells] = {}
        for outcome in self._outcomes[:_SEARCHED_CLASSES]:
            for cells in find_crossings(self._singles + binned, outcome):
                found.setdefault(frozenset(cells.factors), cells)
        return [self._crossing(cells) for cells in found.values()]

    def _crossing(self, cells: Cells) -> Block:
        effects = [cell_effects(cells, outcome)[0] for outcome in self._outcomes]
        tables = bounded(self._gain * np.stack(effects, axis=-1))
        names = self._names(f"{crossing_name(cells.factors)} rate")
        crossing = Crossing(cells.factors, names, cells.keys, tables[-1].copy())
        return Block(crossing, tables[self._folds, cells.codes])

    @property
    def _folds(self) -> np.ndarray:
        return self._outcomes[0].cross_fit.folds

    def _names(self, stem: str) -> tuple[str, ...]:
        return tuple(stem + suffix for suffix in self._suffixes)


def _follows_order(effects: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the values' effects mostly rise or fall with them, so that the number says it all."""
    for column in effects.T:
        fits = (
            isotonic_regression(column, weights=shares, increasing=up).x for up in (True, False)
        )
        left = min(shares @ (column - fit) ** 2 for fit in fits)
        if left > (1 - _ORDERLY) * (shares @ (column - shares @ column) ** 2) + 1e-3:
            return False
    return True


def _flags(factor: Levels, flagged: np.ndarray) -> Lookup:
    """A flag for each of these levels. Two levels need one; an unseen level then lies halfway."""
    if len(factor.levels) <= 2:
        flagged = flagged[-1:]
        table = np.array([[0.0], [FLAG], [FLAG / 2]] if factor.size == 3 else [[0.0], [0.0]])
    else:
        table = np.zeros((factor.size, len(flagged)))
        table[flagged, np.arange(len(flagged))] = FLAG / np.sqrt(2)
    levels = [factor.levels[position] for position in flagged]
    names = [f"{factor.name}{' missing' if level is None else '=' + level}" for level in levels]
    return Lookup(factor, tuple(names), table, holds_flags=True)


def _circle(factor: DatePart) -> Lookup:
    """A point on a circle, so that 23:00 is beside midnight. A missing date is its centre."""
    angles = np.linspace(0, 2 * np.pi, factor.size - 1, endpoint=False)
    table = np.vstack([np.column_stack([np.sin(angles), np.cos(angles)]), [0.0, 0.0]])
    return Lookup(factor, (f"{factor.name} sine", f"{factor.name} cosine"), table)
