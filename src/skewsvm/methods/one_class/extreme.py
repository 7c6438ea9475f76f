"""Extreme re-balancing: a class's cost may fall to 0.

That needs the homogeneous SVM, whose bias is penalised like a weight, so that one class is enough.
Its dual has the kernel K + 1 and no equality constraint, whereas the solver keeps `sum(a)` at 0.
So one unbounded variable is added, for a unit vector at right angles to every row. It takes the
value `-sum(a)`, which frees the other variables, and its square supplies the "+ 1".
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import check_stop
from skewsvm.decision.goals import parse_goal
from skewsvm.decision.thresholds import best_threshold
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Task


def solve_homogeneous(task: Task, cost: Floats, squared: bool) -> Floats:
    """`y * alpha` for each row, where a violation or its square costs `cost`; 0 leaves a row out.

    The score is `K @ coef + sum(coef)`.
    """
    used = np.flatnonzero(cost)
    y, cost = task.y[used], cost[used]
    bound, ridge = (np.inf, 0.5 / cost) if squared else (cost, np.zeros(len(used)))
    lower = np.append(np.where(y > 0, 0.0, -bound), -np.inf)
    upper = np.append(np.where(y > 0, bound, 0.0), np.inf)
    variables = np.arange(len(used) + 1)
    lifted = replace(task, store=_LiftedStore(task.store, task.rows[used], ridge), rows=variables)
    coef = np.zeros(len(task))
    coef[used] = lifted.solve_dual(variables, np.append(y, 0.0), lower, upper, None).coef[:-1]
    return coef


class _LiftedStore(KernelStore):
    """Some rows of a store with `ridge` added to their diagonal, and then the unit vector."""

    def __init__(self, inner: KernelStore, rows: Indices, ridge: Floats) -> None:
        super().__init__(inner.X, inner.kernel)
        self.rounding = inner.rounding
        self._inner, self._rows, self._added = inner, rows, np.append(ridge, 1.0)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        values = np.where(rows[:, None] == columns, self._added[columns], 0.0)
        real_rows, real_columns = rows < len(self._rows), columns < len(self._rows)
        values[np.ix_(real_rows, real_columns)] += self._inner.block(
            self._rows[rows[real_rows]], self._rows[columns[real_columns]]
        )
        return values

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        sums = (np.bincount(rows, coef, len(self._added)) * self._added)[columns]
        real_rows, real_columns = rows < len(self._rows), columns < len(self._rows)
        sums[real_columns] += self._inner.sums(
            self._rows[rows[real_rows]], coef[real_rows], self._rows[columns[real_columns]]
        )
        return np.asarray(sums)

    @cached_property
    def exact(self) -> KernelStore:
        return _LiftedStore(self._inner.exact, self._rows, self._added[:-1])


@estimator
class ExtremeSVC(Seeded, SVMMethod):
    """SVM with re-balanced costs, by default at the extreme: C / n+ for the minority, 0 otherwise.

    An ordinary SVM has no solution but a constant there, so this one penalises its bias like a
    weight. A machine fitted on one class scores every row on that class's side; the other class
    then serves only to place the threshold. The penalised bias and the costs' formula are recalled
    from the paper, not confirmed; the threshold is our choice.

    Parameters
    ----------
    balance : float, default=1.0
        B, from -1 to 1. The costs are ``C (1 + B) / (2 n+)`` and ``C (1 - B) / (2 n-)``: 1 uses the
        minority alone, 0 is balanced, and -1 uses the majority alone.
    loss : {'hinge', 'squared_hinge'}, default='hinge'
        Whether a margin violation or its square is charged.
    threshold : {'auto', 'gmean'} or float, default='auto'
        Subtracted from the score. 'gmean' maximises the G-mean of out-of-fold scores; 'auto' does
        so where one class is used, and is 0 otherwise.
    n_folds : int, default=5
        Folds for the threshold. Nothing else is random.

    Attributes
    ----------
    threshold_ : float
        What was subtracted; ``decision_function`` already includes it.

    References
    ----------
    B. Raskutti and A. Kowalczyk, "Extreme re-balancing for SVMs: a case study", SIGKDD
    Explorations 6, 2004.

    Examples
    --------
    >>> from skewsvm import ExtremeSVC
    >>> X, y = [[0], [1], [2], [9], [10], [5], [6]], [0, 0, 0, 0, 0, 1, 1]
    >>> ExtremeSVC(random_state=0).fit(X, y).predict([[1], [5.5], [20]])
    array([0, 1, 0])
    """

    balance: float = setting(1.0, number(-1, 1))
    loss: str = setting("hinge", one_of("hinge", "squared_hinge"))
    threshold: float | str = setting("auto", one_of("auto", "gmean") | number())
    n_folds: int = setting(5, integer(2))

    def _stand_in_for(self, shortage: float) -> None:
        """C is shared out among the rows, so fewer of them need no larger C."""

    def _fit_binary(self, task: Task) -> Form:
        coef, threshold = self._solve(task), self._threshold(task)
        task.report(threshold_=threshold)
        return task.expansion(coef, coef.sum() - threshold)

    def _solve(self, task: Task) -> Floats:
        share = task.weight / task.by_class(*task.totals)
        cost = task.C * share * (1 + self.balance * task.y) / 2
        return solve_homogeneous(task, cost, self.loss == "squared_hinge")

    def _threshold(self, task: Task) -> float:
        if not isinstance(self.threshold, str):
            return float(self.threshold)
        if self.threshold == "auto" and abs(self.balance) < 1:
            return 0.0

        def fold_scores(train: Indices, test: Indices) -> Floats:
            coef = self._solve(task.subset(train))
            return _scores(task, train[coef != 0], coef[coef != 0], test)

        rows, scores = task.held_out_values(self.n_folds, fold_scores)
        goal = parse_goal("gmean")
        return best_threshold(goal, task.y[rows] > 0, scores, task.weight[rows]).threshold


def _scores(task: Task, support: Indices, coef: Floats, at: Indices) -> Floats:
    """From blocks of the kernel, since `task.sums` may fill a cache with the majority's values."""
    sums = []
    for part in batches(len(at), len(support)):
        check_stop()
        sums.append(task.gram(at[part], support) @ coef)
    return np.asarray(np.concatenate(sums) + coef.sum())
