"""Workbooks (.xlsx, .xlsb, .xls, .ods). A sheet goes through the same steps as a CSV file."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import fastexcel
import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.io import limits
from skewsvm.io.cells import listed, match_name, quoted
from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.numbers import AMBIGUOUS, decimal_marks
from skewsvm.io.rows import CellRows
from skewsvm.io.source import Source
from skewsvm.io.table import Table

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


class _Sheet(NamedTuple):
    rows: CellRows
    decimal: str | None = None  # the mark of the numbers that are stored as text


def read_excel(source: Source) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(source.path):
            _check_unpacked_size(source)
        book = fastexcel.read_excel(source.path.read_bytes())
        sheet, (rows, decimal) = _choose_sheet(book, source)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{source.name} is not a workbook that can be read: it is damaged, protected by a "
            "password, or an archive that must be unpacked first."
        ) from None
    note = f"Read sheet {quoted(sheet)} of a workbook."
    if source.options.sheet is None and len(book.sheet_names) > 1:
        others = [name for name in book.sheet_names if name != sheet]
        note += f" It also has {listed(others)}; --sheet chooses."
    options = replace(source.options, sheet=sheet, decimal=source.options.decimal or decimal)
    batches = iter([rows] if len(rows) else [])
    yield from grid_tables(batches, replace(source, options=options), [note], lines=0, unit="row")


def _check_unpacked_size(source: Source) -> None:
    """A sheet is loaded as a full rectangle, so even one stray far cell can exhaust memory."""
    advice = "Delete stray cells far from the table, or save it as CSV."
    with zipfile.ZipFile(source.path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_limit(source.name, size, limits.MAX_WORKBOOK_BYTES, "bytes unpacked", advice)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    corner = _DIMENSION.search(part.read(4096))
                if corner:
                    width = sum((c - 64) * 26**k for k, c in enumerate(reversed(corner[1])))
                    cells = width * int(corner[2])
                    limits.check_limit(source.name, cells, limits.MAX_SHEET_CELLS, "cells", advice)


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, _Sheet]:
    """The sheet asked for, else the one that the model was trained on, else the first table."""
    names, asked = book.sheet_names, source.options.sheet
    name = match_name(asked or source.origin.sheet or "", names)
    if asked is not None and name is None:
        if not (asked.isdecimal() and 1 <= int(asked) <= len(names)):
            raise InputError(f"--sheet is {asked!r}, but {source.name} has {listed(names)}.")
        name = names[int(asked) - 1]
    if name is not None:
        return name, _load(book, name)
    for name in names:
        sheet = _load(book, name)
        if (sheet.rows.filled() > 1).sum() > 1:
            return name, sheet
    return names[0], _load(book, names[0])


def _load(book: fastexcel.ExcelReader, name: str) -> _Sheet:
    frames = [
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float", "boolean")
    ]
    height, width = frames[0].shape
    if not height * width:
        return _Sheet(CellRows.of(pl.Series([], dtype=pl.String), [], []))
    cells, exact, truths = (pl.concat(frame.get_columns()) for frame in frames)
    is_text = truths.is_null()  # Only true numbers can be read as true or false.
    marks = decimal_marks(cells.filter(is_text))
    # The text of a number is rounded to nine decimals; its float is not.
    rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
    cells = exact.cast(pl.String).zip_with(rounded, cells).fill_null("")
    # A fourth decimal keeps a true 1.234 from being read as thousands.
    cells = (cells + "0").zip_with(~is_text & cells.str.contains(AMBIGUOUS), cells)
    by_row = np.arange(height * width).reshape(width, height).T.ravel()
    rows = CellRows.of(cells.gather(by_row), [width] * height, 1 + np.arange(height))
    return _Sheet(rows.without_blanks(), marks.pop() if len(marks) == 1 else None)
