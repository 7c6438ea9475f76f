"""The batches of several files as those of one table."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.io.formats.grid import BOTH_MARKS
from skewsvm.io.header import NO_HEADER
from skewsvm.tables.cells.text import (
    blank_missing,
    distinct_names,
    is_nested,
    listed,
    match_names,
    quoted,
)
from skewsvm.tables.table import LINES_PER_FILE, Table, join_batches

_BATCH_BYTES = 2**23
_MOST_LINE_NOTES = 5
_LINE = re.compile(r"^Line \d+")
_ONLY_THE_DATA = "To read only some of the files, give a glob in quotes."


class Stack:
    """Gives each batch the first file's columns, and refuses a file that does not fit them."""

    def __init__(self, name: str, files: list[str]) -> None:
        self._name, self._files = name, tuple(files)
        self._first: Table | None = None
        self._keys: list[str] = []  # the first file's partition columns
        self._holds: dict[str, tuple[str, str]] = {}  # what a column holds, and in which file
        self._marks: dict[str, str] = {}  # each decimal mark, and a file that proves it alone
        self._has_both_marks = False
        self._line_notes: set[str] = set()

    def add(self, batch: Table, number: int, partitions: dict[str, str]) -> Table:
        """`batch` is of the file at position `number`."""
        if self._first is not None:
            self._check_format(batch, self._first)
            batch = self._named_like(batch, self._first)
        own = batch.frame.columns
        batch = _with_partitions(batch, partitions)
        if self._first is None:
            self._first, self._keys = batch, batch.frame.columns[: -len(own)]
        first = self._first
        batch = _in_order(batch, first)
        self._check_types(batch)
        self._check_marks(batch)
        ends = " to ".join(dict.fromkeys([self._files[0], self._files[-1]]))
        opening = f"{first.notes[0]} The rows are those of {counted(len(self._files), 'file')}"
        return replace(
            batch,
            name=self._name,
            files=self._files,
            lines=batch.lines.astype(np.int64) + number * LINES_PER_FILE,
            notes=(f"{opening}: {ends}.", *self._notes(batch)),
            aside=first.aside,
            default_target=first.default_target,
        )

    def with_decimal(self, batch: Table) -> Table:
        """Once all files are added: a mark that one of them proves holds for the others."""
        mark = None if self._has_both_marks else sole_mark(self._marks)
        return replace(batch, options=replace(batch.options, decimal=mark))

    def _check_format(self, batch: Table, first: Table) -> None:
        if (batch.unit, batch.matrix is None) != (first.unit, first.matrix is None):
            raise InputError(f"{batch.name} is not in the format of {first.name}. {_ONLY_THE_DATA}")

    def _named_like(self, batch: Table, first: Table) -> Table:
        """Of a file that was cut into pieces, only the first has the header."""
        if batch.named and not first.named:
            raise InputError(
                f"{batch.name} seems to have a header, and {first.name} none. Give "
                f"{option('header-line', 1)} if each file has one, or {option('header-line', 0)} "
                "if none has."
            )
        if batch.named:
            return batch
        names = first.frame.columns[len(self._keys) :]
        if batch.frame.width != len(names):
            raise InputError(
                f"{batch.name} has {counted(batch.frame.width, 'column')} and no header, but "
                f"{first.name} has {len(names):,}. {_ONLY_THE_DATA}"
            )
        if not first.named:
            return batch
        note = f"Files without a header were taken to have the columns of {first.name}."
        notes = tuple(note if old == NO_HEADER else old for old in batch.notes)
        renamed = _selected(batch, dict(zip(names, batch.frame.columns, strict=True)))
        return replace(renamed, named=True, notes=notes)

    def _check_types(self, batch: Table) -> None:
        for values in batch.frame:
            if values.count():
                holds = _holds(values)
                before, where = self._holds.setdefault(values.name, (holds, batch.name))
                if holds != before:
                    raise InputError(
                        f"Column {quoted(values.name)} holds {holds} in {batch.name}, but "
                        f"{before} in {where}. Give it one type in every file."
                    )

    def _check_marks(self, batch: Table) -> None:
        self._has_both_marks |= any(note.startswith(BOTH_MARKS) for note in batch.notes)
        if batch.options.decimal is not None:
            self._marks.setdefault(batch.options.decimal, batch.name)
        sole_mark(self._marks)

    def _notes(self, batch: Table) -> Iterator[str]:
        """Those about one line get its file's name. Every file may have some, so few are kept."""
        for note in batch.notes[1:]:
            if line := _LINE.match(note):
                note = f"{line[0]} of {batch.name}{note[line.end() :]}"
                if note not in self._line_notes and len(self._line_notes) == _MOST_LINE_NOTES:
                    note = "Other lines were skipped or mended too."
                else:
                    self._line_notes.add(note)
            yield note


def sole_mark(marks: dict[str, str]) -> str | None:
    """`marks` has each decimal mark that was found, and a file that proves it."""
    if len(marks) == 2:
        raise InputError(
            f"{marks[',']} has decimal commas and {marks['.']} decimal points, so a number such "
            f"as 1,234 would mean two things. Save them alike, or give {option('decimal')} to "
            "read all such numbers in one way."
        )
    return next(iter(marks), None)


def _with_partitions(batch: Table, partitions: dict[str, str]) -> Table:
    """They go first, so that the default target stays last. A file's own column takes priority."""
    given = dict(zip(distinct_names(partitions), partitions.values(), strict=True))
    stored = match_names(list(given), batch.frame.columns)
    others = [name for name in batch.frame.columns if name not in stored.values()]
    if stored and others and batch.default_target is None:
        batch = replace(batch, default_target=others[-1])
    added = [
        pl.repeat(value, batch.frame.height, dtype=pl.String, eager=True).alias(name)
        for name, value in given.items()
        if name not in stored and batch.matrix is None
    ]
    if not added:
        return batch
    cells = [blank_missing(values, batch.options.missing) for values in added]
    written = None if batch.written is None else pl.DataFrame([*added, *batch.written])
    return replace(batch, frame=pl.DataFrame([*cells, *batch.frame]), written=written)


def _in_order(batch: Table, first: Table) -> Table:
    wanted, names = first.frame.columns, batch.frame.columns
    if names == wanted:
        return batch
    pairs = match_names(wanted, names)
    absent, used = [name for name in wanted if name not in pairs], set(pairs.values())
    extra = [name for name in names if name not in used]
    if absent or extra:
        faults = [f"lacks {listed(absent)}"] * bool(absent) + [f"has {listed(extra)}"] * bool(extra)
        raise InputError(
            f"The columns of {batch.name} differ from those of {first.name}: it "
            f"{' and '.join(faults)}. {_ONLY_THE_DATA}"
        )
    return _selected(batch, {name: pairs[name] for name in wanted})


def _selected(batch: Table, sources: dict[str, str]) -> Table:
    def select(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([frame[old].alias(new) for new, old in sources.items()])

    written = None if batch.written is None else select(batch.written)
    return replace(batch, frame=select(batch.frame), written=written)


def _holds(values: pl.Series) -> str:
    """Types with the same description can be joined."""
    kind = values.dtype
    if kind.is_numeric() or kind == pl.Boolean:
        return "numbers"
    if kind in (pl.Date, pl.Datetime):
        return "times with a zone" if getattr(kind, "time_zone", None) else "dates without a zone"
    if kind.is_temporal():
        return "durations" if kind == pl.Duration else "times of day"
    return str(kind) if is_nested(values) else "text"


def merge_small(batches: Iterable[Table], least_bytes: int = 0) -> Iterator[Table]:
    """Small files are scored and checked together, as the rows of one file would be."""
    held: list[Table] = []
    size = 0
    for batch in batches:
        if held and not batch.frame.height:
            continue
        if size and (size >= max(least_bytes, _BATCH_BYTES) or batch.options != held[0].options):
            yield join_batches(held, keep_written=True)
            size = 0
        held = [*held, batch] if size else [batch]
        size += batch.lines.nbytes + int(batch.frame.estimated_size()) * bool(batch.frame.height)
        size += 0 if batch.matrix is None else batch.matrix.data.nbytes
    yield join_batches(held, keep_written=True)
