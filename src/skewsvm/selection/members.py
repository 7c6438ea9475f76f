"""Fitting the cost-balanced SVMs that a blend is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Expansion, weighted_sum
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import open_store
from skewsvm.core.threads import check_stop, map_threads
from skewsvm.methods.approximate import NystromSVC
from skewsvm.methods.task import Journal, Task
from skewsvm.scoring.splits import Split
from skewsvm.selection.blend import BlendPart, ColumnView
from skewsvm.selection.families import Family

# Members are averaged, so solving each more closely changes no figure.
_TOLERANCE = 1e-2


@dataclass(eq=False)
class Member:
    """One SVM: `cost` is C for a minority row of weight 1; the majority costs as much in all."""

    family: Family
    width: float
    cost: float


@dataclass(eq=False)
class _Fitted:
    view: ColumnView
    kernels: list[Kernel]
    expansions: list[Expansion]


def held_out_scores(
    task: Task, members: Sequence[Member], folds: Sequence[Split], approximate: bool
) -> Floats:
    """A row of scores for each member; NaN where no fold tests."""
    scores = np.full((len(members), len(task)), np.nan)

    def run(job: tuple[list[int], Split]) -> None:
        places, (train, test) = job
        fitted = _fit_family(task.subset(train), [members[k] for k in places], approximate)
        seen = fitted.view.apply(task.X[test])
        for place, expansion in zip(places, fitted.expansions, strict=True):
            scores[place, test] = expansion.score(seen)

    map_threads(run, [(places, fold) for places in _by_family(members) for fold in folds])
    return scores


def fit_parts(
    task: Task, members: Sequence[Member], shares: Floats, approximate: bool
) -> tuple[BlendPart, ...]:
    """The weighted sum of the members, fitted on every row. Those on one kernel merge."""

    def run(places: list[int]) -> BlendPart:
        fitted = _fit_family(task, [members[k] for k in places], approximate)
        merged = []
        for _, same in groupby(range(len(places)), fitted.kernels.__getitem__):
            terms = [(fitted.expansions[k], shares[places[k]]) for k in same]
            merged.append(weighted_sum(*zip(*terms, strict=True)))
        return BlendPart(fitted.view, tuple(merged))

    return tuple(map_threads(run, _by_family(members)))


def _by_family(members: Sequence[Member]) -> list[list[int]]:
    return [list(same) for _, same in groupby(range(len(members)), lambda k: members[k].family)]


def _fit_family(task: Task, members: Sequence[Member], approximate: bool) -> _Fitted:
    """Members of one width follow each other, so each starts from the last one's solution."""
    family = members[0].family
    view = family.view(task.X, task.y > 0, task.weight)
    X = view.apply(task.X)
    distance = _typical_distance(X, task.weight, family.kernel)
    balance = task.by_class(1.0, task.ratio)
    fitted = _Fitted(view, [], [])
    for width, path in groupby(members, lambda member: member.width):
        kernel = Kernel(family.kernel, width / distance)
        memory: dict[Any, Any] = {}
        seen = replace(task, store=open_store(X, kernel), rows=np.arange(len(task)), tol=_TOLERANCE)
        for member in path:
            check_stop()
            step = replace(seen, C=member.cost, journal=Journal(memory))
            form = _approximately(step, balance) if approximate else step.solve(balance).form
            task.journal.converged &= step.journal.converged
            fitted.kernels.append(kernel)
            fitted.expansions.append(form)
    return fitted


def _approximately(task: Task, balance: Floats) -> Any:
    return NystromSVC()._fit_binary(replace(task, weight=task.weight * balance))


def _typical_distance(X: Rows, weight: Floats, kernel: str) -> float:
    """The mean distance between two rows, as this kernel measures it; 1 if they are all alike."""
    share = weight / weight.sum()
    if sp.issparse(X):
        distance = 2 * ((share @ X.multiply(X)).sum() - np.square(share @ X).sum())
    elif kernel == "laplacian":
        order = np.argsort(X, axis=0)
        below = np.cumsum(share[order], axis=0)[:-1]
        distance = (
            2 * (np.diff(np.take_along_axis(X, order, 0), axis=0) * below * (1 - below)).sum()
        )
    else:
        moved = X - X[0]
        distance = 2 * (share @ np.square(moved - share @ moved)).sum()
    return float(distance) if distance > 1e-300 else 1.0
