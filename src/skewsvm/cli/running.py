"""Running a command so that every expected failure ends in one plain message."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from skewsvm.cli.app import app
from skewsvm.cli.output import tell
from skewsvm.errors import InputError, on_command_line

_FAILED, _MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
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
    return status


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
    """Python flushes standard output again as it exits, and would report the same failure."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
