"""A generation's small SVMs in one go.

Each takes less time to solve than an ordinary fit takes to set up. Here the support vectors and
the judges are prepared once, and every solve starts from the one before.
"""

import numpy as np

from skewsvm.core import blocks, tiles
from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inner
from skewsvm.core.points import scratch
from skewsvm.core.threads import check_stop
from skewsvm.core.working_set import extremes, settle
from skewsvm.methods.sampling.genetic.sketch import Additions, Sketch
from skewsvm.methods.task import Task

# Compiled code cannot answer Ctrl-C. Larger or harder problems go to the ordinary solver.
_MAX_WORK = 5e8
_MAX_STEPS = 20_000
# A G-mean on a few hundred rows cannot see the last digit of a score, which costs half the steps.
TOL_FACTOR = 10.0


class Batch:
    """Solves SVMs that each add a few dense minority rows to one sketch."""

    def __init__(self, task: Task, X: Floats, sketch: Sketch) -> None:
        self._task, self._sketch, self._tol = task, sketch, TOL_FACTOR * task.tol
        support, kernel = X[sketch.support], task.store.kernel
        # A linear SVM does not depend on the origin, but its rounding does.
        self._origin = support.mean(axis=0) if kernel.name == "linear" else 0.0
        max_rounding = 0.1 * self._tol / max(float(np.linalg.norm(sketch.coef)), 1.0)
        self._points = kernel.points(support - self._origin, max_rounding)
        self._judges = self._points.place(X[sketch.judges] - self._origin)
        self._bounds = task.C * sketch.weight * task.y[sketch.support]
        #: For each support vector, its last coefficient plus those of the rows made from it.
        self._totals = sketch.coef.copy()

    def scores(self, added: Additions) -> tuple[Floats, Indices]:
        """Decision values on the judges, one row an SVM, and the SVMs that were left unsolved."""
        check_stop()
        task, (judges, width), shared = self._task, self._judges.shape, len(self._bounds)
        counts = np.diff(added.starts)
        scores, solved = np.empty((len(counts), judges)), np.zeros(len(counts), bool)
        largest = shared + int(counts.max())
        if largest * (largest + judges) * (width + 12) <= _MAX_WORK:
            placed = self._points.place(added.rows - self._origin)
            task.fit_state.steps += _solve_each(
                self._points.formula,
                np.concatenate([self._points.coordinates, placed]),
                np.concatenate([self._bounds, task.C * added.weight]),
                np.concatenate(
                    [np.arange(shared), self._sketch.support.searchsorted(added.parents)]
                ),
                added.starts + shared,
                added.minority_costs,
                np.argsort(counts, kind="stable"),
                self._totals,
                self._judges,
                self._tol,
                _MAX_STEPS if task.max_steps is None else min(_MAX_STEPS, task.max_steps),
                scratch(blocks.scratch_size(max(largest, judges), width), placed.dtype),
                scores,
                solved,
            )
        return scores, np.flatnonzero(~(solved & np.isfinite(scores).all(axis=1)))


@compiled
def _solve_each(
    formula: tiles.Formula,
    points: Floats,
    bounds: Floats,
    families: Indices,
    starts: Indices,
    minority_costs: Floats,
    order: Indices,
    totals: Floats,
    judges: Floats,
    tol: float,
    max_steps: int,
    memory: Floats,
    scores: Floats,
    solved: Indices,
) -> int:
    """Problem p is the points before `starts[0]` and those from `starts[p]` to `starts[p + 1]`.

    A point's family is the support vector that it is, or that it was made from.
    """
    steps, shared, everyone = 0, starts[0], np.arange(len(judges))
    for p in order:
        count = shared + starts[p + 1] - starts[p]
        index, state = np.empty(count, np.intp), np.empty((4, count))
        for i in range(count):
            index[i] = i if i < shared else starts[p] + i - shared
            state[2, i] = min(bounds[index[i]], 0.0)
            state[3, i] = max(bounds[index[i]], 0.0) * minority_costs[p]
        _share_out(totals, families, index, state)
        sums = _sums(formula, points, index, state[0], points, index, memory)
        for i in range(count):
            state[1, i] = (1.0 if bounds[index[i]] > 0 else -1.0) - sums[i]
        steps += blocks.descend(formula, points, index, state, tol, max_steps, memory)
        bias = settle(state)
        top, bottom = extremes(state)
        solved[p] = top - bottom <= 1.5 * tol
        sums = _sums(formula, points, index, state[0], judges, everyone, memory)
        for j in range(len(judges)):
            scores[p, j] = sums[j] + bias
        for i in range(shared):
            totals[i] = state[0, i]
        for i in range(shared, count):
            totals[families[index[i]]] += state[0, i]
    return steps


@inner
def _share_out(totals: Floats, families: Indices, index: Indices, state: Floats) -> None:
    """Start each family at its total, as far as its bounds allow; the majority gives up the rest.

    A row lies near its parent, so the totals change little from one problem to the next.
    """
    minority = majority = 0.0
    for i in range(len(index)):
        state[0, i] = max(state[2, i], min(totals[families[index[i]]], state[3, i]))
        totals[families[index[i]]] -= state[0, i]
        minority, majority = minority + max(state[0, i], 0.0), majority - min(state[0, i], 0.0)
    if majority - minority > 1e-12 * majority:
        for i in range(len(index)):
            if state[0, i] < 0.0:
                state[0, i] *= minority / majority


@inner
def _sums(
    formula: tiles.Formula,
    points: Floats,
    index: Indices,
    coef: Floats,
    others: Floats,
    which: Indices,
    memory: Floats,
) -> Floats:
    """`coef @ k(points[index], others[which])`, without the terms that are 0."""
    rows, weights, used = np.empty(len(index), np.intp), np.zeros(len(index) + 3, points.dtype), 0
    for i in range(len(index)):
        if coef[i] != 0.0:
            rows[used], weights[used] = index[i], coef[i]
            used += 1
    sums = np.zeros(tiles.padded(len(which)))
    tiles.kernel_sums(formula, points, rows[:used], weights, others, which, memory, sums)
    return sums
