"""Columns of numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from skewsvm.errors import InputError, counted, option
from skewsvm.tables.batch import FEW_ROWS, Batch, Cells, as_floats, cell_at, factorize, typed_number
from skewsvm.tables.cells.numbers import (
    NO_NUMBER,
    Readings,
    guess_numbers,
    parse_numbers,
    proved_marks,
    read_number,
    read_plain_cells,
)
from skewsvm.tables.cells.spelling import MISSING, cell_text
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.columns import Column, Reading, left_out
from skewsvm.tables.effects import level_effects
from skewsvm.tables.encodings import MissingFlags, Numbers
from skewsvm.tables.factors import Bins
from skewsvm.tables.fitting import Block, Fitting
from skewsvm.tables.kinds.base import Kind, Known, Probe, Trace
from skewsvm.tables.kinds.category import MOST_FLAGGED_LEVELS, is_declared, read_levels
from skewsvm.tables.parsed import Guess, Markers, Oddity, Parsed
from skewsvm.tables.profile import NumberProfile, profile_numbers
from skewsvm.tables.scaling import (
    fit_curve,
    flattening_cells,
    quantile_positions,
    value_shares,
    within_rounding,
)
from skewsvm.tables.table import Table

_STRAY_SHARE = 0.02
_FEW_NUMBERS = 20  # up to this many distinct numbers, mixed with words, are categories
_ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|key|uuid)$|^(id[\s_.-]|(index|row|row.?num\w*|no\.?|#|unnamed: 0)$))"
    r"|[a-z](Id|ID)$"
)
_NUMBER_WITH_UNIT = r"^[-+]?\d[\d.,]*\s?([^\d\s.,_#:-][^\d\s.,]{0,7})$"
_MOST_UNITS = 6  # More endings than this are the letters of codes.
_PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, type(None)}
_LEEWAY = 3.0  # how many times past the training range a reading is still believable
_MOST_DISCRETE = 32
_BINS = 1.3  # times the fourth root of the rare class's rows
_ORDERLY = 0.8  # of the effects' variance
_CURVE_POINTS, _TRIMMED_SHARE = 21, 0.02


class Number(Kind):
    """Numbers as people write them, each scaled by its own curve.

    A few words among them are missing values. A column that numbers the rows is left out.
    """

    name = "number"
    is_amount = True

    def recognise(self, table: Table, values: pl.Series, forced: bool) -> Reading | None:
        if not forced and is_declared(values):
            return None
        numbers, strays, notes = guess_numbers(values, table.options.decimal)
        if forced and strays.any():
            numbers, strays = parse_numbers(values, table.options.decimal)
        if not (forced or _only_strays(numbers, strays)):
            return read_levels(table, values, False, _check_mixture(table, numbers, strays))
        reading = _read_numbers(table, numbers, strays, forced)
        return replace(reading, notes=notes + reading.notes)

    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        names = list(cells)
        numbers = parsed.numbers = np.empty((len(names), batch.height))
        parsed.columns.update(zip(names, numbers, strict=True))
        with_comma: dict[str, np.ndarray] = {}  # the other reading of each column of text
        if batch.height <= FEW_ROWS and all(map(_is_plain_list, cells.values())):
            numbers[:] = list(cells.values())
        else:
            for j, (name, column) in enumerate(cells.items()):
                if (floats := as_floats(column)) is not None:
                    numbers[j] = floats
                else:
                    numbers[j], with_comma[name] = _read_both_ways(name, column, parsed)
        if with_comma:
            _settle_marks(batch, cells, with_comma, known, parsed)
        infinite = np.isinf(numbers)
        for j in np.flatnonzero(infinite.any(axis=1)).tolist() if infinite.any() else ():
            where = np.flatnonzero(infinite[j])
            parsed.strays[names[j]] = Oddity(where, numbers[j, where[0]])
            numbers[j, where] = nan
        for marker in parsed.markers.numbers:
            numbers[numbers == marker] = nan

    def encode_together(self, fitting: Fitting, names: Sequence[str]) -> list[Block]:
        curves, rates = [], []
        for name in names:
            distinct, shares = value_shares(fitting.columns[name], fitting.weight)
            curves.append(fit_curve(distinct, shares))
            if fitting.outcomes and len(distinct) > 1:
                rates += _as_factor(fitting, name, distinct, shares)
        gaps = tuple(name for name in names if np.isnan(fitting.columns[name]).any())
        return [Block(Numbers.of(names, curves)), *[Block(MissingFlags(gaps))] * bool(gaps), *rates]

    def profile(self, name: str, values: np.ndarray, weight: np.ndarray) -> NumberProfile | None:
        return profile_numbers(values, weight)

    def trace(self, probe: Probe, values: np.ndarray, written: pl.Series) -> Trace:
        rows = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        if not len(rows):
            return Trace([])
        shares = np.linspace(_TRIMMED_SHARE, 1 - _TRIMMED_SHARE, _CURVE_POINTS)
        firsts = rows[np.unique(values[rows], return_index=True)[1]]
        picked = rows[np.rint(shares * (len(rows) - 1)).astype(int)]
        if len(np.unique(values[picked])) < 3:  # nearly all rows share a value or two
            picked = firsts[np.rint(shares * (len(firsts) - 1)).astype(int)]
        distinct, first = np.unique(values[picked], return_index=True)
        return Trace(list(zip(distinct.tolist(), probe(picked[first]), strict=True)))


def _only_strays(numbers: pl.Series, strays: pl.Series) -> bool:
    words, count = int(strays.sum()), numbers.count()
    return words == 0 or words <= max(_STRAY_SHARE * count, 1 if count > 1 else 0)


def _describe_strays(table: Table, name: str, strays: pl.Series) -> str:
    row = strays.arg_true()[0]
    return (
        f"Column {quoted(name)} has {counted(int(strays.sum()), 'cell')} without a finite number, "
        f"such as {quoted(table.frame[name][row])} on {table.place(row)}"
    )


def _check_mixture(table: Table, numbers: pl.Series, strays: pl.Series) -> tuple[str, ...]:
    """Refuse to choose for a column that looks like measurements but has many words."""
    name = numbers.name
    words = table.frame[name].cast(pl.String).filter(strays)
    distinct = numbers.drop_nulls().unique()
    with_units = words.filter(words.str.contains(_NUMBER_WITH_UNIT))
    units = with_units.str.extract(_NUMBER_WITH_UNIT).n_unique()
    are_amounts = with_units.n_unique() > _FEW_NUMBERS and units <= _MOST_UNITS
    if len(with_units) > 0.9 * len(words) and are_amounts and not _ID_NAME.search(name):
        raise InputError(
            f"{_describe_strays(table, name, strays)}. Remove the units from the file, or give "
            f"{option('category', quoted(name))} to take the cells as categories."
        )
    are_codes = words.n_unique() > _FEW_NUMBERS and (distinct == distinct.round()).all()
    if len(distinct) > _FEW_NUMBERS and not are_codes:
        raise InputError(
            f"{_describe_strays(table, name, strays)}, and {counted(numbers.count(), 'number')}. "
            f"Give {option('number', quoted(name))} to take those cells as missing, or "
            f"{option('category', quoted(name))} to take all as categories."
        )
    if numbers.count() < len(words):
        return ()
    return (
        f"{_describe_strays(table, name, strays)}, so it was read as categories; "
        f"{option('number')} overrides this.",
    )


def _read_numbers(table: Table, numbers: pl.Series, strays: pl.Series, forced: bool) -> Reading:
    name, missing = numbers.name, numbers.null_count()
    if missing == len(numbers):
        return left_out(numbers, "empty", "it has no numbers")
    array = numbers.to_numpy()
    precision = np.float32 if table.frame[name].dtype == pl.Float32 else np.float64
    if not forced and within_rounding(np.nanmin(array), np.nanmax(array), precision):
        if missing and not strays.any():  # a tick box: a mark, or nothing
            return read_levels(table, table.frame[name], forced=False)
        return left_out(numbers, "constant", "it has one value only")
    if not forced and not missing and _is_row_number(name, array, table.lines):
        return left_out(numbers, "identifier", f"it numbers the rows; {option('number')} keeps it")
    notes = [f"{_describe_strays(table, name, strays)}; read as missing."] if strays.any() else []
    if not forced and _looks_like_codes(table.frame[name], array):
        notes.append(
            f"Column {quoted(name)} was read as numbers, but may hold codes; if so, give "
            f"{option('category')} or {option('drop')}."
        )
    if len(far := flattening_cells(array)):
        notes.append(_describe_far_cells(table, name, array, far))
    action = "scaled" + ", with a missing-value indicator" * bool(missing)
    summary = f"{np.nanmin(array):.6g} to {np.nanmax(array):.6g}"
    return Reading(Column(name, "number", missing, action, summary), numbers, tuple(notes))


def _describe_far_cells(table: Table, name: str, numbers: np.ndarray, rows: np.ndarray) -> str:
    distances = np.abs(numbers[rows] / 2 - np.nanmedian(numbers / 2))
    farthest = rows[np.argsort(-distances, kind="stable")[:3]]
    cells = ", ".join(f"{numbers[row]:.10g} on {table.place(row)}" for row in farthest)
    return (
        f"Column {quoted(name)} has {counted(len(rows), 'cell')} far from the rest"
        f"{', such as' if len(rows) > 3 else ':'} {cells}. Such cells count as just past the "
        "others; if they stand for no value, mark them as missing."
    )


def _looks_like_codes(cells: pl.Series, numbers: np.ndarray) -> bool:
    """Postcodes have leading zeros, and account numbers are long and of one length."""
    if cells.dtype == pl.String and cells.head(2000).str.contains(r"^0[0-9]{2,}$").any():
        return True
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return bool(low >= 1e9 and high < 10 * low and not np.nansum(numbers % 1))


def _is_row_number(name: str, numbers: np.ndarray, lines: np.ndarray) -> bool:
    if (numbers != np.round(numbers)).any():
        return False
    distinct = len(np.unique(numbers))
    if _ID_NAME.search(name) and distinct >= 0.95 * len(numbers):
        return True
    steps = np.diff(numbers)
    counts_up = (steps == 1) | (steps == np.diff(lines))  # A sample skips lines.
    # Hours and days of the month count upwards too, but through few values.
    return distinct > max(31, 0.1 * len(numbers)) and counts_up.mean() > 0.75


def _as_factor(
    fitting: Fitting, name: str, distinct: np.ndarray, shares: np.ndarray
) -> list[Block]:
    """Offer a number for crossing. One of few whole values may be a code, and get rates."""
    if len(distinct) > min(_MOST_DISCRETE, fitting.rows / 10) or (distinct % 1).any():
        bins = max(3, round(_BINS * fitting.outcomes[0].hits.sum() ** 0.25))
        fitting.binned.append(Bins(name, np.unique(distinct[quantile_positions(shares, bins)])))
        return []
    factor = Bins(name, distinct[:-1] / 2 + distinct[1:] / 2)
    codes = factor.codes(fitting.columns)
    fitting.offer(factor, codes)
    if len(distinct) <= MOST_FLAGGED_LEVELS:
        return []
    lookup, own = fitting.rates(factor, codes, rate=level_effects)
    is_needed = fitting.foretells(own) and not _follows_order(lookup.table[:-1], shares)
    return [Block(lookup, own)] * is_needed


def _follows_order(effects: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the values' effects mostly rise or fall with them, so that the number says it all."""
    for column in effects.T:
        fits = (
            isotonic_regression(column, weights=shares, increasing=up).x for up in (True, False)
        )
        left = min(shares @ (column - fit) ** 2 for fit in fits)
        if left > (1 - _ORDERLY) * (shares @ (column - shares @ column) ** 2) + 1e-3:
            return False
    return True


def _is_plain_list(cells: Cells) -> bool:
    return type(cells) is list and _PLAIN_NUMBERS.issuperset(map(type, cells))


def _read_both_ways(name: str, cells: Cells, parsed: Parsed) -> Any:
    """The column's numbers with a decimal point, and with a decimal comma."""
    if isinstance(cells, pl.Series) and cells.dtype == pl.String:
        both = read_plain_cells(cells)
        if np.isnan(both).all(axis=0).sum() == cells.null_count():  # as in most files
            return both
    values, codes = factorize(cells, name)
    readings = [_read_number(value, parsed.markers) for value in values]
    parsed.note_strays(name, values, codes, readings)
    both = np.array([reading or (nan, nan) for reading in readings]).reshape(-1, 2)
    return (both if codes is None else both[codes]).T


def _read_number(value: Any, markers: Markers) -> Readings | None:
    """None for a cell that is neither a number nor missing."""
    if not isinstance(value, str) and (number := typed_number(value)) is not None:
        return number, number
    text = cell_text(value)
    if text in MISSING or text in NO_NUMBER or text in markers:
        return nan, nan
    point, comma = read_number(text)
    return (point, comma) if point == point or comma == comma else None


def _settle_marks(
    batch: Batch,
    cells: Mapping[str, Cells],
    with_comma: dict[str, np.ndarray],
    known: Known,
    parsed: Parsed,
) -> None:
    """Choose between the readings of a cell such as 1,234.

    The user's word comes first, then the row's other numbers, then the training file.
    """
    asked = batch.options.decimal
    point_rows, comma_rows = np.zeros((2, batch.height), dtype=bool)
    for name, comma in with_comma.items():
        point = parsed.columns[name]
        parsed.marks |= proved_marks(point, comma)
        point_rows |= np.isnan(comma) > np.isnan(point)
        comma_rows |= np.isnan(comma) < np.isnan(point)
    if batch.options.sheet is not None:  # Its true numbers say nothing of those kept as text.
        point_rows[:] = False
        parsed.marks.discard(".")
    for name, comma in with_comma.items():
        point = parsed.columns[name]
        takes_comma = np.isnan(point)
        either = np.flatnonzero(np.abs(point - comma) > 0)
        takes_comma[either] = comma_rows[either] if asked is None else asked == ","
        unproved = either[point_rows[either] == comma_rows[either]]
        if asked is None and len(unproved):
            guess, unsure = _guess_comma(
                name, point[unproved], comma[unproved], batch.options.separator, known
            )
            takes_comma[unproved] = guess
            for is_comma, is_unsure in set(zip(guess.tolist(), unsure.tolist(), strict=True)):
                where = unproved[(guess == is_comma) & (unsure == is_unsure)]
                odd = Oddity(where, cell_at(cells[name], int(where[0])))
                parsed.guesses.setdefault(Guess(".,"[is_comma], is_unsure), (name, odd))
        np.copyto(point, comma, where=takes_comma)


def _guess_comma(
    name: str, point: np.ndarray, comma: np.ndarray, separator: str | None, known: Known
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each cell has a decimal comma, and whether that is no more than a guess.

    A file that is separated as the training file was has its mark. In another, the reading
    that fits the training column is taken; failing that, the mark starts the decimals.
    """
    origin, nowhere = known.origin, np.zeros(len(point), dtype=bool)
    if separator == origin.separator and origin.decimal is not None:
        return nowhere | (origin.decimal == ","), nowhere
    has_comma = np.abs(comma) < np.abs(point)
    small, large = np.where(has_comma, comma, point), np.where(has_comma, point, comma)
    landmarks = known.landmarks.get(name, np.array([-np.inf, 0.5, np.inf]))
    small_fits, large_fits = _fits(landmarks, small), _fits(landmarks, large)
    either_fits = small_fits == large_fits
    if separator == ",":  # Such files seldom have decimal commas.
        return has_comma & small_fits & ~large_fits, has_comma & either_fits
    unusual = has_comma != (origin.decimal == ",")
    return has_comma ^ (large_fits & ~small_fits), either_fits & unusual


def _fits(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    low, high = known[0], known[-1]
    low, high = min(low * _LEEWAY, low / _LEEWAY), max(high * _LEEWAY, high / _LEEWAY)
    has_fractions = (np.modf(known)[0] != 0)[~np.isnan(known)].any()
    return (values >= low) & (values <= high) & (has_fractions | (values % 1 == 0))
