"""The encoding that model files of release 0.1.0 hold."""

from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables import limits
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.spelling import KnownLevels, cell_text
from skewsvm.tables.cells.text import listed, match_names, quoted, value_keys
from skewsvm.tables.factors import Levels
from skewsvm.tables.frames import as_features, as_frame, has_names
from skewsvm.tables.parsed import Columns
from skewsvm.tables.sparse_scaling import FARTHEST, check_width, scale_sparse, sparse_scales

# Level keys hold no spaces, so these two can never be a user's level.
MISSING_LEVEL, OTHER_LEVEL = "<no value>", "<any other>"
MAX_LEVELS = 50


class Preprocessor:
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

    @classmethod
    def unchanged(cls, names: tuple[str, ...]) -> Self:
        """One that passes these number columns through, and refuses a missing cell."""
        self = cls()
        self.columns_, self.numbers_, self.levels_ = names, names, {}
        self.medians_ = np.full(len(names), np.nan)
        self.means_, self.scales_ = np.zeros(len(names)), np.ones(len(names))
        return self

    def check(self) -> None:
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
    def date_formats_(self) -> dict[str, str]:
        return {}

    @property
    def is_sparse(self) -> bool:
        return not self.columns_

    @property
    def is_unchanged(self) -> bool:
        """Whether `unchanged` made it, for an estimator that was saved alone."""
        return bool(np.isnan(self.medians_).any())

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

    def fit(self, features: Any) -> Self:
        features = as_features(features)
        if not isinstance(features, pl.DataFrame):
            self.columns_, self.numbers_, self.levels_ = (), (), {}
            self.medians_, self.means_ = np.zeros(0), np.zeros(0)
            self.scales_ = sparse_scales(features)
            return self
        self.columns_ = tuple(features.columns)
        self.numbers_ = tuple(name for name, kind in features.schema.items() if kind.is_numeric())
        self.levels_ = {c.name: _find_levels(c) for c in features if not c.dtype.is_numeric()}
        summaries = [_summarise(column) for column in _number_columns(features, self.numbers_)]
        self.medians_, self.means_, self.scales_ = np.array(summaries).reshape(-1, 3).T.copy()
        cells = features.height * self.n_columns_
        advice = "Leave out text columns that have many levels, or train on fewer rows."
        limits.check_limit("The encoded table", cells, limits.MAX_CELLS, "cells", advice)
        return self

    def transform(self, features: Any) -> Any:
        """A C-ordered float64 array, or a CSR matrix if the training rows were sparse."""
        if self.is_sparse:
            return scale_sparse(features, self.scales_)
        if self.is_unchanged and sparse.issparse(features):
            return features
        frame = self._select(features)
        columns: dict[str, Any] = {}
        for name, levels in self.levels_.items():
            cells = map(cell_text, frame[name].cast(pl.String))
            columns[name] = np.array(
                list(map(KnownLevels(_as_keys(levels)).key, cells)), dtype=object
            )
        columns.update(zip(self.numbers_, _number_columns(frame, self.numbers_), strict=True))
        return self.encode(columns)

    def encode(self, columns: Columns) -> np.ndarray:
        """As `TableEncoder.encode`."""
        matrix = np.zeros((len(columns[self.columns_[0]]), self.n_columns_))
        offset = len(self.numbers_)
        block = matrix[:, :offset]
        for position, name in enumerate(self.numbers_):
            block[:, position] = columns[name]
        for j in np.flatnonzero(np.isnan(self.medians_)):
            if np.isnan(block[:, j]).any():
                raise InputError(
                    f"Column {quoted(self.numbers_[j])} has a missing cell, and this model was "
                    "saved without preprocessing that could fill it."
                )
        np.copyto(block, self.medians_, where=np.isnan(block))
        with np.errstate(over="ignore"):
            block -= self.means_
            block /= self.scales_
        np.clip(block, -FARTHEST, FARTHEST, out=block, where=~np.isnan(self.medians_))
        for name, levels in self.levels_.items():
            unseen = levels.index(OTHER_LEVEL) if OTHER_LEVEL in levels else -1
            codes = Levels(name, _as_keys(levels)).codes(columns)
            codes[codes == len(levels)] = unseen
            rows = np.flatnonzero(codes >= 0)
            matrix[rows, offset + codes[rows]] = 1.0
            offset += len(levels)
        return matrix

    def fit_transform(self, features: Any) -> Any:
        return self.fit(features).transform(features)

    def _select(self, features: Any) -> pl.DataFrame:
        """The training columns, by name if the input has names and else by position."""
        frame = as_frame(features)
        if not has_names(features):
            check_width(frame.shape[1], len(self.columns_))
            return frame.rename(dict(zip(frame.columns, self.columns_, strict=True)))
        if tuple(frame.columns) == self.columns_:
            return frame
        pairs = match_names(self.columns_, frame.columns)
        if absent := [name for name in self.columns_ if name not in pairs]:
            raise InputError(f"The model needs columns that the data lacks: {listed(absent)}.")
        return pl.DataFrame([frame[pairs[name]].alias(name) for name in self.columns_])


def _as_keys(levels: list[str]) -> tuple[str | None, ...]:
    return tuple(None if level == MISSING_LEVEL else level for level in levels)


def _number_columns(frame: pl.DataFrame, names: tuple[str, ...]) -> np.ndarray:
    """One row of floats per column, with NaN for all that is not a finite number."""
    columns = np.empty((len(names), frame.height))
    for row, name in zip(columns, names, strict=True):
        values = frame[name]
        if not values.dtype.is_float():
            values, strays = parse_numbers(values)
            if strays.any():
                raise InputError(
                    f"Column {quoted(name)} holds {quoted(frame[name].filter(strays)[0])}, where "
                    "the model needs a number."
                )
        row[:] = values.to_numpy()
    columns[np.isinf(columns)] = np.nan
    return columns


def _summarise(column: np.ndarray) -> tuple[float, float, float]:
    """The median, then the mean and standard deviation of the column with that filled in."""
    missing = np.isnan(column)
    present = column[~missing]
    if not len(present):
        return 0.0, 0.0, 1.0
    if present.min() == present.max():
        return present[0], present[0], 1.0
    unit = np.ldexp(0.5, np.frexp(np.abs(present).max())[1])  # exact; keeps the squares finite
    median = np.median(present / unit)
    filled = np.where(missing, median, column / unit)
    return median * unit, filled.mean() * unit, filled.std() * unit or 1.0


def _find_levels(values: pl.Series) -> list[str]:
    """Commonest first; among equals, first seen first, so that spelling decides nothing."""
    keys = value_keys(values).fill_null(MISSING_LEVEL).alias("key").to_frame()
    counts = keys.group_by("key", maintain_order=True).len()
    ranked = counts.sort("len", descending=True, maintain_order=True)["key"]
    levels = ranked.filter(ranked != MISSING_LEVEL)
    extra = [OTHER_LEVEL] * (len(levels) > MAX_LEVELS) + [MISSING_LEVEL] * (
        len(levels) < len(ranked)
    )
    return levels.head(MAX_LEVELS).to_list() + extra
