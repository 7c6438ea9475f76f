"""Nearest neighbours by Euclidean distance, in bounded memory."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop, thread_budget

# Below this many pairs, setting up a neighbour search takes longer than comparing them all.
_FEW_PAIRS = 100_000
# A few tenths of a second; scikit-learn is much slower on smaller batches.
_WORK_PER_BATCH = 2_000_000_000
# With more columns than this, a tree rules out too few rows to repay its cost.
_TREE_COLUMNS = 12


def nearest_others(X: Rows, count: int) -> Indices:
    """For each row, its `count` nearest other rows by Euclidean distance, nearest first."""
    if sp.issparse(X) or X.shape[0] ** 2 > _FEW_PAIRS:
        nearest = _search(X, X, count + 1)
        is_itself = nearest == np.arange(len(nearest))[:, None]
        is_itself[:, 0] |= ~is_itself.any(axis=1)  # its copies crowded it out
        return np.asarray(nearest[~is_itself].reshape(len(nearest), count))
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :count]


def nearest_among(X: Rows, others: Rows, count: int) -> Indices:
    """For each row, its `count` nearest rows of `others`, nearest first."""
    if sp.issparse(X) or X.shape[0] * others.shape[0] > _FEW_PAIRS:
        return _search(X, others, count)
    distances, nearest = cdist(X, others, "sqeuclidean"), np.empty((len(X), count), np.intp)
    for rank in range(count):
        nearest[:, rank] = distances.argmin(axis=1)
        distances[np.arange(len(X)), nearest[:, rank]] = np.inf
    return nearest


def _search(X: Rows, others: Rows, count: int) -> Indices:
    """scikit-learn's search, in batches short enough for Ctrl-C and a deadline to be heard."""
    if not sp.issparse(X):
        centre = others.mean(axis=0)
        X, others = X - centre, others - centre
    search, found = NearestNeighbors(n_neighbors=count).fit(others), []
    size = max(1, _WORK_PER_BATCH // max(others.size, others.shape[0]))
    for start in range(0, X.shape[0], size):
        check_stop()
        found.append(search.kneighbors(X[start : start + size], return_distance=False))
    return np.concatenate(found)


def nearest_rows(vectors: Rows, X: Rows, count: int) -> tuple[Floats, Indices]:
    """Distances to, and positions of, the `count` vectors nearest to each row, nearest first."""
    count, is_dense = min(count, vectors.shape[0]), not sp.issparse(vectors)
    tree = KDTree(vectors, 32) if is_dense and vectors.shape[1] <= _TREE_COLUMNS else None
    centre = vectors.mean(axis=0) if is_dense else None
    centred = vectors - centre if is_dense and tree is None else vectors
    distances, nearest = np.empty((X.shape[0], count)), np.empty((X.shape[0], count), np.intp)
    for part in batches(X.shape[0], max(vectors.shape) if tree is None else 256):
        check_stop()
        rows = X[part].toarray() if is_dense and sp.issparse(X) else X[part]
        if tree is not None:
            found = tree.query(rows, range(1, count + 1), workers=thread_budget())
        else:
            found = _compare_all(centred, rows - centre if is_dense else rows, count)
        distances[part], nearest[part] = found
    return distances, nearest


def _compare_all(vectors: Rows, X: Rows, count: int) -> tuple[Floats, Indices]:
    nearest = euclidean_distances(X, vectors, squared=True).argpartition(count - 1)[:, :count]
    # Measured again by differences: dot products leave equal rows a little way apart.
    X = sp.csr_matrix(X) if sp.issparse(vectors) else X
    gaps = (X - vectors[column] for column in nearest.T)
    squares = [(gap.multiply(gap) if sp.issparse(gap) else gap**2).sum(axis=1) for gap in gaps]
    distances = np.sqrt(np.asarray(np.column_stack(squares)))
    order = distances.argsort(axis=1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(nearest, order, 1)
