"""What a running comparison tells whoever displays it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Stage = Literal["comparing", "importance", "fitting", "finished"]
# A pace is trusted after this many steps, or after a tenth of a shorter run.
_STEPS_FOR_A_PACE = 50


@dataclass(frozen=True)
class Progress:
    """One event. A step is one method in one fold; column importance and the last fit add two.

    Attributes
    ----------
    stage : what is under way now.
    done, total : steps.
    resumed : the steps among ``done`` that an earlier run had finished.
    method : the method of the step that just ended, or the one being fitted last.
    elapsed, remaining : seconds; ``remaining`` is None until it can be estimated.
    is_bounded : whether a time budget was given.
    """

    stage: Stage
    done: int
    total: int
    resumed: int
    method: str | None
    elapsed: float
    remaining: float | None
    is_bounded: bool = False


Listener = Callable[[Progress], None]


class Tracker:
    """Counts steps and estimates the time left. The listener is called on the caller's thread."""

    def __init__(
        self, listener: Listener | None, total: int, resumed: int, deadline: float | None
    ) -> None:
        self._listener, self._total, self._resumed = listener, total, resumed
        self._done = resumed
        self._start, self._deadline = time.monotonic(), deadline
        self._worked, self._expected_end = 0.0, deadline
        self._first_step: tuple[float, int] | None = None

    def expect(self, worked: float, to_come: float, workers: int) -> None:
        """A job took ``worked`` seconds, and jobs of about ``to_come`` seconds are left.

        At least ``workers`` run at once, though at first the finished work does not show it.
        """
        now = time.monotonic()
        self._worked += worked
        end = now + to_come / max(workers, self._worked / max(now - self._start, 1e-9), 1e-9)
        self._expected_end = end if self._deadline is None else min(end, self._deadline)

    def extrapolate(self, steps: int) -> None:
        """``steps`` more have ended; expect the rest at the pace so far.

        The pace leaves out the first step, which also pays for starting up.
        """
        now, done = time.monotonic(), self._done + steps
        since, before = self._first_step = self._first_step or (now, done)
        if done - before >= min(_STEPS_FOR_A_PACE, max(1, (self._total - before) // 10)):
            self._expected_end = now + (now - since) / (done - before) * (self._total - done)

    def guess(self, seconds: float) -> None:
        """Before any job has ended: the work may take this long."""
        self._expected_end = self._deadline or time.monotonic() + seconds

    def report(self, stage: Stage, method: str | None = None, steps: int = 0) -> None:
        self._done += steps
        if self._listener is None:
            return
        now = time.monotonic()
        elapsed, end = now - self._start, now if stage == "finished" else self._expected_end
        remaining = None if end is None else max(0.0, end - now)
        steps_so_far, is_bounded = (self._done, self._total, self._resumed), bool(self._deadline)
        self._listener(Progress(stage, *steps_so_far, method, elapsed, remaining, is_bounded))
