"""Classes in order of rarity, and one-vs-one voting among their machines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form, require
from skewsvm.errors import InputError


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
