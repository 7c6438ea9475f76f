"""Inner folds for each pair of classes, cut from those of all classes to share their encoding."""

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


class PairFolds(InnerFolds):
    """The rows of two classes that have weight, with the minority as class 1.

    `rows` are their positions in the parent. Folds that lack either class are left out.
    """

    def __init__(self, parent: InnerFolds, minority: int, majority: int) -> None:
        self._parent, self._pair = parent, (majority, minority)
        everything = parent.samples
        self.rows = self._inside(everything, np.arange(len(everything)))
        self._numbers, splits = [], []
        for number, split in enumerate(parent.splits):
            train, test = (self.rows.searchsorted(self._inside(everything, side)) for side in split)
            if all(len(np.unique(everything.y[self.rows[side]])) == 2 for side in (train, test)):
                self._numbers.append(number)
                splits.append((train, test))
        super().__init__(self._binary(everything, self.rows), None, splits, parent.seed)

    def _inside(self, samples: Samples, rows: Indices) -> Indices:
        inside = np.isin(samples.y[rows], self._pair)
        return rows[inside if samples.weight is None else inside & (samples.weight[rows] > 0)]

    def _binary(self, samples: Samples, rows: Indices) -> Samples:
        part = samples if len(rows) == len(samples) else samples.take(rows)
        return replace(part, y=(part.y == self._pair[1]).astype(np.intp))

    def _encoded_whole(self) -> tuple[Any, Samples]:
        parent = self._parent
        return self.once("whole", lambda: (parent.encoder, self._binary(parent.whole, self.rows)))

    def _make_fold(self, number: int) -> Fold:
        fold = self._parent[self._numbers[number]]
        train = self._binary(fold.samples, self._inside(fold.samples, fold.train))
        test = self._binary(fold.test, self._inside(fold.test, np.arange(len(fold.test))))
        return Fold(train, np.arange(len(train)), test, len(self.rows) / len(train))
