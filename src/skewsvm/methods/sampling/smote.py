"""Synthetic minority rows by SMOTE, and the rules that keep synthetic rows valid."""

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.neighbours import nearest_others
from skewsvm.methods.base.settings import estimator, integer, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import SamplingRatio, cycle, shortfall


def column_range(X: Rows) -> tuple[Floats, Floats]:
    """Each column's smallest and largest value."""
    if sp.issparse(X):
        return X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    return X.min(axis=0), X.max(axis=0)


def two_valued_columns(X: Rows) -> Indices:
    """A mask of the columns with at most two values: flags and one-hot levels.

    A synthetic row takes all of them from one real row, so one-hot blocks stay valid.
    """
    low, high = column_range(X)
    if not sp.issparse(X):
        return np.asarray(((low == X) | (high == X)).all(axis=0))
    between = (X.data != low[X.indices]) & (X.data != high[X.indices])
    has_zeros = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    inner_values = np.bincount(X.indices[between], minlength=X.shape[1]) > 0
    return np.asarray(~inner_values & ~(has_zeros & (low < 0) & (high > 0)))


def tied_cells(X: Rows, rows: Rows) -> Indices:
    """A mask of the cells of `rows` that a synthetic row must keep if it takes that row's flags.

    They are the two-valued columns, and each value that a flag settles, as a flag for missing
    settles the number that fills the gap. For sparse rows, it is one mask of columns for all.
    """
    flags = two_valued_columns(X)
    if sp.issparse(X):
        return flags
    tied, others = np.tile(flags, (len(rows), 1)), np.flatnonzero(~flags)
    for flag in np.flatnonzero(flags):
        column = X[:, flag].copy()
        for value in {column.min(), column.max()}:
            members = np.flatnonzero(column == value)
            settled = others
            for some in (members[:8], members):  # a few rows rule out nearly every column
                settled = settled[np.ptp(X[np.ix_(some, settled)], axis=0) == 0]
            tied[np.ix_(rows[:, flag] == value, settled)] = True
    return tied


@estimator
class UsesSmote:
    """A method that makes its synthetic rows with `Smote`."""

    k_neighbors: int = setting(
        5, integer(1), "int\nNeighbours for SMOTE. Too few minority rows lower it, with a warning."
    )


class Smote:
    """Draws rows on the lines between minority rows and their nearest minority neighbours.

    The `tied_cells` come from the nearer end of the line, and a row's weight is interpolated
    between the weights of the two ends. Both rules are our choice.
    """

    def __init__(self, task: Task, k_neighbors: int) -> None:
        self._rows, self._weight = task.X[task.positives], task.weight[task.positives]
        self._tied = tied_cells(task.X, self._rows)
        count, label = len(task.positives), task.labels[0]
        if count == 1:
            task.note(f"Class {label!r} has one row, so SMOTE can only copy it.")
            self._neighbours = np.zeros((1, 1), np.intp)
            return
        if count <= k_neighbors:
            task.note(
                f"Class {label!r} has {count} rows, so SMOTE uses {count - 1} "
                f"neighbours instead of {k_neighbors}."
            )
        self._neighbours = nearest_others(self._rows, min(k_neighbors, count - 1))

    def draw(
        self, count: int, rng: np.random.Generator, total_weight: float | None = None
    ) -> tuple[Rows, Floats]:
        """`count` rows and their weights, which are scaled to `total_weight` if that is given."""
        first = cycle(np.arange(len(self._weight)), count, rng)
        second = self._neighbours[first, rng.integers(self._neighbours.shape[1], size=count)]
        along = rng.random(count)
        start, end = self._rows[first], self._rows[second]
        donors = np.where(along < 0.5, first, second)
        nearer = self._rows[donors]
        if sp.issparse(start):
            between = start + (end - start).multiply(along[:, None])
            rows = sp.csr_matrix(between.multiply(~self._tied) + nearer.multiply(self._tied))
        else:
            rows = np.where(self._tied[donors], nearer, start + along[:, None] * (end - start))
        weight = self._weight[first] + along * (self._weight[second] - self._weight[first])
        if total_weight is not None and count:
            weight *= total_weight / weight.sum()
        return rows, weight


def grow_minority(task: Task, amount: float, k_neighbors: int) -> Task:
    """Add `amount` SMOTE rows per minority row, up to balance. Reports `synthetic_rows_`."""

    def grow(rng: np.random.Generator) -> Task:
        count, total = shortfall(task, min(1.0, (1 + amount) * task.ratio))
        if count == 0:
            return task
        return task.with_synthetic(*Smote(task, k_neighbors).draw(count, rng, total))

    grown = task.once("smote", grow)
    task.report(synthetic_rows_=grown.X[len(task) :])
    return task.adopt(grown)


@estimator
class SMOTESVC(Seeded, SVMMethod, SamplingRatio, UsesSmote):
    """SVM with synthetic minority rows drawn between neighbouring real ones.

    Our choices: a column with only two values (a flag or a one-hot level) is copied from the
    nearer parent, never blended; a synthetic row's weight is interpolated between its parents',
    then all are scaled so that the classes' total weights have the wanted ratio.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    N. Chawla, K. Bowyer, L. Hall and W. Kegelmeyer, "SMOTE: synthetic minority over-sampling
    technique", Journal of Artificial Intelligence Research 16, 2002.

    Examples
    --------
    >>> from skewsvm import SMOTESVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> SMOTESVC(k_neighbors=1, random_state=0).fit(X, y).synthetic_rows_.shape
    (3, 1)
    """

    def _fit_binary(self, task: Task) -> Form:
        def enlarge(rng: np.random.Generator) -> Task:
            count, total = shortfall(task, self.ratio)
            return task.with_synthetic(*Smote(task, self.k_neighbors).draw(count, rng, total))

        enlarged = task.once("smote", enlarge)
        task.report(synthetic_rows_=enlarged.X[len(task) :])
        return task.adopt(enlarged).svm()
