"""Columns of dates."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from itertools import combinations, pairwise
from math import nan
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import counted
from skewsvm.tables.batch import Batch, Cells, as_floats, factorize, typed_number
from skewsvm.tables.cells.dates import (
    FEWEST_READ,
    PLAIN_MOMENT,
    AmbiguousDates,
    find_date_format,
    parse_dates,
    read_date,
)
from skewsvm.tables.cells.numbers import NO_NUMBER
from skewsvm.tables.cells.spelling import MISSING, cell_text
from skewsvm.tables.cells.text import quoted, zone_of
from skewsvm.tables.columns import Change, Column, Reading, left_out
from skewsvm.tables.effects import level_effects
from skewsvm.tables.encodings import Lookup, MissingFlags, Numbers, Span
from skewsvm.tables.factors import DATE_PARTS, DAY, DatePart, Seconds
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
from skewsvm.tables.scaling import fit_curve, value_shares
from skewsvm.tables.table import Table

# A spreadsheet's number for a day from 1927 to 2091, which shows when a cell loses its format.
_SERIAL, _SERIAL_1970 = re.compile(r"[1-6]\d{4}(\.\d+)?"), 25_569
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)\s*$")
_ZONE_SAMPLE = 20
_MANY_CYCLES = 20
_MOST_SPANNED = 4  # With more date columns, only neighbours in time get a span.
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PART_NAMES: dict[str, Callable[[int], str]] = {
    "hour": "{}:00".format,
    "weekday": _WEEKDAYS.__getitem__,
    "day": lambda day: str(day + 1),
    "month": _MONTHS.__getitem__,
}


class Date(Kind):
    """Dates and times, as seconds since 1970.

    Their hour, weekday, day and month are encoded, and the span from one column to another.
    """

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
        zoned = _is_zoned(values, values.drop_nulls().head(_ZONE_SAMPLE).to_list())
        action = "its hour, weekday, day and month, where they vary"
        column = Column(name, self.name, dates.null_count(), action, summary, date_format, zoned)
        return Reading(column, dates, tuple(notes))

    def parse_later(
        self, batch: Batch, cells: Mapping[str, Cells], known: Known, parsed: Parsed
    ) -> None:
        for name, column in cells.items():
            trained, values = known.columns[name], list[Any]()
            date_format = batch.options.date_format or trained.date_format
            if _is_typed(column) and (floats := as_floats(column)) is not None:
                parsed.columns[name] = floats
            elif batch.table is not None and (plain := _plain_log(column, date_format)) is not None:
                parsed.columns[name], values = plain, column.drop_nulls().head(1).to_list()
            else:
                values, codes = factorize(column, name)
                seconds = [_read_cell(value, date_format, parsed.markers) for value in values]
                parsed.note_strays(name, values, codes, seconds)
                parsed.columns[name] = np.array(seconds, float)[... if codes is None else codes]
            is_other = trained.zoned not in (None, _is_zoned(column, values[:_ZONE_SAMPLE]))
            if is_other and not np.isnan(parsed.columns[name]).all():
                parsed.doubts.append(_zone_change(trained))

    def encoded_cells(self, fitting: Fitting, name: str) -> int:
        return fitting.rows * len(DATE_PARTS) * (len(fitting.outcomes) or 2)

    def encode_together(self, fitting: Fitting, names: Sequence[str]) -> list[Block]:
        """The days from one date to another, as a number."""
        dated = [name for name in names if not np.isnan(fitting.columns[name]).all()]
        dated.sort(key=lambda name: np.nanmedian(fitting.columns[name]))
        blocks = []
        for first, last in (
            combinations(dated, 2) if len(dated) <= _MOST_SPANNED else pairwise(dated)
        ):
            days = (fitting.columns[last] - fitting.columns[first]) / DAY
            distinct, shares = value_shares(days, fitting.weight)
            if len(distinct) > 1:
                curve = Numbers.of([f"days from {first} to {last}"], [fit_curve(distinct, shares)])
                blocks.append(Block(Span((Seconds(first), Seconds(last)), curve)))
        return blocks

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
                lookup, own = fitting.rates(factor, codes, rate=level_effects)
                # Over few cycles, a part's rates may only remember which days were bad.
                if days >= _MANY_CYCLES * period or fitting.foretells(own):
                    blocks.append(Block(lookup, own))
                fitting.offer(factor, codes)
            elif days >= period * (count - 1) / count:  # part of one turn would be a trend
                blocks.append(Block(_circle(factor)))
        if missing.any():
            return [*blocks, Block(MissingFlags((name,)))]
        # Every column needs an encoding. A flag that training never set would upset a kernel.
        idle = DatePart(name, "weekday")
        return blocks or [Block(Lookup(idle, (f"{idle.name} rate",), np.zeros((idle.size, 1))))]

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


def _is_zoned(column: Cells, values: list[Any]) -> bool:
    """Whether the column's type has a time zone, or else one of these cells has."""
    return bool(zone_of(column)) or any(
        _ZONE.search(cell) if isinstance(cell, str) else getattr(cell, "tzinfo", None)
        for cell in values
    )


def _zone_change(trained: Column) -> Change:
    problem = (
        "had a time zone in training and has none here, so its times were taken as UTC. If they "
        "are local times, the hours are wrong: add their offset, such as +09:00"
        if trained.zoned
        else "has a time zone here and had none in training, so its times were converted to UTC. "
        "If the training rows had local times, the hours are wrong: remove the zone"
    )
    return Change(
        trained.name, "zone", bool(trained.zoned), f"Column {quoted(trained.name)} {problem}."
    )


def _is_typed(cells: Cells) -> bool:
    dtype = getattr(cells, "dtype", None)
    if isinstance(cells, pl.Series):
        return dtype in (pl.Date, pl.Datetime)
    return getattr(dtype, "kind", "") == "M"


def _plain_log(cells: pl.Series, date_format: str) -> np.ndarray | None:
    """At once, if every cell of a file's column is a time in the one form that logs have."""
    if cells.dtype != pl.String or not cells.str.contains(PLAIN_MOMENT).all():
        return None
    seconds = parse_dates(cells, date_format)
    return seconds.to_numpy() if seconds.count() == cells.count() else None


def _read_cell(value: Any, date_format: str, markers: Markers) -> float | None:
    if isinstance(value, date | np.datetime64) or hasattr(value, "start_time"):
        return typed_number(value)
    text = cell_text(value)
    if text in MISSING or text in NO_NUMBER or text in markers:
        return nan
    if _SERIAL.fullmatch(text) and "%y" not in date_format:
        return round((float(text) - _SERIAL_1970) * 86_400)
    # 20240131 becomes a float in a column that has missing values.
    seconds = read_date(text.removesuffix(".0") if text[:-2].isdecimal() else text, date_format)
    return seconds if seconds == seconds else None


def _circle(factor: DatePart) -> Lookup:
    """A point on a circle, so that 23:00 is beside midnight. A missing date is its centre."""
    angles = np.linspace(0, 2 * np.pi, factor.size - 1, endpoint=False)
    table = np.vstack([np.column_stack([np.sin(angles), np.cos(angles)]), [0.0, 0.0]])
    return Lookup(factor, (f"{factor.name} sine", f"{factor.name} cosine"), table)
