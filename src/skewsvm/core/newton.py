"""Active-set Newton steps, for problems on which pairwise steps crawl.

With a large C or unscaled columns the objective is a long, narrow valley. Pairwise steps cross it
millions of times; one linear solve on the free variables walks its whole length.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import check_stop

_MOST_FREE = 400
# The solves of one call are held to about the time of the pairwise steps that come between calls.
_FLOPS, _MOST_SOLVES = 3e8, 300


def newton_steps(store: KernelStore, rows: Indices, state: Floats, target: float) -> None:
    """Improve `state` (rows a, gradient, lower, upper) in place."""
    a, gradient, lower, upper = state
    face = np.flatnonzero((a > lower) & (a < upper))
    solves = min(_MOST_SOLVES, int(_FLOPS / max(len(face), 1) ** 3))
    while solves > 0 and 2 <= len(face) <= _MOST_FREE:
        check_stop()
        before = a[face]
        gram = store.block(rows[face], rows[face])
        gram[np.diag_indices(len(face))] += max(10 * store.rounding, 1e-14) * gram.diagonal().max()
        a[face], used = _optimum_of_face(gram, state[:, face], solves)
        solves -= used
        if np.array_equal(a[face], before):
            return
        gradient -= store.sums(rows[face], a[face] - before, rows)
        free = np.flatnonzero((a > lower) & (a < upper))
        rising = np.where(a < upper, gradient, -np.inf)
        falling = np.where(a > lower, gradient, np.inf)
        if rising.max() - falling.min() <= target:
            return
        face = np.union1d(free, [rising.argmax(), falling.argmin()])


def _optimum_of_face(gram: Floats, state: Floats, solves: int) -> tuple[Floats, int]:
    """Head for the optimum of these variables; each that meets a bound stays there."""
    a, gradient, lower, upper = state
    moving = np.arange(len(a))
    for used in range(1, solves + 1):
        block = gram[np.ix_(moving, moving)]
        direction = _newton_direction(block, gradient[moving])
        bound = np.where(direction > 0, upper[moving], lower[moving])
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(direction != 0, (bound - a[moving]) / direction, np.inf)
        first = room.argmin()
        change = min(1.0, room[first]) * direction
        a[moving] = np.clip(a[moving] + change, lower[moving], upper[moving])
        if room[first] >= 1.0:
            return a, used
        a[moving[first]] = bound[first]
        gradient[moving] -= block @ change
        moving = np.delete(moving, first)
        if len(moving) < 2:
            return a, used
    return a, solves


def _newton_direction(gram: Floats, gradient: Floats) -> Floats:
    """The step to the optimum that keeps the sum; none where the kernel is not convex."""
    # Let the last variable take up the others' changes, so that the sum holds by construction.
    reduced = gram[:-1, :-1] - gram[:-1, -1:] - gram[-1:, :-1] + gram[-1, -1]
    try:
        step = cho_solve(cho_factor(reduced), gradient[:-1] - gradient[-1])
    except ValueError:  # not positive definite, or overflowed
        return np.zeros(len(gradient))
    return np.append(step, -step.sum())
