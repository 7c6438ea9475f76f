"""Choosing a candidate, without spending every fold on those that are plainly behind.

The rules read scores alone, never the clock, so a race ends alike at any thread count.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.decision.thresholds import Threshold
from skewsvm.errors import InputError
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.objective import Objective, OutOfFoldScores
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.protocol import Candidate, FoldFit

# How far behind in `Objective.promise` ends a path of C, and drops a candidate. Both are divided by
# the root of the rare rows tested; chance differences are about 0.1 on that scale.
_FALLING, _HOPELESS = 0.1, 0.3
# Once this many rare rows have been tested, only so many candidates go on.
_SURVIVORS = ((300, 1), (150, 2), (50, 4))


@dataclass(frozen=True)
class Race:
    """The winner's position among the candidates, with its out-of-fold scores and threshold.

    ``deficits`` has how far each candidate last trailed the leader; past 1, it is dropped.
    """

    winner: int
    held: OutOfFoldScores
    threshold: Threshold
    deficits: dict[int, float]


def race(
    estimator: Any,
    candidates: Sequence[Candidate],
    folds: InnerFolds,
    objective: Objective,
    exhaustive: bool = False,
) -> Race:
    """Run the folds from the last, which is the largest when they go forward in time."""
    field = _Field(estimator, candidates, folds, objective)
    waiting = list(range(len(folds)))
    while len(field.running) > 1 and len(waiting) > 1 and not exhaustive:
        field.run([waiting.pop()], prune=True)
    field.run(waiting, prune=False)
    return field.finish()


@dataclass
class _Field:
    """The candidates still running, each with its scores by fold."""

    estimator: Any
    candidates: Sequence[Candidate]
    folds: InnerFolds
    objective: Objective

    def __post_init__(self) -> None:
        self.running: dict[int, dict[int, OutOfFoldScores]] = {
            place: {} for place in range(len(self.candidates))
        }
        self.promise = dict.fromkeys(self.running, 0.0)  # summed over the rare rows tested
        self.deficits: dict[int, float] = {}
        self.rare_rows = 0

    def run(self, numbers: list[int], prune: bool) -> None:
        y, splits = self.folds.samples.y, self.folds.splits
        rare_rows = int(np.bincount(y[splits[numbers[0]][1]]).min())

        def visit(fit: FoldFit, k: int) -> tuple[OutOfFoldScores, float] | None:
            assert fit.scores is not None and fit.labels is not None
            if not np.isfinite(fit.scores).all():
                fit.error = InputError("Its scores are not all finite.")
                return None
            test = self.folds[numbers[k]].test
            held = OutOfFoldScores(test.y, fit.scores, fit.labels, test.weight)
            return held, self.objective.promise(held) if prune else 0.0

        def is_falling(results: list[Any]) -> bool:
            values = [result[1] for result in results if result] or [0.0]
            return bool(max(values) - values[-1] > _FALLING / np.sqrt(rare_rows))

        places = list(self.running)
        table = out_of_fold(
            self.estimator,
            [self.candidates[place] for place in places],
            self.folds,
            numbers=numbers,
            visit=visit,
            stop=is_falling if prune and not self.rare_rows and rare_rows >= 10 else None,
            at_full_size=self.objective.tunes_threshold,
        )
        for place, fits in zip(places, table, strict=True):
            results: list[Any] = [fit and fit.result for fit in fits]
            if not all(results):
                del self.running[place]
                continue
            self.running[place] |= {k: held for k, (held, _) in zip(numbers, results, strict=True)}
            self.promise[place] += rare_rows * results[0][1]
        if not self.running:
            raise _first_error(table)
        if prune:
            self.rare_rows += rare_rows
            self._prune()

    def _prune(self) -> None:
        ranked = sorted(self.running, key=lambda place: -self.promise[place])
        most = next((count for rows, count in _SURVIVORS if self.rare_rows >= rows), len(ranked))
        for rank, place in enumerate(ranked):
            shortfall = (self.promise[ranked[0]] - self.promise[place]) / self.rare_rows
            self.deficits[place] = shortfall * np.sqrt(self.rare_rows) / _HOPELESS
            if rank >= most or self.deficits[place] > 1:
                del self.running[place]

    def finish(self) -> Race:
        races = []
        for place, by_fold in self.running.items():
            held = OutOfFoldScores.join([by_fold[number] for number in sorted(by_fold)])
            races.append(Race(place, held, self.objective.threshold(held), self.deficits))
        return max(races, key=lambda entry: entry.threshold.value)


def _first_error(table: list[list[FoldFit | None]]) -> InputError:
    error = next(fit.error for row in table for fit in row if fit and fit.error)
    return (
        error if isinstance(error, InputError) else InputError(f"{type(error).__name__}: {error}")
    )
