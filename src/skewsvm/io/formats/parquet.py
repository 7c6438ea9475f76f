"""Parquet, whose columns keep their types."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
import polars.selectors as cs

from skewsvm.errors import InputError
from skewsvm.io.source import Source
from skewsvm.tables import limits
from skewsvm.tables.frames import any_arrow_type, plain_types, tidy_frame
from skewsvm.tables.table import Table

_BATCH_CELLS, _BATCH_BYTES = 2**22, 2**26
_TRIAL_ROWS = 64


@contextmanager
def _opened(source: Source) -> Iterator[tuple[pl.LazyFrame, int, list[str]]]:
    """The file, its number of rows and its columns' names."""
    try:
        with any_arrow_type():
            scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
            rows, stored = scan.select(pl.len()).collect().item(), scan.collect_schema().names()
        yield scan, rows, stored
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source.name} is a damaged Parquet file: {error}") from None


def parquet_shape(source: Source) -> tuple[int, int]:
    with _opened(source) as (_, rows, stored):
        return rows, len(stored)


def read_parquet(source: Source) -> Iterator[Table]:
    with _opened(source) as (scan, rows, stored):
        names, index = _arrange(stored, source)
        limits.check_width(source.name, len(names))
        if source.whole:
            limits.check_size(source.name, rows, cells=rows * len(names))
            _check_unpacked_size(scan, rows, source.name)
        for start, batch in _batches(scan, source.rows or range(rows), source.whole):
            written = pl.DataFrame([batch[name] for name in names])
            frame = tidy_frame(written, source.options.missing)
            written.columns = frame.columns
            yield Table(
                name=source.name,
                frame=frame,
                written=written,
                lines=start + 1 + np.arange(frame.height),
                unit="row",
                options=source.options,
                notes=("Read as Parquet.",),
                aside=frozenset(frame.columns[:index]),
            )


def _check_unpacked_size(scan: pl.LazyFrame, rows: int, name: str) -> None:
    """A small file can hold any amount of repeated text, so it is measured before it is held."""
    text, size = scan.select(~(cs.numeric() | cs.temporal() | cs.boolean())), 0
    for _, batch in _batches(text, range(rows)):
        size += int(batch.estimated_size())
        limits.check_size(name, 0, size=size)


def _batches(
    scan: pl.LazyFrame, rows: range, whole: bool = False
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each with the position of its first row. Their cells and their bytes are bounded."""

    def read(start: int, count: int) -> pl.DataFrame:
        with any_arrow_type():
            return plain_types(scan.slice(start, min(count, rows.stop - start)).collect())

    def rows_that_fit(like: pl.DataFrame) -> int:
        by_bytes = like.height * _BATCH_BYTES / max(like.estimated_size(), 1)
        return max(int(min(by_bytes, _BATCH_CELLS / max(like.width, 1))), 1)

    start, batch = rows.start, read(rows.start, len(rows) if whole else _TRIAL_ROWS)
    if whole or batch.is_empty():
        yield start, batch
        return
    while start < rows.stop:
        batch = read(start, rows_that_fit(batch))
        if batch.is_empty():  # The file has shrunk.
            return
        if 2 * rows_that_fit(batch) >= batch.height:  # else it met longer cells, and is read again
            yield start, batch
            start += batch.height


def _arrange(stored: list[str], source: Source) -> tuple[list[str], int]:
    """The columns as pandas shows them, and how many of them, at the start, are its index.

    pandas stores the index last, where it would pass for the target.
    """
    try:
        listed = json.loads(pl.read_parquet_metadata(source.path)["pandas"])["index_columns"]
    except (KeyError, ValueError):
        listed = []
    names = [name for name in stored if not re.fullmatch(r"__index_level_\d+__", name)]
    index = [name for name in names if name in listed]
    return [*index, *(name for name in names if name not in index)], len(index)
