"""Helper processes for a local comparison.

On small data much of a fit is Python, so threads mostly wait for the GIL. A helper is only ever a
short cut: while none is ready, or if one fails, the job runs here, with the same result. That is
why this is no process pool, which would make a short run wait seconds for its imports.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from skewsvm.comparison.final import quiet_fits
from skewsvm.comparison.outcomes import Job, JobResult
from skewsvm.comparison.running.jobs import Runner, compile_solver
from skewsvm.comparison.running.schedule import Allowance
from skewsvm.core.threads import budget, check_stop, memory_budget, serial_blas, thread_budget

# Larger data keeps the compiled loops busy without the GIL, and its copies would be dear.
_MOST_CELLS = 1_000_000
# Seconds. A helper takes several to start, and its thread idles meanwhile.
_SHORTEST_BUDGET = 20
# A helper's libraries and data. They come out of the memory budget, up to this share of it.
_HELPER_MB = 250.0
_MEMORY_SHARE = 0.75


class _Helper:
    """A process that answers each pickled message with another."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def ask(self, message: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps(message))
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def end(self) -> None:
        with suppress(OSError, ValueError), self.process:
            self.process.kill()


class Crew:
    """One seat for each thread of the budget: a helper, or None for work in this process."""

    def __init__(self, runner: Runner, helpers: int) -> None:
        self._runner = runner
        self._free: queue.SimpleQueue[_Helper | None] = queue.SimpleQueue()
        for _ in range(thread_budget() - helpers):
            self._free.put(None)

    def add_helper(self, stack: ExitStack) -> None:
        """Start one, which takes its seat when it is ready and ends with the stack."""
        try:
            helper = _Helper()
        except OSError:
            self._free.put(None)
        else:
            stack.callback(helper.end)
            threading.Thread(target=self._brief, args=[helper], daemon=True).start()

    def _brief(self, helper: _Helper) -> None:
        try:
            helper.ask(self._runner)
        except Exception:  # such as a method that was defined in a notebook
            helper.end()
            self._free.put(None)
        else:
            self._free.put(helper)

    @contextmanager
    def seat(self) -> Iterator[Callable[[Job, Allowance], JobResult]]:
        """Wait for a free seat, and give the function that runs a job there."""
        helper = self._free.get()

        def run(job: Job, allowance: Allowance) -> JobResult:
            nonlocal helper
            if helper is not None:
                try:
                    return helper.ask((job, allowance, thread_budget(), memory_budget()))
                except Exception:
                    helper.end()
                    helper = None
            check_stop()
            return self._runner.run(job, allowance)

        try:
            yield run
        finally:
            self._free.put(helper)


def helper_count(runner: Runner, jobs: int) -> int:
    """One for each thread but the first, as far as memory allows."""
    cells = math.prod(runner.problem.dataset.features.shape)
    seconds = runner.problem.settings.time_budget or math.inf
    if cells > _MOST_CELLS or seconds < _SHORTEST_BUDGET or getattr(sys, "frozen", False):
        return 0
    affordable = int(_MEMORY_SHARE * memory_budget() / _HELPER_MB)
    return max(0, min(thread_budget() - 1, jobs - 1, affordable))


@contextmanager
def hire(runner: Runner, helpers: int) -> Iterator[Crew]:
    """A crew whose helpers join as they become ready, and end with the block."""
    crew = Crew(runner, helpers)
    with ExitStack() as stack:
        stack.enter_context(budget(memory_mb=memory_budget() - helpers * _HELPER_MB))
        for _ in range(helpers):
            crew.add_helper(stack)
        yield crew


def _serve() -> None:
    """Answer until the input closes, as it does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a method's own printing must not get among the answers

    def answer(message: Any) -> None:
        pickle.dump(message, answers)
        answers.flush()

    runner = pickle.load(sys.stdin.buffer)
    compile_solver()
    answer("ready")
    while True:
        job, allowance, threads, memory_mb = pickle.load(sys.stdin.buffer)
        with budget(threads, memory_mb), serial_blas(), quiet_fits():
            answer(runner.run(job, allowance))


if __name__ == "__main__":
    _serve()
