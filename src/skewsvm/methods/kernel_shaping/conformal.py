"""CBA and KBA, which share one loop: fit, magnify the kernel near the boundary, fit again."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError, TooFewRows
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import (
    NONE,
    POSITIVE,
    Rule,
    estimator,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.costs.dec import CostRatio, class_costs
from skewsvm.methods.kernel_shaping.stretch import Stretch, StretchedExpansion, StretchedStore
from skewsvm.metrics.counts import confusion

_NARROWEST = 1e-12
_ROUNDING = 1e-12


class Bumps(NamedTuple):
    """Bump b is at `sum_j shares[j] phi(support[ends[b, j]])`, with squared length `norms[b]`."""

    ends: Indices
    shares: tuple[float, ...]
    norms: Floats
    widths: Floats
    heights: Floats
    by_l1: bool = False


class _Round(NamedTuple):
    stretches: tuple[Stretch, ...]
    scale: Floats
    fit: Fit


def squared_distances(task: Task, rows: Indices, columns: Indices, own: Floats) -> Floats:
    """In feature space; `own` is the task's diagonal. An indefinite kernel's are clipped at 0."""
    check_stop()
    distances = -2.0 * task.gram(rows, columns)
    distances += own[columns]
    distances += own[rows, None]
    return np.maximum(distances, 0.0, out=distances)


def local_widths(distances: Floats, weight: Floats) -> Floats:
    """For each row, the weighted mean of its distances in the lower half of their range."""
    middle = (distances.min(axis=1) + distances.max(axis=1)) / 2
    near = (distances <= middle[:, None]).astype(float)
    total = near @ weight
    near *= distances
    return np.asarray(near @ weight / total)


@estimator
class ConformalMethod(Seeded, SVMMethod, CostRatio):
    """An SVM under D(x) D(z) k(x, z). A subclass says where the bumps that make up D are."""

    max_rounds: int = setting(
        1, integer(0), "int\nThe most rounds of reshaping and refitting. 0 leaves the kernel alone."
    )
    validation_fraction: float | None = setting(
        0.2,
        NONE | number(0, 0.5, above=True),
        "float or None\nWith more than one round, the share of rows whose G-mean picks the number "
        "of rounds, 0 included; all rows are then refitted. None runs every round.",
    )
    min_gain: float = setting(
        1e-3, number(0), "float\nA round must raise the held-out G-mean by this much."
    )

    @abstractmethod
    def _place_bumps(self, support: Task) -> Bumps:
        """`support` holds the support vectors, under the kernel of the last fit."""

    def _fit_binary(self, task: Task) -> Form:
        task.refuse_overflow()
        own = _own_similarity(task) if self.max_rounds else 0.0
        count = self._count_rounds(task)
        stretches, scale, fit = next(islice(self._rounds(task, np.ones(len(task))), count, None))
        task.report(n_rounds_=count)
        if not stretches:
            return fit.form
        return StretchedExpansion(stretches, task.expansion(fit.coef * scale, 0.0), fit.bias, own)

    def _count_rounds(self, task: Task) -> int:
        if self.max_rounds <= 1 or self.validation_fraction is None:
            return int(self.max_rounds)
        try:
            train, test = task.holdout(self.validation_fraction)
        except TooFewRows:
            task.note(f"{task.method} has too few rows to set some aside, so it runs one round.")
            return 1
        in_training = np.bincount(train, minlength=len(task))
        best = -np.inf
        for count, state in enumerate(self._rounds(task, in_training)):
            flagged = state.fit.scores[test] > 0
            gmean = float(confusion(task.y[test] > 0, flagged, task.weight[test]).gmean)
            if gmean < best + self.min_gain:
                return count - 1
            if count == self.max_rounds:
                break
            best = gmean
        return count

    def _rounds(self, task: Task, in_training: Floats) -> Iterator[_Round]:
        """The state after 0, 1, 2... rounds. Rows not in training are scored but shape nothing."""
        weight = task.weight * in_training
        cost = class_costs(replace(task, weight=weight), self.cost_ratio) * in_training
        state = _Round((), np.ones(len(task)), task.solve(cost))
        while True:
            yield state
            support, copies = _support(task, state.fit.coef, cost)
            if len(support) == 0:  # the solver was stopped before its first step
                continue
            bumps = self._place_bumps(state.fit.task.subset(support, copies))
            stretch = _as_stretch(task, support, state.scale, bumps)
            factor = _factors(task, support, state.scale, stretch)
            # Left as it is, the size of D would be a hidden change of C.
            size = np.sqrt(np.average(factor**2, weights=weight))
            scale = state.scale * factor / size
            store = StretchedStore(task.store, task.rows, scale)
            stretched = replace(task, store=store, rows=np.arange(len(task)))
            stretches = (*state.stretches, replace(stretch, heights=stretch.heights / size))
            state = _Round(stretches, scale, stretched.solve(cost, start=state.fit.coef))


def _own_similarity(task: Task) -> float:
    """The k(x, x) to assume for new rows of a precomputed kernel, whose input lacks it."""
    if task.store.kernel.name != "precomputed":
        return 0.0
    own = task.diagonal()
    if np.ptp(own) > 1e-6 * np.abs(own).max():
        raise InputError(
            f"{task.method} needs k(x, x) of each new row, so a precomputed kernel must have a "
            f"constant diagonal; this one runs from {own.min():.3g} to {own.max():.3g}. Divide "
            "k(x, z) by sqrt(k(x, x) k(z, z)), or pass the kernel as a function."
        )
    return float(own.mean())


def _support(task: Task, coef: Floats, cost: Floats) -> tuple[Indices, Floats]:
    """The support vectors, and for each the fewest copies of it that could carry its alpha.

    How the solver shares alpha among equal rows is arbitrary, and must not shape the kernel.
    """
    load = np.abs(coef) / (task.C * np.where(cost > 0, cost, 1.0))
    is_free = (load > 0) & (load < task.weight * (1 - _ROUNDING))
    leader, own = np.arange(len(task)), task.diagonal()
    for side in (task.positives, task.negatives):
        free = side[is_free[side]]
        for part in batches(len(free), len(free)):
            rows = free[part]
            equal = squared_distances(task, rows, free, own) <= _ROUNDING * np.abs(own[rows, None])
            equal |= rows[:, None] == free
            leader[rows] = free[equal.argmax(axis=1)]
    pooled, weight = (np.bincount(leader, values, len(task)) for values in (load, task.weight))
    support = np.flatnonzero(pooled)
    return support, np.minimum(np.ceil(pooled * (1 - _ROUNDING)), weight)[support]


def _as_stretch(task: Task, support: Indices, scale: Floats, bumps: Bumps) -> Stretch:
    count, ends_each = bumps.ends.shape
    shares = scale[support][bumps.ends] * bumps.shares
    mix = sp.csr_matrix(
        (shares.ravel(), bumps.ends.ravel(), ends_each * np.arange(count + 1)),
        (count, len(support)),
    )
    widths = np.maximum(bumps.widths, _NARROWEST)
    return Stretch(task.centres(support), mix, bumps.norms, widths, bumps.heights, bumps.by_l1)


def _factors(task: Task, support: Indices, scale: Floats, stretch: Stretch) -> Floats:
    """D at every row of the task."""
    rows, own, factor = np.arange(len(task)), task.diagonal(), np.empty(len(task))
    for part in stretch.parts(len(task)):
        if stretch.by_l1:
            factor[part] = stretch.in_input_space(task.X[part])
        else:
            similarity = task.gram(support, rows[part])
            factor[part] = stretch.in_feature_space(similarity, own[part], scale[part])
    return factor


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
