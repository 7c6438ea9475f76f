"""A stream's rows in time order: as they come if they are, and else sorted on disk."""

import errno
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from skewsvm.streaming.stream import Stream
from skewsvm.tables.cells.dates import parse_times
from skewsvm.tables.columns import Column
from skewsvm.tables.date_parts import refuse_bad_parts
from skewsvm.tables.roles import TrainingTable, join_training

_RUN_CELLS = 2**23


class OutOfOrder(Exception):
    """A batch holds a row that is earlier than one of the batch before."""


def times_of(batch: TrainingTable, time: Column) -> np.ndarray:
    """In the format that the pilot showed, since one batch may leave it open."""
    table = batch.table
    refuse_bad_parts(table, time.name)
    options = replace(table.options, date_format=time.date_format or None)
    return parse_times(replace(table, options=options), time.name)


def in_time_order(
    batches: Iterator[TrainingTable], time: Column, size: int
) -> Iterator[TrainingTable]:
    """Slices of at most `size` rows. Within a batch, rows may come in any order."""
    latest = -np.inf
    for batch in batches:
        times = times_of(batch, time)
        if times.min() < latest:
            raise OutOfOrder
        order, latest = times.argsort(kind="stable"), times.max()
        yield from (batch.take(order[start : start + size]) for start in range(0, len(order), size))


class SortedRuns:
    """Files in `folder`, each with the rows of one stretch of time."""

    def __init__(self, stream: Stream, folder: Path) -> None:
        self._stream, self._folder = stream, folder

    def write(self, time: Column, times: np.ndarray, weights: np.ndarray, width: int) -> None:
        """`times` are a sample with these `weights`, which shows where to cut."""
        shares = np.linspace(0, 1, self._stream.length * width // _RUN_CELLS + 2)[1:-1]
        cuts = np.quantile(times, shares, weights=weights, method="inverted_cdf")
        for batch in self._stream.batches("Sorting by time"):
            runs = cuts.searchsorted(times_of(batch, time))
            order = runs.argsort(kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(runs[order])) + 1):
                with (self._folder / f"{runs[rows[0]]:09d}").open("ab") as file:
                    pickle.dump(batch.take(rows).compact(), file)

    def batches(self, activity: str) -> Iterator[TrainingTable]:
        with self._stream.watch(activity, self._stream.length) as count:
            for path in sorted(self._folder.iterdir()):
                parts = []
                with path.open("rb") as file:
                    while file.peek(1):
                        parts.append(pickle.load(file))
                yield (batch := join_training(parts))
                count(len(batch))


@contextmanager
def temporary_folder(purpose: str) -> Iterator[Path]:
    """Removed however the block ends. A full disk is told with its remedy."""
    with tempfile.TemporaryDirectory(prefix="skewsvm-") as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise OSError(
                error.errno,
                f"{purpose} needs room for a copy of them in {Path(folder).parent}, which is full. "
                "Set TMPDIR to a folder with more room",
            ) from None
