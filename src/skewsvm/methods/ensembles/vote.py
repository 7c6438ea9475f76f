"""The fitted form of every ensemble whose members vote."""

from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Form, require, require_floats

# Votes that cancel up to rounding are a tie.
TIE = 1e-12


def ballot(scores: Floats, yes: float, no: float, soft: bool = False) -> Floats:
    """One member's vote: `yes` where it flags a row and `-no` elsewhere; if soft, by degrees."""
    size = np.abs(np.tanh(scores)) if soft else 1.0
    return np.where(scores > 0, yes, -no) * size


@dataclass(frozen=True, eq=False)
class Vote(Form):
    """The sum of the members' ballots, scaled to lie between -1 and 1.

    T hard votes give few distinct values, and so coarse rankings and thresholds. The members' mean
    decision value therefore moves each sum by less than 1 / (2 T) and by less than half its own
    size: it orders the rows within a vote and settles an exact tie, but changes no other label.
    """

    members: tuple[Form, ...]
    yes: Floats
    no: Floats
    soft: bool = False

    def __post_init__(self) -> None:
        require(len(self.members) > 0, "a vote needs a member")
        require_floats(self.yes, (len(self.members),), "vote weights")
        require_floats(self.no, (len(self.members),), "vote weights")
        require(self.yes.any() or self.no.any(), "a vote needs a weight other than 0")

    def score(self, X: Rows) -> Floats:
        total = np.maximum(np.abs(self.yes), np.abs(self.no)).sum()
        votes, mean = np.zeros((2, X.shape[0]))
        for member, yes, no in zip(self.members, self.yes / total, self.no / total, strict=True):
            scores = member.score(X)
            votes += ballot(scores, yes, no, self.soft)
            mean += (yes + no) / 2 * scores
        if self.soft:
            return votes
        step, tied = 1 / len(self.members), np.abs(votes) < TIE
        room = np.where(tied, step, np.minimum(np.abs(votes), step)) / 2
        return np.asarray(np.where(tied, 0.0, votes) + room * mean / (1 + np.abs(mean)))
