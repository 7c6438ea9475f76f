"""SMOTE ahead of an SVM."""

import numpy as np

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import SamplingRatio, shortfall
from skewsvm.methods.sampling.synthesis import Smote, UsesSmote


@estimator
class SMOTESVC(Seeded, SVMMethod, SamplingRatio, UsesSmote):
    """SVM with synthetic minority rows drawn between neighbouring real ones.

    Our choices: a column with only two values (a flag or a one-hot level) is copied from the
    nearer parent, never blended; a synthetic row's weight is interpolated between its parents',
    then all are scaled so that the classes' total weights have the wanted ratio.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    N. Chawla, K. Bowyer, L. Hall and W. Kegelmeyer, "SMOTE: synthetic minority over-sampling
    technique", Journal of Artificial Intelligence Research 16, 2002.

    Examples
    --------
    >>> from skewsvm import SMOTESVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> SMOTESVC(k_neighbors=1, random_state=0).fit(X, y).synthetic_rows_.shape
    (3, 1)
    """

    def _fit_binary(self, task: Task) -> Form:
        def enlarge(rng: np.random.Generator) -> Task:
            count, total = shortfall(task, self.ratio)
            return task.with_synthetic(*Smote(task, self.k_neighbors).draw(count, rng, total))

        enlarged = task.once("smote", enlarge)
        task.report(synthetic_rows_=enlarged.X[len(task) :])
        return task.adopt(enlarged).svm()
