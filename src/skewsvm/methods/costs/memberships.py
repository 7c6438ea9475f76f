"""What fuzzy memberships are derived from: distances, kernel sums, neighbours and times."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.kernels import batches
from skewsvm.core.sparse import squared_norms
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base.neighbours import nearest_others
from skewsvm.methods.base.task import Task

#: No membership is lower, so that no row drops out through underflow.
FLOOR = 1e-12
_NEGLIGIBLE = 1e-4


def distances_to_mean(task: Task, group: Indices) -> Floats:
    """From each row of the group to its weighted mean; in feature space if there are no vectors."""
    share = task.weight[group] / task.weight[group].sum()
    if not task.has_vectors:
        own, to_mean = task.diagonal()[group], task.subset(group).sums(share)
    elif sp.issparse(X := task.X[group]):
        own, to_mean = squared_norms(X), X @ (X.T @ share)
    else:
        return np.asarray(np.linalg.norm(X - share @ X, axis=1))
    return np.asarray(np.sqrt(np.maximum(own - 2 * to_mean + share @ to_mean, 0.0)))


def by_class_centre(task: Task, decay: Callable[[Floats], Floats]) -> Floats:
    """`decay` of the distances to a class's mean, one class at a time."""
    memberships = np.empty(len(task))
    for rows in (task.positives, task.negatives):
        memberships[rows] = decay(distances_to_mean(task, rows))
    return memberships


def linear_decay(distances: Floats, delta: float) -> Floats:
    return np.asarray(1 - distances / (distances.max() + delta))


def floored(task: Task, memberships: Floats) -> Floats:
    """Memberships of at least `FLOOR`. Warns if a whole class is left with next to none."""
    for label, rows in zip(task.labels, (task.positives, task.negatives), strict=True):
        if memberships[rows].max() < _NEGLIGIBLE:
            task.note(
                f"Every row of class {label!r} has a membership near 0, so {task.method} all but "
                "ignores that class. Scale the columns, or derive memberships in another way."
            )
    return np.maximum(memberships, FLOOR)


def ramp(values: Floats, low: float, high: float) -> Floats:
    """0 up to `low`, rising evenly to 1 at `high`; all 1 if the two cannot be told apart."""
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return np.ones(len(values))
    return np.clip((values - low) / (high - low), 0.0, 1.0)


def quantiles(values: Floats, weight: Floats, levels: Sequence[float]) -> Floats:
    """The smallest values that have these shares of the weight at or below them."""
    order = np.argsort(values)
    cumulative = np.cumsum(weight[order])
    return values[order[cumulative.searchsorted(np.multiply(levels, cumulative[-1]))]]


def kernel_target_scores(task: Task, votes: Floats) -> Floats:
    """`y_i sum_j votes_j y_j K_ij`: how much more a row resembles its own class than the other."""
    return task.y * task.sums(votes * task.y * task.weight)


def neighbour_agreement(task: Task, votes: Floats, count: int) -> Floats:
    """The share of the votes of each row's `count` nearest others that go to its label.

    Weights are copies: a row of weight 3 is its own first two neighbours, and three of another's.
    """
    search = min(count, len(task) - 1)
    others = nearest_others(task.X, search) if task.has_vectors else _nearest_others(task, search)
    copies = np.column_stack([np.maximum(task.weight - 1, 0.0), task.weight[others]])
    counted = np.diff(np.minimum(copies.cumsum(axis=1), count), prepend=0.0)
    counted *= np.column_stack([votes, votes[others]])
    disagreeing = (counted[:, 1:] * (task.y[others] != task.y[:, None])).sum(axis=1)
    return np.asarray(1 - disagreeing / counted.sum(axis=1))


def _nearest_others(task: Task, count: int) -> Indices:
    """As `nearest_others`, by distance in feature space."""
    rows, diagonal, found = np.arange(len(task)), task.diagonal(), []
    for part in batches(len(task), len(task)):
        check_stop()
        remoteness = diagonal - 2 * task.gram(rows[part])
        remoteness[np.arange(len(remoteness)), rows[part]] = np.inf
        found.append(np.argsort(remoteness, axis=1, kind="stable")[:, :count].copy())
    return np.concatenate(found)


def recency(task: Task) -> Floats:
    """0 for the earliest rows and 1 for the latest; all 1 if every time is the same."""
    needs = f"{task.method} with membership='time' needs a number or date for every row"
    if task.times is None:
        raise InputError(f"{needs}: pass fit(X, y, times=...), or --time on the command line.")
    if (task.times != task.times).any():
        raise InputError(f"{needs}; times has missing values.")
    try:
        elapsed = task.times - task.times.min()
    except TypeError as error:
        raise InputError(f"{needs}; got {task.times[:3].tolist()}.") from error
    span = elapsed.max()
    return np.asarray(elapsed / span, float) if span else np.ones(len(task))
