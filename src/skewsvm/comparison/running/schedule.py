"""Hands out jobs, shares a time budget among them, and drops those of a method that has failed."""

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
    """``efforts`` holds the jobs to do, in order. Time that one leaves goes to the later ones.

    The method ``fallback`` is never given up, so that even a tiny budget yields a model.
    """

    def __init__(self, efforts: Mapping[Job, float], deadline: float | None, fallback: str) -> None:
        self._waiting, self._open = list(efforts), dict(efforts)
        self._deadline, self._fallback = deadline, fallback
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, workers: int, worker: int | None = None) -> tuple[Job, Allowance] | None:
        """The next job, if any is left. A `worker` keeps to its own folds while they last, since
        it has them encoded; under a budget the order matters more.
        """
        with self._lock:
            if not self._waiting:
                return None
            if self._deadline is None:
                own = (job for job in self._waiting if job.fold % workers == worker)
                job = next(own, self._waiting[0])
                self._waiting.remove(job)
                return job, Allowance()
            job, left = self._waiting.pop(0), max(0.0, self._deadline - time.monotonic())
            seconds = left * min(1.0, workers * self._open[job] / sum(self._open.values()))
        give_up_after = None if job.method == self._fallback else min(left, _GRACE * seconds)
        return job, Allowance(seconds, give_up_after)

    def finish(self, job: Job, result: JobResult) -> None:
        with self._lock:
            self._open.pop(job, None)
            if isinstance(result, FitFailure):
                # Earlier folds go on, so the reason reported is the same at any thread count.
                for later in [j for j in self._waiting if j.method == job.method and j > job]:
                    self._waiting.remove(later)
                    del self._open[later]
