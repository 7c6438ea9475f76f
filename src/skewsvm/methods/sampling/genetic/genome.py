"""A set of artificial rows as one Gray-coded bit string, and back."""

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.methods.sampling.smote import column_range, tied_cells

MAX_BITS = 16


def to_gray(levels: Indices) -> Indices:
    return levels ^ (levels >> 1)


def from_gray(codes: Indices) -> Indices:
    for shift in (1, 2, 4, 8):
        codes = codes ^ (codes >> shift)
    return codes


class Genome:
    """The layout of a chromosome: for each instance a keep bit, then its coordinates.

    A chromosome is an array of genes, each one word of `widths` bits; a population has one a row.
    A coordinate decodes as a distance from the instance's parent, so one that no operator has
    touched keeps its exact value. Two-valued columns have no genes and so stay valid. In sparse
    rows, neither has a column in which the parent and its neighbour are both 0.
    """

    def __init__(
        self, parents: Rows, neighbours: Rows, training: Rows, n_bits: int, keep_bits: bool
    ) -> None:
        self._parents, self._keep_bits = parents, keep_bits
        self._instance, self._column = _coordinates(parents, neighbours, training)
        self._value = _entries(parents, self._instance, self._column)
        self._gap = self._value - _entries(neighbours, self._instance, self._column)
        self._low, self._high = (limit[self._column] for limit in column_range(training))
        self._top = 2**n_bits - 1
        self._step = (self._high - self._low) / self._top
        self._level = np.rint((self._value - self._low) / self._step).astype(np.intp)

        everyone = np.arange(parents.shape[0])
        self._first = np.searchsorted(self._instance, everyone)
        self._keep_genes = self._first + everyone
        self._value_genes = np.arange(len(self._instance)) + self._instance + 1
        self.widths = np.full(len(everyone) + len(self._instance), n_bits)
        self.widths[self._keep_genes] = keep_bits
        self._untouched = np.ones(len(self.widths), np.uint16)
        self._untouched[self._value_genes] = to_gray(self._level)

    def first_population(
        self,
        size: int,
        steps: tuple[float, float],
        sign: float,
        rng: np.random.Generator,
        n_moves: int | None = 1,
    ) -> Indices:
        """Each instance is its parent with `n_moves` random coordinates i, or all if None, moved by
        `sign * eps * v_i`, for one random eps.

        With keep bits, the individuals range from none kept to all.
        """
        population = np.tile(self._untouched, (size, 1))
        moved = self._draw_coordinates(size, n_moves, rng)
        eps = rng.uniform(*steps, (size, len(self._first)))
        eps = np.take_along_axis(eps, self._instance[moved], axis=1)
        shift = sign * eps * self._gap[moved] / self._step[moved]
        levels = np.clip(self._level[moved] + np.rint(shift).astype(np.intp), 0, self._top)
        population[np.arange(size)[:, None], self._value_genes[moved]] = to_gray(levels)
        if self._keep_bits:
            shares = np.linspace(0, 1, size)[:, None]
            population[:, self._keep_genes] = rng.random((size, len(self._first))) < shares
        return population

    def _draw_coordinates(
        self, size: int, n_moves: int | None, rng: np.random.Generator
    ) -> Indices:
        """For each individual, `n_moves` different coordinates of each instance, or all it has."""
        places = np.arange(len(self._instance))
        if n_moves is None:
            return np.broadcast_to(places, (size, len(places)))
        if n_moves == 1:  # the usual case needs no shuffle
            counts = np.diff(self._first, append=len(places))
            first, counts = self._first[counts > 0], counts[counts > 0]
            return first + (rng.random((size, len(first))) * counts).astype(np.intp)
        shuffled = np.argsort(self._instance + rng.random((size, len(places))) / 2, axis=1)
        return shuffled[:, places - self._first[self._instance] < n_moves]

    def decode(self, population: Indices) -> tuple[Rows, Indices]:
        """The kept rows of one individual after another, and the mask of who keeps which."""
        kept = population.take(self._keep_genes, axis=1) > 0
        rows = self._parents[np.nonzero(kept)[1]]
        codes = population.take(self._value_genes, axis=1)
        touched = (codes != self._untouched[self._value_genes]) & kept.take(self._instance, axis=1)
        found = np.flatnonzero(touched)
        owner, at = np.divmod(found, max(1, codes.shape[1]))
        row = np.cumsum(kept)[owner * kept.shape[1] + self._instance[at]] - 1
        moves = self._step[at] * (from_gray(codes.ravel()[found]) - self._level[at])
        values = np.clip(self._value[at] + moves, self._low[at], self._high[at])
        if sp.issparse(rows):
            changes = (values - self._value[at], (row, self._column[at]))
            return rows + sp.csr_matrix(changes, shape=rows.shape), kept
        rows[row, self._column[at]] = values
        return rows, kept


def _coordinates(parents: Rows, neighbours: Rows, training: Rows) -> tuple[Indices, Indices]:
    """The instance and the column of every coordinate that may move, instance by instance."""
    movable = ~tied_cells(training, parents)
    if sp.issparse(parents):
        instance, column = (abs(parents) + abs(neighbours)).sorted_indices().nonzero()
        return instance[movable[column]], column[movable[column]]
    instance, column = np.nonzero(movable)
    return instance, column


def _entries(X: Rows, rows: Indices, columns: Indices) -> Floats:
    return np.asarray(X[rows, columns]).ravel() if len(rows) else np.zeros(0)
