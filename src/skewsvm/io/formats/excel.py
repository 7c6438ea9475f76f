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

from skewsvm.errors import InputError, TooLarge, counted, option
from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.source import Source
from skewsvm.io.splitting import CellRows
from skewsvm.tables import limits
from skewsvm.tables.cells.numbers import AMBIGUOUS, decimal_marks
from skewsvm.tables.cells.text import listed, match_name, quoted
from skewsvm.tables.table import Table

# A sheet keeps a duration or a time of day as a date just after its calendar starts.
_EARLY_DATE, _DATE = r"^(1899|190[0-4])-\d\d-\d\d ", r"^\d{4}-\d\d-\d\d "
# A sheet is loaded as a full rectangle. Past so many cells, one in so many must be filled.
_SMALL_SHEET, _SPARSEST = 4_000_000, 50
_STRAY_ADVICE = "Delete stray cells far from the table, or save it as CSV."

# What the XML of an .xlsx file says, and the reader does not.
_CELL = rb"([A-Z]{1,3})(\d{1,7})"
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:%b"' % _CELL)
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="%b:%b"' % (_CELL, _CELL))
_FORMULA = re.compile(rb'<c r="%b"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>)?' % _CELL)
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?r="%b"[^>]*(?<!/)><(?!/)' % _CELL)
_SHARED = re.compile(rb't="s"[^>]*><(?:\w+:)?v>(\d{1,9})<')


class _Sheet(NamedTuple):
    rows: CellRows
    decimal: str | None = None  # the mark of the numbers that are stored as text
    notes: tuple[str, ...] = ()


class _Xml(NamedTuple):
    """The parts of an .xlsx file, which are empty for other kinds of workbook."""

    subject: str  # the sheet, for messages
    book: bytes = b""
    sheet: bytes = b""


def read_excel(source: Source) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(source.path):
            with zipfile.ZipFile(source.path) as archive:
                _check_unpacked(sum(part.file_size for part in archive.infolist()), source)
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
    visible = []
    for other in names if name is None else ():
        xml = _checked_xml(source, other)
        if book.load_sheet(other, n_rows=0).visible == "visible":
            visible.append((other, sheet := _load(book, other, xml)))
            if (sheet.rows.filled() > 1).sum() > 1:
                return other, sheet
    name = name or names[0]
    return visible[0] if visible else (name, _load(book, name, _checked_xml(source, name)))


def _load(book: fastexcel.ExcelReader, name: str, xml: _Xml) -> _Sheet:
    def load(kind: Any) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    sheet = load("string")
    texts = sheet.to_polars()
    height, width = texts.shape
    if not height * width:
        return _Sheet(CellRows.of(pl.Series([], dtype=pl.String), [], []))
    _check_rectangle(xml.subject, height, width, sum(column.count() for column in texts))
    frames = [texts, load("float").to_polars(), load("boolean").to_polars()]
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
    cells, notes = _as_shown(cells, shown, xml, sheet.selected_columns[0].absolute_index)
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
    cells: pl.Series, shown: np.ndarray, xml: _Xml, left: int
) -> tuple[pl.Series, tuple[str, ...]]:
    """Blank the formulas that have no result, and point `shown` at the top of each merged range.

    A range that spans columns is a title or a remark, so only its first column gets the value.
    """
    height, width = shown.shape
    pending = _uncalculated(xml)
    places = ((int(row) - 1, _column(letters) - left) for letters, row in pending)
    if inside := [(i, j) for i, j in places if i < height and 0 <= j < width]:
        cells = cells.scatter(np.sort(shown[tuple(np.transpose(inside))]), "")
    for letters, first, _, last in _MERGE.findall(xml.sheet):
        top, j = int(first) - 1, _column(letters) - left
        if top < height and 0 <= j < width:
            shown[top : int(last), j] = shown[top, j]
    if not pending:
        return cells, ()
    return cells, (
        f"The sheet has {counted(len(pending), 'formula')} that no spreadsheet has calculated, "
        f"the first in cell {b''.join(pending[0]).decode()}; they were read as missing. Open the "
        "workbook in a spreadsheet and save it.",
    )


def _uncalculated(xml: _Xml) -> list[tuple[bytes, bytes]]:
    """The letters and the row of each formula without a result."""
    formulas = _FORMULA.findall(xml.sheet)
    # Programs that write formulas leave the result out, or put 0 and ask for a calculation.
    placeholders = b'fullCalcOnLoad="1"' in xml.book and all(f[3] in (b"", b"0") for f in formulas)
    return [
        (letters, row)
        for letters, row, attributes, result in formulas
        if (placeholders or not result) and b't="str"' not in attributes
    ]


def _checked_xml(source: Source, sheet: str) -> _Xml:
    """The sheet's XML, once it has shown that loading the sheet will not exhaust memory."""
    subject = f"Sheet {quoted(sheet)} of {source.name}"
    try:
        with zipfile.ZipFile(source.path) as archive:
            book = archive.read("xl/workbook.xml")
            content = archive.read(_part_of(sheet, book, archive))
            shared = [archive.read(n) for n in archive.namelist() if n == "xl/sharedStrings.xml"]
    except (KeyError, zipfile.BadZipFile, ElementTree.ParseError):
        return _Xml(subject)
    # A text is stored once, but loaded once for each cell that holds it.
    sizes = np.array([len(text) for part in shared for text in part.split(b"si>")[1::2]] or [0])
    if sizes.max() * content.count(b't="s"') > limits.MAX_WORKBOOK_BYTES:
        uses = np.array(_SHARED.findall(content)).astype(int)
        _check_unpacked(sizes.take(uses, mode="clip").sum(), source)
    # The stated extent is quick to read, but may be absent, and counts cells with a style alone.
    stated = _DIMENSION.search(content, endpos=4096)
    if not stated or (_column(stated[1]) + 1) * int(stated[2]) > _SMALL_SHEET:
        columns, height, filled = {b"A"}, 0, 0
        for cell in _FILLED.finditer(content):
            columns.add(cell[1])
            height, filled = max(height, int(cell[2])), filled + 1
        _check_rectangle(subject, height, max(map(_column, columns)) + 1, filled)
    return _Xml(subject, book, content)


def _check_unpacked(size: int, source: Source) -> None:
    advice = "Save it as CSV."
    limits.check_limit(source.name, size, limits.MAX_WORKBOOK_BYTES, "bytes unpacked", advice)


def _check_rectangle(subject: str, height: int, width: int, filled: int) -> None:
    limits.check_limit(subject, height * width, limits.MAX_SHEET_CELLS, "cells", _STRAY_ADVICE)
    if height * width > max(_SMALL_SHEET, _SPARSEST * filled):
        raise TooLarge(
            f"{subject} reaches row {height:,} and column {width:,}, but fills only "
            f"{counted(filled, 'cell')}. {_STRAY_ADVICE}"
        )


def _part_of(sheet: str, book: bytes, archive: zipfile.ZipFile) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {e.get("name"): e for e in ElementTree.fromstring(book).findall(".//{*}sheet")}
    link = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}["id"]
    return targets[link][1:] if targets[link].startswith("/") else f"xl/{targets[link]}"


def _column(letters: bytes) -> int:
    return sum((c - 64) * 26**k for k, c in enumerate(reversed(letters))) - 1
