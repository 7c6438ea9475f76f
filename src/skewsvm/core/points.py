"""Dense rows made ready for the tiled loops, and those loops spread over threads."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from skewsvm.core import tiles
from skewsvm.core.arrays import Floats, Indices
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

_buffers = threading.local()


def scratch(size: int, dtype: Any) -> Floats:
    """This thread's reusable, aligned buffer: fresh pages would cost more than filling them."""
    needed = size * np.dtype(dtype).itemsize
    if len(getattr(_buffers, "memory", ())) < needed:
        memory = np.empty(needed + 64, np.uint8)
        _buffers.memory = memory[-memory.ctypes.data % 64 :]
    return _buffers.memory[:needed].view(dtype)


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


class Points:
    """Rows with gamma folded in. For distance kernels they are centred, and float32 if allowed.

    `rounding` is the typical error of a kernel value, or 0 in float64.
    """

    def __init__(
        self, X: Floats, name: str, gamma: float, degree: int, coef0: float, max_rounding: float
    ) -> None:
        if name == "linear":
            gamma, degree, coef0 = 1.0, 1, 0.0
        self.formula: tiles.Formula = (_KINDS[name], int(degree), float(coef0))
        by_distance = name in ("rbf", "laplacian")
        gamma = gamma / math.log(2) if by_distance else gamma  # the loops compute powers of 2
        self._scale = gamma if name == "laplacian" else math.sqrt(gamma)
        self._centre = X.mean(axis=0) if by_distance and len(X) else 0.0
        exact = (X - self._centre) * self._scale
        self.rounding = _float32_rounding(exact) if by_distance else math.inf
        if self.rounding > max_rounding:
            self.rounding = 0.0
        self.coordinates = np.ascontiguousarray(exact, np.float32 if self.rounding else np.float64)

    def place(self, X: Floats) -> Floats:
        """Other rows, in the same coordinates."""
        with np.errstate(over="ignore"):  # infinitely far is still the right answer
            return np.ascontiguousarray((X - self._centre) * self._scale, self.coordinates.dtype)

    def block(self, rows: Indices, others: Floats, which: Indices) -> Floats:
        """k(self[rows], others[which])."""
        out = np.empty((len(rows), len(which)), others.dtype)

        def fill(part: slice) -> None:
            columns = which[part]
            stride = _padded(len(columns))
            memory = scratch(stride * (others.shape[1] + len(rows)), others.dtype)
            block, packed = memory[: stride * len(rows)], memory[stride * len(rows) :]
            tiles.kernel_block(self.formula, self.coordinates, rows, others, columns, packed, block)
            out[:, part] = block.reshape(len(rows), stride)[:, : len(columns)]

        self._in_parts(fill, len(rows), len(which), others.shape[1] + len(rows))
        return out

    def sums(self, rows: Indices, coef: Floats, others: Floats, which: Indices) -> Floats:
        """coef @ k(self[rows], others[which]), in float64."""
        weights = np.zeros(len(coef) + 3, others.dtype)
        weights[: len(coef)] = coef
        out = np.zeros(_padded(len(which)))

        def add(part: slice) -> None:
            sums = out[part]
            packed = scratch(len(sums) * others.shape[1], others.dtype)
            tiles.kernel_sums(
                self.formula, self.coordinates, rows, weights, others, which[part], packed, sums
            )

        self._in_parts(add, len(rows), len(which), others.shape[1])
        return out[: len(which)]

    def _in_parts(
        self, job: Callable[[slice], None], rows: int, columns: int, scratch_per_column: int
    ) -> None:
        """Run `job` on slices of the columns. No value depends on where they are cut."""
        if rows == 0 or columns == 0:
            return
        work = rows * columns * (self.coordinates.shape[1] + 12.0)
        parts = max(
            work / _WORK_BETWEEN_STOP_CHECKS, columns * scratch_per_column / _COORDINATES_PER_JOB
        )
        threads = thread_budget() if work > _WORK_WORTH_A_THREAD else 1
        size = _padded(math.ceil(columns / (threads * math.ceil(parts / threads))))
        slices = [slice(start, start + size) for start in range(0, columns, size)]
        if threads > 1:
            map_threads(job, slices)
            return
        for part in slices:
            check_stop()
            job(part)


def _float32_rounding(coordinates: Floats) -> float:
    """The error that float32 coordinates would leave in a kernel value."""
    if coordinates.size == 0 or max(coordinates.max(), -coordinates.min()) > _FLOAT32_REACH:
        return math.inf
    spread = math.sqrt(np.einsum("ij,ij->", coordinates, coordinates) / coordinates.size)
    return 2.0**-24 * max(1.0, spread)
