"""LIBSVM's sparse format: a label, then index:value pairs."""

import io
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.io.source import Source, read_block
from skewsvm.io.splitting import BLOCK_CHARACTERS
from skewsvm.tables import limits
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.table import Table

_ROW = re.compile(
    r"(?:[^\s:,;]+\s+|\d+(?:, ?\d+)+\s+)?(?:qid:\d+\s+)?\d+:[^\s:]+(?:\s+\d+:[^\s:]+)*"
)
_SEVERAL_LABELS = re.compile(r"[^\s:,]+(?:, ?[^\s:,]+)+(?=\s|$)")


def _statements(text: str) -> Iterator[tuple[int, str]]:
    for offset, line in enumerate(text.split("\n")):
        if statement := line.partition("#")[0].strip():
            yield offset, statement


def is_libsvm(head: str) -> bool:
    rows = [row for _, row in _statements(head)][:20]
    with_pairs = [row for row in rows if ":" in row or " " in row]
    return 2 * sum(bool(_ROW.fullmatch(row)) for row in with_pairs) > len(with_pairs)


def read_libsvm(text: TextIO, head: str, source: Source, lines: int) -> Iterator[Table]:
    line = 1
    while block := read_block(text, BLOCK_CHARACTERS, source.name):
        numbers, labels, pairs = [], [], []
        for offset, statement in _statements(block):
            if several := _SEVERAL_LABELS.match(statement):
                raise InputError(
                    f"Line {line + offset} of {source.name} has the labels {quoted(several[0])}. "
                    "Multi-label data cannot be used: give each row one label."
                )
            first, *rest = statement.split(maxsplit=1)
            numbers.append(line + offset)
            labels.append(None if ":" in first else first)
            pairs.append(statement if ":" in first else "".join(rest))
        line += block.count("\n")
        if not pairs:
            continue
        matrix = _parse(pairs, numbers, source.name)
        limits.check_limit(source.name, matrix.shape[1], limits.MAX_SPARSE_COLUMNS, "columns")
        yield Table(
            name=source.name,
            frame=pl.Series("label", labels, pl.String).to_frame(),
            lines=np.array(numbers),
            options=source.options,
            notes=("Read as LIBSVM format.",),
            matrix=matrix,
        )


def _parse(pairs: list[str], numbers: list[int], name: str) -> sparse.csr_matrix:
    """Parse the rows together; on a fault, halve them until the line is found."""
    from sklearn.datasets import load_svmlight_file  # slow to import, and needed only here

    text = "".join(f"0 {row}\n" for row in pairs)
    try:
        matrix = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
        if np.isfinite(matrix.data).all():
            return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    except (ValueError, OverflowError):
        pass
    if len(pairs) > 1:
        half = len(pairs) // 2
        _parse(pairs[:half], numbers[:half], name)
        _parse(pairs[half:], numbers[half:], name)
    raise InputError(
        f"Line {numbers[0]} of {name} has {quoted(pairs[0])}, where LIBSVM format needs "
        "index:value pairs with rising indices and finite values."
    )
