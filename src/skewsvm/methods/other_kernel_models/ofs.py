"""Orthogonal forward selection of kernel columns, judged by leave-one-out balanced accuracy."""

import numpy as np
from scipy.linalg import solve_triangular

from skewsvm.core.arrays import Floats
from skewsvm.core.compiler import compiled
from skewsvm.core.forms import Expansion, Form
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.method import KernelMethod, Seeded
from skewsvm.methods.base.settings import estimator, integer, number, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import COST_RATIO, resolve_cost_ratio
from skewsvm.methods.sampling.draws import draw_candidates

# A column with less than this share of its energy left repeats those already chosen.
_SPENT = 1e-10
_LEAST_SLACK = 1e-12
_TIE = 1e-12


@estimator
class OFSClassifier(Seeded, KernelMethod):
    """A few kernel terms, chosen one at a time by orthogonal forward selection (OFS).

    The model ``theta_0 + sum_j theta_j k(x, x_j)`` is fitted to the labels +1 and -1 by regularised
    orthogonal weighted least squares. Each step adds the term with the best leave-one-out balanced
    accuracy (the paper's "AUC", of a one-point ROC curve), which has a closed form.

    The formulas are recalled, and tested against refitting without each row. Our choices: all
    defaults, the constant term, the patience, the cap on candidates, and ties going to the lower
    leave-one-out squared error. It holds ``max_centers`` kernel columns, so the limit is 50,000
    rows.

    Parameters
    ----------
    cost_ratio : 'balanced' or float, default='balanced'
        A majority row's squared error counts 1, and a minority row's 1 over this. 'balanced' is
        n+ / n-, counted by weight.
    alpha : float, default=1e-3
        The ridge penalty on the coefficients of the orthogonalised columns.
    max_terms : int, default=50
        The most kernel terms.
    patience : int, default=3
        Stop after this many terms without a gain; the model is cut back to its best size.
    max_centers : int, default=1000
        The most rows that are candidates. Of more, a random sample is taken, half from each class.

    Attributes
    ----------
    support_ : ndarray
        The training rows that are centres, in the order chosen.
    selection_scores_ : ndarray
        The criterion after each kept term. It was maximised, so it overstates the accuracy.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    X. Hong, S. Chen and C. Harris, "A kernel-based two-class classifier for imbalanced data sets",
    IEEE Transactions on Neural Networks 18(1), 2007.

    Examples
    --------
    >>> from skewsvm import OFSClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> len(OFSClassifier().fit(X, y).support_)
    1
    """

    cost_ratio: float | str = setting("balanced", COST_RATIO)
    alpha: float = setting(1e-3, number(0))
    max_terms: int = setting(50, integer(1))
    patience: int = setting(3, integer(1))
    max_centers: int = setting(1000, integer(2))

    _max_rows = 50_000

    def _fit_binary(self, task: Task) -> Form:
        task.refuse_overflow()
        rho = 1 / resolve_cost_ratio(task, self.cost_ratio)
        candidates = draw_candidates(task, self.max_centers, task.rng)
        selection = _Selection(task, task.gram(candidates), rho, float(self.alpha))
        scores: list[float] = []
        size = 0
        while len(scores) < min(self.max_terms, size + self.patience):
            check_stop()
            if (score := selection.add_best()) is None:
                break
            scores.append(score)
            if size == 0 or score > scores[size - 1] + _TIE:
                size = len(scores)
        centres, theta = task.centres(candidates[selection.chosen[:size]]), selection.theta(size)
        task.report(support_=centres.sample_indices, selection_scores_=np.array(scores[:size]))
        return Expansion(centres, theta[1:], float(theta[0]))


class _Selection:
    """A weighted least-squares fit that grows by one orthogonal column at a time."""

    def __init__(self, task: Task, columns: Floats, rho: float, alpha: float) -> None:
        self.chosen: list[int] = []
        self._columns, self._y, self._alpha = np.ascontiguousarray(columns), task.y, alpha
        self._cost = task.weight * task.by_class(rho, 1.0)
        # Leaving out a row of weight k leaves out one of its k copies.
        self._one_copy = self._cost / np.maximum(task.weight, 1.0)
        self._share = task.weight * task.by_class(*(0.5 / total for total in task.totals))
        self._floors = _SPENT * np.einsum("ji,ji,i->j", columns, columns, self._cost)
        self._residual, self._slack = task.y.copy(), np.ones(len(task))
        self._gains: list[float] = []
        self._overlaps: list[Floats] = []
        self._accept(np.ones(len(task)))

    def _accept(self, column: Floats) -> None:
        self._newest = column.copy()
        shrunk = self._cost @ column**2 + self._alpha
        self._gains.append(float(self._cost @ (column * self._y) / shrunk))
        self._residual -= self._gains[-1] * column
        self._slack -= self._one_copy * column**2 / shrunk

    def add_best(self) -> float | None:
        """Add the best candidate and return its criterion; None if no candidate is usable."""
        rows = np.array([self._y, self._cost, self._one_copy, self._share])
        figures = np.zeros((3, len(self._columns)))
        fit = np.array([self._residual, self._slack, self._newest])
        _try_candidates(self._columns, self._floors, rows, fit, self._alpha, figures)
        overlaps, accuracy, error = figures
        self._overlaps.append(overlaps)
        if accuracy.max() < 0:
            return None
        best = int(np.where(accuracy >= accuracy.max() - _TIE, error, np.inf).argmin())
        self.chosen.append(best)
        self._floors[best] = np.inf
        self._accept(self._columns[best])
        return float(accuracy[best])

    def theta(self, size: int) -> Floats:
        """The constant and the coefficients of the first `size` kernel columns as they were."""
        triangle = np.zeros((size + 1, size + 1))
        triangle[:size, 1:] = np.array(self._overlaps)[:size, self.chosen[:size]]
        return np.asarray(solve_triangular(triangle, self._gains[: size + 1], unit_diagonal=True))


@compiled
def _try_candidates(
    columns: Floats, floors: Floats, rows: Floats, fit: Floats, alpha: float, figures: Floats
) -> None:
    """Make each column orthogonal to the newest term and judge it, while it is in the cache.

    `figures` gets each one's overlap with that term, its leave-one-out balanced accuracy (-1 if it
    cannot be used) and its leave-one-out squared error. `slack` is 1 minus a row's leverage.
    """
    y, cost, one_copy, share = rows[0], rows[1], rows[2], rows[3]
    residual, slack, newest = fit[0], fit[1], fit[2]
    weighted_newest, right, work = np.empty(y.size), np.empty(y.size), np.empty(y.size)
    for i in range(y.size):
        weighted_newest[i] = cost[i] * newest[i]
    newest_energy = np.dot(weighted_newest, newest)
    for j in range(len(columns)):
        column = columns[j]
        overlap = np.dot(column, weighted_newest) / newest_energy
        for i in range(y.size):
            column[i] -= overlap * newest[i]
            work[i] = cost[i] * column[i]
        figures[0, j], figures[1, j] = overlap, -1.0
        energy = np.dot(work, column)
        if energy <= floors[j]:
            continue
        inverse = 1.0 / (energy + alpha)
        gain = np.dot(work, y) * inverse
        unusable = 0
        for i in range(y.size):
            left = slack[i] - one_copy[i] * column[i] ** 2 * inverse
            miss = (residual[i] - gain * column[i]) / left
            unusable += left < _LEAST_SLACK
            right[i] = 1.0 if (y[i] > miss) == (y[i] > 0) else 0.0
            work[i] = miss * miss
        if unusable == 0:
            figures[1, j], figures[2, j] = np.dot(right, share), np.dot(work, cost)
