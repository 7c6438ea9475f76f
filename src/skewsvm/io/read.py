"""Reading any supported file, or many. The format is told from the content, not the name."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.io.folders import Folder
from skewsvm.io.formats.arff import is_arff, read_arff
from skewsvm.io.formats.delimited import read_delimited
from skewsvm.io.formats.excel import read_excel
from skewsvm.io.formats.libsvm import is_libsvm, read_libsvm
from skewsvm.io.formats.parquet import parquet_shape, read_parquet
from skewsvm.io.source import DAMAGED_GZIP, Source, estimate_lines, locate, read_block, survey
from skewsvm.io.stacking import Stack, merge_small
from skewsvm.tables import limits
from skewsvm.tables.options import Origin, ReadOptions
from skewsvm.tables.table import Table, join_batches

_HEAD_CHARACTERS = 2**18
_PARTITION_BATCH_BYTES = 2**24
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = re.compile(rb"(?s)PAR1.*[\x00-\x08\x15]")  # A column may be named PAR1.
_FORMATS = "CSV, TSV, space-aligned text, ARFF, KEEL, LIBSVM (each also gzipped), Excel and Parquet"


def read_file(
    source: str | Path, options: ReadOptions | None = None, origin: Origin | None = None
) -> Table:
    """Read a whole file, folder or glob, or standard input for "-". `origin` is a model's."""
    with open_files(source, options, origin) as files:
        return files.read()


def scan_table(
    given: str | Path, options: ReadOptions | None = None, origin: Origin | None = None
) -> Iterator[Table]:
    """The same as batches of rows, in bounded memory."""
    with open_files(given, options, origin) as files:
        yield from files.scan()


@dataclass(frozen=True)
class Files:
    """One file, or those of a `folder`. They can be read any number of times."""

    sources: list[Source]
    folder: Folder | None = None

    @property
    def name(self) -> str:
        return self.sources[0].name if self.folder is None else self.folder.name

    def read(self) -> Table:
        sources = [replace(source, whole=True) for source in self.sources]
        if (stack := self._stack()) is None:
            batches = list(_scan_file(sources[0]))
        else:
            _check_total_size(sources, self.name)
            held = _within_limits(_stacked(self._pieces(sources), stack))
            batches = list(map(stack.with_decimal, held))
        table = join_batches(batches)
        if not table.frame.height:
            raise InputError(f"{table.name} has column names but no rows.")
        return table

    def scan(self) -> Iterator[Table]:
        batches = _stacked(self._pieces(self.sources), self._stack())
        return batches if self.folder is None else merge_small(batches)

    @cached_property
    def lengths(self) -> list[int]:
        """About how many rows each file has. A workbook, which is never long, counts none."""
        return list(map(_length, self.sources))

    def partitions(self, size: int) -> list[tuple[int, Callable[[], Iterator[Table]]]]:
        """Runs of about `size` rows, each with its length and a reader that works in any process.

        Small files are joined, and large Parquet files are cut.
        """
        pieces, stack = self._pieces(self.sources), self._stack()
        if stack is not None:  # Every partition is checked against the start of the first file.
            first = next(_scan_file(pieces[0].source))
            stack.add(first.take(np.arange(min(len(first.lines), 100))), 0, pieces[0].partitions)
        runs: list[tuple[int, list[_Piece]]] = []
        for piece, length in zip(pieces, self.lengths, strict=True):
            for rows, cut in _cuts(piece, length, size):
                before, run = runs.pop() if runs and runs[-1][0] + rows <= size else (0, [])
                runs.append((before + rows, [*run, cut]))
        return [(rows, partial(_scan_partition, run, stack)) for rows, run in runs]

    def _stack(self) -> Stack | None:
        return None if self.folder is None else Stack(self.name, [s.name for s in self.sources])

    def _pieces(self, sources: list[Source]) -> list["_Piece"]:
        if self.folder is None:
            return [_Piece(sources[0], 0, {})]
        sibling = _shape_of_largest(sources)
        return [
            _Piece(replace(source, sibling=sibling), number, self.folder.partitions(source.path))
            for number, source in enumerate(sources)
        ]


@contextmanager
def open_files(
    given: str | Path, options: ReadOptions | None = None, origin: Origin | None = None
) -> Iterator[Files]:
    options, origin = options or ReadOptions(), origin or Origin()
    options = replace(options, missing=(*origin.missing, *options.missing))
    if (folder := Folder.of(given)) is not None:
        yield Files([Source(p, folder.name_of(p), options, origin) for p in folder.files()], folder)
        return
    with locate(given) as (path, name):
        yield Files([Source(path.absolute(), name, options, origin)])


class _Piece(NamedTuple):
    source: Source
    number: int  # of the file in its folder
    partitions: dict[str, str]


def _cuts(piece: _Piece, length: int, size: int) -> list[tuple[int, _Piece]]:
    if length <= size or _reader(piece.source) is not read_parquet:
        return [(length, piece)]
    parts = (range(length)[start : start + size] for start in range(0, length, size))
    return [(len(rows), piece._replace(source=replace(piece.source, rows=rows))) for rows in parts]


def _scan_partition(pieces: list[_Piece], stack: Stack | None) -> Iterator[Table]:
    batches = (replace(batch, written=None) for batch in _stacked(pieces, deepcopy(stack)))
    return merge_small(batches, _PARTITION_BATCH_BYTES)


def _stacked(pieces: list[_Piece], stack: Stack | None) -> Iterator[Table]:
    for source, number, partitions in pieces:
        for batch in _scan_file(source):
            yield batch if stack is None else stack.add(batch, number, partitions)


def _length(source: Source) -> int:
    if (read := _reader(source)) is read_parquet:
        return parquet_shape(source)[0]
    with _unzipping(source):
        return estimate_lines(source) if read is _read_text else 0


def _reader(source: Source) -> Callable[[Source], Iterator[Table]]:
    with source.path.open("rb") as file:
        start = file.read(64)
    if _PARQUET_START.match(start):
        return read_parquet
    return read_excel if start.startswith(_WORKBOOK_STARTS) else _read_text


def _scan_file(source: Source) -> Iterator[Table]:
    batch = None
    with _unzipping(source):
        for batch in _reader(source)(source):
            yield batch
    if batch is None:
        raise InputError(f"{source.name} has no rows.")


@contextmanager
def _unzipping(source: Source) -> Iterator[None]:
    try:
        yield
    except DAMAGED_GZIP as error:
        raise InputError(f"{source.name} is a damaged or incomplete gzip file: {error}") from None


def _check_total_size(sources: list[Source], name: str) -> None:
    """Count the rows of all the files before any is held."""
    rows = cells = 0
    for source in sources:
        if (read := _reader(source)) is read_parquet:
            height, width = parquet_shape(source)
            rows, cells = rows + height, cells + height * width
        elif read is _read_text:
            with _unzipping(source):
                rows += survey(source)[1] - 1
        limits.check_size(name, rows, cells)


def _within_limits(batches: Iterable[Table]) -> list[Table]:
    held, cells, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        cells += batch.frame.height * batch.frame.width
        size += sum(int(c.estimated_size()) for c in batch.frame if c.dtype == pl.String)
        limits.check_size(batch.name, 0, cells, size)
    return held


def _shape_of_largest(sources: list[Source]) -> Origin:
    """The largest text file shows best whether there is a header, which a small one may not."""
    largest = max(sources, key=lambda source: source.path.stat().st_size)
    if len(sources) == 1 or _reader(largest) is not _read_text:
        return Origin()
    return next(_scan_file(largest)).origin()


def _read_text(source: Source) -> Iterator[Table]:
    encoding, lines = survey(source)
    codec = codecs.lookup(encoding).name
    guessed = source.options.encoding is None and not codec.startswith(("utf", "ascii"))
    notes = (f"The text was taken to be {encoding}; {option('encoding')} names another.",) * guessed
    try:
        with source.open_text(encoding) as text:
            head = read_block(text, _HEAD_CHARACTERS, source.name).removeprefix("\ufeff")
        _refuse_other_formats(head, source.name)
        read = read_arff if is_arff(head) else read_libsvm if is_libsvm(head) else read_delimited
        with source.open_text("utf-8-sig" if codec == "utf-8" else encoding) as text:
            for batch in read(text, head, source, lines):
                yield replace(batch, notes=batch.notes + notes)
    except UnicodeError:
        raise InputError(
            f"{source.name} is in another format, or is not {encoding} text throughout. If it is "
            f"text, give its encoding, such as {option('encoding', repr('cp1252'))}; if it is "
            f"compressed, unpack it. The formats that can be read are {_FORMATS}."
        ) from None


def _refuse_other_formats(head: str, name: str) -> None:
    start = head[:2000]
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", start)) > 0.2 * len(start):
        problem = (
            f"is not text, or needs an encoding such as {option('encoding', repr('utf-16-le'))}"
        )
    elif re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[', start):
        problem = "is JSON"
    elif re.match(r"(?i)\s*<(!doctype|\?xml|html|table)", start):
        problem = "is a web page or XML"
    else:
        return
    raise InputError(f"{name} {problem}. The formats that can be read are {_FORMATS}.")
