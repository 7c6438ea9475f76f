"""Parquet, whose columns keep their types."""

import json
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.io.source import Source
from skewsvm.tables import limits
from skewsvm.tables.frames import any_arrow_type, plain_types, tidy_frame
from skewsvm.tables.table import Table

_BATCH_CELLS = 2**22


def read_parquet(source: Source) -> Iterator[Table]:
    try:
        with any_arrow_type():
            scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
            rows, stored = scan.select(pl.len()).collect().item(), scan.collect_schema().names()
        names, index = _arrange(stored, source)
        width = len(names)
        limits.check_width(source.name, width)
        if source.whole:
            limits.check_size(source.name, rows, cells=rows * width)
        step = max(rows if source.whole else _BATCH_CELLS // max(width, 1), 1)
        for start in range(0, max(rows, 1), step):
            with any_arrow_type():
                batch = plain_types(scan.slice(start, step).collect())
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
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source.name} is a damaged Parquet file: {error}") from None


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
