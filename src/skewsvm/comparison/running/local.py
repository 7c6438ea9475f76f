"""Running jobs on this machine."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

from skewsvm.comparison.outcomes import Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.schedule import Schedule
from skewsvm.comparison.running.worker_pool import helper_count, hire
from skewsvm.core.threads import iter_threads, thread_budget


def run_locally(runner: Runner, schedule: Schedule) -> Iterator[tuple[Job, JobResult]]:
    """Yield each outcome as it ends."""
    workers, waiting = thread_budget(), schedule.jobs[::-1]

    def run_next(_: int) -> tuple[Job, JobResult] | None:
        with crew.seat() as run:
            job = waiting.pop()  # only now, so that no job waits for a helper to start
            allowance = schedule.start(job, workers)
            if allowance is None:
                return None
            outcome = run(job, allowance)
            schedule.finish(job, outcome)
            return job, outcome

    compile_solver()  # first, so that the helpers find it cached
    with (
        hire(runner, helper_count(runner, len(waiting))) as crew,
        closing(cast(Any, iter_threads(run_next, range(len(waiting))))) as turns,
    ):
        yield from (ended for _, ended in turns if ended)
