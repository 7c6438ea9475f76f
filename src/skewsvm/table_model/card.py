"""The model card: where a model came from, and how it did on rows that it had not seen.

It holds nothing that differs between two equal fits, such as the time, a folder or a thread count.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from inspect import signature
from pathlib import PurePath
from platform import python_version
from typing import Any

import numpy as np

from skewsvm.core.forms import require
from skewsvm.decision.goals import parse_goal
from skewsvm.evaluation.periods import Clock
from skewsvm.metrics.counts import average_precision, matrix_figures, roc_auc
from skewsvm.model_selection.tuner import Tuned
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.directions import directions_of
from skewsvm.tables.fingerprint import data_fingerprint
from skewsvm.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "imbalanced-learn", "polars")
_FIGURES = (
    *("goal_value", "gmean", "sensitivity", "specificity", "precision", "f1", "mcc"),
    *("average_precision", "roc_auc"),
)
_DIGITS = 6


@dataclass(frozen=True)
class HeldOutFigures:
    """`how` they were made, in words. `intervals` are 95% intervals, if there are any."""

    how: str
    rows: int
    figures: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    def __post_init__(self) -> None:
        ends = [end for low, high in self.intervals.values() for end in (low, high)]
        numbers = (*self.figures.values(), *ends)
        require(all(isinstance(n, float) for n in numbers), "a card's figures must be numbers")

    @classmethod
    def of(cls, how: str, account: Mapping[str, Any]) -> "HeldOutFigures":
        """From figures under the names that ``results.json`` gives them."""
        figures = {n: _rounded(account[n]) for n in _FIGURES if account.get(n) is not None}
        known = (account.get("intervals") or {}).items()
        intervals = {n: (_rounded(low), _rounded(high)) for n, (low, high) in known if n in figures}
        return cls(how, int(account["rows"] or 0), figures, intervals)


@dataclass(frozen=True)
class Card:
    """`dates` has the first and last value of the time column, and of each column of dates."""

    source: str
    fingerprint: str
    dates: dict[str, tuple[str, str]]
    command: str
    versions: dict[str, str]
    goal: str
    directions: dict[str, int]
    held_out: tuple[HeldOutFigures, ...]
    #: Of a streamed table, how many rows were kept. The fingerprint covers only those.
    kept_rows: int | None = None
    warnings: tuple[str, ...] = ()
    #: Whether the threshold or the base rate was changed after the figures were made.
    is_adjusted: bool = False

    def __post_init__(self) -> None:
        require(all(len(ends) == 2 for ends in self.dates.values()), "a card has odd dates")
        parse_goal(self.goal)


def versions() -> dict[str, str]:
    return {"skewsvm": __version__, "python": python_version(), **_library_versions()}


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def make_card(model: Any, dataset: Dataset, tuned: Tuned) -> Card:
    return Card(
        file_name(dataset.name),
        data_fingerprint(dataset),
        dates_of(dataset),
        _call_text(model, dataset),
        versions(),
        tuned.decision.goal,
        directions_of(dataset.columns),
        tuple(_tuning_figures(dataset, tuned)),
        None if dataset.census is None else len(dataset.labels),
    )


def file_name(path: str) -> str:
    """Without its folders, which differ between machines and may name a person."""
    return PurePath(path).name or path


def without_addresses(text: str) -> str:
    """An object's text may say where in memory it lies."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def dates_of(dataset: Dataset) -> dict[str, tuple[str, str]]:
    """Of a sample, those of the whole table if it was counted."""
    clocks = {
        column.name: Clock(dataset.samples.X.columns[column.name], True)
        for column in dataset.columns
        if column.date_format and column.name in dataset.kinds
    }
    if (time := dataset.time) is not None and dataset.times is not None:
        clocks[time.name] = Clock(dataset.times, bool(time.date_format), dataset.timeline.has_year)
    dates, ranges = {}, {} if dataset.census is None else dataset.census.ranges
    for name, clock in clocks.items():
        times = np.append(clock.times, ranges.get(name, ()))
        if len(known := times[~np.isnan(times)]):
            dates[name] = replace(clock, times=known).ends()
    return dates


def splitting_rules(dataset: Dataset) -> str:
    """How folds were drawn and rows counted, in sentences that follow another."""
    rules = {
        " Rows of one group stayed together.": dataset.groups is not None,
        " Each held-out row was later than its model's training rows.": dataset.times is not None,
        " Rows were dealt at random.": dataset.groups is None and dataset.times is None,
        " Each counts by its weight.": dataset.weights is not None,
    }
    return "".join(rule for rule, holds in rules.items() if holds)


def _tuning_figures(dataset: Dataset, tuned: Tuned) -> Iterable[HeldOutFigures]:
    if (held := tuned.held) is None:
        return
    matrix, rows = np.array(tuned.inner_confusion), (held.actual, held.scores, held.weight)
    figures = {
        **matrix_figures(matrix),
        "goal_value": parse_goal(tuned.decision.goal).matrix_value(matrix),
        "average_precision": average_precision(*rows),
        "roc_auc": roc_auc(*rows),
        "rows": len(held.actual),
    }
    how = (
        f"Cross-validation in tuning.{splitting_rules(dataset)} Those rows also chose the settings "
        "and the threshold, so the figures flatter; `compare` measures fairly."
    )
    yield HeldOutFigures.of(how, figures)


def _call_text(model: Any, dataset: Dataset) -> str:
    defaults = signature(type(model)).parameters
    given = [
        f"{name}={getattr(model, name)!r}"
        for name, default in defaults.items()
        if name not in ("n_jobs", "warn_drift")
        and repr(getattr(model, name)) != repr(default.default)
    ]
    times = dataset.times if model.time is None else None
    weights = dataset.weights if dataset.census is None or dataset.in_role("weight") else None
    per_row = {"sample_weight": weights, "groups": dataset.groups, "times": times}
    passed = "".join(f", {name}={name}" for name, values in per_row.items() if values is not None)
    return without_addresses(f"skewsvm.TableModel({', '.join(given)}).fit(X, y{passed})")


def _rounded(value: Any) -> float:
    return round(float(value), _DIGITS)
