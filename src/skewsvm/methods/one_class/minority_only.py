"""A classifier that learns from the minority alone."""

from skewsvm.core.forms import Form
from skewsvm.methods.base import SolverMethod
from skewsvm.methods.one_class.nu import solve_one_class
from skewsvm.methods.settings import FRACTION, estimator, setting
from skewsvm.methods.task import Task


@estimator
class OneClassSVC(SolverMethod):
    """One-class SVM that encloses the minority and flags whatever falls inside.

    Majority rows play no part, except in ``gamma="scale"``. It suits a compact minority among a
    scattered or shifting majority. Using the nu machine is our reading of the method. The scores
    are those of ``sklearn.svm.OneClassSVM`` on the minority rows, divided by ``nu * n+``. With a
    linear kernel the origin stands in for the majority, so do not centre on the minority.

    Parameters
    ----------
    nu : float, default=0.1
        At most this share of the minority's training rows, by weight, is left outside. More new
        rows are, especially with few rows or a large gamma.
    {shared}

    Attributes
    ----------
    rho_ : float
        The level of the kernel sum at the boundary.

    References
    ----------
    A. Kowalczyk and B. Raskutti, "One class SVM for yeast regulation prediction", SIGKDD
    Explorations 4, 2002.

    Examples
    --------
    >>> from skewsvm import OneClassSVC
    >>> X, y = [[0], [1], [2], [9], [10], [5], [6]], [0, 0, 0, 0, 0, 1, 1]
    >>> OneClassSVC().fit(X, y).predict([[1], [5.5], [20]])
    array([0, 1, 0])
    """

    nu: float = setting(0.1, FRACTION)

    def _fit_binary(self, task: Task) -> Form:
        task.require(minority=2)
        fit = solve_one_class(task, self.nu)
        task.report(rho_=-fit.bias)
        return fit.form
