"""Columns of categories."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from skewsvm.errors import counted, option
from skewsvm.tables.batch import Batch, Cells
from skewsvm.tables.cells.text import (
    listed,
    other_spellings,
    punctuation_twins,
    quoted,
    value_keys,
    without_zone,
)
from skewsvm.tables.columns import Column, Reading, left_out
from skewsvm.tables.effects import Outcome, count_effects, counted_effects, level_effects
from skewsvm.tables.encodings import FLAG, Lookup
from skewsvm.tables.factors import Levels
from skewsvm.tables.fitting import UNLABELLED_FLAGS, Block, Fitting
from skewsvm.tables.kinds.base import FEWEST_TRACED_ROWS, Kind, Known, Probe, Trace, extremes
from skewsvm.tables.parsed import Coded, Parsed, as_values
from skewsvm.tables.profile import LevelProfile, profile_levels
from skewsvm.tables.table import Table

MOST_FLAGGED_LEVELS = 4  # more levels get target encoding
_LEVELS_TRACED = 60


class Category(Kind):
    """Categories: one-hot encoding for a few levels, and target encoding for more.

    A column in which nearly every row has its own value is left out.
    """

    name = "category"
    stored_name = "text"
    shape = "levels"

    def recognise(self, table: Table, values: pl.Series, forced: bool) -> Reading:
        return read_levels(table, values, forced)

    def parse(self, values: pl.Series) -> Coded:
        return Coded.of(value_keys(values))

    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        for name, column in cells.items():
            texts, codes = parsed.markers.texts(column, name)
            keys = list(map(known.levels[name].key, texts))
            parsed.columns[name], parsed.spellings[name] = as_values(keys, codes), (keys, texts)

    def encoded_cells(self, fitting: Fitting, name: str) -> int:
        levels = len(fitting.columns[name].compact()[0])
        if levels <= MOST_FLAGGED_LEVELS:
            return fitting.rows * (levels if levels > 2 else 1)
        return (fitting.rows + levels) * (2 * len(fitting.outcomes) or UNLABELLED_FLAGS)

    def encode(self, fitting: Fitting, name: str) -> list[Block]:
        values = fitting.columns[name]
        used, codes = values.compact()
        factor = Levels(name, tuple(values.distinct.values[used]))
        fitting.offer(factor, codes)
        if len(used) <= MOST_FLAGGED_LEVELS:
            return [Block(_flags(factor, np.arange(len(used))))]
        if fitting.outcomes:
            fitting.crosses_bins = True  # An effect that depends on a number shows in no rate.
            sums = fitting.census.level_sums(name, factor.levels) if fitting.census else None
            rate = level_effects if sums is None else partial(_effects_of_all_rows, sums)
            return [Block(*fitting.rates(factor, codes, rate=rate, count=count_effects))]
        counts = np.bincount(codes, fitting.weight)
        return [Block(_flags(factor, np.argsort(-counts, kind="stable")[:UNLABELLED_FLAGS]))]

    def profile(self, name: str, values: Coded, weight: np.ndarray) -> LevelProfile | None:
        return profile_levels(name, values, weight)

    def trace(self, probe: Probe, values: Coded, written: pl.Series) -> Trace:
        rows = written.is_not_null().arg_true().to_numpy()
        _, first, counts = np.unique(values.codes[rows], return_index=True, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_LEVELS_TRACED]
        picked = rows[first[common[counts[common] >= FEWEST_TRACED_ROWS]]]
        if not len(picked):
            return Trace([])
        effects = probe(picked)
        return extremes(written.gather(picked).cast(pl.String).to_list(), effects.tolist(), effects)


def _effects_of_all_rows(
    sums: np.ndarray, codes: np.ndarray, size: int, outcome: Outcome
) -> np.ndarray:
    """Later rows get the rates of the whole table. The sample's own stay cross-fitted within it."""
    effects = level_effects(codes, size, outcome)
    effects[-1, :-1] = counted_effects(sums, outcome.position)[: size - 1]
    return effects


def is_declared(values: pl.Series) -> bool:
    """Whether the column's type says that it is a category."""
    return values.dtype in (pl.Categorical, pl.Enum, pl.Boolean)


def read_levels(
    table: Table, values: pl.Series, forced: bool, notes: tuple[str, ...] = ()
) -> Reading:
    text = without_zone(values).cast(pl.String)
    if (
        forced
        and values.dtype == pl.String
        and text.str.to_lowercase().n_unique() < text.n_unique()
    ):
        values = text.cast(pl.Categorical)  # which keeps levels that differ in case apart
    keys = value_keys(values)
    name, missing, levels = values.name, keys.null_count(), keys.drop_nulls().n_unique()
    if not forced and levels + bool(missing) < 2:
        return left_out(text, "constant", "it has one value only")
    if not forced and nearly_all_differ(levels, keys.count()):
        keeps = f"{option('category')} or {option('free-text')} keeps it"
        return left_out(text, "identifier", f"nearly every row has its own value; {keeps}")
    if spellings := other_spellings(text, keys):
        apart = f" {option('category')} keeps upper and lower case apart." * (not forced)
        notes += (f"In column {quoted(name)}, {spellings}{apart}",)
    if twins := punctuation_twins(text, keys):
        notes += (f"In column {quoted(name)}, {listed(twins)} count as different levels.",)
    how = "one-hot" if levels + bool(missing) <= MOST_FLAGGED_LEVELS else "target"
    action = f"{how} encoding of its {counted(levels, 'level')}" + " and missing" * bool(missing)
    summary = listed(text.filter(keys.is_first_distinct() & keys.is_not_null()).head(3))
    column = Column(name, "text", missing, action, summary + ", ..." * (levels > 3))
    return Reading(column, values if values.dtype in (pl.Enum, pl.Categorical) else text, notes)


def nearly_all_differ(distinct: int, cells: int) -> bool:
    return distinct >= max(0.9 * cells, 10)


def _flags(factor: Levels, flagged: np.ndarray) -> Lookup:
    """One-hot encoding. Two levels share one column, in which an unseen level lies halfway."""
    if len(factor.levels) <= 2:
        flagged = flagged[-1:]
        table = np.array([[0.0], [FLAG], [FLAG / 2]] if factor.size == 3 else [[0.0], [0.0]])
    else:
        table = np.zeros((factor.size, len(flagged)))
        table[flagged, np.arange(len(flagged))] = FLAG / np.sqrt(2)
    levels = [factor.levels[position] for position in flagged]
    names = [f"{factor.name}{' missing' if level is None else '=' + level}" for level in levels]
    return Lookup(factor, tuple(names), table, holds_flags=True)
