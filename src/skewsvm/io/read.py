"""Reading any supported file, or many. The format is told from the content, not the name."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.io.folders import Folder
from skewsvm.io.formats.arff import is_arff, read_arff
from skewsvm.io.formats.delimited import read_delimited
from skewsvm.io.formats.excel import read_excel
from skewsvm.io.formats.libsvm import is_libsvm, read_libsvm
from skewsvm.io.formats.parquet import parquet_shape, read_parquet
from skewsvm.io.source import DAMAGED_GZIP, Source, locate, read_block, survey
from skewsvm.io.stacking import Stack, merge_small
from skewsvm.tables import limits
from skewsvm.tables.options import Origin, ReadOptions
from skewsvm.tables.table import Table, join_batches

_HEAD_CHARACTERS = 2**18
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = re.compile(rb"(?s)PAR1.*[\x00-\x08\x15]")  # A column may be named PAR1.
_FORMATS = "CSV, TSV, space-aligned text, ARFF, KEEL, LIBSVM (each also gzipped), Excel and Parquet"


def read_file(
    source: str | Path, options: ReadOptions | None = None, origin: Origin | None = None
) -> Table:
    """Read a whole file, folder or glob, or standard input for "-". `origin` is a model's."""
    table = join_batches(list(scan_table(source, options, origin, whole=True)))
    if not table.frame.height:
        raise InputError(f"{table.name} has column names but no rows.")
    return table


def scan_table(
    given: str | Path,
    options: ReadOptions | None = None,
    origin: Origin | None = None,
    whole: bool = False,
) -> Iterator[Table]:
    """Read a file, a folder or a glob as batches of rows, in bounded memory unless `whole`."""
    options, origin = options or ReadOptions(), origin or Origin()
    options = replace(options, missing=(*origin.missing, *options.missing))
    if (folder := Folder.of(given)) is None:
        with locate(given) as (path, name):
            yield from _scan_file(Source(path, name, options, origin, whole))
        return
    sources = [Source(p, folder.name_of(p), options, origin, whole) for p in folder.files()]
    stack = Stack(folder.name, [source.name for source in sources])
    if whole:
        _check_total_size(sources, folder.name)
    sibling = _shape_of_largest(sources)
    batches = (
        stack.add(batch, number, folder.partitions(source.path))
        for number, source in enumerate(sources)
        for batch in _scan_file(replace(source, sibling=sibling))
    )
    if whole:
        yield from map(stack.with_decimal, _within_limits(batches))
    else:
        yield from merge_small(batches)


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
