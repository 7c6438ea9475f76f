"""What the training columns looked like, so that later rows can be compared with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skewsvm.core.forms import Record, require
from skewsvm.errors import InputError
from skewsvm.tables.columns import Column
from skewsvm.tables.legacy import MAX_LEVELS, MISSING_LEVEL, OTHER_LEVEL, Preprocessor
from skewsvm.tables.parsed import Coded, Values

_STEPS = np.arange(1, 20) / 20
_MOST_LEVELS = 5_000
_TAIL_VALUES = 50
_NORMAL_STRETCH = 2.5  # a normal sample's greatest value over its ninth decile
_HEAVY_SHAPE = 0.7
_ROUNDING = 1e-6  # A value may have been through single precision.


@dataclass(frozen=True, eq=False)
class NumberProfiles:
    """A row of each array for each number column.

    Between `fewest` and `most` of its values were at most each of its `cuts`, of which the first
    and last enclose them all. `tails` has, for the low end and then the high, the scale and the
    shape of a generalised Pareto distribution for how far a new extreme goes.
    """

    names: tuple[str, ...]
    summaries: np.ndarray  # the least value, the three quartiles and the greatest
    cuts: np.ndarray
    fewest: np.ndarray
    most: np.ndarray
    tails: np.ndarray

    def __post_init__(self) -> None:
        count, cuts = len(self.names), self.cuts
        require(cuts.ndim == 2 and len(cuts) == count and cuts.shape[1] > 1, "a profile lacks cuts")
        require(cuts.shape == self.fewest.shape == self.most.shape, "a profile's counts differ")
        shapes = self.summaries.shape, self.tails.shape
        require(shapes == ((count, 5), (count, 2, 2)), "a profile does not fit its columns")


@dataclass(frozen=True, eq=False)
class LevelProfile(Record):
    """A category's levels, without the rarest if there are thousands.

    `novel` rows had a level that the other rows alone would not have put among them, which is
    the share of unknown levels to expect later (the Good-Turing estimate).
    """

    name: str
    levels: tuple[str, ...]
    counts: np.ndarray  # empty if they are not known
    novel: int
    complete: bool

    def __post_init__(self) -> None:
        require(self.counts.shape in ((0,), (len(self.levels),)), "levels and counts differ")

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}


@dataclass(frozen=True, eq=False)
class Profile:
    """`gaps` counts each column's missing cells. `flagged` is a share of held-out rows."""

    rows: int
    gaps: dict[str, int]
    numbers: NumberProfiles
    categories: tuple[LevelProfile, ...]
    flagged: float | None = None
    flagged_of: int = 0

    def check(self, kinds: Mapping[str, str]) -> None:
        """Raise unless it describes these columns; it may come from a file."""
        described = [(name, "number") for name in self.numbers.names]
        described += [(category.name, "category") for category in self.categories]
        require(
            all(kinds.get(name) == kind for name, kind in described), "a profile has odd columns"
        )
        require(
            all(0 <= gaps <= self.rows for gaps in self.gaps.values()), "a profile has odd gaps"
        )


def make_profile(columns: Mapping[str, Values], kinds: Mapping[str, str], rows: int) -> Profile:
    """From parsed training columns and the encoder's `kinds_`."""
    gaps, numbers, categories = {}, {}, []
    for name, kind in kinds.items():
        values = columns[name]
        if isinstance(values, Coded):
            counts = np.bincount(values.codes, minlength=len(values.distinct.values))
            gaps[name] = int(counts[-1])
            if kind == "category":
                categories.append(_profile_levels(name, values.distinct.values[:-1], counts[:-1]))
        else:
            gaps[name] = int(np.isnan(values).sum())
            if kind == "number" and gaps[name] < rows:
                numbers[name] = _profile_numbers(np.sort(values[~np.isnan(values)]))
    return Profile(rows, gaps, _stack(numbers), tuple(categories))


def _stack(numbers: Mapping[str, tuple[np.ndarray, ...]]) -> NumberProfiles:
    if not numbers:
        none = np.zeros((0, 2))
        return NumberProfiles((), np.zeros((0, 5)), none, none, none, np.zeros((0, 2, 2)))
    return NumberProfiles(tuple(numbers), *map(np.array, zip(*numbers.values(), strict=True)))


def _profile_levels(name: str, levels: np.ndarray, counts: np.ndarray) -> LevelProfile:
    least = 1 if len(counts) <= _MOST_LEVELS else np.sort(counts)[-_MOST_LEVELS - 1] + 1
    kept, novel = counts >= least, int(counts[counts <= least].sum())
    return LevelProfile(name, tuple(levels[kept]), counts[kept], novel, bool(least == 1))


def _profile_numbers(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """`values` are sorted. A cut lies halfway to the next value, so that rounding crosses none."""
    last = len(values) - 1
    summary = values[np.arange(5) * last // 4]
    steps = values[(_STEPS * last).astype(int)]
    following = values[np.minimum(values.searchsorted(steps, "right"), last)]
    low, high = _enclosing(values[0], values[-1], _ROUNDING)
    cuts = np.array([low, *np.where(following > steps, steps / 2 + following / 2, high), high])
    counts = values.searchsorted(cuts, "right").astype(np.int32)
    with np.errstate(all="ignore"):
        tails = [_fit_tail(summary[2] - values[::-1]), _fit_tail(values - summary[2])]
    return summary, cuts, counts, counts, np.array(tails)


def _enclosing(low: float, high: float, rounding: float) -> tuple[float, float]:
    with np.errstate(over="ignore"):
        return np.nextafter(low - rounding * abs(low), -np.inf), high + rounding * abs(high)


def _fit_tail(distances: np.ndarray) -> tuple[float, float]:
    """The scale and shape past the last of these sorted distances from the median.

    They come from the moment estimator of extreme values. Our choices: each value counts once,
    and the shape is at least what a greatest value far past the ninth decile suggests.
    """
    distinct = np.unique(distances)
    above = distinct[distinct > 0]
    step = np.diff(distinct[-3:]).min() if len(distinct) > 1 else 1.0
    if not len(above):
        return step, 0.0
    stretch = above[-1] / distances[len(distances) * 9 // 10] / _NORMAL_STRETCH
    least = float(np.clip(0.5 * np.log(abs(stretch)), 0, _HEAVY_SHAPE))
    if len(above) < 6:
        return max(above[-1] / 2, step), max(least, 0.3)
    top = above[-min(max(len(above) // 5, 5), _TAIL_VALUES) - 1 :]
    logs = np.log(top[1:] / top[0])
    mean, square = logs.mean(), (logs**2).mean()
    shape = max(least, min(np.nan_to_num(mean + 1 - 0.5 / (1 - mean**2 / square)), mean))
    return max(top[0] * mean + shape * (top[-1] - top[0]), step), shape


def recall_profile(encoder: object, columns: Sequence[Column], rows: int) -> Profile:
    """What a model file from release 0.1.0 tells: ranges, medians, levels and gaps."""
    if not isinstance(encoder, Preprocessor):
        raise InputError("A model with a TableEncoder needs a profile of its columns.")
    known = {column.name: column for column in columns if column.name in encoder.columns_}
    numbers = {}
    for name, median in zip(encoder.numbers_, encoder.medians_, strict=True):
        if name in known and (ends := re.fullmatch(r"(\S+) to (\S+)", known[name].summary)):
            present = rows - known[name].missing
            numbers[name] = _recall_numbers(float(ends[1]), median, float(ends[2]), present)
    categories = []
    for name, levels in encoder.levels_.items():
        pooled = OTHER_LEVEL in levels
        total = re.search(r"of ([\d,]+) levels", known[name].action) if name in known else None
        # The commonest levels hold at least their even share of the rows.
        share = MAX_LEVELS / int(total[1].replace(",", "")) if total else 0.0
        kept = tuple(level for level in levels if level not in (MISSING_LEVEL, OTHER_LEVEL))
        novel = round(rows * (1 - share)) * pooled
        categories.append(LevelProfile(name, kept, np.zeros(0), novel, not pooled))
    gaps = {name: min(column.missing, rows) for name, column in known.items()}
    for name, levels in encoder.levels_.items():
        gaps[name] = max(gaps.get(name, 0), min(rows, 1)) * (MISSING_LEVEL in levels)
    return Profile(rows, gaps, _stack(numbers), tuple(categories))


def _recall_numbers(low: float, median: float, high: float, count: int) -> tuple[np.ndarray, ...]:
    first, last = _enclosing(low, high, 10 * _ROUNDING)  # The range was kept to six digits.
    cuts = np.array([first, *_enclosing(median, median, _ROUNDING), last])
    half = count // 2
    fewest, most = np.array([0, 0, half, count]), np.array([0, half, count, count])
    # The farther an end lies from the median, against the other end, the heavier its tail.
    reach = np.array([median - low, high - median])
    shapes = np.where(reach > 4 * reach[::-1], 0.5, 0.1)
    tails = np.column_stack([np.maximum(reach, 0.5 * (high - low)) * (shapes + 0.05), shapes])
    return np.array([low, np.nan, median, np.nan, high]), cuts, fewest, most, tails
