"""Reading every batch of a stream as its pilot sample was read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from skewsvm.tables.batch import batch_of_table
from skewsvm.tables.census import Census
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import ENTITY
from skewsvm.tables.labelled import read_weights
from skewsvm.tables.parsed import Coded, Oddity, gap_mask
from skewsvm.tables.profile import Profile
from skewsvm.tables.roles import TrainingTable
from skewsvm.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class ParsedBatch:
    """`y` has the pilot's class positions, or -1 for a row that is not learnt from."""

    batch: TrainingTable
    columns: dict[str, Any]
    y: np.ndarray
    weight: np.ndarray
    strays: dict[str, Oddity]


class BatchParser:
    def __init__(self, pilot: Dataset, rows: TrainingTable) -> None:
        table = pilot.samples.X if pilot.log is None else pilot.log.table
        self._entities = pilot.timeline.entities
        columns = tuple(column for column in table.features if column.name not in self._entities)
        cells = {column.name: table.columns[column.name] for column in columns}
        levels = {n: v.distinct.values.tolist() for n, v in cells.items() if isinstance(v, Coded)}
        origin, no_profile = rows.table.origin(), Profile.of(0, {}, {})
        self._schema = Schema(columns, levels, {}, origin, no_profile, None, None, "TableModel")
        self._kinds, self._target, self._labels = pilot.kinds, pilot.target, pilot.classes
        if rows.asked.positive is not None:  # A class that the pilot missed is one of the rest.
            self._labels = ["not " + (positive := str(pilot.positive_label)), positive]
            self._target = replace(pilot.target, positive=positive, rest=self._labels[0])

    def parse(self, batch: TrainingTable) -> ParsedBatch:
        table, name = batch.table, batch.asked.column("weight")
        parsed = self._schema.parse_batch(batch_of_table(table))
        columns = parsed.columns | {n: ENTITY.parse(table.plain(n)) for n in self._entities}
        weight = np.ones(len(batch)) if name is None else read_weights(table, name)
        y, counts = np.full(len(batch), -1), weight > 0
        cells = table.frame[self._target.name].filter(counts)
        y[counts] = self._target.class_positions(cells, self._labels)
        return ParsedBatch(batch, columns, y, weight, parsed.strays)

    def empty_census(self) -> Census:
        return Census.empty(len(self._labels))

    def census(self, parsed: ParsedBatch) -> Census:
        used, classes = parsed.y >= 0, len(self._labels)
        rows = slice(None) if used.all() else used
        y, weight = parsed.y[rows], parsed.weight[rows]
        census = Census(np.bincount(y, None, classes), np.bincount(y, weight, classes))
        for name, kind in self._kinds.items():
            values = parsed.columns[name][rows]
            if not isinstance(values, Coded) and values.dtype == object:  # as a few rows are
                values = Coded.of(pl.Series(values.tolist(), dtype=pl.String))
            is_gap = gap_mask(values)
            census.gaps[name] = int(np.count_nonzero(is_gap))
            census.gap_weights[name] = weight[is_gap].sum()
            if isinstance(values, Coded) and not kind.has_terms:
                keys = values.distinct.values
                census.levels[name] = Census.level_cells(keys, values.codes, y, weight)
            elif not isinstance(values, Coded) and not is_gap.all():
                census.ranges[name] = float(np.nanmin(values)), float(np.nanmax(values))
        return census
