"""Numbers as people write them: decimal commas, digit groups, currency signs, brackets.

A cell is read in two ways at once, with a decimal point and with a decimal comma. Each reading is
NaN if the cell cannot be read so. They differ only for a cell such as 1,234.
"""

import re
import unicodedata
from collections.abc import Callable
from math import isfinite, nan

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.tables.cells.text import as_text, quoted

Readings = tuple[float, float]

# These stand for "no value" among numbers, but can be categories among words.
NO_NUMBER = frozenset({"-", "--", "\u2013", "\u2014", ".", "None", "none", "NONE"})
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

_PLAIN = r"\d*({0}\d*)?([eE][-+]?\d+)?"
_WITH_POINT = re.compile(
    rf"-?({_PLAIN.format('[.]')}|([1-9]\d{{0,2}}(,\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d*)?)",
    re.A,
)
_WITH_COMMA = re.compile(rf"-?({_PLAIN.format(',')}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?)", re.A)
_CURRENCY = r"[$€£¥₹]|USD|EUR|GBP|CHF"
_DECORATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[\u2212\u2013]", "-"),
        (rf"^([-+(]?)\s*(?:{_CURRENCY})\s*", r"\1"),
        (rf"\s*(?:{_CURRENCY})(\)?)$", r"\1"),
        (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
        ("(?<=\\d)[ '\u2019](\\d{3})\\b", r"\1"),
        (r"^\+", ""),
    )
]
_DIGIT = re.compile(r"\d")
_WORD = re.compile(rf"(?!{_CURRENCY})[A-Za-z]")
_BOUND = re.compile(r"(?:[<>]=?|[\u2264\u2265\uff1c\uff1e])\s*(.+)|(.+)\+")
_CLOCK = re.compile(
    r"(?:([-+]?\d+) days?,?\s*)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"
)
_ISO_DURATION = re.compile(
    r"(-?)P(?:(-?\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?(?<=[DHMS])"
)
_TRUTHS = {"true": 1.0, "false": 0.0}


def read_numeral(text: str) -> Readings:
    """The readings of a trimmed cell that holds a number and nothing more."""
    if not text.strip("0123456789.,-"):  # The rest is for decorated numbers, and is slower.
        point, comma = _read_bare(text)
        if point == point or comma == comma or not text.endswith("-"):
            return point, comma
    if _WORD.match(text) or not _DIGIT.search(text):
        return nan, nan
    bare = unicodedata.normalize("NFKC", text.removesuffix("%").strip())
    for pattern, replacement in _DECORATIONS:
        bare = pattern.sub(replacement, bare)
    point, comma = _read_bare(bare)
    return (point / 100, comma / 100) if text.endswith("%") else (point, comma)


def _read_bare(text: str) -> Readings:
    return (
        _finite(text.replace(",", "")) if _WITH_POINT.fullmatch(text) else nan,
        _finite(text.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else nan,
    )


def _finite(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return nan
    return number if isfinite(number) else nan


def read_bound(text: str) -> Readings:
    """The limit of a reading past an instrument's range, such as >1000, <0.5 or 65+."""
    bound = _BOUND.fullmatch(text)
    return read_numeral(bound[1] or bound[2]) if bound else (nan, nan)


def read_duration(text: str) -> Readings:
    """The seconds in a duration as pandas, Python, a spreadsheet or ISO 8601 writes it."""
    if text and (clock := _CLOCK.fullmatch(text)):
        days, sign, *rest = clock.groups()
        seconds = _seconds(days) + (-1 if sign == "-" else 1) * _seconds(None, *rest)
    elif iso := _ISO_DURATION.fullmatch(text):
        seconds = (-1 if iso[1] else 1) * _seconds(*iso.groups()[1:])
    else:
        seconds = nan
    return seconds, seconds


def _seconds(*parts: str | None) -> float:
    units = (86_400, 3600, 60, 1)
    return sum(float(part or 0) * unit for part, unit in zip(parts, units, strict=False))


def read_number(text: str) -> Readings:
    """The readings of a cell of a column that is known to hold numbers, in any of their forms."""
    for read in (read_numeral, read_bound, read_duration):
        point, comma = read(text)
        if point == point or comma == comma:
            return point, comma
    truth = _TRUTHS.get(text.lower(), nan)
    return truth, truth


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
        # By NumPy, as later rows are: Polars' division may round otherwise, and undo a tie.
        values = pl.Series(
            values.name, values.cast(pl.Datetime("us")).to_physical().to_numpy() / 1e6
        )
    elif values.dtype in (pl.Time, pl.Duration):
        values = pl.Series(
            values.name, values.cast(pl.Duration("us")).to_physical().to_numpy() / 1e6
        )
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        array = values.cast(pl.Float64).to_numpy()
        present = ~np.isnan(array)
    else:
        cells = values.cast(pl.String)
        array = (numbers := cells.cast(pl.Float64, strict=False)).to_numpy()
        present = np.isfinite(array)
        if decimal == "," or np.count_nonzero(present) < cells.count():
            array, present = (s.to_numpy() for s in _parse_slowly(cells, numbers, decimal, read))
    # By NumPy, since each of Polars' steps plans a query, which a wide table pays for every column.
    is_finite = np.isfinite(array)
    numbers = pl.Series(values.name, np.where(is_finite, array, np.nan), nan_to_null=True)
    return numbers, pl.Series(values.name, present & ~is_finite)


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
