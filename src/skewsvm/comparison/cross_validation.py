"""Running every method in every outer fold."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from skewsvm.comparison.contenders import PILOT, Contender
from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.outcomes import FoldResult, Job, JobResult
from skewsvm.comparison.problem import Problem, raw_rows
from skewsvm.comparison.running.checkpoints import Checkpoints
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.running.local import run_locally
from skewsvm.comparison.running.progress import Listener, Tracker
from skewsvm.comparison.running.schedule import Schedule
from skewsvm.comparison.settings import Settings
from skewsvm.core.cluster import connect
from skewsvm.core.threads import budget, thread_budget
from skewsvm.table_model.training import quiet_fits
from skewsvm.tables.dataset import Dataset

# The share of a time budget by which the folds must end.
_FOLDS_END = 0.72
# For a guess at the start: one core's seconds for each row and each unit of a method's effort.
_MANY_ROWS, _SECONDS_PER_ROW = 50_000, 2.5e-5

Executor = Callable[[Runner, Schedule], Iterator[tuple[Job, JobResult]]]


def make_runner(
    dataset: Dataset, settings: Settings, contenders: dict[str, Contender], given: Any = None
) -> Runner:
    needs_raw = any(contender.takes_raw_rows for contender in contenders.values())
    # The caller's Dask client must not travel to the workers with the data.
    settings = replace(settings, scheduler=None, methods=None)
    return Runner(
        Problem(dataset, settings, raw_rows(dataset, given) if needs_raw else None), contenders
    )


@contextmanager
def executing(settings: Settings) -> Iterator[Executor]:
    """What runs jobs under these settings: this machine's threads, or a cluster."""
    with budget(threads=settings.n_jobs), quiet_fits():
        if settings.scheduler is None:
            yield run_locally
            return
        with connect(settings.scheduler) as client:
            from skewsvm.comparison.running.cluster import run_on_cluster  # which imports Dask

            yield partial(run_on_cluster, client)


class CrossValidation:
    """Every method in every outer fold, resumed from `checkpoints` and recorded in `ledger`."""

    def __init__(
        self,
        runner: Runner,
        checkpoints: Checkpoints | None,
        listener: Listener | None,
        started: float,
    ) -> None:
        self.runner, self.problem = runner, runner.problem
        self.checkpoints, self.started = checkpoints, started
        self.ledger = Ledger(runner.contenders, len(self.problem.splits))
        for job in self.ledger.jobs:
            if checkpoints and (earlier := checkpoints.read(job)):
                self.ledger.record(job, earlier)
        self._workers = min(thread_budget(), len(self.ledger.jobs))
        steps = len(self.ledger.jobs) + 2
        self.tracker = Tracker(listener, steps, self.ledger.settled, self._moment(1.0))

    def run(self, execute: Executor) -> None:
        if len(self.problem.y) >= _MANY_ROWS:  # the first job alone would keep the user waiting
            left = [job for job in self.ledger.jobs if job not in self.ledger.results]
            effort = sum(self.runner.contenders[job.method].effort for job in left)
            self.tracker.guess(_SECONDS_PER_ROW * len(self.problem.y) * effort / self._workers)
        self.tracker.report("comparing")
        results: Any = execute(self.runner, self.schedule())
        with closing(results):
            for job, result in results:
                self.record(job, result)

    def _moment(self, share: float) -> float | None:
        seconds = self.problem.settings.time_budget
        return None if seconds is None else self.started + share * seconds

    def schedule(self) -> Schedule:
        """Method after method, so that an interrupted run has some finished."""
        contenders = self.runner.contenders
        jobs = [job for job in self.ledger.jobs if job not in self.ledger.results]
        eligible = sorted(contenders, key=lambda name: not contenders[name].can_win)
        fallback = next(
            (n for n in eligible if contenders[n].plan.method == PILOT.method), eligible[0]
        )
        if self.problem.settings.time_budget is None:
            jobs.sort(key=lambda job: -contenders[job.method].effort)
        else:  # with little time, the methods that may be saved come first
            jobs.sort(key=lambda job: (job.method != fallback, not contenders[job.method].can_win))
        if not self.problem.keeps_every_fold:
            jobs.sort(key=lambda job: job.fold)
        efforts = {job: contenders[job.method].effort for job in jobs}
        return Schedule(efforts, self._moment(_FOLDS_END), fallback)

    def record(self, job: Job, result: JobResult) -> None:
        before = self.ledger.settled
        self.ledger.record(job, result)
        if isinstance(result, FoldResult):
            if self.checkpoints:
                self.checkpoints.write(job, result)
            self.tracker.expect(result.seconds, self.ledger.seconds_to_come(), self._workers)
        self.tracker.report("comparing", job.method, self.ledger.settled - before)
