"""Which method wins, how the methods rank, and which differences are more than chance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skewsvm.comparison.statistics.intervals import is_clearly_above
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.metrics import binary_counts

# Inner figures this close are a tie, which goes to the simpler method.
TIE = 0.005


def choose_winner(inner_values: Mapping[str, float]) -> str:
    """The simplest method that is level with the best. Methods are given simplest first."""
    best = max(inner_values.values())
    return next(name for name, value in inner_values.items() if value >= best - TIE)


@dataclass(frozen=True)
class Standings:
    """Compares methods by their confusion matrices, one per fold, given simplest first."""

    matrices: Mapping[str, np.ndarray]
    goal: Goal
    test_to_train: float

    def ranked(self) -> list[str]:
        """Best first. Those that miss the goal's limit follow, the nearest miss first."""

        def key(name: str) -> tuple[float, float]:
            pooled = self.matrices[name].sum(axis=0)
            return float(self._shortfall(pooled)), -round(float(self.goal.matrix_value(pooled)), 12)

        return sorted(self.matrices, key=key)

    def beats(self, first: str, second: str) -> bool:
        """Clearly nearer the limit; or else at least as near it, and clearly higher in value."""
        ours, theirs = self.matrices[first], self.matrices[second]
        if self._shortfall(ours.sum(axis=0)) > self._shortfall(theirs.sum(axis=0)):
            return False
        values = self.goal.matrix_value(ours), self.goal.matrix_value(theirs)
        shortfalls = self._shortfall(theirs), self._shortfall(ours)
        return any(is_clearly_above(a, b, self.test_to_train) for a, b in (values, shortfalls))

    def _shortfall(self, matrices: np.ndarray) -> np.ndarray:
        return np.maximum(self.goal.shortfall(binary_counts(matrices)), 0)
