"""Kernel stores: the kernel values among a fixed set of rows, in bounded memory.

Folds, resamples and candidates name the rows that they use, and so share one store. A store is
safe to use from several threads, and no result depends on what it happens to hold.
"""

import math
import threading
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Centres
from skewsvm.core.kernels import Kernel, batches, dense_if_cheap, linear_weights
from skewsvm.core.points import Points, padded, scratch, with_spare_zeros
from skewsvm.core.stored import add_stored_rows, gather_block
from skewsvm.core.threads import check_stop, memory_budget
from skewsvm.core.tiles import Formula

# Up to this many columns, making kernel values as they are used is no slower than keeping them:
# in general, and where the whole matrix is small.
_MOST_STREAMED_COLUMNS, _NARROW = 128, 48
# The matrix of up to this many rows is kept whole and in order, so the solver reads it in place.
_SMALL_MATRIX = 2000

#: A formula and points, or None and a kernel matrix; and which of their rows each variable has.
Resident = tuple[Formula | None, Floats, Indices]


def open_store(X: Rows, kernel: Kernel, cache_mb: float | None = None) -> "KernelStore":
    """The kind of store that suits these rows and this kernel."""
    if kernel.name == "precomputed":
        return MatrixStore(X)
    if kernel.name == "linear":
        return LinearStore(X if X.shape[1] > _NARROW else dense_if_cheap(X), kernel)
    X = dense_if_cheap(X) if kernel.is_named else X
    widest = _NARROW if X.shape[0] <= _SMALL_MATRIX else _MOST_STREAMED_COLUMNS
    if kernel.is_named and not sp.issparse(X) and X.shape[1] <= widest:
        return StreamingStore(X, kernel)
    return CachingStore(X, kernel, memory_budget(cache_mb))


class KernelStore:
    """Computes every value when asked, in float64. Subclasses do it faster."""

    #: The typical error of a value behind `sums` and `resident`; 0 if they work in float64.
    rounding = 0.0
    #: The most rows that `resident` should be asked for.
    resident_rows = 768
    #: The rows as the tiled loops take them, if this store uses those.
    points: Points | None = None

    def __init__(self, X: Rows, kernel: Kernel) -> None:
        self.X, self.kernel = X, kernel

    def block(self, rows: Indices, columns: Indices) -> Floats:
        """K[rows, columns] in float64."""
        return self.kernel.matrix(self.X[columns], self.X[rows]).T

    def diagonal(self, rows: Indices) -> Floats:
        return self.kernel.diagonal(self.X[rows])

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        """coef @ K[rows, columns]."""
        return self.kernel.sums(self.X[columns], self.X[rows], coef)

    def resident(self, rows: Indices) -> Resident:
        """The kernel among a few rows, as `blocks.descend` takes it."""
        return None, np.ascontiguousarray(self.block(rows, rows)), np.arange(len(rows))

    def doubt(self, rows: Indices, coef: Floats) -> float:
        """The most that rounding can be expected to move a sum with these coefficients."""
        if self.points:
            return self.points.doubt(rows, coef)
        return 2.0 * self.rounding * float(np.abs(coef).sum())

    def centres(self, rows: Indices, sample_indices: Indices) -> Centres:
        """These rows apart from the store, with their positions in the caller's data."""
        return Centres(self.kernel, self.X[rows], sample_indices)

    @property
    def centred(self) -> "KernelStore":
        """A store that gives the same solution, with less rounding, where `sum(a)` is 0."""
        return self

    def centring_shift(self, rows: Indices, coef: Floats) -> float:
        """How much higher `K @ coef` is here than in the `centred` store."""
        return 0.0

    @cached_property
    def exact(self) -> "KernelStore":
        """A store of the same values without float32's rounding."""
        return StreamingStore(self.X, self.kernel, max_rounding=0.0)


class StreamingStore(KernelStore):
    """Keeps the points only, and makes each value as it is used."""

    points: Points

    def __init__(self, X: Floats, kernel: Kernel, max_rounding: float = 1.0) -> None:
        super().__init__(X, kernel)
        self.points = kernel.points(X, max_rounding)
        self.rounding = self.points.close_rounding
        # One compiled call must end soon enough for Ctrl-C.
        self.resident_rows = 5000 if X.shape[1] <= _NARROW else 3000

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        return self.points.sums(rows, coef, self.points.coordinates, columns)

    def resident(self, rows: Indices) -> Resident:
        return self.points.formula, self.points.coordinates, rows


class LinearStore(KernelStore):
    """Sums go through the weight vector, so no kernel row is ever made."""

    @cached_property
    def _mean(self) -> Floats:
        return np.asarray(self.X.mean(axis=0))

    @cached_property
    def centred(self) -> KernelStore:
        return self if sp.issparse(self.X) else LinearStore(self.X - self._mean, self.kernel)

    def centring_shift(self, rows: Indices, coef: Floats) -> float:
        if sp.issparse(self.X):
            return 0.0
        return float(self._mean @ linear_weights(self.X[rows], coef))

    def resident(self, rows: Indices) -> Resident:
        if sp.issparse(self.X) or self.X.shape[1] > _NARROW:
            return super().resident(rows)
        points = self.kernel.points(self.X[rows])
        return points.formula, points.coordinates, np.arange(len(rows))


def _stored_sums(
    matrix: Floats, rows: Indices, coef: Floats, columns: Indices, sums: Floats
) -> None:
    """Add `coef @ matrix[rows, columns]` to the sums."""
    add_stored_rows(matrix, rows, with_spare_zeros(coef, matrix.dtype), columns, sums)


class MatrixStore(KernelStore):
    """A kernel matrix that is given whole."""

    resident_rows = 3000

    def __init__(self, matrix: Floats) -> None:
        super().__init__(np.ascontiguousarray(matrix, np.float64), Kernel("precomputed"))

    def block(self, rows: Indices, columns: Indices) -> Floats:
        return np.asarray(self.X[np.ix_(rows, columns)])

    def diagonal(self, rows: Indices) -> Floats:
        return np.asarray(self.X[rows, rows])

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        sums = np.zeros(len(columns))
        _stored_sums(self.X, rows, coef, columns, sums)
        return sums

    def resident(self, rows: Indices) -> Resident:
        return None, self.X, rows

    def centres(self, rows: Indices, sample_indices: Indices) -> Centres:
        return Centres(self.kernel, None, sample_indices)


class CachingStore(KernelStore):
    """Keeps kernel rows until its memory is full, and computes the others as they are used.

    Nothing is evicted. The solver sweeps its support vectors again and again, and on such a cycle
    a least-recently-used cache hits nothing once it is one row short; this one loses only that row.
    """

    resident_rows = 1500

    def __init__(self, X: Rows, kernel: Kernel, cache_mb: float) -> None:
        super().__init__(X, kernel)
        count = X.shape[0]
        tiled = kernel.is_named and not sp.issparse(X)
        self.points = kernel.points(X, max_rounding=1.0) if tiled else None
        self.rounding = self.points.close_rounding if self.points else 0.0
        dtype = np.dtype(np.float32 if self.rounding else np.float64)
        capacity = min(count, math.floor(cache_mb * 2**20 / (padded(count) * dtype.itemsize)))
        self._kept = np.empty((capacity, padded(count)), dtype)  # pages are claimed when written
        self._slots, self._everything = np.full(count, -1), np.arange(count)
        self._used = 0
        self._holds_all = count <= _SMALL_MATRIX and capacity == count
        self._lock = threading.Lock()

    def _compute(self, rows: Indices, columns: Indices) -> Floats:
        if self.points is None:
            return np.ascontiguousarray(self.block(rows, columns))
        return self.points.block(rows, self.points.coordinates, columns)

    def _keep(self, rows: Indices) -> None:
        """Compute and keep as many of these rows as there is room for."""
        if self._used == len(self._kept) or self._slots[rows].min(initial=0) >= 0:
            return
        with self._lock:
            wanted = self._everything if self._holds_all else np.unique(rows)
            missing = wanted[self._slots[wanted] < 0][: len(self._kept) - self._used]
            slots = np.arange(self._used, self._used + len(missing))
            room = self._kept[self._used : self._used + len(missing)]
            if self.points:
                self.points.fill_rows(missing, room)
            else:
                room[:, len(self._slots) :] = 0.0
                for part in batches(len(missing), len(self._slots) // 4):
                    check_stop()
                    room[part, : len(self._slots)] = self.block(missing[part], self._everything)
            self._slots[missing] = slots
            self._used += len(missing)

    def _values(self, rows: Indices, columns: Indices, use: str) -> Floats:
        """K[rows, columns]: from the rows that are kept, and the others computed.

        It lies in this thread's scratch space, until the next call for the same `use`.
        """
        slots = self._slots[rows]
        missing = np.flatnonzero(slots < 0)
        fresh = self._compute(rows[missing], columns) if len(missing) else 0.0
        flat = scratch(len(rows) * len(columns), self._kept.dtype, use)
        gather_block(self._kept, slots, columns, flat, len(columns))
        values = flat.reshape(len(rows), len(columns))
        values[missing] = fresh
        return values

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        if self.points is None or self._is_worth_keeping(columns):
            self._keep(rows)
        sums = np.zeros(len(columns))
        for part in batches(len(rows), len(columns) // 4, multiple=4):
            check_stop()
            slots = self._slots[rows[part]]
            if slots.min() >= 0:
                _stored_sums(self._kept, slots, coef[part], columns, sums)
            else:
                values = self._values(rows[part], columns, "sums")
                _stored_sums(values, np.arange(len(slots)), coef[part], np.arange(len(sums)), sums)
        return sums

    def resident(self, rows: Indices) -> Resident:
        if self._is_worth_keeping(rows):
            self._keep(rows)
        if self._holds_all and self._used == len(self._kept):
            return None, self._kept, rows
        return None, self._values(rows, rows, "resident"), np.arange(len(rows))

    def _is_worth_keeping(self, columns: Indices) -> bool:
        """Whether whole rows cost little more than these columns of them."""
        return 3 * len(columns) > len(self._slots)
