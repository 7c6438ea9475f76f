"""From parsed training columns to their encodings, and the training rows' own output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skewsvm.io import limits
from skewsvm.preprocessing.columns import MOST_FLAGGED_LEVELS
from skewsvm.preprocessing.crossings import Cells, cell_effects, find_crossings, single
from skewsvm.preprocessing.effects import Outcome, level_effects
from skewsvm.preprocessing.encodings import (
    FLAG,
    Crossing,
    Encoding,
    Lookup,
    MissingFlags,
    Numbers,
    Words,
    bounded,
)
from skewsvm.preprocessing.factors import DATE_PARTS, DAY, Bins, DatePart, Factor, Levels
from skewsvm.preprocessing.free_text import MOST_TERMS, common_terms, fit_terms
from skewsvm.preprocessing.parsed import Coded, Columns
from skewsvm.preprocessing.scaling import fit_curve, quantile_positions, tally

_GAIN = 2.0  # output for each unit of log-odds
_COUNT_SCALE = 0.3  # output for each unit of log count
_MOST_DISCRETE = 32
_BINS = 8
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
        width = 0
        for name, kind in kinds.items():
            values = self._columns[name]
            if not isinstance(values, Coded):
                gaps = bool(np.isnan(values).any())
                width += gaps + (1 if kind == "number" else len(DATE_PARTS) * (2 + effects))
            elif kind == "category" and (levels := len(values.compact()[0])) <= MOST_FLAGGED_LEVELS:
                width += levels if levels > 2 else 1
            else:
                width += 1 + (effects or _UNLABELLED_FLAGS)
        advice = "Leave out some columns, or train on fewer rows."
        cells = self._rows * width
        limits.check_limit("The encoded table", cells, limits.MAX_CELLS, "cells", advice)

    def _numbers(self, names: Sequence[str]) -> list[Block]:
        curves, gaps = [], []
        for name in names:
            values = self._columns[name]
            distinct, shares = tally(values, self._weight)
            curves.append(fit_curve(distinct, shares))
            gaps += [name] * bool(np.isnan(values).any())
            self._offer_number(name, distinct, shares)
        knots, heights, fills = zip(*curves, strict=True)
        starts = np.cumsum([0, *map(len, knots)])
        scaled = Numbers(
            tuple(names), starts, np.concatenate(knots), np.concatenate(heights), np.array(fills)
        )
        return [Block(scaled), *([Block(MissingFlags(tuple(gaps)))] if gaps else [])]

    def _offer_number(self, name: str, distinct: np.ndarray, shares: np.ndarray) -> None:
        """Let a number be crossed: by its values if they are few and whole, and else by bins."""
        if not self._outcomes or len(distinct) < 2:
            return
        if len(distinct) <= min(_MOST_DISCRETE, self._rows / 10) and not (distinct % 1).any():
            factor = Bins(name, distinct[:-1] / 2 + distinct[1:] / 2)
            self._singles.append(single(factor, factor.codes(self._columns)))
        else:
            self._binned.append(Bins(name, np.unique(distinct[quantile_positions(shares, _BINS)])))

    def _category(self, name: str) -> list[Block]:
        values = self._columns[name]
        used, codes = values.compact()
        factor = Levels(name, tuple(values.distinct.values[used]))
        self._singles.append(single(factor, codes))
        if len(used) <= MOST_FLAGGED_LEVELS:
            return [Block(_flags(factor, np.arange(len(used))))]
        if self._outcomes:
            return [self._rates(factor, codes, with_count=True)]
        counts = np.bincount(codes, self._weight)
        return [Block(_flags(factor, np.argsort(-counts, kind="stable")[:_UNLABELLED_FLAGS]))]

    def _rates(self, factor: Factor, codes: np.ndarray, with_count: bool) -> Block:
        effects = [level_effects(codes, factor.size, outcome) for outcome in self._outcomes]
        columns = [bounded(self._gain * effect) for effect in effects]
        names = self._names(f"{factor.name} rate")
        if with_count:
            columns.append(self._log_counts(factor, codes))
            names += (f"{factor.name} count",)
        tables = np.stack(columns, axis=-1)
        return Block(Lookup(factor, names, tables[-1].copy()), tables[self._folds, codes])

    def _log_counts(self, factor: Factor, codes: np.ndarray) -> np.ndarray:
        """Cross-fitted too: a row that counted itself would never look like an unseen level."""
        counts = self._outcomes[0].cross_fit.sums(codes, factor.size, self._weight)
        totals = np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
        logs = np.log1p(counts / totals * self._rows)
        return _COUNT_SCALE * (logs - np.sum(counts * logs, axis=1, keepdims=True) / totals)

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
            # Less than a full turn of a cycle is a trend, which later rows would run off.
            if days >= period * (count - 1) / count and part != "day":
                blocks.append(Block(_circle(factor)))
            if self._outcomes:
                blocks.append(self._rates(factor, codes, with_count=False))
                self._singles.append(single(factor, codes))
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
        binned = [single(factor, factor.codes(self._columns)) for factor in self._binned]
        found: dict[frozenset[Factor], Cells] = {}
        for outcome in self._outcomes[:_SEARCHED_CLASSES]:
            for cells in find_crossings(self._singles + binned, outcome, np.zeros(self._rows)):
                found.setdefault(frozenset(cells.factors), cells)
        return [self._crossing(cells) for cells in found.values()]

    def _crossing(self, cells: Cells) -> Block:
        effects = [cell_effects(cells, outcome)[0] for outcome in self._outcomes]
        tables = bounded(self._gain * np.stack(effects, axis=-1))
        names = self._names(" x ".join(factor.name for factor in cells.factors) + " rate")
        crossing = Crossing(cells.factors, names, cells.keys, tables[-1].copy())
        return Block(crossing, tables[self._folds, cells.codes])

    @property
    def _folds(self) -> np.ndarray:
        return self._outcomes[0].cross_fit.folds

    def _names(self, stem: str) -> tuple[str, ...]:
        return tuple(stem + suffix for suffix in self._suffixes)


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
    return Lookup(factor, tuple(names), table)


def _circle(factor: DatePart) -> Lookup:
    """A point on a circle, so that 23:00 is beside midnight. A missing date is its centre."""
    angles = np.linspace(0, 2 * np.pi, factor.size - 1, endpoint=False)
    table = np.vstack([np.column_stack([np.sin(angles), np.cos(angles)]), [0.0, 0.0]])
    return Lookup(factor, (f"{factor.name} sine", f"{factor.name} cosine"), table)
