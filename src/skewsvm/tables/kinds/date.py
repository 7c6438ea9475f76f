"""Columns of dates."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from math import nan
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import counted
from skewsvm.tables.batch import Batch, Cells, as_floats, factorize, typed_number
from skewsvm.tables.cells.dates import (
    FEWEST_READ,
    AmbiguousDates,
    find_date_format,
    parse_dates,
    read_date,
)
from skewsvm.tables.cells.numbers import NO_NUMBER
from skewsvm.tables.cells.spelling import MISSING, cell_text
from skewsvm.tables.cells.text import quoted
from skewsvm.tables.columns import Column, Reading, left_out
from skewsvm.tables.effects import level_effects
from skewsvm.tables.encodings import Lookup, MissingFlags
from skewsvm.tables.factors import DATE_PARTS, DAY, DatePart
from skewsvm.tables.fitting import Block, Fitting
from skewsvm.tables.kinds.base import (
    AVERAGED_ROWS,
    FEWER_BACKGROUND_ROWS,
    FEWEST_TRACED_ROWS,
    Kind,
    Known,
    Probe,
    Trace,
)
from skewsvm.tables.parsed import Markers, Parsed
from skewsvm.tables.table import Table

# A spreadsheet's number for a day from 1927 to 2091, which shows when a cell loses its format.
_SERIAL, _SERIAL_1970 = re.compile(r"[1-6]\d{4}(\.\d+)?"), 25_569
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PART_NAMES: dict[str, Callable[[int], str]] = {
    "hour": "{}:00".format,
    "weekday": _WEEKDAYS.__getitem__,
    "day": lambda day: str(day + 1),
    "month": _MONTHS.__getitem__,
}


class Date(Kind):
    """Dates and times, as seconds since 1970. Their hour, weekday, day and month are encoded."""

    name = "date"
    remedy = ("If it is a date, give its form as", "date-format")

    def recognise(self, table: Table, values: pl.Series, forced: bool) -> Reading | None:
        try:
            date_format = find_date_format(values, table.options.date_format)
        except AmbiguousDates as doubt:
            return left_out(values, self.name, doubt.reason)
        if date_format is None:
            return None
        name, seconds = values.name, parse_dates(values, date_format)
        strays = values.is_not_null() & seconds.is_null()
        if seconds.count() < FEWEST_READ * values.count():
            return None
        if seconds.n_unique() == 1:
            return left_out(values, "constant", "it has one value only")
        notes = [
            f"Column {quoted(name)} has {counted(int(strays.sum()), 'cell')} without a date, "
            f"such as {quoted(values[row])} on {table.place(row)}; read as missing."
            for row in strays.arg_true().head(1)
        ]
        dates = (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        summary = " to ".join(
            pl.concat([dates.bottom_k(1), dates.top_k(1)]).dt.to_string("%Y-%m-%d")
        )
        action = "its hour, weekday, day and month, where they vary"
        column = Column(name, self.name, dates.null_count(), action, summary, date_format)
        return Reading(column, dates, tuple(notes))

    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        for name, column in cells.items():
            if _is_typed(column) and (floats := as_floats(column)) is not None:
                parsed.columns[name] = floats
                continue
            date_format = batch.options.date_format or known.columns[name].date_format
            values, codes = factorize(column, name)
            seconds = [_read_cell(value, date_format, parsed.markers) for value in values]
            parsed.note_strays(name, values, codes, seconds)
            parsed.columns[name] = np.array(seconds, float)[... if codes is None else codes]

    def encoded_cells(self, fitting: Fitting, name: str) -> int:
        return fitting.rows * len(DATE_PARTS) * (len(fitting.outcomes) or 2)

    def encode(self, fitting: Fitting, name: str) -> list[Block]:
        seconds = fitting.columns[name]
        missing = np.isnan(seconds)
        days = 0 if missing.all() else np.ptp(seconds[~missing]) / DAY
        blocks = []
        for part, (count, period) in DATE_PARTS.items():
            factor = DatePart(name, part)
            codes = factor.codes(fitting.columns)
            if np.count_nonzero(np.bincount(codes)[:count]) < 2:
                continue
            if fitting.outcomes:
                blocks.append(Block(*fitting.rates(factor, codes, rate=level_effects)))
                fitting.offer(factor, codes)
            elif days >= period * (count - 1) / count:  # part of one turn would be a trend
                blocks.append(Block(_circle(factor)))
        return blocks + [Block(MissingFlags((name,)))] * bool(missing.any() or not blocks)

    def trace(self, probe: Probe, values: np.ndarray, written: pl.Series) -> Trace:
        """By whichever accounts for most of the effect: a part, or the passing of time."""
        rows = np.flatnonzero(~np.isnan(values))[:AVERAGED_ROWS]
        if not len(rows):
            return Trace([])
        seconds, effects = values[rows], probe(rows, FEWER_BACKGROUND_ROWS)
        starts = np.unique(np.quantile(seconds, np.arange(12) / 12, method="lower"))
        unit = "D" if np.ptp(seconds) > 12 * DAY else "m"
        moments = np.datetime_as_string(starts.astype("M8[s]"), unit).tolist()  # type: ignore[call-overload]
        ways = {None: (starts.searchsorted(seconds, "right") - 1, moments.__getitem__)} | {
            part: (DatePart("", part).codes({"": seconds}), _PART_NAMES[part])
            for part in DATE_PARTS
        }
        traced = []
        for part, (codes, name_of) in ways.items():
            found, positions, counts = np.unique(codes, return_inverse=True, return_counts=True)
            means = np.bincount(positions, effects) / counts
            # A part must be clearly better than the passing of time, which a single year mimics.
            spread = means[positions].var() * (1.1 if part is None else 1.0)
            sure = counts >= FEWEST_TRACED_ROWS
            points = list(zip(map(name_of, found[sure].tolist()), means[sure], strict=True))
            traced.append((spread, Trace(points, part)))
        return max(traced, key=lambda way: way[0])[1]


def _is_typed(cells: Cells) -> bool:
    dtype = getattr(cells, "dtype", None)
    if isinstance(cells, pl.Series):
        return dtype in (pl.Date, pl.Datetime)
    return getattr(dtype, "kind", "") == "M"


def _read_cell(value: Any, date_format: str, markers: Markers) -> float | None:
    if isinstance(value, date | np.datetime64) or hasattr(value, "start_time"):
        return typed_number(value)
    text = cell_text(value)
    if text in MISSING or text in NO_NUMBER or text in markers:
        return nan
    if _SERIAL.fullmatch(text) and "%y" not in date_format:
        return round((float(text) - _SERIAL_1970) * 86_400)
    # 20240131 becomes a float in a column that has gaps.
    seconds = read_date(text.removesuffix(".0") if text[:-2].isdecimal() else text, date_format)
    return seconds if seconds == seconds else None


def _circle(factor: DatePart) -> Lookup:
    """A point on a circle, so that 23:00 is beside midnight. A missing date is its centre."""
    angles = np.linspace(0, 2 * np.pi, factor.size - 1, endpoint=False)
    table = np.vstack([np.column_stack([np.sin(angles), np.cos(angles)]), [0.0, 0.0]])
    return Lookup(factor, (f"{factor.name} sine", f"{factor.name} cosine"), table)
