"""Which method wins, how the methods rank, and which differences are more than chance."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.decision.goals import Goal
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import ALPHA
from skewsvm.model_selection.tuner import Tuned

# Inner figures this close are a tie, which goes to the simpler method.
TIE = 0.005
_BOOTSTRAP_DRAWS = 200

_SWAPS = 1000
# Past this many rows on which two methods differ, the test swaps rows in bundles, for speed.
_MOST_BUNDLES = 512
# Fewer time blocks than this have too few permutations to reach significance.
_FEWEST_BLOCKS = 10


def preference(tuned: Tuned, goal: Goal) -> float:
    """One standard error of the goal's figure, which is added to a blend's inner figure.

    Other methods report the best of many candidates, which is optimistic; a blend does not. The
    bonus is 0 if the blend misses the goal's limit or makes no errors, so a simpler method wins.
    """
    assert tuned.held is not None
    if tuned.inner_value < 0:
        return 0.0
    matrix = np.array(tuned.inner_confusion)
    totals = matrix.sum(axis=1, keepdims=True)
    counts = matrix / totals * np.bincount(tuned.held.actual)[:, None]
    # A bootstrap within each class.
    drawn = np.random.default_rng(0).gamma(counts, size=(_BOOTSTRAP_DRAWS, *matrix.shape))
    shares = drawn / np.maximum(drawn.sum(axis=2, keepdims=True), 1e-300)
    return float(np.std(goal.matrix_value(shares * totals)))


def choose_winner(inner_values: Mapping[str, float]) -> str:
    """The simplest method within `TIE` of the best. Methods are given simplest first."""
    best = max(inner_values.values())
    return next(name for name, value in inner_values.items() if value >= best - TIE)


class Standings:
    """Compares methods, given simplest first, by their predictions for the same rows.

    ``overlap`` is the factor by which cross-validation inflates the variance.
    """

    def __init__(self, answers: Mapping[str, Answers], goal: Goal, overlap: float) -> None:
        self.answers, self.goal, self.overlap = answers, goal, overlap
        self._cells = {name: self._row_cells(one) for name, one in answers.items()}
        self._signs = np.random.default_rng(0).choice([-1.0, 1.0], (_SWAPS, _MOST_BUNDLES))

    def ranked(self) -> list[str]:
        """Best first. Those that miss the goal's limit follow, the nearest miss first."""

        def key(name: str) -> tuple[float, float]:
            matrix = self._matrix(name)
            return -float(self._nearness(matrix)), -round(float(self.goal.matrix_value(matrix)), 12)

        return sorted(self.answers, key=key)

    def beats(self, first: str, second: str) -> bool:
        """Whether `first` is significantly better than `second`, by a paired permutation test.

        It must be nearer the goal's limit, or as near and higher in the goal's figure. The test
        swaps the two methods' predictions on random rows, groups or blocks of time.
        """
        ours, theirs = self._matrix(first), self._matrix(second)
        if self._nearness(ours) < self._nearness(theirs):
            return False
        middle, swings = (ours + theirs) / 2, self._swings(first, second) / 2
        swapped = np.maximum(middle + swings, 0), np.maximum(middle - swings, 0)

        def is_clear(figure: Callable[[np.ndarray], Any]) -> bool:
            lead, by_chance = figure(ours) - figure(theirs), figure(swapped[0]) - figure(swapped[1])
            return bool(lead > 0 and np.mean(abs(by_chance) >= lead - 1e-12) < ALPHA)

        return is_clear(self.goal.matrix_value) or is_clear(self._nearness)

    def _row_cells(self, answers: Answers) -> sparse.csr_array:
        """Each row's part in each confusion cell. A two-class ``top`` flags exactly its share."""
        classes, rows = answers.n_classes, np.arange(len(answers.actual))
        shape = (len(rows), classes**2)

        def cells(predicted: Any, parts: Any) -> sparse.csr_array:
            places = rows, answers.actual * classes + predicted
            return sparse.csr_array((answers.mass * parts, places), shape)

        if self.goal.kind != "top" or classes > 2:
            return cells(answers.predicted, 1)
        flagged = answers.ranking.flagged_at(self.goal.level)
        return cells(1, flagged) + cells(0, 1 - flagged)

    def _matrix(self, name: str) -> np.ndarray:
        return self._cells[name].sum(axis=0).reshape(self.answers[name].n_classes, -1)

    def _nearness(self, matrices: np.ndarray) -> np.ndarray:
        """Zero if the limit is kept, and below zero by as much as it is missed."""
        return -np.maximum(self.goal.matrix_shortfall(matrices), 0)

    def _swings(self, first: str, second: str) -> np.ndarray:
        """The difference between the two confusion matrices under each random permutation."""
        answers = self.answers[first]
        differences = (self._cells[first] - self._cells[second]).tocoo()
        rows, cells = differences.coords
        distinct, unit = np.unique(_units(answers)[rows], return_inverse=True)
        turned = np.random.default_rng(0).choice([-1.0, 1.0], len(distinct))
        bundles = np.zeros((_MOST_BUNDLES, answers.n_classes**2))
        np.add.at(bundles, (unit % _MOST_BUNDLES, cells), differences.data * turned[unit])
        swings = np.sqrt(self.overlap * answers.repeats) * (self._signs @ bundles)
        return swings.reshape(_SWAPS, answers.n_classes, -1)


def _units(answers: Answers) -> np.ndarray:
    """Each row's permutation unit: its group, else its block of time, else itself."""
    if answers.groups is not None:
        return answers.groups
    if answers.blocks is not None and len(np.unique(answers.blocks)) >= _FEWEST_BLOCKS:
        return answers.blocks
    return np.arange(len(answers.actual))
