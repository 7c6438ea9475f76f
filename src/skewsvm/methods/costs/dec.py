"""Different error costs."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import POSITIVE, estimator, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.svc.approximate import ApproximateSVC, approximating
from skewsvm.model_selection.samples import Samples

COST_RATIO = one_of("balanced") | POSITIVE


def resolve_cost_ratio(task: Task, cost_ratio: float | str) -> float:
    """The setting as a number; reports it as `cost_ratio_`."""
    ratio = task.ratio if isinstance(cost_ratio, str) else float(cost_ratio)
    task.report(cost_ratio_=ratio)
    return ratio


def class_costs(task: Task, cost_ratio: float | str) -> Floats:
    """1 for minority rows and the ratio for majority rows."""
    return task.by_class(1.0, resolve_cost_ratio(task, cost_ratio))


@estimator
class CostRatio:
    """A method with different error costs."""

    cost_ratio: float | str = setting(
        "balanced",
        COST_RATIO,
        "'balanced' or float\nA majority row's cost over a minority row's: C- / C+ in each SVM "
        "that takes the costs. 'balanced' is n+ / n-, counted by weight; 1 gives equal costs.",
    )


@estimator
class CostSensitiveSVC(SVMMethod, CostRatio):
    """SVM with different error costs (DEC): a majority row costs less than a minority row.

    The minority's cost is C and the majority's is ``C * cost_ratio``. This has the ratio of
    ``SVC(class_weight="balanced")``, whose costs are larger by n / (2 n+).

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    K. Veropoulos, C. Campbell and N. Cristianini, "Controlling the sensitivity of support vector
    machines", IJCAI 1999.

    Examples
    --------
    >>> from skewsvm import CostSensitiveSVC
    >>> CostSensitiveSVC().fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1]).cost_ratio_
    0.25
    """

    def _fit_binary(self, task: Task) -> Form:
        return task.svm(class_costs(task, self.cost_ratio))

    def _approximated(self, samples: Samples) -> ApproximateSVC | None:
        if samples.n_classes > 2:  # each pair has its own ratio, which class weights cannot give
            return None
        majority, minority = np.bincount(samples.y, samples.weight).tolist()
        ratio = minority / majority if isinstance(self.cost_ratio, str) else self.cost_ratio
        return approximating(self, {0: ratio, 1: 1.0})
