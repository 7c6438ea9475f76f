"""Random undersampling."""

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import SamplingRatio, undersample


@estimator
class UndersampledSVC(Seeded, SVMMethod, SamplingRatio):
    """SVM on the whole minority and a random part of the majority.

    With row weights, the drawn rows' weights are scaled so that the classes' totals have the
    wanted ratio too (our choice).

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that the SVM was fitted on.

    References
    ----------
    R. Batuwita and V. Palade, "Class imbalance learning methods for support vector machines", in
    Imbalanced Learning: Foundations, Algorithms, and Applications, 2013.

    Examples
    --------
    >>> from skewsvm import UndersampledSVC
    >>> model = UndersampledSVC(random_state=0).fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1])
    >>> len(model.sample_indices_)
    2
    """

    def _fit_binary(self, task: Task) -> Form:
        cost = undersample(task, task.rng, self.ratio)
        task.report(sample_indices_=task.sample_indices[cost > 0])
        return task.svm(cost)
