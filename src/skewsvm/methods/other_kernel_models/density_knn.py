"""Nearest neighbours that vote by how much a new row would raise their class's density."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Form, require, require_floats
from skewsvm.core.kernels import Kernel
from skewsvm.methods.base.method import Method
from skewsvm.methods.base.neighbours import nearest_rows
from skewsvm.methods.base.settings import NONE, estimator, integer, number, setting
from skewsvm.methods.base.task import Task

# The square of a larger distance could overflow.
FARTHEST = 1e100


@dataclass(frozen=True, eq=False)
class NeighbourVote(Form):
    """`sum_i votes_i q_i / sum_i |votes_i| q_i` over the nearest rows, q being a Gaussian.

    Row i stands for `copies[i]` rows, and as many of them vote as fit among the `n_neighbors`.
    """

    vectors: Rows
    copies: Floats
    votes: Floats
    n_neighbors: int
    bandwidth: float

    def __post_init__(self) -> None:
        require(self.vectors.ndim == 2 and self.vectors.dtype == np.float64, "bad vectors")
        require_floats(self.copies, self.vectors.shape[:1], "copies")
        require_floats(self.votes, self.vectors.shape[:1], "votes")
        require(len(self.votes) and self.votes.all() and self.copies.min() >= 1, "a row is idle")
        require(self.n_neighbors >= 1 and self.bandwidth > 0, "the neighbourhood is empty")

    def score(self, X: Rows) -> Floats:
        require(X.shape[1] == self.vectors.shape[1], "vectors and input differ in width")
        distances, nearest = nearest_rows(self.vectors, _within_reach(X), self.n_neighbors)
        copies = self.copies[nearest]
        voters = np.clip(self.n_neighbors - (copies.cumsum(axis=1) - copies), 0.0, copies)
        # Relative to the nearest row, or a distant query would get 0 / 0.
        closeness = np.exp((distances[:, :1] ** 2 - distances**2) / (2 * self.bandwidth**2))
        votes = voters * closeness * self.votes[nearest]
        return np.asarray(votes.sum(axis=1) / np.abs(votes).sum(axis=1))


def _within_reach(X: Rows) -> Rows:
    if sp.issparse(X):
        return sp.csr_matrix((_within_reach(X.data), X.indices, X.indptr), X.shape)
    return np.clip(X, -FARTHEST, FARTHEST)


@estimator
class DensityKNNClassifier(Method):
    """Nearest neighbours whose votes count for less where their own class is dense.

    With ``q(d) = exp(-d^2 / (2 h^2))``, neighbour i votes for its class with ``q(|x - x_i|) /
    density_i``, where ``density_i`` sums q over the rows of that class. The score, from -1 to 1,
    is the minority's share of the votes less the majority's.

    It is inspired by P2PKNNC; every formula is our choice, and a k-d tree stands in for the search
    that the paper spreads over peers. Distances are Euclidean: scale the columns, and give text as
    unit vectors. An isolated row with a wrong label gets the largest vote.

    Parameters
    ----------
    n_neighbors : int, default=15
        Rows that vote; at most all but one. A row of weight k above 1 fills k places.
    bandwidth : float or None, default=None
        h. None is the median distance from a row to the last of its neighbours.

    Attributes
    ----------
    n_neighbors_ : int
    bandwidth_ : float
        The values that were used.

    References
    ----------
    X.-P. Yu and X.-G. Yu, "Novel text classification based on k-nearest neighbor", International
    Conference on Machine Learning and Cybernetics, 2007.

    Examples
    --------
    >>> from skewsvm import DensityKNNClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> DensityKNNClassifier().fit(X, y).predict([[2], [7]])
    array([0, 1])
    """

    n_neighbors: int = setting(15, integer(1))
    bandwidth: float | None = setting(None, NONE | number(1 / FARTHEST, FARTHEST))

    def _fit_binary(self, task: Task) -> Form:
        copies = np.maximum(task.weight, 1.0)
        count = min(int(self.n_neighbors), int(copies.sum()) - 1)
        bandwidth = float(self.bandwidth or _typical_reach(task, copies, count))
        gaussian, density = Kernel("rbf", 0.5 / bandwidth**2), np.empty(len(task))
        for rows in (task.positives, task.negatives):
            density[rows] = gaussian.sums(task.X[rows], task.X[rows], task.weight[rows])
        votes = task.y * task.weight / copies / np.maximum(density, task.weight)
        task.report(n_neighbors_=count, bandwidth_=bandwidth)
        return NeighbourVote(task.X, copies, votes, count, bandwidth)


def _typical_reach(task: Task, copies: Floats, count: int) -> float:
    """The median distance to the `count`-th other row; if that is 0, the least distance above 0."""
    distances, nearest = nearest_rows(task.X, task.X, count + 1)
    last = (copies[nearest].cumsum(axis=1) < count + 1).sum(axis=1)
    reach = distances[np.arange(len(task)), np.minimum(last, distances.shape[1] - 1)]
    lower, upper = (
        sign * np.quantile(sign * reach, 0.5, weights=task.weight, method="inverted_cdf")
        for sign in (1, -1)
    )
    return float((lower + upper) / 2 or _least_gap(task.X))


def _least_gap(X: Rows) -> float:
    if sp.issparse(X):
        keys = [(row.indices.tobytes(), row.data.tobytes()) for row in X.sorted_indices()]
        distinct = X[list({key: position for position, key in enumerate(keys)}.values())]
    else:
        distinct = np.unique(X, axis=0)
    gaps = nearest_rows(distinct, distinct, 2)[0][:, 1:]
    return float(gaps[gaps > 0].min()) if gaps.any() else 1.0
