"""SMOTE ahead of an SVM."""

import numpy as np

from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import POSITIVE, estimator, integer, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import shortfall
from skewsvm.methods.sampling.synthesis import Smote


@estimator
class SMOTESVC(Seeded, SVMMethod):
    """SVM with synthetic minority rows drawn between neighbouring real ones.

    Our choices: a column with only two values (a flag or a one-hot level) is copied from the
    nearer parent, never blended; a synthetic row's weight is interpolated between its parents',
    then all are scaled so that the classes' total weights have the wanted ratio.

    Parameters
    ----------
    ratio : float, default=1.0
        Minority rows per majority row after sampling.
    k_neighbors : int, default=5
        Neighbours to choose from. With too few minority rows it is lowered, with a warning.
    {shared}

    Attributes
    ----------
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    N. Chawla, K. Bowyer, L. Hall and W. Kegelmeyer, "SMOTE: synthetic minority over-sampling
    technique", FitState of Artificial Intelligence Research 16, 2002.

    Examples
    --------
    >>> from skewsvm import SMOTESVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> SMOTESVC(k_neighbors=1, random_state=0).fit(X, y).synthetic_rows_.shape
    (3, 1)
    """

    ratio: float = setting(1.0, POSITIVE)
    k_neighbors: int = setting(5, integer(1))

    def _fit_binary(self, task: Task) -> Form:
        def enlarge(rng: np.random.Generator) -> Task:
            count, total = shortfall(task, self.ratio)
            return task.with_synthetic(*Smote(task, self.k_neighbors).draw(count, rng, total))

        enlarged = task.once("smote", enlarge)
        task.report(synthetic_rows_=enlarged.X[len(task) :])
        return task.adopt(enlarged).svm()
