"""What a fit records as it goes, and what a search carries from one fit to the next."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows, nonzero
from skewsvm.core.compiler import brief
from skewsvm.core.kernels import tiled_sums
from skewsvm.core.points import Points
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
    calls: dict[str, int] = field(default_factory=dict)

    def next_key(self, label: str) -> tuple[str, int]:
        """Names the n-th call of a kind, to match it with the n-th call of the previous fit."""
        self.calls[label] = self.calls.get(label, 0) + 1
        return label, self.calls[label]


@dataclass(eq=False)
class LastSolve:
    """An SVM solved at a smaller C; `bound` is each row's `y` times its largest alpha there."""

    store: KernelStore
    rows: Indices
    C: float
    bound: Floats
    solution: Solution

    def start_for(
        self, store: KernelStore, rows: Indices, C: float, lower: Floats, upper: Floats
    ) -> tuple[Floats | None, Floats | None]:
        """A start for these rows, if they are the same, and `K @ start` if that comes free."""
        same_rows = rows is self.rows or np.array_equal(rows, self.rows)
        if store is not self.store or np.inf == C or not same_rows:
            return None, None
        last, start = self.solution, np.empty(len(rows))
        factor, fits = _grow(last.coef, self.bound, C / self.C, lower, upper, start)
        if not fits:  # the costs changed too
            return feasible_start(start, lower, upper), None
        return start, factor * (last.scores - last.bias)


@brief
def _grow(
    coef: Floats, bound: Floats, ratio: float, lower: Floats, upper: Floats, start: Floats
) -> tuple[float, bool]:
    """Fill `start` with a multiple of `coef`. Return the factor, and whether only rounding was cut.

    A solution that rests on its bounds grows with C; one that does not stays where it is.
    """
    total = bounded = largest = cut = 0.0
    for i in range(coef.size):
        alpha = abs(coef[i])
        total, largest = total + alpha, max(largest, alpha)
        bounded += alpha if alpha >= abs(bound[i]) else 0.0
    factor = ratio if bounded > 0.3 * total else 1.0
    for i in range(coef.size):
        start[i] = min(max(factor * coef[i], lower[i]), upper[i])
        cut = max(cut, abs(start[i] - factor * coef[i]))
    return factor, cut <= 1e-14 * factor * largest


class PathSums:
    """The kernel sums of the same held-out rows under one expansion after another, as C grows.

    Coefficients at their bounds grow with C, and so does their share of each sum. Only the others
    need kernel values, and those come from the points that the solver has already prepared.
    """

    def __init__(self, points: Points, rows: Indices) -> None:
        self.points, self.rows = points, rows
        self._last: tuple[Rows, float, Floats, Floats] | None = None

    def __call__(self, C: float, coef: Floats, X: Rows) -> Floats:
        """k(X, rows) @ coef, where `coef` belongs to this C."""
        change, known = coef, np.zeros(1)
        if self._last and self._last[0] is X and np.inf > C:
            _, last_C, last_coef, last_sums = self._last
            rest = coef - C / last_C * last_coef
            rest *= np.abs(rest) > 1e-14 * np.abs(coef)
            if np.count_nonzero(rest != 0) < 0.7 * np.count_nonzero(coef != 0):
                change, known = rest, C / last_C * last_sums
        moved = nonzero(change)
        sums = known + tiled_sums(self.points, self.rows[moved], change[moved], X)
        self._last = X, C, coef, sums
        return sums
