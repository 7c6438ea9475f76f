"""What the kinds of column share while their encodings are fitted on one set of training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skewsvm.tables.census import Census
from skewsvm.tables.crossings import Cells, cell_effects, find_crossings, single
from skewsvm.tables.effects import Outcome
from skewsvm.tables.encodings import Crossing, Encoding, Lookup, bounded
from skewsvm.tables.factors import Bins, Factor, crossing_name
from skewsvm.tables.parsed import Columns

UNLABELLED_FLAGS = 30  # for the commonest levels or terms
_GAIN = 2.0  # output for each unit of log-odds
_FEWEST_BINNED_ROWS = 1000  # on fewer, the kernel does better with the numbers themselves
_SEARCHED_CLASSES = 3
_FEWEST_PERIODS = 7  # With fewer distinct times, nothing can be told from their course.
_RECURRING = 0.2  # of the last quarter's rows, whose code must have occurred in the first half
_SURE = 1.5  # standard errors


@dataclass(frozen=True, eq=False)
class Block:
    """An encoding. `own` is the training rows' cross-fitted output, if it reads their labels."""

    encoding: Encoding
    own: np.ndarray | None = None


class Fitting:
    """`outcomes` has the rarer of two classes, or each of many, rarest first.

    Without any, nothing reads the labels. `binned` are numbers that may be crossed, if
    `crosses_bins`. If the rows are a sample, `census` counts all those of their table.
    """

    def __init__(
        self,
        columns: Columns,
        weight: np.ndarray | None,
        outcomes: dict[str, Outcome],
        census: Census | None = None,
    ) -> None:
        self.census = census
        self.columns, self.weight, self.outcomes = columns, weight, list(outcomes.values())
        self.rows = len(next(iter(columns.values())))
        # Many classes share the distance that one column has for two.
        self.gain = _GAIN / np.sqrt(max(len(outcomes) - 1, 1))
        self.binned: list[Bins] = []
        self.crosses_bins = self.rows >= _FEWEST_BINNED_ROWS
        self._suffixes = [f" of {label}" * (len(outcomes) > 1) for label in outcomes]
        self._offered: list[Cells] = []
        self._periods = self.outcomes[0].cross_fit.periods if outcomes else None

    def offer(self, factor: Factor, codes: np.ndarray) -> None:
        """Let `crossings` try this factor, whose codes in the training rows these are."""
        if self.recurs(codes):
            self._offered.append(single(factor, codes))

    def recurs(self, codes: np.ndarray) -> bool:
        """False for codes that only mark stretches of time, as the months of a single year do."""
        if self._periods is None or (last := self._periods.max()) < _FEWEST_PERIODS:
            return True
        early = np.bincount(codes[self._periods <= last / 2], minlength=codes.max() + 1) > 0
        return bool(early[codes[self._periods >= 0.75 * last]].mean() > _RECURRING)

    def foretells(self, own: np.ndarray) -> bool:
        """Whether cross-fitted effects carry over between blocks of time; true without times.

        Rare rows cluster in time, so the standard error is taken over blocks, not rows.
        """
        if self._periods is None or self._periods.max() < _FEWEST_PERIODS:
            return True
        for outcome, effects in zip(self.outcomes, own.T, strict=True):
            rows = np.bincount(self._periods, outcome.weight)
            rates = np.bincount(self._periods, outcome.weighted(outcome.hits)) / rows
            errors = outcome.weighted(outcome.hits - rates[self._periods])
            agreement = np.bincount(self._periods, effects * errors)
            if agreement.sum() > _SURE * np.sqrt(agreement @ agreement):
                return True
        return False

    def names(self, stem: str) -> tuple[str, ...]:
        """One for each outcome."""
        return tuple(stem + suffix for suffix in self._suffixes)

    def rates(
        self, factor: Factor, codes: np.ndarray, **statistics: Callable[..., np.ndarray]
    ) -> tuple[Lookup, np.ndarray]:
        """Each statistic of each outcome by code, and the rows' own; 0 unless the codes recur."""
        effects = [f(codes, factor.size, o) for f in statistics.values() for o in self.outcomes]
        recurs = self.recurs(codes)
        names = tuple(name for word in statistics for name in self.names(f"{factor.name} {word}"))
        table, own = self._tables([e * recurs for e in effects], codes)
        return Lookup(factor, names, table), own

    def crossings(self) -> list[Block]:
        if not self._offered:
            return []
        binned = [single(f, f.codes(self.columns)) for f in self.binned if self.crosses_bins]
        found: dict[frozenset[Factor], Cells] = {}
        for outcome in self.outcomes[:_SEARCHED_CLASSES]:
            for cells in find_crossings(self._offered + binned, outcome):
                found.setdefault(frozenset(cells.factors), cells)
        blocks = [self._crossing(cells) for cells in found.values() if self.recurs(cells.codes)]
        return [block for block in blocks if block.own is not None and self.foretells(block.own)]

    def _crossing(self, cells: Cells) -> Block:
        table, own = self._tables([cell_effects(cells, o)[0] for o in self.outcomes], cells.codes)
        names = self.names(f"{crossing_name(cells.factors)} rate")
        return Block(Crossing(cells.factors, names, cells.keys, table), own)

    def _tables(
        self, effects: list[np.ndarray], codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The table for later rows, and each training row's entry in its own fold's table."""
        tables = bounded(self.gain * np.stack(effects, axis=-1))
        return tables[-1].copy(), tables[self.outcomes[0].cross_fit.folds, codes]
