"""Cutting lines into cells, and rows of cells into columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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

    @classmethod
    def of(cls, cells: pl.Series, counts: Any, lines: Any) -> "CellRows":
        counts = np.asarray(counts, dtype=np.int64)
        return cls(trim(cells), np.cumsum(counts) - counts, counts, np.asarray(lines))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> "CellRows":
        return CellRows(self.cells, self.starts[index], self.counts[index], self.lines[index])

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
    """Split with the csv module, which reads on into `rest` while a quote is open."""
    lines = io.StringIO(block).readlines()
    length, position, start = len(lines), 0, 0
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
    counts, numbers = [], []
    try:
        for row in csv.reader(feed(), **form):
            if position - start > 1:  # A stray quote must not swallow the rows below it.
                list(csv.reader(lines[start:position], strict=True, **form))
            cells += row
            counts.append(len(row))
            numbers.append(line + start)
            start = position
            if position >= length:
                break
    except csv.Error:
        raise InputError(
            f"Line {line + start} of {name} opens a quote that is not closed, or has a cell of "
            f"more than {csv.field_size_limit():,} characters."
        ) from None
    return CellRows.of(pl.Series(cells, dtype=pl.String), counts, numbers), position


def by_column(rows: CellRows, width: int, name: str, spaced: bool = False) -> pl.Series:
    """The cells, column after column. A row with too few, or too many filled, is refused."""
    ragged = np.flatnonzero((rows.counts < width) | (rows.filled(width) > 0))
    if len(ragged):
        row = rows.row(ragged[0])
        if spaced:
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
