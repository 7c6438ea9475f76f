"""Running jobs on this machine.

On small data much of a fit is Python, so threads mostly wait for the GIL. A process is only ever a
short cut: while none is ready, or if one fails, the job runs here, with the same result. A
library's pool would make a short run wait seconds for its imports.
"""

import math
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, cast

from skewsvm.comparison.outcomes import Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_scoring, compile_solver
from skewsvm.comparison.running.processes import (
    PROCESS_MB,
    Process,
    end_untaken,
    most_processes,
    take_process,
)
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.core.threads import (
    budget,
    check_stop,
    iter_threads,
    memory_budget,
    serial_blas,
    thread_budget,
)
from skewsvm.table_model.training import quiet_fits

# Larger data keeps the compiled loops busy without the GIL, and its copies would be dear.
_MOST_CELLS = 1_000_000
# Seconds. A process takes several to start, and its thread idles meanwhile.
_SHORTEST_BUDGET = 20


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

    with (
        start_pool(runner, process_count(runner, len(schedule))) as pool,
        closing(cast(Any, iter_threads(run_next, range(len(schedule))))) as turns,
    ):
        yield from (ended for _, ended in turns if ended)


class WorkerPool:
    """A numbered worker for each thread of the budget: a process, or None for work in this one."""

    def __init__(self, runner: Runner, processes: int) -> None:
        self._runner = runner
        self.has_solver = threading.Event()
        self._free: queue.SimpleQueue[tuple[int, Process | None]] = queue.SimpleQueue()
        for number in range(thread_budget() - processes):
            self._free.put((number, None))

    def add_process(self, number: int, stack: ExitStack) -> None:
        """Start one, which joins when it is ready and ends with the stack."""
        try:
            process = take_process()
        except OSError:
            self._free.put((number, None))
        else:
            stack.callback(process.end)
            threading.Thread(target=self._send_data, args=[number, process], daemon=True).start()

    def _send_data(self, number: int, process: Process) -> None:
        try:
            process.ask(self._runner)
            self.has_solver.wait()
            process.ask("load the solver")
        except Exception:  # such as a method that was defined in a notebook
            process.end()
            self._free.put((number, None))
        else:
            self._free.put((number, process))

    @contextmanager
    def worker(self) -> Iterator[tuple[int, Callable[[Job, Allowance], JobResult]]]:
        """Wait for a free worker; give its number, and the function that runs a job there."""
        number, process = self._free.get()

        def run(job: Job, allowance: Allowance) -> JobResult:
            nonlocal process
            if process is not None:
                try:
                    return process.ask((job, allowance, thread_budget(), memory_budget()))
                except Exception:
                    process.end()
                    process = None
            check_stop()
            return self._runner.run(job, allowance)

        try:
            yield number, run
        finally:
            self._free.put((number, process))


def process_count(runner: Runner, jobs: int) -> int:
    cells, seconds = runner.problem.cells, runner.problem.settings.time_budget or math.inf
    if cells > _MOST_CELLS or seconds < _SHORTEST_BUDGET:
        return 0
    return max(0, min(most_processes(), jobs - 1))


@contextmanager
def start_pool(runner: Runner, processes: int) -> Iterator[WorkerPool]:
    """A pool whose processes join as they become ready, and end with the block.

    On a first run, this process compiles the solver while they compile the loops that score.
    """
    pool, threads = WorkerPool(runner, processes), thread_budget()
    with ExitStack() as stack:
        stack.enter_context(budget(memory_mb=memory_budget() - processes * PROCESS_MB))
        for number in range(threads - processes, threads):
            pool.add_process(number, stack)
        end_untaken()
        try:
            compile_solver()
        finally:
            pool.has_solver.set()
        yield pool


def _serve() -> None:
    """Answer until the input closes, as it does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a method's own printing must not get among the answers

    def answer(message: Any) -> None:
        pickle.dump(message, answers)
        answers.flush()

    runner = pickle.load(sys.stdin.buffer)
    compile_scoring()
    answer("waiting for the solver")
    pickle.load(sys.stdin.buffer)
    compile_solver()
    answer("ready")
    while True:
        job, allowance, threads, memory_mb = pickle.load(sys.stdin.buffer)
        with budget(threads, memory_mb), serial_blas(), quiet_fits():
            answer(runner.run(job, allowance))


if __name__ == "__main__":
    _serve()
