"""Sequential minimal optimisation on a block of the kernel that fits the processor's cache."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.compiler import inlined, lean
from skewsvm.core.simd import (
    LANES,
    filled,
    load,
    maximum,
    multiply_add,
    position_of_largest,
    store,
    tagged,
)
from skewsvm.core.tiles import padded

# Added to a gradient to rule its variable out, in place of a branch. Finite, so it can be tagged.
_BARRED = -1e30
# The curvature assumed between equal rows, or where the kernel is indefinite.
_FLAT = 1e-12
# Once a block has taken a step a variable it is zigzagging, and longer steps get there sooner.
_OVER_RELAXATION = 1.4


@inlined
def _shift_gradients(
    block: Floats, i: int, j: int, step: float, gradient: Floats, no_rise: Floats, no_fall: Floats
) -> tuple[int, int]:
    """Account for moving `step` from j to i. Return the worst violator of each side."""
    top = bottom = filled(block, 2 * _BARRED)
    for at in range(0, gradient.size, LANES):
        change = load(block, j * gradient.size + at) - load(block, i * gradient.size + at)
        shifted = multiply_add(change, step, load(gradient, at))
        store(gradient, at, shifted)
        top = maximum(top, tagged(load(no_rise, at) + shifted, at))
        bottom = maximum(bottom, tagged(load(no_fall, at) - shifted, at))
    return position_of_largest(top), position_of_largest(bottom)


@inlined
def _best_partner(
    block: Floats, i: int, gradient: Floats, no_fall: Floats, diagonal: Floats
) -> int:
    """The variable to lower against i for the largest gain (Fan, Chen and Lin's rule)."""
    best = filled(block, 2 * _BARRED)
    for at in range(0, gradient.size, LANES):
        rise = maximum(gradient[i] - load(gradient, at) + load(no_fall, at), 0.0)
        sums = load(diagonal, at) + diagonal[i]
        curvature = maximum(multiply_add(load(block, i * gradient.size + at), -2.0, sums), _FLAT)
        best = maximum(best, tagged(rise * rise / curvature, at))
    return position_of_largest(best)


@lean
def solve_block(
    block: Floats,
    state: Floats,
    count: int,
    bias: float,
    work: Floats,
    target: float,
    max_steps: int,
) -> int:
    """Lower the gap of the first `count` variables to `target`, and return the steps taken.

    The rows of `state` are a (updated in place), gradient (left alone), lower and upper. A guess
    at the bias is taken off the gradients, so that float32 keeps their small differences.
    """
    stride = padded(count)
    a, lower, upper = state[0], state[2], state[3]
    gradient, diagonal = work[:stride], work[stride : 2 * stride]
    no_rise, no_fall = work[2 * stride : 3 * stride], work[3 * stride : 4 * stride]
    for k in range(stride):
        real = min(k, count - 1)
        gradient[k], diagonal[k] = state[1, real] - bias, block[real * (stride + 1)]
        no_rise[k] = 0.0 if k < count and a[k] < upper[k] else _BARRED
        no_fall[k] = 0.0 if k < count and a[k] > lower[k] else _BARRED
    i = j = np.intp(0)  # a bare 0 would have Numba compile the helpers twice
    step = 0.0
    for steps in range(max_steps):
        i, lowest = _shift_gradients(block, i, j, step, gradient, no_rise, no_fall)
        if not no_rise[i] + no_fall[lowest] + gradient[i] - gradient[lowest] > target:
            return steps
        j = _best_partner(block, i, gradient, no_fall, diagonal)
        if no_fall[j] < 0 or not gradient[j] < gradient[i]:  # every gain underflowed
            j = lowest
        curvature = diagonal[i] + diagonal[j] - 2.0 * block[i * stride + j]
        room_i, room_j = upper[i] - a[i], a[j] - lower[j]
        slope = (gradient[i] - gradient[j]) * (_OVER_RELAXATION if steps > count else 1.0)
        step = min(slope / max(curvature, _FLAT), min(room_i, room_j))
        a[i] = upper[i] if step == room_i else min(a[i] + step, upper[i])
        a[j] = lower[j] if step == room_j else max(a[j] - step, lower[j])
        for k in (i, j):
            no_rise[k] = 0.0 if a[k] < upper[k] else _BARRED
            no_fall[k] = 0.0 if a[k] > lower[k] else _BARRED
    return max_steps
