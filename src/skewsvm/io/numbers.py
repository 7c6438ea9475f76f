"""Numbers as people write them: decimal commas, digit groups, currency signs, brackets."""

import polars as pl

from skewsvm.errors import InputError
from skewsvm.io.cells import as_text, quoted

# These stand for "no value" among numbers, but can be categories among words.
_NO_NUMBER = ["-", "--", "\u2013", "\u2014", ".", "None", "none"]

_WITH_POINT = r"^-?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d{2})+,\d{3}|\d*)(\.\d*)?([eE][-+]?\d+)?$"
_WITH_COMMA = r"^-?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$"
AMBIGUOUS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_CURRENCY = r"[$€£¥₹]|USD|EUR|GBP|CHF"


def _bare(cells: pl.Series) -> pl.Series:
    """Reduce each number to a sign, digits, points and commas."""
    return (
        cells.str.normalize("NFKC")
        .str.replace_all("[\u2212\u2013]", "-")
        .str.replace(rf"^([-+(]?)\s*(?:{_CURRENCY})\s*", "${1}")
        .str.replace(rf"\s*(?:{_CURRENCY})(\)?)$", "${1}")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .str.replace_all("[ '\u2019](\\d{3})\\b", "${1}")
        .str.strip_prefix("+")
    )


def _marks(bare: pl.Series) -> set[str]:
    """The decimal marks that some cell proves."""
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    digits = bare.str.contains(r"\d")
    proofs = {".": point & ~comma & digits, ",": comma & ~point & digits}
    return {mark for mark, proof in proofs.items() if proof.any()}


def decimal_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that a sample of the cells proves: none, one or both."""
    return _marks(_bare(cells.filter(cells.str.contains("[.,]")).head(20_000)))


def _parse_written(cells: pl.Series, decimal: str | None) -> pl.Series:
    percent = cells.str.ends_with("%")
    bare = _bare(cells.str.strip_suffix("%").str.strip_chars())
    either = bare.str.contains(AMBIGUOUS)
    if decimal is None and either.any():
        marks = _marks(bare)
        doubtful = either if len(marks) == 2 else either & bare.str.contains(",")
        if len(marks) != 1 and doubtful.any():
            raise InputError(
                f"Column {quoted(cells.name)} holds {quoted(cells.filter(doubtful)[0])}, whose "
                "mark may start the decimals or set off thousands. Give the decimal mark: "
                "--decimal , or --decimal ."
            )
        decimal = marks.pop() if len(marks) == 1 else "."
    text = pl.lit(bare)
    point = pl.when(text.str.contains(_WITH_POINT)).then(text.str.replace_all(",", ""))
    comma = pl.when(text.str.contains(_WITH_COMMA)).then(
        text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    )
    plain = pl.coalesce(comma, point) if decimal == "," else pl.coalesce(point, comma)
    number = plain.cast(pl.Float64, strict=False)
    return pl.select(pl.when(percent).then(number / 100).otherwise(number)).to_series()


def parse_numbers(values: pl.Series, decimal: str | None = None) -> tuple[pl.Series, pl.Series]:
    """The column as finite floats or nulls, and a mask of the cells that hold anything else.

    `decimal` matters only for cells such as 1,234; the others can be read in one way alone.
    Typed dates and durations become seconds.
    """
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    elif values.dtype in (pl.Time, pl.Duration):
        values = values.cast(pl.Duration("us")).to_physical() / 1e6
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        numbers = values.cast(pl.Float64).fill_nan(None)
        present = numbers.is_not_null()
    else:
        cells = values.cast(pl.String)
        numbers, present = cells.cast(pl.Float64, strict=False), cells.is_not_null()
        if decimal == "," or numbers.is_finite().sum() < present.sum():
            numbers, present = _parse_slowly(cells, numbers, decimal)
    infinite = ~numbers.is_finite().fill_null(True)
    if infinite.any():
        numbers = numbers.set(infinite, None)
    return numbers.alias(values.name), present & numbers.is_null()


def _parse_slowly(
    cells: pl.Series, numbers: pl.Series, decimal: str | None
) -> tuple[pl.Series, pl.Series]:
    cells = as_text(cells)
    present = ~cells.is_in(_NO_NUMBER).fill_null(True)
    # A known decimal point means that the plain parser was right wherever it succeeded.
    unsettled = present & numbers.is_null() if decimal == "." else present
    distinct = cells.filter(unsettled & cells.str.contains(r"\d")).unique(maintain_order=True)
    if distinct.is_empty():
        return numbers, present
    parsed = _parse_written(distinct, decimal)
    written = cells.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
    return written.fill_null(numbers), present
