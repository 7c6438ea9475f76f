"""Weighted k-means in a kernel's feature space."""

import math
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.compiler import compiled, inner
from skewsvm.core.threads import check_stop
from skewsvm.methods.task import Task

# Clustering takes the square of this in kernel values.
BLOCK_ROWS = 2000
_MAX_PASSES = 30


@dataclass
class Clusters:
    """Each clustered row's cluster, and each cluster's medoid (a row of the task) and weight."""

    labels: Indices
    medoids: Indices
    weight: Floats


def cluster(task: Task, rows: Indices, count: int, rng: np.random.Generator) -> Clusters:
    """About `count` clusters. Many rows are dealt into random blocks, each with its share."""
    labels, distance, used = np.empty(len(rows), np.intp), np.empty(len(rows)), 0
    for block in np.array_split(rng.permutation(len(rows)), math.ceil(len(rows) / BLOCK_ROWS)):
        check_stop()
        members, draws = rows[block], rng.random(math.ceil(count * len(block) / len(rows)))
        gram = np.ascontiguousarray(task.gram(members, members).T)
        found, distance[block] = kernel_kmeans(gram, task.weight[members], draws)
        labels[block], used = found + used, used + len(draws)
    labels = np.unique(labels, return_inverse=True)[1]
    # The two rows of a pair are equally central; rounding must not choose between them.
    order = np.lexsort((np.round(distance / (distance.max() or 1.0), 8), labels))
    first = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    return Clusters(labels, rows[order[first]], np.bincount(labels, task.weight[rows]))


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
