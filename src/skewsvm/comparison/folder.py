"""The output folder, which holds one run, whole, and is written by one run at a time."""

import json
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import polars as pl

from skewsvm.comparison.running.checkpoints import Checkpoints
from skewsvm.errors import InputError, option
from skewsvm.persistence.atomic import prepare_file, prepare_folder, write_atomically
from skewsvm.persistence.model_file import save
from skewsvm.report.page import render_page
from skewsvm.results.comparison import HELD_OUT, MODEL, REPORT, RESULTS, Results, to_json
from skewsvm.table_model.predictions import to_csv

_FILES = (RESULTS, MODEL, REPORT, HELD_OUT)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a folder that another run is writing. The lock ends with its process."""
    prepare_folder(folder)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder with "
            f"{option('out')}."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file, and removes this one on release
            (folder / ".lock").unlink()
        lock.release()


class OutputFolder:
    """Refuses, when made, a folder that cannot be written or holds another run's results."""

    def __init__(self, path: Path, fingerprint: str, overwrite: bool) -> None:
        self.path = path
        self.checkpoints = Checkpoints(path / ".checkpoints" / fingerprint)
        for name in _FILES:
            prepare_file(path / name)
        owner, partial = self._earlier_run()
        # A partial report is not worth keeping, but a model beside it would be.
        names = (MODEL, HELD_OUT) if partial else _FILES
        self._finished_files = [name for name in names if (path / name).exists()]
        # A run that was killed while it put its files in place left its checkpoints.
        ours = owner == fingerprint or self.checkpoints.reached_the_end
        if self._finished_files and not (overwrite or ours):
            raise InputError(
                f"{path} holds another run's {', '.join(self._finished_files)}. Choose another "
                f"folder with {option('out')}, or give {option('overwrite')}."
            )
        prepare_folder(self.checkpoints.folder)

    def _earlier_run(self) -> tuple[str | None, bool]:
        try:
            earlier = json.loads((self.path / RESULTS).read_bytes())
            return earlier["run"]["fingerprint"], earlier["partial"] is True
        except (OSError, ValueError, KeyError, TypeError):
            return None, False

    def write(self, results: Results, model: Any, held_out: pl.DataFrame) -> None:
        writers = {
            MODEL: lambda path: save(model, path),
            HELD_OUT: lambda path: write_atomically(path, to_csv(held_out, header=True)),
        }
        with _ctrl_c_put_off():
            self._replace(writers | self._report_writers(results), self.checkpoints.mark_the_end)
            self.checkpoints.clear()

    def write_partial(self, results: Results) -> bool:
        """Write an interrupted run's results, unless they would replace a finished run's."""
        if not self._finished_files:
            with _ctrl_c_put_off():
                self._replace(self._report_writers(results), lambda: None)
        return not self._finished_files

    def _report_writers(self, results: Results) -> dict[str, Callable[[Path], None]]:
        # A file name can hold bytes that are not text.
        page = render_page(results, is_saved=True).encode(errors="replace")
        return {
            REPORT: lambda path: write_atomically(path, page),
            RESULTS: lambda path: write_atomically(path, to_json(results)),
        }

    def _replace(
        self, writers: Mapping[str, Callable[[Path], None]], on_ready: Callable[[], None]
    ) -> None:
        """No file takes its place until all are written, so a failure changes nothing."""
        drafts = self.checkpoints.folder / "drafts"
        prepare_folder(drafts)
        try:
            for name, write in writers.items():
                write(drafts / name)
            on_ready()
            for name in writers:
                with suppress(FileNotFoundError):
                    shutil.copymode(self.path / name, drafts / name)
                (drafts / name).replace(self.path / name)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Let the block end before a Ctrl-C takes effect. Only the main thread ever gets one."""
    if threading.current_thread() is not threading.main_thread() or not signal.getsignal(
        signal.SIGINT
    ):
        yield
        return
    pressed: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        signal.raise_signal(signal.SIGINT)
