"""Counts of every row of a table, kept beside a sample of its rows."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

#: A category with more pairs of level and class is left to the sample.
_MOST_CELLS = 2_000_000


@dataclass
class Census:
    """Of the rows that have a label and a weight. Classes are given by position.

    `gaps` are rows and `gap_weights` their weight. `levels` has, for each category, a row for each
    `level` and `class` that occur together, with the sums of their `weight` and of its `squares`.
    """

    rows: np.ndarray  # by class
    weights: np.ndarray
    gaps: Counter[str] = field(default_factory=Counter)
    gap_weights: Counter[str] = field(default_factory=Counter)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    levels: dict[str, pl.DataFrame | None] = field(default_factory=dict)

    @classmethod
    def empty(cls, classes: int) -> "Census":
        return cls(np.zeros(classes, int), np.zeros(classes))

    @staticmethod
    def level_cells(
        keys: np.ndarray, codes: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> pl.DataFrame:
        """An entry of `levels`, for rows whose levels are `keys[codes]`."""
        classes = int(y.max(initial=0)) + 1
        cells = codes.astype(np.int64) * classes + y
        weights, squares = np.bincount(cells, weight), np.bincount(cells, weight**2)
        used = np.flatnonzero(weights)
        level = pl.Series(keys[used // classes].tolist(), dtype=pl.String)
        sums = {"weight": weights[used], "squares": squares[used]}
        return pl.DataFrame({"level": level, "class": used % classes, **sums})

    def merge(self, other: "Census") -> None:
        self.rows += other.rows
        self.weights += other.weights
        self.gaps.update(other.gaps)
        self.gap_weights.update(other.gap_weights)
        for name, (low, high) in other.ranges.items():
            least, greatest = self.ranges.get(name, (low, high))
            self.ranges[name] = min(low, least), max(high, greatest)
        for name, cells in other.levels.items():
            self.levels[name] = _summed(self.levels[name], cells) if name in self.levels else cells

    def reordered(self, positions: list[int]) -> "Census":
        """With each class at its entry of `positions`."""
        order, moved = np.argsort(positions), pl.lit(pl.Series(positions)).gather(pl.col("class"))
        levels = {
            name: None if cells is None else cells.with_columns(moved.alias("class"))
            for name, cells in self.levels.items()
        }
        return replace(self, rows=self.rows[order], weights=self.weights[order], levels=levels)

    def level_sums(self, name: str, known: tuple[str | None, ...]) -> np.ndarray | None:
        """The weights, then their squares, by level and class. The `known` levels come first."""
        if (cells := self.levels.get(name)) is None:
            return None
        places = {level: j for j, level in enumerate(known)}
        codes = [places.setdefault(level, len(places)) for level in cells["level"]]
        sums = np.zeros((2, len(places), len(self.rows)))
        sums[:, codes, cells["class"].to_numpy()] = cells["weight"], cells["squares"]
        return sums


def _summed(first: pl.DataFrame | None, second: pl.DataFrame | None) -> pl.DataFrame | None:
    if first is None or second is None:
        return None
    cells = pl.concat([first, second]).group_by("level", "class", maintain_order=True).sum()
    return cells if len(cells) <= _MOST_CELLS else None
