"""The sizes past which input is refused. `predict` streams, so only widths bind it."""

from skewsvm.errors import TooLarge, option

MAX_ROWS = 10_000_000  # held in memory at once
MAX_STREAMED_ROWS = 2_000_000_000
MAX_COLUMNS = 50_000
MAX_SPARSE_COLUMNS = 20_000_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 100
MAX_BYTES = 4 * 2**30
MAX_LINE_CHARACTERS = 2**24
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000


def check_limit(name: str, count: int, limit: int, unit: str, advice: str = "") -> None:
    """Refuse `name` when it has more than `limit` of `unit`."""
    if count > limit:
        raise TooLarge(f"{name} is past the limit of {limit:,} {unit}. {advice}".strip())


def check_width(name: str, columns: int) -> None:
    advice = "Wide sparse data can be given in LIBSVM format."
    check_limit(name, columns, MAX_COLUMNS, "columns", advice)


def check_size(name: str, rows: int, cells: int = 0, size: int = 0) -> None:
    """Refuse a table that is too large to be held in memory at once."""
    advice = (
        "That is more than is held in memory at once. `fit`, `compare` and `TableModel` stream a "
        f"table of more than {option('max-rows').rstrip('=')} rows, unless it is sparse."
    )
    check_limit(name, rows, MAX_ROWS, "rows", advice)
    check_limit(name, cells, MAX_CELLS, "cells", advice)
    check_limit(name, size, MAX_BYTES, "bytes of text", advice)
