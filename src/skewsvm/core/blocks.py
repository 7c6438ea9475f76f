"""The compiled descent, for a problem whose kernel is at hand.

It works in levels. Each level hands the variables that matter most to the next, and the last is a
block for `smo`. When a level is solved, the rest of the level above hears its net change, once.
Variables are swapped so that every level is a prefix of the one above: no level needs a copy.
"""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inlined, lean
from skewsvm.core.simd import LANES, MAX_POSITIONS
from skewsvm.core.smo import solve_block
from skewsvm.core.stored import add_stored_rows, gather_block
from skewsvm.core.tiles import Formula, add_block_rows, add_expansion, fill_block, pack, padded
from skewsvm.core.working_set import block_size, mark, subset_size, survey

# A block is solved no further than to this share of the gap, which float32 can still resolve.
_FINEST_BLOCK_GAP = 1e-3
_STEPS_PER_VARIABLE = 50
# A level of up to this many blocks is not worth a further level.
_BLOCKS_PER_LEVEL = 6
_MOST_LEVELS = 5


def scratch_size(count: int, width: int) -> int:
    """How many values `descend` needs for `count` variables of `width` coordinates."""
    side = min(count + LANES, MAX_POSITIONS)
    return side * side + 4 * MAX_POSITIONS + (count + 2 * LANES) * (width + 1)


@inlined
def _next_size(count: int, free: int, level: int) -> tuple[int, bool]:
    """How many variables the next level takes, and whether it is a block."""
    block, subset = padded(block_size(free)), padded(subset_size(count, free))
    block = min(count if 4 * count <= 5 * block else block, MAX_POSITIONS)
    if count <= _BLOCKS_PER_LEVEL * block or 2 * count < 3 * subset or level + 2 >= _MOST_LEVELS:
        return block, True
    return subset, False


@lean
def _bring_forward(
    marked: Indices, size: int, state: Floats, names: Indices, tiles: Floats, width: int
) -> None:
    """Swap the marked variables into the first `size` places, with their names and points."""
    front = 0
    for back in range(size, marked.size):
        if marked[back]:
            while marked[front]:
                front += 1
            i, j = np.uintp(front), np.uintp(back)
            for field in range(4):
                state[field, i], state[field, j] = state[field, j], state[field, i]
            for field in range(2):
                names[field, i], names[field, j] = names[field, j], names[field, i]
            p = front // LANES * LANES * width + front % LANES
            q = back // LANES * LANES * width + back % LANES
            for k in range(0, width * LANES, LANES):
                i, j = np.uintp(p + k), np.uintp(q + k)
                tiles[i], tiles[j] = tiles[j], tiles[i]
            front += 1


@lean
def _list_changes(
    state: Floats, names: Indices, size: int, before: Floats, moved: Indices, changes: Floats
) -> int:
    """List the places and the data rows of the variables that moved; return how many there are."""
    count = 0
    for k in range(size):
        change = state[0, k] - before[np.uintp(names[0, k])]
        at = np.uintp(count)
        moved[0, at], moved[1, at], changes[at] = k, names[1, k], change
        count += change != 0.0
    for k in range(3):
        changes[count + k] = 0.0
    return count


@compiled
def descend(
    formula: Formula | None,
    points: Floats,
    index: Indices,
    state: Floats,
    target: float,
    max_steps: int,
    scratch: Floats,
    matrix: Floats | None,
) -> int:
    """Lower the gap of `state` (rows a, gradient, lower, upper) to `target`; return the steps.

    Variable i belongs to row `index[i]` of `points` or, without a formula, of the kernel `matrix`.
    The code for whichever is None is not compiled. `scratch` is aligned, and as long as
    `scratch_size` says.
    """
    n, width = index.size, points.shape[1]
    work, tiles = scratch[: 4 * MAX_POSITIONS], scratch[4 * MAX_POSITIONS :]
    changes, block = tiles[width * padded(n) :], tiles[width * padded(n) + padded(n + 3) :]
    # By place: each variable's state, and its names (its position in `state`, and its data row).
    placed, names = np.empty((4, n)), np.empty((2, n), np.intp)
    for i in range(n):
        names[0, i], names[1, i] = i, index[i]
        for field in range(4):
            placed[field, i] = state[field, i]
    if formula is not None:
        pack(points, index, tiles)
    # By level: its size, its target, and each variable's value when the level began.
    sizes, targets = np.empty(_MOST_LEVELS, np.intp), np.empty(_MOST_LEVELS)
    before, moved = np.empty((_MOST_LEVELS, n)), np.empty((2, n), np.intp)
    keys, marked, sums = np.empty(n, np.float32), np.empty(n, np.uint8), np.empty(padded(n))
    sizes[0], targets[0] = n, target
    level, steps, stuck = np.intp(0), 0, False
    while True:
        count, is_block = sizes[level], False
        top, bottom, free = survey(placed, count)
        if top - bottom > targets[level] and steps < max_steps and not stuck:
            size, is_block = _next_size(count, free, level)
            chosen, share = mark(placed, top, bottom, size, keys[:count], marked[:count])
            size = min(padded(chosen), count)
            _bring_forward(marked[:count], size, placed, names, tiles, width)
            level += 1
            sizes[level], targets[level] = size, max(targets[level - 1], share * (top - bottom))
            for k in range(size):
                before[level, np.uintp(names[0, k])] = placed[0, k]
            if not is_block:
                continue
            if matrix is not None:
                gather_block(matrix, names[1, :size], names[1, :size], block, padded(size))
            if formula is not None:
                fill_block(formula, points, names[1, :size], tiles, size, block, padded(size))
            goal = max(0.9 * targets[level], _FINEST_BLOCK_GAP * (top - bottom))
            allowed = min(max_steps - steps, _STEPS_PER_VARIABLE * size)
            steps += solve_block(block, placed, size, 0.5 * (top + bottom), work, goal, allowed)
        elif level == 0:
            break
        size, count = sizes[level], sizes[level - 1]
        changed = _list_changes(placed, names, size, before[level], moved, changes)
        level, stuck = level - 1, changed == 0
        first = 0 if is_block else size
        for i in range(first, padded(count)):
            sums[i] = 0.0
        if is_block:  # its own gradients follow from the values at hand
            add_block_rows(block, moved[0, :changed], changes, sums[: padded(size)])
        if size < count:
            rows = moved[1, :changed]
            if matrix is not None:
                add_stored_rows(matrix, rows, changes, names[1, size:count], sums[size:count])
            if formula is not None:
                rest = sums[size : padded(count)]
                add_expansion(formula, points, rows, changes, tiles[size * width :], rest)
        for i in range(first, count):
            placed[1, i] -= sums[i]
    for i in range(n):
        state[0, names[0, i]], state[1, names[0, i]] = placed[0, i], placed[1, i]
    return steps
