"""The hybrid kernel machine ensemble."""

from typing import Any

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Expansion, Form
from skewsvm.core.kernels import Kernel
from skewsvm.methods.base import SVMMethod
from skewsvm.methods.held_out import held_out_values
from skewsvm.methods.hybrids.fusion import (
    Fusion,
    discriminant_rule,
    fit_sigmoid,
    linear_rule,
    log_odds,
)
from skewsvm.methods.one_class.nu import solve_one_class
from skewsvm.methods.sampling.draws import undersample
from skewsvm.methods.settings import (
    FRACTION,
    NONE,
    POSITIVE,
    estimator,
    integer,
    number,
    one_of,
    seed_setting,
    setting,
)
from skewsvm.methods.task import Fit, Task
from skewsvm.methods.validation import variance

_DOT_PRODUCT_KERNELS = ("linear", "poly", "sigmoid")


@estimator
class HKMESVC(SVMMethod):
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
    {shared}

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
    random_state: Any = seed_setting()

    def _fit_binary(self, task: Task) -> Form:
        enclosed = task.adopt(task.once("kernel", lambda rng: self._with_one_class_kernel(task)))

        def held_out(train: Indices, test: Indices) -> Floats:
            inside = task.once("inside", lambda rng: _scores(self._enclose(enclosed, train), test))
            return np.array([_scores(_fit_balanced(task, train), test), -inside])

        everything = np.arange(len(task))
        binary = _fit_balanced(task, everything).form
        whole = task.once("whole", lambda rng: self._enclose(enclosed, everything))
        novelty = enclosed.expansion(-whole.coef, -whole.bias)
        tested, scores = held_out_values(task, self.n_folds, held_out)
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


def _scores(fit: Fit, at: Indices) -> Floats:
    return fit.task.sums(fit.coef, at) + fit.bias
