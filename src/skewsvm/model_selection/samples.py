"""Rows with their labels, weights, groups and times, and the one way to thin them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.errors import InputError


@dataclass(frozen=True, eq=False)
class Samples:
    """`X` is anything whose rows can be taken. In tuning, `y` holds class positions, and of two
    classes 1 is the positive one.
    """

    X: Any
    y: np.ndarray
    weight: Floats | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    #: How long after its row's time a label is known.
    label_delay: float = 0.0
    #: Work on these very rows, such as kernel values, that several fits may share.
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def take(self, index: Indices) -> "Samples":
        parts = (self.X, self.y, self.weight, self.groups, self.times)
        X, y, weight, groups, times = (take_rows(part, index) for part in parts)
        return Samples(X, y, weight, groups, times, self.label_delay)

    def with_rows(self, X: Any) -> "Samples":
        """The same samples in another form, such as encoded."""
        return replace(self, X=X)

    def thinned(self, index: Indices) -> "Samples":
        """These rows alone, weighted so that the classes keep their proportions."""
        if len(index) == len(self):
            return self
        part = self.take(index)
        thinning = np.bincount(self.y, self.weight) / np.bincount(part.y, part.weight)
        restoring = (thinning / thinning.min())[part.y]
        return replace(part, weight=restoring if part.weight is None else restoring * part.weight)

    def sample(self, size: int, seed: int) -> "Samples":
        return self.thinned(sample_indices(self.y, size, seed))


def restored_weights(y: np.ndarray, weight: Floats | None, kept: Indices) -> Floats:
    """The weights of the `kept` rows, scaled so that each class has its total of all rows."""
    weight, own = np.ones(len(y)) if weight is None else weight, y[kept]
    return weight[kept] * (np.bincount(y, weight)[own] / np.bincount(own, weight[kept])[own])


def refuse_weightless(classes: list[Any], y: Indices, weight: Floats, positive: Any) -> None:
    """A class with no weight may be left out, unless it is `positive` or only one would remain."""
    totals = np.bincount(y, weight, len(classes))
    for label, total in zip(classes, totals, strict=True):
        if not total and (np.count_nonzero(totals) < 2 or label == positive):
            raise InputError(
                f"Every row of class {label!r} has weight 0, so that class cannot be learned. "
                "Give some of its rows a weight above 0."
            )


def take_rows(rows: Any, index: Indices) -> Any:
    """Of a frame, an array, a sparse matrix or a list; None stays None."""
    if rows is None:
        return None
    if isinstance(rows, list | tuple):
        return [rows[position] for position in index]
    return rows.iloc[index] if hasattr(rows, "iloc") else rows[index]


def sample_indices(y: np.ndarray, size: int, seed: int) -> Indices:
    """About `size` ascending row numbers; of two classes, the rare one may fill a third of them."""
    if size >= len(y):
        return np.arange(len(y))
    counts = np.bincount(y)
    floors = np.minimum(counts, max(size // (len(counts) + 1), 10))
    spare = counts - floors
    room = np.clip(size - floors.sum(), 0, spare.sum())
    quotas = floors + np.diff(np.cumsum(spare) * room // max(spare.sum(), 1), prepend=0)
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = y[order]
    return np.sort(np.concatenate([order[shuffled == k][:n] for k, n in enumerate(quotas)]))
