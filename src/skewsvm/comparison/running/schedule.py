"""Shares a time budget among jobs, and drops the rest of a method's jobs once one has failed."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

from skewsvm.comparison.outcomes import FitFailure, Job, JobResult

# A job's first, smallest attempt may overrun its share by this factor before it is given up.
_GRACE = 3.0


@dataclass(frozen=True)
class Allowance:
    """The seconds that a job aims at, and those after which it gives up; None is no limit."""

    seconds: float | None = None
    give_up_after: float | None = None


class Schedule:
    """``weights`` holds the jobs still to do. Time that one leaves unused goes to the later ones.

    The method ``fallback`` is never given up, so that even a tiny budget yields a model.
    """

    def __init__(self, weights: Mapping[Job, float], deadline: float | None, fallback: str) -> None:
        self.jobs = list(weights)
        self._open = dict(weights)
        self._deadline, self._fallback = deadline, fallback
        self._lock = threading.Lock()

    def start(self, job: Job, workers: int) -> Allowance | None:
        """The job's allowance, or None if it is no longer wanted."""
        with self._lock:
            if job not in self._open:
                return None
            if self._deadline is None:
                return Allowance()
            left = max(0.0, self._deadline - time.monotonic())
            seconds = left * min(1.0, workers * self._open[job] / sum(self._open.values()))
        give_up_after = None if job.method == self._fallback else min(left, _GRACE * seconds)
        return Allowance(seconds, give_up_after)

    def finish(self, job: Job, outcome: JobResult) -> None:
        with self._lock:
            self._open.pop(job, None)
            if isinstance(outcome, FitFailure):
                # Earlier folds go on, so the reason reported is the same at any thread count.
                later = [t for t in self._open if t.method == job.method and t.fold > job.fold]
                for dropped in later:
                    del self._open[dropped]
