"""What delimited text, ARFF and sheets share: rows of text cells become tables."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import option
from skewsvm.io.header import Header, find_header
from skewsvm.io.source import Source
from skewsvm.io.splitting import CellRows, by_column, to_frame
from skewsvm.tables import limits
from skewsvm.tables.cells.numbers import decimal_marks
from skewsvm.tables.cells.spelling import MISSING, value_key
from skewsvm.tables.cells.text import blank_missing, marker_spellings, match_name
from skewsvm.tables.table import Table

_UNCLOSED = "opens a quote that is not closed; such quotes were ignored."
BOTH_MARKS = "Numbers have both decimal points and decimal commas"


def grid_tables(
    batches: Iterator[CellRows],
    source: Source,
    notes: list[str],
    *,
    lines: int,
    header: Header | None = None,
    levels: dict[str, list[str]] | None = None,
    **facts: Any,
) -> Iterator[Table]:
    """A table for each batch of a file of about `lines` lines; `facts` are fields of Table.

    A column with declared `levels` becomes an Enum.
    """
    first = next(batches, None)
    if first is None:
        return
    header = header or find_header(first, source)
    if source.whole:
        limits.check_size(source.name, 0, cells=lines * len(header.names))
    first = first[header.first_row :]
    decimal, decimal_notes = _find_decimal(first, source)
    notes = notes + header.notes + decimal_notes
    markers = marker_spellings(source.options.missing, decimal or source.origin.decimal)
    levels = levels or _trained_levels(source, header.names)
    for rows in chain([first], batches):
        repeats = _repeats_header(rows, header)
        if repeats.any():
            rows = rows[~repeats]
            notes = [*dict.fromkeys([*notes, "Rows that repeat the header were skipped."])]
        if rows.unclosed and not any(_UNCLOSED in note for note in notes):
            notes.append(f"Line {rows.unclosed[0]} {_UNCLOSED}")
        cells = by_column(rows, len(header.names), source.name, source.options.separator == " ")
        frame = to_frame(blank_missing(cells, markers), header.names)
        written = to_frame(cells, header.names)
        if levels:
            frame = frame.with_columns(_declared(written[n], levels[n], markers) for n in levels)
        yield Table(
            name=source.name,
            frame=frame,
            written=None if source.whole else written,
            lines=rows.lines,
            named=header.cells is not None,
            options=replace(source.options, decimal=decimal),
            notes=tuple(notes),
            **facts,
        )


def _trained_levels(source: Source, names: list[str]) -> dict[str, list[str]]:
    """A level that the training file declared is a level in a later file too."""
    levels: dict[str, list[str]] = {}
    for trained, level in source.origin.declared:
        if (name := match_name(trained, names)) is not None:
            levels.setdefault(name, []).append(level)
    return levels


def _declared(cells: pl.Series, levels: list[str], markers: list[str]) -> pl.Series:
    """Another spelling of just one declared level is that level. Any other cell is a new one."""
    cells = cells.set(cells.is_in([*MISSING.difference(levels), *markers]), None)
    others = cells.filter(~cells.is_in(levels)).unique(maintain_order=True).to_list()
    if others:
        keys = Counter(map(value_key, levels))
        sole = {key: level for level in levels if keys[key := value_key(level)] == 1}
        meant = {cell: sole.get(value_key(cell), cell) for cell in others}
        cells, levels = cells.replace(meant), [*levels, *meant.values()]
    return cells.cast(pl.Enum(list(dict.fromkeys(levels))))


def _find_decimal(rows: CellRows, source: Source) -> tuple[str | None, list[str]]:
    """The file's decimal mark; None leaves it to each column, or in a later file to each row."""
    decimal = source.options.decimal
    if decimal is None and len(rows) and not source.is_later:
        marks = decimal_marks(rows.cells.slice(int(rows.starts[0]), 200_000))
        if len(marks) == 2:
            return None, [
                f"{BOTH_MARKS}, so each column is judged alone, and 1.234 has a point unless its "
                f"column shows otherwise; {option('decimal')} decides."
            ]
        decimal = marks.pop() if marks else None
    return decimal, ["Numbers have a decimal comma."] * (decimal == ",")


def _repeats_header(rows: CellRows, header: Header) -> np.ndarray:
    """A mask of the copies of the header that joining files has left among the rows."""
    if not header.cells:
        return np.zeros(len(rows), dtype=bool)
    repeats = rows.counts == len(header.cells)
    for j, cell in enumerate(header.cells):
        if not repeats.any():
            break
        repeats[repeats] = (rows.cells.gather(rows.starts[repeats] + j) == cell).to_numpy()
    return repeats
