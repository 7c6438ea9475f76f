"""A generation's small SVMs in one go.

Each takes some tens of microseconds to solve, less than the set-up of an ordinary fit. Here the
support vectors and the judges are prepared once, and every solve starts from the sketch's.
"""

import numpy as np

from skewsvm.core import blocks, tiles
from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled
from skewsvm.core.points import scratch
from skewsvm.core.threads import check_stop
from skewsvm.core.working_set import extremes, settle
from skewsvm.methods.sampling.genetic.sketch import Sketch
from skewsvm.methods.task import Task

# Compiled code cannot answer Ctrl-C. Larger or harder problems go to the ordinary solver.
_MAX_WORK = 5e8
_MAX_STEPS = 20_000


class Batch:
    """Solves SVMs that each add a few dense minority rows to one sketch."""

    def __init__(self, task: Task, X: Floats, sketch: Sketch) -> None:
        self._task, self._sketch = task, sketch
        support = X[sketch.support]
        kernel, y = task.store.kernel, task.y[sketch.support]
        # A linear SVM does not depend on the origin, but its rounding does.
        self._origin = support.mean(axis=0) if kernel.name == "linear" else 0.0
        max_rounding = 0.1 * task.tol / max(float(np.linalg.norm(sketch.coef)), 1.0)
        self._points = kernel.points(support - self._origin, max_rounding)
        self._judges = self._points.place(X[sketch.judges] - self._origin)
        self._vectors = np.arange(len(y))
        bound = task.C * sketch.weight * y
        slope = y - self._sums(self._points.coordinates)
        self._state = np.array([sketch.coef, slope, np.minimum(bound, 0), np.maximum(bound, 0)])

    def _sums(self, placed: Floats) -> Floats:
        return self._points.sums(self._vectors, self._sketch.coef, placed, np.arange(len(placed)))

    def scores(self, rows: Floats, weight: Floats, starts: Indices) -> tuple[Floats, Indices]:
        """Decision values on the judges, one row an SVM, and the SVMs that were left unsolved."""
        check_stop()
        task, (judges, width) = self._task, self._judges.shape
        scores, solved = np.empty((len(starts) - 1, judges)), np.zeros(len(starts) - 1, bool)
        largest = len(self._vectors) + int(np.diff(starts).max())
        if largest * (largest + judges) * (width + 12) <= _MAX_WORK:
            placed = self._points.place(rows - self._origin)
            added = np.zeros((4, len(rows)))
            added[1], added[3] = 1.0 - self._sums(placed), task.C * weight
            size = blocks.scratch_size(max(largest, judges), width)
            task.fit_state.steps += _solve_each(
                self._points.formula,
                np.concatenate([self._points.coordinates, placed]),
                np.concatenate([self._state, added], axis=1),
                starts + len(self._vectors),
                self._judges,
                task.tol,
                _MAX_STEPS if task.max_steps is None else min(_MAX_STEPS, task.max_steps),
                scratch(size, placed.dtype),
                scores,
                solved,
            )
        return scores, np.flatnonzero(~(solved & np.isfinite(scores).all(axis=1)))


@compiled
def _solve_each(
    formula: tiles.Formula,
    points: Floats,
    states: Floats,
    starts: Indices,
    judges: Floats,
    tol: float,
    max_steps: int,
    memory: Floats,
    scores: Floats,
    solved: Indices,
) -> int:
    """Problem p is the points before `starts[0]` and those from `starts[p]` to `starts[p + 1]`."""
    steps, shared, everyone = 0, starts[0], np.arange(len(judges))
    for p in range(len(scores)):
        count = shared + starts[p + 1] - starts[p]
        index, state = np.empty(count, np.intp), np.empty((4, count))
        for i in range(count):
            index[i] = i if i < shared else starts[p] + i - shared
            for field in range(4):
                state[field, i] = states[field, index[i]]
        steps += blocks.descend(formula, points, index, state, tol, max_steps, memory)
        bias = settle(state)
        top, bottom = extremes(state)
        solved[p] = top - bottom <= 1.5 * tol
        coef, used = np.zeros(count + 3, points.dtype), 0
        for i in range(count):
            if state[0, i] != 0.0:
                index[used], coef[used] = index[i], state[0, i]
                used += 1
        sums = np.zeros(tiles.padded(len(judges)))
        tiles.kernel_sums(formula, points, index[:used], coef, judges, everyone, memory, sums)
        for j in range(len(judges)):
            scores[p, j] = sums[j] + bias
    return steps
