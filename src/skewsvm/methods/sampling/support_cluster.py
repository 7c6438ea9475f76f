"""Support cluster machines: cluster the majority, and drop what lies far from the boundary."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inner
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError, TooLarge
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import FLAG, NONE, estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Fit, Task

# Clustering takes a block's square in kernel values, so more rows get smaller blocks.
BLOCK_ROWS, _SMALL_BLOCK, _KERNEL_VALUES = 2000, 256, 20_000_000
_MAX_PASSES = 30
_MAX_MEANS = 5000
_LEAST_REMOVED, _LEAST_REMOVED_OF_MANY = 0.01, 0.2


@dataclass
class Clusters:
    """Each clustered row's cluster, and each cluster's medoid (a row of the task) and weight."""

    labels: Indices
    medoids: Indices
    weight: Floats


def cluster(task: Task, rows: Indices, count: int, rng: np.random.Generator) -> Clusters:
    """About `count` clusters. Many rows are cut into blocks, each with its share."""
    labels, distance, used = np.empty(len(rows), np.intp), np.empty(len(rows)), 0
    size = min(BLOCK_ROWS, max(_SMALL_BLOCK, _KERNEL_VALUES // len(rows)))
    for block in _blocks(task, rows, rng.permutation(len(rows)), size):
        check_stop()
        members, draws = rows[block], rng.random(math.ceil(count * len(block) / len(rows)))
        gram = np.ascontiguousarray(task.gram(members, members).T)
        found, distance[block] = kernel_kmeans(gram, task.weight[members], draws)
        labels[block], used = found + used, used + len(draws)
    labels = np.unique(labels, return_inverse=True)[1]
    # The two rows of a pair are equally central; rounding must not choose between them.
    medoids = _least_of_each(labels, np.round(distance / (distance.max() or 1.0), 8))
    return Clusters(labels, rows[medoids], np.bincount(labels, task.weight[rows]))


def _least_of_each(labels: Indices, keys: Floats) -> Indices:
    """For each cluster, the position of its smallest key."""
    order = np.lexsort((keys, labels))
    return order[np.searchsorted(labels[order], np.arange(labels.max() + 1))]


def _blocks(task: Task, rows: Indices, shuffled: Indices, size: int) -> Iterator[Indices]:
    """Halve these positions in `rows`, across the line between two of them, down to `size`."""
    if len(shuffled) <= size:
        yield shuffled
        return
    first, second = task.gram(rows[shuffled[:2]], rows[shuffled])
    side = np.zeros(len(shuffled), bool)
    side[np.argsort(first - second, kind="stable")[: len(side) // 2]] = True
    yield from _blocks(task, rows, shuffled[side], size)
    yield from _blocks(task, rows, shuffled[~side], size)


@inner
def _seed_clusters(gram: Floats, weight: Floats, draws: Floats, labels: Indices) -> None:
    """k-means++: each seed is drawn by its squared distance from the seeds so far."""
    size = len(weight)
    nearest, chance = np.full(size, np.inf), weight.copy()
    for c in range(len(draws)):
        left, seed = draws[c] * chance.sum(), 0
        while seed < size - 1 and left >= chance[seed]:
            left -= chance[seed]
            seed += 1
        for i in range(size):
            distance = max(gram[i, i] + gram[seed, seed] - 2.0 * gram[seed, i], 0.0)
            if distance < nearest[i]:
                labels[i], nearest[i], chance[i] = c, distance, weight[i] * distance


@inner
def _add_row(sums: Floats, row: Floats, weight: float) -> None:
    for i in range(len(row)):
        sums[i] += weight * row[i]


def kernel_kmeans(gram: Floats, weight: Floats, draws: Floats) -> tuple[Indices, Floats]:
    """Each row's cluster and squared distance from its mean; there is a cluster for each draw."""
    labels, distance = np.zeros(len(weight), np.intp), np.empty(len(weight))
    _reassign(gram, weight, draws, labels, distance)
    return labels, distance


@compiled
def _reassign(gram: Floats, weight: Floats, draws: Floats, labels: Indices, own: Floats) -> None:
    """Fills `labels` and `own`: returning arrays would turn a pending Ctrl-C into a SystemError.

    `sums[c, i]` is the weighted sum of row i's kernel values with cluster c, so a pass costs a
    kernel row only for each row that moves. A cluster that empties is dropped.
    """
    size, count = len(weight), len(draws)
    _seed_clusters(gram, weight, draws, labels)
    sums = np.zeros((count, size))
    for i in range(size):
        _add_row(sums[labels[i]], gram[i], weight[i])
    for passes in range(_MAX_PASSES + 1):
        total, norm = np.zeros(count), np.zeros(count)
        for i in range(size):
            total[labels[i]] += weight[i]
            norm[labels[i]] += weight[i] * sums[labels[i], i]
        for i in range(size):
            c = labels[i]
            own[i] = (norm[c] / total[c] - 2.0 * sums[c, i]) / total[c]
        best, chosen = own.copy(), labels.copy()
        for c in range(count if passes < _MAX_PASSES else 0):
            if total[c] > 0:
                for i in range(size):
                    distance = (norm[c] / total[c] - 2.0 * sums[c, i]) / total[c]
                    if distance < best[i]:
                        best[i], chosen[i] = distance, c
        moved = False
        for i in range(size):
            if chosen[i] != labels[i]:
                _add_row(sums[labels[i]], gram[i], -weight[i])
                _add_row(sums[chosen[i]], gram[i], weight[i])
                labels[i], moved = chosen[i], True
        if not moved:
            break
    for i in range(size):
        own[i] = max(gram[i, i] + own[i], 0.0)


@estimator
class SupportClusterSVC(Seeded, SVMMethod):
    """SVM on the minority and on those majority rows that clustering could not rule out.

    Each round clusters the remaining majority by kernel k-means, fits an SVM on the minority and
    one representative of each cluster, and removes the majority rows that lie well outside its
    margin. Costs balance the classes throughout: clustering shrinks the problem, and does nothing
    about the imbalance. The constants, the stop rule, clustering in blocks, the final check and
    `max_majority` are our choice.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Clusters in a round. None is the larger of n+ and the root of the rows that remain.
    representative : {'medoid', 'mean'}, default='medoid'
        A cluster's most central row, or its mean in feature space. 'mean' computes every kernel
        value among the rows, and takes at most 5,000 minority rows and clusters together.
    slack : float, default=0.3
        A majority row stays while its score is at least ``-1 - slack``.
    max_rounds : int, default=10
        The rounds also end when one removes under 1% of the rows (20% while more than
        `max_majority` remain), or at most 2 n+ remain.
    exact : bool, default=True
        At the end, put back removed rows, worst first, until none violates the margin. The model
        is then that of `CostSensitiveSVC`, reached on fewer rows, unless `clustered_`.
    max_majority : int or None, default=30000
        If more majority rows remain than this and than 3 n+, the final SVM is fitted on clusters
        too: two thirds as many, each carried by one of its rows, drawn by weight. None is no limit.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that the final SVM was fitted on.
    n_rounds_ : int
        The rounds that were run.
    clustered_ : bool
        Whether the final SVM was fitted on clusters, because of `max_majority`.

    References
    ----------
    J. Yuan, J. Li and B. Zhang, "Learning concepts from large scale imbalanced data sets using
    support cluster machines", ACM Multimedia 2006.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from skewsvm import SupportClusterSVC
    >>> X, y = make_classification(500, 4, weights=[0.9], flip_y=0, class_sep=2, random_state=0)
    >>> len(SupportClusterSVC(kernel="linear", random_state=0).fit(X, y).sample_indices_) < 250
    True
    """

    n_clusters: int | None = setting(None, NONE | integer(1))
    representative: str = setting("medoid", one_of("medoid", "mean"))
    slack: float = setting(0.3, number(0))
    max_rounds: int = setting(10, integer(1))
    exact: bool = setting(True, FLAG)
    max_majority: int | None = setting(30_000, NONE | integer(2))

    def _fit_binary(self, task: Task) -> Form:
        if self.kernel == "sigmoid":
            raise InputError(
                f"{task.method} measures distances in feature space, which kernel='sigmoid' "
                "does not have. Use a positive semidefinite kernel, such as 'rbf'."
            )
        balanced = replace(task, weight=task.weight * task.by_class(1.0, task.ratio))
        inside = task.y > 0
        inside[self._shrink(balanced)] = True
        cost, start, most = inside.astype(float), None, self._most_majority(task)
        while True:
            if np.count_nonzero(cost[task.negatives]) > most:
                cost, start = _clustered_costs(balanced, inside, 2 * most // 3), None
            fit = balanced.solve(cost, start=start)
            if not (self.exact and len(back := _worst_violators(fit, inside, cost))):
                break
            inside[back], cost[back], start = True, 1.0, fit.coef
        clustered = bool((inside & (cost == 0)).any())
        task.report(sample_indices_=task.sample_indices[cost > 0], clustered_=clustered)
        return fit.form

    def _most_majority(self, task: Task) -> int:
        return max(self.max_majority or len(task), 3 * len(task.positives))

    def _shrink(self, task: Task) -> Indices:
        """The majority rows that outlast the rounds."""
        active, least = task.negatives, len(task.positives)
        clusters = task.once("clusters", lambda rng: self._cluster(task, active, rng))
        for done in range(1, self.max_rounds + 1):
            check_stop()
            if self.representative == "medoid":
                scores = fit_on_medoids(task, active, clusters)
            else:
                scores = fit_on_means(task, active, clusters)
            stays = scores >= -1 - self.slack
            stays[np.argsort(-scores, kind="stable")[:least]] = True
            active = active[stays]
            crowded = len(active) > self._most_majority(task)
            wanted = _LEAST_REMOVED_OF_MANY if crowded else _LEAST_REMOVED
            settled = stays.mean() > 1 - wanted or len(active) <= 2 * least
            if settled or done == self.max_rounds:
                break
            clusters = self._cluster(task, active, task.rng)
        task.report(n_rounds_=done)
        return active

    def _cluster(self, task: Task, rows: Indices, rng: np.random.Generator) -> Clusters:
        count = self.n_clusters or max(len(task.positives), math.ceil(math.sqrt(len(rows))))
        return cluster(task, rows, min(count, len(rows)), rng)


def _clustered_costs(task: Task, inside: Indices, count: int) -> Floats:
    """Costs under which one row of each cluster of the remaining majority carries the cluster.

    It is drawn by weight. Medoids lie nearer the centre than their rows, and an SVM on them learns
    that outlying rows are of the minority.
    """
    rows = np.flatnonzero(inside & (task.y < 0))
    clusters = cluster(task, rows, count, task.rng)
    drawn = rows[_least_of_each(clusters.labels, task.rng.exponential(1 / task.weight[rows]))]
    cost = task.by_class(1.0, 0.0)
    cost[drawn] = clusters.weight / task.weight[drawn]
    return cost


def _worst_violators(fit: Fit, inside: Indices, cost: Floats) -> Indices:
    """Removed rows that violate the margin. A few of the worst usually satisfy the rest."""
    removed = np.flatnonzero(~inside)
    scores = fit.scores_at(removed)
    count = min(np.count_nonzero(scores > fit.task.tol - 1), np.count_nonzero(cost) // 4 + 1)
    return removed[np.argsort(-scores, kind="stable")[:count]]


def fit_on_medoids(task: Task, rows: Indices, clusters: Clusters) -> Floats:
    """The clustered rows' scores, under the SVM in which each medoid carries its cluster."""
    cost = task.by_class(1.0, 0.0)
    cost[clusters.medoids] = clusters.weight / task.weight[clusters.medoids]
    return task.solve(cost).scores_at(rows)


def fit_on_means(task: Task, rows: Indices, clusters: Clusters) -> Floats:
    """The same for the clusters' means, whose kernel values are the means of their rows'."""
    count, real = len(task.positives), np.concatenate([task.positives, rows])
    if count + len(clusters.weight) > _MAX_MEANS:
        raise TooLarge(
            f"representative='mean' takes at most {_MAX_MEANS:,} minority rows and clusters; "
            f"got {count + len(clusters.weight):,}. Use representative='medoid'."
        )
    weight = np.concatenate([task.weight[task.positives], clusters.weight])
    owner = np.concatenate([np.arange(count), count + clusters.labels])
    means = sp.csc_matrix((task.weight[real] / weight[owner], (owner, np.arange(len(real)))))
    gram = np.zeros((len(weight), len(weight)))
    for part in batches(len(real), len(real)):
        check_stop()
        gram += means[:, part] @ (means @ task.gram(real, real[part])).T
    stand_ins = task.subset(np.concatenate([task.positives, clusters.medoids]), weight)
    fit = stand_ins.with_gram(gram).solve()
    coef = np.zeros(len(task))
    coef[real] = means.T @ fit.coef
    return task.sums(coef, rows) + fit.bias
