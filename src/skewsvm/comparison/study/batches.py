"""Several data sets' jobs as one run.

A small data set is finished before a worker process has started, and has too few jobs to fill a
cluster. So small ones are run together.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from skewsvm.comparison.cross_validation import CrossValidation, Executor
from skewsvm.comparison.outcomes import Job, JobResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.jobs import Runner
from skewsvm.comparison.running.schedule import Allowance, Schedule


def run_together(validations: Sequence[CrossValidation], execute: Executor) -> Generator[int]:
    """Do every job that is left. As each ends, yield how many it has settled."""
    runner: Any = _JointRunner([validation.runner for validation in validations])
    schedule: Any = _JointSchedule([validation.schedule() for validation in validations])
    if not schedule:
        return
    results: Any = execute(runner, schedule)
    with closing(results):
        for joint_job, result in results:
            number, job = _own(joint_job)
            before = validations[number].ledger.settled
            validations[number].record(job, result)
            yield validations[number].ledger.settled - before


def _joint(number: int, job: Job) -> Job:
    return Job(f"{number} {job.method}", job.fold)


def _own(job: Job) -> tuple[int, Job]:
    number, _, method = job.method.partition(" ")
    return int(number), Job(method, job.fold)


class _JointRunner:
    """Acts as a `Runner`."""

    def __init__(self, runners: list[Runner]) -> None:
        self._runners = runners

    @property
    def problem(self) -> Problem:
        """The largest, which decides whether worker processes are worth their copies."""
        return max((runner.problem for runner in self._runners), key=lambda problem: problem.cells)

    def run(self, job: Job, allowance: Allowance) -> JobResult:
        number, job = _own(job)
        for passed in self._runners[: max(0, number - 1)]:
            passed.problem.release()
        return self._runners[number].run(job, allowance)


class _JointSchedule:
    """Acts as a `Schedule`: each data set's own, one after another."""

    def __init__(self, schedules: list[Schedule]) -> None:
        self._schedules = schedules

    def __len__(self) -> int:
        return sum(map(len, self._schedules))

    def take(self, workers: int, worker: int | None = None) -> tuple[Job, Allowance] | None:
        for number, schedule in enumerate(self._schedules):
            if taken := schedule.take(workers, worker):
                return _joint(number, taken[0]), taken[1]
        return None

    def finish(self, job: Job, result: JobResult) -> None:
        number, job = _own(job)
        self._schedules[number].finish(job, result)
