"""Weka's ARFF and KEEL's variant of it: declared columns, then rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TextIO

import polars as pl

from skewsvm.errors import InputError
from skewsvm.io.formats.grid import grid_tables
from skewsvm.io.header import Header
from skewsvm.io.source import Source, read_block
from skewsvm.io.splitting import BLOCK_CHARACTERS, CellRows, Dialect, split_plain
from skewsvm.tables import limits
from skewsvm.tables.cells.text import distinct_names, match_name, match_names, quoted
from skewsvm.tables.table import Table

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
# For Weka, spaces separate values as commas do, and % starts a remark wherever it stands.
_WEKA_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,%]+")
# KEEL and many writers of ARFF leave spaces and % unquoted, so commas alone are tried first.
_COMMA_VALUE = re.compile(rf"\s*(?:({_QUOTED})\s*|([^,]*)),")
_SPACED_REMARK = re.compile(rf"({_QUOTED})|(?<![^\s}}])%.*")
_SPARSE_CELL = re.compile(rf"\s*(\d{{1,9}})\s+({_QUOTED}|[^,]+)\s*(?:,|$)")
_NOT_PLAIN = re.compile(r"""['"%{]|[^\s,][ \t]+[^\s,]""")
_WEIGHT = re.compile(r"[,\s]\s*\{[\d.]+\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BATCH_CELLS = 2**20
# A date's pattern is in the letters of Java's SimpleDateFormat.
_JAVA_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*")
_CODES = {"y": "%Y", "yy": "%y", "Y": "%Y", "YY": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B"}
_CODES |= {"d": "%d", "D": "%j", "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p"}
_CODES |= {"m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z"}
# A year alone is a number, and a time of day a duration.
_CALENDAR = re.compile(r"(?i:date)\s+((?=.*[yY])(?=.*[MD]).*)")


@dataclass
class _Declarations:
    names: list[str] = field(default_factory=list)
    levels: list[list[str]] = field(default_factory=list)  # none for a column that is not nominal
    dates: dict[int, str] = field(default_factory=dict)  # patterns, by the column's position
    inputs: list[str] = field(default_factory=list)
    output: str = ""
    lines: int = 0


def is_arff(head: str) -> bool:
    statements = (line for line in map(str.strip, head.split("\n")) if line and line[0] not in "%`")
    return next(statements, "").lower().startswith(("@relation", "@attribute"))


def read_arff(text: TextIO, head: str, source: Source, lines: int) -> Iterator[Table]:
    declared = _read_declarations(text, source.name)
    names = distinct_names(declared.names)
    nominal = {name: levels for name, levels in zip(names, declared.levels, strict=True) if levels}
    target = match_name(declared.output, names)
    inputs = match_names(declared.inputs, names)
    # A list that names other columns than those declared is a slip, and is not followed.
    listed = declared.inputs and len(inputs) == len(declared.inputs)
    tables = grid_tables(
        _split_rows(text, declared, source),
        source,
        ["Read as ARFF or KEEL."],
        lines=lines,
        header=Header(names, names, 0, []),
        levels=nominal,
        aside=frozenset(names if listed else ()) - {*inputs.values(), target or names[-1]},
        default_target=target,
    )
    for table in tables:
        for j, pattern in declared.dates.items() if source.options.date_format is None else ():
            table = _with_iso_dates(table, names[j], pattern)
        yield table


def _with_iso_dates(table: Table, name: str, pattern: str) -> Table:
    """Rewrite a column from its declared pattern, so that nothing about it is left to guess."""
    form = _JAVA_FIELD.sub(_strftime_code, pattern.replace("%", "%%"))
    cells, dates, misfits = table.frame[name], {}, []
    for cell in cells.drop_nulls().unique(maintain_order=True):
        try:
            dates[cell] = datetime.strptime(cell, form).isoformat()
        except (ValueError, re.error):
            misfits.append(cell)
    notes = [
        f"Column {quoted(name)} has cells that do not fit its pattern {quoted(pattern)}, such as "
        f"{quoted(cell)}."
        for cell in misfits[:1]
    ]
    frame = table.frame.with_columns(cells.replace(dates))
    return replace(table, frame=frame, notes=(*table.notes, *notes))


def _strftime_code(field: re.Match[str]) -> str:
    if field[0][0] == "'":  # text in quotes, or two quotes for one
        return field[0][1:-1] or "'"
    return _CODES.get(field[0][:4]) or _CODES.get(field[1], field[0])


def _read_declarations(text: TextIO, name: str) -> _Declarations:
    declared = _Declarations()
    while line := read_block(text, 0, name):
        declared.lines += 1
        line = line.strip()
        keyword = line.lower()
        if keyword.startswith("@data") and declared.names:
            return declared
        if keyword.startswith("@output"):
            declared.output = _unquote(line.split(maxsplit=1)[-1])
        elif keyword.startswith("@input"):
            declared.inputs += filter(None, _split_at_commas("".join(line.split(maxsplit=1)[1:])))
        elif attribute := _ATTRIBUTE.match(line):
            if date := _CALENDAR.match(_without_remark(attribute[2])):
                declared.dates[len(declared.names)] = _unquote(date[1])
            declared.names.append(_unquote(attribute[1]))
            declared.levels.append(_read_levels(attribute[2]))
            limits.check_width(name, len(declared.names))
        elif line and not keyword.startswith(("%", "`", "@relation")):
            raise InputError(
                f"Line {declared.lines} of {name} is {quoted(line)}, where an ARFF or KEEL file "
                "has @attribute lines and then @data."
            )
    raise InputError(f"{name} starts as an ARFF or KEEL file, but has no @data line.")


def _read_levels(kind: str) -> list[str]:
    if not kind.startswith("{"):
        return []
    inside = _without_remark(kind)[1:].removesuffix("}")
    levels = _split_at_commas(inside)
    levels = levels if len(levels) > 1 else _split_as_weka(inside)
    return [level for level in levels if level not in ("", "?")]


def _split_rows(text: TextIO, declared: _Declarations, source: Source) -> Iterator[CellRows]:
    line = declared.lines + 1
    separator = source.options.separator
    while block := read_block(text, BLOCK_CHARACTERS, source.name):
        if separator not in (None, ",", " ", "\t") or not _NOT_PLAIN.search(block):
            batches = iter([split_plain(block, Dialect(separator or ","), line)[0]])
        else:
            batches = _split_each_line(block, line, declared, source.name)
        yield from filter(len, (rows.without_blanks() for rows in batches))
        line += block.count("\n")


def _split_each_line(
    block: str, first_line: int, declared: _Declarations, name: str
) -> Iterator[CellRows]:
    # A cell that a sparse row leaves out is 0, or its column's first level.
    defaults = [levels[0] if levels else "0" for levels in declared.levels]
    cells: list[str] = []
    counts: list[int] = []
    numbers: list[int] = []
    for number, written in enumerate(block.split("\n"), first_line):
        line = _without_remark(written)
        if not line or line.startswith("```"):
            continue
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            raise InputError(
                f"Line {number} of {name} ends with {quoted(weight[0].strip())}. Such weights are "
                "not read: remove them, or make them a column."
            )
        row = _split_sparse(line, defaults) if line[0] == "{" else _split_dense(line, declared)
        if row is None:
            raise InputError(
                f"Line {number} of {name} is {quoted(line)}; a sparse ARFF row is written as "
                f"{{0 1.5, 3 yes}}, with positions below {len(defaults)}."
            )
        cells += row
        counts.append(len(row))
        numbers.append(number)
        if len(cells) >= _BATCH_CELLS:
            yield CellRows.of(pl.Series(cells), counts, numbers)
            cells, counts, numbers = [], [], []
    yield CellRows.of(pl.Series(cells, dtype=pl.String), counts, numbers)


def _split_dense(line: str, declared: _Declarations) -> list[str]:
    row, width = _split_at_commas(line), len(declared.names)
    if len(row) == width and ("%" not in row[-1] or row[-1] in declared.levels[-1]):
        return row
    if len(row) != width and len(tabbed := line.split("\t")) == width and "%" not in tabbed[-1]:
        return list(map(_unquote, tabbed))
    as_weka = _split_as_weka(line)
    return as_weka if len(as_weka) == width else row


def _split_sparse(line: str, defaults: list[str]) -> list[str] | None:
    """A row such as {1 0.5, 4 yes}; None if it is malformed."""
    given = {int(j): _unquote(cell) for j, cell in _SPARSE_CELL.findall(line[1:-1])}
    malformed = line[-1] != "}" or _SPARSE_CELL.sub("", line[1:-1]).strip()
    if malformed or max(given, default=0) >= len(defaults):
        return None
    return [given.get(j, default) for j, default in enumerate(defaults)]


def _split_at_commas(line: str) -> list[str]:
    return [
        _unquote(text) if text else bare.strip() for text, bare in _COMMA_VALUE.findall(line + ",")
    ]


def _split_as_weka(line: str) -> list[str]:
    return [_unquote(value) for value in _WEKA_VALUE.findall(line) if value[0] != "%"]


def _without_remark(line: str) -> str:
    return (_SPACED_REMARK.sub(r"\1", line) if "%" in line else line).strip()


def _unquote(value: str) -> str:
    value = value.strip()
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "'\"":
        return value
    inside = value[1:-1]
    return (
        re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), inside) if "\\" in inside else inside
    )
