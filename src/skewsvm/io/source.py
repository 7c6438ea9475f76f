"""From a path or standard input to lines of text."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import chardet

from skewsvm.errors import InputError
from skewsvm.tables import limits
from skewsvm.tables.options import Origin, ReadOptions

_BLOCK_BYTES, _MEASURED_BYTES = 2**16, 2**22
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
DAMAGED_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once, and what is known about how to read it."""

    path: Path
    name: str
    options: ReadOptions
    origin: Origin
    whole: bool = False  # all rows will be held at once, so the size limits apply
    sibling: Origin = field(default_factory=Origin)  # the shape of another file in its folder
    rows: range | None = None  # the part of a Parquet file to read, if not all

    @property
    def is_later(self) -> bool:
        """Whether a trained model will score the file."""
        return bool(self.origin.names)

    def open_bytes(self) -> io.BufferedIOBase:
        with self.path.open("rb") as file:
            zipped = file.read(2) == b"\x1f\x8b"
        return gzip.open(self.path) if zipped else self.path.open("rb")

    def open_text(self, encoding: str) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), encoding)  # type: ignore[type-var]


@contextmanager
def locate(given: str | Path) -> Iterator[tuple[Path, str]]:
    """A regular file with the input's bytes, and its name for messages. "-" is standard input."""
    path, is_stdin = Path(given).expanduser(), str(given) == "-"
    if not is_stdin and path.is_file():
        yield path, path.name
        return
    if not is_stdin and (path.is_dir() or not path.exists()):  # An empty name is the folder "."
        raise InputError(f"There is no file {given}.")
    with tempfile.TemporaryDirectory(prefix="skewsvm-") as folder:
        copy = Path(folder, "input")
        pipe = nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb")
        with pipe as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy, "standard input" if is_stdin else path.name


def survey(source: Source) -> tuple[str, int]:
    """The encoding and the number of lines, from one quick pass that also checks the size."""
    sample, lines, size = b"", 0, 0
    with source.open_bytes() as file:
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            lines += block.count(b"\n") or block.count(b"\r")
            size += len(block)
            if source.whole:
                limits.check_size(source.name, lines - 1, size=size)
            if not sample and not block.isascii():
                sample = block
    legacy = source.origin.encoding or "cp1252"
    encoding = (
        source.options.encoding
        or (chardet.detect(sample, include_encodings=(*_UNICODE, legacy))["encoding"])
    )
    return encoding or "utf-8", lines


def estimate_lines(source: Source) -> int:
    """From the start of the file, so that the answer is quick at any size."""
    with source.open_bytes() as file:
        start = file.read(_MEASURED_BYTES)
        stored = getattr(file, "fileobj", file).tell()
    lines = start.count(b"\n") or start.count(b"\r")
    return lines * source.path.stat().st_size // stored if len(start) == _MEASURED_BYTES else lines


def read_block(text: TextIO, size: int, name: str) -> str:
    """About `size` characters, up to the end of a line."""
    block = text.read(size)
    rest = text.readline(limits.MAX_LINE_CHARACTERS + 1)
    limits.check_limit(f"A line of {name}", len(rest), limits.MAX_LINE_CHARACTERS, "characters")
    return block + rest
