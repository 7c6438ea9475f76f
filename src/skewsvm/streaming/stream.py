"""A table as partitions that can be read again and again, and one pass over them."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from skewsvm.core.cluster import Workers, cancel, ended, task_key
from skewsvm.core.threads import budget, check_stop, serial_blas
from skewsvm.errors import InputError
from skewsvm.tables.roles import TrainingTable
from skewsvm.tables.table import Table

#: Until they are counted, each partition's rows are numbered from a multiple of this.
_ROWS_PER_PARTITION = 2**40
_TASKS_PER_THREAD = 4

#: Given what a pass does and about how many rows it has, gives a function to count them with.
Watch = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def unwatched(activity: str, rows: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda rows: None)


class Partition(NamedTuple):
    """`read(source)` gives its batches. `source` may be a Dask `Delayed`, and is computed first."""

    read: Callable[[Any], Iterator[TrainingTable]]
    source: Any
    length: int  # an estimate, until the stream is counted


class Summary(Protocol):
    """What a pass gathers. Each partition fills a `blank` one, and those are merged in order."""

    def blank(self) -> Self: ...
    def add(self, batch: TrainingTable) -> None: ...
    def merge(self, other: Self) -> None: ...


@dataclass(frozen=True)
class Stream:
    """With a Dask `client`, partitions are summarised by its workers. The result is the same."""

    name: str
    partitions: list[Partition]
    client: Any = None
    watch: Watch = unwatched
    is_counted: bool = False
    decimal: str | None = None  # a mark that one file proves, and that holds for all

    @property
    def length(self) -> int:
        return sum(partition.length for partition in self.partitions)

    def summarise(self, activity: str, total: Summary) -> "Stream":
        """Merge every row into `total`. Gives the same stream, counted."""
        lengths = []
        with self.watch(activity, self.length) as count:
            run = self._here if self.client is None else self._on_cluster
            with closing(run(total, count)) as results:
                for summary, length in results:
                    total.merge(summary)
                    lengths.append(length)
        counted = [p._replace(length=n) for p, n in zip(self.partitions, lengths, strict=True)]
        return replace(self, partitions=counted, is_counted=True)

    def batches(self, activity: str) -> Iterator[TrainingTable]:
        """Every row in turn, in this process."""
        with self.watch(activity, self.length) as count:
            for reading, source in self._readings():
                for batch in reading.batches(_computed(source)):
                    yield batch
                    count(len(batch))

    def positions(self, uncounted: np.ndarray) -> np.ndarray:
        """For rows that were numbered before the count, their positions in the table."""
        partitions, rows = np.divmod(uncounted, _ROWS_PER_PARTITION)
        return np.cumsum([0, *(p.length for p in self.partitions)])[partitions] + rows

    def with_decimal(self, table: Table) -> Table:
        return _with_decimal(table, self.decimal)

    def _readings(self) -> Iterator[tuple["_Reading", Any]]:
        steps = (p.length if self.is_counted else _ROWS_PER_PARTITION for p in self.partitions)
        for partition, start in zip(self.partitions, accumulate(steps, initial=0), strict=False):
            length = partition.length if self.is_counted else None
            yield _Reading(self.name, partition.read, start, length, self.decimal), partition.source

    def _here(self, total: Summary, count: Callable[[int], None]) -> Any:
        for reading, source in self._readings():
            yield reading.fill(total.blank(), _computed(source), count)

    def _on_cluster(self, total: Summary, count: Callable[[int], None]) -> Any:
        """Few tasks are out at once, so that few results wait. A lost worker's are run again."""
        from dask import delayed

        workers, waiting = Workers(self.client), deque(self._readings())
        running: deque[Any] = deque()
        try:
            while waiting or running:
                usable = workers.usable()
                while waiting and len(running) < _TASKS_PER_THREAD * sum(usable.values()):
                    reading, source = waiting.popleft()
                    task = delayed(partial(_run_task, reading, total.blank()))
                    given = source if _is_delayed(source) else delayed(source, traverse=False)
                    call = task(given, dask_key_name=task_key("pass"))
                    places = {"workers": list(usable), "allow_other_workers": True}
                    running.append((self.client.compute(call, **places), reading, source))
                if ended(self.client, [running[0][0]]):
                    future, reading, source = running.popleft()
                    try:
                        summary, length = _result(future)
                    except InputError:  # Here it is said in the caller's terms: flags or arguments.
                        reading.fill(total.blank(), _computed(source), count)
                        raise
                    count(length)
                    yield summary, length
        finally:
            cancel(self.client, [future for future, *_ in running])


@dataclass(frozen=True)
class _Reading:
    """How one partition is read, and its rows numbered."""

    name: str
    read: Callable[[Any], Iterator[TrainingTable]]
    start: int
    length: int | None
    decimal: str | None

    def batches(self, source: Any) -> Iterator[TrainingTable]:
        done = 0
        for batch in self.read(source):
            check_stop()
            rows = self.start + done + np.arange(len(batch))
            done += len(batch)
            if len(batch):
                yield replace(batch, table=_with_decimal(batch.table, self.decimal), rows=rows)
        if self.length not in (None, done):
            raise InputError(f"{self.name} changed while it was being read. Try again on a copy.")

    def fill(self, summary: Any, source: Any, count: Callable[[int], None]) -> tuple[Any, int]:
        length = 0
        for batch in self.batches(source):
            summary.add(batch)
            length += len(batch)
            count(len(batch))
        return summary, length


def _with_decimal(table: Table, mark: str | None) -> Table:
    return table if mark is None else replace(table, options=replace(table.options, decimal=mark))


def _run_task(reading: _Reading, summary: Summary, source: Any) -> tuple[Any, int]:
    """A task may run twice, so it fills a summary of its own."""
    with budget(1), serial_blas:
        return reading.fill(summary.blank(), source, lambda rows: None)


def _is_delayed(source: Any) -> bool:
    return hasattr(source, "__dask_graph__")


def _computed(source: Any) -> Any:
    return source.compute() if _is_delayed(source) else source


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    if future.cancelled():
        raise ConnectionError("The Dask scheduler dropped the work; run the same command again")
    try:
        return future.result()
    except KilledWorker:
        raise ConnectionError(
            "Each Dask worker that read one partition died, perhaps for lack of memory"
        ) from None
    except FileNotFoundError as error:
        raise ConnectionError(
            f"A Dask worker cannot find {error.filename}; each must see the files at the same path"
        ) from None
