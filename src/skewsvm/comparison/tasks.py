"""One task is one method in one outer fold: tune it, fit it, and score the test rows."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from skewsvm.comparison.contenders import Contender
from skewsvm.comparison.importance import column_losses
from skewsvm.comparison.outcomes import FoldResult, Outcome, Setback, Task, Tuned
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.schedule import Allowance, Schedule
from skewsvm.comparison.tuning import Tuner
from skewsvm.core.threads import OutOfTime, iter_threads, thread_budget
from skewsvm.errors import InputError, TooFewRows, TooLarge


@dataclass(frozen=True)
class Runner:
    problem: Problem
    contenders: Mapping[str, Contender]

    def run(self, task: Task, allowance: Allowance) -> Outcome:
        """Never raises for a method's own fault: one method must not stop the others."""
        fold = self.problem.fold(task.fold)
        start = time.monotonic()
        try:
            self.contenders[task.method].check_size(len(self.problem.y))
            tuned = self._tuner(task).run(allowance)
            scores = tuned.estimator.decision_function(fold.test.X)
            if not np.isfinite(scores).all():
                raise InputError("Its scores for the test rows are not all finite.")
            native = scores > 0 if scores.ndim == 1 else tuned.estimator.predict(fold.test.X)
        except Exception as error:
            return setback(error)
        return FoldResult(tuned, scores, native.astype(np.int16), time.monotonic() - start)

    def importance(self, task: Task, tuned: Tuned) -> dict[str, float]:
        fold, seed = self.problem.fold(task.fold), self.problem.settings.seed
        model = self._tuner(task).refit(tuned) if tuned.estimator is None else tuned.estimator
        return column_losses(model.decision_function, fold.train, fold.test, fold.sources, seed)

    def _tuner(self, task: Task) -> Tuner:
        rows = self.problem.fold(task.fold).train
        return Tuner(self.contenders[task.method], rows, self.problem.settings)


def setback(error: Exception) -> Setback:
    if isinstance(error, OutOfTime):
        return Setback("skipped", "It did not fit in the time budget.")
    if isinstance(error, TooLarge | TooFewRows):
        return Setback("skipped", str(error))
    if isinstance(error, InputError):
        return Setback("failed", str(error))
    return Setback("failed", f"{type(error).__name__}: {error}")


def run_locally(runner: Runner, schedule: Schedule) -> Iterator[tuple[Task, Outcome]]:
    """Yield each outcome as it ends."""
    workers = thread_budget()

    def work(task: Task) -> Outcome | None:
        allowance = schedule.start(task, workers)
        if allowance is None:
            return None
        outcome = runner.run(task, allowance)
        schedule.finish(task, outcome)
        return outcome

    with closing(cast(Any, iter_threads(work, schedule.tasks))) as outcomes:
        for position, outcome in outcomes:
            if outcome is not None:
                yield schedule.tasks[position], outcome
