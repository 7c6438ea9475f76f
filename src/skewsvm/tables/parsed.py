"""Columns parsed into arrays: a training table, whose subsets encode quickly, or later rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.tables.batch import Cells, factorize
from skewsvm.tables.cells.numbers import read_numeral
from skewsvm.tables.cells.spelling import cell_text, spelling_key
from skewsvm.tables.census import Census
from skewsvm.tables.columns import Change, Column
from skewsvm.tables.words import term_matrix


@dataclass(frozen=True, eq=False)
class Distinct:
    """A column's distinct values, then None for missing. All subsets of its rows share it."""

    values: np.ndarray

    @cached_property
    def terms(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        return term_matrix(self.values, emoji=True)

    @cached_property
    def terms_without_emoji(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        return term_matrix(self.values, emoji=False)


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of strings, as each row's position among the distinct values."""

    codes: np.ndarray
    distinct: Distinct

    @classmethod
    def of(cls, keys: pl.Series) -> "Coded":
        """In order of appearance, so that spelling decides nothing."""
        distinct = keys.drop_nulls().unique(maintain_order=True)
        codes = keys.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(len(distinct))
        return cls(codes.to_numpy(), Distinct(np.array([*distinct.to_list(), None], dtype=object)))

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
    `choices` says how each column was read, those left out too. If the rows are a sample, `census`
    counts the whole table. A subset has none, since it would tell of the rows held out.
    """

    columns: dict[str, Any]
    choices: tuple[Column, ...]
    census: Census | None = None

    @property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.choices if column.name in self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()))), len(self.columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "ParsedTable":
        if isinstance(index, tuple):  # scikit-learn asks for X[rows, ...]
            index = index[0]
        return ParsedTable({name: c[index] for name, c in self.columns.items()}, self.choices)


class Oddity(NamedTuple):
    """Some cells of a column, and the first of them."""

    rows: np.ndarray
    example: Any


class Guess(NamedTuple):
    """The decimal mark taken for a cell such as 1,234, whose row left it open."""

    mark: str
    unsure: bool

    def doubt(self, proved: set[str]) -> str:
        """The end of a warning if the decimal mark is contradicted or unproved; else empty."""
        if proved - {self.mark}:
            return f"its decimal mark was taken to be {self.mark!r}, but other rows have another"
        if self.unsure and not proved:
            return f"its decimal mark was taken to be {self.mark!r}, but either would fit"
        return ""


class Markers:
    """The user's own markers for a missing value. -999 is also -999.0."""

    def __init__(self, markers: Sequence[str]) -> None:
        readings = {marker: read_numeral(marker)[0] for marker in markers}
        self.numbers = [number for number in readings.values() if isfinite(number)]
        self._keys = {spelling_key(text) for text, number in readings.items() if isfinite(number)}
        self._texts = set(markers)

    def __contains__(self, text: str) -> bool:
        return text in self._texts or (bool(self._keys) and spelling_key(text) in self._keys)

    def texts(self, cells: Cells, name: str) -> tuple[list[str], np.ndarray | None]:
        """As `factorize`, but as trimmed text, which is empty for a marker."""
        values, codes = factorize(cells, name)
        return ["" if text in self else text for text in map(cell_text, values)], codes


@dataclass(slots=True)
class Parsed:
    """Later rows. `columns` is what an encoder takes; `numbers` stacks its number columns."""

    markers: Markers
    numbers: np.ndarray
    columns: dict[str, Any] = field(default_factory=dict)
    strays: dict[str, Oddity] = field(default_factory=dict)  # unparsable cells, by column
    guesses: dict[Guess, tuple[str, Oddity]] = field(default_factory=dict)  # with their columns
    marks: set[str] = field(default_factory=set)  # the decimal marks that other cells prove
    spellings: dict[str, tuple[list[str | None], list[str]]] = field(default_factory=dict)
    doubts: list[Change] = field(default_factory=list)

    def spelling(self, name: str, key: str) -> str:
        """A category's level as these rows write it."""
        keys, texts = self.spellings[name]
        return texts[keys.index(key)] if key in keys else key

    def note_strays(
        self, name: str, values: list[Any], codes: np.ndarray | None, readings: list[Any]
    ) -> None:
        """Record the unparsable values, whose reading is None. `values` is from `factorize`."""
        if None in readings:
            strays = np.array([reading is None for reading in readings])
            rows = np.flatnonzero(strays if codes is None else strays[codes])
            self.strays[name] = Oddity(rows, values[strays.argmax()])


def as_values(keys: list[str | None], codes: np.ndarray | None) -> Values:
    if codes is None:
        return np.array(keys, dtype=object)
    distinct = [*dict.fromkeys(key for key in keys if key is not None), None]
    positions = {key: position for position, key in enumerate(distinct)}
    merged = np.array([positions[key] for key in keys], dtype=np.int32)
    return Coded(merged[codes], Distinct(np.array(distinct, dtype=object)))


def as_coded(values: Values) -> Coded:
    """A column of strings."""
    if isinstance(values, Coded):
        return values
    return cast(Coded, as_values(values.tolist(), np.arange(len(values))))


def strings_of(values: Values) -> np.ndarray:
    """A column of strings with one for each row, or None."""
    return values.distinct.values[values.codes] if isinstance(values, Coded) else values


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


def cell_of(values: Values, row: int) -> Any:
    return (
        values.distinct.values[values.codes[row]] if isinstance(values, Coded) else values.item(row)
    )
