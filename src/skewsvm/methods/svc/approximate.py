"""The approximate SVM, for more rows than the exact solver can afford."""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded
from skewsvm.methods.base.settings import estimator, integer, setting
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.svc.class_weights import ClassWeighted

LANDMARKS = 20_000
# The sample's size in each round, as a share of the last.
_ROUNDS = (0.25, 0.5, 1.0)


@estimator
class ApproximateSVC(Seeded, ClassWeighted):
    """SVM on a bounded set of landmark rows; time and memory are linear in the rows.

    Only rows on or inside the margin shape an SVM. Each of three rounds scores every row with the
    model so far, draws landmarks by their nearness to the margin, and solves the SVM on those. A
    landmark's cost is divided by its chance of being drawn, so the objective is an unbiased
    estimate of the whole one. The rare class may take half of the landmarks, so it is kept whole
    wherever it fits. If all rows near the margin fit, the result is close to exact. The scheme and
    its constants are our own.

    Parameters
    ----------
    n_landmarks : int, default=20000
        About how many rows the last round solves on. With no more rows than this, the fit is exact.

    Attributes
    ----------
    landmark_indices_ : ndarray
        The training rows of the last round.
    converged_ : bool

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skewsvm import ApproximateSVC
    >>> X, y = make_moons((5000, 100), noise=0.1, random_state=0)
    >>> model = ApproximateSVC(n_landmarks=500, class_weight="balanced", random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.98
    True
    """

    n_landmarks: int = setting(LANDMARKS, integer(100))

    def _fit_binary(self, task: Task) -> Form:
        fit, landmarks = solve_on_landmarks(task, self._class_costs(task), self.n_landmarks)
        task.report(landmark_indices_=task.sample_indices[landmarks])
        return fit.form


def approximating(exact: Any, class_weight: Any) -> ApproximateSVC:
    """An ApproximateSVC with these class weights, and all the settings that it shares."""
    model, given = ApproximateSVC(), exact.get_params(deep=False)
    shared = {name: given[name] for name in given.keys() & model.get_params().keys()}
    return model.set_params(**{**shared, "class_weight": class_weight})


def solve_on_landmarks(
    task: Task, cost: Floats, n_landmarks: int = LANDMARKS
) -> tuple[Fit, Indices]:
    """An approximation of `task.solve(cost)`, and the rows of its last round."""
    if len(task) <= n_landmarks:
        return task.solve(cost), np.arange(len(task))
    # One draw a row serves every round, so a round mostly keeps the last one's landmarks.
    lot, importance, start = task.rng.random(len(task)), task.weight, None
    for share in _ROUNDS:
        chance = _chances_by_class(task, importance, share * n_landmarks)
        drawn = lot < chance
        fit = task.solve(drawn * cost / chance, start=start)
        if share < 1:
            importance, start = task.weight * _nearness(task, task.y * fit.scores), fit.coef
    return fit, np.flatnonzero(drawn)


def _nearness(task: Task, margins: Floats) -> Floats:
    """1 for rows up to the margin, then falling with the cube of a row's rank in its class.

    Ranks, since scores have no usable scale: most of a class may lie just outside the margin.
    """
    nearness = np.empty(len(task))
    for rows in (task.positives, task.negatives):
        inside = max(1, int(np.count_nonzero(margins[rows] <= 1.0 + task.tol)))
        ranks = np.arange(1.0, len(rows) + 1)
        nearness[rows[np.argsort(margins[rows], kind="stable")]] = (
            np.minimum(1, inside / ranks) ** 3
        )
    return nearness


def _chances_by_class(task: Task, importance: Floats, size: float) -> Floats:
    """Each class gets half of the sample, or what the other leaves over."""
    chance = np.empty(len(task))
    few, many = sorted((task.positives, task.negatives), key=len)
    for_few = min(len(few), size / 2)
    chance[few] = inclusion_chances(importance[few], for_few)
    chance[many] = inclusion_chances(importance[many], size - for_few)
    return chance


def inclusion_chances(importance: Floats, size: float) -> Floats:
    """Chances that sum to `size`, in proportion to importance except where they would pass 1."""
    if len(importance) <= size:
        return np.ones(len(importance))
    rising = np.sort(importance)
    # If all but the k least important rows are certain, those k share what is left of the size.
    left = size - np.arange(len(rising))[::-1]
    scale = left / np.cumsum(rising)
    uncertain = np.flatnonzero((left > 0) & (scale * rising <= 1.0 + 1e-12))[-1]
    return np.asarray(np.minimum(1.0, scale[uncertain] * importance))
