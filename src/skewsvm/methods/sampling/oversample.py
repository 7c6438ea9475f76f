"""Random oversampling."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import SamplingRatio, shortfall


def oversample(task: Task, rng: np.random.Generator, ratio: float = 1.0) -> Floats:
    """Costs that add random copies of minority rows until n+ / n- is `ratio`."""
    count, total = shortfall(task, ratio)
    cost = np.ones(len(task))
    if count:
        weight = task.weight[task.positives]
        copies = rng.multinomial(count, weight / weight.sum())
        cost[task.positives] += copies * (total / count) / weight
    return cost


@estimator
class OversampledSVC(Seeded, SVMMethod, SamplingRatio):
    """SVM with minority rows repeated at random.

    A row drawn m more times gets m more weight, which is the same SVM at no extra cost. Rows are
    drawn in proportion to their weights.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    minority_weights_ : ndarray
        How often each minority row counts, in the order of the training rows.

    References
    ----------
    R. Batuwita and V. Palade, "Class imbalance learning methods for support vector machines", in
    Imbalanced Learning: Foundations, Algorithms, and Applications, 2013.

    Examples
    --------
    >>> from skewsvm import OversampledSVC
    >>> OversampledSVC().fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1]).minority_weights_
    array([4.])
    """

    def _fit_binary(self, task: Task) -> Form:
        cost = oversample(task, task.rng, self.ratio)
        task.report(minority_weights_=(cost * task.weight)[task.positives])
        return task.svm(cost)
