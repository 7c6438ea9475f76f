"""A file's cells under their column names, before any column has a kind or a role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables.cells.spelling import MISSING
from skewsvm.tables.cells.text import is_nested, listed, match_name, quoted, without_zone
from skewsvm.tables.options import Origin, ReadOptions

LINES_PER_FILE = 2**40


@dataclass(frozen=True)
class Table:
    """A whole table, or one batch of its rows.

    Cells from a text file or a sheet are trimmed strings, null where missing; those from
    Parquet or a data frame keep their types. A LIBSVM file has its labels in `frame` and its
    features in `matrix`, whose column numbers are the file's own.
    """

    name: str
    frame: pl.DataFrame
    lines: np.ndarray  # where each row is in the file, from 1
    named: bool = True
    unit: str = "line"
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()
    aside: frozenset[str] = frozenset()  # columns that the file says are not features
    default_target: str | None = None
    matrix: sparse.csr_matrix | None = None
    is_array: bool = False  # whether it came from Python, without names
    # In a batch: the cells before markers for missing were blanked. An identifier may be "NA".
    written: pl.DataFrame | None = None
    # Of a folder. So that `lines` still rise, each file's start `LINES_PER_FILE` after the last's.
    files: tuple[str, ...] = ()

    def plain(self, name: str) -> pl.Series:
        """A column that must hold one number, date or word in each row."""
        if is_nested(self.frame[name]):
            raise InputError(f"Column {quoted(name)} of {self.name} holds lists, records or bytes.")
        return self.frame[name]

    def as_written(self, name: str) -> pl.Series:
        values = without_zone(self.plain(name))
        values = values if self.written is None else self.written[name]
        return values.replace("", None) if values.dtype == pl.String else values

    def place(self, row: int) -> str:
        return self.place_of(self.lines[row])

    def place_of(self, line: int) -> str:
        """One of `lines` in words, with its file if the table is a folder."""
        file, line = divmod(int(line), LINES_PER_FILE)
        return f"{self.unit} {line}" + (f" of {self.files[file]}" if self.files else "")

    def by_file(self) -> list["Table"]:
        """The rows of each file, while they are still in the order read."""
        starts = np.flatnonzero(np.diff(self.lines // LINES_PER_FILE)) + 1
        return [self.take(rows) for rows in np.split(np.arange(len(self.lines)), starts)]

    def take(self, keep: np.ndarray) -> "Table":
        """The rows where the mask `keep` is true, or those at these positions."""
        if keep.dtype == bool and keep.all():
            return self
        rows = np.flatnonzero(keep) if keep.dtype == bool else keep
        matrix, written = (
            None if part is None else part[rows] for part in (self.matrix, self.written)
        )
        frame, lines = self.frame[rows], self.lines[rows]
        return replace(self, frame=frame, lines=lines, matrix=matrix, written=written)

    def find_column(self, given: str | int, flag: str) -> str:
        """The column that a user means by a name or a 1-based position."""
        names = self.frame.columns
        if isinstance(given, str) and (name := match_name(given, names)) is not None:
            return name
        position = str(given).strip()
        if position.isdecimal() and 1 <= int(position) <= len(names):
            return names[int(position) - 1]
        raise InputError(
            f"{flag} is {given!r}, but {self.name} has no such column. Give a position from 1 to "
            f"{len(names)}, or one of: {listed(names, 20)}."
        )

    def origin(self) -> Origin:
        uses_zero = self.matrix is not None and bool((self.matrix.indices == 0).any())
        return Origin(
            names=tuple(self.frame.columns),
            named=self.named,
            separator=self.options.separator,
            decimal=self.options.decimal,
            encoding=self.options.encoding,
            sheet=self.options.sheet,
            missing=self.options.missing,
            first_index=0 if uses_zero else 1,
            declared=tuple(
                (name, level)
                for name, kind in self.frame.schema.items()
                if isinstance(kind, pl.Enum)
                for level in kind.categories
                if level and level in MISSING
            ),
        )


def join_batches(batches: Sequence[Table], keep_written: bool = False) -> Table:
    blocks = [batch.matrix for batch in batches if batch.matrix is not None]
    width = max((block.shape[1] for block in blocks), default=0)
    for block in blocks:
        block.resize(block.shape[0], width)
    written = [batch.written for batch in batches if batch.written is not None and keep_written]
    return replace(
        batches[0],
        frame=_stacked([batch.frame for batch in batches]),
        written=_stacked(written) if len(written) == len(batches) else None,
        lines=np.concatenate([batch.lines for batch in batches]),
        notes=tuple(dict.fromkeys(note for batch in batches for note in batch.notes)),
        matrix=sparse.vstack(blocks, format="csr") if blocks else None,
    )


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Each column in a type that holds every batch's values."""
    if all(frame.schema == frames[0].schema for frame in frames[1:]):
        return pl.concat(frames)
    return pl.DataFrame([join_columns(parts) for parts in zip(*frames, strict=True)])


def join_columns(parts: Sequence[pl.Series]) -> pl.Series:
    kinds = [part.dtype for part in parts if part.count() or part.dtype == pl.Enum]
    kinds = list(dict.fromkeys(kinds)) or [parts[0].dtype]
    enums = [kind for kind in kinds if isinstance(kind, pl.Enum)]
    common: pl.DataType
    if len(enums) == len(kinds):
        common = pl.Enum(list(dict.fromkeys(level for kind in enums for level in kind.categories)))
        parts = [part.cast(pl.String) if part.count() else part for part in parts]
    elif len(kinds) > 1 and any(kind in (pl.String, pl.Categorical, pl.Enum) for kind in kinds):
        common = pl.String()
    else:
        empty = [pl.DataFrame(schema={"": kind}) for kind in kinds]
        common = pl.concat(empty, how="vertical_relaxed").dtypes[0]
    nulls = pl.Series(parts[0].name, [], common)
    return pl.concat([p.cast(common) if p.count() else nulls.clear(len(p)) for p in parts])
