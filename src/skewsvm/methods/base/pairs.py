"""Classes in order of rarity, their two-class problems, and the vote among their machines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form, require
from skewsvm.errors import InputError, TooFewRows
from skewsvm.methods.base.validation import TrainingData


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


def classes_in(
    data: TrainingData, rows: Indices, pos_label: Any, method: str
) -> tuple[np.ndarray, Indices, Indices]:
    """The classes that occur in these rows, each row's position in them, and `rarity_ranks`."""
    occurs = np.bincount(data.codes[rows]) > 0
    present, codes = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[data.codes[rows]]
    classes = data.classes[present]
    if len(classes) < 2:
        raise TooFewRows(
            f"{method} needs at least 2 classes; got 1 class "
            f"({classes.tolist()[0]!r}) in {len(rows)} sample(s)."
        )
    return classes, codes, rarity_ranks(codes, data.weight[rows], classes, pos_label)


def lay_out(data: TrainingData, rows: Indices, pos_label: Any, seed: int, method: str) -> Layout:
    """The classes that occur in these rows, and the rows of each pair of them."""
    (classes, codes, ranks), pairs = classes_in(data, rows, pos_label, method), []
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


@dataclass(frozen=True, eq=False)
class Machine:
    """The fitted form for one pair of classes, given as positions in `classes_`."""

    minority: int
    majority: int
    form: Form

    def __post_init__(self) -> None:
        require(min(self.minority, self.majority) >= 0, "a class position is negative")
        require(self.minority != self.majority, "a machine needs two classes")
        require(isinstance(self.form, Form), "a machine needs a fitted form")

    def towards_later_class(self, X: Rows) -> Floats:
        """Scores that rise towards whichever of the two classes sorts later."""
        scores = self.form.score(X)
        # A tie goes to the majority, however the labels sort.
        if not scores.all():
            scores = np.where(scores == 0, -np.finfo(float).tiny, scores)
        return scores if self.minority > self.majority else -scores


def rarity_ranks(codes: Indices, weight: Floats, classes: Any, pos_label: Any) -> Indices:
    """Each class's place from rarest to commonest, with `pos_label` first.

    Of two classes with equal weight, the one met later counts as rarer: spelling must not decide.
    """
    totals = np.bincount(codes, weight)
    first_seen = np.array([(codes == code).argmax() for code in range(len(totals))])
    if pos_label is not None:
        if pos_label not in classes.tolist():
            raise InputError(
                f"pos_label={pos_label!r} is not one of the labels {classes.tolist()}."
            )
        totals[classes.tolist().index(pos_label)] = -1.0
    return np.argsort(np.lexsort((-first_seen, totals)))


def tally(machines: Sequence[Machine], scores: Floats, count: int) -> tuple[Floats, Floats]:
    """Votes per class, and summed scores squeezed into (-1/3, 1/3) so that they only break ties."""
    votes, sums = np.zeros((2, len(scores), count))
    for machine, score in zip(machines, scores.T, strict=True):
        earlier, later = sorted((machine.minority, machine.majority))
        votes[:, later] += score > 0
        votes[:, earlier] += score <= 0
        sums[:, later] += score
        sums[:, earlier] -= score
    return votes, sums / (3 * (np.abs(sums) + 1))


def against_rest(machines: Sequence[Machine], scores: Floats, count: int) -> Floats:
    """Each class's scores against the others, as their soft minimum.

    Votes rank badly, as a class collects them from pairs that have nothing to do with the row. Were
    the scores log-odds, this would be the class's own (Price, Knerr, Personnaz and Dreyfus).
    """
    against = np.full((len(scores), count), -np.inf)
    for machine, score in zip(machines, scores.T, strict=True):
        earlier, later = sorted((machine.minority, machine.majority))
        against[:, later] = np.logaddexp(against[:, later], -score)
        against[:, earlier] = np.logaddexp(against[:, earlier], score)
    return -against
