"""The first pass: count each class, and draw a pilot sample of it."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from skewsvm.errors import TooLarge, option
from skewsvm.streaming.draws import PILOT, draws, draws_by_key
from skewsvm.tables import limits
from skewsvm.tables.cells.text import listed, quoted, value_keys
from skewsvm.tables.labelled import other_target, read_weights
from skewsvm.tables.labels import positions_of
from skewsvm.tables.roles import TrainingTable, join_training
from skewsvm.tables.table import LINES_PER_FILE

# The stratum of rows without a label or a weight. No class has its name, since keys hold no spaces.
_UNUSED, _UNUSED_ROWS = "not used", 100


@dataclass
class Reservoir:
    """The rows with the smallest draws so far, in order of arrival. Of equals, the first stay."""

    cutoff: float = np.inf
    kept: TrainingTable | None = None
    draws: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def add(self, batch: TrainingTable | None, drawn: np.ndarray, size: int) -> None:
        if batch is not None and len(new := smallest(drawn, size, self.cutoff)):
            parts = [part for part in (self.kept, batch.take(new)) if part is not None]
            self.kept, self.draws = join_training(parts), np.append(self.draws, drawn[new])
        if self.kept is not None and len(self.draws) >= size:
            best = smallest(self.draws, size)
            self.kept, self.draws = self.kept.take(best).compact(), self.draws[best]
            self.cutoff = float(self.draws.max())


def smallest(values: np.ndarray, count: int, below: float = np.inf) -> np.ndarray:
    """The positions, in order, of the `count` smallest values that are under `below`."""
    rows = np.flatnonzero(values < below)
    if len(rows) > count:
        rows = rows[values[rows] <= np.partition(values[rows], count - 1)[count - 1]]
        rows = np.sort(rows[np.argsort(values[rows], kind="stable")[:count]])
    return rows


@dataclass
class Survey:
    """A reservoir for each class, which share `size` rows, and one for each entity column.

    An entity's rows all have one draw, so its reservoir holds whole pasts and shows their pace.
    """

    size: int
    seed: int
    strata: dict[str, Reservoir] = field(default_factory=dict)
    entities: dict[str, Reservoir] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    marks: dict[str, str] = field(default_factory=dict)  # each decimal mark, and where it is

    def blank(self) -> "Survey":
        """With the cutoffs so far, so that a partition sends back only rows that may stay."""
        strata, entities = (
            {key: Reservoir(reservoir.cutoff) for key, reservoir in own.items()}
            for own in (self.strata, self.entities)
        )
        return Survey(self.size, self.seed, strata, entities)

    def add(self, batch: TrainingTable) -> None:
        table, keys = batch.table, _strata(batch)
        found = keys.unique(maintain_order=True)
        self._admit(found.to_list(), batch)
        codes = keys.cast(pl.Enum(found)).to_physical().to_numpy()
        drawn = draws(batch.rows, self.seed, PILOT)
        for code, (key, count) in enumerate(zip(found, np.bincount(codes).tolist(), strict=True)):
            self.counts[key] += count
            self.strata[key].add(batch, np.where(codes == code, drawn, np.inf), self._quota(key))
        for name in batch.asked.timeline.entities:
            cells = table.plain(name).cast(pl.String)
            own = np.where(cells.is_null(), np.inf, draws_by_key(cells, self.seed, PILOT))
            self.entities.setdefault(name, Reservoir()).add(batch, own, self.size)
        if table.options.decimal is not None and table.files:
            file = table.files[table.lines[0] // LINES_PER_FILE]
            self.marks.setdefault(table.options.decimal, file)

    def merge(self, other: "Survey") -> None:
        self.counts.update(other.counts)
        self.marks = other.marks | self.marks
        for key, part in other.strata.items():
            if part.kept is not None:
                self._admit([key], part.kept)
                self.strata[key].add(part.kept, part.draws, self._quota(key))
        for name, part in other.entities.items():
            self.entities.setdefault(name, Reservoir()).add(part.kept, part.draws, self.size)

    def pilot(self) -> tuple[TrainingTable, np.ndarray]:
        """The reservoirs' rows in the table's order, and how many rows each stands for.

        A commoner class gets a row more than the next, so the pilot shows which is rare.
        """
        parts, weights = [], []
        for rank, (key, count) in enumerate(self.counts.most_common()):
            reservoir = replace(self.strata[key])
            reservoir.add(None, np.zeros(0), max(self._quota(key) - rank, 1))
            assert reservoir.kept is not None
            parts.append(reservoir.kept)
            weights.append(np.full(len(reservoir.kept), count / len(reservoir.kept)))
        order = np.argsort((pilot := join_training(parts)).rows)
        return pilot.take(order), np.concatenate(weights)[order]

    def _quota(self, key: str) -> int:
        classes = max(len(self.strata.keys() - {_UNUSED}), 2)
        return _UNUSED_ROWS if key == _UNUSED else max(self.size // classes, 2 * classes)

    def _admit(self, keys: list[str], batch: TrainingTable) -> None:
        most = limits.MAX_CLASSES + len(batch.asked.dropped)
        if len({*self.strata, *keys} - {_UNUSED}) > most:
            raise TooLarge(
                f"The target {quoted(batch.asked.target)} has more than {most} distinct "
                f"values, such as {listed(keys[:3])}, which is the limit on classes."
                f"{other_target()} {option('positive')} would set one against the rest."
            )
        for key in keys:
            self.strata.setdefault(key, Reservoir())


def _strata(batch: TrainingTable) -> pl.Series:
    """Each row's class by its key, as far as can be told before the target has been read."""
    asked, table = batch.asked, batch.table
    values = table.plain(asked.target)
    keys = value_keys(values)
    if asked.positive is not None:  # The other classes, however many, are one.
        cells, named = values.cast(pl.String), [asked.positive, *asked.dropped]
        distinct = cells.filter(keys.is_not_null()).unique()
        strata = [f"class {position}" for position in positions_of(distinct, named)]
        keys = cells.replace_strict(distinct, strata, default=None, return_dtype=pl.String)
    if (weight := asked.column("weight")) is not None:
        keys = keys.set(pl.Series(read_weights(table, weight) == 0), None)
    return keys.fill_null(_UNUSED)
