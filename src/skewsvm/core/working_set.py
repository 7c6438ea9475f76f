"""Which variables to optimise next, and how far the whole is from its optimum.

`state` has a column per variable and four rows: its value, its gradient, and its two bounds.
"""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import brief, compiled, inner

_ABSENT = np.float32(-3e38)
_BISECTIONS = 24


@brief
def extremes(state: Floats) -> tuple[float, float]:
    """The largest gradient of a variable that can rise, and the smallest of one that can fall.

    The first less the second is the gap: at the optimum it is at most 0, with the bias between.
    """
    a, gradient, lower, upper = state[0], state[1], state[2], state[3]
    top, bottom = -np.inf, np.inf
    for i in range(a.size):
        rising = gradient[i] if a[i] < upper[i] else -np.inf
        falling = gradient[i] if a[i] > lower[i] else np.inf
        top = rising if rising > top else top
        bottom = falling if falling < bottom else bottom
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


@inner
def count_free(state: Floats) -> int:
    count = 0
    for i in range(state.shape[1]):
        count += (state[0, i] > state[2, i]) & (state[0, i] < state[3, i])
    return count


@inner
def _count_above(keys: Floats, level: np.float32) -> int:
    count = np.int32(0)
    for i in range(keys.size):
        count = np.int32(count + np.int32(keys[i] > level))
    return count  # type: ignore[return-value]


@inner
def _mark_largest(keys: Floats, wanted: int, marked: Indices) -> int:
    """Mark about `wanted` of the largest keys, never more, and return how many.

    No key is above 1. Counting is vectorised and sorting is not, so the cut is found by bisection.
    """
    low, high = np.float32(-1.0), np.float32(1.0)
    available = _count_above(keys, low)
    while available < wanted and low > np.float32(-1e30):
        if available == _count_above(keys, _ABSENT):
            break
        low, high = low * np.float32(8.0), low
        available = _count_above(keys, low)
    if available <= wanted:
        high, above = low, available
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
        return above
    # The rest tie, as at the start. Spread the choice, since files are often sorted.
    credit = 0
    for i in range(keys.size):
        if low < keys[i] <= high:
            credit += wanted - above
            if credit >= available - above:
                credit -= available - above
                marked[i] = 1
    return wanted


@compiled
def choose(
    state: Floats, top: float, bottom: float, keys: Floats, marked: Indices, chosen: Indices
) -> int:
    """Fill `chosen` with free variables and the worst violators of each side; return how many.

    Free variables come first: every step disturbs them, so leaving one out causes zigzags.
    `keys` (float32) and `marked` (uint8) are scratch space.
    """
    a, gradient, lower, upper = state[0], state[1], state[2], state[3]
    if chosen.size >= a.size:
        for i in range(a.size):
            chosen[i] = i
        return int(a.size)
    middle, per_gap = 0.5 * (top + bottom), 1.0 / (top - bottom)
    for i in range(a.size):
        marked[i] = 0
        free = (a[i] > lower[i]) & (a[i] < upper[i])
        keys[i] = np.float32(abs(gradient[i] - middle) * per_gap) if free else _ABSENT
    room = chosen.size - _mark_largest(keys, chosen.size - chosen.size // 6, marked)
    for side in (1.0, -1.0):
        bound = upper if side > 0 else lower
        for i in range(a.size):
            movable = (a[i] != bound[i]) & (marked[i] == 0)
            keys[i] = np.float32(side * (gradient[i] - middle) * per_gap) if movable else _ABSENT
        room -= _mark_largest(keys, room // 2 if side > 0 else room, marked)
    count = 0
    for i in range(a.size):
        if count < chosen.size:
            chosen[count] = i
            count += marked[i]
    return count
