"""A data set with its classes numbered and its folds drawn: all that a job needs."""

import threading
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from skewsvm.comparison.rows import Rows, pick
from skewsvm.comparison.settings import Settings
from skewsvm.errors import TooFewRows, counted
from skewsvm.io.frames import take_rows
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.preprocessing.one_hot import Preprocessor
from skewsvm.results import Label
from skewsvm.scoring.goals import parse_goal
from skewsvm.scoring.splits import Split, class_codes, make_folds


def number_classes(dataset: Dataset) -> tuple[np.ndarray, list[Label]]:
    """Each row's class position, and the labels: the positive or rarest class comes last."""
    if dataset.positive_label is None:
        codes = class_codes(dataset.labels)
        y = codes.max() - codes
    else:
        y = (dataset.labels == dataset.positive_label).astype(int)
    return y, dataset.labels[np.unique(y, return_index=True)[1]].tolist()


@dataclass(frozen=True)
class Fold:
    """Both sides of a split, preprocessed with what the training side alone holds."""

    train: Rows
    test: Rows
    sources: list[str]


def prepare_fold(data: Dataset, y: np.ndarray, split: Split) -> Fold:
    preprocessor = Preprocessor().fit(take_rows(data.features, split[0]))
    train, test = (
        Rows(
            preprocessor.transform(take_rows(data.features, side)),
            y[side],
            pick(data.groups, side),
            pick(data.times, side),
        )
        for side in split
    )
    return Fold(train, test, preprocessor.source_columns_)


class Problem:
    """Refuses, when made, data that cannot be split twice over or cannot serve the goal."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.y, self.labels = number_classes(dataset)
        self.goal = parse_goal(settings.goal)
        self.goal.check_classes(len(self.labels))
        self.splits, self.inner_folds = self._nested_splits()
        self._prepared: dict[int, Fold] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    @property
    def test_to_train(self) -> float:
        return sum(len(test) for _, test in self.splits) / sum(len(t) for t, _ in self.splits)

    def fold(self, number: int) -> Fold:
        """Prepared once, and shared by every method."""
        with self._lock:
            if number not in self._prepared:
                self._prepared[number] = prepare_fold(self.dataset, self.y, self.splits[number])
            return self._prepared[number]

    def _split(self, y: np.ndarray, rows: np.ndarray, count: int) -> list[Split]:
        groups, times = pick(self.dataset.groups, rows), pick(self.dataset.times, rows)
        return make_folds(y[rows], count, groups=groups, times=times, seed=self.settings.seed)

    def _nested_splits(self) -> tuple[list[Split], int]:
        """The most outer folds whose training rows can be split again, and the fewest inner."""
        everything = np.arange(len(self.y))
        if self._units().min() < 3:
            raise self._refusal()
        self._split(self.dataset.labels, everything, 2)  # its refusal names the user's label
        for count in range(self.settings.folds, 1, -1):
            outer = self._split(self.y, everything, count)
            inner = [self._inner_count(train) for train, _ in outer]
            # Forward in time the earliest folds may go, since early rows are not tested anyway.
            if all(inner) or (any(inner) and self.dataset.times is not None):
                return list(compress(outer, inner)), min(filter(None, inner))
        raise self._refusal()

    def _inner_count(self, train: np.ndarray) -> int:
        try:
            return len(self._split(self.y, train, self.settings.inner_folds))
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
            " --positive LABEL would merge all other classes; if "
            f"{self.dataset.target_name!r} is not the column to predict, give --target."
        )
        return TooFewRows(
            f"{found}. A comparison needs at least {need} of each class: some to train on, some "
            f"to tune on and some to test on.{advice}"
        )
