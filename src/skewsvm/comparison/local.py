"""Running tasks on this machine."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, cast

from skewsvm.comparison.helpers import helper_count, hire
from skewsvm.comparison.outcomes import Outcome, Task
from skewsvm.comparison.schedule import Schedule
from skewsvm.comparison.tasks import Runner, compile_solver
from skewsvm.core.threads import iter_threads, thread_budget


def run_locally(runner: Runner, schedule: Schedule) -> Iterator[tuple[Task, Outcome]]:
    """Yield each outcome as it ends."""
    workers, waiting = thread_budget(), schedule.tasks[::-1]

    def run_next(_: int) -> tuple[Task, Outcome] | None:
        with crew.seat() as run:
            task = waiting.pop()  # only now, so that no task waits for a helper to start
            allowance = schedule.start(task, workers)
            if allowance is None:
                return None
            outcome = run(task, allowance)
            schedule.finish(task, outcome)
            return task, outcome

    compile_solver()  # first, so that the helpers find it cached
    with (
        hire(runner, helper_count(runner, len(waiting))) as crew,
        closing(cast(Any, iter_threads(run_next, range(len(waiting))))) as turns,
    ):
        yield from (ended for _, ended in turns if ended)
