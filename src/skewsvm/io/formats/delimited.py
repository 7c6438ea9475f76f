"""CSV, TSV and space-aligned text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import TextIO

from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.source import Source
from skewsvm.io.splitting import Dialect, split_text
from skewsvm.tables.options import SEPARATOR_NAMES
from skewsvm.tables.table import Table

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 30_000
# "#" also starts real cells (#N/A, #1042, a column named #), so a remark needs a space too.
_COMMENTS = ("```", "# ", "## ")


def read_delimited(text: TextIO, head: str, source: Source, lines: int) -> Iterator[Table]:
    """`head` is the start of `text`, which has `lines` lines."""
    separator, first_line = source.options.separator, 1
    if declared := re.match(r'"?sep=(.)"?\s*\n', head):  # Excel's own hint
        separator, first_line = separator or declared[1], 2
        head = head[len(text.readline()) :]
    dialect = _find_dialect(head, separator)
    names = {mark: f"{name}s" for name, mark in SEPARATOR_NAMES.items()}
    note = f"Read as text separated by {names.get(dialect.separator, repr(dialect.separator))}."
    batches = split_text(text, dialect, source.name, first_line)
    source = replace(source, options=replace(source.options, separator=dialect.separator))
    yield from grid_tables(batches, source, [note], lines=lines)


def _find_dialect(head: str, separator: str | None) -> Dialect:
    lines = [line.strip(" ") for line in head.replace("\0", "").split("\n") if line.strip()]
    remarks = [line for line in lines if line.startswith(_COMMENTS)]
    lines = [line for line in lines if not line.startswith(_COMMENTS)][:_SAMPLE_LINES]
    if not lines:
        return Dialect(separator or ",", comments=_COMMENTS)
    separator, quote = _separator_and_quote(_sample(lines), separator)
    # A line with as many cells as the others is a row, whatever it starts with.
    gaps = lines[-1].count(separator)
    if separator != " " and gaps and any(line.count(separator) == gaps for line in remarks):
        return Dialect(separator, quote)
    return Dialect(separator, quote, comments=_COMMENTS)


def _separator_and_quote(sample: str, separator: str | None) -> tuple[str, str]:
    candidates = [separator] if separator else list(SEPARATOR_NAMES.values())
    usual = separator or ","
    if not any(mark in sample for mark in {*candidates, "'"} - {usual}):
        return usual, '"'
    import clevercsv  # slow to import

    found = clevercsv.Detector().detect(sample, delimiters=candidates)
    quote = "'" if found and found.quotechar == "'" else '"'
    return separator or (found and found.delimiter) or usual, quote


def _sample(lines: list[str]) -> str:
    """Whole lines up to a bounded size, or the start of one very long line."""
    sizes = accumulate(map(len, lines))
    whole = [line for line, size in zip(lines, sizes, strict=True) if size < _SAMPLE_CHARACTERS]
    sample = "\n".join(whole) if len(whole) >= min(3, len(lines)) else lines[-1][:5000]
    # Spaces beside another separator are padding, and a run of spaces is one gap.
    return re.sub(r" ?([,;|\t]) ?", r"\1", re.sub(" +", " ", sample))
