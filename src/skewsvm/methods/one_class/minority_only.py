"""The one-class nu machine of Schölkopf et al., and a classifier of the minority alone."""

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SolverMethod
from skewsvm.methods.base.settings import FRACTION, estimator, number, setting
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.costs.fuzzy import quantiles

# Keeps the row that sets the boundary inside it, in spite of rounding.
_ROOM = 1e-6


@estimator
class OneClassSVC(SolverMethod):
    """One-class SVM that encloses the minority and flags whatever falls inside.

    Majority rows play no part, except in ``gamma="scale"``. It suits a compact minority among a
    scattered or shifting majority. The nu machine is our reading of the method, and
    ``max_outside`` is our addition. Where ``nu <= max_outside`` the scores are those of
    ``sklearn.svm.OneClassSVM`` on the minority rows, divided by ``nu * n+``. With a linear kernel
    the origin stands in for the majority, so do not centre on the minority.

    Parameters
    ----------
    nu : float, default=0.5
        At least this share of the minority are support vectors, and at most this share is left
        outside. A small nu follows the outermost rows and ranks the others poorly.
    max_outside : float, default=0.2
        If nu is larger, the boundary is widened to leave at most this share of the minority's
        training rows outside. More new rows are, especially with few rows or a large gamma.

    Attributes
    ----------
    rho_ : float
        The level of the kernel sum at the boundary.

    References
    ----------
    A. Kowalczyk and B. Raskutti, "One class SVM for yeast regulation prediction", SIGKDD
    Explorations 4, 2002.

    Examples
    --------
    >>> from skewsvm import OneClassSVC
    >>> X, y = [[0], [1], [2], [9], [10], [5], [6]], [0, 0, 0, 0, 0, 1, 1]
    >>> OneClassSVC().fit(X, y).predict([[1], [5.5], [20]])
    array([0, 1, 0])
    """

    nu: float = setting(0.5, FRACTION)
    max_outside: float = setting(0.2, number(0, 1))

    def _fit_binary(self, task: Task) -> Form:
        task.require(minority=2)
        fit = solve_one_class(task, self.nu)
        rho = -fit.bias
        if self.nu > self.max_outside:
            sums = task.sums(fit.coef, task.positives)
            level = float(quantiles(sums, task.weight[task.positives], [self.max_outside])[0])
            rho = min(rho, level - _ROOM * abs(level))
        task.report(rho_=rho)
        return task.expansion(fit.coef, -rho)


def solve_one_class(task: Task, nu: float, which: Indices | None = None) -> Fit:
    """Enclose all but a share `nu` of the weight of these rows; None means the minority.

    It minimises `a @ K @ a / 2` with `0 <= a <= weight / (nu * total weight)` and `sum(a) = 1`.
    The fit's bias is -rho, so its scores are above 0 inside the boundary.
    """
    which = task.positives if which is None else which
    # Solved at LIBSVM's scale, where a bound is about 1, so that `tol` means the same.
    total = max(1.0, nu * len(which))
    upper = task.weight[which] * (total / (nu * task.weight[which].sum()))
    start = upper if nu == 1 else np.clip(total - (np.cumsum(upper) - upper), 0.0, upper)
    zeros = np.zeros(len(which))
    solution = task.solve_dual(which, zeros, zeros, upper, start)
    coef = np.zeros(len(task))
    coef[which] = solution.coef / total
    return Fit(task, coef, solution.bias / total, solution.scores / total)
