"""Tuning and fitting one method on training rows, within limits of size and time.

The search runs on at most ``SEARCH_ROWS`` rows. On larger data its winner alone is then
cross-validated again on as many rows as it will be fitted on, since a threshold does not carry
over from one size to another. Under a time budget both steps start small and grow while the last
attempt's time says that a larger one will end soon enough, so a usable model is always at hand.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skewsvm.comparison.contenders import AUTO, Contender, as_json
from skewsvm.comparison.outcomes import Tuned
from skewsvm.comparison.rows import Rows
from skewsvm.comparison.running.schedule import Allowance
from skewsvm.comparison.search import OutOfFold, search
from skewsvm.comparison.settings import Settings
from skewsvm.comparison.statistics.intervals import resampled_matrices
from skewsvm.core.threads import OutOfTime, budget, check_stop
from skewsvm.errors import TooFewRows
from skewsvm.methods.approximate import ApproximateSVC
from skewsvm.scoring.goals import parse_goal

SEARCH_ROWS = 4_000
_FIRST_ROWS = 300
_LEAST_GROWTH = 1.3
_NEARLY_ALL = 0.85
# An attempt is sized to use this share of the time left, as its cost is only a guess.
_CAUTION = 0.6
# What one candidate costs alone, in candidates of a search with shared kernels and warm starts.
_LONE_COST = 5
# The methods that ApproximateSVC approximates, by their class weights.
_APPROXIMABLE = {"plain": None, "dec": "balanced"}


class Tuner:
    def __init__(self, contender: Contender, rows: Rows, settings: Settings) -> None:
        self.contender, self.rows, self.settings = contender, rows, settings
        self.candidates = contender.candidates(rows.X.shape[1])
        self.everyone = range(len(self.candidates))
        self.fit_rows = int(min(len(rows), contender.exact_rows))
        if self._can_approximate:
            self.fit_rows = len(rows)
        self.search_rows = min(self.fit_rows, SEARCH_ROWS)
        if len(self.candidates) == 1:
            self.search_rows = self.fit_rows

    def run(self, allowance: Allowance) -> Tuned:
        """Raises `OutOfTime` only if not even the smallest attempt ends in time."""
        patience = allowance.give_up_after
        with budget(deadline=None if patience is None else time.monotonic() + patience):
            check_stop()
            if self.contender.name == AUTO:
                return self._self_tuned(allowance.seconds)
            if allowance.seconds is None:
                tuned, searched = self._in_full(), self.search_rows
            else:
                tuned, searched = self._growing(allowance.seconds)
        return replace(tuned, notes=(*self._size_notes(searched, tuned.rows), *tuned.notes))

    def refit(self, tuned: Tuned) -> Any:
        """The estimator that a checkpoint leaves out."""
        if self.contender.name == AUTO:
            share = self.settings.time_budget and self.settings.time_budget / 100
            return self._self_tuned(share).estimator
        return self._fit(tuned.candidate, self.rows.sample(tuned.rows, self.settings.seed))

    def _in_full(self) -> Tuned:
        places: Sequence[int] = self.everyone
        if self.search_rows < self.fit_rows:
            sample = self.rows.sample(self.search_rows, self.settings.seed)
            places = [search(self._estimator(sample), self.candidates, sample, self.settings)[0]]
        return self._attempt(places, self.fit_rows)

    def _growing(self, seconds: float) -> tuple[Tuned, int]:
        start = time.monotonic()
        tuned = self._first_attempt()
        cost = time.monotonic() - start
        search_end = start + seconds * (0.5 if self.search_rows < self.fit_rows else 1.0)
        tuned, cost = self._grow(tuned, cost, self.everyone, self.search_rows, search_end)
        lone_cost = cost * min(1.0, _LONE_COST / len(self.candidates))
        final, _ = self._grow(tuned, lone_cost, [tuned.candidate], self.fit_rows, start + seconds)
        return final, tuned.rows

    def _first_attempt(self) -> Tuned:
        try:
            return self._attempt(self.everyone, min(_FIRST_ROWS, self.search_rows))
        except TooFewRows:  # so small a sample can miss groups or times that a split needs
            return self._attempt(self.everyone, self.search_rows)

    def _grow(
        self, tuned: Tuned, cost: float, places: Sequence[int], most: int, end: float
    ) -> tuple[Tuned, float]:
        """Repeat on more rows while time allows; ``cost`` is the seconds at ``tuned.rows``."""
        while tuned.rows < most:
            start = time.monotonic()
            power = 1 if self._approximates(tuned.rows) else 2
            growth = (_CAUTION * max(end - start, 0.0) / max(cost, 1e-6)) ** (1 / power)
            size = int(tuned.rows * growth)
            size = most if size > _NEARLY_ALL * most else size
            if size < min(most, _LEAST_GROWTH * tuned.rows):
                break
            try:
                with budget(deadline=end):
                    tuned = self._attempt(places, size)
            except OutOfTime:
                break
            cost = time.monotonic() - start
        return tuned, cost

    def _attempt(self, places: Sequence[int], size: int) -> Tuned:
        """Search these candidates on a sample of this size, and fit the best on the same sample."""
        sample = self.rows.sample(size, self.settings.seed)
        candidates = [self._params(place, sample) for place in places]
        best, held, found = search(self._estimator(sample), candidates, sample, self.settings)
        model = self._fit(places[best], sample)
        unfinished = not getattr(model, "converged_", True)
        return Tuned(
            candidate=places[best],
            params=as_json({**self.candidates[places[best]], **self.contender.fixed}),
            inner_value=held.standing(self.settings) - self._doubt(sample.y),
            inner_confusion=held.confusion(found.threshold),
            decision=held.decision(self.settings.goal, found.threshold),
            rows=len(sample),
            notes=("The solver stopped at its step limit, before it converged.",) * unfinished,
            estimator=model,
        )

    def _doubt(self, sampled: np.ndarray) -> float:
        """At most a standard error of a mean recall, from sampling these labels; 0 for all rows.

        Without it, the method with the smallest sample would often win by luck.
        """
        counts = np.bincount(self.rows.y)
        return 0.5 * float(np.sqrt((1 / np.bincount(sampled) - 1 / counts).sum())) / len(counts)

    def _fit(self, place: int, sample: Rows) -> Any:
        model = self._estimator(sample).set_params(**self._params(place, sample))
        return model.fit(sample.X, sample.y, **sample.fit_params())

    def _params(self, place: int, sample: Rows) -> dict[str, Any]:
        params = self.candidates[place]
        if self.contender.name != "dec" or not self._approximates(len(sample)):
            return params
        # dec's C is the minority's cost, which balanced class weights multiply by n / (2 n+).
        share = np.average(sample.y, weights=sample.fit_params()["sample_weight"])
        return {**params, "C": params.get("C", 1.0) * 2 * float(share)}

    def _estimator(self, sample: Rows) -> Any:
        model = self.contender.estimator(self.settings.seed, self.rows.n_classes)
        if not self._approximates(len(sample)):
            return model
        stand_in: Any = ApproximateSVC
        return stand_in(
            class_weight=_APPROXIMABLE[self.contender.name],
            pos_label=model.pos_label,
            random_state=self.settings.seed,
        )

    @property
    def _can_approximate(self) -> bool:
        named = {name for candidate in self.candidates for name in candidate}
        name = self.contender.name
        same_costs = name == "plain" or self.rows.n_classes == 2
        return name in _APPROXIMABLE and same_costs and named <= {"C", "gamma"}

    def _approximates(self, size: int) -> bool:
        return size > self.contender.exact_rows

    def _size_notes(self, searched: int, fitted: int) -> list[str]:
        total, notes = len(self.rows), []
        if searched < total and len(self.candidates) > 1:
            notes.append(f"Tuned on a weighted sample of {searched:,} of {total:,} rows.")
        if fitted < total:
            notes.append(f"Fitted on a weighted sample of {fitted:,} of {total:,} rows.")
        if self._approximates(fitted):
            notes.append(f"Approximated with ApproximateSVC, to take {fitted:,} rows.")
        return notes

    def _self_tuned(self, seconds: float | None) -> Tuned:
        """AutoSVC searches, samples and places its threshold by itself."""
        rows, settings = self.rows, self.settings
        given = {**self.candidates[0], **self.contender.fixed}
        seconds = None if seconds is None else max(seconds, 0.01)
        params = {"goal": settings.goal, "time_budget": seconds, "n_folds": settings.inner_folds}
        model = self.contender.estimator(settings.seed, rows.n_classes, **{**params, **given})
        model.fit(rows.X, rows.y, groups=rows.groups, times=rows.times)
        held = OutOfFold.of_self_tuned(model.oof_scores_, rows.y)
        doubt = self._doubt(held.actual) if model.notes_ else 0.0
        return Tuned(
            candidate=0,
            params=as_json(given),
            inner_value=_with_head_start(held, settings) - doubt,
            inner_confusion=held.confusion(0.0),
            decision=held.decision(settings.goal, 0.0),
            rows=len(rows),
            notes=tuple(model.notes_),
            estimator=model,
        )


def _with_head_start(held: OutOfFold, settings: Settings) -> float:
    """A blend's inner figure, plus one standard error of it.

    Any other method's figure is its luckiest candidate's, and the best of those is luckier still;
    a blend averages that luck away. Where it makes no errors it gets nothing, so that a simpler
    method which is as good still wins.
    """
    value = held.standing(settings)
    if value < 0:  # the goal's limit is out of reach
        return value
    matrices = resampled_matrices(np.array(held.confusion(0.0)))
    return value + float(np.std(parse_goal(settings.goal).matrix_value(matrices)))
