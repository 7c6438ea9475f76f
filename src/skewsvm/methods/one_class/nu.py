"""The one-class nu machine of Schölkopf et al., on some rows of a task."""

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.methods.base.task import Fit, Task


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
