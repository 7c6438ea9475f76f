"""The columns of a table that may say when a row happened, or to whom."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from skewsvm.evaluation.periods import Clock
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.date_parts import find_parts, join_parts, name_words
from skewsvm.tables.kinds import CATEGORY, NUMBER
from skewsvm.tables.parsed import gap_mask

_TIME_NAMES = {"time", "timestamp", "ts", "date", "datetime", "epoch", "period", "step"}
_TIME_NAMES |= {"day", "week", "month", "year"}
# Up to these, such a column comes round again, and orders nothing.
_CYCLES = {"day": 31, "month": 12}
_ENTITY_NAMES = {"id", "key", "uuid", "entity", "customer", "client", "user", "member", "account"}
_ENTITY_NAMES |= {"patient", "person", "subject", "employee", "student", "household", "card"}
_ENTITY_NAMES |= {"device", "machine", "engine", "unit", "sensor", "vehicle", "serial"}
_ENTITY_NAMES |= {"terminal", "merchant", "store", "site"}
_NUMBERING = {"no", "nr", "num", "number", "code", "name"}
# The fewest values of a column that is written like an entity, and of any other category.
_FEWEST_ENTITIES, _FEWEST_LEVELS = 10, 100
_FEWEST_DATED = 0.9


class When(NamedTuple):
    """`columns` is what to give as the time. The clock has NaN for a row without one."""

    columns: list[str]
    clock: Clock


class Who(NamedTuple):
    """`codes` are equal for rows of one entity. `is_sure` unless it may be a mere category."""

    column: str
    codes: np.ndarray
    is_sure: bool


def times_in(dataset: Dataset, rows: np.ndarray) -> list[When]:
    """For these rows: dates, then dates in parts, then numbers that are named like a time."""
    found = [*_dates(dataset, rows), *_dates_in_parts(dataset, rows)]
    taken = {name for when in found for name in when.columns}
    found += [when for when in _numbered_times(dataset, rows) if when.columns[0] not in taken]
    return [when for when in found if np.isfinite(when.clock.times).mean() >= _FEWEST_DATED]


def _dates(dataset: Dataset, rows: np.ndarray) -> Iterator[When]:
    for column in dataset.columns:
        if column.date_format and column.name in dataset.kinds:
            yield When([column.name], Clock(dataset.samples.X.columns[column.name][rows], True))


def _dates_in_parts(dataset: Dataset, rows: np.ndarray) -> Iterator[When]:
    """A year that never changes is no feature, but later rows will need it."""
    constant = dataset.in_role("constant")
    for parts in find_parts([*dataset.kinds, *constant]):
        varying = {p: dataset.features[n][rows] for p, n in parts.items() if n not in constant}
        if varying:
            times = join_parts({"month": pl.Series(np.ones(len(rows))), **varying})
            yield When(list(parts.values()), Clock(times, True))


def _numbered_times(dataset: Dataset, rows: np.ndarray) -> Iterator[When]:
    for name, kind in dataset.kinds.items():
        word = "".join(name_words(name))
        if kind is NUMBER and word in _TIME_NAMES:
            times = dataset.samples.X.columns[name][rows]
            if (times > _CYCLES.get(word, -np.inf)).any():
                yield When([name], Clock(times, False))


def entities_in(dataset: Dataset, rows: np.ndarray) -> Iterator[Who]:
    """Columns that are named or numbered like entities, and categories of very many levels."""
    for name, kind in dataset.kinds.items():
        words = [word for word in name_words(name) if word not in _NUMBERING]
        is_sure = bool(words) and (words[-1] in _ENTITY_NAMES or words[0] == "id")
        is_sure |= "".join(words).removesuffix("id") in _ENTITY_NAMES
        if not (kind is CATEGORY or (kind is NUMBER and is_sure)):
            continue
        values = dataset.samples.X.columns[name][rows]
        found, codes = values.compact() if kind is CATEGORY else _whole_numbers(values)
        if len(found) < _FEWEST_ENTITIES:
            continue
        is_sure = is_sure or _are_numbered(values.distinct.values[:-1])
        if is_sure or len(found) >= _FEWEST_LEVELS:
            yield Who(name, np.where(gap_mask(values), len(found) + rows, codes), is_sure)


def _whole_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(values[: 0 if np.nansum(values % 1) else None], return_inverse=True)


def _are_numbered(levels: np.ndarray) -> bool:
    """Whether all are one prefix and a long number, as C0041 and C1187 are."""
    prefixes = pl.Series(levels.tolist(), dtype=pl.String).str.extract(r"^(\D+)\d{3,}$")
    return not prefixes.has_nulls() and prefixes.n_unique() == 1
