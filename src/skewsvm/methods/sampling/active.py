"""Active learning on the border."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import FLAG, NONE, estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import COST_RATIO, class_costs

_PATIENCE = {"margin": 10, "sv_count": 20}


@estimator
class ActiveSVC(Seeded, SVMMethod):
    """SVM that takes in, a few at a time, the unseen rows nearest its boundary, and stops early.

    The classes are better balanced near the boundary than in the whole data. Each row is the one
    with the smallest ``|f|`` in a small random pool, and each refit starts from the last solution.
    A distant group of minority rows can be missed unless ``exact=True``. The paper uses the online
    solver LASVM; the stop rules' constants, `growth` and the sweep are our choice.

    Parameters
    ----------
    n_initial : int, default=5
        Random rows of each class to start from.
    pool_size : int, default=59
        Rows in a pool. With 59, the pick is among the nearest 5% of all with 95% probability.
    growth : float, default=0.05
        A refit follows this share of the rows so far, each from its own pool; 0 means every row.
    stop : {'margin', 'sv_count'}, default='margin'
        'margin' takes only rows with ``|f| < 1`` and stops when pools keep holding none.
        'sv_count' takes every pick and stops when the number of support vectors stops rising.
    patience : int or None, default=None
        The fruitless picks in a row that end the search. None is 10, or 20 for 'sv_count'.
    max_samples : int or None, default=None
        A budget: take no further row once there are this many.
    sweep : bool, default=True
        At the end, take every unseen row inside the margin, until there is none.
    exact : bool, default=False
        Sweep up the misclassified rows too, which needs all labels. With ``cost_ratio=1`` and no
        budget, the model is then the plain SVM's.
    cost_ratio : 'balanced' or float, default='balanced'
        C- / C+. 'balanced' is n+ / n- among the rows taken so far (our choice). The paper's form
        is 1, which where the classes overlap finds as little of the minority as the plain SVM.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that the final SVM was fitted on, in the order in which they were taken.
    cost_ratio_ : float
        The ratio that the final SVM used.

    References
    ----------
    S. Ertekin, J. Huang, L. Bottou and C. L. Giles, "Learning on the border: active learning in
    imbalanced data classification", CIKM 2007.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from skewsvm import ActiveSVC
    >>> X, y = make_classification(1000, 4, weights=[0.9], flip_y=0, random_state=0)
    >>> len(ActiveSVC(random_state=0).fit(X, y).sample_indices_) < 500
    True
    """

    n_initial: int = setting(5, integer(1))
    pool_size: int = setting(59, integer(1))
    growth: float = setting(0.05, number(0, 1))
    stop: str = setting("margin", one_of(*_PATIENCE))
    patience: int | None = setting(None, NONE | integer(1))
    max_samples: int | None = setting(None, NONE | integer(2))
    sweep: bool = setting(True, FLAG)
    exact: bool = setting(False, FLAG)
    cost_ratio: float | str = setting("balanced", COST_RATIO)

    def _fit_binary(self, task: Task) -> Form:
        learner = _Learner(task, self.cost_ratio, self.max_samples or len(task))
        count = min(self.n_initial, learner.room // 2)
        classes = (task.positives, task.negatives)
        learner.take(np.concatenate([task.rng.permutation(rows)[:count] for rows in classes]))
        self._query(learner, task.rng)
        while (self.sweep or self.exact) and learner.room:
            unseen = np.flatnonzero(learner.unseen)
            scores = learner.scores(unseen)
            margins = task.y[unseen] * scores if self.exact else np.abs(scores)
            inside = np.flatnonzero(margins < 1 - task.tol)
            if not len(inside):
                break
            learner.take(unseen[inside[np.argsort(margins[inside], kind="stable")]])
        task.report(sample_indices_=task.sample_indices[learner.rows])
        return learner.fit.form

    def _query(self, learner: "_Learner", rng: np.random.Generator) -> None:
        idle, most, patience = 0, len(learner.fit.support), self.patience or _PATIENCE[self.stop]
        while idle < patience and learner.room:
            check_stop()
            count = max(1, int(self.growth * len(learner.rows)))
            picks, distances = self._pick(learner, count, rng)
            if self.stop == "margin":
                hits = np.flatnonzero(distances < 1 - learner.task.tol)
                idle = len(picks) - 1 - hits[-1] if len(hits) else idle + len(picks)
                learner.take(picks[hits])
            else:
                learner.take(picks)
                idle = 0 if len(learner.fit.support) > most else idle + len(picks)
                most = max(most, len(learner.fit.support))

    def _pick(
        self, learner: "_Learner", count: int, rng: np.random.Generator
    ) -> tuple[Indices, Floats]:
        """From each of `count` pools, the row nearest the boundary and its `|f|`.

        The pools share no row while the unseen rows last; the same row may then come twice.
        """
        unseen = np.flatnonzero(learner.unseen)
        size, wanted = min(self.pool_size, len(unseen)), self.pool_size * count
        drawn = rng.choice(unseen, min(wanted, len(unseen)), replace=False)
        distances = np.abs(learner.scores(drawn))
        starts = np.arange(count) * size
        if wanted > len(unseen):
            starts = rng.integers(len(unseen), size=count)
        pools = (starts[:, None] + np.arange(size)) % len(drawn)
        best = pools[np.arange(count), distances[pools].argmin(axis=1)]
        return drawn[best], distances[best]


class _Learner:
    """The rows taken so far, and the SVM on them."""

    def __init__(self, task: Task, cost_ratio: float | str, budget: int) -> None:
        self.task, self._cost_ratio, self.room = task, cost_ratio, min(budget, len(task))
        self.rows, self.unseen = np.zeros(0, np.intp), np.ones(len(task), bool)
        self._coef = np.zeros(len(task))

    def take(self, rows: Indices) -> None:
        """Add rows, as far as the budget allows, and refit from the last solution."""
        rows = np.array(list(dict.fromkeys(rows.tolist()))[: self.room], np.intp)
        if not len(rows):
            return
        self.rows, self.room = np.concatenate([self.rows, rows]), self.room - len(rows)
        self.unseen[rows] = False
        taken = self.task.subset(self.rows)
        self.fit = taken.solve(class_costs(taken, self._cost_ratio), start=self._coef[self.rows])
        self._coef[self.rows] = self.fit.coef

    def scores(self, rows: Indices) -> Floats:
        return self.task.sums(self._coef, rows) + self.fit.bias
