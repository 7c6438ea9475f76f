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
        return f"{self.unit} {self.lines[row]}"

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
    levels: dict[str, dict[str, None]] = {}
    for batch in batches:
        for name, kind in batch.frame.schema.items():
            if isinstance(kind, pl.Enum):
                levels.setdefault(name, {}).update(dict.fromkeys(kind.categories))
    written = [batch.written for batch in batches if batch.written is not None and keep_written]
    return replace(
        batches[0],
        frame=pl.concat([_with_levels(batch.frame, levels) for batch in batches]),
        written=pl.concat(written) if len(written) == len(batches) else None,
        lines=np.concatenate([batch.lines for batch in batches]),
        notes=tuple(dict.fromkeys(note for batch in batches for note in batch.notes)),
        matrix=sparse.vstack(blocks, format="csr") if blocks else None,
    )


def _with_levels(frame: pl.DataFrame, levels: dict[str, dict[str, None]]) -> pl.DataFrame:
    """Batches can be joined only if their Enum columns have the same levels."""
    columns = [frame[name].cast(pl.String).cast(pl.Enum(list(levels[name]))) for name in levels]
    return frame.with_columns(columns) if columns else frame
