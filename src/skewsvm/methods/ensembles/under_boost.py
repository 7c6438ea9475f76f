"""Boosting with undersampling."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import NONE, estimator, integer, number, setting
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.ensembles.boosting import Step, adaboost, boost, conclude, starting_costs

_REDRAWS = 5


@estimator
class UnderBoostSVC(Seeded, SVMMethod):
    """AdaBoost in which each SVM sees the minority and as many majority rows, drawn by weight.

    The classes start with equal total weight, and errors are measured on all rows. A member that
    is no better than chance is drawn again, up to five times. The idea is that of Lin et al., whose
    formulas we did not have: every step is our choice, and this is not their MABstE.

    Parameters
    ----------
    n_estimators : int, default=11
        The most rounds.
    weight_cap : float or None, default=10.0
        A row's weight is cut to this multiple of its first one, so that a few mislabelled rows
        cannot take over. None means no cap.

    Attributes
    ----------
    n_estimators_ : int
        The rounds that were really used.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        Each member's vote weight, from its error on all rows.

    References
    ----------
    Z. Lin, Z. Hao, X. Yang and X. Liu, "Several SVM ensemble methods integrated with
    under-sampling for imbalanced data learning", ADMA 2009.

    Examples
    --------
    >>> from skewsvm import UnderBoostSVC
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> UnderBoostSVC(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    [0, 1]
    """

    n_estimators: int = setting(11, integer(1))
    weight_cap: float | None = setting(10.0, NONE | number(1))

    def _fit_binary(self, task: Task) -> Form:
        rounds = boost(
            task,
            lambda cost: _fit_on_draw(task, cost),
            self.n_estimators,
            self._capped_adaboost,
            start=starting_costs(task),
            retries=_REDRAWS,
        )
        return conclude(task, rounds)

    def _capped_adaboost(self, task: Task, shares: Floats, scores: Floats) -> Step | None:
        step = adaboost(task, shares, scores)
        if step is None or self.weight_cap is None:
            return step
        first = task.weight * starting_costs(task) / (2 * task.totals[0])
        factor = step.factor / (shares @ step.factor)
        return step._replace(factor=np.minimum(factor, self.weight_cap * first / shares))


def _fit_on_draw(task: Task, cost: Floats) -> Fit:
    """The minority is weighted by D; the majority is drawn by D, and so is not weighted by it."""
    mass, size = task.weight * cost, len(task.positives)
    rare, common = mass[task.positives], mass[task.negatives]
    drawn = task.rng.choice(task.negatives, size, p=common / common.sum())
    copies = np.bincount(drawn, minlength=len(task)) / size
    copies[task.positives] = rare / rare.sum()
    return task.solve(task.totals[0] * copies / task.weight)
