"""Class boundary alignment, and the adaptive conformal transformation that it grew from."""

from typing import Any

import numpy as np

from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.methods.base.settings import POSITIVE, Rule, estimator, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.kernel_shaping.conformal import (
    Bumps,
    ConformalMethod,
    local_widths,
    squared_distances,
)

_PAIR = Rule(
    lambda pair: (
        isinstance(pair, tuple | list) and len(pair) == 2 and all(map(POSITIVE.allows, pair))
    ),
    "a pair of numbers above 0",
)


@estimator
class ClassBoundarySVC(ConformalMethod):
    """Class boundary alignment (CBA): magnifies the kernel round the minority's support vectors.

    After a first fit, ``D(x) = sum_k exp(-distance(x, x_k) / (eta * tau_k^2))`` over the support
    vectors, and the SVM is fitted again under ``D(x) D(z) k(x, z)``. ``tau_k^2`` is the mean
    squared distance from x_k to the nearer support vectors of the other class.

    The values of eta and the loop are recalled, not checked against the papers. Our choices: class
    costs, distances in feature space, D scaled to a mean square of 1, and one round. A precomputed
    kernel needs a constant diagonal.

    Parameters
    ----------
    eta : {'cba', 'act'} or pair of floats, default='cba'
        Factors on the widths of the minority's and the majority's bumps. 'cba' is
        (SV- / SV+, SV+ / SV-), the ratios of the support vector counts. 'act' is (1, 1): the
        adaptive conformal transformation, which treats the classes alike.
    distance : {'feature', 'l1'}, default='feature'
        'feature' is the squared distance in feature space, which has the units of tau^2. 'l1' is
        the original's distance between rows, meant for the Laplacian kernel and few columns.

    Attributes
    ----------
    n_rounds_ : int
        The rounds that were run.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    G. Wu and E. Chang, "Adaptive feature-space conformal transformation for imbalanced-data
    learning", ICML 2003, and "Class-boundary alignment for imbalanced dataset learning", ICML
    Workshop on Learning from Imbalanced Data Sets, 2003.

    Examples
    --------
    >>> from skewsvm import ClassBoundarySVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> ClassBoundarySVC().fit(X, y).predict([[2], [8]])
    array([0, 1])
    """

    eta: Any = setting("cba", one_of("cba", "act") | _PAIR)
    distance: str = setting("feature", one_of("feature", "l1"))

    def _fit_binary(self, task: Task) -> Form:
        if self.distance == "l1":
            _ = task.X  # refuses a kernel without vectors before any work is done
        return super()._fit_binary(task)

    def _place_bumps(self, support: Task) -> Bumps:
        own, widths = support.diagonal(), np.empty(len(support))
        sides = (support.positives, support.negatives)
        for rows, others, eta in zip(sides, sides[::-1], self._etas(support), strict=True):
            for part in batches(len(rows), len(others)):
                distances = squared_distances(support, rows[part], others, own)
                widths[rows[part]] = eta * local_widths(distances, support.weight[others])
        ends = np.arange(len(support))[:, None]
        return Bumps(ends, (1.0,), own, widths, support.weight, self.distance == "l1")

    def _etas(self, support: Task) -> tuple[float, ...]:
        if not isinstance(self.eta, str):
            return tuple(self.eta)
        return (1.0 / support.ratio, support.ratio) if self.eta == "cba" else (1.0, 1.0)
