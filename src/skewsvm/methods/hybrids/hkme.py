"""The hybrid kernel machine ensemble.

Each machine's score passes a sigmoid, to give p1 and p2. A rule of fusion is a 3 x 3 matrix Q, and
the fused score is `z @ Q @ z` for z = (1, p1, p2).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Expansion, Form, require, require_floats
from skewsvm.core.kernels import Kernel
from skewsvm.methods.base.method import Seeded, SVMMethod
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
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.base.validation import variance
from skewsvm.methods.one_class.minority_only import solve_one_class
from skewsvm.methods.sampling.draws import undersample

_NEWTON_STEPS = 50
_COVARIANCE_FLOOR = 1e-6
_DOT_PRODUCT_KERNELS = ("linear", "poly", "sigmoid")


@dataclass(frozen=True, eq=False)
class Fusion(Form):
    """`sigmoids` holds each member's slope and offset. With `on_log_odds`, p is left as those."""

    members: tuple[Expansion, ...]
    sigmoids: Floats
    rule: Floats
    on_log_odds: bool = False

    def __post_init__(self) -> None:
        count = len(self.members)
        require(count > 0, "a fusion needs a member")
        require_floats(self.sigmoids, (count, 2), "sigmoids")
        require_floats(self.rule, (count + 1, count + 1), "the fusion rule")

    def score(self, X: Rows) -> Floats:
        odds = log_odds(np.array([member.score(X) for member in self.members]), self.sigmoids)
        z = np.vstack([np.ones(X.shape[0]), odds if self.on_log_odds else expit(odds)])
        return np.asarray(np.einsum("in,ij,jn->n", z, self.rule, z))


def log_odds(scores: Floats, sigmoids: Floats) -> Floats:
    """Calibrate scores that have a row per member."""
    return np.asarray(sigmoids[:, :1] * scores + sigmoids[:, 1:])


def fit_sigmoid(scores: Floats, positive: Floats, weight: Floats) -> tuple[float, float]:
    """Slope and offset by logistic regression, with a unit ridge on the standardised slope.

    The classes' weights must have equal totals. A falling curve becomes the flat one, p = 1/2.
    """
    centre = np.average(scores, weights=weight)
    spread = np.sqrt(np.average((scores - centre) ** 2, weights=weight))
    if spread <= 1e-9 * abs(centre):
        return 0.0, 0.0
    design = np.array([(scores - centre) / spread, np.ones(len(scores))])
    ridge, theta = np.diag([1.0, 0.0]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        p = expit(theta @ design)
        gradient = design @ (weight * (p - positive)) + ridge @ theta
        step = np.linalg.solve((design * (weight * p * (1 - p))) @ design.T + ridge, gradient)
        theta -= step
        if np.abs(step).max() < 1e-6:
            break
    slope = theta[0] / spread
    return (slope, theta[1] - slope * centre) if slope > 0 else (0.0, 0.0)


def linear_rule(constant: float, first: float, second: float) -> Floats:
    rule = np.zeros((3, 3))
    rule[0] = constant, first, second
    return rule


def discriminant_rule(kind: str, p: Floats, positive: Floats, weight: Floats) -> Floats:
    """How much further a row lies from the majority's mean of p than from the minority's.

    'template' measures Euclidean distance. 'lda' and 'qda' give the log ratio of two normal
    densities, with the classes' mean covariance or with each one's own.
    """
    sides = (positive, ~positive)
    means = [np.average(p[:, side], axis=1, weights=weight[side]) for side in sides]
    if kind == "template":
        return 2 * (_surprise(means[1], np.eye(2)) - _surprise(means[0], np.eye(2)))
    floor = _COVARIANCE_FLOOR * np.eye(2)
    spreads = [np.cov(p[:, side], aweights=weight[side], bias=True) + floor for side in sides]
    if kind == "lda":
        spreads = [(spreads[0] + spreads[1]) / 2] * 2
    return _surprise(means[1], spreads[1]) - _surprise(means[0], spreads[0])


def _surprise(mean: Floats, covariance: Floats) -> Floats:
    """Minus a normal distribution's log density, up to a constant, as a rule."""
    deviation = np.column_stack([-mean, np.eye(2)])
    rule = deviation.T @ np.linalg.solve(covariance, deviation)
    rule[0, 0] += np.linalg.slogdet(covariance)[1]
    return np.asarray(rule / 2)


@estimator
class HKMESVC(Seeded, SVMMethod):
    """Fuses an SVM on balanced rows with a one-class SVM that encloses the majority.

    It is meant for a compact majority and a scattered minority. Each machine's score becomes a
    probability, by a sigmoid fitted to out-of-fold scores with the classes weighted equally; a
    machine whose scores run the wrong way is silenced. The list of fusion rules is recalled from
    the paper. Undersampling, the calibration, the formulas and the defaults are our choice.

    Parameters
    ----------
    fusion : {'average', 'product', 'template', 'lda', 'qda'}, default='average'
        The probabilities' weighted mean; the product of the odds; the nearer of the classes' mean
        probabilities (decision templates); or a linear or quadratic discriminant on them.
    binary_weight : float, default=0.5
        The two-class SVM's share in the average.
    nu : float, default=0.1
        The share of the majority that the one-class SVM may leave outside.
    one_class_gamma : float or None, default=None
        Gives the one-class SVM an RBF kernel of its own. None shares the other machine's, except
        that 'linear', 'poly' and 'sigmoid', which enclose nothing, give way to RBF with 'scale'.
    n_folds : int, default=5
        The most folds for the calibration.

    Attributes
    ----------
    sigmoids_ : ndarray of shape (2, 2)
        Slope and offset of the log-odds, for the two-class and then the one-class machine. A slope
        of 0 means that the machine was silenced.

    References
    ----------
    P. Li, K. Chan and W. Fang, "Hybrid kernel machine ensemble for imbalanced data sets",
    ICPR 2006.

    Examples
    --------
    >>> from skewsvm import HKMESVC
    >>> X, y = [[i / 10] for i in range(20)] + [[-4], [-3], [5], [6]], [0] * 20 + [1] * 4
    >>> HKMESVC(random_state=0).fit(X, y).predict([[1], [9]]).tolist()
    [0, 1]
    """

    fusion: str = setting("average", one_of("average", "product", "template", "lda", "qda"))
    binary_weight: float = setting(0.5, number(0, 1))
    nu: float = setting(0.1, FRACTION)
    one_class_gamma: float | None = setting(None, NONE | POSITIVE)
    n_folds: int = setting(5, integer(2))

    def _fit_binary(self, task: Task) -> Form:
        enclosed = task.adopt(task.once("kernel", lambda rng: self._with_one_class_kernel(task)))

        def held_out(train: Indices, test: Indices) -> Floats:
            inside = task.once("inside", lambda rng: self._enclose(enclosed, train).scores_at(test))
            return np.array([_fit_balanced(task, train).scores_at(test), -inside])

        everything = np.arange(len(task))
        binary = _fit_balanced(task, everything).form
        whole = task.once("whole", lambda rng: self._enclose(enclosed, everything))
        novelty = enclosed.expansion(-whole.coef, -whole.bias)
        tested, scores = task.held_out_values(self.n_folds, held_out)
        return self._fuse((binary, novelty), task.subset(tested), scores)

    def _enclose(self, task: Task, rows: Indices) -> Fit:
        return solve_one_class(task, self.nu, rows[task.y[rows] < 0])

    def _fuse(self, members: tuple[Expansion, Expansion], tested: Task, scores: Floats) -> Form:
        positive = tested.y > 0
        weight = tested.weight * tested.by_class(1.0, tested.ratio)
        weight *= positive.sum() / tested.totals[0]
        sigmoids = np.array([fit_sigmoid(row, positive, weight) for row in scores])
        tested.report(sigmoids_=sigmoids)
        if not sigmoids[:, 0].any():
            tested.note(
                f"Neither machine of {tested.method} ranked held-out rows better than chance, so "
                "the two-class SVM is used alone."
            )
            return members[0]
        if self.fusion == "average":
            rule = linear_rule(-0.5, self.binary_weight, 1 - self.binary_weight)
        elif self.fusion == "product":
            rule = linear_rule(0.0, 1.0, 1.0)
        else:
            p = expit(log_odds(scores, sigmoids))
            rule = discriminant_rule(self.fusion, p, positive, weight)
        return Fusion(members, sigmoids, rule, on_log_odds=self.fusion == "product")

    def _with_one_class_kernel(self, task: Task) -> Task:
        if self.one_class_gamma is not None:
            return task.with_kernel(Kernel("rbf", float(self.one_class_gamma)))
        if task.store.kernel.name not in _DOT_PRODUCT_KERNELS:
            return task
        spread = task.X.shape[1] * variance(task.X, task.weight)
        return task.with_kernel(Kernel("rbf", 1 / spread if spread > 0 else 1.0))


def _fit_balanced(task: Task, rows: Indices) -> Fit:
    """The two-class machine: the minority among these rows, and as many of their majority."""
    cost = np.zeros(len(task))
    cost[rows] = task.once("draw", lambda rng: undersample(task.subset(rows), rng))
    return task.solve(cost)
