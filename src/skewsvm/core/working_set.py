"""Which variables to optimise next, and how far the whole is from its optimum.

`state` has a column per variable and four rows: its value, its gradient, and its two bounds.
"""

import math

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import brief, compiled, inlined, lean

_ABSENT = np.float32(-3e38)
_BISECTIONS = 24
_SMALLEST_BLOCK = 96
_SUBSET_SHARE = 4
# A subset is solved to this share of the gap; more is wasted while the variables left out move.
_SUBSET_GAP = 0.25


@brief
def survey(state: Floats, count: int) -> tuple[float, float, int]:
    """`extremes` of the first `count` variables, and how many of them are free."""
    top, bottom, free = -np.inf, np.inf, 0
    for i in range(count):
        can_rise, can_fall = state[0, i] < state[3, i], state[0, i] > state[2, i]
        rising = state[1, i] if can_rise else -np.inf
        falling = state[1, i] if can_fall else np.inf
        top = rising if rising > top else top
        bottom = falling if falling < bottom else bottom
        free += can_rise & can_fall
    return top, bottom, free


@brief
def extremes(state: Floats) -> tuple[float, float]:
    """The largest gradient of a variable that can rise, and the smallest of one that can fall.

    The first less the second is the gap: at the optimum it is at most 0, with the bias between.
    """
    top, bottom, _ = survey(state, state.shape[1])
    return top, bottom


@brief
def settle(state: Floats) -> float:
    """The bias: the mean gradient of the free variables or, without any, the middle of its range.

    A variable that only rounding keeps off its bound is first put on it, or it would fix the bias.
    """
    a, gradient, lower, upper = state[0], state[1], state[2], state[3]
    largest, total, free = 0.0, 0.0, 0
    for i in range(a.size):
        largest = max(largest, abs(a[i]))
    for i in range(a.size):
        crumb = 1e-11 * min(upper[i] - lower[i], largest)
        if a[i] - lower[i] <= crumb:
            a[i] = lower[i]
        elif upper[i] - a[i] <= crumb:
            a[i] = upper[i]
        else:
            total += gradient[i]
            free += 1
    if free:
        return total / free
    top, bottom = extremes(state)
    if top == -np.inf:
        return 0.0 if bottom == np.inf else float(bottom)
    return float(top if bottom == np.inf else 0.5 * (top + bottom))


@inlined
def block_size(free: int) -> int:
    """Room for every free variable and some newcomers. A step costs time in proportion."""
    return max(_SMALLEST_BLOCK, free + free // 8 + 48)


@brief
def subset_size(count: int, free: int) -> int:
    """A quarter of the variables, or more to leave a block some choice."""
    return int(max(count // _SUBSET_SHARE, 3 * block_size(free) // 2))


@lean
def _count_above(keys: Floats, level: np.float32) -> int:
    count = np.int32(0)
    for i in range(keys.size):
        count = np.int32(count + np.int32(keys[i] > level))
    return count  # type: ignore[return-value]


@lean
def _mark_largest(keys: Floats, wanted: int, marked: Indices) -> tuple[int, float]:
    """Mark about `wanted` of the largest keys, never more; return how many, and a cap on the rest.

    No key is above 1. Counting is vectorised and sorting is not, so the cut is found by bisection.
    """
    low, high = np.float32(-1.0), np.float32(1.0)
    available = _count_above(keys, low)
    present = _count_above(keys, _ABSENT) if available < wanted else keys.size + 1
    while available < min(wanted, present) and low > np.float32(-1e30):
        low, high = low * np.float32(8.0), low
        available = _count_above(keys, low)
    if available <= wanted:
        high, above = _ABSENT if available == present else low, available
    else:
        above = _count_above(keys, high)
        for _ in range(_BISECTIONS):
            if 8 * above >= 7 * wanted:
                break
            middle = np.float32(0.5) * (low + high)
            count = _count_above(keys, middle)
            if count > wanted:
                low, available = middle, count
            else:
                high, above = middle, count
    for i in range(keys.size):
        marked[i] |= keys[i] > high
    if available <= wanted or 8 * above >= 7 * wanted:
        return above, float(high)
    # The rest tie, as at the start. Spread the choice, since files are often sorted.
    credit = 0
    for i in range(keys.size):
        if low < keys[i] <= high:
            credit += wanted - above
            if credit >= available - above:
                credit -= available - above
                marked[i] = 1
    return wanted, float(high)


@compiled
def mark(
    state: Floats, top: float, bottom: float, size: int, keys: Floats, marked: Indices
) -> tuple[int, float]:
    """Of the first variables, mark up to `size`: the free ones and each side's worst violators.

    Free variables come first: every step disturbs them, so leaving one out causes zigzags.
    Return how many are marked, and the share of the gap to which they are worth solving. `marked`
    (uint8) and `keys` (float32, scratch space) have one place for each variable to choose from.
    """
    count, middle, per_gap = keys.size, 0.5 * (top + bottom), 1.0 / (top - bottom)
    for i in range(count):
        marked[i] = size >= count
    if size >= count:
        return count, 0.0
    room, worst_left = size, -np.inf
    for side in (0.0, 1.0, -1.0):  # free, then able to rise, then able to fall
        for i in range(count):
            can_rise, can_fall = state[0, i] < state[3, i], state[0, i] > state[2, i]
            able = (can_rise | (side < 0)) & (can_fall | (side > 0)) & (marked[i] == 0)
            violation = (state[1, i] - middle) * per_gap
            keys[i] = np.float32(side * violation if side else abs(violation)) if able else _ABSENT
        wanted = room - room // 6 if side == 0 else room // 2 if side > 0 else room
        taken, bound = _mark_largest(keys, wanted, marked)
        room, worst_left = room - taken, max(worst_left, bound)
    return size - room, _worth_solving(worst_left)


@inlined
def _worth_solving(worst_left: float) -> float:
    """The further the variables left out are from violating, the longer they can wait."""
    return _SUBSET_GAP * math.exp(6.0 * min(0.0, worst_left))
