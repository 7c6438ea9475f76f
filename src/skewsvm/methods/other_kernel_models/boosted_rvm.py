"""AdaBoost over relevance vector machines of several kernel widths."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Expansion, Form
from skewsvm.core.kernels import Kernel
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base.method import KernelMethod, Seeded
from skewsvm.methods.base.settings import FRACTION, POSITIVE, estimator, integer, number, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.ensembles.boosting import START, adaboost, boost, conclude, starting_costs
from skewsvm.methods.sampling.draws import draw_candidates

_BIAS_PRECISION = 1e-6
_PRUNING_PRECISION = 1e9
# The data determine less than this share of a coefficient that is on its way out.
_FADED = 1e-2
# Until the large coefficients have settled, a column that has faded may yet come back.
_GRACE = 20
_NEWTON_STEPS = 25
_HALVINGS = 30
_SAFE_MOVE = 2.0
# Newton decrements. Below the first, one whole step lands close enough for an update.
_NEAR_MODE, _AT_MODE = 0.5, 1e-10


class Relevance(NamedTuple):
    """The basis functions that are left, the bias first, with coefficients and prior precisions."""

    kept: Indices
    coef: Floats
    precision: Floats
    updates: int


def fit_relevance(basis: Floats, y: Floats, weight: Floats, tol: float, max_iter: int) -> Relevance:
    """MacKay's updates of the precisions. `basis` has one function a row, the bias first."""
    signed, precision = basis * y, np.ones(len(basis))
    kept: Indices = np.arange(len(basis))
    coef: Floats = np.zeros(len(basis))
    precision[0] = _BIAS_PRECISION
    updates = 0
    while updates < max_iter:
        check_stop()
        updates += 1
        coef, variance = posterior_mode(signed, weight, precision, coef, _NEAR_MODE)
        determined, squares = np.maximum(1.0 - precision * variance, 1e-12), coef**2
        updated = determined / np.maximum(squares, 1e-100)
        # Where the evidence peaks at infinite precision, the updates would only creep there.
        doomed = (squares < determined * variance) & (determined < _FADED) & (updates > _GRACE)
        alive = (updated <= _PRUNING_PRECISION) & ~doomed
        updated[0], alive[0] = _BIAS_PRECISION, True
        change = np.abs(np.log(updated / precision)).max()
        precision = updated
        if not alive.all():
            signed, kept = signed[alive], kept[alive]
            coef, precision = coef[alive], precision[alive]
        elif change < tol:
            break
    return Relevance(kept, posterior_mode(signed, weight, precision, coef)[0], precision, updates)


def posterior_mode(
    signed: Floats, weight: Floats, precision: Floats, coef: Floats, enough: float = _AT_MODE
) -> tuple[Floats, Floats]:
    """Ridge logistic regression by Newton's method from `coef`: the mode and its variances.

    `signed` holds each basis function times the labels, +1 or -1.
    """

    def loss(coef: Floats) -> float:
        return float(weight @ np.logaddexp(0.0, -coef @ signed) + precision @ coef**2 / 2)

    for _ in range(_NEWTON_STEPS):
        wrong = expit(-coef @ signed)
        pull = weight * wrong
        gradient = signed @ pull - precision * coef
        root = _inverse_root((signed * (pull - pull * wrong)) @ signed.T, precision)
        step = root @ gradient @ root
        # Rows far from the boundary add no curvature, so a long step can look harmless.
        if gradient @ step < enough and np.abs(step @ signed).max() < _SAFE_MOVE:
            coef = coef + step
            break
        before = loss(coef)
        if coef.any() and before > np.log(2) * weight.sum():
            coef = np.zeros(len(coef))  # a better start: pruning broke up terms that cancelled
            continue
        trials = (coef + step / 2**halvings for halvings in range(_HALVINGS))
        if (better := next((trial for trial in trials if loss(trial) < before), None)) is None:
            break
        coef = better
    return coef, np.einsum("ij,ij->j", root, root)


def _inverse_root(curvature: Floats, precision: Floats) -> Floats:
    """R with `R'R` the inverse of `curvature + diag(precision)`."""
    diagonal = curvature.ravel()[:: len(precision) + 1]
    # The floor keeps equal columns apart where rounding would swallow their priors.
    diagonal += np.maximum(precision, 1e-12 * diagonal)
    factor, failed = lapack.dpotrf(curvature, lower=True)
    if failed:
        raise ValueError("The kernel columns are too alike to fit. Scale the columns of X.")
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])


class _Learner(NamedTuple):
    scores: Floats
    form: Expansion
    updates: int


@estimator
class BoostedRVMClassifier(Seeded, KernelMethod):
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
