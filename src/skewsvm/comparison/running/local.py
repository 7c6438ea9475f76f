"""Running jobs on this machine."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

from skewsvm.comparison.outcomes import Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.schedule import Schedule
from skewsvm.comparison.running.worker_pool import process_count, start_pool
from skewsvm.core.threads import iter_threads, thread_budget


def run_locally(runner: Runner, schedule: Schedule) -> Iterator[tuple[Job, JobResult]]:
    """Yield each result as it ends."""
    workers = thread_budget()

    def run_next(_: int) -> tuple[Job, JobResult] | None:
        with pool.worker() as (number, run):
            taken = schedule.take(workers, number)  # only now, so no job waits for a process
            if taken is None:
                return None
            result = run(*taken)
            schedule.finish(taken[0], result)
            return taken[0], result

    compile_solver()  # first, so that the processes find it cached
    with (
        start_pool(runner, process_count(runner, len(schedule))) as pool,
        closing(cast(Any, iter_threads(run_next, range(len(schedule))))) as turns,
    ):
        yield from (ended for _, ended in turns if ended)
