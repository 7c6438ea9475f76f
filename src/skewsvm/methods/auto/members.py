"""Fitting the cost-balanced SVMs that a blend is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Expansion, weighted_sum
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import open_store
from skewsvm.core.threads import check_stop, map_threads
from skewsvm.methods.approximate import LANDMARKS, solve_on_landmarks
from skewsvm.methods.auto.blend import BlendPart, ColumnView
from skewsvm.methods.auto.families import Family
from skewsvm.methods.auto.views import typical_distance
from skewsvm.methods.fit_state import FitState
from skewsvm.methods.task import Task
from skewsvm.scoring.splits import Split

# Members are averaged, so a closer solution would be wasted.
_TOLERANCE = 1e-2
_VIEW_ROWS = 2_000


@dataclass(eq=False)
class Member:
    """One SVM: `cost` is C for a minority row of weight 1; the majority costs as much in all."""

    family: Family
    width: float
    cost: float


def held_out_scores(
    task: Task, members: Sequence[Member], folds: Sequence[Split], landmarks: int = LANDMARKS
) -> Floats:
    """A row of scores for each member; NaN where no fold tests."""
    scores, X = np.full((len(members), len(task)), np.nan), task.X

    def run(job: tuple[list[int], Split]) -> None:
        places, (train, test) = job
        # The same total cost as the final fit keeps the scale of its scores, and so the threshold.
        weight = task.weight[train]
        fold = task.subset(train, weight * task.totals[0] / weight[task.y[train] > 0].sum())
        view, expansions = _fit_family(fold, [members[k] for k in places], landmarks)
        seen = view.apply(X[test])
        for place, expansion in zip(places, expansions, strict=True):
            scores[place, test] = expansion.score(seen)

    map_threads(run, [(places, fold) for places in by_family(members) for fold in folds])
    return scores


def fit_parts(
    task: Task, members: Sequence[Member], factors: Floats, landmarks: int = LANDMARKS
) -> tuple[BlendPart, ...]:
    """The weighted sum of the members, fitted on every row. Those on one kernel merge."""

    def run(places: list[int]) -> BlendPart:
        view, expansions = _fit_family(task, [members[k] for k in places], landmarks)
        terms = zip(expansions, factors[places], strict=True)
        kernels = groupby(terms, lambda term: term[0].centres.kernel)
        return BlendPart(view, tuple(weighted_sum(*zip(*same, strict=True)) for _, same in kernels))

    return tuple(map_threads(run, by_family(members)))


def by_family(members: Sequence[Member]) -> list[list[int]]:
    """The members' places, a list for each family."""
    return [list(same) for _, same in groupby(range(len(members)), lambda k: members[k].family)]


def weighted_sample(task: Task, size: int, seed: int) -> tuple[Indices, Task]:
    """Up to half the sample is minority rows; the majority's weights restore the prevalence."""
    if size >= len(task):
        return np.arange(len(task)), task
    rng = np.random.default_rng(seed)
    positives = rng.permutation(task.positives)[: max(size // 2, size - len(task.negatives))]
    negatives = rng.permutation(task.negatives)[: size - len(positives)]
    factor = task.weight[positives].sum() / task.ratio / task.weight[negatives].sum()
    rows = np.sort(np.concatenate([positives, negatives]))
    return rows, task.subset(rows, (task.weight * task.by_class(1.0, factor))[rows])


def _fit_family(
    task: Task, members: Sequence[Member], landmarks: int
) -> tuple[ColumnView, list[Expansion]]:
    """Members of one width follow each other, so each starts from the last one's solution."""
    # Threads must not share a random stream, so the draws here have fixed seeds.
    task = replace(task, tol=_TOLERANCE, rng=np.random.default_rng(0))
    family, sample = members[0].family, weighted_sample(task, _VIEW_ROWS, seed=0)[1]
    view = family.view(sample)
    X = view.apply(task.X)
    typical = X if sample is task else view.apply(sample.X)
    distance = typical_distance(typical, sample.weight, family.kernel)
    balance, rows, expansions = task.by_class(1.0, task.ratio), np.arange(len(task)), []
    for width, path in groupby(members, lambda member: member.width):
        store = open_store(X, Kernel(family.kernel, width / distance))
        memory: dict[Any, Any] = {}
        for member in path:
            check_stop()
            step = replace(task, store=store, rows=rows, C=member.cost, fit_state=FitState(memory))
            expansions.append(solve_on_landmarks(step, balance, landmarks)[0].form)
            if not step.fit_state.converged:
                task.fit_state.converged = False
    return view, expansions
