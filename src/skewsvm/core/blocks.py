"""The compiled descent, for a problem whose kernel is at hand.

It works in levels. Each level hands the variables that matter most to the next, and the last is a
block for `smo`. When a level is solved, the rest of the level above hears its net change, once.
Variables are swapped so that every level is a prefix of the one above: no level needs a copy.
"""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inlined, lean
from skewsvm.core.points import scratch
from skewsvm.core.simd import LANES, MAX_POSITIONS
from skewsvm.core.smo import solve_block
from skewsvm.core.stored import add_stored_rows, gather_block
from skewsvm.core.tiles import (
    FUNCTION_WORK,
    Formula,
    add_block_rows,
    add_expansion,
    fill_block,
    pack,
    padded,
)
from skewsvm.core.working_set import block_size, mark, subset_size, survey
from skewsvm.core.worksharing import BOARD_SIZE, TASK, claim, finish, part_count, post

# A block is solved no further than to this share of the gap, which float32 can still resolve.
_FINEST_BLOCK_GAP = 1e-3
_STEPS_PER_VARIABLE = 50
# A level of up to this many blocks is not worth a further level.
_BLOCKS_PER_LEVEL = 6
_MOST_LEVELS = 5
_FILL, _EXPAND = range(2)
# Copying a stored value takes as long as comparing this many coordinates.
_COPYING_WORK = 30

#: What `descend` and its helpers share: a board, lists of variables, values, and sums.
Workspace = tuple[Indices, Indices, Floats, Floats]


def workspace(count: int, width: int, dtype: Any) -> Workspace:
    """Room for up to `count` variables of `width` coordinates."""
    side = min(count + LANES, MAX_POSITIONS)
    values = scratch(side * side + 4 * MAX_POSITIONS + (count + 2 * LANES) * (width + 1), dtype)
    board, lists = np.zeros(BOARD_SIZE, np.intp), np.empty((4, count), np.intp)
    return board, lists, values, np.empty(count + LANES)


@inlined
def _starts(count: int, width: int) -> tuple[int, int, int]:
    """Where the packed points, the changes and the block start in the values, after SMO's own."""
    changes = 4 * MAX_POSITIONS + width * padded(count)
    return 4 * MAX_POSITIONS, changes, changes + padded(count + 3)


@lean
def _do_parts(
    formula: Formula | None,
    points: Floats,
    matrix: Floats | None,
    space: Workspace,
    is_helper: bool,
) -> None:
    """Claim parts of the posted tasks: rows of the block, or the sums of some points beyond it."""
    board, lists, values, sums = space
    while True:
        part = claim(board, is_helper)
        if part < 0:
            return
        n, kind, step = board[TASK], board[TASK + 1], board[TASK + 2]
        size, count, changed = board[TASK + 3], board[TASK + 4], board[TASK + 5]
        starts = _starts(n, points.shape[1])
        tiles, changes, block = values[starts[0] :], values[starts[1] :], values[starts[2] :]
        if kind == _FILL:
            first, stride = part * step, padded(size)
            rows, out = lists[1, first : min(first + step, size)], block[first * stride :]
            if matrix is not None:
                gather_block(matrix, rows, lists[1, :size], out, stride)
            if formula is not None:
                fill_block(formula, points, rows, tiles, size, out, stride)
        elif formula is not None:
            first = size + part * step
            some, own = tiles[first * points.shape[1] :], sums[first : min(first + step, count)]
            add_expansion(formula, points, lists[3, :changed], changes, some, own)
        finish(board)


@inlined
def _post(board: Indices, kind: int, size: int, count: int, changed: int, cost: int) -> None:
    """Post a task on the first `size` variables of `count`. A kernel value takes `cost`."""
    length, depth = (size, size) if kind == _FILL else (count - size, changed)
    step = padded(-(-length // part_count(board, length * depth * cost)))
    board[TASK + 1], board[TASK + 2] = kind, step
    board[TASK + 3], board[TASK + 4], board[TASK + 5] = size, count, changed
    post(board, -(-length // step))


@compiled
def assist(
    formula: Formula | None, points: Floats, matrix: Floats | None, space: Workspace
) -> None:
    """Make kernel values for the `descend` that has this workspace, until its board closes."""
    _do_parts(formula, points, matrix, space, np.bool_(True))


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
    space: Workspace,
    matrix: Floats | None,
) -> int:
    """Lower the gap of `state` (rows a, gradient, lower, upper) to `target`; return the steps.

    Variable i belongs to row `index[i]` of `points` or, without a formula, of the kernel `matrix`.
    The code for whichever is None is not compiled.
    """
    n, width = index.size, points.shape[1]
    board, lists, values, sums = space
    starts = _starts(n, width)
    tiles, changes, block = values[starts[0] :], values[starts[1] :], values[starts[2] :]
    board[TASK], is_helper = n, np.bool_(False)
    cost = _COPYING_WORK if formula is None else width + FUNCTION_WORK
    # By place: each variable's state, and its names (its position in `state`, and its data row).
    placed, names, moved = np.empty((4, n)), lists[:2], lists[2:]
    for i in range(n):
        names[0, i], names[1, i] = i, index[i]
        for field in range(4):
            placed[field, i] = state[field, i]
    if formula is not None:
        pack(points, index, tiles)
    # By level: its size, its target, and each variable's value when the level began.
    sizes, targets = np.empty(_MOST_LEVELS, np.intp), np.empty(_MOST_LEVELS)
    before = np.empty((_MOST_LEVELS, n))
    keys, marked = np.empty(n, np.float32), np.empty(n, np.uint8)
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
            _post(board, np.intp(_FILL), size, count, size, cost)
            _do_parts(formula, points, matrix, space, is_helper)
            goal = max(0.9 * targets[level], _FINEST_BLOCK_GAP * (top - bottom))
            allowed = min(max_steps - steps, _STEPS_PER_VARIABLE * size)
            steps += solve_block(block, placed, size, 0.5 * (top + bottom), values, goal, allowed)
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
            if matrix is not None:
                rows = moved[1, :changed]
                add_stored_rows(matrix, rows, changes, names[1, size:count], sums[size:count])
            if formula is not None:
                _post(board, np.intp(_EXPAND), size, padded(count), changed, cost)
                _do_parts(formula, points, matrix, space, is_helper)
        for i in range(first, count):
            placed[1, i] -= sums[i]
    for i in range(n):
        state[0, names[0, i]], state[1, names[0, i]] = placed[0, i], placed[1, i]
    return steps
