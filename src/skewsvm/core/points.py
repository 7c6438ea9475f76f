"""Dense rows made ready for the tiled loops, and those loops spread over threads."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from skewsvm.core import tiles
from skewsvm.core.arrays import Floats, Indices, read_only
from skewsvm.core.simd import LANES
from skewsvm.core.threads import check_stop, map_threads, thread_budget

_KINDS = {
    "rbf": tiles.RBF,
    "laplacian": tiles.LAPLACIAN,
    "linear": tiles.POLYNOMIAL,
    "poly": tiles.POLYNOMIAL,
    "sigmoid": tiles.SIGMOID,
}
# Work is counted in coordinates compared; about 1e11 take a second.
_WORK_WORTH_A_THREAD = 2e7
_WORK_BETWEEN_STOP_CHECKS = 4e9
_COORDINATES_PER_JOB = 1 << 17
# In kernel widths. Further from the centre, float32 blurs the distance between neighbours.
_FLOAT32_REACH = 300.0
_FLOAT32_ROUNDING = 2.0**-24
# Distances by products are for rows at least this wide, and within this distance of the centre.
_NARROWEST_FOR_PRODUCTS = 6
_PRODUCT_REACH = 8.0

_buffers = threading.local()


def scratch(size: int, dtype: Any, use: str = "tiles") -> Floats:
    """This thread's aligned buffer for one use. Fresh pages would cost more than filling them."""
    needed, memory = size * np.dtype(dtype).itemsize, getattr(_buffers, use, None)
    if memory is None or len(memory) < needed:
        memory = np.empty(needed + needed // 2 + 64, np.uint8)  # with room to grow
        memory = memory[-memory.ctypes.data % 64 :]
        setattr(_buffers, use, memory)
    return memory[:needed].view(dtype)


def padded(count: int) -> int:
    """`count` rounded up to whole tiles."""
    return -(-count // LANES) * LANES


def with_spare_zeros(coef: Floats, dtype: Any) -> Floats:
    """Coefficients as the compiled sums take them, which is in groups of four."""
    weights = np.zeros(len(coef) + 3, dtype)
    weights[: len(coef)] = coef
    return weights


class Points:
    """Rows with gamma folded in. For distance kernels they are centred, and float32 if allowed.

    `rounding` is the typical error of a kernel value, or 0 in float64. Between close rows, whose
    products cancel, it can be `close_rounding`. Neither is above `max_rounding`.
    """

    def __init__(
        self, X: Floats, name: str, gamma: float, degree: int, coef0: float, max_rounding: float
    ) -> None:
        if name == "linear":
            gamma, degree, coef0 = 1.0, 1, 0.0
        self._kind = _KINDS[name]
        by_distance = name in ("rbf", "laplacian")
        gamma = gamma / math.log(2) if by_distance else gamma  # the loops compute powers of 2
        self._scale = gamma if name == "laplacian" else math.sqrt(gamma)
        self._centre = np.zeros(X.shape[1])
        if by_distance and len(X):
            self._centre = np.einsum("ij->j", X, dtype=np.float64) / len(X)
        self.rounding = self.close_rounding = 0.0
        near = -math.inf
        if by_distance and X.size and max_rounding >= _FLOAT32_ROUNDING:
            self.coordinates, largest = self._placed(X, np.float32)
            rounding = self._float32_rounding(largest)
            if rounding <= max_rounding:
                near, cancelled = self._products_within(max_rounding)
                self.rounding, self.close_rounding = rounding, max(rounding, cancelled)
        if not self.rounding:
            self.coordinates = self._placed(X, np.float64)[0]
        self.formula: tiles.Formula = (self._kind, int(degree), float(coef0), near)

    def _placed(self, X: Floats, dtype: Any) -> tuple[Floats, float]:
        X = read_only(X)
        points = np.empty((len(X), len(self._centre) + 1), dtype)
        if X.shape[1] != len(self._centre):
            raise ValueError(f"rows of {X.shape[1]} columns met rows of {len(self._centre)}")
        return points, tiles.place(self._kind, X, self._centre, self._scale, points)

    def _float32_rounding(self, largest: float) -> float:
        """The error that float32 coordinates leave in a kernel value."""
        if not largest <= _FLOAT32_REACH:
            return math.inf
        values = self.coordinates[:, :-1]
        spread = math.sqrt(np.einsum("ij,ij->", values, values) / values.size) if largest > 1 else 1
        return _FLOAT32_ROUNDING * max(1.0, spread)

    def _products_within(self, max_rounding: float) -> tuple[float, float]:
        """The own share below which a point may use products, and the error that this leaves."""
        per_distance = self._rounding_per_distance
        reach = min(_PRODUCT_REACH, max_rounding / per_distance)
        if len(self._centre) < _NARROWEST_FOR_PRODUCTS:
            return -math.inf, 0.0
        if self._kind == tiles.RBF:
            return reach / 2, per_distance * min(reach, 2.0 * float(self.coordinates[:, -1].max()))
        # A signed sum does not tell which points are far, so it is all of them or none.
        farthest = float(np.einsum("ij->i", np.abs(self.coordinates[:, :-1])).max())
        return (math.inf, per_distance * farthest) if farthest <= reach else (-math.inf, 0.0)

    def doubt(self, rows: Indices, coef: Floats) -> float:
        """A bound on the error of a sum. Those of products are independent, and add as such."""
        cancelled = (self.close_rounding - self.rounding) * coef
        if self._kind == tiles.RBF and self.close_rounding > self.rounding:
            own = self.coordinates[rows, -1]
            cancelled = 2.0 * self._rounding_per_distance * own * (own < self.formula[3]) * coef
        return float(2.0 * self.rounding * np.abs(coef).sum() + 4.0 * np.linalg.norm(cancelled))

    @property
    def _rounding_per_distance(self) -> float:
        """Each column adds to products a rounding in proportion to the distance from the centre."""
        return _FLOAT32_ROUNDING * math.sqrt(len(self._centre)) / 2

    def place(self, X: Floats) -> Floats:
        """Other rows, in the same coordinates."""
        return self._placed(X, self.coordinates.dtype)[0]

    def block(self, rows: Indices, others: Floats, which: Indices) -> Floats:
        """k(self[rows], others[which])."""
        out = np.empty((len(rows), padded(len(which))), others.dtype)
        self._fill(rows, others, which, out)
        return out[:, : len(which)]

    def fill_rows(self, rows: Indices, out: Floats) -> None:
        """Write k(self[rows], self) into rows that are padded to whole tiles."""
        self._fill(rows, self.coordinates, np.arange(len(self.coordinates)), out)

    def _fill(self, rows: Indices, others: Floats, which: Indices, out: Floats) -> None:
        def fill(part: slice) -> None:
            columns, block = which[part], out.ravel()[part.start :]
            packed = scratch(padded(len(columns)) * others.shape[1], others.dtype)
            tiles.kernel_block(
                self.formula, self.coordinates, rows, others, columns, packed, block, out.shape[1]
            )

        self._in_parts(fill, len(rows), len(which))

    def sums(self, rows: Indices, coef: Floats, others: Floats, which: Indices) -> Floats:
        """coef @ k(self[rows], others[which]), in float64."""
        return self.weighted_sums(rows, with_spare_zeros(coef, others.dtype), others, which)

    def weighted_sums(
        self, rows: Indices, weights: Floats, others: Floats, which: Indices
    ) -> Floats:
        """`sums`, for coefficients that are `with_spare_zeros` already."""
        out = np.zeros(padded(len(which)))

        def add(part: slice) -> None:
            sums = out[part]
            packed = scratch(len(sums) * others.shape[1], others.dtype)
            tiles.kernel_sums(
                self.formula, self.coordinates, rows, weights, others, which[part], packed, sums
            )

        self._in_parts(add, len(rows), len(which))
        return out[: len(which)]

    def _in_parts(self, job: Callable[[slice], None], rows: int, columns: int) -> None:
        """Run `job` on slices of the columns. No value depends on where they are cut."""
        if rows == 0 or columns == 0:
            return
        width = self.coordinates.shape[1]
        work = rows * columns * (width + tiles.FUNCTION_WORK)
        parts = max(work / _WORK_BETWEEN_STOP_CHECKS, columns * width / _COORDINATES_PER_JOB)
        if work <= _WORK_WORTH_A_THREAD and parts <= 1:
            job(slice(0, None))
            return
        threads = thread_budget() if work > _WORK_WORTH_A_THREAD else 1
        size = padded(math.ceil(columns / (threads * math.ceil(parts / threads))))
        slices = [slice(start, start + size) for start in range(0, columns, size)]
        if threads > 1:
            map_threads(job, slices)
            return
        for part in slices:
            check_stop()
            job(part)
