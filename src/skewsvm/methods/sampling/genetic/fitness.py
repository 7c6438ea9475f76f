"""An individual's fitness: the G-mean of its SVM on rows that the SVM has not seen."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Expansion, weighted_sum
from skewsvm.core.kernels import batches
from skewsvm.methods.sampling.genetic.batch import Batch
from skewsvm.methods.sampling.genetic.genome import Genome
from skewsvm.methods.sampling.genetic.sketch import Additions, Sketch
from skewsvm.methods.task import Task

# Smaller differences are the solver's noise, and must not count as progress.
_SMOOTHED_DECIMALS = 3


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
