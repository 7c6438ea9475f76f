"""The first stage: an undersampled SVM, whose support vectors seed the artificial rows."""

from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.methods.base.neighbours import nearest_among
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.sampling.draws import undersample


@dataclass(frozen=True, eq=False)
class Additions:
    """Artificial rows for several SVMs: number i takes those from `starts[i]` to `starts[i + 1]`.

    `parents` are the rows that they were made from. `minority_costs` has a factor for each SVM.
    """

    rows: Rows
    weight: Floats
    parents: Indices
    starts: Indices
    minority_costs: Floats


@dataclass(frozen=True, eq=False)
class Sketch:
    """The support vectors of an undersampled SVM on `train`, and the rows that judge its heirs."""

    train: Indices
    judges: Indices
    support: Indices
    weight: Floats
    coef: Floats

    def refit(self, task: Task, added: Additions, number: int) -> Fit:
        """The SVM on the support vectors and one set of artificial rows."""
        own = slice(*added.starts[number : number + 2])
        support = task.subset(self.support, self.weight)
        enlarged = support.with_synthetic(added.rows[own], added.weight[own])
        start = np.pad(self.coef, (0, len(enlarged) - len(support)))
        return enlarged.solve(enlarged.by_class(added.minority_costs[number], 1.0), start=start)


def draw_sketch(task: Task, train: Indices, judges: Indices) -> Sketch:
    part = task.subset(train)
    cost = undersample(part, task.rng)
    fit = part.solve(cost)
    # A solver that was given no steps leaves no support vectors.
    support = fit.support if len(fit.support) else np.flatnonzero(cost)
    return Sketch(train, judges, train[support], (part.weight * cost)[support], fit.coef[support])


def opposing_pairs(
    task: Task, X: Rows, sketches: list[Sketch], k_neighbors: int
) -> tuple[Indices, Indices]:
    """Each minority support vector beside each of its nearest majority support vectors."""
    support = np.unique(np.concatenate([sketch.support for sketch in sketches]))
    positives, negatives = support[task.y[support] > 0], support[task.y[support] < 0]
    nearest = nearest_among(X[positives], X[negatives], min(k_neighbors, len(negatives)))
    return positives.repeat(nearest.shape[1]), negatives[nearest.ravel()]
