"""Worker processes. This imports little, so that they can start before the library has loaded."""

import atexit
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from skewsvm.core.threads import memory_budget, thread_budget

#: A process's libraries and data. They come out of the memory budget, up to a share of it.
PROCESS_MB = 250.0
_MEMORY_SHARE = 0.75

_early: list["Process"] = []


class Process:
    """A process that answers each pickled message with another."""

    def __init__(self) -> None:
        self.path = list(sys.path)
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.local"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, self.path))},
        )

    def ask(self, message: Any) -> Any:
        assert self.popen.stdin and self.popen.stdout
        self.popen.stdin.write(pickle.dumps(message))
        self.popen.stdin.flush()
        return pickle.load(self.popen.stdout)

    def end(self) -> None:
        with suppress(OSError, ValueError), self.popen:
            self.popen.kill()


def most_processes(n_jobs: int | None = None) -> int:
    """One for each thread but the first, as far as memory allows."""
    affordable = int(_MEMORY_SHARE * memory_budget() / PROCESS_MB)
    return 0 if getattr(sys, "frozen", False) else min(thread_budget(n_jobs) - 1, affordable)


def start_early(n_jobs: int | None) -> None:
    """Start processes now, so that they import the library while this one does."""
    with suppress(OSError):
        _early.extend(Process() for _ in range(most_processes(n_jobs)))


def take_process() -> Process:
    """One that started early, if it can import all that this one can; or else a new one."""
    return _early.pop() if _early and _early[-1].path == sys.path else Process()


@atexit.register
def end_untaken() -> None:
    while _early:
        _early.pop().end()
