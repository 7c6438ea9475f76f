"""The compiled descent for a problem whose kernel is at hand: choose a block, solve it, repeat."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inlined, inner
from skewsvm.core.simd import MAX_POSITIONS
from skewsvm.core.smo import solve_block
from skewsvm.core.tiles import STORED, Formula, add_expansion, fill_block, pack, padded
from skewsvm.core.working_set import choose, count_free, extremes

# A block is solved to this share of the whole gap; more is wasted while other variables move.
_BLOCK_GAP = 0.25
# A block that holds every variable is limited only by what float32 can resolve.
_WHOLE_GAP = 1e-3
_STEPS_PER_VARIABLE = 50
_SMALLEST_BLOCK = 96


def scratch_size(count: int, width: int) -> int:
    """How many values `descend` needs for `count` variables of `width` coordinates."""
    return MAX_POSITIONS * (MAX_POSITIONS + 4 + width) + (count + MAX_POSITIONS) * width


@inlined
def _block_size(count: int, free: int) -> int:
    """Room for every free variable and some newcomers. A step costs time in proportion."""
    size = padded(max(_SMALLEST_BLOCK, free + free // 4 + 48))
    return min(count if 4 * count <= 5 * size else size, MAX_POSITIONS)


@inner
def _gather_block(matrix: Floats, rows: Indices, block: Floats) -> None:
    stride = padded(rows.size)
    for r in range(rows.size):
        row = np.uintp(rows[r])
        for c in range(rows.size):
            block[np.uintp(r * stride + c)] = matrix[row, np.uintp(rows[c])]
        for c in range(rows.size, stride):
            block[r * stride + c] = 0.0


@inner
def _add_stored_rows(
    matrix: Floats, rows: Indices, coef: Floats, columns: Indices, sums: Floats
) -> None:
    for r in range(rows.size):
        row, weight = np.uintp(rows[r]), np.float64(coef[r])
        for c in range(columns.size):
            sums[c] += weight * matrix[row, np.uintp(columns[c])]


@inner
def _take_block(state: Floats, chosen: Indices, bias: float, variables: Floats) -> None:
    for k in range(chosen.size):
        for field in range(4):
            variables[field, k] = state[field, chosen[k]]
        variables[1, k] -= bias


@inner
def _commit_block(
    state: Floats, chosen: Indices, variables: Floats, rows: Indices, changes: Floats
) -> int:
    """Write a block's result back. List the rows that moved and their changes; return how many."""
    moved = 0
    for k in range(chosen.size):
        change = variables[0, k] - state[0, chosen[k]]
        if change != 0.0:
            state[0, chosen[k]] = variables[0, k]
            rows[moved], changes[moved] = rows[k], change
            moved += 1
    for k in range(3):
        changes[moved + k] = 0.0
    return moved


@compiled
def descend(
    formula: Formula,
    data: Floats,
    index: Indices,
    state: Floats,
    target: float,
    max_steps: int,
    scratch: Floats,
) -> int:
    """Lower the gap of `state` (rows a, gradient, lower, upper) to `target`; return the steps.

    Variable i belongs to row `index[i]` of `data`: points, or a kernel matrix if the formula is
    STORED. `scratch` is aligned, and as long as `scratch_size` says.
    """
    n, stored = index.size, formula[0] == STORED
    width = 0 if stored else data.shape[1]
    work, block_tiles = scratch[: 4 * MAX_POSITIONS], scratch[4 * MAX_POSITIONS :]
    all_tiles = block_tiles[width * MAX_POSITIONS :]
    block = all_tiles[width * padded(n) :]
    if not stored:
        pack(data, index, all_tiles)
    chosen, rows = np.empty(MAX_POSITIONS, np.intp), np.empty(MAX_POSITIONS, np.intp)
    variables, sums = np.empty((4, MAX_POSITIONS)), np.empty(padded(n))
    keys, marked = np.empty(n, np.float32), np.empty(n, np.uint8)
    steps = 0
    while steps < max_steps:
        top, bottom = extremes(state)
        if not top - bottom > target:
            break
        size = _block_size(n, count_free(state))
        count = choose(state, top, bottom, keys, marked, chosen[:size])
        for k in range(count):
            rows[k] = index[chosen[k]]
        if stored:
            _gather_block(data, rows[:count], block)
        else:
            pack(data, rows[:count], block_tiles)
            fill_block(formula, data, rows[:count], block_tiles, count, block)
        _take_block(state, chosen[:count], 0.5 * (top + bottom), variables)
        goal = max(0.9 * target, (_WHOLE_GAP if size == n else _BLOCK_GAP) * (top - bottom))
        allowed = min(max_steps - steps, _STEPS_PER_VARIABLE * count)
        steps += solve_block(block, variables, count, work, goal, allowed)
        moved = _commit_block(state, chosen[:count], variables, rows, work)
        if moved == 0:
            break
        for i in range(sums.size):
            sums[i] = 0.0
        if stored:
            _add_stored_rows(data, rows[:moved], work, index, sums)
        else:
            add_expansion(formula, data, rows[:moved], work, all_tiles, sums)
        for i in range(n):
            state[1, i] -= sums[i]
    return steps
