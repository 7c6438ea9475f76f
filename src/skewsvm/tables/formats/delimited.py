"""CSV, TSV and space-aligned text."""

import re
from collections.abc import Iterator
from typing import TextIO

import clevercsv

from skewsvm.tables.formats.grid import grid_tables
from skewsvm.tables.options import SEPARATOR_NAMES
from skewsvm.tables.rows import Dialect, split_text
from skewsvm.tables.source import Source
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
    yield from grid_tables(batches, source, [note], lines=lines)


def _find_dialect(head: str, separator: str | None) -> Dialect:
    lines = [line.strip(" ") for line in head.split("\n") if line.strip()]
    remarks = [line for line in lines if line.startswith(_COMMENTS)]
    lines = [line for line in lines if not line.startswith(_COMMENTS)][:_SAMPLE_LINES]
    share = _SAMPLE_CHARACTERS // max(min(len(lines), 3), 1)
    sample = "\n".join(line[:share] for line in lines)[:_SAMPLE_CHARACTERS]
    # Spaces beside another separator are padding, and a run of spaces is one gap.
    sample = re.sub(r" *([,;|\t]) *| +", lambda gap: gap[1] or " ", sample)
    candidates = [separator] if separator else list(SEPARATOR_NAMES.values())
    found = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
    separator = separator or (found and found.delimiter) or ","
    quote = "'" if found and found.quotechar == "'" else '"'
    is_header = len(remarks) == 1 and lines and remarks[0].count(separator) > 0
    if is_header and separator != " " and remarks[0].count(separator) == lines[0].count(separator):
        return Dialect(separator, quote)
    return Dialect(separator, quote, comments=_COMMENTS)
