"""How many rows AutoSVC searches and fits on, given their number and the time.

The search runs on a sample if there are many rows. A threshold does not carry over from one size
to another, so its leaders are then held out and fitted again on all rows. Under a time budget
both steps start small, and grow while the last attempt says that the next will end in time.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.threads import OutOfTime, budget
from skewsvm.errors import TooFewRows
from skewsvm.methods.approximate import LANDMARKS
from skewsvm.methods.auto.blend import Blend
from skewsvm.methods.auto.members import fit_parts, held_out_scores, weighted_sample
from skewsvm.methods.auto.recipe import Recipe, search, tested
from skewsvm.methods.task import Task
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.splits import Split, make_folds
from skewsvm.scoring.thresholds import best_threshold

SEARCH_ROWS = 3_000
EXACT_ROWS = 2 * LANDMARKS
_TOO_FEW_TO_TUNE = 100
_LEADERS, _LEADER_FOLDS = 3, 3
_ENOUGH_HELD_OUT_POSITIVES = 1_000

_FIRST_ROWS = 400
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 8.0
# An attempt is sized to use this share of the time left, as its cost is only a guess.
_CAUTION = 0.6
# The whole search, and a refit of the leaders, against a search of the defaults on the same rows.
_WHOLE_COST, _LEADERS_COST = 3.0, 0.4


@dataclass(eq=False)
class Attempt:
    """A fitted blend; `held_out` has its out-of-fold score, or NaN, for each of `rows`."""

    recipe: Recipe
    form: Blend
    rows: Indices
    held_out: Floats
    #: How many rows the recipe was chosen on, and whether from the whole grids.
    searched: int
    whole: bool
    landmarks: int

    def notes(self, total: int) -> list[str]:
        notes, fitted = [], len(self.rows)
        if not self.whole:
            why = "there are too few rows" if total <= _TOO_FEW_TO_TUNE else "time was too short"
            notes.append(f"Each family kept its default C and width: {why} for a search.")
        if self.searched < total:
            notes.append(f"Tuned on a weighted sample of {self.searched:,} of {total:,} rows.")
        if fitted < total:
            notes.append(f"Fitted on a weighted sample of {fitted:,} of {total:,} rows.")
        if self.landmarks < fitted:
            notes.append(
                f"Approximated as ApproximateSVC does, on about {self.landmarks:,} landmarks "
                f"of {fitted:,} rows."
            )
        return notes


class Sizer:
    """Makes attempts on one task. Samples and folds depend on the size and the seed alone."""

    def __init__(self, task: Task, goal: Goal, n_folds: int) -> None:
        self.task, self.goal, self.n_folds = task, goal, n_folds
        self.seed = int(task.rng.integers(2**31))
        self.search_rows = min(len(task), SEARCH_ROWS)
        self.can_tune = len(task) > _TOO_FEW_TO_TUNE

    def without_limit(self) -> Attempt:
        tuned, total = self._search(self.search_rows, self.can_tune), len(self.task)
        if len(tuned.rows) == total:
            return tuned
        return self._refit(tuned, total, total if total <= EXACT_ROWS else LANDMARKS)

    def within(self, seconds: float) -> Attempt:
        """The first, smallest attempt always ends, so that there is a model."""
        start = time.monotonic()
        best = self._search(_FIRST_ROWS, whole=False)
        cost = time.monotonic() - start
        search_share = 1.0 if self.search_rows == len(self.task) else 0.5
        best, cost = self._grow_search(best, cost, start + search_share * seconds)
        return self._grow_fit(best, _LEADERS_COST * cost, start + seconds)

    def _grow_search(self, best: Attempt, cost: float, end: float) -> tuple[Attempt, float]:
        """More rows help more than tuning does, so the grids come last. `cost` is in seconds."""
        with suppress(OutOfTime), budget(deadline=end):
            while len(best.rows) < self.search_rows:
                size = _exact_size(len(best.rows), _room(cost, end), self.search_rows)
                if size < min(self.search_rows, _LEAST_GROWTH * len(best.rows)):
                    return best, cost
                start = time.monotonic()
                best, cost = self._search(size, whole=False), time.monotonic() - start
            if self.can_tune and _room(cost, end) >= _WHOLE_COST:
                best = self._search(self.search_rows, whole=True)
        return best, cost

    def _grow_fit(self, best: Attempt, cost: float, end: float) -> Attempt:
        total, tuned = len(self.task), best
        with suppress(OutOfTime), budget(deadline=end):
            while len(best.rows) < total:
                size, landmarks = next_size(len(best.rows), _room(cost, end), total)
                if size < min(total, _LEAST_GROWTH * len(best.rows)):
                    break
                start = time.monotonic()
                best, cost = self._refit(tuned, size, landmarks), time.monotonic() - start
        return best

    def _search(self, size: int, whole: bool) -> Attempt:
        rows, sample, folds = self._sample(size, self.n_folds)
        recipe, scores = search(sample, folds, self.goal, whole)
        form, held_out = self._finish(sample, recipe, scores, LANDMARKS)
        return Attempt(recipe, form, rows, held_out, len(rows), whole, LANDMARKS)

    def _refit(self, tuned: Attempt, size: int, landmarks: int) -> Attempt:
        rows, sample, folds = self._sample(size, min(self.n_folds, _LEADER_FOLDS))
        recipe = tuned.recipe.leaders(_LEADERS)
        scores = held_out_scores(sample, recipe.members, _enough(sample, folds), landmarks)
        form, held_out = self._finish(sample, recipe, scores, landmarks)
        return Attempt(recipe, form, rows, held_out, tuned.searched, tuned.whole, landmarks)

    def _finish(
        self, sample: Task, recipe: Recipe, scores: Floats, landmarks: int
    ) -> tuple[Blend, Floats]:
        """The blend fitted on the whole sample, and its held-out scores less its threshold."""
        # Finer differences are float32's noise, which must not pass for a spread of scores.
        blended = (recipe.factors @ scores).round(4)
        threshold = best_threshold(self.goal, *tested(sample, blended)).threshold
        parts = fit_parts(sample, recipe.members, recipe.factors, landmarks)
        return Blend(parts, threshold), blended - threshold

    def _sample(self, size: int, n_folds: int) -> tuple[Indices, Task, list[Split]]:
        rows, part = weighted_sample(self.task, size, self.seed)
        try:
            folds = make_folds(
                part.y, n_folds, groups=part.groups, times=part.times, seed=self.seed
            )
        except TooFewRows:
            if size >= len(self.task):
                raise
            return self._sample(2 * size, n_folds)  # it missed groups or times that a split needs
        return rows, part, folds


def _enough(task: Task, folds: list[Split]) -> list[Split]:
    """The last folds, until they test enough positives to place a threshold."""
    positives = np.cumsum([(task.y[test] > 0).sum() for _, test in reversed(folds)])
    return folds[-1 - int(positives.searchsorted(_ENOUGH_HELD_OUT_POSITIVES)) :]


def _room(cost: float, end: float) -> float:
    """How many times the last attempt's cost may be spent on the next."""
    return _CAUTION * max(end - time.monotonic(), 0.0) / max(cost, 1e-6)


def _exact_size(rows: int, room: float, most: int) -> int:
    """Time grows with the square of the rows."""
    return min(most, int(rows * min(math.sqrt(room), _MOST_GROWTH)))


def next_size(rows: int, room: float, total: int) -> tuple[int, int]:
    """Rows and landmarks for the next attempt, after an exact one on `rows`.

    It is exact while that can reach every row, or has room to learn more about its own speed.
    Otherwise it takes every row on landmarks, unless they would be so few that a sample is better.
    """
    exact = _exact_size(rows, room, total if total <= EXACT_ROWS else max(rows, LANDMARKS))
    if exact == total or (exact >= _MOST_GROWTH * rows):
        return exact, exact
    # On x times as many landmarks, its rounds cost about 2 x^2 and its scoring passes * x.
    passes = total / rows / 2
    landmarks = min(LANDMARKS, int(rows * (math.sqrt(passes**2 + 8 * room) - passes) / 4))
    return (total, landmarks) if landmarks >= max(rows, exact / 2) else (exact, exact)
