"""What a fit records as it goes, and what a search carries from one fit to the next."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.solver import Solution, feasible_start
from skewsvm.core.store import KernelStore


@dataclass
class FitState:
    """What one fit has to tell. All tasks derived from one share it."""

    #: What a search keeps from one value of C to the next; None in an ordinary fit.
    memory: dict[Any, Any] | None = None
    converged: bool = True
    steps: int = 0
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)

    def next_key(self, label: str) -> tuple[str, int]:
        """Names the n-th call of a kind, to match it with the n-th call of the previous fit."""
        self.calls[label] += 1
        return label, self.calls[label]


@dataclass(eq=False)
class LastSolve:
    """An SVM solved at a smaller C; `bound` is each row's largest alpha there."""

    store: KernelStore
    rows: Indices
    C: float
    bound: Floats
    solution: Solution

    def start_for(
        self, store: KernelStore, rows: Indices, C: float, lower: Floats, upper: Floats
    ) -> tuple[Floats | None, Floats | None]:
        """A start for these rows, if they are the same, and `K @ start` if that comes free.

        A solution that rests on its bounds grows with C; one that does not stays where it is.
        """
        if store is not self.store or np.inf == C or not np.array_equal(rows, self.rows):
            return None, None
        alpha = np.abs(self.solution.coef)
        factor = C / self.C if alpha @ (alpha >= self.bound) > 0.3 * alpha.sum() else 1.0
        guess = factor * self.solution.coef
        start = np.minimum(np.maximum(guess, lower), upper)
        if np.abs(start - guess).max() > 1e-14 * factor * alpha.max():  # the costs changed too
            return feasible_start(guess, lower, upper), None
        return start, factor * (self.solution.scores - self.solution.bias)
