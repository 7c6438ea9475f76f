"""Kernel values of dense rows, a tile of `LANES` points at a time.

Distances come from direct differences, so nothing cancels as in |x|² + |z|² - 2xz. Each value is
used while it is still in a register: for narrow data that is faster than reading it from a cache.
`formula` is `(kind, degree, coef0)`; gamma is already folded into the points.
"""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inlined, inner
from skewsvm.core.simd import (
    LANES,
    filled,
    half_power,
    load,
    magnitude,
    multiply_add,
    store,
    widened,
    with_sign,
)

Formula = tuple[int, int, float]
RBF, LAPLACIAN, POLYNOMIAL, SIGMOID, STORED = range(5)

_TWO_LOG2_E = 2.0 / np.log(2.0)


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole tiles."""
    return -(-count // LANES) * LANES


@inner
def pack(points: Floats, which: Indices, tiles: Floats) -> None:
    """Lay points out so that one coordinate of a whole tile is one vector."""
    width = points.shape[1]
    for position in range(padded(which.size)):
        row = which[min(position, which.size - 1)]
        start = position // LANES * LANES * width + position % LANES
        for column in range(width):
            tiles[np.uintp(start + column * LANES)] = points[np.uintp(row), column]


@inlined
def _dot_product_kernel(dot: Any, formula: Formula, points: Floats) -> Any:
    kind, degree, coef0 = formula
    base = dot + coef0
    if kind == SIGMOID:
        decay = half_power(magnitude(base) * _TWO_LOG2_E)
        return with_sign((1.0 - decay) / (1.0 + decay), base)
    power = filled(points, 1.0)
    for _ in range(degree):
        power = power * base
    return power


@inlined
def _four_rows(
    formula: Formula, points: Floats, rows: tuple[int, int, int, int], tiles: Floats, start: int
) -> tuple[Any, Any, Any, Any]:
    """The kernel values between four points and the tile that begins at point `start`."""
    width = points.shape[1]
    p, q, r, s = np.uintp(rows[0]), np.uintp(rows[1]), np.uintp(rows[2]), np.uintp(rows[3])
    a = b = c = d = filled(points, 0.0)
    if formula[0] == RBF:
        for k in range(width):
            x = load(tiles, start * width + k * LANES)
            e, f, g, h = x - points[p, k], x - points[q, k], x - points[r, k], x - points[s, k]
            a, b = multiply_add(e, e, a), multiply_add(f, f, b)
            c, d = multiply_add(g, g, c), multiply_add(h, h, d)
    elif formula[0] == LAPLACIAN:
        for k in range(width):
            x = load(tiles, start * width + k * LANES)
            a, b = a + magnitude(x - points[p, k]), b + magnitude(x - points[q, k])
            c, d = c + magnitude(x - points[r, k]), d + magnitude(x - points[s, k])
    else:
        for k in range(width):
            x = load(tiles, start * width + k * LANES)
            a, b = multiply_add(x, points[p, k], a), multiply_add(x, points[q, k], b)
            c, d = multiply_add(x, points[r, k], c), multiply_add(x, points[s, k], d)
        return (
            _dot_product_kernel(a, formula, points),
            _dot_product_kernel(b, formula, points),
            _dot_product_kernel(c, formula, points),
            _dot_product_kernel(d, formula, points),
        )
    return half_power(a), half_power(b), half_power(c), half_power(d)


@inlined
def _next_four(rows: Indices, at: int) -> tuple[int, int, int, int]:
    last = rows.size - 1
    return rows[at], rows[min(at + 1, last)], rows[min(at + 2, last)], rows[min(at + 3, last)]


@inner
def fill_block(
    formula: Formula, points: Floats, rows: Indices, tiles: Floats, count: int, block: Floats
) -> None:
    """Write k(row, point) for the first `count` packed points into a flat, row-major block."""
    stride, last = padded(count), rows.size - 1
    for start in range(0, stride, LANES):
        for at in range(0, rows.size, 4):
            a, b, c, d = _four_rows(formula, points, _next_four(rows, at), tiles, start)
            store(block, at * stride + start, a)
            store(block, min(at + 1, last) * stride + start, b)
            store(block, min(at + 2, last) * stride + start, c)
            store(block, min(at + 3, last) * stride + start, d)


@inner
def add_expansion(
    formula: Formula, points: Floats, rows: Indices, coef: Floats, tiles: Floats, sums: Floats
) -> None:
    """Add `sum_r coef[r] k(rows[r], point)` to the float64 sum of each packed point.

    `coef` is in the points' precision and ends in three zeros, to fill the last group of four.
    """
    for start in range(0, sums.size, LANES):
        total = load(sums, start)
        for at in range(0, rows.size, 4):
            a, b, c, d = _four_rows(formula, points, _next_four(rows, at), tiles, start)
            first = multiply_add(a, coef[at], b * coef[at + 1])
            second = multiply_add(c, coef[at + 2], d * coef[at + 3])
            total = total + widened(first + second)
        store(sums, start, total)


@compiled
def kernel_block(
    formula: Formula,
    points: Floats,
    rows: Indices,
    others: Floats,
    which: Indices,
    tiles: Floats,
    block: Floats,
) -> None:
    """Fill `block` with k(points[rows], others[which]); `tiles` is scratch space."""
    pack(others, which, tiles)
    fill_block(formula, points, rows, tiles, which.size, block)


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
