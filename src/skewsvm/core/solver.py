"""The dual solver that every method shares.

It maximises `linear @ a - a @ K @ a / 2` with `lower <= a <= upper` and `sum(a)` fixed. For an
SVM, `a = y * alpha` and `linear = y`; row costs, margins and one-class problems change only these
vectors. The gradient of the objective is `linear - K @ a`, and the bias is the gradient of the free
variables.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from skewsvm.core import blocks
from skewsvm.core.arrays import Floats, Indices, nonzero
from skewsvm.core.coordinates import approach_optimum
from skewsvm.core.newton import newton_steps
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import check_stop, thread_budget
from skewsvm.core.working_set import mark, settle, subset_size, survey
from skewsvm.core.worksharing import with_helpers
from skewsvm.errors import InputError

A, GRADIENT, LOWER, UPPER = range(4)

# A few hundredths of a second. Few problems need more, and those gain from Newton steps.
_STEPS_PER_CALL = 100_000
# Where most variables are free, a subset helps little; up to this many are then taken at once.
_MOST_CROWDED = 3000
_ROWS_PER_HELPER = 1000
_FLOAT32_ATTEMPTS = 4
_NO_POINTS = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Solution:
    """`coef` is the optimal `a`; `scores` is `K @ coef + bias` on the problem's own rows."""

    coef: Floats
    bias: float
    scores: Floats
    converged: bool
    steps: int


def solve(
    store: KernelStore,
    rows: Indices,
    linear: Floats,
    lower: Floats,
    upper: Floats,
    *,
    start: Floats | None = None,
    start_sums: Floats | None = None,
    tol: float = 1e-3,
    max_steps: int | None = None,
    verify: bool = True,
) -> Solution:
    """Solve the dual on `rows` of the store, until the largest KKT violation is at most `tol`.

    `start` must lie within the bounds, and fixes the sum; the default is all zeros. `start_sums`
    is `K @ start`, if known. With `verify`, the violation is confirmed in float64. It always ends:
    `max_steps` has a default.
    """
    rows = np.ascontiguousarray(rows, np.intp)
    max_steps = _step_limit(max_steps, rows)
    state = np.array([np.zeros(len(rows)) if start is None else start, linear, lower, upper], float)
    given = store
    if store.kernel.name == "linear" and abs(state[A].sum()) <= 1e-10 * np.abs(state[A]).sum():
        store = store.centred
        if _suits_coordinate_descent(store, rows) and max_steps > len(rows):
            approach_optimum(store.X[rows], state, tol / 2)
            state[A] = feasible_start(state[A], lower, upper)
    descent = _Descent(store, max_steps)
    if start_sums is not None and store.kernel.name != "linear":  # linear: centred, or moved above
        state[GRADIENT] -= start_sums
    elif state[A].any():
        state[GRADIENT] -= _kernel_sums(store, rows, state[A], rows)
    descent.run(rows, state, tol)
    if verify and store.rounding:
        _refine(descent, rows, state, linear, tol)
    bias, converged = _finish(store, rows, state, tol)
    scores = linear - state[GRADIENT] + bias
    if store is not given:
        used = np.flatnonzero(state[A])
        bias -= given.centring_shift(rows[used], state[A, used])
    return Solution(state[A].copy(), bias, scores, converged, descent.steps)


def resume(
    store: KernelStore, rows: Indices, state: Floats, tol: float, max_steps: int | None
) -> tuple[float, bool]:
    """Solve on from `state` (rows a, gradient, lower, upper), in place and without `verify`.

    Return the bias, and whether it converged.
    """
    _Descent(store, _step_limit(max_steps, rows)).run(rows, state, tol)
    return _finish(store, rows, state, tol)


def _step_limit(max_steps: int | None, rows: Indices) -> int:
    return 3_000_000 + 1000 * len(rows) if max_steps is None else max_steps


def _finish(store: KernelStore, rows: Indices, state: Floats, tol: float) -> tuple[float, bool]:
    bias, converged = settle(state), _gap(state) <= 1.5 * tol
    _refuse_overflow(store, rows, state, converged)
    return bias, converged


def _refuse_overflow(store: KernelStore, rows: Indices, state: Floats, converged: bool) -> None:
    """An infinite kernel value either spoils the gradients or allows no step at all."""
    finite = np.isfinite(state[: GRADIENT + 1]).all()
    if finite and not converged:
        worst = rows[[state[GRADIENT].argmax(), state[GRADIENT].argmin()]]
        with np.errstate(all="ignore"):
            finite = np.isfinite(store.sums(worst, np.ones(2), rows)).all()
    if not finite:
        raise InputError(
            "The kernel values overflowed. Scale the columns, or lower gamma or degree."
        )


def _suits_coordinate_descent(store: KernelStore, rows: Indices) -> bool:
    return sp.issparse(store.X) and len(rows) > store.resident_rows


def _gap(state: Floats) -> float:
    top, bottom, _ = survey(state, state.shape[1])
    return float(top - bottom)


def _kernel_sums(store: KernelStore, rows: Indices, coef: Floats, columns: Indices) -> Floats:
    used = nonzero(coef)
    return store.sums(rows[used], coef[used], columns)


class _Descent:
    """Shrinking in levels: solve the subset that matters most, then tell the other rows once."""

    def __init__(self, store: KernelStore, max_steps: int) -> None:
        self.store, self.max_steps, self.steps = store, max_steps, 0

    def run(self, rows: Indices, state: Floats, target: float) -> None:
        count = len(rows)
        while count > self.store.resident_rows:
            top, bottom, free = survey(state, count)
            if self.steps >= self.max_steps or not top - bottom > target:
                return
            size = self._subset_size(count, free)
            if size == count:
                break
            keys, marked = np.empty(count, np.float32), np.empty(count, np.uint8)
            share = mark(state, top, bottom, size, keys, marked)[1]
            if not self._run_subset(rows, state, marked, max(target, share * (top - bottom))):
                return
        self._run_resident(rows, state, target)

    def _subset_size(self, count: int, free: int) -> int:
        """As in the compiled levels, but with no level that is barely larger than the next."""
        resident, size = self.store.resident_rows, subset_size(count, free)
        if resident < size < 3 * resident:
            size = max(resident, subset_size(0, free))
        if 3 * size <= 2 * count:
            return int(size)
        if count <= min(_MOST_CROWDED, 2 * resident):
            return count
        return int(max(resident, subset_size(count, 0)))

    def _run_subset(self, rows: Indices, state: Floats, marked: Indices, target: float) -> bool:
        """Solve the marked variables and tell the others. Return whether any moved."""
        chosen, others = nonzero(marked), (marked == 0).nonzero()[0]
        part = state.take(chosen, axis=1)
        self.run(rows[chosen], part, target)
        change = part[A] - state[A][chosen]
        state[GRADIENT][others] -= _kernel_sums(self.store, rows[chosen], change, rows[others])
        state[A][chosen], state[GRADIENT][chosen] = part[:2]
        return bool(change.any())

    def _run_resident(self, rows: Indices, state: Floats, target: float) -> None:
        formula, data, index = self.store.resident(rows)
        points, matrix = (data, None) if formula else (_NO_POINTS, data)
        helpers = min(thread_budget() - 1, len(rows) // _ROWS_PER_HELPER)
        while self.steps < self.max_steps:
            check_stop()
            allowed = min(_STEPS_PER_CALL, self.max_steps - self.steps)
            space = blocks.workspace(len(rows), points.shape[1], data.dtype)
            taken = with_helpers(
                partial(
                    blocks.descend, formula, points, index, state, target, allowed, space, matrix
                ),
                partial(blocks.assist, formula, points, matrix, space),
                helpers,
                board=space[0],
            )
            self.steps += taken
            if taken < allowed or self.steps >= self.max_steps:
                return
            newton_steps(self.store, rows, state, target)


def _refine(descent: _Descent, rows: Indices, state: Floats, linear: Floats, tol: float) -> None:
    """Iterative refinement: recompute doubtful gradients in float64, and descend again if need be.

    At large C, float32's rounding times the coefficients can exceed the tolerance. Only rows whose
    gradient is within that error of the bias can be hiding a violation.
    """
    store = descent.store
    for _ in range(_FLOAT32_ATTEMPTS):
        doubt = store.doubt(rows, state[A])
        if doubt <= tol / 2:
            return
        near = np.flatnonzero(np.abs(state[GRADIENT] - settle(state)) <= doubt + tol)
        state[GRADIENT, near] = linear[near] - _kernel_sums(store.exact, rows, state[A], rows[near])
        if _gap(state) <= 1.5 * tol or descent.steps >= descent.max_steps:
            return
        descent.run(rows, state, tol)
    descent.store = store.exact
    state[GRADIENT] = linear - _kernel_sums(store.exact, rows, state[A], rows)
    descent.run(rows, state, tol)


def feasible_start(guess: Floats, lower: Floats, upper: Floats) -> Floats:
    """A point near `guess` that lies within the bounds and sums to 0.

    The surplus comes off the free variables if it can, since those at a bound tend to stay there.
    """
    start = np.clip(guess, lower, upper)
    surplus = start.sum()
    heavy = start * surplus > 0
    free = heavy & (start > lower) & (start < upper)
    givers = free if abs(start[free].sum()) > 2 * abs(surplus) else heavy
    if givers.any():
        start[givers] *= max(0.0, 1.0 - surplus / start[givers].sum())
    return start
