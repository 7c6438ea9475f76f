"""Screening for Shapley values of very wide rows.

The inputs likeliest to matter are each a player of the Shapley game, and the rest form a few group
players. So a row takes a fixed number of model calls, however wide it is.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.kernels import batches

FEWEST_ROWS, _MOST_ROWS = 8, 32
_ALONE, _GROUPS = 56, 8
PLAYERS = _ALONE + _GROUPS


class Screen:
    """A linear estimate of each input's effect, from swapping it between background rows.

    `ownership` has a row for each input, with a 1 for each of its columns.
    """

    def __init__(
        self, function: Callable[[Floats], Floats], background: Floats, ownership: sparse.csr_matrix
    ) -> None:
        rows, self._ownership = background[:_MOST_ROWS], ownership
        spreads = rows.std(axis=0)
        self._units = np.where(spreads > 1e-9 * abs(rows).max(axis=0), spreads, 1.0)
        others, owners = np.roll(rows, 1, axis=0), ownership.tocsc().indices
        steps = (others - rows) / self._units
        lengths = self._by_input(steps**2)
        row, moved = np.nonzero(lengths)
        effects, outputs = np.zeros(lengths.shape), function(rows)
        for part in batches(len(row), len(owners)):
            mixed = np.where(moved[part, None] == owners, others[row[part]], rows[row[part]])
            effects[row[part], moved[part]] = function(mixed) - outputs[row[part]]
        totals = np.where(lengths.any(axis=0), lengths.sum(axis=0), 1.0)
        self._slopes = (effects[:, owners] * steps).sum(axis=0) / totals[owners]
        # Unlike a slope, this also shows an input that acts through others, or both ways.
        strengths = np.sqrt((effects**2).sum(axis=0) / totals)
        self._strengths = np.where(lengths.any(axis=0), strengths, strengths.max())

    def guesses(self, differences: Floats) -> tuple[Floats, Floats]:
        """For rows minus their background rows: each input's estimated effect, and its scale."""
        steps = differences / self._units
        sizes = self._strengths * np.sqrt(self._by_input(steps**2))
        return self._by_input(steps * self._slopes), sizes

    def _by_input(self, values: Floats) -> Floats:
        return (self._ownership @ values.T).T


def players_of(sizes: Floats) -> Indices:
    """For each row, the player of each input. Those that play alone keep their order."""
    ranks = np.argsort(-sizes, kind="stable").argsort()
    is_alone = ranks < _ALONE
    return np.where(is_alone, is_alone.cumsum(axis=1) - 1, _ALONE + ranks % _GROUPS)


def shared_out(values: Floats, players: Indices, guesses: Floats, sizes: Floats) -> Floats:
    """Split each player's value among its inputs: the estimate, plus the residual by scale."""
    cells, sizes = players + PLAYERS * np.arange(len(players))[:, None], sizes**2 + 1e-200

    def totals(each: Floats) -> Floats:
        return np.bincount(cells.ravel(), each.ravel())[cells]

    return guesses + (values.ravel()[cells] - totals(guesses)) * (sizes / totals(sizes))
