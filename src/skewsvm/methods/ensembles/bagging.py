"""Ensembles whose members each see the whole minority and their own draw of the majority."""

from collections.abc import Sequence

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.core.forms import Form
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.settings import one_of
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.ensembles.vote import Vote

VOTING = one_of("majority", "weighted", "value")


def draw_majority(task: Task, sampling: str, count: int, rng: np.random.Generator) -> list[Indices]:
    """`count` draws as large as the minority; a partition has as many parts as fit."""
    size = min(len(task.positives), len(task.negatives))
    if sampling == "partition":
        return np.array_split(rng.permutation(task.negatives), round(len(task.negatives) / size))
    return [rng.choice(task.negatives, size, replace=sampling == "bootstrap") for _ in range(count)]


def bag(task: Task, draws: Sequence[Indices], voting: str) -> Form:
    """Fit a member on each draw and combine them. Reports the draws and the vote weights."""
    weighted = bool((task.weight != 1).any())
    forms, weights = [], np.ones(len(draws))
    coef, bias = np.zeros(len(task)), 0.0
    for position, drawn in enumerate(draws):
        check_stop()
        rows, fit = _fit_member(task, drawn, weighted)
        if voting == "value":
            coef[rows] += fit.coef
            bias += fit.bias
            continue
        forms.append(fit.form)
        if voting == "weighted":
            right = (fit.scores > 0) == (fit.task.y > 0)
            weights[position] = np.average(right, weights=fit.task.weight)
    task.report(
        n_estimators_=len(draws),
        estimator_weights_=weights,
        majority_samples_=[task.sample_indices[drawn] for drawn in draws],
    )
    if voting == "value":
        return task.expansion(coef / len(draws), bias / len(draws))
    return Vote(tuple(forms), weights, weights)


def _fit_member(task: Task, drawn: Indices, weighted: bool) -> tuple[Indices, Fit]:
    """A row drawn twice weighs double. Users' weights are scaled to keep the classes level."""
    negatives, copies = np.unique(drawn, return_counts=True)
    weight = task.weight[negatives] * copies
    if weighted:
        weight *= min(task.totals) / weight.sum()
    rows = np.concatenate([task.positives, negatives])
    return rows, task.subset(rows, np.concatenate([task.weight[task.positives], weight])).solve()
