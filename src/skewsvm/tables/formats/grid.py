"""What delimited text, ARFF and sheets share: rows of text cells become tables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from skewsvm.tables import limits
from skewsvm.tables.cells import blank_missing
from skewsvm.tables.header import Header, find_header
from skewsvm.tables.numbers import decimal_mark
from skewsvm.tables.rows import Rows, by_column, to_frame
from skewsvm.tables.source import Source
from skewsvm.tables.table import Table


def grid_tables(
    batches: Iterator[Rows],
    source: Source,
    notes: list[str],
    *,
    lines: int,
    header: Header | None = None,
    **facts: Any,
) -> Iterator[Table]:
    """A table for each batch of a file of about `lines` lines; `facts` are fields of Table."""
    first = next(batches, None)
    if first is None:
        return
    header = header or find_header(first, source)
    if source.whole:
        limits.check_size(source.name, 0, cells=lines * len(header.names))
    first = first[header.first_row :]
    cells = first.cells.slice(int(first.starts[0]) if len(first) else 0, 200_000)
    decimal = source.options.decimal or decimal_mark(cells) or source.origin.decimal
    notes = notes + header.notes + ["Numbers have a decimal comma."] * (decimal == ",")
    for rows in chain([first], batches):
        repeats = _repeats_header(rows, header)
        if repeats.any():
            rows = rows[~repeats]
            notes = [*dict.fromkeys([*notes, "Rows that repeat the header were skipped."])]
        cells = by_column(rows, len(header.names), source.name)
        yield Table(
            name=source.name,
            frame=to_frame(blank_missing(cells, source.options.missing), header.names),
            written=None if source.whole else to_frame(cells, header.names),
            lines=rows.lines,
            named=header.cells is not None,
            options=replace(source.options, decimal=decimal),
            notes=tuple(notes),
            **facts,
        )


def _repeats_header(rows: Rows, header: Header) -> np.ndarray:
    """A mask of the copies of the header that joining files has left among the rows."""
    if not header.cells:
        return np.zeros(len(rows), dtype=bool)
    repeats = rows.counts == len(header.cells)
    for j, cell in enumerate(header.cells):
        if not repeats.any():
            break
        repeats[repeats] = (rows.cells.gather(rows.starts[repeats] + j) == cell).to_numpy()
    return repeats
