"""The fitted forms of AutoSVC: sums of kernel expansions, each on its own view of the columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Expansion, Form, Record, require, require_floats
from skewsvm.core.interpolation import interpolate_columns
from skewsvm.core.kernels import batches
from skewsvm.core.lazy import lazy
from skewsvm.core.mixing import Mixer
from skewsvm.core.simd import LANES
from skewsvm.core.threads import map_threads

_CACHED_VALUES = 1 << 15


class ColumnView(ABC):
    """A fitted map from the user's columns to those that a kernel compares."""

    @abstractmethod
    def apply(self, X: Rows) -> Rows:
        """The same rows, in this view."""


def _dense(X: Rows, width: int) -> Floats:
    require(X.shape[1] == width, "a view and its input differ in width")
    return X if isinstance(X, np.ndarray) else X.toarray()


@dataclass(frozen=True, eq=False)
class ScaledColumns(ColumnView):
    """Each column times a factor. Sparse rows stay sparse."""

    factors: Floats

    def __post_init__(self) -> None:
        require_floats(self.factors, (self.factors.size,), "column factors")

    def apply(self, X: Rows) -> Rows:
        require(X.shape[1] == len(self.factors), "a view and its input differ in width")
        if not sp.issparse(X):
            return X * self.factors
        return sp.csr_matrix((X.data * self.factors[X.indices], X.indices, X.indptr), X.shape)


@dataclass(frozen=True, eq=False)
class ChosenColumns(ColumnView):
    """The columns at which `chosen` is true."""

    chosen: np.ndarray

    def __post_init__(self) -> None:
        require(self.chosen.dtype == bool and self.chosen.ndim == 1, "bad choice of columns")

    def apply(self, X: Rows) -> Rows:
        return _dense(X, len(self.chosen)).compress(self.chosen, axis=1)


@dataclass(frozen=True, eq=False)
class MixedColumns(Record, ColumnView):
    """`(x - centre) @ matrix`."""

    centre: Floats
    matrix: Floats

    def __post_init__(self) -> None:
        require_floats(self.centre, (self.centre.size,), "a centre")
        require_floats(self.matrix, (self.centre.size, self.matrix.shape[-1]), "a mixing matrix")

    def apply(self, X: Rows) -> Rows:
        return self._mixer(_dense(X, len(self.centre)))

    @lazy
    def _mixer(self) -> Mixer:
        return Mixer(self.centre, self.matrix)


@dataclass(frozen=True, eq=False)
class CurvedColumns(ColumnView):
    """Column j interpolated from `knots[j]` to `heights[j]`; it is level past the ends."""

    knots: Floats
    heights: Floats

    def __post_init__(self) -> None:
        require(self.knots.ndim == 2 and self.knots.size, "knots must have a row for each column")
        require_floats(self.knots, self.heights.shape, "knots")
        require_floats(self.heights, self.knots.shape, "heights")

    def apply(self, X: Rows) -> Rows:
        return interpolate_columns(_dense(X, len(self.knots)), self.knots, self.heights)


@dataclass(frozen=True, eq=False)
class RampProducts(ColumnView):
    """Output t is the product over f of `X[:, columns[t, f]] * slopes[t, f] + shifts[t, f]`, with
    each factor held between 0 and 1. No rounding can turn a factor back.
    """

    columns: np.ndarray
    slopes: Floats
    shifts: Floats

    def __post_init__(self) -> None:
        columns = self.columns
        require(columns.dtype.kind == "i" and columns.ndim == 2, "ramps need their columns")
        require(columns.shape[1] and columns.min(initial=0) >= 0, "a ramp lacks its column")
        require_floats(self.slopes, columns.shape, "the slopes of ramps")
        require_floats(self.shifts, columns.shape, "the shifts of ramps")

    def apply(self, X: Rows) -> Rows:
        require(self.columns.max(initial=0) < X.shape[1], "a ramp's column is past the input")
        X, product = _dense(X, X.shape[1]), np.ones((X.shape[0], len(self.columns)))
        for columns, slopes, shifts in zip(
            self.columns.T, self.slopes.T, self.shifts.T, strict=True
        ):
            product *= (X.take(columns, axis=1) * slopes + shifts).clip(0, 1)
        return product


@dataclass(frozen=True, eq=False)
class ChainedColumns(ColumnView):
    """Views applied one after another."""

    views: tuple[ColumnView, ...]

    def apply(self, X: Rows) -> Rows:
        for view in self.views:
            X = view.apply(X)
        return X


@dataclass(frozen=True, eq=False)
class BlendPart:
    """Expansions that share a view."""

    view: ColumnView
    expansions: tuple[Expansion, ...]


@dataclass(frozen=True, eq=False)
class Blend(Form):
    """The sum of every part's expansions, less the threshold."""

    parts: tuple[BlendPart, ...]
    threshold: float

    def __post_init__(self) -> None:
        require(len(self.parts) > 0, "a blend needs a part")
        require(np.isfinite(self.threshold), "the threshold must be finite")

    def score(self, X: Rows) -> Floats:
        return _in_batches(self._sums, self.parts, X) - self.threshold

    def _sums(self, X: Rows) -> Floats:
        sums = np.zeros(X.shape[0])
        for part in self.parts:
            seen = part.view.apply(X)
            sums += sum(expansion.score(seen) for expansion in part.expansions)
        return sums


@dataclass(frozen=True, eq=False)
class ClassBlend:
    """A score for each class against the rest: the sum of its expansions.

    `classes` has the class of each expansion, part after part.
    """

    parts: tuple[BlendPart, ...]
    classes: Indices

    def __post_init__(self) -> None:
        count, classes = sum(len(part.expansions) for part in self.parts), self.classes
        require(
            classes.dtype.kind == "i" and classes.shape == (count,), "an expansion lacks a class"
        )
        require(count and set(classes) == set(range(len(set(classes)))), "a class lacks a model")

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    def score(self, X: Rows) -> Floats:
        return _in_batches(self._sums, self.parts, X)

    def _sums(self, X: Rows) -> Floats:
        sums, classes = np.zeros((X.shape[0], self.n_classes)), iter(self.classes)
        for part in self.parts:
            seen = part.view.apply(X)
            for expansion in part.expansions:
                sums[:, next(classes)] += expansion.score(seen)
        return sums


def _in_batches(score: Callable[[Rows], Floats], parts: tuple[BlendPart, ...], X: Rows) -> Floats:
    """Threads share the batches, and each batch stays in the cache on its way through the views."""
    count, width = X.shape
    if count <= LANES:
        return score(X)
    if sp.issparse(X) and all(isinstance(part.view, ScaledColumns) for part in parts):
        slices = batches(count, 16)
    else:
        slices = batches(count, width, LANES, _CACHED_VALUES)
    return np.concatenate(map_threads(lambda rows: score(X[rows]), slices))
