"""Printing in which users' text stays text: no markup, and no terminal control codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FIGURE = re.compile(r"[-+\d.,%]*")


def printable(text: object) -> str:
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], str(text))


def say(text: object = "") -> None:
    """Print a result, on standard output."""
    print(printable(text))


def tell(text: object) -> None:
    """Print a remark, on standard error. The work goes on even if nobody can read it."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, figures to the right. Nothing is cut or wrapped."""
    from rich.cells import cell_len

    cells = [[printable(cell).replace("\n", r"\n") for cell in row] for row in (headings, *rows)]
    columns = []
    for column in zip(*cells, strict=True):
        width = max(map(cell_len, column))
        right = all(_FIGURE.fullmatch(cell) for cell in column[1:])
        gaps = (" " * (width - cell_len(cell)) for cell in column)
        columns.append([g + c if right else c + g for c, g in zip(column, gaps, strict=True)])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def say_blocks(blocks: Iterable[str | tuple[Sequence[str], Iterable[Sequence[object]]]]) -> None:
    """Print paragraphs and tables, with a blank line between two."""
    for number, block in enumerate(blocks):
        if number:
            say()
        if isinstance(block, str):
            say(block)
        else:
            say_table(*block)
