"""Workbooks (.xlsx, .xlsb, .xls, .ods). A sheet goes through the same steps as a CSV file."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.source import Source
from skewsvm.io.splitting import CellRows
from skewsvm.tables import limits
from skewsvm.tables.cells.numbers import AMBIGUOUS, decimal_marks
from skewsvm.tables.cells.text import listed, match_name, quoted
from skewsvm.tables.table import Table

_CELL = rb"([A-Z]{1,3})(\d{1,7})"
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:%b"' % _CELL)
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="%b:%b"' % (_CELL, _CELL))
_FORMULA = re.compile(rb'<c r="%b"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>)?' % _CELL)


class Markup(NamedTuple):
    """Rows and columns count from 0."""

    merged: list[tuple[int, int, int]]  # the top row, the bottom row and the first column
    uncalculated: list[tuple[int, int]]
    first_uncalculated: str


def check_unpacked_size(source: Source) -> None:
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
                    cells = (_column(corner[1]) + 1) * int(corner[2])
                    limits.check_limit(source.name, cells, limits.MAX_SHEET_CELLS, "cells", advice)


def read_markup(source: Source, sheet: str) -> Markup | None:
    """None for the other kinds of workbook."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            book = archive.read("xl/workbook.xml")
            content = archive.read(_part_of(sheet, book, archive))
    except (KeyError, zipfile.BadZipFile, ElementTree.ParseError):
        return None
    merged = [
        (int(top) - 1, int(bottom) - 1, _column(left))
        for left, top, _, bottom in _MERGE.findall(content)
    ]
    formulas = _FORMULA.findall(content)
    # Programs that write formulas leave the result out, or put 0 and ask for a calculation.
    placeholders = b'fullCalcOnLoad="1"' in book and all(f[3] in (b"", b"0") for f in formulas)
    pending = [
        (letters, row)
        for letters, row, attributes, result in formulas
        if (placeholders or not result) and b't="str"' not in attributes
    ]
    cells = [(int(row) - 1, _column(letters)) for letters, row in pending]
    return Markup(merged, cells, b"".join(pending[0]).decode() if pending else "")


def _part_of(sheet: str, book: bytes, archive: zipfile.ZipFile) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {e.get("name"): e for e in ElementTree.fromstring(book).findall(".//{*}sheet")}
    link = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}["id"]
    return targets[link][1:] if targets[link].startswith("/") else f"xl/{targets[link]}"


def _column(letters: bytes) -> int:
    return sum((c - 64) * 26**k for k, c in enumerate(reversed(letters))) - 1


# A sheet keeps a duration or a time of day as a date just after its calendar starts.
_EARLY_DATE, _DATE = r"^(1899|190[0-4])-\d\d-\d\d ", r"^\d{4}-\d\d-\d\d "


class _Sheet(NamedTuple):
    rows: CellRows
    decimal: str | None = None  # the mark of the numbers that are stored as text
    notes: tuple[str, ...] = ()


def read_excel(source: Source) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(source.path):
            check_unpacked_size(source)
        book = fastexcel.read_excel(source.path.read_bytes())
        sheet, (rows, decimal, notes) = _choose_sheet(book, source)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{source.name} is not a workbook that can be read: it is damaged, protected by a "
            "password, or an archive that must be unpacked first."
        ) from None
    note = f"Read sheet {quoted(sheet)} of a workbook."
    if source.options.sheet is None and len(book.sheet_names) > 1:
        others = [name for name in book.sheet_names if name != sheet]
        note += f" It also has {listed(others)}; {option('sheet')} chooses."
    decimal = source.options.decimal or (None if source.is_later else decimal)
    options = replace(source.options, sheet=sheet, decimal=decimal)
    batches = iter([rows] if len(rows) else [])
    yield from grid_tables(
        batches, replace(source, options=options), [note, *notes], lines=0, unit="row"
    )


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, _Sheet]:
    """The sheet asked for, else the one of training, else the first visible table."""
    names, asked = book.sheet_names, source.options.sheet
    name = match_name(asked or source.origin.sheet or "", names)
    if asked is not None and name is None:
        if not (asked.isdecimal() and 1 <= int(asked) <= len(names)):
            raise InputError(
                f"{option('sheet', repr(asked))} is not in {source.name}, which has "
                f"{listed(names)}."
            )
        name = names[int(asked) - 1]
    if name is not None:
        return name, _load(book, name, source)
    visible = [name for name in names if book.load_sheet(name, n_rows=0).visible == "visible"]
    for name in visible:
        sheet = _load(book, name, source)
        if (sheet.rows.filled() > 1).sum() > 1:
            return name, sheet
    name = (visible or names)[0]
    return name, _load(book, name, source)


def _load(book: fastexcel.ExcelReader, name: str, source: Source) -> _Sheet:
    def load(kind: Any) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    sheet = load("string")
    frames = [sheet.to_polars(), load("float").to_polars(), load("boolean").to_polars()]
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
    if (are_durations := _find_durations(cells, height)).any():
        spans = pl.concat(load("duration").to_polars().get_columns()).dt.total_milliseconds()
        cells = _as_clock(spans).zip_with(are_durations & spans.is_not_null(), cells)
    shown = np.arange(height * width).reshape(width, height).T
    notes: tuple[str, ...] = ()
    if markup := read_markup(source, name):
        left = sheet.selected_columns[0].absolute_index
        cells, notes = _as_shown(cells, shown, markup, left)
    rows = CellRows.of(cells.gather(shown.ravel()), [width] * height, 1 + np.arange(height))
    return _Sheet(rows.without_blanks(), marks.pop() if len(marks) == 1 else None, notes)


def _find_durations(cells: pl.Series, height: int) -> pl.Series:
    """A mask of the dates in each column where most dates are early ones."""
    early, dates = (
        cells.str.contains(p).to_numpy().reshape(-1, height) for p in (_EARLY_DATE, _DATE)
    )
    return pl.Series((dates & (2 * early.sum(1) > dates.sum(1))[:, None]).ravel())


def _as_clock(milliseconds: pl.Series) -> pl.Series:
    """As the sheet shows durations, and as its CSV file has them: 27:30:00."""

    def clock(span: int) -> str:
        minutes, rest = divmod(abs(span), 60_000)
        text = f"{'-' * (span < 0)}{minutes // 60}:{minutes % 60:02}:{rest / 1000:06.3f}"
        return text.removesuffix(".000")

    spans = milliseconds.drop_nulls().unique()
    return milliseconds.replace_strict(spans, [clock(span) for span in spans], default=None)


def _as_shown(
    cells: pl.Series, shown: np.ndarray, markup: Markup, left: int
) -> tuple[pl.Series, tuple[str, ...]]:
    """Blank the formulas that have no result, and point `shown` at the top of each merged range.

    A range that spans columns is a title or a remark, so only its first column gets the value.
    """
    height, width = shown.shape
    inside = [(i, j - left) for i, j in markup.uncalculated if i < height and 0 <= j - left < width]
    if inside:
        cells = cells.scatter(np.sort(shown[tuple(np.transpose(inside))]), "")
    for top, bottom, column in markup.merged:
        if top < height and 0 <= column - left < width:
            shown[top : bottom + 1, column - left] = shown[top, column - left]
    if not markup.uncalculated:
        return cells, ()
    return cells, (
        f"The sheet has {counted(len(markup.uncalculated), 'formula')} that no spreadsheet has "
        f"calculated, the first in cell {markup.first_uncalculated}; they were read as missing. "
        "Open the workbook in a spreadsheet and save it.",
    )
