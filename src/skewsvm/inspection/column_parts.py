"""Encoded rows in a form in which one input column can be swapped for another row's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.tables.encodings import Words


@dataclass(frozen=True)
class _KnownCodes:
    """Stands for a factor whose codes are at `position` in the parts."""

    position: int
    size: int

    def codes(self, parts: Floats) -> Indices:
        return parts[:, self.position].astype(np.intp)


class ColumnParts:
    """A row's parts are its encoded columns, and then the codes that crossings read.

    Each part depends on one input column. An output of a crossing depends on several, so it is 0
    among the parts, and `join` looks it up from the codes.
    """

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder
        self._outputs: int = encoder.n_columns_
        self._factors: list[Any] = []
        self._crossings: list[tuple[slice, Any]] = []
        #: By the name of a column of free text, its parts and their encoding.
        self.texts: dict[str, tuple[slice, Words]] = {}
        end = 0
        for encoding in getattr(encoder, "encodings_", ()):
            start, end = end, end + len(encoding.names)
            if isinstance(encoding, Words):
                self.texts[encoding.source] = slice(start, end), encoding
            if factors := getattr(encoding, "factors", None):
                known = tuple(_KnownCodes(self.width + j, f.size) for j, f in enumerate(factors))
                self._crossings.append((slice(start, end), replace(encoding, factors=known)))
                self._factors += factors

    @property
    def width(self) -> int:
        return self._outputs + len(self._factors)

    @cached_property
    def owners(self) -> Indices:
        """For each part, the position of its input column."""
        if self._encoder.is_sparse:
            return np.arange(self.width)
        positions = {name: j for j, name in enumerate(self._encoder.columns_)}
        sources = [*self._encoder.source_columns_, *(factor.source for factor in self._factors)]
        return np.array([positions[name] for name in sources])

    def split(self, X: Any) -> Rows:
        """From a parsed table or its columns, or from a matrix."""
        if isinstance(X, np.ndarray) and not self._encoder.is_sparse:
            return X.astype(np.float64)
        if self._encoder.is_sparse or sparse.issparse(X):
            return sparse.csr_matrix(self._encoder.transform(X), dtype=np.float64)
        columns = getattr(X, "columns", X)
        codes = [factor.codes(columns) for factor in self._factors]
        parts = np.column_stack([self._encoder.encode(columns), *codes])
        for block, _ in self._crossings:
            parts[:, block] = 0.0
        return parts

    def join(self, parts: Rows) -> Rows:
        """The rows as the encoder gives them."""
        if not self._crossings:
            return parts
        encoded = parts[:, : self._outputs].copy()
        for block, crossing in self._crossings:
            encoded[:, block] = crossing.apply(parts)
        return encoded
