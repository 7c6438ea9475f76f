"""Loops over kernel values that are held in a matrix."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, lean
from skewsvm.core.tiles import next_four

# Adding whole rows takes vectors, and is this many times quicker a value than picking from them.
_WHOLE_ROW_GAIN = 4


@compiled
def gather_block(matrix: Floats, rows: Indices, columns: Indices, out: Floats, stride: int) -> None:
    """Copy `matrix[rows, columns]` into a flat block, with zeros to the end of each stride.

    A negative row is skipped.
    """
    for r in range(rows.size):
        if rows[r] < 0:
            continue
        row, start = np.uintp(rows[r]), r * stride
        for c in range(columns.size):
            out[np.uintp(start + c)] = matrix[row, np.uintp(columns[c])]
        for c in range(columns.size, stride):
            out[np.uintp(start + c)] = 0.0


@lean
def _add_rows(matrix: Floats, rows: Indices, coef: Floats, columns: Indices, sums: Floats) -> None:
    """With no `columns`, whole rows are added."""
    for at in range(0, rows.size, 4):
        p, q, r, s = next_four(rows, at, rows.size)
        e, f, g, h = coef[at], coef[at + 1], coef[at + 2], coef[at + 3]
        if columns.size == 0:
            for c in range(sums.size):
                left = e * matrix[p, c] + f * matrix[q, c]
                sums[c] += left + (g * matrix[r, c] + h * matrix[s, c])
        for c in range(columns.size):
            k = np.uintp(columns[c])
            left = e * matrix[p, k] + f * matrix[q, k]
            sums[c] += left + (g * matrix[r, k] + h * matrix[s, k])


@compiled
def add_stored_rows(
    matrix: Floats, rows: Indices, coef: Floats, columns: Indices, sums: Floats
) -> None:
    """Add `coef @ matrix[rows, columns]` to float64 sums.

    `coef` is in the matrix's precision and ends in three zeros, to fill the last group of four.
    """
    if columns.size == 0:
        return
    if _WHOLE_ROW_GAIN * columns.size < matrix.shape[1] or rows.size < 4:
        _add_rows(matrix, rows, coef, columns, sums)
        return
    whole = np.empty(matrix.shape[1])
    for c in range(whole.size):
        whole[c] = 0.0
    for c in range(columns.size):  # starting from the sums rounds as the other way does
        whole[np.uintp(columns[c])] = sums[c]
    _add_rows(matrix, rows, coef, columns[:0], whole)
    for c in range(columns.size):
        sums[c] = whole[np.uintp(columns[c])]
