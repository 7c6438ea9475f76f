"""RareBoost-1."""

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import SVMMethod
from skewsvm.methods.base.settings import estimator, integer, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.ensembles.boosting import (
    START,
    Step,
    boost,
    conclude,
    least_error,
    reweighted_svm,
    starting_costs,
)
from skewsvm.methods.ensembles.vote import ballot
from skewsvm.metrics.counts import confusion

_NEGLIGIBLE_VOTE = 1e-6


@estimator
class RareBoostSVC(SVMMethod):
    """Boosting in which a member has one vote weight for "minority" and another for "majority".

    They are ln(TP / FP) / 2 and ln(TN / FN) / 2, in boosting weights. Our choices: 1 / (2 n) is
    added to each cell, a negative weight is kept, and the balanced start.

    Parameters
    ----------
    n_estimators : int, default=20
        The most rounds.
    start : {'balanced', 'uniform'}, default='balanced'
        Equal total weights for the classes, or equal weights for the rows. The original is
        'uniform', which aims at accuracy and so misses many more minority rows.

    Attributes
    ----------
    n_estimators_ : int
        The rounds that were really used.
    estimator_weights_ : ndarray of shape (n_estimators_, 2)
        Each member's weight when it votes for the minority, and when for the majority.

    References
    ----------
    M. Joshi, V. Kumar and R. C. Agarwal, "Evaluating boosting algorithms to classify rare classes:
    comparison and improvements", ICDM 2001.

    Examples
    --------
    >>> from skewsvm import RareBoostSVC
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> RareBoostSVC(start="uniform").fit(X, y).estimator_weights_.round(2).tolist()
    [[0.8, 1.1]]
    """

    n_estimators: int = setting(20, integer(1))
    start: str = setting("balanced", START)

    def _fit_binary(self, task: Task) -> Form:
        start = starting_costs(task, self.start)
        rounds = boost(task, reweighted_svm(task), self.n_estimators, _rareboost, start=start)
        vote = conclude(task, rounds)
        task.report(estimator_weights_=np.column_stack([vote.yes, vote.no]))
        return vote


def _rareboost(task: Task, shares: Floats, scores: Floats) -> Step | None:
    cells, smoothing = confusion(task.y > 0, scores > 0, shares), least_error(task)
    yes = float(np.log((cells.tp + smoothing) / (cells.fp + smoothing))) / 2
    no = float(np.log((cells.tn + smoothing) / (cells.fn + smoothing))) / 2
    if max(abs(yes), abs(no)) < _NEGLIGIBLE_VOTE:
        return None
    factor = np.exp(-task.y * ballot(scores, yes, no))
    return Step(yes, no, factor, is_last=np.array_equal(scores > 0, task.y > 0))
