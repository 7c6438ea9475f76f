"""AdaCost."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import FRACTION, estimator, integer, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import CostRatio, class_costs
from skewsvm.methods.ensembles.boosting import NO_EDGE, Step, boost, conclude, reweighted_svm


@estimator
class AdaCostSVC(SVMMethod, CostRatio):
    """Boosting in which costly rows gain more weight when wrong and lose less when right.

    With costs c up to 1, u is (1 - c) / 2 for a row that is right and -(1 + c) / 2 for one that is
    wrong; r = sum(D u), a = ln((1 + r) / (1 - r)) / 2, and D is multiplied by exp(-a u). That is
    recalled from the paper. Hard votes, the default costs and stopping at r <= 0 are our choice.

    Parameters
    ----------
    n_estimators : int, default=20
        The most rounds.
    cost_scale : float, default=1.0
        The larger of the two costs. Lower it if boosting stops at once: at 1, the costlier class
        earns a member nothing, so equal costs give no boosting at all.

    Attributes
    ----------
    n_estimators_ : int
        The rounds that were really used.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        Each member's a.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    W. Fan, S. Stolfo, J. Zhang and P. Chan, "AdaCost: misclassification cost-sensitive boosting",
    ICML 1999.

    Examples
    --------
    >>> from skewsvm import AdaCostSVC
    >>> AdaCostSVC().fit([[0], [1], [2], [3], [8]], [0, 0, 0, 0, 1]).n_estimators_
    1
    """

    n_estimators: int = setting(20, integer(1))
    cost_scale: float = setting(1.0, FRACTION)

    def _fit_binary(self, task: Task) -> Form:
        costs = class_costs(task, self.cost_ratio)
        costs *= self.cost_scale / costs.max()

        def rule(task: Task, shares: Floats, scores: Floats) -> Step | None:
            right = (scores > 0) == (task.y > 0)
            gain = np.where(right, 1 - costs, -1 - costs) / 2
            edge = float(shares @ gain)
            if edge < NO_EDGE:
                return Step(1.0, 1.0, np.ones(len(task)), is_last=True) if right.all() else None
            weight = float(np.arctanh(edge))
            return Step(weight, weight, np.exp(-weight * gain), is_last=bool(right.all()))

        rounds = boost(task, reweighted_svm(task), self.n_estimators, rule, start=costs)
        return conclude(task, rounds)
