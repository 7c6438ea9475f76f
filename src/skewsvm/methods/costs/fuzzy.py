"""The fuzzy SVM of Lin and Wang."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.errors import InputError
from skewsvm.methods.base.method import SVMMethod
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
from skewsvm.methods.costs import memberships as derive
from skewsvm.methods.costs.dec import CostRatio, class_costs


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
            memberships = derive.floored(task, task.once("fuzzy", lambda _: self._derive(task)))
        task.report(memberships_=memberships)
        return task.solve(memberships * class_costs(task, self.cost_ratio)).form

    def _derive(self, task: Task) -> Floats:
        if self.membership == "center":
            return derive.by_class_centre(task, lambda d: derive.linear_decay(d, self.delta))
        rise = derive.recency(task) if self.membership == "time" else self._reliability(task)
        return self.min_membership + (1 - self.min_membership) * rise**self.power

    def _reliability(self, task: Task) -> Floats:
        usual = 0.0 if self.membership == "neighbors" else 0.1
        limits = (usual if self.trashy is None else self.trashy, self.confident)
        if limits[0] > limits[1]:
            raise InputError(f"trashy must be at most confident; got {limits[0]} and {limits[1]}.")
        votes = 1 / task.by_class(*task.totals) if self.target == "uneven" else np.ones(len(task))
        if self.membership == "neighbors":
            return derive.ramp(derive.neighbour_agreement(task, votes, self.n_neighbors), *limits)
        scores = derive.kernel_target_scores(task, votes)
        for rows in (task.positives, task.negatives):
            own = scores[rows]
            scores[rows] = derive.ramp(own, *derive.quantiles(own, task.weight[rows], limits))
        return scores


def _given(task: Task) -> Floats:
    if task.weight.max() > 1:
        raise InputError(
            "With membership='given', sample_weight holds the memberships, which are at most 1; "
            f"row {task.sample_indices[task.weight.argmax()]} has {task.weight.max():g}."
        )
    return task.weight
