"""Cutting lines into cells, and rows of cells into columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TextIO

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.io.source import read_block
from skewsvm.tables import limits
from skewsvm.tables.cells.text import quoted, trim

BLOCK_CHARACTERS = 2**21
# Each batch has a cost per column, so a wide table needs larger blocks.
_CHARACTERS_PER_COLUMN = 1000


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of white space
    quote: str = '"'
    comments: tuple[str, ...] = ("```",)


@dataclass(frozen=True)
class CellRows:
    """Rows of any lengths: row i is the `counts[i]` trimmed cells from `starts[i]` on."""

    cells: pl.Series
    starts: np.ndarray
    counts: np.ndarray
    lines: np.ndarray
    unclosed: tuple[int, ...] = ()  # the lines on which a quote was ignored

    @classmethod
    def of(cls, cells: pl.Series, counts: Any, lines: Any, unclosed: Any = ()) -> "CellRows":
        counts = np.asarray(counts, dtype=np.int64)
        return cls(trim(cells), np.cumsum(counts) - counts, counts, np.asarray(lines), (*unclosed,))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> "CellRows":
        return replace(
            self, starts=self.starts[index], counts=self.counts[index], lines=self.lines[index]
        )

    def row(self, position: int) -> list[str]:
        return self.cells.slice(int(self.starts[position]), int(self.counts[position])).to_list()

    @cached_property
    def _filled_before(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum((self.cells != "").to_numpy(), dtype=np.int32)])

    def filled(self, start: int = 0) -> np.ndarray:
        """How many of each row's cells, from position `start` on, are not empty."""
        first = self.starts + np.minimum(start, self.counts)
        return self._filled_before[self.starts + self.counts] - self._filled_before[first]

    def without_blanks(self) -> "CellRows":
        return self[self.filled() > 0]


def split_text(text: TextIO, dialect: Dialect, name: str, line: int = 1) -> Iterator[CellRows]:
    """The rest of `text`, whose next line is number `line`, in batches without blank rows."""
    size = BLOCK_CHARACTERS
    while block := read_block(text, size, name):
        if dialect.quote in block:
            rows, used = _split_quoted(block, text, dialect, name, line)
        else:
            rows, used = split_plain(block, dialect, line)
        line += used
        rows = rows.without_blanks()
        if len(rows):
            width = int(rows.counts.max())
            limits.check_width(name, width)
            size = max(size, _CHARACTERS_PER_COLUMN * width)
            yield rows


def split_plain(block: str, dialect: Dialect, line: int) -> tuple[CellRows, int]:
    lines = pl.Series([block.removesuffix("\n")]).str.split("\n")[0]
    keep = np.ones(len(lines), dtype=bool)
    for mark in dialect.comments:
        if mark in block:
            keep &= ~lines.str.strip_chars_start().str.starts_with(mark).to_numpy()
    kept = lines.filter(keep)
    if dialect.separator == " ":
        kept = kept.str.strip_chars().str.replace_all(r"[ \t]{2,}|\t", " ")
    parts = kept.str.split(dialect.separator)
    cells = parts.explode() if len(parts) else kept
    return CellRows.of(cells, parts.list.len().to_numpy(), line + np.flatnonzero(keep)), len(lines)


def _split_quoted(
    block: str, rest: TextIO, dialect: Dialect, name: str, line: int
) -> tuple[CellRows, int]:
    """Split with the csv module, which reads on into `rest` while a quote is open.

    A stray quote must not swallow the rows below it, so one that is not closed is ignored.
    """
    lines = io.StringIO(block).readlines()
    position = start = 0
    form: dict[str, Any] = {
        "delimiter": dialect.separator,
        "quotechar": dialect.quote,
        "skipinitialspace": True,
    }

    def feed() -> Iterator[str]:
        nonlocal position
        while position < len(lines) or more(read_block(rest, 0, name)):
            text = lines[position]
            is_comment = position == start and text.lstrip().startswith(dialect.comments)
            position += 1
            if dialect.separator == " ":
                text = " ".join(text.split()) + "\n"
            yield "\n" if is_comment else text

    def more(text: str) -> bool:
        lines.extend([text] if text else [])
        return bool(text)

    cells: list[str] = []
    counts, numbers, unclosed = [], [], []
    reader = csv.reader(feed(), **form)
    while start < len(lines):
        try:
            row = next(reader)
            if position - start > 1:
                _check_one_row(lines[start:position], len(row), form)
        except csv.Error:
            if len(lines[start]) > csv.field_size_limit():
                raise InputError(
                    f"Line {line + start} of {name} has a cell of more than "
                    f"{csv.field_size_limit():,} characters."
                ) from None
            row = _split_around_quote(lines[start], dialect, form)
            unclosed.append(line + start)
            position, reader = start + 1, csv.reader(feed(), **form)
        cells += row
        counts.append(len(row))
        numbers.append(line + start)
        start = position
    return CellRows.of(pl.Series(cells, dtype=pl.String), counts, numbers, unclosed), position


def _check_one_row(lines: list[str], width: int, form: dict[str, Any]) -> None:
    """Raise `csv.Error` unless a quoted cell truly joins these lines."""
    list(csv.reader(lines, strict=True, **form))
    # Two stray quotes can pair up. Prose has commas, but not a row's tabs on each of its lines.
    if form["delimiter"] == "\t" and {line.count("\t") for line in lines} == {max(width - 1, 1)}:
        raise csv.Error


def _split_around_quote(text: str, dialect: Dialect, form: dict[str, Any]) -> list[str]:
    """The cells before the quote that stays open, and then the rest without regard to quotes."""
    spaced = dialect.separator == " "
    *closed, rest = next(csv.reader([" ".join(text.split()) if spaced else text], **form))
    return [*closed, *rest.split(dialect.separator)]


def by_column(rows: CellRows, width: int, name: str, spaced: bool = False) -> pl.Series:
    """The cells, column after column. A row with too few, or too many filled, is refused."""
    ragged = np.flatnonzero((rows.counts < width) | (rows.filled(width) > 0))
    if len(ragged):
        row = rows.row(ragged[0])
        if opened := [line for line in rows.unclosed if 0 <= rows.lines[ragged[0]] - line <= 1]:
            cause = f"Line {opened[0]} opens a quote that is not closed: close it or remove it."
        elif spaced:
            cause = (
                "Where spaces separate cells, write two words in quotes and an empty cell as NA."
            )
        elif len(row) < width:
            cause = "The file may be cut short, or the line may be a remark that should go."
        else:
            cause = "A cell that holds the separator, a decimal comma too, needs double quotes."
        raise InputError(
            f"Line {rows.lines[ragged[0]]} of {name}, which starts with {quoted(row[0])}, has "
            f"{counted(len(row), 'cell')}, but the table has {counted(width, 'column')}. {cause} "
            f"If the columns are wrong, give {option('separator')} or {option('header-line')}."
        )
    return rows.cells.gather((np.arange(width)[:, None] + rows.starts).ravel())


def to_frame(cells: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    height = len(cells) // len(names)
    return pl.DataFrame({name: cells.slice(j * height, height) for j, name in enumerate(names)})
