"""Searching sorted arrays, and piecewise-linear curves, for which ONNX has no operator."""

from collections.abc import Sequence

import numpy as np

from skewsvm.export.graph import Tensor

Curves = Sequence[tuple[np.ndarray, np.ndarray]]  # each column's knots and heights


def search_sorted(edges: np.ndarray, values: Tensor, inclusive: bool = False) -> Tensor:
    """How many of `edges` lie below each value, or with `inclusive` at it too; 0 for NaN."""
    return _bisect(_padded([edges], _width([edges])), values, inclusive)


def interpolate(curves: Curves, X: Tensor) -> Tensor:
    """Each column through its own curve, which is level past both ends."""
    lows, highs = (np.array([knots[end] for knots, _ in curves]) for end in (0, -1))
    return _follow(curves, X.op("Max", lows).op("Min", highs), [k[1:] for k, _ in curves])


def extrapolate(curves: Curves, X: Tensor) -> Tensor:
    """Each column through its own curve, whose end segments are carried on."""
    return _follow(curves, X, [knots[1:-1] for knots, _ in curves])


def _follow(curves: Curves, X: Tensor, bends: Sequence[np.ndarray]) -> Tensor:
    width = _width(bends)
    segments = _bisect(_padded(bends, width), X, inclusive=True)
    knots, heights, slopes = (
        segments.look_up(_padded(rows, width).ravel())
        for rows in zip(*((k, h, _slopes(k, h)) for k, h in curves), strict=True)
    )
    return heights + slopes * (X - knots)


def _slopes(knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    runs = np.diff(knots)
    return np.append(np.diff(heights) / np.where(runs > 0, runs, np.inf), 0.0)


def _width(rows: Sequence[np.ndarray]) -> int:
    """The least power of two that is longer than every row."""
    return 1 << max(1, *map(len, rows)).bit_length()


def _padded(rows: Sequence[np.ndarray], width: int) -> np.ndarray:
    table = np.full((len(rows), width), np.inf)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row[:width]
    return table


def _bisect(table: np.ndarray, X: Tensor, inclusive: bool) -> Tensor:
    """Column j's place in row j of `table`, as a position in the flattened table."""
    rows, step = table.shape
    places = X.graph.constant(np.arange(rows) * step)
    while step := step // 2:
        edges = (places + (step - 1)).look_up(table.ravel())
        places += edges.op("LessOrEqual" if inclusive else "Less", X).cast(int) * step
    return places
