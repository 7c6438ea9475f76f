"""What the XML of an .xlsx file says beyond its cells' values: sizes, merges and formulas."""

import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

from skewsvm.io import limits
from skewsvm.io.source import Source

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
