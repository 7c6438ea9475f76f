"""A table parsed once into arrays, so that any subset of its rows can be encoded quickly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import value_keys
from skewsvm.tables.columns import Column
from skewsvm.tables.words import term_matrix


@dataclass(frozen=True, eq=False)
class Distinct:
    """A column's distinct values, then None for missing. All subsets of its rows share it."""

    values: np.ndarray

    @cached_property
    def terms(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        return term_matrix(self.values)


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of strings, as each row's position among the distinct values."""

    codes: np.ndarray
    distinct: Distinct

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> "Coded":
        return Coded(self.codes[index], self.distinct)

    def compact(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the values that occur, and each row's position among those."""
        return renumber(self.codes, len(self.distinct.values))


Values: TypeAlias = np.ndarray | Coded
Columns: TypeAlias = Mapping[str, Any]  # `Values`, as each column's kind has them


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """Feature columns whose kinds are settled. Indexing it gives a subset of its rows.

    Numbers are floats with NaN for missing, dates are seconds since 1970, and the rest is `Coded`.
    `choices` says how each column was read, those left out too.
    """

    columns: dict[str, Values]
    choices: tuple[Column, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()))), len(self.columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "ParsedTable":
        if isinstance(index, tuple):  # scikit-learn asks for X[rows, ...]
            index = index[0]
        return replace(self, columns={name: c[index] for name, c in self.columns.items()})


def parse_features(features: Iterable[pl.Series], choices: Iterable[Column]) -> ParsedTable:
    """From the values and the columns of `read_column`'s readings."""
    choices = tuple(choices)
    kinds = {column.name: column.kind for column in choices}
    return ParsedTable({c.name: parse_values(c, kinds[c.name]) for c in features}, choices)


def parse_values(values: pl.Series, kind: str) -> Values:
    """`kind` is a `Column`'s. Numbers and dates must have been read already."""
    if kind in ("number", "date"):
        return parse_numbers(values)[0].to_numpy()
    keys = value_keys(values) if kind == "text" else values.cast(pl.String)
    # In order of appearance, so that spelling decides nothing.
    distinct = keys.drop_nulls().unique(maintain_order=True)
    codes = keys.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(len(distinct))
    return Coded(codes.to_numpy(), Distinct(np.array([*distinct.to_list(), None], dtype=object)))


def gap_mask(values: Values) -> np.ndarray:
    if isinstance(values, Coded):
        return values.codes == len(values.distinct.values) - 1
    if values.dtype == object:
        return np.array([value is None for value in values.tolist()], bool)
    return np.isnan(values)


def renumber(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """What `np.unique(codes, return_inverse=True)` gives for codes below `size`, but faster."""
    occurs = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]
