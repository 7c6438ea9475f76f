"""Files, frames and lazy frames as data sets: whole if they are short, and else sampled."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from skewsvm.core.cluster import connect
from skewsvm.errors import InputError, option
from skewsvm.io.read import open_files
from skewsvm.streaming.ordering import temporary_folder
from skewsvm.streaming.sampled import sampled_dataset
from skewsvm.streaming.stream import Partition, Stream, Watch, unwatched
from skewsvm.tables import limits
from skewsvm.tables.dataset import Dataset, build_dataset
from skewsvm.tables.frames import collected, is_dask, split_target
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.roles import TrainingTable, array_roles, file_roles
from skewsvm.tables.table import LINES_PER_FILE, Table

# By default so many rows are kept, or fewer of a wide table.
_KEPT_ROWS, _KEPT_CELLS, _FEWEST_KEPT_ROWS = 400_000, 100_000_000, 10_000
_LEAST_MAX_ROWS = 1_000
_PARTITION_ROWS, _BATCH_CELLS = 1_000_000, 2**22


@dataclass(frozen=True)
class Loader:
    """If the rows are to be `tested`, as in a comparison, each fold can choose its own history."""

    max_rows: int | None = None
    seed: int = 0
    tested: bool = False
    scheduler: Any = None
    watch: Watch = unwatched

    def __post_init__(self) -> None:
        rows = self.max_rows
        if rows is not None and not (
            isinstance(rows, Integral) and _LEAST_MAX_ROWS <= rows <= limits.MAX_ROWS
        ):
            raise InputError(
                f"{option('max-rows', repr(rows))} must be a whole number from "
                f"{_LEAST_MAX_ROWS:,} to {limits.MAX_ROWS:,}."
            )

    def from_files(self, given: str | Path, options: ReadOptions, **roles: Any) -> Dataset:
        assign: Callable[[Table], TrainingTable] = partial(file_roles, **roles)
        with open_files(given, options) as files:
            length = sum(files.lengths)
            _check_length(files.name, length)
            if length > (self.max_rows or _FEWEST_KEPT_ROWS):
                head = assign(next(files.scan()))
                if self._is_long(length, head):
                    read = partial(_file_batches, assign)
                    parts = [Partition(read, f, n) for n, f in files.partitions(_PARTITION_ROWS)]
                    # No worker can see the copy that is made of a pipe.
                    is_shared = files.folder is not None or Path(given).expanduser().is_file()
                    return self._sampled(parts, head, self.scheduler if is_shared else None)
            return self._from_held(assign(files.read()))

    def from_python(self, X: Any, y: Any, **roles: Any) -> Dataset:
        """A lazy frame is streamed if nothing that has a value for each row is given beside it."""
        beside = [roles.get(name) for name in ("groups", "times", "sample_weight", "by", "amount")]
        if isinstance(y, str) and all(map(_names_columns, beside)):
            assign = partial(_frame_roles, target=y, **roles)
            if isinstance(X, pl.LazyFrame):
                return self._from_lazy(X, assign)
            if is_dask(X) and hasattr(X, "columns"):
                return self._from_dask(X, assign)
        X, y, roles = collected(X), collected(y), {k: collected(v) for k, v in roles.items()}
        X, y = split_target(X, y) if isinstance(y, str) else (X, y)
        return self._from_held(array_roles(X, y, **roles))

    def _from_held(self, whole: TrainingTable) -> Dataset:
        if not self._is_long(len(whole), whole):
            return replace(build_dataset(whole), max_rows=self.max_rows)
        runs = _runs(len(whole), whole.table.frame.width)
        return self._sampled([Partition(partial(_held, whole), r, len(r)) for r in runs], whole)

    def _from_lazy(self, X: pl.LazyFrame, assign: Callable[[Any], TrainingTable]) -> Dataset:
        """A long query is run once, to disk: another run need not give the rows in one order."""
        width = len(X.collect_schema())
        limits.check_width("X", width)
        start = X.head(self._size(width) + 1).collect(engine="streaming")
        if len(start) <= self._size(width):
            return self._from_held(assign(start))
        head, purpose = assign(start[:_LEAST_MAX_ROWS]), "Reading a lazy frame's rows several times"
        with temporary_folder(purpose) as folder:
            X.sink_parquet(folder / "rows", compression="lz4")
            copy = pl.scan_parquet(folder / "rows", glob=False, hive_partitioning=False)
            runs = _runs(copy.select(pl.len()).collect().item(), width)
            read = partial(_lazy_batches, assign, copy)
            return self._sampled([Partition(read, rows, len(rows)) for rows in runs], head)

    def _from_dask(self, X: Any, assign: Callable[[Any], TrainingTable]) -> Dataset:
        """Its partitions stay on the cluster of the current client, if there is one."""
        head, count = assign(X._meta_nonempty), X.npartitions
        parts = [
            Partition(partial(_dask_batches, assign, number, count), delayed, 0)
            for number, delayed in enumerate(X.to_delayed())
        ]
        return self._sampled(parts, head, self.scheduler or _current_client())

    def _size(self, width: int) -> int:
        return self.max_rows or min(max(_KEPT_CELLS // width, _FEWEST_KEPT_ROWS), _KEPT_ROWS)

    def _is_long(self, length: int, head: TrainingTable) -> bool:
        """A sparse table is always held whole."""
        return head.table.matrix is None and length > self._size(head.table.frame.width)

    def _sampled(
        self, partitions: list[Partition], head: TrainingTable, scheduler: Any = None
    ) -> Dataset:
        table, timeline = head.table, head.asked.timeline
        timeline.check(table, head.asked.roles, (head.origin or table.origin()).names)
        with nullcontext() if scheduler is None else connect(scheduler) as client:
            stream = Stream(table.name, partitions, client, self.watch)
            _check_length(table.name, stream.length)
            size = self._size(table.frame.width)
            dataset = sampled_dataset(stream, size, timeline.has_history, self.tested, self.seed)
        return replace(dataset, max_rows=self.max_rows)


def _check_length(name: str, rows: int) -> None:
    limits.check_limit(name, rows, limits.MAX_STREAMED_ROWS, "rows", "Train on a part of it.")


def _names_columns(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return len(given) < _LEAST_MAX_ROWS and all(isinstance(name, str) for name in given)
    return given is None or isinstance(given, str)


def _runs(length: int, width: int) -> list[range]:
    size = max(_BATCH_CELLS // width, 1)
    return [range(length)[start : start + size] for start in range(0, length, size)]


def _frame_roles(frame: Any, target: str, **roles: Any) -> TrainingTable:
    return array_roles(*split_target(frame, target), **roles)


def _file_batches(
    assign: Callable[[Table], TrainingTable], scan: Callable[[], Iterator[Table]]
) -> Iterator[TrainingTable]:
    return map(assign, scan())


def _held(whole: TrainingTable, rows: range) -> Iterator[TrainingTable]:
    yield whole.take(np.arange(rows.start, rows.stop))


def _lazy_batches(
    assign: Callable[[Any], TrainingTable], X: pl.LazyFrame, rows: range
) -> Iterator[TrainingTable]:
    batch = assign(X.slice(rows.start, len(rows)).collect())
    yield replace(batch, table=replace(batch.table, lines=rows.start + batch.rows))


def _dask_batches(
    assign: Callable[[Any], TrainingTable], number: int, count: int, frame: Any
) -> Iterator[TrainingTable]:
    names = tuple(f"partition {position}" for position in range(count))
    for rows in _runs(*frame.shape):
        batch = assign(frame.iloc[rows.start : rows.stop])
        lines = number * LINES_PER_FILE + rows.start + batch.rows
        yield replace(batch, table=replace(batch.table, lines=lines, files=names))


def _current_client() -> Any:
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):
        return None
