"""A data set with its folds drawn: all that a job needs."""

import math
import threading
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from skewsvm.comparison.settings import Settings
from skewsvm.core.memory import return_freed_memory
from skewsvm.errors import InputError, TooFewRows, counted, option
from skewsvm.evaluation.over_time import unit_to_report
from skewsvm.evaluation.periods import Clock, Unit
from skewsvm.history.training import with_history
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.samples import Samples, take_rows
from skewsvm.model_selection.splits import Split, make_folds
from skewsvm.table_model.training import encoded_folds, inner_splits
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.directions import directions_of, without_directions
from skewsvm.tables.labelled import other_target
from skewsvm.tables.reading import option_name

# With more cells than this in all the outer folds, only those in use are kept encoded.
_MOST_KEPT_CELLS = 5_000_000
_FOLDS_IN_USE = 2

#: The rows that a method gets: encoded; the same, but free of declared directions; or as given.
RowForm: TypeAlias = Literal["encoded", "free", "raw"]


class Problem:
    """Refuses, when made, data that cannot be split twice over or cannot serve the goal.

    `splits` lists every repeat's folds, and `repeat_of` says which repeat each belongs to. `raw`
    has the rows as the user gave them, for methods that do their own encoding.
    """

    def __init__(self, dataset: Dataset, settings: Settings, raw: Any = None) -> None:
        self.dataset, self.settings, self.raw = dataset, settings, raw
        self.y, self.labels = dataset.samples.y, dataset.classes
        self.goal = settings.objective.goal
        self.goal.check_classes(len(self.labels))
        if settings.repeats > 1 and dataset.times is not None:
            raise InputError(
                f"Splits that go forward in time are the same each time, so {option('repeats')} "
                "would add nothing; leave it out."
            )
        self.unit = self._unit_to_report()
        repeats = [self._nested_splits(settings.seed + k) for k in range(settings.repeats)]
        self.splits = [split for splits, _ in repeats for split in splits]
        self.repeat_of = [k for k, (splits, _) in enumerate(repeats) for _ in splits]
        self.inner_folds = min(count for _, count in repeats)
        self._check_amounts()
        self._prepared: dict[tuple[int, RowForm], InnerFolds] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    @property
    def clock(self) -> Clock | None:
        data = self.dataset
        if data.time is None or data.times is None:
            return None
        return Clock(data.times, bool(data.time.date_format), data.timeline.has_year)

    @property
    def amount(self) -> str | None:
        return None if self.dataset.amounts is None else self.dataset.amounts.name

    def usual_amount(self, rows: Any = slice(None)) -> float:
        """The mean amount of the rare cases among these rows, where a cost goal goes by amounts."""
        data = self.dataset
        if data.amounts is None or self.goal.kind != "cost":
            return 1.0
        weights = self.y * (1 if data.weights is None else data.weights)
        return (
            float(f"{np.average(data.amounts.to_numpy()[rows], weights=weights[rows]):.3g}") or 1.0
        )

    def tuning(self, rows: Any = slice(None)) -> Settings:
        """For a fit on these rows. A threshold knows no amounts, so it serves the usual one."""
        return replace(self.settings, goal=str(self.goal.scaled(self.usual_amount(rows))))

    def _check_amounts(self) -> None:
        amounts, tested = self.dataset.amounts, np.concatenate([test for _, test in self.splits])
        if amounts is None or self.goal.kind != "cost":
            return
        if not amounts.to_numpy()[tested] @ self.y[tested]:
            raise InputError(
                f"The amount {amounts.name!r} is 0 in every rare case that can be tested, so there "
                "is no cost to save. Choose another goal."
            )

    def _unit_to_report(self) -> Unit | None:
        top, per = self.settings.top, self.settings.per
        if top is not None and self.dataset.census is not None:
            raise InputError(
                f"{option_name('top')} ranks every row of a period, and only a sample of this "
                f"table is kept. Raise {option_name('max-rows')}, or evaluate the saved model at "
                "that capacity on a later file."
            )
        if top is not None and len(self.labels) > 2:
            raise InputError(
                f"{option_name('top')} needs one class to find, and the target has "
                f"{len(self.labels)}; give {option('positive', 'LABEL')}."
            )
        if per is None:
            return None
        if self.clock is None:
            raise InputError(f"{option_name('per')} needs each row's time; give {option('time')}.")
        return unit_to_report(self.clock, per, top is not None)

    @property
    def cells(self) -> int:
        return math.prod(self.dataset.features.shape)

    @property
    def keeps_every_fold(self) -> bool:
        return self.cells * len(self.splits) <= _MOST_KEPT_CELLS

    def training(self, number: int, form: RowForm = "encoded") -> InnerFolds:
        """An outer fold's training rows, shared by every method. They never see its test rows."""
        with self._lock:
            folds = self._prepared.pop((number, form), None) or self._prepare(number, form)
            self._prepared[number, form] = folds  # now the last used
            if not self.keeps_every_fold and len(self._prepared) > _FOLDS_IN_USE:
                del self._prepared[next(iter(self._prepared))]
            return folds

    def test(self, number: int, form: RowForm = "encoded") -> Samples:
        """An outer fold's test rows, encoded as its training rows were."""
        training, rows = self.training(number, form), self.splits[number][1]

        def encode() -> Samples:
            test = training.once("outer rows", lambda: self._samples(number, form).take(rows))
            return test if form == "raw" else test.with_rows(training.encoder.transform(test.X))

        return training.once("outer test", encode)

    def release(self) -> None:
        """Free every fold's encoded rows."""
        with self._lock:
            self._prepared.clear()
        return_freed_memory()

    @cached_property
    def _free_dataset(self) -> Dataset:
        if not directions_of(self.dataset.columns):
            return self.dataset
        return replace(self.dataset, columns=without_directions(self.dataset.columns))

    def _samples(self, number: int, form: RowForm) -> Samples:
        """All rows, with the history columns that this outer fold's training rows chose."""
        dataset = self.dataset if form == "encoded" else self._free_dataset
        dataset = with_history(dataset, self.settings.seed, self.splits[number][0])
        if form != "raw":
            return dataset.samples
        added = dataset.features[dataset.history.names] if dataset.history else pl.DataFrame()
        if hasattr(self.raw, "iloc"):
            return dataset.samples.with_rows(
                self.raw.assign(**{c.name: c.to_numpy() for c in added})
            )
        return dataset.samples.with_rows(self.raw.with_columns(added) if added.width else self.raw)

    def _prepare(self, number: int, form: RowForm) -> InnerFolds:
        whole, (train, test) = self._samples(number, form), self.splits[number]
        samples = whole.take(train)
        if form == "raw":
            splits = inner_splits(samples, self.settings)
            folds = InnerFolds(samples, None, splits, self.settings.seed)
        else:
            folds = encoded_folds(samples, self.settings)
        folds.once("outer rows", lambda: whole.take(test))  # so that history is made once
        return folds

    def _nested_splits(self, seed: int) -> tuple[list[Split], int]:
        """The most outer folds whose training rows can be split again, and the fewest inner."""
        if self._units().min() < 3:
            raise self._refusal()
        rules: Any = {"groups": self.dataset.groups, "times": self.dataset.times, "seed": seed}
        rules["gap"] = self.dataset.label_delay or 0.0
        make_folds(self.dataset.labels, 2, **rules)  # its refusal names the user's label
        for count in range(self.settings.folds, 1, -1):
            outer = make_folds(self.y, count, **rules)
            if (is_testable := self.dataset.is_testable) is not None:
                outer = [(train, test[is_testable[test]]) for train, test in outer]
                outer = [s for s in outer if len(np.unique(self.y[s[1]])) == len(self.labels)]
            inner = [self._inner_count(train) for train, _ in outer]
            # Forward in time the earliest folds may go, since early rows are not tested anyway.
            if any(inner) and (all(inner) or self.dataset.times is not None):
                return list(compress(outer, inner)), min(filter(None, inner))
        raise self._refusal()

    def _inner_count(self, train: np.ndarray) -> int:
        try:
            return len(
                inner_splits(self.dataset.samples.with_rows(None).take(train), self.settings)
            )
        except TooFewRows:
            return 0

    def _units(self) -> np.ndarray:
        """For each class, how many rows, or groups, there are to share out."""
        groups = self.dataset.groups
        if groups is None:
            return np.bincount(self.y)
        return np.array([len(np.unique(groups[self.y == k])) for k in range(len(self.labels))])

    def _refusal(self) -> TooFewRows:
        counts, units = np.bincount(self.y), self._units()
        rarest = int(units.argmin())
        found = f"Class {self.labels[rarest]!r} has {counted(counts[rarest], 'row')}"
        need = "3 rows"
        if self.dataset.groups is not None:
            found, need = f"{found} in {counted(units[rarest], 'group')}", "3 groups"
        if self.dataset.times is not None:
            need += ", spread over time,"
        advice = (len(counts) > 2) * (
            f" {option('drop-class', repr(self.labels[rarest]))} would leave its rows out, and "
            f"{option('positive', 'LABEL')} would set one class against all others. The target is "
            f"{self.dataset.target_name!r}.{other_target()}"
        )
        return TooFewRows(
            f"{found}. A comparison needs at least {need} of each class: some to train on, some "
            f"to tune on and some to test on.{advice}"
        )


def raw_rows(dataset: Dataset, given: Any) -> Any:
    """The user's own frame or matrix if there is one, or else the features as a pandas frame."""
    if (
        hasattr(given, "iloc")
        or isinstance(given, np.ndarray)
        or type(given) is type(dataset.features)
    ):
        return take_rows(given, dataset.rows)
    if not hasattr(dataset.features, "columns"):
        return dataset.features
    import pandas as pd  # slow to import, and few comparisons need it

    return pd.DataFrame({column.name: column.to_numpy() for column in dataset.features})
