"""How many rows AutoSVC searches and fits on, given their number and the time.

The search runs on a sample if there are many rows. A threshold does not carry over from one size
to another, so the chosen members are then held out and fitted again on all rows. Under a time
budget both steps start small and grow while the last attempt says that the next will end in time.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.threads import OutOfTime, budget
from skewsvm.errors import TooFewRows
from skewsvm.methods.task import Task
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.splits import Split, make_folds
from skewsvm.selection.blend import Blend
from skewsvm.selection.members import held_out_scores
from skewsvm.selection.recipe import Recipe, finish, search, untuned_recipe

SEARCH_ROWS = 3_000
EXACT_ROWS = 40_000
# Below this, solving exactly is the faster way.
APPROXIMATE_ROWS = 10_000
_FIRST_ROWS = 400
_ENOUGH_HELD_OUT_POSITIVES = 1_000
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 8.0
# An attempt is sized to use this share of the time left, as its cost is only a guess.
_CAUTION = 0.6
# What the search costs, in attempts with its members already chosen.
_SEARCH_COST = 6.0


@dataclass(eq=False)
class Attempt:
    """A fitted blend; `held_out` has its out-of-fold score, or NaN, for each of `rows`."""

    recipe: Recipe
    form: Blend
    rows: Indices
    held_out: Floats
    #: How many rows the members were chosen on; 0 if they are the defaults.
    searched: int
    approximate: bool
    seconds: float

    def notes(self, total: int) -> list[str]:
        notes = []
        if not self.searched:
            notes.append("Not tuned: the time budget was too short for a search.")
        elif self.searched < total:
            notes.append(f"Tuned on a weighted sample of {self.searched:,} of {total:,} rows.")
        if len(self.rows) < total:
            notes.append(f"Fitted on a weighted sample of {len(self.rows):,} of {total:,} rows.")
        if self.approximate:
            notes.append(f"Approximated with NystromSVC, to take {len(self.rows):,} rows.")
        return notes


class Sizer:
    """Makes attempts on one task. Samples and folds depend on the size and the seed alone."""

    def __init__(self, task: Task, goal: Goal, n_folds: int) -> None:
        self.task, self.goal, self.n_folds = task, goal, n_folds
        self.seed = int(task.rng.integers(2**31))
        self.search_rows = min(len(task), SEARCH_ROWS)

    def without_limit(self) -> Attempt:
        tuned = self._attempt(self.search_rows)
        if len(tuned.rows) == len(self.task):
            return tuned
        return self._attempt(len(self.task), tuned, approximate=len(self.task) > EXACT_ROWS)

    def within(self, seconds: float) -> Attempt:
        """The first, smallest attempt always ends, so that there is a model."""
        start = time.monotonic()
        best = self._attempt(_FIRST_ROWS, tune=False)
        search_share = 1.0 if self.search_rows == len(self.task) else 0.5
        best = self._grow_search(best, start + search_share * seconds)
        return self._grow_fit(best, start + seconds)

    def _grow_search(self, best: Attempt, end: float) -> Attempt:
        """Defaults on many rows beat a search on few, so the search waits until it can be whole."""
        best = self._grow_fit(best, end, self.search_rows)
        if len(best.rows) < self.search_rows or _SEARCH_COST * best.seconds > _usable(end):
            return best
        try:
            with budget(deadline=end):
                tuned = self._attempt(self.search_rows)
        except OutOfTime:
            return best
        tuned.seconds = best.seconds * len(tuned.recipe.members) / len(best.recipe.members)
        return tuned

    def _grow_fit(self, best: Attempt, end: float, most: int | None = None) -> Attempt:
        most = most or len(self.task)
        while len(best.rows) < most:
            size, approximate = _next_size(best, _usable(end), most)
            if size < min(most, _LEAST_GROWTH * len(best.rows)):
                break
            try:
                with budget(deadline=end):
                    best = self._attempt(size, best if best.searched else None, False, approximate)
            except OutOfTime:
                break
        return best

    def _attempt(
        self, size: int, tuned: Attempt | None = None, tune: bool = True, approximate: bool = False
    ) -> Attempt:
        """Fit on about `size` rows, with the members of `tuned`, a new search, or the defaults."""
        start = time.monotonic()
        rows, sample, folds = self._sample(size)
        if tuned is None and tune:
            recipe, scores = search(sample, folds, self.goal)
            searched = len(rows)
        else:
            recipe = tuned.recipe if tuned else untuned_recipe(sample)
            scores = held_out_scores(sample, recipe.members, _enough(sample, folds), approximate)
            searched = tuned.searched if tuned else 0
        form, held_out = finish(sample, recipe, scores, self.goal, approximate)
        seconds = time.monotonic() - start
        return Attempt(recipe, form, rows, held_out, searched, approximate, seconds)

    def _sample(self, size: int) -> tuple[Indices, Task, list[Split]]:
        rows, sample = weighted_sample(self.task, size, self.seed)
        try:
            folds = make_folds(
                sample.y, self.n_folds, groups=sample.groups, times=sample.times, seed=self.seed
            )
        except TooFewRows:
            if size >= len(self.task):
                raise
            return self._sample(2 * size)  # it may have missed groups or times that a split needs
        return rows, sample, folds


def weighted_sample(task: Task, size: int, seed: int) -> tuple[Indices, Task]:
    """Up to half the sample is minority rows; the majority's weights restore the prevalence."""
    if size >= len(task):
        return np.arange(len(task)), task
    rng = np.random.default_rng(seed)
    count = max(size // 2, size - len(task.negatives))
    positives = rng.permutation(task.positives)[:count]
    negatives = rng.permutation(task.negatives)[: size - len(positives)]
    factor = task.weight[positives].sum() / task.ratio / task.weight[negatives].sum()
    rows = np.sort(np.concatenate([positives, negatives]))
    return rows, task.subset(rows, (task.weight * task.by_class(1.0, factor))[rows])


def _enough(task: Task, folds: list[Split]) -> list[Split]:
    """The last folds, until they test enough positives to place a threshold."""
    tested = np.cumsum([(task.y[test] > 0).sum() for _, test in reversed(folds)])
    return folds[-1 - int(tested.searchsorted(_ENOUGH_HELD_OUT_POSITIVES)) :]


def _usable(end: float) -> float:
    return _CAUTION * max(end - time.monotonic(), 0.0)


def _next_size(last: Attempt, seconds: float, most: int) -> tuple[int, bool]:
    """The rows that `seconds` allow: exact time is quadratic in them, approximate time linear."""
    room = seconds / max(last.seconds, 1e-6)
    exact, approximate = (
        min(most, int(len(last.rows) * min(growth, _MOST_GROWTH)))
        for growth in (math.sqrt(room), room)
    )
    if last.approximate or approximate > max(min(exact, EXACT_ROWS), APPROXIMATE_ROWS):
        return approximate, True
    return exact, False
