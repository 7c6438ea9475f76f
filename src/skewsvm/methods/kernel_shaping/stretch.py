"""Conformal kernels, D(x) D(z) k(x, z): their values while fitting, and their fitted form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import manhattan_distances

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Centres, Expansion, Form, require, require_floats
from skewsvm.core.kernels import Kernel, batches
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import check_stop

# A bump's tail is held at exp(-80): subnormal numbers would slow every later product.
FAINTEST = -80.0


class StretchedStore(KernelStore):
    """`scale[i] * scale[j] * K[rows[i], rows[j]]`, from another store and without a matrix."""

    resident_rows = 256

    def __init__(self, base: KernelStore, rows: Indices, scale: Floats) -> None:
        super().__init__(base.X, Kernel("precomputed"))
        self._base, self._rows, self._scale = base, rows, scale
        self.rounding = base.rounding * float(scale.max()) ** 2

    def block(self, rows: Indices, columns: Indices) -> Floats:
        values = self._base.block(self._rows[rows], self._rows[columns]) * self._scale[columns]
        values *= self._scale[rows, None]
        return values

    def diagonal(self, rows: Indices) -> Floats:
        return self._scale[rows] ** 2 * self._base.diagonal(self._rows[rows])

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        sums = self._base.sums(self._rows[rows], coef * self._scale[rows], self._rows[columns])
        return self._scale[columns] * sums

    @cached_property
    def exact(self) -> KernelStore:
        return StretchedStore(self._base.exact, self._rows, self._scale)


@dataclass(frozen=True, eq=False)
class Stretch:
    """One round's `D(x) = sum_b heights[b] exp(-distance(x, b) / widths[b])`.

    Bump b is the point `sum_j mix[b, j] phi(centre j)` of the original feature space, with squared
    length `norms[b]`. Earlier rounds have moved x to `scale * phi(x)`. With `by_l1`, bump b is
    centre b, and distances are L1 distances between rows.
    """

    centres: Centres
    mix: Any
    norms: Floats
    widths: Floats
    heights: Floats
    by_l1: bool

    def __post_init__(self) -> None:
        require(sp.issparse(self.mix) and self.mix.shape[1] == len(self.centres), "bad bumps")
        for values in (self.norms, self.widths, self.heights):
            require_floats(values, (self.mix.shape[0],), "bump sizes")
        require((self.widths > 0).all(), "a bump has no width")
        on_centres = self.centres.vectors is not None and len(self.norms) == len(self.centres)
        require(on_centres or not self.by_l1, "L1 bumps need one vector each")

    def parts(self, count: int) -> list[slice]:
        """Batches of that many rows, small enough to stay in the processor's cache."""
        return batches(count, 8 * max(self.mix.shape))

    def in_feature_space(self, similarity: Floats, own: Floats, scale: Floats) -> Floats:
        """D of the rows whose k(centres, x) is `similarity` and whose k(x, x) is `own`."""
        distances = self.mix @ similarity
        distances *= -2.0 * scale
        distances += scale**2 * own
        distances += self.norms[:, None]
        return self._add_bumps(distances)

    def in_input_space(self, X: Rows) -> Floats:
        return self._add_bumps(manhattan_distances(self.centres.vectors, X))

    def _add_bumps(self, distances: Floats) -> Floats:
        check_stop()
        distances *= -1.0 / self.widths[:, None]
        np.clip(distances, FAINTEST, 0.0, out=distances)
        return np.asarray(self.heights @ np.exp(distances, out=distances))


@dataclass(frozen=True, eq=False)
class StretchedExpansion(Form):
    """`D(x) * expansion(x) + bias`, where D is the product of the rounds' factors.

    `own_similarity` is k(x, x) where the kernel is precomputed, and so cannot be asked for it.
    """

    stretches: tuple[Stretch, ...]
    expansion: Expansion
    bias: float
    own_similarity: float

    def __post_init__(self) -> None:
        require(all(isinstance(part, Stretch) for part in self.stretches), "bad rounds")
        require(np.isfinite([self.bias, self.own_similarity]).all(), "the bias must be finite")

    def score(self, X: Rows) -> Floats:
        sums, scale = self.expansion.score(X), np.ones(X.shape[0])
        centres = self.expansion.centres
        is_given = centres.vectors is None
        own = np.full(len(scale), self.own_similarity) if is_given else centres.kernel.diagonal(X)
        for stretch in self.stretches:
            for part in stretch.parts(len(scale)):
                if stretch.by_l1:
                    scale[part] *= stretch.in_input_space(X[part])
                else:
                    similarity = stretch.centres.similarity(X[part]).T
                    scale[part] *= stretch.in_feature_space(similarity, own[part], scale[part])
        return scale * sums + self.bias
