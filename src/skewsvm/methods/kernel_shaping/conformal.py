"""The loop that CBA and KBA share: fit, magnify the kernel near the boundary, fit again."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError, TooFewRows
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import NONE, estimator, integer, number, setting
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
