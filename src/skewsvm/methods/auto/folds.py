"""The inner folds of a blend, cut from those that it is given so as to share their encoding."""

from dataclasses import replace
from typing import Any

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.errors import TooFewRows
from skewsvm.model_selection.folds import Fold, InnerFolds
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.splits import Split, class_codes, make_folds


def split_classes(labels: Any, n_folds: int, groups: Any, times: Any, seed: int) -> list[Split]:
    """Folds in which a class that is too small to split only trains, so as not to stop the rest."""
    rarity = class_codes(labels)
    for rarest in range(rarity.max()):
        rows, aside = np.flatnonzero(rarity >= rarest), np.flatnonzero(rarity < rarest)
        own_groups, own_times = (None if part is None else part[rows] for part in (groups, times))
        try:
            splits = make_folds(
                labels[rows], n_folds, groups=own_groups, times=own_times, seed=seed
            )
        except TooFewRows:
            continue
        return [(np.union1d(rows[train], aside), rows[test]) for train, test in splits]
    return []


class RecodedFolds(InnerFolds):
    """The rows that have weight, with `codes[y]` as their class. `rows` are their places in the
    parent. A fold is left out unless it learns from every class and tests on two or more.
    """

    def __init__(self, parent: InnerFolds, codes: Indices) -> None:
        self._parent, self._codes = parent, codes
        everything = parent.samples
        self.rows = _with_weight(everything, np.arange(len(everything)))
        samples = self._recoded(everything, self.rows)
        self._numbers, splits = [], []
        for number, split in enumerate(parent.splits):
            train, test = (self.rows.searchsorted(_with_weight(everything, side)) for side in split)
            learnt, tested = (len(np.unique(samples.y[side])) for side in (train, test))
            if learnt == samples.n_classes and tested > 1:
                self._numbers.append(number)
                splits.append((train, test))
        super().__init__(samples, None, splits, parent.seed)

    def _recoded(self, samples: Samples, rows: Indices | None = None) -> Samples:
        rows = _with_weight(samples, np.arange(len(samples)) if rows is None else rows)
        part = samples if len(rows) == len(samples) else samples.take(rows)
        return replace(part, y=self._codes[part.y])

    def _encoded_whole(self) -> tuple[Any, Samples]:
        parent = self._parent
        return self.once("whole", lambda: (parent.encoder, self._recoded(parent.whole)))

    def _make_fold(self, number: int) -> Fold:
        fold = self._parent[self._numbers[number]]
        train, test = self._recoded(fold.samples, fold.train), self._recoded(fold.test)
        shortage = len(self.rows) / len(train)
        return Fold(train, np.arange(len(train)), test, shortage, fold.column_classes)


def _with_weight(samples: Samples, rows: Indices) -> Indices:
    return rows if samples.weight is None else rows[samples.weight[rows] > 0]
