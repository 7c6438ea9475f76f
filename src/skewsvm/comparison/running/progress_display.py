"""Progress on standard error: a bar in a terminal, and an occasional line anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from skewsvm.comparison.running.progress import Listener, Progress
from skewsvm.errors import option
from skewsvm.report.words import duration

# A log gets a line this often at first, then at each tenth of the time so far.
_SECONDS_BETWEEN_LINES = 10.0
_LONG_SECONDS = 60.0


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


def _activity(event: Progress) -> str:
    if event.stage == "comparing":
        return "Comparing methods"
    return "Weighing the columns" if event.stage == "importance" else f"Fitting {event.method}"


def _status(event: Progress, waited: float = 0.0) -> str:
    """``waited`` is the time since the event, by which the estimate has run down."""
    steps = f"{event.done}/{event.total} steps"
    if event.remaining is None:
        return steps
    if waited > event.remaining + 5:
        return f"{steps}, slower than expected"
    return f"{steps}, about {duration(event.remaining - waited)} left"


def _say_if_resumed(event: Progress) -> None:
    if event.resumed:
        done = f"{event.resumed} of {event.total} steps"
        print(f"Resuming: an earlier run finished {done}.", file=sys.stderr, flush=True)


class _Advice:
    """Says once how a long run can be bounded."""

    _given = False

    def advise(self, event: Progress) -> None:
        if not (self._given or event.is_bounded) and (event.remaining or 0) > _LONG_SECONDS:
            self._given = True
            print(
                f"This will take roughly {duration(event.remaining or 0)}. To bound it, give "
                f"{option('time-budget', 'SECONDS')}, or fewer methods with {option('methods')}.",
                file=sys.stderr,
                flush=True,
            )


class _Lines(_Advice):
    def __init__(self) -> None:
        self._due: float | None = None
        self._has_estimate = False

    def __call__(self, event: Progress) -> None:
        self.advise(event)
        if self._due is None:
            _say_if_resumed(event)
            self._due = 0.0
        if event.remaining is not None and not self._has_estimate:
            self._has_estimate, self._due = True, 0.0  # the first one is worth a line of its own
        if event.stage != "finished" and event.elapsed >= self._due:
            print(f"{_activity(event)}: {_status(event)}", file=sys.stderr, flush=True)
            self._due = event.elapsed + max(_SECONDS_BETWEEN_LINES, event.elapsed / 10)


class _Bar(_Advice):
    def __init__(self) -> None:
        self._latest: tuple[Progress, float] | None = None

    def __call__(self, event: Progress) -> None:
        self.advise(event)
        if self._latest is None:
            _say_if_resumed(event)
        self._latest = event, time.monotonic()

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
