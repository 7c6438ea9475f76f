"""SMOTEBoost."""

from functools import partial

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form, stack_rows
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.ensembles.boosting import START, adaboost, boost, conclude, starting_costs
from skewsvm.methods.sampling.smote import Smote, UsesSmote


@estimator
class SMOTEBoostSVC(Seeded, SVMMethod, UsesSmote):
    """AdaBoost.M2 in which each SVM also sees fresh SMOTE rows, used for that round alone.

    Synthetic rows come from real ones only, and never count in a member's error. Our choices: they
    weigh what their parents did before boosting; the soft vote; the balanced start.

    Parameters
    ----------
    n_estimators : int, default=20
        The most rounds.
    amount : float, default=1.0
        Synthetic rows per minority row, in each round.
    voting : {'hard', 'soft'}, default='hard'
        A member's support for the minority is 0 or 1, or 1 / (1 + exp(-2 f)).
    start : {'balanced', 'uniform'}, default='balanced'
        Equal total weights for the classes, or equal weights for the rows. The original is
        'uniform', which aims at accuracy and so misses many more minority rows.

    Attributes
    ----------
    n_estimators_ : int
        The rounds that were really used.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        Each member's vote weight, from its error on the real rows.

    References
    ----------
    N. Chawla, A. Lazarevic, L. Hall and K. Bowyer, "SMOTEBoost: improving prediction of the
    minority class in boosting", PKDD 2003.

    Examples
    --------
    >>> from skewsvm import SMOTEBoostSVC
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> SMOTEBoostSVC(k_neighbors=1, random_state=0).fit(X, y).n_estimators_
    1
    """

    n_estimators: int = setting(20, integer(1))
    amount: float = setting(1.0, number(0))
    voting: str = setting("hard", one_of("hard", "soft"))
    start: str = setting("balanced", START)

    def _fit_binary(self, task: Task) -> Form:
        real, size = len(task), round(self.amount * len(task.positives))
        pool = task.adopt(task.once("smote", lambda rng: self._with_batches(task, size, rng)))
        batches = iter(np.arange(real, len(pool)).reshape(self.n_estimators, size))
        guess = None

        def learn(cost: Floats) -> Fit:
            nonlocal guess
            part = pool.subset(np.concatenate([np.arange(real), next(batches)]))
            fit = part.solve(np.concatenate([cost, np.ones(size)]), start=guess)
            guess = fit.coef
            return fit

        soft = self.voting == "soft"
        start = starting_costs(task, self.start)
        rounds = boost(task, learn, self.n_estimators, partial(adaboost, soft=soft), start=start)
        return conclude(task, rounds, soft)

    def _with_batches(self, task: Task, size: int, rng: np.random.Generator) -> Task:
        """Every round's synthetic rows at once, so that all rounds share one kernel store."""
        smote = Smote(task, self.k_neighbors)
        total = size * task.totals[0] / len(task.positives)
        batches = [smote.draw(size, rng, total) for _ in range(self.n_estimators)]
        rows, weights = zip(*batches, strict=True)
        return task.with_synthetic(stack_rows(rows), np.concatenate(weights))
