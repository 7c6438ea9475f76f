"""AdaBoost over relevance vector machines of several kernel widths."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Expansion, Form
from skewsvm.core.kernels import Kernel
from skewsvm.errors import InputError
from skewsvm.methods.base import KernelMethod
from skewsvm.methods.ensembles.boosting import START, adaboost, boost, conclude, starting_costs
from skewsvm.methods.other_kernel_models.candidates import draw_candidates
from skewsvm.methods.other_kernel_models.relevance import fit_relevance
from skewsvm.methods.settings import (
    FRACTION,
    POSITIVE,
    estimator,
    integer,
    number,
    seed_setting,
    setting,
)
from skewsvm.methods.task import Task


class _Learner(NamedTuple):
    scores: Floats
    form: Expansion
    updates: int


@estimator
class BoostedRVMClassifier(KernelMethod):
    """AdaBoost over relevance vector machines (RVMs) that differ in their kernel's width.

    An RVM is a logistic regression on kernel columns in which each coefficient has its own learnt
    prior; most are driven to 0. Each round fits one to the boosting weights, and the members vote.

    The paper's variant of boosting was not available. Our choices: discrete AdaBoost from
    class-balanced weights, skipping a member no better than chance, the cycle of widths, a fresh
    sample of candidate centres in each round, early pruning, and all defaults. RVMs are strong
    learners, and boosting them overfits the minority: hence the few centres and the low rate.
    Row weights that average under 1 are scaled to average 1.

    Parameters
    ----------
    n_estimators : int, default=10
        The most rounds. With one, the labels are those of one weighted RVM.
    learning_rate : float, default=0.1
        Shrinks each vote, and so each change of the weights. 1 is AdaBoost itself.
    gamma_step : float, default=2.0
        Round m = 0, 1, ... uses ``gamma * gamma_step ** (m % 5 - 2)``. A precomputed or callable
        kernel has no gamma to vary, and needs 1.
    start : {'balanced', 'uniform'}, default='balanced'
        The first round's weights: half of the total for each class, or the same for each row.
    max_centers : int, default=20
        The most rows that are candidates. Of more, a random sample is taken, half from each class.
    tol : float, default=1e-3
        An RVM is done when no log prior precision changes by this much.
    max_iter : int, default=100
        The most updates of the precisions for each RVM.
    {shared}

    Attributes
    ----------
    n_estimators_ : int
        The members that were kept.
    estimator_weights_ : ndarray
        Their votes.
    n_relevance_vectors_ : ndarray
        The centres that each one kept.
    n_iter_ : int
        The most updates that a member took.

    References
    ----------
    A. Tashk and K. Faez, "Boosted Bayesian kernel classifier method for face detection",
    International Conference on Natural Computation, 2007.

    Examples
    --------
    >>> from skewsvm import BoostedRVMClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> BoostedRVMClassifier(random_state=0).fit(X, y).predict([[2], [8]])
    array([0, 1])
    """

    n_estimators: int = setting(10, integer(1))
    learning_rate: float = setting(0.1, FRACTION)
    gamma_step: float = setting(2.0, number(1, 100))
    start: str = setting("balanced", START)
    max_centers: int = setting(20, integer(2))
    tol: float = setting(1e-3, POSITIVE)
    max_iter: int = setting(100, integer(1))
    random_state: Any = seed_setting()

    def _fit_binary(self, task: Task) -> Form:
        kernels = cycle(self._kernels(task))

        def learn(cost: Floats) -> _Learner:
            kernel = next(kernels)
            return self._rvm(
                task if kernel == task.store.kernel else task.with_kernel(kernel), cost
            )

        start = starting_costs(task, self.start)
        rule = partial(adaboost, rate=float(self.learning_rate))
        rounds = boost(task, learn, self.n_estimators, rule, start=start, skip_rejected=True)
        task.report(
            n_relevance_vectors_=np.array([len(r.member.form.coef) for r in rounds]),
            n_iter_=max(r.member.updates for r in rounds),
        )
        return conclude(task, rounds)

    def _kernels(self, task: Task) -> list[Kernel]:
        kernel = task.store.kernel
        if self.gamma_step == 1 or kernel.name == "linear":
            return [kernel]
        if not kernel.is_named:
            raise InputError(
                f"{task.method} varies gamma from round to round, and a {kernel.name} kernel has "
                "none. Pass gamma_step=1 to use the same kernel in every round."
            )
        factors = float(self.gamma_step) ** np.arange(-2, 3)
        return [replace(kernel, gamma=float(kernel.gamma * factor)) for factor in factors]

    def _rvm(self, task: Task, cost: Floats) -> _Learner:
        task.refuse_overflow()
        candidates = draw_candidates(task, self.max_centers, task.rng)
        basis = np.vstack([np.ones(len(task)), task.gram(candidates)])
        # Against weights that sum to 1 the prior would win, and there is no C to make up for it.
        weight = task.weight * cost * max(1.0, len(task) / sum(task.totals))
        kept, coef, _, updates = fit_relevance(basis, task.y, weight, self.tol, self.max_iter)
        form = Expansion(task.centres(candidates[kept[1:] - 1]), coef[1:], float(coef[0]))
        return _Learner(coef @ basis[kept], form, updates)
