"""Parquet, whose columns keep their types."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.io import limits
from skewsvm.io.frames import tidy_frame
from skewsvm.io.source import Source
from skewsvm.io.table import Table

_BATCH_CELLS = 2**22


def read_parquet(source: Source) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        # pandas stores its index as a last column, which would pass for the target.
        scan = scan.select(pl.exclude(r"^__index_level_\d+__$"))
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        limits.check_width(source.name, width)
        if source.whole:
            limits.check_size(source.name, rows, cells=rows * width)
        step = max(rows if source.whole else _BATCH_CELLS // max(width, 1), 1)
        for start in range(0, max(rows, 1), step):
            written = scan.slice(start, step).collect()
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
            )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source.name} is a damaged Parquet file: {error}") from None
