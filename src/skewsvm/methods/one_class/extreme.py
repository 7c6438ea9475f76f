"""Extreme re-balancing: a class's cost may fall to 0."""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.methods.base import SVMMethod
from skewsvm.methods.held_out import held_out_values
from skewsvm.methods.one_class.homogeneous import solve_homogeneous
from skewsvm.methods.settings import estimator, integer, number, one_of, seed_setting, setting
from skewsvm.methods.task import Task
from skewsvm.scoring.goals import parse_goal
from skewsvm.scoring.thresholds import best_threshold


@estimator
class ExtremeSVC(SVMMethod):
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
    {shared}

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
    random_state: Any = seed_setting()

    _c_is_total = True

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

        rows, scores = held_out_values(task, self.n_folds, fold_scores)
        goal = parse_goal("gmean")
        return best_threshold(goal, task.y[rows] > 0, scores, task.weight[rows]).threshold


def _scores(task: Task, support: Indices, coef: Floats, at: Indices) -> Floats:
    """From blocks of the kernel, since `task.sums` may fill a cache with the majority's values."""
    sums = []
    for part in batches(len(at), len(support)):
        check_stop()
        sums.append(task.gram(at[part], support) @ coef)
    return np.asarray(np.concatenate(sums) + coef.sum())
