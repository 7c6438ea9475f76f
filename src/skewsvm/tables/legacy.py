"""The encoding that model files of release 0.1.0 hold, and what they tell of their columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables.columns import Column
from skewsvm.tables.factors import Levels
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Columns
from skewsvm.tables.profile import ROUNDING, LevelProfile, Profile, enclosing
from skewsvm.tables.readers import ColumnReader
from skewsvm.tables.schema import Schema
from skewsvm.tables.sparse_scaling import FARTHEST, scale_sparse

# Level keys hold no spaces, so these two can never be a user's level.
MISSING_LEVEL, OTHER_LEVEL = "<no value>", "<any other>"
MAX_LEVELS = 50


class Preprocessor(ColumnReader):
    """Impute, standardise and one-hot encode, with what was learned from the training rows.

    Numbers get their median where missing, then mean 0 and variance 1. Text gets a 0/1 column
    per level, where missing is a level and rare levels share a column. The number columns come
    first. A sparse matrix is scaled but not centred, and stays sparse.

    Attributes
    ----------
    columns_ : tuple of str
        The input columns in their order; empty for a sparse matrix.
    numbers_ : tuple of str
        Those that are numbers, with `medians_`, `means_` and `scales_` in the same order.
    levels_ : dict
        The levels of each text column.
    """

    columns_: tuple[str, ...]
    numbers_: tuple[str, ...]
    levels_: dict[str, list[str]]
    medians_: np.ndarray
    means_: np.ndarray
    scales_: np.ndarray

    def _check_state(self) -> None:
        """Raise unless the fitted attributes agree; they may come from a file."""
        names = [*self.numbers_, *self.levels_]
        levels = [level for column in self.levels_.values() for level in column]
        count = len(self.numbers_)
        consistent = (
            all(isinstance(text, str) for text in (*names, *levels))
            and sorted(names) == sorted(set(self.columns_))
            and all(len(set(column)) == len(column) for column in self.levels_.values())
            and self.medians_.shape == self.means_.shape == (count,)
            and self.scales_.shape == (len(self.scales_) if self.is_sparse else count,)
            and np.isfinite(np.concatenate([self.medians_, self.means_, self.scales_])).all()
            and (self.scales_ > 0).all()
        )
        if not consistent:
            raise InputError("the preprocessing does not fit its columns")

    @property
    def kinds_(self) -> dict[str, str]:
        return {name: "category" if name in self.levels_ else "number" for name in self.columns_}

    @property
    def n_columns_(self) -> int:
        """The number of output columns."""
        return len(self.scales_) + sum(map(len, self.levels_.values()))

    @property
    def source_columns_(self) -> list[str]:
        """For each output column, the name of the input column that it comes from."""
        if self.is_sparse:
            return [f"column_{j + 1}" for j in range(self.n_columns_)]
        return [*self.numbers_, *(name for name, levels in self.levels_.items() for _ in levels)]

    def transform(self, features: Any) -> Any:
        """A C-ordered float64 array, or a CSR matrix if the training rows were sparse."""
        if self.is_sparse:
            return scale_sparse(features, self.scales_)
        return self.encode(Schema.of(self, self, Origin(self.columns_, True)).parse(features))

    @property
    def typical_row(self) -> Any:
        """Each number's median and each category's commonest level, encoded."""
        if self.is_sparse:
            return sparse.csr_matrix((1, self.n_columns_))
        typical = {name: np.full(1, np.nan) for name in self.numbers_}
        return self.encode(typical | {n: np.array(v[:1], object) for n, v in self.levels_.items()})

    @property
    def choices_(self) -> tuple[Column, ...]:
        return tuple(Column(name, kind, 0, "") for name, kind in self.kinds_.items())

    @property
    def _levels(self) -> dict[str, tuple[str | None, ...]]:
        return {
            name: tuple(None if level == MISSING_LEVEL else level for level in levels)
            for name, levels in self.levels_.items()
        }

    @property
    def _sparse_width(self) -> int | None:
        return self.n_columns_ if self.is_sparse else None

    def encode(self, columns: Columns) -> np.ndarray:
        """As `TableEncoder.encode`."""
        matrix = np.zeros((len(columns[self.columns_[0]]), self.n_columns_))
        offset = len(self.numbers_)
        block = matrix[:, :offset]
        for position, name in enumerate(self.numbers_):
            block[:, position] = columns[name]
        np.copyto(block, self.medians_, where=np.isnan(block))
        with np.errstate(over="ignore"):
            block -= self.means_
            block /= self.scales_
        np.clip(block, -FARTHEST, FARTHEST, out=block)
        for name, levels in self._levels.items():
            unseen = levels.index(OTHER_LEVEL) if OTHER_LEVEL in levels else -1
            codes = Levels(name, levels).codes(columns)
            codes[codes == len(levels)] = unseen
            rows = np.flatnonzero(codes >= 0)
            matrix[rows, offset + codes[rows]] = 1.0
            offset += len(levels)
        return matrix


def recall_profile(encoder: object, columns: Sequence[Column], rows: int) -> Profile:
    """A profile from what a 0.1.0 file holds: ranges, medians, levels and missing values."""
    if not isinstance(encoder, Preprocessor):
        raise InputError("A model with a TableEncoder needs a profile of its columns.")
    known = {column.name: column for column in columns if column.name in encoder.columns_}
    profiles: dict[str, Any] = {}
    for name, median in zip(encoder.numbers_, encoder.medians_, strict=True):
        if name in known and (ends := re.fullmatch(r"(\S+) to (\S+)", known[name].summary)):
            present = rows - known[name].missing
            profiles[name] = _recall_numbers(float(ends[1]), median, float(ends[2]), present)
    for name, levels in encoder.levels_.items():
        pooled = OTHER_LEVEL in levels
        total = re.search(r"of ([\d,]+) levels", known[name].action) if name in known else None
        # The commonest levels hold at least their even share of the rows.
        share = MAX_LEVELS / int(total[1].replace(",", "")) if total else 0.0
        kept = tuple(level for level in levels if level not in (MISSING_LEVEL, OTHER_LEVEL))
        novel = round(rows * (1 - share)) * pooled
        profiles[name] = LevelProfile(name, kept, np.zeros(0), novel, not pooled)
    gaps: dict[str, float] = {name: min(column.missing, rows) for name, column in known.items()}
    for name, levels in encoder.levels_.items():
        gaps[name] = max(gaps.get(name, 0), min(rows, 1)) * (MISSING_LEVEL in levels)
    return Profile.of(rows, gaps, profiles)


def _recall_numbers(low: float, median: float, high: float, count: int) -> tuple[np.ndarray, ...]:
    first, last = enclosing(low, high, 10 * ROUNDING)  # The range was kept to six digits.
    cuts = np.array([first, *enclosing(median, median, ROUNDING), last])
    half = count // 2
    fewest, most = np.array([0, 0, half, count]), np.array([0, half, count, count])
    # The farther an end lies from the median, against the other end, the heavier its tail.
    reach = np.array([median - low, high - median])
    shapes = np.where(reach > 4 * reach[::-1], 0.5, 0.1)
    tails = np.column_stack([np.maximum(reach, 0.5 * (high - low)) * (shapes + 0.05), shapes])
    return np.array([low, np.nan, median, np.nan, high]), cuts, fewest, most, tails
