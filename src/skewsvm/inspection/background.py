"""The few training rows that explanations compare a row with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import require
from skewsvm.inspection.column_parts import ColumnParts

SIZE = 32
_MOST_CANDIDATES, _MOST_CANDIDATE_CELLS = 1000, 500_000


@dataclass(frozen=True, eq=False)
class Background:
    """`rows` are as `ColumnParts.split` gives them, so they hold no text.

    `sample_indices` has each one's position among the training rows, or -1 for one that is made up.
    """

    rows: Rows
    sample_indices: Indices

    def __post_init__(self) -> None:
        rows = self.rows
        require(sparse.issparse(rows) or isinstance(rows, np.ndarray), "bad background rows")
        require(rows.ndim == 2 and rows.dtype == np.float64, "bad background rows")
        require(rows.shape[0] == len(self.sample_indices) > 0, "a background needs rows")
        values = rows.data if sparse.issparse(rows) else rows
        require(np.isfinite(values).all(), "a background must be finite")


def choose_background(
    parts: ColumnParts, X: Any, weight: Floats | None, score: Callable[[Rows], Floats]
) -> Background:
    """Rows of X that are together like all of it, in each encoded column and in `score`.

    Sparse rows get their median instead, in which a word that most rows lack is absent.
    """
    count = int(np.clip(_MOST_CANDIDATE_CELLS // parts.width, 2 * SIZE, _MOST_CANDIDATES))
    drawn = _draw(X.shape[0], weight, _MOST_CANDIDATES if sparse.issparse(X) else count)
    rows = parts.split(X[drawn])
    if sparse.issparse(rows):
        return Background(median_row(rows), np.array([-1]))
    encoded = parts.join(rows)
    columns, scores = _traits(encoded), _traits(score(encoded).reshape(len(drawn), -1))
    # The scores count for a quarter as much as all columns together.
    scores *= np.sqrt(np.square(columns).sum() / (4 * np.square(scores).sum() or 1.0))
    chosen = _herd(np.hstack([columns, scores]))
    return Background(rows[chosen], drawn[chosen])


def median_row(rows: Rows) -> Rows:
    """The median of each column, as a matrix of one row; sparse if the rows are."""
    if not sparse.issparse(rows):
        return np.median(rows, axis=0, keepdims=True)
    rows = sparse.csr_matrix(rows)
    used, counts = np.unique(rows.indices, return_counts=True)
    common = used[2 * counts >= rows.shape[0]]
    medians = np.median(rows[:, common].toarray(), axis=0) if len(common) else np.zeros(0)
    return sparse.csr_matrix((medians, common, [0, len(common)]), (1, rows.shape[1]))


def _draw(total: int, weight: Floats | None, count: int) -> Indices:
    """Evenly spaced along the shuffled rows' weights, so a heavy row may come more than once."""
    order = np.random.RandomState(0).permutation(total)
    if weight is None:
        return order[:count]
    reach = np.cumsum(weight[order])
    count = min(count, int(np.count_nonzero(weight)))
    return order[reach.searchsorted((np.arange(count) + 0.5) / count * reach[-1])]


def _traits(values: Floats) -> Floats:
    """Each value's distance from its column's mean, with and without its sign; centred."""
    spans = np.ptp(values, axis=0)
    values = np.divide(values - values[0], spans, out=np.zeros(values.shape), where=spans > 0)
    centred = values - values.mean(axis=0)
    return np.hstack([centred, abs(centred) - abs(centred).mean(axis=0)])


def _herd(traits: Floats) -> Indices:
    """Kernel herding: add the row that brings the mean nearest to 0, so any prefix is typical."""
    costs = np.einsum("ij,ij->i", traits, traits)
    chosen: list[int] = []
    for _ in range(min(SIZE, len(traits))):
        chosen.append(int(costs.argmin()))
        costs += 2 * np.einsum("ij,j->i", traits, traits[chosen[-1]])
        costs[chosen[-1]] = np.inf
    return np.array(chosen)
