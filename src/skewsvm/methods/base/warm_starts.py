"""What a search keeps of one SVM for the next, as it walks C upwards."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.compiler import brief, lean
from skewsvm.core.forms import Form
from skewsvm.core.lazy import lazy
from skewsvm.core.points import Points
from skewsvm.core.solver import Solution, feasible_start, resume
from skewsvm.core.store import KernelStore

# A relative difference this small is rounding.
_ROUNDING = 1e-14


@dataclass(eq=False)
class LastSolve:
    """An SVM solved at a smaller C, between these bounds."""

    store: KernelStore
    rows: Indices
    C: float
    lower: Floats
    upper: Floats
    solution: Solution

    def start_for(
        self, store: KernelStore, rows: Indices, C: float, lower: Floats, upper: Floats
    ) -> tuple[Floats | None, Floats | None]:
        """A start for these rows, if they are the same, and `K @ start` if that comes free."""
        same_rows = rows is self.rows or np.array_equal(rows, self.rows)
        if store is not self.store or np.inf == C or not same_rows:
            return None, None
        last = self.solution
        factor = _growth(last.coef, self.lower, self.upper, C / self.C)
        guess = factor * last.coef
        start = np.minimum(np.maximum(guess, lower), upper)
        if (np.abs(start - guess) > _ROUNDING * np.abs(guess)).any():  # the costs changed too
            return feasible_start(guess, lower, upper), None
        return start, factor * (last.scores - last.bias)


@brief
def _growth(coef: Floats, lower: Floats, upper: Floats, ratio: float) -> float:
    """A solution that rests on its bounds grows with C; one that does not stays where it is."""
    total = bounded = 0.0
    for i in range(coef.size):
        total += abs(coef[i])
        bounded += abs(coef[i]) if coef[i] <= lower[i] or coef[i] >= upper[i] else 0.0
    return ratio if bounded > 0.3 * total else 1.0


class PathSums:
    """The kernel sums of the same held-out rows under one expansion after another, as C grows.

    Coefficients at their bounds grow with C, and so does their share of each sum. Only the others
    need kernel values, and those come from the points that the solver has already prepared.
    """

    def __init__(self, points: Points, rows: Indices) -> None:
        self.points, self.rows = points, rows
        self._last: tuple[Floats, float, Floats, Floats] | None = None

    def __call__(self, C: float, coef: Floats, X: Rows) -> Floats:
        """k(X, rows) @ coef, where `coef` belongs to this C."""
        placed, last = self.points.place(X.toarray() if sp.issparse(X) else X), self._last
        # By value, since a user's scorer may shuffle one array in place between calls.
        if last is None or placed.tobytes() != last[0].tobytes():
            last = placed, math.inf, coef, np.zeros(len(placed))
        _, last_C, last_coef, last_sums = last
        moved, changes = np.empty_like(self.rows), np.empty(len(coef))
        ratio = C / last_C if math.inf > C else 0.0
        count, ratio = _list_surprises(coef, last_coef, ratio, self.rows, moved, changes)
        sums = self.points.sums(moved[:count], changes[:count], placed, np.arange(len(placed)))
        sums += ratio * last_sums
        self._last = placed, C, coef, sums
        return sums


@lean
def _surprise(value: float, expected: float) -> float:
    return value - expected if abs(value - expected) > _ROUNDING * abs(value) else 0.0


@brief
def _list_surprises(
    coef: Floats, last: Floats, ratio: float, rows: Indices, moved: Indices, changes: Floats
) -> tuple[int, float]:
    """List the rows where `coef` is not `ratio * last`, and by how much; return count and ratio.

    If that is nearly all of them, the ratio is 0, so that old rounding is not carried for nothing.
    """
    surprising = used = count = 0
    for i in range(coef.size):
        surprising += _surprise(coef[i], ratio * last[i]) != 0.0
        used += coef[i] != 0.0
    ratio = ratio if surprising < 0.7 * used else 0.0
    for i in range(coef.size):
        moved[count], changes[count] = rows[i], _surprise(coef[i], ratio * last[i])
        count += changes[count] != 0.0
    return count, ratio


@dataclass(frozen=True, eq=False)
class _CarriedForm(Form):
    """An expansion that lasts only as long as its search, and so copies no centres."""

    sums: PathSums
    C: float
    coef: Floats
    bias: float

    def score(self, X: Rows) -> Floats:
        return self.sums(self.C, self.coef, X) + self.bias


class CarriedSVM:
    """A method's whole answer, where that is one SVM whose costs are C times fixed numbers.

    The solver's state is then carried from one C to the next, and the method is not run again.
    On small data that run takes nearly as long as the descent, and it holds the GIL.
    """

    def __init__(
        self, first: LastSolve, form: Form, sums: PathSums, tol: float, max_steps: int | None
    ) -> None:
        self.form, self.C = form, first.C
        self._first, self._sums, self._tol, self._max_steps = first, sums, tol, max_steps

    @lazy
    def _state(self) -> Floats:
        first, solution = self._first, self._first.solution
        gradient = np.sign(first.lower + first.upper) - solution.scores + solution.bias
        return np.array([solution.coef, gradient, first.lower, first.upper])

    def advance(self, C: float) -> bool:
        """Make `form` the SVM at a larger, finite C. Return whether it converged."""
        _raise_costs(self._state, C / self.C)
        store, rows = self._first.store, self._first.rows
        bias, converged = resume(store, rows, self._state, self._tol, self._max_steps)
        self.form, self.C = _CarriedForm(self._sums, C, self._state[0].copy(), bias), C
        return converged


@brief
def _raise_costs(state: Floats, ratio: float) -> None:
    """Widen the bounds of `state` (rows a, gradient, lower, upper), and grow `a` if that helps."""
    factor = _growth(state[0], state[2], state[3], ratio)
    for i in range(state.shape[1]):
        y = 1.0 if state[3, i] > 0 else -1.0
        state[0, i], state[1, i] = factor * state[0, i], y - factor * (y - state[1, i])
        state[2, i], state[3, i] = ratio * state[2, i], ratio * state[3, i]
