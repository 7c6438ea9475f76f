"""Train and test splits: stratified, grouped, forward in time, or grouped and in time.

Every part of every split holds every class. Classes and groups are numbered by size and first
appearance, so a split never depends on how they are spelled.
"""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skewsvm.errors import InputError, TooFewRows, counted, option

Split = tuple[np.ndarray, np.ndarray]


def make_folds(
    y: ArrayLike,
    n_folds: int,
    *,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    gap: float = 0.0,
    seed: int = 0,
) -> list[Split]:
    """Return at most ``n_folds`` pairs of ascending train and test row numbers.

    There are fewer when the rarest class cannot reach every fold. With ``groups``, no group is on
    both sides of a split. With ``times``, every test row is later than every training row; the
    earliest rows are then never tested, and a single split may be all that the data allows. Each
    training row is also ``gap`` older than every test row, so that its label was known by then.
    """
    if n_folds < 2:
        raise InputError(f"The number of folds must be at least 2, got {n_folds}.")
    rows = _Rows(y, groups, times, seed)
    fewest = 2 if times is None else 1
    for count in range(min(n_folds, rows.rarest_units), fewest - 1, -1):
        parts = count if times is None else count + 1
        for folds in rows.arrangements(np.full(parts, 1 / parts)):
            if not all(map(rows.holds_every_class, folds)):
                continue
            if gap and times is not None:  # The earliest folds may be left with too few rows.
                gapped = (_with_gap(split, np.asarray(times), gap) for split in folds)
                folds = list(filter(rows.holds_every_class, gapped))
            if folds:
                return folds
    raise rows.refusal(gap)


def _with_gap(split: Split, times: np.ndarray, gap: float) -> Split:
    train, test = split
    return train[times[test].min() - times[train] >= gap], test


def make_holdout(
    y: ArrayLike,
    share: float,
    *,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    seed: int = 0,
) -> Split:
    """Hold out about ``share`` of each class, under the same rules as :func:`make_folds`."""
    if not 0 < share < 1:
        raise InputError(f"The held-out share must lie between 0 and 1, got {share}.")
    rows = _Rows(y, groups, times, seed)
    if rows.rarest_units >= 2:
        for test_share in (share, 0.5):
            for folds in rows.arrangements(np.array([1 - test_share, test_share])):
                if rows.holds_every_class(folds[-1]):
                    return folds[-1]
    raise rows.refusal()


def class_codes(y: ArrayLike) -> np.ndarray:
    """Number the distinct values from the rarest up; equals go by first appearance."""
    _, first, inverse, counts = np.unique(
        np.asarray(y), return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, counts)))[inverse]


class _Rows:
    """The class, group and moment of each row, as small integers."""

    def __init__(self, y: ArrayLike, groups: Any, times: Any, seed: int) -> None:
        self.y = np.asarray(y)
        if self.y.size == 0:
            raise TooFewRows("There are no rows to split.")
        self.seed = seed
        self.classes = class_codes(self.y)
        self.class_rows = np.bincount(self.classes)
        self.groups = self._encode("groups", groups, class_codes)
        self.times = self._encode("times", times, lambda t: np.unique(t, return_inverse=True)[1])
        self.class_units = self.class_rows
        if self.groups is not None:
            self.group_rows = np.zeros((self.groups.max() + 1, len(self.class_rows)), dtype=int)
            np.add.at(self.group_rows, (self.groups, self.classes), 1)
            self.class_units = np.count_nonzero(self.group_rows, axis=0)
        self.rarest_units = int(self.class_units.min())

    def _encode(self, name: str, values: Any, encode: Callable) -> np.ndarray | None:
        if values is None:
            return None
        values = np.asarray(values)
        if values.shape != self.y.shape:
            raise InputError(
                f"{name} needs one value for each of the {len(self.y)} rows, "
                f"got shape {values.shape}."
            )
        if (values != values).any() or (values.dtype == object and None in values):
            raise InputError(f"{name} has missing values; every row needs one.")
        return encode(values)

    def arrangements(self, shares: np.ndarray) -> Iterator[list[Split]]:
        """Ways to cut the rows into parts of these shares, the most wanted first."""
        if self.times is None:
            part = self._deal_rows(shares) if self.groups is None else self._deal_groups(shares)
            yield [_split(part != k, part == k) for k in range(len(shares))]
        elif self.groups is None:
            yield from self._forward(self.times, shares)
        else:
            group_start = np.full(len(self.group_rows), self.times.max())
            np.minimum.at(group_start, self.groups, self.times)
            yield from self._forward(group_start[self.groups], shares)
            # Where all groups run side by side, test the future of some on the past of the others.
            part = self._deal_groups(np.full(2, 0.5))
            for folds in self._forward(self.times, shares):
                yield [
                    (train[part[train] != k % 2], test[part[test] == k % 2])
                    for k, (train, test) in enumerate(folds)
                ]

    def _deal_rows(self, shares: np.ndarray) -> np.ndarray:
        order = np.random.default_rng(self.seed).permutation(len(self.y))
        order = order[np.argsort(self.classes[order], kind="stable")]
        part = np.empty(len(order), dtype=int)
        if shares[0] == shares[-1]:
            part[order] = np.arange(len(order)) % len(shares)
        else:
            held = np.clip(np.round(self.class_rows * shares[1]), 1, self.class_rows - 1)
            first_held = np.cumsum(self.class_rows) - held
            part[order] = np.arange(len(order)) >= first_held[self.classes[order]]
        return part

    def _deal_groups(self, shares: np.ndarray) -> np.ndarray:
        """Class by class, give the largest group left to the part that most lacks the class."""
        part = np.full(len(self.group_rows), -1)
        shuffled = np.random.default_rng(self.seed).permutation(len(part))
        weights = (1 / shares).tolist()
        for code in np.argsort(self.class_units, kind="stable"):
            sizes = self.group_rows[:, code]
            held = np.bincount(part + 1, sizes, len(shares) + 1)[1:] / shares
            parts = [(load, k) for k, load in enumerate(held.tolist())]
            heapq.heapify(parts)
            waiting = shuffled[(part[shuffled] < 0) & (sizes[shuffled] > 0)]
            waiting = waiting[np.argsort(-sizes[waiting], kind="stable")]
            for group, size in zip(waiting.tolist(), sizes[waiting].tolist(), strict=True):
                load, k = parts[0]
                part[group] = k
                heapq.heapreplace(parts, (load + size * weights[k], k))
        return part[self.groups]

    def _forward(self, arrival: np.ndarray, shares: np.ndarray) -> Iterator[list[Split]]:
        """Cut time so that the rarest class is shared out; equal times stay together."""
        rare = np.sort(arrival[self.classes == 0])
        moments = np.unique(rare)
        if len(moments) < len(shares):
            return
        wanted = np.round(np.cumsum(shares[:-1]) * len(rare)).astype(int)
        steps = np.arange(1, len(shares))
        # Each cut must pass a moment of its own and leave one for every later part.
        slack = np.searchsorted(moments, rare[np.minimum(wanted, len(rare) - 1)]) - steps
        cuts = np.maximum.accumulate(np.clip(slack, 0, len(moments) - len(shares))) + steps
        starts = (moments[cuts - 1] + moments[cuts] + 1) // 2
        ends = [*starts[1:], np.inf]
        yield [
            _split(self.times < start, (arrival >= start) & (arrival < end))
            for start, end in zip(starts, ends, strict=True)
        ]

    def holds_every_class(self, split: Split) -> bool:
        count = len(self.class_rows)
        return all(np.bincount(self.classes[side], minlength=count).all() for side in split)

    def refusal(self, gap: float = 0.0) -> TooFewRows:
        code = int(self.class_units.argmin())
        label = self.y[self.classes == code][:1].tolist()[0]
        found = f"Class {label!r} has {counted(self.class_rows[code], 'row')}"
        if self.groups is not None:
            found += f" in {counted(self.class_units[code], 'group')}"
        if self.rarest_units < 2:
            unit = "rows" if self.groups is None else "groups"
            return TooFewRows(f"{found}; a split needs at least 2 {unit} of each class.")
        where = "in separate groups" if self.times is None else "both before and after some time"
        if self.times is not None and self.groups is not None:
            where += ", in separate groups"
        where += f", with a gap of {option('label-delay').rstrip('=')} between them" * bool(gap)
        return TooFewRows(f"{found}; a split needs rows of every class {where}.")


def _split(train: np.ndarray, test: np.ndarray) -> Split:
    return np.flatnonzero(train), np.flatnonzero(test)
