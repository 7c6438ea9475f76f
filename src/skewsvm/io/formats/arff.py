"""Weka's ARFF and KEEL's variant of it: declared columns, then comma-separated rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TextIO

import polars as pl

from skewsvm.errors import InputError
from skewsvm.io import limits
from skewsvm.io.cells import distinct_names, match_name, quoted
from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.header import Header
from skewsvm.io.rows import CellRows, Dialect, split_text
from skewsvm.io.source import Source, read_block
from skewsvm.io.table import Table

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.I)
_SPARSE_CELL = re.compile(r"""\s*(\d{1,9})\s+('[^']*'|"[^"]*"|[^,]+)\s*(?:,|$)""")
_LAST_REMARK = re.compile(
    r"""(?m)^((?:[^'"%\n]|(?<=\S)%|'(?:\\.|[^'\\\n])*+'|"[^"\n]*+")*+)(?<=[ \t])%.*"""
)
_WEIGHT = re.compile(r"(?m),\s*\{[\d.]+\}\s*$")
_SPARSE_BATCH_CELLS = 2**20


@dataclass
class _Declarations:
    names: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    output: str = ""
    lines: int = 0


def is_arff(head: str) -> bool:
    statements = (line for line in map(str.strip, head.split("\n")) if line and line[0] not in "%`")
    return next(statements, "").lower().startswith(("@relation", "@attribute"))


def read_arff(text: TextIO, head: str, source: Source, lines: int) -> Iterator[Table]:
    declared = _read_declarations(text, source.name)
    names = distinct_names(declared.names)
    data = re.sub(r"(?m)^\s*%.*", "", head.split("\n", declared.lines)[-1])
    if weight := _WEIGHT.search(data):
        raise InputError(
            f"{source.name} ends rows with weights, such as {quoted(weight[0].strip())}, which "
            "skewsvm does not read; remove them."
        )
    if data.lstrip().startswith("{"):
        batches = _split_sparse(text, declared, source.name)
    else:
        quote = '"' if data.count('"') > data.count("'") else "'"
        separator = source.options.separator or ("\t" if "\t" in data and "," not in data else ",")
        dialect = Dialect(separator, quote, "\\", ("%", "```"), _LAST_REMARK)
        batches = split_text(text, dialect, source.name, declared.lines + 1)
    kinds = zip(names, declared.kinds, strict=True)
    yield from grid_tables(
        batches,
        source,
        ["Read as ARFF or KEEL."],
        lines=lines,
        header=Header(names, names, 0, []),
        nominal=frozenset(name for name, kind in kinds if kind.startswith("{")),
        default_target=match_name(declared.output, names),
    )


def _read_declarations(text: TextIO, name: str) -> _Declarations:
    declared = _Declarations()
    while line := read_block(text, 0, name):
        declared.lines += 1
        line = line.strip()
        keyword = line.lower()
        if keyword.startswith("@data") and declared.names:
            return declared
        if keyword.startswith("@output"):
            declared.output = line.split(maxsplit=1)[-1]
        elif attribute := _ATTRIBUTE.match(line):
            declared.names.append(attribute[1].strip("'\""))
            declared.kinds.append(attribute[2])
            limits.check_width(name, len(declared.names))
        elif line and not keyword.startswith(("%", "`", "@relation", "@input")):
            raise InputError(
                f"Line {declared.lines} of {name} is {quoted(line)}, where an ARFF or KEEL file "
                "has @attribute lines and then @data."
            )
    raise InputError(f"{name} starts as an ARFF or KEEL file, but has no @data line.")


def _split_sparse(text: TextIO, declared: _Declarations, name: str) -> Iterator[CellRows]:
    """Rows such as {1 0.5, 4 yes}, where a cell left out is 0 or its column's first category."""
    defaults = [
        kind.strip("{}").split(",")[0].strip(' "') if kind.startswith("{") else "0"
        for kind in declared.kinds
    ]
    cells: list[str] = []
    lines: list[int] = []
    for number, line in enumerate(iter(lambda: read_block(text, 0, name), ""), declared.lines + 1):
        line = _LAST_REMARK.sub(r"\1", line).strip()
        if not line or line.startswith("%"):
            continue
        given = {int(j): cell.strip('"') for j, cell in _SPARSE_CELL.findall(line[1:-1])}
        malformed = line[0] + line[-1] != "{}" or _SPARSE_CELL.sub("", line[1:-1]).strip()
        if malformed or max(given, default=0) >= len(defaults):
            raise InputError(
                f"Line {number} of {name} is {quoted(line)}; a sparse ARFF row is written as "
                f"{{0 1.5, 3 yes}}, with positions below {len(defaults)}."
            )
        cells += (given.get(j, default) for j, default in enumerate(defaults))
        lines.append(number)
        if len(cells) >= _SPARSE_BATCH_CELLS:
            yield CellRows.of(pl.Series(cells), [len(defaults)] * len(lines), lines)
            cells, lines = [], []
    if lines:
        yield CellRows.of(pl.Series(cells), [len(defaults)] * len(lines), lines)
