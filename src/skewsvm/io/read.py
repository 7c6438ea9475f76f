"""Reading any supported file. The format is told from the content, never from the name."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from skewsvm.errors import InputError, option
from skewsvm.io.formats.arff import is_arff, read_arff
from skewsvm.io.formats.delimited import read_delimited
from skewsvm.io.formats.excel import read_excel
from skewsvm.io.formats.libsvm import is_libsvm, read_libsvm
from skewsvm.io.formats.parquet import read_parquet
from skewsvm.io.source import DAMAGED_GZIP, Source, locate, read_block, survey
from skewsvm.tables.options import Origin, ReadOptions
from skewsvm.tables.table import Table, join_batches

_HEAD_CHARACTERS = 2**18
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = re.compile(rb"(?s)PAR1.*[\x00-\x08\x15]")  # A column may be named PAR1.
_FORMATS = "CSV, TSV, space-aligned text, ARFF, KEEL, LIBSVM (each also gzipped), Excel and Parquet"


def read_file(
    source: str | Path, options: ReadOptions | None = None, origin: Origin | None = None
) -> Table:
    """Read a whole file, or standard input for "-". `origin` is that of a trained model."""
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
    """Read a file of any length as batches of rows, in bounded memory unless `whole`."""
    options, origin = options or ReadOptions(), origin or Origin()
    options = replace(options, missing=(*origin.missing, *options.missing))
    with locate(given) as (path, name):
        source = Source(path, name, options, origin, whole)
        with path.open("rb") as file:
            start = file.read(64)
        read = read_excel if start.startswith(_WORKBOOK_STARTS) else _read_text
        batch = None
        try:
            for batch in (read_parquet if _PARQUET_START.match(start) else read)(source):
                yield batch
        except DAMAGED_GZIP as error:
            raise InputError(f"{name} is a damaged or incomplete gzip file: {error}") from None
        if batch is None:
            raise InputError(f"{name} has no rows.")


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
