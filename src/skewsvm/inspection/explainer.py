"""Each input column's contribution to a model's log-odds, for dense or sparse rows.

An input that is left out takes its value from a background row. The estimator for many inputs is
this project's own. Whatever the estimate, a row's values sum to its output less the background's
mean output, and they depend on no other row.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, reduce
from math import comb
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import require
from skewsvm.core.kernels import batches
from skewsvm.errors import InputError, option
from skewsvm.inspection.background import median_row
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.inspection.screening import FEWEST_ROWS, PLAYERS, Screen, players_of, shared_out
from skewsvm.tables import limits

if TYPE_CHECKING:
    import pandas as pd

BASELINE = "(baseline)"
#: With this many inputs or fewer, every subset of them is tried against every background row.
MOST_EXACT_INPUTS = 6
# Beyond that, a row gets about this many steps, each of which is two calls of the function.
_STEPS = 200
_FEWEST_WALKS = 3
_TRIED_WORDS = 12  # of one text


class _Design(NamedTuple):
    """Subsets of k inputs, and how their outputs combine into the k Shapley values.

    `weights` has a column for the empty set, then one for each subset, then one for the full set.
    """

    subsets: np.ndarray
    weights: sparse.csr_matrix


class Shapley:
    """`function` gives one number for each row of a matrix. `owners[j]` is column j's input.

    A walk starts at a background row, and takes on the explained row's inputs one at a time. Each
    walk is also made in the opposite order, which is exact for effects of one input or of a pair.
    With many inputs, only the first background rows are walked from. Their own Shapley values
    against the whole background are added, so what an input does alone is still exact for it.
    If more inputs differ than a `Screen` has players, that holds only for those that matter most.
    """

    def __init__(
        self, function: Callable[[Floats], Floats], background: Floats, owners: Indices
    ) -> None:
        self._function, self._background, self._owners = function, background, owners
        self._inputs = inputs = int(owners.max()) + 1
        self._ownership = sparse.csr_matrix(
            (np.ones(len(owners)), (owners, np.arange(len(owners))))
        )
        self._outputs = function(background)
        self.baseline = float(self._outputs.mean())
        is_exact = inputs <= MOST_EXACT_INPUTS
        walks = len(background) * 2**inputs if is_exact else max(_STEPS // inputs, _FEWEST_WALKS)
        self._starts = min(walks, len(background))
        self._walks = walks // self._starts  # from each start
        self._orders = _shuffles(len(background), inputs)
        is_screened = inputs > PLAYERS and len(background) >= FEWEST_ROWS
        self._screen = Screen(function, background, self._ownership) if is_screened else None
        self._offsets = np.zeros(inputs)
        if self._starts < len(background):
            own = self._against(background[: self._starts], len(background))
            self._offsets = own.mean(axis=0)

    def values(self, rows: Floats) -> Floats:
        """A row for each row, and a column for each input."""
        parts = batches(len(rows), self._starts * len(self._owners))
        values = [self._against(rows[part], self._starts) for part in parts]
        return np.concatenate([np.zeros((0, self._inputs)), *values]) + self._offsets

    def _against(self, rows: Floats, count: int) -> Floats:
        """The mean of each row's Shapley values against each of the first background rows."""
        row, start = np.divmod(np.arange(len(rows) * count), count)
        unlike = rows[row] != self._background[start]
        # An input that the two rows share has no effect, so it takes no step.
        differs = (self._ownership @ unlike.T).T > 0
        sizes, outputs = differs.sum(axis=1), self._function(rows)
        values = np.zeros(differs.shape)
        for size in np.unique(sizes[sizes > 0]).tolist():
            screen = self._screen if size > PLAYERS else None
            design = _design(PLAYERS if screen else size, self._walks)
            alike = np.flatnonzero(sizes == size)
            for part in batches(len(alike), (len(design.subsets) + 1) * len(self._owners)):
                pairs = alike[part]
                own, starts, orders = rows[row[pairs]], start[pairs], self._orders[start[pairs]]
                moving = orders[differs[pairs[:, None], orders]].reshape(len(pairs), size)
                players = np.arange(size)
                if screen:
                    guessed = screen.guesses(own - self._background[starts])
                    guesses, reaches = (np.take_along_axis(each, moving, 1) for each in guessed)
                    players = players_of(reaches)
                between = self._between(own, starts, moving, players, design.subsets)
                table = np.vstack([self._outputs[starts], between, outputs[row[pairs]]])
                found = (design.weights @ table).T
                values[pairs[:, None], moving] = (
                    shared_out(found, players, guesses, reaches) if screen else found
                )
        # One start after another, so that the rounding is the same in any batch.
        return reduce(np.add, (values[first::count] for first in range(count))) / count

    def _between(
        self, rows: Floats, starts: Indices, moving: Indices, players: Indices, subsets: np.ndarray
    ) -> Floats:
        """The output for each subset of the `moving` inputs' players, and each row and start."""
        slots = np.zeros((len(rows), self._inputs), np.intp)
        np.put_along_axis(slots, moving, players, axis=1)
        slots, others = slots[:, self._owners], self._background[starts]
        outputs = np.empty((len(subsets), len(rows)))
        for part in batches(len(subsets), rows.size):
            mixed = np.where(subsets[part].take(slots, axis=1), rows, others)
            outputs[part] = self._function(mixed.reshape(-1, rows.shape[1])).reshape(-1, len(rows))
        return outputs


def _shuffles(count: int, size: int) -> Indices:
    """Always the same orders: NumPy keeps the stream of `RandomState` from release to release."""
    return np.argsort(np.random.RandomState(0).random_sample((count, size)), axis=1)


@lru_cache(256)
def _design(size: int, walks: int) -> _Design:
    """Every subset, if that takes no more calls than the walks would."""
    return _all_subsets(size) if 2**size - 2 <= 2 * walks * (size - 1) else _walked(size, walks)


def _all_subsets(size: int) -> _Design:
    subsets = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    chances = np.array([1 / (size * comb(size - 1, others)) for others in range(size)])
    weights = np.where(subsets, 1, -1) * chances[subsets.sum(axis=1, keepdims=True) - subsets]
    return _Design(subsets[1:-1], sparse.csr_matrix(weights.T))


def _walked(size: int, walks: int) -> _Design:
    ranks = _shuffles(walks, size)
    ranks = np.concatenate([ranks, size - 1 - ranks])  # the step at which each input is taken on
    subsets = (ranks[:, None, :] < np.arange(1, size)[:, None]).reshape(-1, size)
    earlier = (size - 1) * np.arange(len(ranks))[:, None]
    before = np.where(ranks == 0, 0, earlier + ranks)
    after = np.where(ranks == size - 1, len(subsets) + 1, earlier + ranks + 1)
    columns = np.concatenate([after.ravel(), before.ravel()])
    shares = np.repeat([1.0, -1.0], ranks.size) / len(ranks)
    inputs = np.tile(np.arange(size), 2 * len(ranks))
    return _Design(subsets, sparse.csr_matrix((shares, (inputs, columns))))


class Explainer:
    """`log_odds` takes encoded rows. `background` is as `parts.split` gives it."""

    def __init__(
        self, log_odds: Callable[[Rows], Floats], parts: ColumnParts, background: Rows
    ) -> None:
        require(background.shape[1] == parts.width, "the background does not fit the columns")
        if not background.shape[0]:
            raise InputError(f"{option('background')} has no rows.")
        self._log_odds, self._parts, self._background = log_odds, parts, background

    def contributions(self, rows: Rows) -> tuple[Rows, float]:
        """For rows from `parts.split`: a column for each input column, and the baseline."""
        if not sparse.issparse(rows):
            return self._shapley.values(rows), self._shapley.baseline
        typical = median_row(sparse.csr_matrix(self._background))
        each = [self._of_sparse_row(rows[[i]], typical) for i in range(rows.shape[0])]
        return sparse.vstack([rows[:0], *each], "csr"), float(self._log_odds(typical)[0])

    def frame(self, rows: Rows, names: Sequence[str], X: Any) -> "pd.DataFrame":
        """`contributions` under the columns' names, with the index of X if it has one."""
        import pandas as pd  # the command line never needs it

        advice = "Explain fewer rows at a time."
        cells = rows.shape[0] * len(names)
        limits.check_limit("The explanation", cells, limits.MAX_CELLS, "cells", advice)
        values, baseline = self.contributions(rows)
        values = values.toarray() if sparse.issparse(values) else values
        table = np.column_stack([values, np.full(len(values), baseline)])
        index = X.index if isinstance(X, pd.DataFrame) and len(X) == len(table) else None
        return pd.DataFrame(table, index, [*names, BASELINE])

    def dependence(self, X: Any, column: int, most: int | None = None) -> Floats:
        """How much each row's value in one input column raises the background's mean log-odds.

        X is a parsed table. `most` bounds the number of background rows that are used.
        """
        rows = self._parts.split(X)
        background, taken = self._background[:most], self._parts.owners == column
        means = []
        for part in batches(len(rows), background.size):
            mixed = np.where(taken, rows[part, None], background).reshape(-1, len(taken))
            means.append(self._of_parts(mixed).reshape(-1, len(background)).mean(axis=1))
        return np.concatenate(means) - self._of_parts(background).mean()

    def word_effects(
        self, rows: Floats, column: str, texts: Iterable[str | None]
    ) -> list[dict[str, float]]:
        """For each row, the log-odds that it would lose without each leading word of its text."""
        block, encoding = self._parts.texts[column]
        words, outputs = zip(*(encoding.without_words(t, _TRIED_WORDS) for t in texts), strict=True)
        owners = np.repeat(np.arange(len(rows)), list(map(len, words)))
        changed = rows[owners]
        changed[:, block] = np.concatenate(outputs)
        log_odds = self._of_parts(np.vstack([rows, changed]))
        losses = iter((log_odds[owners] - log_odds[len(rows) :]).tolist())
        return [{word: next(losses) for word in own} for own in words]

    def _of_parts(self, rows: Floats) -> Floats:
        return self._log_odds(self._parts.join(rows))

    @cached_property
    def _shapley(self) -> Shapley:
        background = self._background
        background = background.toarray() if sparse.issparse(background) else background
        return Shapley(self._of_parts, background, self._parts.owners)

    def _of_sparse_row(self, row: Any, typical: Any) -> Any:
        """Only the columns that either row fills can matter."""
        used = np.union1d(row.indices, typical.indices)
        if not len(used):
            return row
        ends = np.arange(len(used) + 1)
        widen = sparse.csr_matrix((np.ones(len(used)), used, ends), (len(used), row.shape[1]))

        def widened(narrow: Floats) -> Any:
            return (sparse.csr_matrix(narrow) @ widen).sorted_indices()

        start = typical[:, used].toarray()
        shapley = Shapley(lambda narrow: self._log_odds(widened(narrow)), start, ends[:-1])
        return widened(shapley.values(row[:, used].toarray()))
