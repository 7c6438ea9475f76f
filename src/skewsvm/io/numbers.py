"""Columns of numbers. `numerals.py` has the rules for each cell."""

from collections.abc import Callable

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.io.cells import as_text, quoted
from skewsvm.io.numerals import (
    AMBIGUOUS,
    NO_NUMBER,
    Readings,
    read_bound,
    read_duration,
    read_number,
    read_numeral,
)

Reader = Callable[[str], Readings]

_SAMPLE_CELLS = 20_000
_FEW_NUMBERS, _FEW_BOUNDS = 20, 0.02


def read_plain_cells(cells: pl.Series) -> np.ndarray:
    """What `read_numeral` gives, but far sooner, for digits with at most one mark; else NaN.

    The first row has the readings with a decimal point, and the second those with a comma.
    """
    has_point, has_comma, either = (
        cells.str.contains(pattern).fill_null(False).to_numpy()
        for pattern in (r"\.", ",", AMBIGUOUS)
    )
    pointed = cells.str.replace(",", ".", literal=True) if has_comma.any() else cells
    numbers = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
    numbers[np.isinf(numbers)] = np.nan
    grouped = np.full(len(numbers), np.nan)
    grouped[either] = np.round(1000 * numbers[either])
    return np.where([has_comma, has_point], grouped, numbers)


def _read_cells(cells: pl.Series, read: Reader) -> np.ndarray:
    takes_plain = read in (read_number, read_numeral)
    both = read_plain_cells(cells) if takes_plain else np.full((2, len(cells)), np.nan)
    rest = np.isnan(both).all(axis=0)
    both[:, rest] = np.array([read(cell) for cell in cells.filter(rest).to_list()]).reshape(-1, 2).T
    return both


def proved_marks(point: np.ndarray, comma: np.ndarray) -> set[str]:
    """The decimal marks without which some cell could not be read."""
    proofs = {".": np.isnan(comma) > np.isnan(point), ",": np.isnan(point) > np.isnan(comma)}
    return {mark for mark, proof in proofs.items() if proof.any()}


def decimal_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that a sample of the cells proves: none, one or both."""
    marked = cells.filter(cells.str.contains("[.,]")).head(_SAMPLE_CELLS)
    return proved_marks(*_read_cells(marked.unique(), read_numeral))


def _parse_written(cells: pl.Series, decimal: str | None, read: Reader) -> pl.Series:
    point, comma = _read_cells(cells, read)
    either = np.abs(point - comma) > 0
    if decimal is None and either.any():
        marks = proved_marks(point, comma)
        doubtful = either if len(marks) == 2 else np.abs(point) > np.abs(comma)
        mostly_numbers = 2 * np.isnan(np.fmax(point, comma)).sum() <= len(point)
        if len(marks) != 1 and doubtful.any() and mostly_numbers:
            raise InputError(
                f"Column {quoted(cells.name)} holds {quoted(cells.filter(doubtful)[0])}, whose "
                f"mark may start the decimals or set off thousands. {ask_for_decimal()}"
            )
        decimal = marks.pop() if len(marks) == 1 else "."
    first, second = (comma, point) if decimal == "," else (point, comma)
    return pl.Series(np.where(np.isnan(first), second, first), nan_to_null=True)


def ask_for_decimal() -> str:
    comma, point = (option("decimal", repr(mark)) for mark in ",.")
    return f"Read the file with its decimal mark: {comma} or {point}."


def parse_numbers(
    values: pl.Series, decimal: str | None = None, read: Reader = read_number
) -> tuple[pl.Series, pl.Series]:
    """The column as finite floats or nulls, and a mask of the cells that hold anything else.

    `decimal` matters only for cells such as 1,234; the others can be read in one way alone.
    Typed dates and durations become seconds.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    elif values.dtype in (pl.Time, pl.Duration):
        values = pl.Series(
            values.name, values.cast(pl.Duration("us")).to_physical().to_numpy() / 1e6
        )
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        numbers = values.cast(pl.Float64).fill_nan(None)
        present = numbers.is_not_null()
    else:
        cells = values.cast(pl.String)
        numbers, present = cells.cast(pl.Float64, strict=False), cells.is_not_null()
        if decimal == "," or numbers.is_finite().sum() < present.sum():
            numbers, present = _parse_slowly(cells, numbers, decimal, read)
    infinite = ~numbers.is_finite().fill_null(True)
    if infinite.any():
        numbers = numbers.set(infinite, None)
    return numbers.alias(values.name), present & numbers.is_null()


def _parse_slowly(
    cells: pl.Series, numbers: pl.Series, decimal: str | None, read: Reader
) -> tuple[pl.Series, pl.Series]:
    cells = as_text(cells)
    present = ~cells.is_in(list(NO_NUMBER)).fill_null(True)
    # A known decimal point means that the plain parser was right wherever it succeeded.
    unsettled = present & numbers.is_null() if decimal == "." else present
    distinct = cells.filter(unsettled).unique(maintain_order=True)
    if distinct.is_empty():
        return numbers, present
    parsed = _parse_written(distinct, decimal, read)
    written = cells.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
    return written.fill_null(numbers), present


def guess_numbers(
    values: pl.Series, decimal: str | None = None
) -> tuple[pl.Series, pl.Series, tuple[str, ...]]:
    """As `parse_numbers`, with notes, for a column that may as well hold categories.

    True is no number here. Durations count only if the column is made of them, and bounds only
    among measurements: the levels <=50 and >50 must not become one number.
    """
    numbers, strays = parse_numbers(values, decimal, read_numeral)
    if not strays.any() or values.dtype.is_numeric():
        return numbers, strays, ()
    words = values.cast(pl.String).set(~strays, None)
    if strays.sum() > numbers.count() and words.str.contains(r"\d:\d|days?$|^-?P").any():
        seconds, others = parse_numbers(values, decimal, read_duration)
        if seconds.filter(strays).count() > others.sum():
            return seconds, others, ()
    if not numbers.count():
        return numbers, strays, ()
    bounded = parse_numbers(words, decimal or ".", read_bound)[0].is_not_null()
    count = int(bounded.sum())
    is_measured = numbers.drop_nulls().n_unique() > _FEW_NUMBERS
    if not count or not (is_measured or count <= max(_FEW_BOUNDS * numbers.count(), 1)):
        return numbers, strays, ()
    note = (
        f"Column {quoted(values.name)} has {counted(count, 'reading')} past a limit, such as "
        f"{quoted(words.filter(bounded)[0])}; each counts as its limit."
    )
    limits = parse_numbers(values, decimal)[0]
    return limits.zip_with(bounded, numbers), strays & ~bounded, (note,)
