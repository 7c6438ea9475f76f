"""An individual's fitness: the G-mean of its SVM on rows that the SVM has not seen.

The first stage is a sketch: an undersampled SVM, whose support vectors seed the artificial rows.
An individual's SVM takes less time to solve than an ordinary fit takes to set up. So the support
vectors and the judges are prepared once, and every solve starts from the one before.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr

from skewsvm.core import blocks, tiles
from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.compiler import compiled, inner
from skewsvm.core.forms import Expansion, weighted_sum
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.core.working_set import extremes, settle
from skewsvm.methods.base.neighbours import nearest_among
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.sampling.draws import undersample
from skewsvm.methods.sampling.genetic.genome import Genome

# Compiled code cannot answer Ctrl-C. Larger or harder problems go to the ordinary solver.
_MAX_WORK = 5e8
_MAX_STEPS = 20_000
# A G-mean on a few hundred rows cannot see the last digit of a score, which costs half the steps.
TOL_FACTOR = 10.0
# Smaller differences are the solver's noise, and must not count as progress.
_SMOOTHED_DECIMALS = 3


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


class Batch:
    """Solves SVMs that each add a few dense minority rows to one sketch."""

    def __init__(self, task: Task, X: Floats, sketch: Sketch) -> None:
        self._task, self._sketch, self._tol = task, sketch, TOL_FACTOR * task.tol
        support, kernel = X[sketch.support], task.store.kernel
        # A linear SVM does not depend on the origin, but its rounding does.
        self._origin = support.mean(axis=0) if kernel.name == "linear" else 0.0
        max_rounding = 0.1 * self._tol / max(float(np.linalg.norm(sketch.coef)), 1.0)
        self._points = kernel.points(support - self._origin, max_rounding)
        self._judges = self._points.place(X[sketch.judges] - self._origin)
        self._bounds = task.C * sketch.weight * task.y[sketch.support]
        #: For each support vector, its last coefficient plus those of the rows made from it.
        self._totals = sketch.coef.copy()

    def scores(self, added: Additions) -> tuple[Floats, Indices]:
        """Decision values on the judges, one row an SVM, and the SVMs that were left unsolved."""
        check_stop()
        task, (judges, width), shared = self._task, self._judges.shape, len(self._bounds)
        counts = np.diff(added.starts)
        scores, solved = np.empty((len(counts), judges)), np.zeros(len(counts), bool)
        largest = shared + int(counts.max())
        if largest * (largest + judges) * (width + tiles.FUNCTION_WORK) <= _MAX_WORK:
            placed = self._points.place(added.rows - self._origin)
            task.fit_state.steps += _solve_each(
                self._points.formula,
                np.concatenate([self._points.coordinates, placed]),
                np.concatenate([self._bounds, task.C * added.weight]),
                np.concatenate(
                    [np.arange(shared), self._sketch.support.searchsorted(added.parents)]
                ),
                added.starts + shared,
                added.minority_costs,
                np.argsort(counts, kind="stable"),
                self._totals,
                self._judges,
                self._tol,
                _MAX_STEPS if task.max_steps is None else min(_MAX_STEPS, task.max_steps),
                blocks.workspace(max(largest, judges), width, placed.dtype),
                scores,
                solved,
            )
        return scores, np.flatnonzero(~(solved & np.isfinite(scores).all(axis=1)))


@compiled
def _solve_each(
    formula: tiles.Formula,
    points: Floats,
    bounds: Floats,
    families: Indices,
    starts: Indices,
    minority_costs: Floats,
    order: Indices,
    totals: Floats,
    judges: Floats,
    tol: float,
    max_steps: int,
    space: blocks.Workspace,
    scores: Floats,
    solved: Indices,
) -> int:
    """Problem p is the points before `starts[0]` and those from `starts[p]` to `starts[p + 1]`.

    A point's family is the support vector that it is, or that it was made from.
    """
    memory = space[2]
    steps, shared, everyone = 0, starts[0], np.empty(len(judges), np.intp)
    for j in range(len(judges)):  # `np.arange` and `np.zeros` are slow to compile
        everyone[j] = j
    for p in order:
        count = shared + starts[p + 1] - starts[p]
        index, state = np.empty(count, np.intp), np.empty((4, count))
        for i in range(count):
            index[i] = i if i < shared else starts[p] + i - shared
            state[2, i] = min(bounds[index[i]], 0.0)
            state[3, i] = max(bounds[index[i]], 0.0) * minority_costs[p]
        _share_out(totals, families, index, state)
        sums = _sums(formula, points, index, state[0], points, index, memory)
        for i in range(count):
            state[1, i] = (1.0 if bounds[index[i]] > 0 else -1.0) - sums[i]
        steps += blocks.descend(formula, points, index, state, tol, max_steps, space, None)
        bias = settle(state)
        top, bottom = extremes(state)
        solved[p] = top - bottom <= 1.5 * tol
        sums = _sums(formula, points, index, state[0], judges, everyone, memory)
        for j in range(len(judges)):
            scores[p, j] = sums[j] + bias
        for i in range(shared):
            totals[i] = state[0, i]
        for i in range(shared, count):
            totals[families[index[i]]] += state[0, i]
    return steps


@inner
def _share_out(totals: Floats, families: Indices, index: Indices, state: Floats) -> None:
    """Start each family at its total, as far as its bounds allow; the majority gives up the rest.

    A row lies near its parent, so the totals change little from one problem to the next.
    """
    minority = majority = 0.0
    for i in range(len(index)):
        state[0, i] = max(state[2, i], min(totals[families[index[i]]], state[3, i]))
        totals[families[index[i]]] -= state[0, i]
        minority, majority = minority + max(state[0, i], 0.0), majority - min(state[0, i], 0.0)
    if majority - minority > 1e-12 * majority:
        for i in range(len(index)):
            if state[0, i] < 0.0:
                state[0, i] *= minority / majority


@inner
def _sums(
    formula: tiles.Formula,
    points: Floats,
    index: Indices,
    coef: Floats,
    others: Floats,
    which: Indices,
    memory: Floats,
) -> Floats:
    """`coef @ k(points[index], others[which])`, without the terms that are 0."""
    rows, weights, used = np.empty(len(index), np.intp), np.empty(len(index) + 3, points.dtype), 0
    for i in range(len(index)):
        if coef[i] != 0.0:
            rows[used], weights[used] = index[i], coef[i]
            used += 1
    sums = np.empty(tiles.padded(len(which)))
    for i in range(used, used + 3):
        weights[i] = 0.0
    for i in range(len(sums)):
        sums[i] = 0.0
    tiles.pack(others, which, memory)
    tiles.add_expansion(formula, points, rows[:used], weights, memory, sums)
    return sums


def gmeans(scores: Floats, y: Floats, weight: Floats, smooth: bool) -> Floats:
    """One G-mean for each row of `scores`.

    With `smooth`, each score is blurred by a normal curve as wide as Scott's rule gives for its
    class's size, so that a near miss is worth more than a far one.
    """
    sides = [y > 0, y < 0]
    margins = [scores[:, sides[0]], -scores[:, sides[1]]]
    shares = [weight[side] / weight[side].sum() for side in sides]
    if not smooth:
        found, passed = (margins[0] > 0) @ shares[0], (margins[1] >= 0) @ shares[1]
        return np.asarray(np.sqrt(found * passed).round(12))
    squares = sum(margin.var(axis=1) * margin.shape[1] for margin in margins)
    spread = np.sqrt(squares / len(y))[:, None] + 1e-12
    found, passed = (
        ndtr(margin * (len(share) ** 0.2 / spread)) @ share
        for margin, share in zip(margins, shares, strict=True)
    )
    return np.asarray(np.sqrt(found * passed).round(_SMOOTHED_DECIMALS))


class Fitness:
    """Fits each individual on each sketch, and pools the scores of the sketches' judges.

    A sketch takes only the instances that descend from its own training rows.
    """

    def __init__(
        self,
        task: Task,
        X: Rows,
        sketches: list[Sketch],
        pairs: tuple[Indices, Indices],
        genome: Genome,
        smooth: bool,
        rebalance: bool,
    ) -> None:
        self._task, self._X, self._sketches = task, X, sketches
        self._genome, self._smooth, self._rebalance = genome, smooth, rebalance
        self._parents = pairs[0]
        self.weight = task.weight[pairs[0]]
        self.judges = np.concatenate([sketch.judges for sketch in sketches])
        self._usable = [
            _among(pairs[0], sketch.support, len(task)) & _among(pairs[1], sketch.train, len(task))
            for sketch in sketches
        ]

    @cached_property
    def _batches(self) -> list[Batch] | None:
        if sp.issparse(self._X) or not self._task.store.kernel.is_named:
            return None
        return [Batch(self._task, self._X, sketch) for sketch in self._sketches]

    def __call__(self, population: Indices) -> Floats:
        parts = batches(len(population), population.shape[1] + len(self.judges))
        y, weight = self._task.y[self.judges], self._task.weight[self.judges]
        return np.concatenate(
            [gmeans(self.scores(population[part]), y, weight, self._smooth) for part in parts]
        )

    def scores(self, population: Indices) -> Floats:
        """Each individual's decision values on the judges."""
        each = enumerate(self._additions(population))
        return np.concatenate([self._sketch_scores(*pair) for pair in each], axis=1)

    def model(self, chromosome: Indices) -> Expansion:
        """The SVM behind a chromosome's fitness; with several sketches, the mean of theirs."""
        each = zip(self._sketches, self._additions(chromosome[None]), strict=True)
        forms = [sketch.refit(self._task, added, 0).form for sketch, added in each]
        return weighted_sum(forms, np.full(len(forms), 1 / len(forms)))

    def _additions(self, population: Indices) -> Iterator[Additions]:
        """What the individuals add to each sketch."""
        rows, kept = self._genome.decode(population)
        owners, instances = np.nonzero(kept)
        for sketch, usable in zip(self._sketches, self._usable, strict=True):
            taken = np.flatnonzero(usable[instances])
            weight, parents = self.weight[instances[taken]], self._parents[instances[taken]]
            starts = np.searchsorted(owners[taken], np.arange(len(population) + 1))
            costs = np.ones(len(population))
            if self._rebalance:
                real = sketch.weight[self._task.y[sketch.support] > 0].sum()
                costs = real / (real + np.bincount(owners[taken], weight, len(population)))
            yield Additions(rows[taken], weight, parents, starts, costs)

    def _sketch_scores(self, position: int, added: Additions) -> Floats:
        sketch = self._sketches[position]
        if self._batches is None:
            scores = np.empty((len(added.starts) - 1, len(sketch.judges)))
            left = np.arange(len(scores))
        else:
            scores, left = self._batches[position].scores(added)
        for i in left.tolist():
            scores[i] = sketch.refit(self._task, added, i).form.score(self._X[sketch.judges])
        return scores


def _among(items: Indices, members: Indices, count: int) -> Indices:
    return np.bincount(members, minlength=count)[items] > 0
