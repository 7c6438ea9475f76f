"""Cross-fitting: which training rows' labels may be used to encode which others."""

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
    periods: np.ndarray | None = None  # each row's block of time, if the rows have times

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
    label_delay: float = 0.0,
) -> CrossFit:
    """A row's encoding never uses its own fold or group, nor a label unknown at its time."""
    if times is None:
        lends = np.vstack([~np.eye(_FOLDS, dtype=bool), np.ones(_FOLDS)])
        return CrossFit(_deal(classes, groups, _FOLDS, rng), lends)
    starts = _block_starts(times, _TIME_BLOCKS if groups is None else _BLOCKS_OF_GROUPS)
    # Each row's own block, and the first block that starts after its label is known.
    periods = starts.searchsorted(times, "right") - 1
    parts = [periods, np.maximum(starts.searchsorted(times + label_delay), periods + 1)]
    if groups is not None:  # later labels are unseen, so they must not decide the deal
        parts.append(_deal(np.zeros_like(classes), groups, _FOLDS_IN_TIME, rng))
    shape = (len(starts), len(starts) + 1, _FOLDS_IN_TIME)[: len(parts)]
    used, folds = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
    own, known, *dealt = np.unravel_index(used, shape)
    lends = own[:, None] >= known
    for part in dealt:
        lends &= part[:, None] != part
    return CrossFit(folds, np.vstack([lends, np.ones(len(lends))]), periods)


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


def _block_starts(times: np.ndarray, count: int) -> np.ndarray:
    """Of blocks of about equal size, in order of time. Rows of one time share a block."""
    moments, sizes = np.unique(times, return_counts=True)
    blocks = (np.cumsum(sizes) - sizes) * count // len(times)
    return moments[np.unique(blocks, return_index=True)[1]]
