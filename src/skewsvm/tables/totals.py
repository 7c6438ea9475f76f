"""Rows of totals or averages below a table, which are not cases."""

import re
from collections.abc import Iterable
from itertools import compress

import numpy as np

from skewsvm.errors import counted
from skewsvm.tables.cells.numbers import parse_numbers, read_numeral
from skewsvm.tables.cells.text import is_nested
from skewsvm.tables.table import Table

_CAPTION = re.compile(
    r"(?i)\W*(grand |sub-? ?)?(tota(l|ls|le|al|ux)|sum(me|a)?|gesamt\w*|average|avg|mean|all"
    r"|итого|合計|合计)\b.{0,20}"
)
_MOST_ROWS, _END_ROWS = 3, 50
_ROWS_FOR_PROOF = 5  # Without a caption, a sum of fewer may be chance.


def has_caption(cells: Iterable[object]) -> bool:
    return any(isinstance(cell, str) and _CAPTION.fullmatch(cell) for cell in cells)


def sums_up(row: np.ndarray, sums: np.ndarray, counts: np.ndarray, captioned: bool) -> bool:
    """Whether a row of numbers summarises columns that have these sums of this many numbers."""
    usable = ~np.isnan(row) & (counts > 1) & (sums != 0)
    row, sums, counts = row[usable], sums[usable], counts[usable]
    # A total may be shown rounded, and so may what it adds up.
    is_sum = np.abs(row - sums) <= 1e-3 * np.abs(sums) + 0.005 * captioned * np.sqrt(counts)
    if captioned:
        is_mean = np.abs(row - sums / counts) <= 1e-3 * np.abs(row) + 0.005
        return bool(len(row) and 2 * (is_sum | is_mean).sum() >= len(row))
    proofs = (is_sum & (counts >= _ROWS_FOR_PROOF) & (np.abs(sums) != 1)).sum()
    return bool(proofs > 1 and proofs > 0.7 * len(row))


def without_totals(table: Table) -> tuple[Table, list[str]]:
    """The table without the summary rows at its end, or at each text file's, and notes on them."""
    if not table.files or table.unit != "line":
        return _without_last_totals(table)
    parts, notes = zip(*map(_without_last_totals, table.by_file()), strict=True)
    kept = np.isin(table.lines, np.concatenate([part.lines for part in parts]))
    found = [note for each in notes for note in each]
    if len(found) > 1:
        found[1:] = [f"Totals were left out of {counted(len(found) - 1, 'more file')}."]
    return table.take(kept), found


def _without_last_totals(table: Table) -> tuple[Table, list[str]]:
    frame = table.frame.select(c for c in table.frame if not is_nested(c))
    height = frame.height
    if table.matrix is not None or height < 3:
        return table, []
    last = range(max(height - _MOST_ROWS, 2), height)
    captioned = [has_caption(frame.row(row)) for row in last]
    # Most tables are cleared by their end alone, where totals stand out.
    end = _numbers(table, frame.columns, _END_ROWS)
    filled = ~np.isnan(end[:, -len(last) :]).all(axis=1)
    if not filled.any() or not (any(captioned) or _stands_out(end[filled])):
        return table, []
    numbers = _numbers(table, list(compress(frame.columns, filled)), height)
    for row, caption in zip(last, captioned, strict=True):
        above = numbers[:, :row]
        if sums_up(numbers[:, row], np.nansum(above, 1), (~np.isnan(above)).sum(1), caption):
            note = (
                f"The {'file' if table.files else 'table'} was taken to end before "
                f"{table.place(row)}, which holds the totals or averages of the rows above it."
            )
            return table.take(np.arange(height) < row), [note]
    return table, []


def _numbers(table: Table, names: list[str], rows: int) -> np.ndarray:
    """A row for each column, with its last `rows` numbers."""
    columns = (table.frame[name].tail(rows) for name in names)
    decimal = table.options.decimal or "."
    return np.array([parse_numbers(c, decimal, read_numeral)[0].to_numpy() for c in columns])


def _stands_out(end: np.ndarray) -> bool:
    """Whether the last row has the largest number of at least half of the columns that it fills."""
    sizes = np.nan_to_num(np.abs(end[~np.isnan(end[:, -1])]))
    return bool(len(sizes) and (sizes[:, -1] > sizes[:, :-1].max(axis=1)).mean() >= 0.5)
