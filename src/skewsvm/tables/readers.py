"""What a `Schema` asks of whatever reads its columns, and the plainest such reader."""

from typing import Any

import numpy as np

from skewsvm.errors import InputError
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.columns import Column
from skewsvm.tables.kinds import NUMBER
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Columns


class ColumnReader:
    """A reader has `columns_`, and says how they were read in `choices_`."""

    columns_: Any
    choices_: Any
    #: Each category's levels, and some values of each number from its least to its greatest.
    _levels: Any = {}  # noqa: RUF012
    _landmarks: Any = {}  # noqa: RUF012
    #: The columns of a sparse matrix, if it takes one as it is.
    _sparse_width: Any = None

    @property
    def is_sparse(self) -> bool:
        return not self.columns_

    @property
    def date_formats_(self) -> dict[str, str]:
        """For each date column, what `parse_dates` needs."""
        return {c.name: c.date_format for c in self.choices_ if c.date_format}

    @property
    def _features(self) -> tuple[Column, ...]:
        used = set(self.columns_)
        return tuple(column for column in self.choices_ if column.name in used)


class Unencoded(ColumnReader):
    """Stands for the encoder of an estimator that takes numbers as they are.

    A missing cell gets its column's entry in `fills`, and without those it is refused.
    """

    def __init__(self, origin: Origin, fills: np.ndarray | None = None) -> None:
        self.origin, self.fills, self.n_columns_ = origin, fills, len(origin.names)
        self.columns_ = self.source_columns_ = origin.names
        self._sparse_width = None if origin.named else self.n_columns_

    @property
    def choices_(self) -> list[Column]:
        return [Column(name, NUMBER.name, 0, "") for name in self.columns_]

    def transform(self, X: Any) -> Any:
        return X

    def encode(self, columns: Columns) -> np.ndarray:
        matrix = np.array([columns[name] for name in self.columns_]).T.copy()
        missing = np.isnan(matrix)
        if self.fills is not None:
            np.copyto(matrix, self.fills, where=missing)
        elif missing.any():
            raise InputError(
                f"Column {quoted(self.columns_[missing.any(axis=0).argmax()])} has a missing cell, "
                "and this model was saved without preprocessing that could fill it."
            )
        return matrix
