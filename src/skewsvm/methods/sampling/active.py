"""Active learning on the border."""

from dataclasses import replace

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.solver import feasible_start
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import FLAG, NONE, estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.costs.dec import COST_RATIO, resolve_cost_ratio

_PATIENCE = {"margin": 10, "sv_count": 20}
# From here on, kernel values take longer than keeping track of what has changed.
_MANY_SUPPORT_VECTORS = 1000
# The rows of a pool that are then scored afresh, and the growth that outdates the others' scores.
_SHORTLIST, _STALE_GROWTH = 4, 2
_ROUGH_TOL = 0.03
_ROUNDING = 1e-13


@estimator
class ActiveSVC(Seeded, SVMMethod):
    """SVM that takes in, a few at a time, the unseen rows nearest its boundary, and stops early.

    The classes are better balanced near the boundary than in the whole data. Each row is the one
    with the smallest ``|f|`` in a small random pool, and each refit starts from the last solution.
    A distant group of minority rows can be missed unless ``exact=True``. The paper uses the online
    solver LASVM; the stop rules' constants, `growth` and the sweep are our choice.

    So are two short cuts from 1,000 support vectors on. Refits are rough until the last pool. And
    where the pools have held as many rows as the data, only the four rows of a pool that were
    nearest when all were last scored are scored again. The sweep takes neither short cut.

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
        learner.finish()
        if self.sweep or self.exact:
            self._sweep(learner)
        task.report(sample_indices_=task.sample_indices[learner.rows])
        return learner.form()

    def _query(self, learner: "_Learner", rng: np.random.Generator) -> None:
        idle, most, patience = 0, learner.n_support, self.patience or _PATIENCE[self.stop]
        while idle < patience and learner.room:
            check_stop()
            count = max(1, int(self.growth * len(learner.rows)))
            picks, distances = learner.nearest(self._pools(learner, count, rng))
            if self.stop == "margin":
                hits = np.flatnonzero(distances < 1 - learner.task.tol)
                idle = len(picks) - 1 - hits[-1] if len(hits) else idle + len(picks)
                learner.take(picks[hits], roughly=True)
            else:
                learner.take(picks, roughly=True)
                idle = 0 if learner.n_support > most else idle + len(picks)
                most = max(most, learner.n_support)

    def _pools(self, learner: "_Learner", count: int, rng: np.random.Generator) -> Indices:
        """`count` random pools, which share no row while the unseen rows last."""
        unseen = np.flatnonzero(learner.unseen)
        size, wanted = min(self.pool_size, len(unseen)), self.pool_size * count
        drawn = rng.choice(unseen, min(wanted, len(unseen)), replace=False)
        starts = np.arange(count) * size
        if wanted > len(unseen):
            starts = rng.integers(len(unseen), size=count)
        return np.asarray(drawn[(starts[:, None] + np.arange(size)) % len(drawn)])

    def _sweep(self, learner: "_Learner") -> None:
        while learner.room:
            unseen, scores = learner.score_unseen()
            margins = learner.task.y[unseen] * scores if self.exact else np.abs(scores)
            inside = np.flatnonzero(margins < 1 - learner.task.tol)
            if not len(inside):
                break
            learner.take(unseen[inside[np.argsort(margins[inside], kind="stable")]])


class _Learner:
    """The rows taken so far, the SVM on them, and the last scores of the other rows."""

    def __init__(self, task: Task, cost_ratio: float | str, budget: int) -> None:
        self.task, self._cost_ratio, self.room = task, cost_ratio, min(budget, len(task))
        self.rows, self.unseen = np.zeros(0, np.intp), np.ones(len(task), bool)
        self.n_support, self._coef, self._bias = 0, np.zeros(len(task)), 0.0
        self._ratio, self._taken_sums, self._is_rough = 1.0, np.zeros(0), False
        # As of the last `score_unseen`. The classes are apart, since a new ratio scales only one.
        self._last_coef, self._last_sums = np.zeros((2, 2, len(task)))
        self._last_distance, self._last_taken = np.zeros(len(task)), 0

    @property
    def _is_large(self) -> bool:
        return self.n_support >= _MANY_SUPPORT_VECTORS

    def form(self) -> Form:
        return self.task.subset(self.rows).expansion(self._coef[self.rows], self._bias)

    def nearest(self, pools: Indices) -> tuple[Indices, Floats]:
        """From each pool, the row nearest the boundary and its `|f|`."""
        # Scoring every row pays once the pools so far have held as many.
        if self._is_large and pools.shape[1] * len(self.rows) >= len(self.task):
            if len(self.rows) >= _STALE_GROWTH * self._last_taken:
                self.score_unseen()
            order = np.argsort(self._last_distance[pools], axis=1, kind="stable")
            pools = np.take_along_axis(pools, order[:, :_SHORTLIST], axis=1)
        rows, places = np.unique(pools, return_inverse=True)
        distances = np.abs(self.task.sums(self._coef, rows) + self._bias)
        distances = distances[places].reshape(pools.shape)
        return pools[np.arange(len(pools)), distances.argmin(axis=1)], distances.min(axis=1)

    def score_unseen(self) -> tuple[Indices, Floats]:
        """The unseen rows and their scores."""
        unseen = np.flatnonzero(self.unseen)
        for sign, last, sums in zip((1, -1), self._last_coef, self._last_sums, strict=True):
            coef = self._coef * (self.task.y == sign)
            sums[unseen] = _updated_sums(self.task, coef, unseen, last, sums[unseen])
            last[:] = coef
        scores = self._last_sums[:, unseen].sum(axis=0) + self._bias
        self._last_distance[unseen], self._last_taken = np.abs(scores), len(self.rows)
        return unseen, scores

    def take(self, rows: Indices, *, roughly: bool = False) -> None:
        """Add rows, as far as the budget allows, and refit from the last solution."""
        rows = np.array(list(dict.fromkeys(rows.tolist()))[: self.room], np.intp)
        if len(rows):
            self.rows, self.room = np.concatenate([self.rows, rows]), self.room - len(rows)
            self.unseen[rows] = False
            self._refit(roughly and self._is_large)

    def finish(self) -> None:
        """Solve to the full tolerance, if the last refit did not."""
        if self._is_rough:
            self._refit(False)

    def _refit(self, roughly: bool) -> None:
        taken, last = self.task.subset(self.rows), self._coef[self.rows]
        ratio = resolve_cost_ratio(taken, self._cost_ratio)
        bound = taken.C * (taken.weight * taken.by_class(1.0, ratio)) * taken.y
        lower, upper = np.minimum(bound, 0.0), np.maximum(bound, 0.0)
        if self._is_large:
            # Majority rows that were at their bound stay there, as it moves with the ratio.
            start = feasible_start(last * taken.by_class(1.0, ratio / self._ratio), lower, upper)
            added = self.task.sums(self._coef, self.rows[len(self._taken_sums) :])
            sums = np.concatenate([self._taken_sums, added])
            sums = _updated_sums(taken, start, np.arange(len(taken)), last, sums)
        else:
            start, sums = feasible_start(last, lower, upper), None
        if roughly:
            taken = replace(taken, tol=max(taken.tol, _ROUGH_TOL))
        solution = taken.solve_dual(slice(None), taken.y, lower, upper, start, sums)
        self._coef[self.rows], self._bias = solution.coef, solution.bias
        self.n_support, self._is_rough = int(np.count_nonzero(solution.coef)), roughly
        self._ratio, self._taken_sums = ratio, solution.scores - solution.bias


def _updated_sums(task: Task, coef: Floats, at: Indices, last: Floats, last_sums: Floats) -> Floats:
    """`task.sums(coef, at)`, given the same for the coefficients `last`.

    Most coefficients rest on a bound, and change by one factor. Only the others need kernel values.
    """
    used = np.flatnonzero(last)
    factor = float(np.median(coef[used] / last[used])) if len(used) else 0.0
    change = coef - factor * last
    change[np.abs(change) <= _ROUNDING * np.abs(coef)] = 0.0
    if np.count_nonzero(change) >= np.count_nonzero(coef):
        return task.sums(coef, at)
    return factor * last_sums + task.sums(change, at)
