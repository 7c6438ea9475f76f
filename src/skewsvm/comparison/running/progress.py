"""What a running comparison reports of its progress, and its display as a bar or as lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from skewsvm.errors import option
from skewsvm.report.words import duration

Stage = Literal["reading", "comparing", "importance", "fitting", "finished"]
# A pace is trusted after this many steps, or after a tenth of a shorter run.
_STEPS_FOR_A_PACE = 50
# A log gets a line this often at first, then at each tenth of the time so far.
_SECONDS_BETWEEN_LINES = 10.0
_LONG_SECONDS = 60.0


@dataclass(frozen=True)
class Progress:
    """One event. A step is one method in one fold; column importance and the last fit add two.

    Attributes
    ----------
    stage : what is under way now.
    done, total : steps.
    resumed : the steps among ``done`` that an earlier run had finished.
    method : the method of the step that just ended, or the one being fitted last. While
        reading, it is what the pass does, and a step is a row.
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


@contextmanager
def show_progress() -> Iterator[Listener]:
    """A listener for a comparison. The bar is erased when the block ends."""
    console = Console(stderr=True, highlight=False, force_jupyter=False)
    if not (sys.stderr and sys.stderr.isatty() and console.is_interactive):
        yield _Lines()
        return
    bar = _Bar()
    with Live(bar, console=console, transient=True, redirect_stdout=False):
        yield bar


@contextmanager
def show_pass(activity: str, rows: int) -> Iterator[Callable[[int], None]]:
    """For one pass over about this many rows, a function to count them with."""
    with show_progress() as listener:
        tracker = Tracker(listener, rows, 0, None)

        def count(read: int) -> None:
            tracker.extrapolate(read)
            tracker.report("reading", activity, read)

        tracker.report("reading", activity)
        yield count


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _activity(event: Progress) -> str:
    if event.stage == "reading":
        return str(event.method)
    if event.stage == "comparing":
        return "Comparing methods"
    return "Column importance" if event.stage == "importance" else f"Fitting {event.method}"


def _status(event: Progress, waited: float = 0.0) -> str:
    """``waited`` is the time since the event, by which the estimate has run down."""
    steps = f"{event.done}/{event.total} steps"
    if event.stage == "reading":  # whose total is an estimate, or unknown
        steps = f"{event.done:,}{f' of {event.total:,}' * (event.done <= event.total > 0)} rows"
    if event.remaining is None:
        return steps
    if waited > event.remaining + 5:
        return f"{steps}, slower than expected"
    return f"{steps}, about {duration(event.remaining - waited)} left"


class _Display:
    """Says once that a run resumes, and once how a long one can be bounded."""

    _latest: tuple[Progress, float] | None = None
    _has_advised = False

    def __call__(self, event: Progress) -> None:
        can_be_bounded = not (event.is_bounded or event.stage == "reading")
        if can_be_bounded and not self._has_advised and (event.remaining or 0) > _LONG_SECONDS:
            self._has_advised = True
            _say(
                f"This will take roughly {duration(event.remaining or 0)}. To bound it, give "
                f"{option('time-budget', 'SECONDS')}, or fewer methods with {option('methods')}."
            )
        if self._latest is None and event.resumed:
            _say(f"Resuming: an earlier run finished {event.resumed} of {event.total} steps.")
        self._latest = event, time.monotonic()


class _Lines(_Display):
    _due, _has_estimate = 0.0, False

    def __call__(self, event: Progress) -> None:
        super().__call__(event)
        if event.remaining is not None and not self._has_estimate:
            self._has_estimate, self._due = True, 0.0  # the first one is worth a line of its own
        if event.stage != "finished" and event.elapsed >= self._due:
            _say(f"{_activity(event)}: {_status(event)}")
            self._due = event.elapsed + max(_SECONDS_BETWEEN_LINES, event.elapsed / 10)


class _Bar(_Display):
    def __rich__(self) -> RenderableType:
        if self._latest is None:
            return Text("Preparing the folds")
        event, moment = self._latest
        line = Table.grid(padding=(0, 1))
        line.add_row(
            Text(_activity(event)),
            ProgressBar(event.total, event.done, width=18, complete_style="cyan"),
            Text(_status(event, time.monotonic() - moment)),
        )
        return line
