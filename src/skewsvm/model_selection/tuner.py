"""The one tuner: choose a candidate, place its threshold and fit it, within size and time limits.

On many rows the race runs on a sample. Its winner alone is then cross-validated again on as many
rows as it will be fitted on, since a threshold does not carry over from one size to another.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Indices
from skewsvm.decision.rule import Decision
from skewsvm.model_selection import fitting
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.growth import grow, timed
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.protocol import (
    CalibratedFit,
    Candidate,
    class_scores,
    declared,
    tunes_itself,
)
from skewsvm.model_selection.racing import Race, race
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.ties import with_ties

_FIRST_ROWS = 300
# A race on a sample tests on this many times as many rows as it learns from.
_TESTED_PER_LEARNED = 3
# What one candidate costs alone, in candidates of a search with shared kernels and warm starts.
_LONE_COST = 5
_PILOT_PARAMETER = "gamma"


@dataclass(frozen=True)
class Search:
    """What to tune, and on how many rows at most.

    Searches with one `key` are the same, and so share their races. A `pilot` is another search on
    the same rows, whose best kernel widths are the only ones that this one tries. `work` limits
    rows squared times the error rate, which is what an exact SVM's time goes by.
    """

    estimator: Any
    candidates: Sequence[Candidate]
    key: str
    search_rows: float = math.inf
    exact_rows: float = math.inf
    work: float = math.inf
    pilot: "Search | None" = None


@dataclass(frozen=True)
class Tuned:
    """An estimator tuned and fitted on training rows alone; `rows` counts those it learned from.

    `held` has the out-of-fold scores behind `decision`, for the training rows at `held_rows`.
    """

    params: Candidate
    inner_value: float
    inner_confusion: list[list[float]]
    decision: Decision
    rows: int
    notes: tuple[str, ...]
    estimator: Any = None
    held: OutOfFoldScores | None = None
    held_rows: Indices | None = None


def tune(
    search: Search, folds: InnerFolds, settings: TuningSettings, seconds: float | None = None
) -> Tuned:
    """Within `seconds`, if given; but the first, smallest attempt always runs to its end."""
    if tunes_itself(search.estimator):
        (candidate,) = search.candidates
        fit = search.estimator._fit_folds(candidate, folds, settings, seconds)
        return _summarise(fit, candidate, settings.objective.standing(fit.held))
    tuner = _Tuner(search, folds if settings.exhaustive else folds.enough(), settings)
    return tuner.in_full() if seconds is None else tuner.within(seconds)


class _Tuner:
    def __init__(self, search: Search, folds: InnerFolds, settings: TuningSettings) -> None:
        self.search, self.folds, self.settings = search, folds, settings
        self.objective, self.total = settings.objective, len(folds.samples)
        can_approximate = self.total > search.exact_rows and self._stand_in(search.candidates[0])
        self.most_rows = int(min(self.total, math.inf if can_approximate else search.exact_rows))
        self.search_rows = int(min(self.most_rows, search.search_rows))
        if len(search.candidates) == 1 and search.work == math.inf:
            self.search_rows = self.most_rows

    def in_full(self) -> Tuned:
        if len(self.search.candidates) == 1 and self.search_rows == self.most_rows:
            return self._attempt(self.search.candidates[0], self.most_rows, 0)
        winner, found = self._race(self.search, self.search_rows)
        return self._attempt(winner, self._affordable_rows(found), self.search_rows)

    def within(self, seconds: float) -> Tuned:
        def searched(rows: int) -> Tuned:
            return self._attempt(self._race(self.search, rows)[0], rows, rows)

        start = time.monotonic()
        list(self.folds)  # encoding is no part of an attempt's cost
        first = timed(searched, min(_FIRST_ROWS, self.search_rows))
        search_end = start + seconds * (0.5 if self.search_rows < self.most_rows else 1.0)
        best = grow(searched, first, self.search_rows, search_end)
        winner, found = self._race(self.search, best.rows)
        lone = best._replace(
            seconds=best.seconds * min(1, _LONE_COST / len(self.search.candidates))
        )

        def confirmed(rows: int) -> Tuned:
            return self._attempt(winner, rows, best.rows)

        most, end = self._affordable_rows(found), start + seconds
        exact = grow(confirmed, lone, int(min(most, self.search.exact_rows)), end)
        if exact.rows < self.search.exact_rows:
            return exact.result
        return grow(confirmed, exact, most, end, power=1).result

    def _race(self, search: Search, rows: int) -> tuple[Candidate, Race]:
        """The winner on a sample of this size, and its race."""
        folds = self.folds.sample(rows, _TESTED_PER_LEARNED * rows)

        def run() -> tuple[Candidate, Race]:
            candidates = self._worth_trying(search, rows)
            estimator, exhaustive = search.estimator, self.settings.exhaustive
            found = race(estimator, candidates, folds, self.objective, exhaustive)
            return candidates[found.winner], found

        return folds.once(("race", search.key), run)

    def _worth_trying(self, search: Search, rows: int) -> Sequence[Candidate]:
        """The candidates that have one of the pilot's two best kernel widths."""
        if search.pilot is None or not any(_PILOT_PARAMETER in c for c in search.candidates):
            return search.candidates
        found = self._race(search.pilot, rows)[1]
        deficits = {**found.deficits, found.winner: -1.0}
        ranked = sorted(deficits, key=deficits.__getitem__)
        own = {candidate.get(_PILOT_PARAMETER) for candidate in search.candidates}
        widths: dict[Any, float] = {}
        for place in ranked:
            if (width := search.pilot.candidates[place][_PILOT_PARAMETER]) in own:
                widths.setdefault(width, deficits[place])
        best = [
            width for k, width in enumerate(widths) if k == 0 or (k == 1 and widths[width] <= 1)
        ]
        return [c for c in search.candidates if c[_PILOT_PARAMETER] in best] or search.candidates

    def _affordable_rows(self, found: Race) -> int:
        """The most rows within the work limit. Few errors mean few support vectors."""
        matrix = found.held.confusion(found.threshold.threshold)
        error = 1 - np.mean(matrix.diagonal() / matrix.sum(axis=1))
        rows = max(math.sqrt(self.search.work / max(error, 1e-9)), self.search_rows)
        return self.most_rows if rows > 0.85 * self.most_rows else int(rows)

    def _stand_in(self, candidate: Candidate) -> Any:
        exact = clone(self.search.estimator).set_params(**candidate)
        model = declared(exact)._approximated(self.folds.samples)
        return model and model.set_params(random_state=self.settings.seed)

    def _attempt(self, candidate: Candidate, rows: int, searched: int) -> Tuned:
        """Place this candidate's threshold on a sample of this size, and fit it there."""
        folds, notes = self.folds.sample(rows), []
        if 0 < searched < self.total and len(self.search.candidates) > 1:
            notes.append(f"Tuned on a weighted sample of {searched:,} of {self.total:,} rows.")
        if rows < self.total:
            notes.append(f"Fitted on a weighted sample of {rows:,} of {self.total:,} rows.")
        if rows > self.search.exact_rows:
            model = self._stand_in(candidate)
            notes.append(f"Approximated with {type(model).__name__}, to take {rows:,} rows.")
        else:
            model = clone(self.search.estimator).set_params(**clone(candidate, safe=False))
        if searched == self.total:
            found = self._race(self.search, searched)[1]
        else:
            found = race(model, [{}], folds, self.objective)
        fitting.fit(model, folds.whole)
        if not np.all(getattr(model, "converged_", True)):
            notes.append("The solver stopped at its step limit, before it converged.")
        if self.folds.samples.weight is not None and not fitting.takes_weights(model):
            notes.append("It takes no row weights, so they reached only its threshold and figures.")
        held = found.held
        if held.scores.ndim == 2:
            held = replace(held, scores=with_ties(held.scores, folds, partial(class_scores, model)))
        decision = self.objective.decision(held, found.threshold.threshold)
        held = held.labelled_by(decision) if held.scores.ndim == 2 else held
        fit = CalibratedFit(model, decision, held, folds.tested_rows, rows, tuple(notes))
        standing = self.objective.standing(held)
        return _summarise(self._with_ties_whole(fit, folds), candidate, standing)

    def _with_ties_whole(self, fit: CalibratedFit, folds: InnerFolds) -> CalibratedFit:
        """Place the threshold again after `with_ties`. The choice of method ignores this."""
        held = fit.held
        if held.scores.ndim == 2:
            return fit
        scores = with_ties(held.scores, folds, partial(class_scores, fit.estimator))
        if scores is held.scores:
            return fit
        held = replace(held, scores=scores)
        threshold = self.objective.threshold(held).threshold
        return replace(fit, held=held, decision=replace(fit.decision, threshold=threshold))


def _summarise(fit: CalibratedFit, candidate: Candidate, standing: float) -> Tuned:
    matrix = fit.held.confusion(fit.decision.threshold)
    return Tuned(candidate, standing, matrix.tolist(), **vars(fit))
