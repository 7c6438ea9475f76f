"""Kernel boundary alignment."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.kernels import batches
from skewsvm.methods.base.settings import estimator, number, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.kernel_shaping.conformal import (
    Bumps,
    ConformalMethod,
    local_widths,
    squared_distances,
)


@estimator
class KernelBoundarySVC(ConformalMethod):
    """Kernel boundary alignment (KBA): magnifies the kernel where the boundary ought to be.

    After a first fit, the ideal boundary is marked by the points ``(1 - beta) phi(p) + beta
    phi(q)``, p being a minority support vector and q a majority one. D is the mean of bumps on
    these points, and the SVM is fitted again under ``D(x) D(z) k(x, z)``. Only kernel values are
    used, so the rows may be sequences or graphs. A precomputed kernel needs a constant diagonal.

    The steps are recalled, not checked against the paper. Our choices: class costs, pairing each
    support vector with its nearest of the other class, the bumps' widths, D scaled to a mean
    square of 1, one round, and beta as a setting to tune.

    Parameters
    ----------
    beta : float, default=0.5
        From 0.5, half way between the two, to 1, on the majority support vector.

    Attributes
    ----------
    n_rounds_ : int
        The rounds that were run.
    cost_ratio_ : float
        The ratio that was used.

    References
    ----------
    G. Wu and E. Chang, "KBA: kernel boundary alignment considering imbalanced data distribution",
    IEEE Transactions on Knowledge and Data Engineering 17(6), 2005.

    Examples
    --------
    >>> from skewsvm import KernelBoundarySVC
    >>> def shared_letters(these, those):
    ...     return [[len(set(a) & set(b)) for b in those] for a in these]
    >>> words, y = ["abc", "abd", "acd", "bcd", "xyz", "axy"], [0, 0, 0, 0, 1, 1]
    >>> KernelBoundarySVC(kernel=shared_letters).fit(words, y).predict(["cab", "zyx"])
    array([0, 1])
    """

    beta: float = setting(0.5, number(0.5, 1))

    def _place_bumps(self, support: Task) -> Bumps:
        own, beta, everyone = support.diagonal(), float(self.beta), np.arange(len(support))
        pairs, gaps, heights = _nearest_pairs(support, own)
        shortening = beta * (1 - beta) * gaps
        widths = np.empty(len(pairs))
        for part in batches(len(pairs), 8 * len(support)):
            minority, which = np.unique(pairs[part, 0], return_inverse=True)
            distances = ((1 - beta) * squared_distances(support, minority, everyone, own))[which]
            distances += beta * squared_distances(support, pairs[part, 1], everyone, own)
            distances -= shortening[part, None]
            widths[part] = local_widths(np.maximum(distances, 0.0, out=distances), support.weight)
        norms = own[pairs] @ [1 - beta, beta] - shortening
        return Bumps(pairs, (1 - beta, beta), norms, widths, heights)


def _nearest_pairs(support: Task, own: Floats) -> tuple[Indices, Floats, Floats]:
    """Distinct (minority, majority) pairs, their squared distances, and how often each counts."""
    count = len(support)
    rows, partner, gaps = np.arange(count), np.empty(count, np.intp), np.empty(count)
    sides = (support.positives, support.negatives)
    for side, others in (sides, sides[::-1]):
        for part in batches(len(side), len(others)):
            distances = squared_distances(support, side[part], others, own)
            partner[side[part]] = others[distances.argmin(axis=1)]
            gaps[side[part]] = distances.min(axis=1)
    mutual, minority = partner[partner] == rows, support.y > 0
    # Two rows that choose each other are one pair; their further copies each make another.
    weight = support.weight
    heights = weight + mutual * (weight[partner] - np.minimum(weight, weight[partner]).clip(max=1))
    pairs = np.where(minority, [rows, partner], [partner, rows]).T
    kept = minority | ~mutual
    return pairs[kept], gaps[kept], heights[kept]
