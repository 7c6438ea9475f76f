"""Fitted forms: what is left of a method once it is fitted, and all that prediction needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import Kernel, Summer, batches
from skewsvm.core.lazy import lazy
from skewsvm.core.points import Points
from skewsvm.errors import InputError


def require(condition: object, what: str) -> None:
    """Check a form as it is built. A form may come from a file, and compiled code trusts it."""
    if not condition:
        raise InputError(f"inconsistent model: {what}")


def require_floats(array: object, shape: tuple[int, ...], what: str) -> None:
    fits = isinstance(array, np.ndarray) and array.dtype == np.float64 and array.shape == shape
    require(fits and np.isfinite(array).all(), f"{what} must be finite floats of shape {shape}")  # type: ignore[call-overload]


class Record:
    """A dataclass that may keep what it prepares for scoring. Copies hold its fields only."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


class Form(ABC):
    """A frozen dataclass of arrays, numbers and other such dataclasses, so that it can be saved."""

    @abstractmethod
    def score(self, X: Rows) -> Floats:
        """One value a row; above 0 means the minority."""


@dataclass(frozen=True, eq=False)
class Centres(Record):
    """Training rows that new rows are compared with.

    `sample_indices` holds each one's position in the data given to `fit`, or -1 for a synthetic
    row. With a precomputed kernel there are no `vectors`, and it picks the columns of the input.
    """

    kernel: Kernel
    vectors: Rows
    sample_indices: Indices

    def __post_init__(self) -> None:
        require(
            self.sample_indices.ndim == 1 and self.sample_indices.dtype.kind == "i",
            "sample indices must be integers",
        )
        if self.kernel.name == "precomputed":
            require(self.sample_indices.min(initial=0) >= 0, "a kernel column is negative")
            return
        require(
            self.vectors.shape[0] == len(self.sample_indices), "each vector needs one sample index"
        )
        if self.kernel.is_named:
            require(self.vectors.ndim == 2 and self.vectors.dtype == np.float64, "bad vectors")

    def __len__(self) -> int:
        return len(self.sample_indices)

    def take(self, which: Indices) -> "Centres":
        vectors = None if self.vectors is None else self.vectors[which]
        return Centres(self.kernel, vectors, self.sample_indices[which])

    def similarity(self, X: Rows) -> Floats:
        """k(X, centres), whole: call it on `kernels.batches` of the rows."""
        self._check_width(X)
        if self.vectors is None:
            return np.asarray(X[:, self.sample_indices])
        if not self.kernel.is_named or sp.issparse(self.vectors):
            return self.kernel.matrix(X, self.vectors)
        placed = self._points.place(X.toarray() if sp.issparse(X) else X)
        return self._points.block(np.arange(len(self)), placed, np.arange(len(placed))).T

    @lazy
    def _points(self) -> Points:
        return self.kernel.points(self.vectors)

    def summer(self, coef: Floats, max_error: float = 0.0) -> Summer:
        """k(X, centres) @ coef as a function of X alone, in bounded memory."""
        if self.vectors is None:
            return partial(_combine_columns, self.sample_indices, coef)
        return self.kernel.summer(self.vectors, coef, max_error)

    def _check_width(self, X: Rows) -> None:
        if self.vectors is None:
            require(
                self.sample_indices.max(initial=0) < X.shape[1], "a kernel column is past the input"
            )
        elif self.kernel.is_named:
            require(X.shape[1] == self.vectors.shape[1], "vectors and input differ in width")


@dataclass(frozen=True, eq=False)
class Expansion(Record, Form):
    """`sum_i coef_i k(x_i, x) + bias`. Scores may be off by `max_error`, which allows float32."""

    centres: Centres
    coef: Floats
    bias: float
    max_error: float = 0.0

    def __post_init__(self) -> None:
        require_floats(self.coef, (len(self.centres),), "coefficients")
        require(np.isfinite(self.bias) and self.max_error >= 0, "the bias must be finite")

    def score(self, X: Rows) -> Floats:
        self.centres._check_width(X)
        return self._summer(X) + self.bias

    def summed_by(self, summer: Summer) -> Self:
        """Score through a quicker way to the same sums. Copies of this form do without it."""
        vars(self)["_summer"] = summer
        return self

    @lazy
    def _summer(self) -> Summer:
        """Made at the first call: preparing the centres takes longer than scoring a row."""
        return self.centres.summer(self.coef, self.max_error)


def _combine_columns(columns: Indices, coef: Floats, X: Floats) -> Floats:
    parts = batches(X.shape[0], len(coef))
    return np.concatenate([np.einsum("ij,j->i", X[part][:, columns], coef) for part in parts])


def stack_rows(parts: Sequence[Rows]) -> Rows:
    """Rows one after another; sparse if any part is."""
    if any(sp.issparse(part) for part in parts):
        return sp.vstack([sp.csr_matrix(part) for part in parts], format="csr")
    return np.concatenate(parts)


def weighted_sum(expansions: Sequence[Expansion], weights: Sequence[float] | Floats) -> Expansion:
    """One expansion equal to a weighted sum of several on one kernel; a real row appears once."""
    sample_indices = np.concatenate([e.centres.sample_indices for e in expansions])
    coef = np.concatenate([w * e.coef for e, w in zip(expansions, weights, strict=True)])
    identity = np.where(sample_indices >= 0, sample_indices, -1 - np.arange(len(sample_indices)))
    _, first, group = np.unique(identity, return_index=True, return_inverse=True)
    lead = expansions[0].centres
    vectors = None if lead.vectors is None else stack_rows([e.centres.vectors for e in expansions])
    return Expansion(
        Centres(lead.kernel, vectors, sample_indices).take(first),
        np.bincount(group, coef, len(first)).astype(np.float64),
        float(np.dot(weights, [e.bias for e in expansions])),
        min(e.max_error for e in expansions),
    )
