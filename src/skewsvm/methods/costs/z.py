"""z-SVM: the minority's coefficients are scaled after the fit."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import NONE, POSITIVE, estimator, integer, one_of, setting
from skewsvm.methods.base.task import Fit, Task

_GOLDEN = (5**0.5 - 1) / 2
_GOLDEN_WIDTH, _GOLDEN_STEPS = 1e-8, 100
_TIE = 1e-12


@estimator
class ZSVC(Seeded, SVMMethod):
    """z-SVM: a plain SVM whose minority coefficients are then multiplied by z.

    The score is ``z P(x) + N(x)``: P sums over the minority's support vectors, and N is the rest,
    bias included. z maximises the G-mean of the training rows. That is a step function of z, and
    examining every step is our choice; the paper, as we recall it, uses golden-section search. If
    the plain SVM separates the training rows, z is 1: use ``n_folds`` there.

    Parameters
    ----------
    z : {'exact', 'golden'} or float, default='exact'
        How to search for z, or its value. Golden-section search can miss the best step.
    n_folds : int or None, default=None
        Choose z on the out-of-fold scores of this many folds. Nothing else is random.

    Attributes
    ----------
    z_ : float
        The factor that was used.

    References
    ----------
    T. Imam, K. Ting and J. Kamruzzaman, "z-SVM: an SVM for improved classification of imbalanced
    data", Australian Joint Conference on Artificial Intelligence, 2006.

    Examples
    --------
    >>> from skewsvm import ZSVC
    >>> model = ZSVC(C=0.1).fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1])
    >>> model.z_ > 1, model.predict([[1], [6]])
    (True, array([0, 1]))
    """

    z: float | str = setting("exact", one_of("exact", "golden") | POSITIVE)
    n_folds: int | None = setting(None, NONE | integer(2))

    def _fit_binary(self, task: Task) -> Form:
        fit = task.solve()
        z = self._search(fit) if isinstance(self.z, str) else float(self.z)
        task.report(z_=z)
        return task.expansion(fit.coef * task.by_class(z, 1.0), fit.bias)

    def _search(self, fit: Fit) -> float:
        task = fit.task

        def fold_parts(train: Indices, test: Indices) -> Floats:
            return _parts(task.solve(np.bincount(train, minlength=len(task)) * 1.0), test)

        if self.n_folds is None:
            rows = np.arange(len(task))
            parts = _parts(fit, rows)
        else:
            rows, parts = task.held_out_values(self.n_folds, fold_parts)
        steps = GmeanSteps(parts[0], parts[1], task.y[rows] > 0, task.weight[rows])
        return steps.best() if self.z == "exact" else steps.golden_section()


def _parts(fit: Fit, rows: Indices) -> Floats:
    """P and N. N is the score less P, so rounding in P is only ever multiplied by z - 1."""
    minority_part = fit.task.sums(np.maximum(fit.coef, 0.0), rows)
    return np.array([minority_part, fit.scores[rows] - minority_part])


class GmeanSteps:
    """The G-mean of `z P + N > 0` for every z above 0: `values[k]` from `edges[k]` to the next."""

    def __init__(self, P: Floats, N: Floats, positive: Indices, weight: Floats) -> None:
        with np.errstate(all="ignore"):
            crossing = -N / P
        # A row that only a z near overflow would move is as good as fixed.
        moves = (crossing > 0) & (crossing < 1e100)
        cuts, step = np.unique(crossing[moves], return_inverse=True)
        flagged_at_first = np.where(N == 0, P > 0, N > 0)

        def flagged_share(members: Indices) -> Floats:
            share = weight * members / weight[members].sum()
            changes = np.bincount(step, (share * np.sign(P))[moves], len(cuts))
            return np.cumsum(np.append(share[flagged_at_first].sum(), changes))

        product = flagged_share(positive) * (1 - flagged_share(~positive))
        self.edges = np.append(0.0, cuts)
        self.values = np.sqrt(np.where(product > _TIE, product, 0.0))

    def at(self, z: float) -> float:
        return float(self.values[self.edges.searchsorted(z, "right") - 1])

    def best(self) -> float:
        """1 if no z does better; otherwise the middle of the best step nearest to 1."""
        best = self.values >= self.values.max() - _TIE
        low, high = self.edges[best], np.append(self.edges[1:], np.inf)[best]
        nearest = np.argmin(np.maximum(low - 1, 1 - high))
        if low[nearest] < 1 < high[nearest]:
            return 1.0
        if np.isinf(high[nearest]):
            return float(2 * low[nearest])
        return float(low[nearest] + high[nearest]) / 2

    def golden_section(self) -> float:
        """The best z that golden-section search meets, 1 included."""
        low, high, seen = 0.0, float(self.edges[-1]), {1.0: self.at(1.0)}
        for _ in range(_GOLDEN_STEPS):
            if high - low < _GOLDEN_WIDTH:
                break
            left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
            seen[left], seen[right] = self.at(left), self.at(right)
            low, high = (low, right) if seen[left] >= seen[right] else (left, high)
        return max(seen, key=seen.__getitem__)
