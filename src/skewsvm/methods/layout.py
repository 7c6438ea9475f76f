"""Training rows as two-class problems. A search works this out once for a whole path of C."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.errors import TooFewRows
from skewsvm.methods.pairs import rarity_ranks
from skewsvm.methods.validation import TrainingData


class RandomStream:
    """The same random numbers for each fit of a path. Rewinding is quicker than seeding."""

    def __init__(self, seed: list[int]) -> None:
        self._rng = np.random.default_rng(seed)
        self._start = self._rng.bit_generator.state

    def from_the_start(self) -> np.random.Generator:
        self._rng.bit_generator.state = self._start
        return self._rng


class Pair(NamedTuple):
    """A minority and a majority: their positions in the classes, and what their task gets."""

    positions: tuple[int, int]
    stream: RandomStream
    #: The fields of a `Task` that describe its rows.
    columns: dict[str, Any]


class Layout(NamedTuple):
    classes: np.ndarray
    rarest: Any
    pairs: list[Pair]


def lay_out(data: TrainingData, rows: Indices, pos_label: Any, seed: int, method: str) -> Layout:
    """The classes that occur in these rows, and the rows of each pair of them."""
    occurs = np.bincount(data.codes[rows]) > 0
    present, codes = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[data.codes[rows]]
    classes = data.classes[present]
    if len(classes) < 2:
        raise TooFewRows(
            f"{method} needs at least 2 classes; got 1 class "
            f"({classes.tolist()[0]!r}) in {len(rows)} sample(s)."
        )
    ranks, pairs = rarity_ranks(codes, data.weight[rows], classes, pos_label), []
    for pair in combinations(range(len(classes)), 2):
        minority, majority = sorted(pair, key=ranks.__getitem__)
        inside = (codes == minority) | (codes == majority)
        used = rows[inside]
        columns = {
            "rows": used,
            "sample_indices": data.sample_indices[used],
            "y": np.where(codes[inside] == minority, 1.0, -1.0),
            "weight": data.weight[used],
            "labels": tuple(classes[[minority, majority]].tolist()),
            "groups": None if data.groups is None else data.groups[used],
            "times": None if data.times is None else data.times[used],
        }
        stream = RandomStream([seed, ranks[minority], ranks[majority]])
        pairs.append(Pair((minority, majority), stream, columns))
    return Layout(classes, classes[np.argmin(ranks)], pairs)
