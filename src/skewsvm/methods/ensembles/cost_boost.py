"""Boosting of cost-sensitive SVMs, cut to the length with the best G-mean."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.errors import TooFewRows
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import (
    FLAG,
    FRACTION,
    NONE,
    estimator,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import CostRatio, class_costs
from skewsvm.methods.ensembles.boosting import (
    Round,
    Step,
    adaboost,
    boost,
    conclude,
    reweighted_svm,
)
from skewsvm.methods.ensembles.vote import ballot
from skewsvm.metrics.counts import confusion

_FEWEST_VALIDATION_ROWS = 5


@estimator
class CostBoostSVC(Seeded, SVMMethod, CostRatio):
    """Damped AdaBoost of SVMs with different error costs; keeps the best number of rounds.

    The damping and the choice of length by G-mean are recalled from the paper. Reweighting rather
    than resampling, the validation split, the refit and the defaults are our choice.

    Parameters
    ----------
    n_estimators : int, default=20
        The most rounds.
    learning_rate : float, default=0.5
        The damping factor; 1 is AdaBoost's step.
    error : {'plain', 'cost'}, default='plain'
        Whether a member's error also counts the class costs.
    validation_fraction : float or None, default=0.2
        The share of rows that are set aside to choose the length. With None, the training
        rows choose; they do so too, with a warning, if under five minority rows would be set aside.
    refit : bool, default=True
        Once the length is chosen, boost again on all the rows. False keeps the members that were
        validated, which have not seen the rows set aside.

    Attributes
    ----------
    n_estimators_ : int
        The rounds that were kept.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        Each member's vote weight, `learning_rate` * ln((1 - e) / e) / 2 for its error e.
    cost_ratio_ : float
        The ratio that was used.
    validation_gmeans_ : ndarray
        The vote's G-mean after each round that was run.
    validation_indices_ : ndarray
        The rows on which it was measured.

    References
    ----------
    B. Wang and N. Japkowicz, "Boosting support vector machines for imbalanced data sets",
    Knowledge and Information Systems 25, 2010.

    Examples
    --------
    >>> from skewsvm import CostBoostSVC
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> CostBoostSVC(validation_fraction=None).fit(X, y).validation_gmeans_.tolist()
    [1.0]
    """

    n_estimators: int = setting(20, integer(1))
    learning_rate: float = setting(0.5, FRACTION)
    error: str = setting("plain", one_of("plain", "cost"))
    validation_fraction: float | None = setting(0.2, NONE | number(0, 0.5, above=True))
    refit: bool = setting(True, FLAG)

    def _fit_binary(self, task: Task) -> Form:
        train, validation = self._split(task)
        rounds = self._boost(task.subset(train), self.n_estimators)
        gmeans = _gmeans_by_length(task, rounds, train, validation)
        task.report(validation_gmeans_=gmeans, validation_indices_=task.sample_indices[validation])
        length = int(np.argmax(gmeans)) + 1
        if self.refit and len(train) < len(task):
            return conclude(task, self._boost(task, length))
        return conclude(task, rounds[:length])

    def _boost(self, task: Task, length: int) -> list[Round]:
        costs = class_costs(task, self.cost_ratio)

        def rule(task: Task, shares: Floats, scores: Floats) -> Step | None:
            if self.error == "cost":
                shares = shares * costs / (shares @ costs)
            return adaboost(task, shares, scores, rate=self.learning_rate)

        return boost(task, reweighted_svm(task, costs), length, rule)

    def _split(self, task: Task) -> tuple[Indices, Indices]:
        if self.validation_fraction is not None:
            with suppress(TooFewRows):
                train, validation = task.holdout(self.validation_fraction)
                if (task.y[validation] > 0).sum() >= _FEWEST_VALIDATION_ROWS:
                    return train, validation
            task.note(
                f"{task.method} cannot set aside {_FEWEST_VALIDATION_ROWS} of the "
                f"{len(task.positives)} rows of class {task.labels[0]!r}, so it chooses the "
                "number of rounds on the training rows."
            )
        return np.arange(len(task)), np.arange(len(task))


def _gmeans_by_length(task: Task, rounds: Sequence[Round], train: Indices, at: Indices) -> Floats:
    coef, votes, gmeans = np.zeros(len(task)), np.zeros(len(at)), []
    for fit, yes, no in rounds:
        coef[train] = fit.coef
        votes += ballot(task.sums(coef, at) + fit.bias, yes, no)
        gmeans.append(confusion(task.y[at] > 0, votes > 0, task.weight[at]).gmean)
    return np.array(gmeans)
