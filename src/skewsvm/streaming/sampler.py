"""The last pass: count every row, and keep some by their chances."""

from dataclasses import dataclass, field

import numpy as np

from skewsvm.errors import counted
from skewsvm.streaming.chances import Chances
from skewsvm.streaming.draws import KEEP, draws
from skewsvm.streaming.parsing import BatchParser, ParsedBatch
from skewsvm.tables import limits
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.roles import TrainingTable, join_training


@dataclass
class Sampler:
    parser: BatchParser
    chances: Chances
    seed: int
    #: Rows, and how many each stands for.
    parts: list[tuple[TrainingTable, np.ndarray]] = field(default_factory=list)
    #: For each column, how many cells could not be read, and the first of them in words.
    strays: dict[str, tuple[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.census, self._bytes = self.parser.empty_census(), 0

    def blank(self) -> "Sampler":
        return Sampler(self.parser, self.chances, self.seed)

    def add(self, batch: TrainingTable) -> None:
        wanted = self.may_keep(parsed := self.parser.parse(batch))
        self.add_parsed(parsed, wanted, np.zeros((np.count_nonzero(wanted), 0)))

    def may_keep(self, parsed: ParsedBatch) -> np.ndarray:
        """A mask of the rows that the first model must score, or that are kept without it."""
        return draws(parsed.batch.rows, self.seed, KEEP) < self.chances.most(
            parsed.y, parsed.weight
        )

    def add_parsed(
        self, parsed: ParsedBatch, wanted: np.ndarray, history: np.ndarray
    ) -> np.ndarray:
        """`history` is of the rows that it `may_keep`. Gives a mask of those that it does."""
        batch, rows = parsed.batch, np.flatnonzero(wanted)
        self.census.merge(self.parser.census(parsed))
        for name, (cells, example) in parsed.strays.items():
            place = batch.table.place(cells[0])
            self._note_strays(name, len(cells), f"{quoted(example)} on {place}")
        columns = {name: values[rows] for name, values in parsed.columns.items()}
        chances = self.chances.of(columns, history, parsed.y[rows], parsed.weight[rows])
        kept = draws(batch.rows[rows], self.seed, KEEP) < chances
        if kept.any():
            self._hold(batch.take(rows[kept]).compact(), 1 / chances[kept])
        return kept

    def merge(self, other: "Sampler") -> None:
        self.census.merge(other.census)
        for name, strays in other.strays.items():
            self._note_strays(name, *strays)
        for part in other.parts:
            self._hold(*part)

    def kept(self) -> tuple[TrainingTable, np.ndarray]:
        """In order of arrival."""
        rows, weights = zip(*self.parts, strict=True)
        return join_training(rows), np.concatenate(weights)

    def notes(self) -> list[str]:
        return [
            f"Of all rows, column {quoted(name)} has {counted(count, 'cell')} that cannot be read, "
            f"such as {first}; read as missing."
            for name, (count, first) in self.strays.items()
        ]

    def _note_strays(self, name: str, count: int, example: str) -> None:
        before, first = self.strays.get(name, (0, example))
        self.strays[name] = before + count, first

    def _hold(self, rows: TrainingTable, weights: np.ndarray) -> None:
        self._bytes += int(rows.table.frame.estimated_size())
        limits.check_size(f"The sample of {rows.table.name}", 0, size=self._bytes)
        self.parts.append((rows, weights))
