"""One job is one method in one outer fold: tune it, fit it, and score the test rows."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skewsvm.comparison.contenders import Contender
from skewsvm.comparison.outcomes import FitFailure, FoldResult, Job, JobResult, Tuned
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.schedule import Allowance
from skewsvm.comparison.tuning import Tuner
from skewsvm.core.threads import OutOfTime
from skewsvm.errors import InputError, TooFewRows, TooLarge
from skewsvm.inspection.importance import column_losses
from skewsvm.methods.svc import SVC


@dataclass(frozen=True)
class Runner:
    problem: Problem
    contenders: Mapping[str, Contender]

    def run(self, job: Job, allowance: Allowance) -> JobResult:
        """Never raises for a method's own fault: one method must not stop the others."""
        fold = self.problem.fold(job.fold)
        start = time.monotonic()
        try:
            self.contenders[job.method].check_size(len(self.problem.y))
            tuned = self._tuner(job).run(allowance)
            scores = tuned.estimator.decision_function(fold.test.X)
            if not np.isfinite(scores).all():
                raise InputError("Its scores for the test rows are not all finite.")
            native = scores > 0 if scores.ndim == 1 else tuned.estimator.predict(fold.test.X)
        except Exception as error:
            return failure(error)
        return FoldResult(tuned, scores, native.astype(np.int16), time.monotonic() - start)

    def importance(self, job: Job, tuned: Tuned) -> dict[str, float]:
        fold, seed = self.problem.fold(job.fold), self.problem.settings.seed
        model = self._tuner(job).refit(tuned) if tuned.estimator is None else tuned.estimator
        return column_losses(model.decision_function, fold.train, fold.test, fold.sources, seed)

    def _tuner(self, job: Job) -> Tuner:
        rows = self.problem.fold(job.fold).train
        return Tuner(self.contenders[job.method], rows, self.problem.settings)


def failure(error: Exception) -> FitFailure:
    if isinstance(error, OutOfTime):
        return FitFailure("skipped", "It did not fit in the time budget.")
    if isinstance(error, TooLarge | TooFewRows):
        return FitFailure("skipped", str(error))
    if isinstance(error, InputError):
        return FitFailure("failed", str(error))
    return FitFailure("failed", f"{type(error).__name__}: {error}")


def compile_solver() -> None:
    """A tiny fit, so that no method's time or allowance pays for compiling or loading."""
    SVC().fit([[0.0], [1.0]], [0, 1])
