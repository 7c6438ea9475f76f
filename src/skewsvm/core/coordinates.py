"""Coordinate descent for the linear kernel on sparse rows: it needs no kernel value at all.

One variable moves at a time and the weight vector follows it. That cannot keep `sum(a)` at 0, so
the constraint is an augmented Lagrangian whose multiplier is the bias. The result is close to the
optimum, and the general solver confirms or finishes it.
"""

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.compiler import compiled
from skewsvm.core.sparse import squared_norms
from skewsvm.core.threads import check_stop

# The penalty on sum(a), as a share of a row's squared norm; more would couple all rows.
_PENALTY = 0.05
_MAX_PASSES = 300


@compiled
def _sweep(
    matrix: tuple[Floats, Indices, Indices],
    order: Indices,
    state: Floats,
    curvature: Floats,
    weights: Floats,
    bias: float,
    penalty: float,
    idle: float,
) -> tuple[int, float, float]:
    """Move each variable of `order` once. Return how many stay in it, the gap, and the new bias.

    `state` has the rows a, linear, lower and upper. A variable leaves when its gradient presses it
    against its bound by more than `idle`.
    """
    values, columns, starts = matrix
    kept, top, bottom = 0, 0.0, 0.0
    for i in order:
        a, lower, upper = state[0, i], state[2, i], state[3, i]
        first, end = np.uintp(starts[i]), np.uintp(starts[i + 1])
        gradient = state[1, i] - bias
        for k in range(first, end):
            gradient -= weights[np.uintp(columns[k])] * values[k]
        pressed = (a == upper and gradient > 0) or (a == lower and gradient < 0)
        if not pressed or abs(gradient) <= idle:
            order[kept] = i
            kept += 1
        if pressed:
            continue
        top, bottom = max(top, gradient), min(bottom, gradient)
        state[0, i] = min(max(a + gradient / (curvature[i] + penalty), lower), upper)
        change = state[0, i] - a
        bias += penalty * change
        for k in range(first, end):
            weights[np.uintp(columns[k])] += change * values[k]
    return kept, top - bottom, bias


def approach_optimum(X: Rows, state: Floats, tol: float) -> None:
    """Move the first row of `state` (a, linear, lower, upper) towards the optimum on CSR rows."""
    count, curvature = X.shape[0], squared_norms(X)
    matrix = (X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.intp))
    weights, penalty = X.T @ state[0], _PENALTY * curvature.mean() + 1e-300
    rng = np.random.default_rng(0)  # any order serves, as long as it keeps changing
    order, bias, gap, visits = np.arange(count), 0.0, np.inf, 0
    while visits < _MAX_PASSES * count:
        check_stop()
        rng.shuffle(order)
        complete = len(order) == count
        visits += max(len(order), count // 20)
        kept, gap, bias = _sweep(matrix, order, state, curvature, weights, bias, penalty, gap / 2)
        correction = penalty * state[0].sum()
        bias += correction
        order = order[:kept]
        if gap + abs(correction) <= tol:
            if complete:
                return
            order, gap = np.arange(count), np.inf
