"""The approximate SVM, for more rows than the exact solver can afford."""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import Form
from skewsvm.methods.base import SVMMethod
from skewsvm.methods.settings import estimator, integer, one_of, seed_setting, setting
from skewsvm.methods.task import Task

# The sample's size in each round, as a share of the last.
_ROUNDS = (0.25, 0.5, 1.0)
# A row's chance falls by e**-4 for each margin that it lies outside, but never to nothing.
_DECAY, _FURTHEST = 4.0, 5.0


@estimator
class ApproximateSVC(SVMMethod):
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
    class_weight : 'balanced' or None, default=None
        'balanced' gives both classes the same total cost, as in ``SVC``.
    {shared}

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

    n_landmarks: int = setting(20_000, integer(100))
    class_weight: str | None = setting(None, one_of(None, "balanced"))
    random_state: Any = seed_setting()

    def _fit_binary(self, task: Task) -> Form:
        cost = np.ones(len(task))
        if self.class_weight == "balanced":
            cost = task.by_class(*(sum(task.totals) / (2 * total) for total in task.totals))
        # One draw a row serves every round, so a round mostly keeps the last one's landmarks.
        lot, importance, fit = task.rng.random(len(task)), task.weight, None
        for share in _ROUNDS if len(task) > self.n_landmarks else _ROUNDS[-1:]:
            if fit is not None:
                outside = np.clip(task.y * fit.scores - 1.0, 0.0, _FURTHEST)
                importance = task.weight * np.exp(-_DECAY * outside)
            chance = _chances_by_class(task, importance, share * self.n_landmarks)
            drawn = lot < chance
            fit = task.solve(drawn * cost / chance, start=None if fit is None else fit.coef)
        assert fit is not None
        task.report(landmark_indices_=task.names[drawn])
        return fit.form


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
