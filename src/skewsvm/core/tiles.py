"""Kernel values of dense rows, a tile of `LANES` points at a time.

A point is a row's coordinates, with gamma folded in, and then its own share of any distance from
it (see `_by_products`). Values are made in two passes over a patch that stays in the nearest cache:
distances or dot products first, then the kernel's function. One loop would run out of registers.

No value depends on the rows or columns that it is computed with.
"""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import brief, compiled, inlined, lean
from skewsvm.core.simd import (
    LANES,
    filled,
    half_power,
    load,
    magnitude,
    maximum,
    multiply_add,
    on_stack,
    store,
    widened,
    with_sign,
)

#: The kind of kernel, its degree and coef0, and the own share below which a point is near.
Formula = tuple[int, int, float, float]
RBF, LAPLACIAN, POLYNOMIAL, SIGMOID = range(4)
#: Applying the kernel's function takes as long as comparing this many coordinates.
FUNCTION_WORK = 12

_Four = tuple[Any, Any, Any, Any]
_TWO_LOG2_E = 2.0 / np.log(2.0)
_PATCH_ROWS, _PATCH_COLUMNS = 32, 128
_PATCH = _PATCH_ROWS * _PATCH_COLUMNS


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole tiles."""
    return -(-count // LANES) * LANES


@brief
def place(kind: int, X: Floats, centre: Floats, scale: float, points: Floats) -> float:
    """Turn rows into points, and return the largest size of a coordinate."""
    largest, last = 0.0, X.shape[1]
    for row in range(len(X)):
        for k in range(last):
            points[row, k] = (X[row, k] - centre[k]) * scale
        own = 0.0
        for k in range(last):
            value = np.float64(points[row, k])
            own += value if kind == LAPLACIAN else value * value
            largest = abs(value) if abs(value) > largest else largest
        points[row, last] = 0.5 * own
    return largest


@lean
def pack(points: Floats, which: Indices, tiles: Floats) -> None:
    """Lay points out so that one coordinate of a whole tile is one vector."""
    width = points.shape[1]
    for position in range(padded(which.size)):
        row = which[min(position, which.size - 1)]
        start = position // LANES * LANES * width + position % LANES
        for column in range(width):
            tiles[np.uintp(start + column * LANES)] = points[np.uintp(row), column]


@inlined
def next_four(items: Indices, at: int, end: int) -> _Four:
    """Four items from `at` on; past the end, the last one again."""
    return (
        np.uintp(items[np.uintp(at)]),
        np.uintp(items[np.uintp(min(at + 1, end - 1))]),
        np.uintp(items[np.uintp(min(at + 2, end - 1))]),
        np.uintp(items[np.uintp(min(at + 3, end - 1))]),
    )


@inlined
def _by_products(kind: int, points: Floats, rows: _Four, tiles: Floats, tile: int) -> _Four:
    """Four rows against a tile: dot products, or distances at half the work of differences.

    A squared distance is |x|² + |z|² - 2 xz, and an L1 distance is 2 sum max(x, z) - sum x - sum z.
    Both cancel, so they are kept to rows near the centre.
    """
    (p, q, r, s), last = rows, points.shape[1] - 1
    a = b = c = d = filled(points, 0.0)
    if kind < POLYNOMIAL:
        x = a - load(tiles, tile + last * LANES)
        a, b = x - points[p, np.uintp(last)], x - points[q, np.uintp(last)]
        c, d = x - points[r, np.uintp(last)], x - points[s, np.uintp(last)]
    if kind == LAPLACIAN:
        for k in range(last):
            x = load(tiles, tile + k * LANES)
            a, b = a + maximum(x, points[p, k]), b + maximum(x, points[q, k])
            c, d = c + maximum(x, points[r, k]), d + maximum(x, points[s, k])
    else:
        for k in range(last):
            x = load(tiles, tile + k * LANES)
            a, b = multiply_add(x, points[p, k], a), multiply_add(x, points[q, k], b)
            c, d = multiply_add(x, points[r, k], c), multiply_add(x, points[s, k], d)
    factor = -2.0 if kind == RBF else 2.0 if kind == LAPLACIAN else 1.0
    return a * factor, b * factor, c * factor, d * factor


@inlined
def _by_differences(kind: int, points: Floats, rows: _Four, tiles: Floats, tile: int) -> _Four:
    """Four rows against a tile: distances, in which nothing cancels."""
    p, q, r, s = rows
    a = b = c = d = filled(points, 0.0)
    if kind == RBF:
        for k in range(points.shape[1] - 1):
            x = load(tiles, tile + k * LANES)
            e, f, g, h = x - points[p, k], x - points[q, k], x - points[r, k], x - points[s, k]
            a, b = multiply_add(e, e, a), multiply_add(f, f, b)
            c, d = multiply_add(g, g, c), multiply_add(h, h, d)
    else:
        for k in range(points.shape[1] - 1):
            x = load(tiles, tile + k * LANES)
            a, b = a + magnitude(x - points[p, k]), b + magnitude(x - points[q, k])
            c, d = c + magnitude(x - points[r, k]), d + magnitude(x - points[s, k])
    return a, b, c, d


@inlined
def _apply_kernel(formula: Formula, values: Floats, first: int, end: int) -> None:
    """Turn a run of distances or dot products into kernel values."""
    kind, degree, coef0, _ = formula
    if kind < POLYNOMIAL:
        for at in range(first, end, LANES):
            store(values, at, half_power(load(values, at)))
        return
    for at in range(first, end, LANES):
        base, value = load(values, at) + coef0, filled(values, 1.0)
        if kind == SIGMOID:
            decay = half_power(magnitude(base) * _TWO_LOG2_E)
            value = with_sign((value - decay) / (value + decay), base)
        else:
            for _ in range(degree):
                value = value * base
        store(values, at, value)


@lean
def _near_rows_first(formula: Formula, points: Floats, rows: Indices, order: Indices) -> int:
    """Fill `order` with positions in `rows`, and return how many of them may use products."""
    near, far = 0, rows.size
    for position in range(rows.size):
        if formula[0] >= POLYNOMIAL or points[rows[position], points.shape[1] - 1] < formula[3]:
            order[near] = position
            near += 1
        else:
            far -= 1
            order[far] = position
    return near


@lean
def _fill_patch(
    formula: Formula,
    points: Floats,
    rows: Indices,
    order: Indices,
    near: int,
    tiles: Floats,
    columns: tuple[int, int],
    out: Floats,
    layout: tuple[int, int],
) -> None:
    """Write k(rows[r], packed point c) to `out[origin + r * stride + c]`, for a range of c."""
    (first, end), (origin, stride) = columns, layout
    at: Any = np.intp(0)  # a bare 0 would have Numba compile `next_four` twice
    while at < rows.size:
        stop = near if at < near else rows.size
        e, f, g, h = next_four(order, at, stop)
        four = np.uintp(rows[e]), np.uintp(rows[f]), np.uintp(rows[g]), np.uintp(rows[h])
        for column in range(first, end, LANES):
            if at < near:
                a, b, c, d = _by_products(formula[0], points, four, tiles, column * points.shape[1])
            else:
                a, b, c, d = _by_differences(
                    formula[0], points, four, tiles, column * points.shape[1]
                )
            store(out, origin + np.intp(e) * stride + column, a)
            store(out, origin + np.intp(f) * stride + column, b)
            store(out, origin + np.intp(g) * stride + column, c)
            store(out, origin + np.intp(h) * stride + column, d)
        at = min(at + 4, stop)
    if end - first == stride:  # one unbroken run
        _apply_kernel(formula, out, origin + first, origin + first + rows.size * stride)
        return
    for start in range(origin, origin + rows.size * stride, stride):
        _apply_kernel(formula, out, start + first, start + end)


@lean
def fill_block(
    formula: Formula,
    points: Floats,
    rows: Indices,
    tiles: Floats,
    count: int,
    block: Floats,
    stride: int,
) -> None:
    """Write k(row, point) for the first `count` packed points into a flat, row-major block."""
    end, order = padded(count), on_stack(rows, _PATCH_ROWS)
    for top in range(0, rows.size, _PATCH_ROWS):
        some = rows[top : top + _PATCH_ROWS]
        near = _near_rows_first(formula, points, some, order)
        for first in range(0, end, _PATCH_COLUMNS):
            columns, layout = (first, min(first + _PATCH_COLUMNS, end)), (top * stride, stride)
            _fill_patch(formula, points, some, order, near, tiles, columns, block, layout)


@inlined
def _add_four_rows(
    values: Floats, starts: _Four, coef: Floats, at: int, sums: Floats, first: int, end: int
) -> None:
    """Add four runs of values times `coef[at : at + 4]` to a range of the float64 sums."""
    p, q, r, s = starts
    e, f, g, h = coef[at], coef[at + 1], coef[at + 2], coef[at + 3]
    for column in range(first, end, LANES):
        left = multiply_add(load(values, p + column), e, load(values, q + column) * f)
        right = multiply_add(load(values, r + column), g, load(values, s + column) * h)
        store(sums, column, load(sums, column) + widened(left + right))


@inlined
def add_block_rows(block: Floats, rows: Indices, coef: Floats, sums: Floats) -> None:
    """`add_expansion` for values that `fill_block` has made; a row is as long as `sums`."""
    for at in range(0, rows.size, 4):
        p, q, r, s = next_four(rows, at, rows.size)
        size = sums.size
        starts = np.intp(p) * size, np.intp(q) * size, np.intp(r) * size, np.intp(s) * size
        _add_four_rows(block, starts, coef, at, sums, np.intp(0), size)


@lean
def add_expansion(
    formula: Formula, points: Floats, rows: Indices, coef: Floats, tiles: Floats, sums: Floats
) -> None:
    """Add `sum_r coef[r] k(rows[r], point)` to the float64 sum of each packed point.

    `coef` is in the points' precision and ends in three zeros, to fill the last group of four.
    """
    order, patch = on_stack(rows, _PATCH_ROWS), on_stack(points, _PATCH)
    for top in range(0, rows.size, _PATCH_ROWS):
        some = rows[top : top + _PATCH_ROWS]
        near = _near_rows_first(formula, points, some, order)
        for first in range(0, sums.size, _PATCH_COLUMNS):
            end = min(first + _PATCH_COLUMNS, sums.size)
            stride = end - first
            _fill_patch(
                formula, points, some, order, near, tiles, (first, end), patch, (-first, stride)
            )
            last = (some.size - 1) * stride - first
            for at in range(0, some.size, 4):
                p = at * stride - first
                q, r, s = (
                    min(p + stride, last),
                    min(p + 2 * stride, last),
                    min(p + 3 * stride, last),
                )
                _add_four_rows(patch, (p, q, r, s), coef, top + at, sums, first, end)


@compiled
def kernel_block(
    formula: Formula,
    points: Floats,
    rows: Indices,
    others: Floats,
    which: Indices,
    tiles: Floats,
    block: Floats,
    stride: int,
) -> None:
    """Fill `block` with k(points[rows], others[which]); `tiles` is scratch space."""
    pack(others, which, tiles)
    fill_block(formula, points, rows, tiles, which.size, block, stride)


@compiled
def kernel_sums(
    formula: Formula,
    points: Floats,
    rows: Indices,
    coef: Floats,
    others: Floats,
    which: Indices,
    tiles: Floats,
    sums: Floats,
) -> None:
    """Add `coef @ k(points[rows], others[which])` to `sums`; `tiles` is scratch space."""
    pack(others, which, tiles)
    add_expansion(formula, points, rows, coef, tiles, sums)
