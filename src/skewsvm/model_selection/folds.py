"""Training rows split for tuning: each fold is encoded once, and shared by all that is tuned."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Indices
from skewsvm.model_selection.fitting import fit
from skewsvm.model_selection.samples import Samples, sample_indices
from skewsvm.model_selection.splits import Split, make_folds

Result = TypeVar("Result")

# Held-out rows of the rarest class past which another fold would hardly move a threshold.
_ENOUGH_RARE_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Fold:
    """Encoded rows. `samples` may hold more than the `train` rows, so that folds share a kernel.

    `shortage` is how many times more rows the last fit has than this fold's. `column_classes` is as
    `column_classes` gives it for the fold's encoder.
    """

    samples: Samples
    train: Indices
    test: Samples
    shortage: float = 1.0
    column_classes: Indices | None = None


def column_classes(encoder: Any) -> Indices | None:
    """For each column, which of many classes the encoder made it from, or -1 for none."""
    return getattr(encoder, "_column_classes", None)


class InnerFolds:
    """A sequence of `Fold`s, each made when it is first asked for, from any thread.

    `cv` is the most folds to make, or the splits themselves. `encoder` is an unfitted transformer
    or None. It is fitted again in each fold; only if its `reads_y_` says that it ignored the
    labels, and `refit_encoder` allows, do all folds share one encoding and kernel.
    """

    def __init__(
        self,
        samples: Samples,
        encoder: Any = None,
        cv: int | Sequence[Split] = 5,
        seed: int = 0,
        *,
        refit_encoder: bool = False,
    ) -> None:
        self.samples, self.seed = samples, seed
        self._encoder, self._refit_encoder = encoder, refit_encoder
        if isinstance(cv, int):
            rules: Any = {"groups": samples.groups, "times": samples.times, "seed": seed}
            cv = make_folds(samples.y, cv, gap=samples.label_delay, **rules)
        self.splits = list(cv)
        self._made: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Fold]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Fold:
        return self.once(("fold", number), lambda: self._make_fold(number))

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make()`, kept for whoever else tunes on these folds."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

    @property
    def whole(self) -> Samples:
        """The encoded rows that the last fit learns from."""
        return self._encoded_whole()[1]

    @property
    def encoder(self) -> Any:
        """The encoder behind `whole`, fitted."""
        return self._encoded_whole()[0]

    @property
    def tested_rows(self) -> Indices:
        """The positions in `samples` of every fold's test rows, fold after fold."""
        return np.concatenate([test for _, test in self.splits])

    def enough(self, rare_rows: int = _ENOUGH_RARE_ROWS) -> "InnerFolds":
        """The last folds, as far as needed to test this many rows of the rarest class."""
        y = self.samples.y
        tested = np.cumsum([np.bincount(y[test]).min() for _, test in reversed(self.splits)])
        first = max(0, len(self) - 1 - int(tested.searchsorted(rare_rows)))
        return self._view(_LastFolds, first) if first else self

    def sample(self, size: int, test_size: int | None = None) -> "InnerFolds":
        """The same folds, learning from about `size` rows and, if given, tested on `test_size`.

        The encoding still learns from all rows. Weights restore the classes' proportions.
        """
        if size >= len(self.samples):
            return self
        return self._view(_SampledFolds, size, test_size)

    def _view(self, kind: Callable[..., "_View"], *arguments: Any) -> "InnerFolds":
        """Equal views share what they make.

        The kept one has no parent: that cycle would hold a large table's folds in memory until
        the garbage collector happened to run.
        """
        view = copy.copy(self.once((kind, *arguments), lambda: kind(self, *arguments)))
        view._parent = self
        return view

    def _encoded_whole(self) -> tuple[Any, Samples]:
        return self.once("whole", lambda: self._encode(self.samples))

    def _encode(self, samples: Samples) -> tuple[Any, Samples]:
        if self._encoder is None:
            return None, samples
        encoder = clone(self._encoder)
        return encoder, samples.with_rows(fit(encoder, samples, "fit_transform"))

    def _encodes_each_fold(self) -> bool:
        if self._encoder is None:
            return False
        return self._refit_encoder or getattr(self.encoder, "reads_y_", True)

    def _make_fold(self, number: int) -> Fold:
        train, test = self.splits[number]
        shortage = len(self.samples) / len(train)
        if not self._encodes_each_fold():
            return Fold(self.whole, train, self.whole.take(test), shortage)
        encoder, encoded = self._encode(self.samples.take(train))
        tested = self.samples.take(test)
        tested = tested.with_rows(encoder.transform(tested.X))
        return Fold(encoded, np.arange(len(train)), tested, shortage, column_classes(encoder))


class _View(InnerFolds):
    """Folds that are cut from those of `_parent`."""

    _parent: InnerFolds


class _LastFolds(_View):
    def __init__(self, parent: InnerFolds, first: int) -> None:
        super().__init__(parent.samples, None, parent.splits[first:], parent.seed)
        self._first = first

    def _encoded_whole(self) -> tuple[Any, Samples]:
        return self._parent._encoded_whole()

    def _make_fold(self, number: int) -> Fold:
        return self._parent[self._first + number]


class _SampledFolds(_View):
    def __init__(self, parent: InnerFolds, size: int, test_size: int | None) -> None:
        y, seed = parent.samples.y, parent.seed
        self._kept = sample_indices(y, size, seed)
        tested = sample_indices(y, test_size or len(y), seed)
        self._places = [
            (_places_in(train, self._kept, y), _places_in(test, tested, y))
            for train, test in parent.splits
        ]
        splits = [
            (train[kept], test[tested])
            for (train, test), (kept, tested) in zip(parent.splits, self._places, strict=True)
        ]
        super().__init__(parent.samples, None, splits, seed)

    def _encoded_whole(self) -> tuple[Any, Samples]:
        parent = self._parent
        return self.once("whole", lambda: (parent.encoder, parent.whole.thinned(self._kept)))

    def _make_fold(self, number: int) -> Fold:
        fold, (kept, tested) = self._parent[number], self._places[number]
        train = fold.samples.thinned(fold.train[kept])
        shortage = len(self._kept) / len(kept)
        test = fold.test.thinned(tested)
        return Fold(train, np.arange(len(train)), test, shortage, fold.column_classes)


def _places_in(side: Indices, sample: Indices, y: np.ndarray) -> Indices:
    """Where the sample's rows lie in one side of a split; a class that it misses is kept whole."""
    inside = np.isin(side, sample)
    return np.flatnonzero(inside | ~np.isin(y[side], y[side][inside]))
