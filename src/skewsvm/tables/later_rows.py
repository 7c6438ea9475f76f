"""Parsing later rows as the training rows were parsed.

What a cell becomes depends on its own row and on the model, and never on another row.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from math import isfinite, nan
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from skewsvm.tables.batch import FEW_ROWS, Cells, RawRows, as_floats, cell_at, factorize
from skewsvm.tables.cells.dates import read_date, seconds_of
from skewsvm.tables.cells.numbers import (
    NO_NUMBER,
    Readings,
    proved_marks,
    read_number,
    read_numeral,
    read_plain_cells,
)
from skewsvm.tables.cells.spelling import MISSING, KnownLevels, cell_text, spelling_key
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Coded, Distinct, Values

_PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, type(None)}
# A spreadsheet's number for a day from 1927 to 2091, which shows when a cell loses its format.
_SERIAL, _SERIAL_1970 = re.compile(r"[1-6]\d{4}(\.\d+)?"), 25_569
_LEEWAY = 3.0  # how many times past the training range a reading is still believable


class Oddity(NamedTuple):
    """Some cells of a column, and the first of them."""

    rows: np.ndarray
    example: Any


class Guess(NamedTuple):
    """The decimal mark taken for a cell such as 1,234, whose row left it open."""

    mark: str
    unsure: bool

    def doubt(self, proved: set[str]) -> str:
        """The end of a sentence, if the marks that other cells prove leave a doubt."""
        if proved - {self.mark}:
            return f"its decimal mark was taken to be {self.mark!r}, but other rows have another"
        if self.unsure and not proved:
            return f"its decimal mark was taken to be {self.mark!r}, but either would fit"
        return ""


@dataclass(slots=True)
class Parsed:
    """`columns` is what an encoder takes. `numbers` has its number columns, one in each row."""

    columns: dict[str, Values]
    numbers: np.ndarray
    strays: dict[str, Oddity] = field(default_factory=dict)  # that hold no number or no date
    guesses: dict[Guess, tuple[str, Oddity]] = field(default_factory=dict)  # with their columns
    marks: set[str] = field(default_factory=set)  # the decimal marks that other cells prove
    spellings: dict[str, tuple[list[str | None], list[str]]] = field(default_factory=dict)

    def spelling(self, name: str, key: str) -> str:
        """A category's level as these rows write it."""
        keys, texts = self.spellings[name]
        return texts[keys.index(key)] if key in keys else key


class RowParser:
    """`landmarks` has some values of each number column, from its least to its greatest."""

    def __init__(
        self,
        kinds: Mapping[str, str],
        date_formats: Mapping[str, str],
        levels: Mapping[str, Iterable[str | None]],
        landmarks: Mapping[str, np.ndarray],
        origin: Origin,
    ) -> None:
        self.names = list(kinds)
        self.numbers = [name for name, kind in kinds.items() if kind == "number"]
        self._others = {name: kind for name, kind in kinds.items() if kind != "number"}
        self._date_formats, self._landmarks, self._origin = date_formats, landmarks, origin
        self._levels = {name: KnownLevels(levels.get(name, ())) for name in self._others}
        self._markers = _Markers(origin.missing)

    def parse(self, rows: RawRows, cells: Mapping[str, Cells]) -> Parsed:
        """`cells` has each of the model's columns, under the model's name for it."""
        markers = self._markers if rows.table is None else _Markers(rows.options.missing)
        parsed = Parsed({}, np.empty((len(self.numbers), rows.height)))
        self._read_numbers(rows, [cells[name] for name in self.numbers], markers, parsed)
        parsed.columns.update(zip(self.numbers, parsed.numbers, strict=True))
        for name, kind in self._others.items():
            if kind == "date":
                date_format = rows.options.date_format or self._date_formats[name]
                parsed.columns[name] = _read_dates(name, cells[name], date_format, markers, parsed)
                continue
            values, codes = factorize(cells[name], name)
            texts = ["" if text in markers else text for text in map(cell_text, values)]
            if kind == "category":
                keys = list(map(self._levels[name].key, texts))
                parsed.spellings[name] = keys, texts
            else:
                keys = [None if text in MISSING else text for text in texts]
            parsed.columns[name] = _as_values(keys, codes)
        return parsed

    def _read_numbers(
        self, rows: RawRows, columns: list[Cells], markers: "_Markers", parsed: Parsed
    ) -> None:
        numbers = parsed.numbers
        with_comma: dict[int, np.ndarray] = {}  # the other reading of each column of text
        if columns and rows.height <= FEW_ROWS and all(map(_is_plain_list, columns)):
            numbers[:] = columns
        else:
            for j, (name, cells) in enumerate(zip(self.numbers, columns, strict=True)):
                if (floats := as_floats(cells)) is not None:
                    numbers[j] = floats
                else:
                    numbers[j], with_comma[j] = _read_both_ways(name, cells, markers, parsed)
        if with_comma:
            self._settle_marks(rows, columns, with_comma, parsed)
        infinite = np.isinf(numbers)
        for j in np.flatnonzero(infinite.any(axis=1)).tolist() if infinite.any() else ():
            where = np.flatnonzero(infinite[j])
            parsed.strays[self.numbers[j]] = Oddity(where, numbers[j, where[0]])
            numbers[j, where] = nan
        for marker in markers.numbers:
            numbers[numbers == marker] = nan

    def _settle_marks(
        self, rows: RawRows, columns: list[Cells], with_comma: dict[int, np.ndarray], parsed: Parsed
    ) -> None:
        """Choose between the readings of a cell such as 1,234.

        The user's word comes first, then the row's other numbers, then the training file.
        """
        numbers, asked = parsed.numbers, rows.options.decimal
        point_rows, comma_rows = np.zeros((2, rows.height), dtype=bool)
        for j, comma in with_comma.items():
            parsed.marks |= proved_marks(numbers[j], comma)
            point_rows |= np.isnan(comma) > np.isnan(numbers[j])
            comma_rows |= np.isnan(comma) < np.isnan(numbers[j])
        if rows.options.sheet is not None:  # Its true numbers say nothing of those kept as text.
            point_rows[:] = False
            parsed.marks.discard(".")
        for j, comma in with_comma.items():
            point = numbers[j]
            takes_comma = np.isnan(point)
            either = np.flatnonzero(np.abs(point - comma) > 0)
            takes_comma[either] = comma_rows[either] if asked is None else asked == ","
            unproved = either[point_rows[either] == comma_rows[either]]
            if asked is None and len(unproved):
                name = self.numbers[j]
                guess, unsure = self._guess_comma(
                    name, point[unproved], comma[unproved], rows.options.separator
                )
                takes_comma[unproved] = guess
                for kind in set(zip(guess.tolist(), unsure.tolist(), strict=True)):
                    where = unproved[(guess == kind[0]) & (unsure == kind[1])]
                    cells = Oddity(where, cell_at(columns[j], int(where[0])))
                    parsed.guesses.setdefault(Guess(".,"[kind[0]], kind[1]), (name, cells))
            np.copyto(point, comma, where=takes_comma)

    def _guess_comma(
        self, name: str, point: np.ndarray, comma: np.ndarray, separator: str | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each cell has a decimal comma, and whether that is no more than a guess.

        A file that is separated as the training file was has its mark. In another, the reading
        that fits the training column is taken; failing that, the mark starts the decimals.
        """
        origin, nowhere = self._origin, np.zeros(len(point), dtype=bool)
        if separator == origin.separator and origin.decimal is not None:
            return nowhere | (origin.decimal == ","), nowhere
        has_comma = np.abs(comma) < np.abs(point)
        small, large = np.where(has_comma, comma, point), np.where(has_comma, point, comma)
        small_fits, large_fits = self._fits(name, small), self._fits(name, large)
        either_fits = small_fits == large_fits
        if separator == ",":  # Such files seldom have decimal commas.
            return has_comma & small_fits & ~large_fits, has_comma & either_fits
        unusual = has_comma != (origin.decimal == ",")
        return has_comma ^ (large_fits & ~small_fits), either_fits & unusual

    def _fits(self, name: str, values: np.ndarray) -> np.ndarray:
        known = self._landmarks.get(name, np.array([-np.inf, 0.5, np.inf]))
        low, high = known[0], known[-1]
        low, high = min(low * _LEEWAY, low / _LEEWAY), max(high * _LEEWAY, high / _LEEWAY)
        has_fractions = (np.modf(known)[0] != 0)[~np.isnan(known)].any()
        return (values >= low) & (values <= high) & (has_fractions | (values % 1 == 0))


class _Markers:
    """The user's own markers for a missing value. -999 is also -999.0."""

    def __init__(self, markers: Sequence[str]) -> None:
        readings = {marker: read_numeral(marker)[0] for marker in markers}
        self.numbers = [number for number in readings.values() if isfinite(number)]
        self._keys = {spelling_key(text) for text, number in readings.items() if isfinite(number)}
        self._texts = set(markers)

    def __contains__(self, text: str) -> bool:
        return text in self._texts or (bool(self._keys) and spelling_key(text) in self._keys)


def _is_plain_list(cells: Cells) -> bool:
    return type(cells) is list and _PLAIN_NUMBERS.issuperset(map(type, cells))


def _read_both_ways(name: str, cells: Cells, markers: _Markers, parsed: Parsed) -> Any:
    """The column's numbers with a decimal point, and with a decimal comma."""
    if isinstance(cells, pl.Series) and cells.dtype == pl.String:
        both = read_plain_cells(cells)
        if np.isnan(both).all(axis=0).sum() == cells.null_count():  # as in most files
            return both
    values, codes = factorize(cells, name)
    readings = [_read_number(value, markers) for value in values]
    _note_strays(name, values, codes, [reading is None for reading in readings], parsed)
    both = np.array([reading or (nan, nan) for reading in readings]).reshape(-1, 2)
    return (both if codes is None else both[codes]).T


def _read_number(value: Any, markers: _Markers) -> Readings | None:
    """None for a cell that is neither a number nor missing."""
    if not isinstance(value, str) and (number := _typed_number(value)) is not None:
        return number, number
    text = cell_text(value)
    if text in MISSING or text in NO_NUMBER or text in markers:
        return nan, nan
    point, comma = read_number(text)
    return (point, comma) if point == point or comma == comma else None


def _typed_number(value: Any) -> float | None:
    """Times in seconds. None for a cell that must be read as text, as the missing ones are."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return as_floats(np.array([value]))[0]  # type: ignore[index]
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    value = getattr(value, "start_time", value)  # of a pandas period
    if isinstance(value, date):
        return seconds_of(value) if value == value else nan
    return float(value) if hasattr(value, "__float__") else None


def _read_dates(
    name: str, cells: Cells, date_format: str, markers: _Markers, parsed: Parsed
) -> np.ndarray:
    kind = getattr(cells, "dtype", None)
    is_typed = (
        kind in (pl.Date, pl.Datetime)
        if isinstance(cells, pl.Series)
        else getattr(kind, "kind", "") == "M"
    )
    if is_typed and (floats := as_floats(cells)) is not None:
        return floats
    values, codes = factorize(cells, name)
    seconds = [_read_date(value, date_format, markers) for value in values]
    _note_strays(name, values, codes, [second is None for second in seconds], parsed)
    column = np.array(seconds, dtype=np.float64)
    return column if codes is None else column[codes]


def _read_date(value: Any, date_format: str, markers: _Markers) -> float | None:
    if isinstance(value, date | np.datetime64) or hasattr(value, "start_time"):
        return _typed_number(value)
    text = cell_text(value)
    if text in MISSING or text in NO_NUMBER or text in markers:
        return nan
    if _SERIAL.fullmatch(text) and "%y" not in date_format:
        return round((float(text) - _SERIAL_1970) * 86_400)
    # 20240131 becomes a float in a column that has gaps.
    seconds = read_date(text.removesuffix(".0") if text[:-2].isdecimal() else text, date_format)
    return seconds if seconds == seconds else None


def _note_strays(
    name: str, values: list[Any], codes: np.ndarray | None, strays: list[bool], parsed: Parsed
) -> None:
    if any(strays):
        rows = np.flatnonzero(strays if codes is None else np.array(strays)[codes])
        parsed.strays[name] = Oddity(rows, values[rows[0] if codes is None else codes[rows[0]]])


def _as_values(keys: list[str | None], codes: np.ndarray | None) -> Values:
    if codes is None:
        return np.array(keys, dtype=object)
    distinct = [*dict.fromkeys(key for key in keys if key is not None), None]
    positions = {key: position for position, key in enumerate(distinct)}
    merged = np.array([positions[key] for key in keys], dtype=np.int32)
    return Coded(merged[codes], Distinct(np.array(distinct, dtype=object)))
