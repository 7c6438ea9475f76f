"""The fuzzy SVMs, and what their memberships come from: distances, kernels, neighbours, times."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.sparse import squared_norms
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.neighbours import nearest_others
from skewsvm.methods.base.settings import (
    FRACTION,
    NONE,
    POSITIVE,
    estimator,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import CostRatio, class_costs

#: No membership is lower, so that no row drops out through underflow.
FLOOR = 1e-12
_NEGLIGIBLE = 1e-4


@estimator
class FuzzySVC(SVMMethod, CostRatio):
    """Fuzzy SVM: a row's cost is multiplied by its membership, in (0, 1], so noise counts less.

    The derivations are recalled from the papers, not confirmed. Every default is our choice, as
    are the uneven target and the cost ratio, without which the whole minority looks like noise.
    ``cost_ratio=1`` is the papers' machine.

    Parameters
    ----------
    membership : {'kernel-target', 'neighbors', 'center', 'time', 'given'}, default='kernel-target'
        Where memberships come from.

        - 'kernel-target': the reliability ``y_i sum_j t_j k(x_i, x_j)``.
        - 'neighbors': the reliability is the share of a row's neighbours that have its label.
        - 'center': ``1 - d / (max d + delta)``, with d the distance to the row's class mean.
        - 'time': later rows count more; pass ``times`` to ``fit``.
        - 'given': ``sample_weight`` holds them. Classes are then balanced by their row counts.
          The rarer class is still found by weight, so name ``pos_label`` if that could flip it.
    min_membership : float, default=0.1
        The membership of the least reliable, or earliest, rows.
    power : float, default=1.0
        Membership rises from ``min_membership`` to 1 as this power of reliability or time.
    trashy : float or None, default=None
        Where that rise starts: for 'kernel-target' a quantile within the class (None is 0.1), for
        'neighbors' a share of the neighbours (None is 0).
    confident : float, default=0.5
        Where it ends, on the same scale.
    target : {'uneven', 'even'}, default='uneven'
        What another row counts for, in t and among the neighbours: 1 over the size of its class,
        or 1 as in the papers.
    n_neighbors : int, default=10
        Neighbours for 'neighbors'; all other rows if there are fewer.
    delta : float, default=1e-6
        Keeps the farthest row's membership above 0 for 'center'.

    Attributes
    ----------
    memberships_ : ndarray
        One for each row whose weight is above 0, before the cost ratio.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    C.-F. Lin and S.-D. Wang, "Fuzzy support vector machines", IEEE Transactions on Neural
    Networks 13, 2002; and "Training algorithms for fuzzy support vector machines with noisy data",
    Pattern Recognition Letters 25, 2004.

    Examples
    --------
    >>> from skewsvm import FuzzySVC
    >>> X, y = [[0], [1], [2], [6]], [0, 0, 0, 1]
    >>> FuzzySVC(membership="time", C=10).fit(X, y, times=[0, 1, 2, 3]).memberships_
    array([0.1, 0.4, 0.7, 1. ])
    """

    membership: str = setting(
        "kernel-target", one_of("kernel-target", "neighbors", "center", "time", "given")
    )
    min_membership: float = setting(0.1, FRACTION)
    power: float = setting(1.0, POSITIVE)
    trashy: float | None = setting(None, NONE | number(0, 1))
    confident: float = setting(0.5, number(0, 1))
    target: str = setting("uneven", one_of("uneven", "even"))
    n_neighbors: int = setting(10, integer(1))
    delta: float = setting(1e-6, POSITIVE)

    def _fit_binary(self, task: Task) -> Form:
        if self.membership == "given":
            memberships = _given(task)
            task = task.subset(np.arange(len(task)), np.ones(len(task)))
        else:
            memberships = floored(task, task.once("fuzzy", lambda _: self._derive(task)))
        task.report(memberships_=memberships)
        return task.solve(memberships * class_costs(task, self.cost_ratio)).form

    def _derive(self, task: Task) -> Floats:
        if self.membership == "center":
            return by_class_centre(task, lambda d: linear_decay(d, self.delta))
        rise = recency(task) if self.membership == "time" else self._reliability(task)
        return self.min_membership + (1 - self.min_membership) * rise**self.power

    def _reliability(self, task: Task) -> Floats:
        usual = 0.0 if self.membership == "neighbors" else 0.1
        limits = (usual if self.trashy is None else self.trashy, self.confident)
        if limits[0] > limits[1]:
            raise InputError(f"trashy must be at most confident; got {limits[0]} and {limits[1]}.")
        votes = 1 / task.by_class(*task.totals) if self.target == "uneven" else np.ones(len(task))
        if self.membership == "neighbors":
            return ramp(neighbour_agreement(task, votes, self.n_neighbors), *limits)
        # How much more a row resembles its own class than the other.
        scores = task.y * task.sums(votes * task.y * task.weight)
        for rows in (task.positives, task.negatives):
            own = scores[rows]
            scores[rows] = ramp(own, *quantiles(own, task.weight[rows], limits))
        return scores


def _given(task: Task) -> Floats:
    if task.weight.max() > 1:
        raise InputError(
            "With membership='given', sample_weight holds the memberships, which are at most 1; "
            f"row {task.sample_indices[task.weight.argmax()]} has {task.weight.max():g}."
        )
    return task.weight


@estimator
class FuzzyCILSVC(SVMMethod, CostRatio):
    """FSVM-CIL: different error costs, times a membership that falls with a row's distance.

    Three distances and two decays make the paper's six settings. Its formulas and its words differ
    twice, and we follow the words: distances are ordinary Euclidean ones, and 'hyp' is an absolute
    value. Our choices: 'lin' takes the largest distance within each class for 'cen' and over all
    rows otherwise; the first SVM of 'hyp' has the same C and kernel; where there are no vectors,
    as with a precomputed kernel, distances are measured in the kernel's feature space. The
    balanced cost ratio is the paper's.

    Parameters
    ----------
    distance : {'hyp', 'cen', 'sph'}, default='hyp'
        From the boundary of a plain SVM, the mean of the row's class, or the mean of all rows.
    decay : {'exp', 'lin'}, default='exp'
        ``2 / (1 + exp(beta d))``, or ``1 - d / (max d + delta)``.
    beta : float, default=0.5
        The steepness of 'exp'; the paper tunes it from 0.1 to 1. With 'cen' and 'sph' its effect
        depends on the scale of the columns.
    delta : float, default=1e-6
        Keeps the farthest row's membership above 0 for 'lin'.

    Attributes
    ----------
    memberships_ : ndarray
        One for each row whose weight is above 0, before the cost ratio.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    R. Batuwita and V. Palade, "FSVM-CIL: fuzzy support vector machines for class imbalance
    learning", IEEE Transactions on Fuzzy Systems 18, 2010.

    Examples
    --------
    >>> from skewsvm import FuzzyCILSVC
    >>> model = FuzzyCILSVC(distance="cen", beta=1.0).fit([[0], [1], [2], [6]], [0, 0, 0, 1])
    >>> model.memberships_.round(2)
    array([0.54, 1.  , 0.54, 1.  ])
    """

    distance: str = setting("hyp", one_of("hyp", "cen", "sph"))
    decay: str = setting("exp", one_of("exp", "lin"))
    beta: float = setting(0.5, number(0))
    delta: float = setting(1e-6, POSITIVE)

    def _fit_binary(self, task: Task) -> Form:
        if self.distance == "hyp":
            memberships = self._decay(np.abs(task.solve().scores))
        else:
            memberships = task.once("fuzzy-cil", lambda _: self._from_centres(task))
        memberships = floored(task, memberships)
        task.report(memberships_=memberships)
        return task.solve(memberships * class_costs(task, self.cost_ratio)).form

    def _from_centres(self, task: Task) -> Floats:
        if self.distance == "cen":
            return by_class_centre(task, self._decay)
        return self._decay(distances_to_mean(task, np.arange(len(task))))

    def _decay(self, distances: Floats) -> Floats:
        if self.decay == "lin":
            return linear_decay(distances, self.delta)
        return np.asarray(2 * expit(-self.beta * distances))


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
