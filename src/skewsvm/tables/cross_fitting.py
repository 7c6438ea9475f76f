"""Which training rows may lend their labels to the encoding of which others."""

from dataclasses import dataclass

import numpy as np

_FOLDS = 10
_TIME_BLOCKS = 20
_FOLDS_IN_TIME, _BLOCKS_OF_GROUPS = 4, 10  # when there are both groups and times


@dataclass(frozen=True, eq=False)
class CrossFit:
    """The training rows in folds. `lends[a, b]` is 1 where fold b helps to encode fold a.

    Its extra last row, all ones, stands for later rows.
    """

    folds: np.ndarray
    lends: np.ndarray

    def sums(self, codes: np.ndarray, size: int, values: np.ndarray | None) -> np.ndarray:
        """For each fold and then for later rows, the sum of the lenders' values at each code."""
        count = self.lends.shape[1]
        own = np.bincount(self.folds * size + codes, values, count * size)
        return self.lends @ own.reshape(count, size)

    def totals(self, values: np.ndarray | None) -> np.ndarray:
        """The same, over all codes."""
        return self.lends @ np.bincount(self.folds, values, self.lends.shape[1])


def make_cross_fit(
    classes: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    rng: np.random.RandomState,
) -> CrossFit:
    """A row never borrows from its own fold or group, nor from its own time or a later one."""
    if times is None:
        folds = _deal(classes, groups, _FOLDS, rng)
        lends = ~np.eye(_FOLDS, dtype=bool)
    elif groups is None:
        folds = _blocks(times, _TIME_BLOCKS)
        lends = np.tri(_TIME_BLOCKS, k=-1, dtype=bool)
    else:
        folds = _blocks(times, _BLOCKS_OF_GROUPS) * _FOLDS_IN_TIME
        folds += _deal(np.zeros_like(classes), groups, _FOLDS_IN_TIME, rng)  # later labels unseen
        lends = np.kron(np.tri(_BLOCKS_OF_GROUPS, k=-1), 1 - np.eye(_FOLDS_IN_TIME)) > 0
    return CrossFit(folds, np.vstack([lends, np.ones(len(lends))]))


def _deal(
    classes: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.RandomState
) -> np.ndarray:
    """Deal rows, or whole groups, to the folds in turn, so that each gets its share of a class."""
    if groups is not None:
        _, first, members = np.unique(groups, return_index=True, return_inverse=True)
        return _deal(classes[first], None, count, rng)[members]
    shuffled = rng.permutation(len(classes))
    folds = np.empty(len(classes), np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes)) % count
    return folds


def _blocks(times: np.ndarray, count: int) -> np.ndarray:
    """Blocks of about equal size, in order of time. Rows of one time share a block."""
    _, positions, sizes = np.unique(times, return_inverse=True, return_counts=True)
    return ((np.cumsum(sizes) - sizes) * count // len(times))[positions]
