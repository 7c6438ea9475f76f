"""Kernel stores: the kernel values among a fixed set of rows, in bounded memory.

Folds, resamples and candidates name the rows that they use, and so share one store. A store is
safe to use from several threads, and no result depends on what it happens to hold.
"""

import math
import threading
from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.compiler import compiled
from skewsvm.core.forms import Centres
from skewsvm.core.kernels import Kernel, batches, dense_if_cheap, linear_weights
from skewsvm.core.threads import check_stop, map_threads, memory_budget, thread_budget
from skewsvm.core.tiles import STORED, Formula

#: Up to this many columns, computing a kernel value is faster than fetching it from memory.
NARROW = 48
_VALUES_WORTH_A_THREAD = 500_000
_STORED: Formula = (STORED, 0, 0.0, 0.0)


def open_store(X: Rows, kernel: Kernel, cache_mb: float | None = None) -> "KernelStore":
    """The kind of store that suits these rows and this kernel."""
    if kernel.name == "precomputed":
        return MatrixStore(X)
    if kernel.name == "linear":
        return LinearStore(X if X.shape[1] > NARROW else dense_if_cheap(X), kernel)
    X = dense_if_cheap(X) if kernel.is_named else X
    if kernel.is_named and not sp.issparse(X) and X.shape[1] <= NARROW:
        return StreamingStore(X, kernel)
    return CachingStore(X, kernel, memory_budget(cache_mb))


class KernelStore:
    """Computes every value when asked, in float64. Subclasses do it faster."""

    #: The typical error of a value behind `sums` and `resident`; 0 if they work in float64.
    rounding = 0.0
    #: The most rows that `resident` should be asked for.
    resident_rows = 768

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

    def resident(self, rows: Indices) -> tuple[Formula, Floats, Indices]:
        """The kernel among a few rows, as `blocks.descend` takes it."""
        return _STORED, np.ascontiguousarray(self.block(rows, rows)), np.arange(len(rows))

    def doubt(self, coef: Floats) -> float:
        """The most that rounding can be expected to move a sum with these coefficients."""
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

    resident_rows = 3000

    def __init__(self, X: Floats, kernel: Kernel, max_rounding: float = 1.0) -> None:
        super().__init__(X, kernel)
        self._points = kernel.points(X, max_rounding)
        self.rounding = self._points.close_rounding

    def doubt(self, coef: Floats) -> float:
        return self._points.doubt(coef)

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        return self._points.sums(rows, coef, self._points.coordinates, columns)

    def resident(self, rows: Indices) -> tuple[Formula, Floats, Indices]:
        return self._points.formula, self._points.coordinates, rows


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

    def resident(self, rows: Indices) -> tuple[Formula, Floats, Indices]:
        if sp.issparse(self.X) or self.X.shape[1] > NARROW:
            return super().resident(rows)
        points = self.kernel.points(self.X[rows])
        return points.formula, points.coordinates, np.arange(len(rows))


@compiled
def _add_rows(
    kept: Floats, fresh: Floats, slots: Indices, coef: Floats, columns: Indices, sums: Floats
) -> None:
    """Add rows in order: slot s is `kept[s, columns]`, and a negative one is `fresh[~s]`."""
    for r in range(slots.size):
        if slots[r] >= 0:
            row = kept[slots[r]]
            for c in range(columns.size):
                sums[c] += coef[r] * row[np.uintp(columns[c])]
        else:
            row = fresh[~slots[r]]
            for c in range(columns.size):
                sums[c] += coef[r] * row[c]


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
        _add_rows(self.X, self.X, rows, coef, columns, sums)
        return sums

    def resident(self, rows: Indices) -> tuple[Formula, Floats, Indices]:
        return _STORED, self.X, rows

    def centres(self, rows: Indices, sample_indices: Indices) -> Centres:
        return Centres(self.kernel, None, sample_indices)


class CachingStore(KernelStore):
    """Keeps kernel rows until its memory is full, and computes the others as they are used.

    Nothing is evicted. The solver sweeps its support vectors again and again, and on such a cycle
    a least-recently-used cache hits nothing once it is one row short; this one loses only that row.
    """

    def __init__(self, X: Rows, kernel: Kernel, cache_mb: float) -> None:
        super().__init__(X, kernel)
        count = X.shape[0]
        tiled = kernel.is_named and not sp.issparse(X)
        self._points = kernel.points(X, max_rounding=1.0) if tiled else None
        self.rounding = self._points.close_rounding if self._points else 0.0
        dtype = np.dtype(np.float32 if self.rounding else np.float64)
        capacity = min(count, math.floor(cache_mb * 2**20 / (count * dtype.itemsize)))
        self._kept = np.empty((capacity, count), dtype)  # pages are claimed only when written
        self._slots = np.full(count, -1)
        self._used = 0
        self._lock = threading.Lock()
        self.resident_rows = MatrixStore.resident_rows
        if count > MatrixStore.resident_rows:  # each subset's block is then computed afresh
            self.resident_rows //= 2
        self._holds_all = count <= self.resident_rows and capacity == count

    def doubt(self, coef: Floats) -> float:
        return self._points.doubt(coef) if self._points else 0.0

    def _compute(self, rows: Indices, columns: Indices) -> Floats:
        if self._points is None:
            return np.ascontiguousarray(self.block(rows, columns))
        return self._points.block(rows, self._points.coordinates, columns)

    def _keep(self, rows: Indices) -> None:
        """Compute and keep as many of these rows as there is room for; a small matrix, whole."""
        if self._used == len(self._kept):
            return
        with self._lock:
            everything = np.arange(len(self._slots))
            wanted = everything if self._holds_all else np.unique(rows)
            missing = wanted[self._slots[wanted] < 0][: len(self._kept) - self._used]
            for part in batches(len(missing), len(everything) // 4):
                check_stop()
                batch = missing[part]
                slots = np.arange(self._used, self._used + len(batch))
                self._kept[slots[0] : slots[-1] + 1] = self._compute(batch, everything)
                self._slots[batch] = slots
                self._used += len(batch)

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        self._keep(rows)
        if self._points is None or len(rows) * len(columns) < _VALUES_WORTH_A_THREAD:
            return self._sums_of_part(rows, coef, columns)
        parts = np.array_split(columns, thread_budget())
        return np.concatenate(map_threads(partial(self._sums_of_part, rows, coef), parts))

    def _sums_of_part(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        sums = np.zeros(len(columns))
        for part in batches(len(rows), len(columns) // 4):
            check_stop()
            slots = self._slots[rows[part]]
            missing = np.flatnonzero(slots < 0)
            slots[missing] = ~np.arange(len(missing))
            fresh = self._compute(rows[part][missing], columns) if len(missing) else self._kept
            _add_rows(self._kept, fresh, slots, coef[part], columns, sums)
        return sums

    def resident(self, rows: Indices) -> tuple[Formula, Floats, Indices]:
        if self._holds_all:
            self._keep(rows)
            return _STORED, self._kept, rows
        return _STORED, self._compute(rows, rows), np.arange(len(rows))
