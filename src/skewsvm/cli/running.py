"""Running a command so that every expected failure ends in one plain message."""

import io
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from skewsvm.cli.app import app
from skewsvm.cli.output import tell
from skewsvm.errors import InputError, on_command_line

_FAILED, _MISTAKE, _SIGNALLED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 128, 130, 141
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    _prepare_streams()
    with _signals_as_ctrl_c() as received:
        try:
            status = _run(arguments)
            sys.stdout.flush()
        except InputError as error:
            status = _fail(str(error), _MISTAKE)
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except BrokenPipeError:
            status = _PIPE_CLOSED
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            status = _fail(f"{place}{error.strerror or error}.", _FAILED)
        except MemoryError:
            status = _fail("There is not enough memory. Use fewer rows or columns.", _FAILED)
    if status == _INTERRUPTED:
        tell("Interrupted.")
    _drop_unwritable_output()
    return _SIGNALLED + received[0] if received and status else status


def _prepare_streams() -> None:
    """A closed stream gets the null device, or else the next file opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
        if mode == "w" and isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def _signals_as_ctrl_c() -> Iterator[list[int]]:
    """Let SIGTERM and SIGHUP unwind a command, so that it cleans up. Gives those received."""
    received: list[int] = []
    latest = -float("inf")

    def interrupt(number: int, frame: Any) -> None:
        nonlocal latest
        if time.monotonic() < latest + 1:  # A closing terminal sends two; one is cleaning up.
            return
        latest = time.monotonic()
        received.append(number)
        handler = signal.getsignal(signal.SIGINT)  # which may be putting Ctrl-C off
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    with ExitStack() as restore:
        for number in (
            _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        ):
            if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
                restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield received


def _run(arguments: Sequence[str] | None) -> int:
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"Warning: {message}")

    with warnings.catch_warnings(), on_command_line():
        warnings.showwarning = show_once
        try:
            app(args=arguments, prog_name="skewsvm")
        except SystemExit as ending:
            if isinstance(ending.__context__, BrokenPipeError):  # Typer caught it first.
                raise ending.__context__ from None
            return int(ending.code or 0)
    return 0


def _fail(message: str, status: int) -> int:
    tell(f"Error: {message}")
    return status


def _drop_unwritable_output() -> None:
    """Python flushes both streams again as it exits, and would report the same failure."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
