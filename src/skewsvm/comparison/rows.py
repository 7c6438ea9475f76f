"""Preprocessed rows with their classes, groups and times, and samples of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.scoring.splits import Split, make_folds

# A sampler makes as many rows as the majority weighs, so fitting cannot be given the full weights.
_MOST_FIT_WEIGHT = 4.0


@dataclass(frozen=True)
class Rows:
    """``y`` holds class positions; with two classes, 1 is the positive one.

    In a sample, ``weights`` restores the proportions of the classes.
    """

    X: Any
    y: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def take(self, index: np.ndarray) -> "Rows":
        others = (pick(values, index) for values in (self.groups, self.times, self.weights))
        return Rows(self.X[index], self.y[index], *others)

    def folds(self, count: int, seed: int) -> list[Split]:
        return make_folds(self.y, count, groups=self.groups, times=self.times, seed=seed)

    def fit_params(self) -> dict[str, Any]:
        weights = None if self.weights is None else np.minimum(self.weights, _MOST_FIT_WEIGHT)
        return {"sample_weight": weights, "groups": self.groups, "times": self.times}

    def sample(self, size: int, seed: int) -> "Rows":
        """About ``size`` rows, thinning the larger classes first."""
        if size >= len(self):
            return self
        index = sample_index(self.y, size, seed)
        part = self.take(index)
        thinning = np.bincount(self.y) / np.bincount(part.y)
        weights = (thinning / thinning.min())[part.y]
        return Rows(part.X, part.y, part.groups, part.times, weights)


def pick(values: np.ndarray | None, index: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[index]


def sample_index(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Ascending row numbers, in which a rare class may take up to a third of two classes' room."""
    counts = np.bincount(y)
    floors = np.minimum(counts, max(size // (len(counts) + 1), 10))
    spare = counts - floors
    room = np.clip(size - floors.sum(), 0, spare.sum())
    quotas = floors + np.diff(np.cumsum(spare) * room // max(spare.sum(), 1), prepend=0)
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = y[order]
    return np.sort(np.concatenate([order[shuffled == k][:n] for k, n in enumerate(quotas)]))
