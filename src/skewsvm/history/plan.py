"""Which history columns are made, what each is called, and how to say its value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np

from skewsvm.core.forms import Record, require
from skewsvm.history.events import Events, format_number, format_span
from skewsvm.tables.cells.delays import UNITS

WHOLE_TABLE = -1
#: Rates are made for this many classes at most.
MAX_CLASSES = 4
#: Pairs of an entity column and a number that are followed at most; each gives up to four columns.
MAX_FOLLOWED = 64
#: A rate counts this many more rows that are not rare, so that 3 of 3 is above 1 of 1.
PRIOR_ROWS = 0.5

OF_LABELS = ("rate", "rate in time", "class gap", "streak")
OF_NUMBERS = ("mean", "difference", "ratio")
#: In the order that the compiled loop numbers them.
KINDS = ("gap", "count", *OF_LABELS, *OF_NUMBERS)

#: The whole table has one past only, which must be this many horizons long to learn from.
_WHOLE_TABLE_HORIZONS = 25
_RATE_ROWS = (1, 3, 10, 30, 100, 300, 1000)
_ROUND_SPANS = [
    *(1, 2, 5, 15, 30),
    *(UNITS["m"] * count for count in (1, 2, 5, 15, 30)),
    *(UNITS["h"] * count for count in (1, 2, 4, 12)),
    *(UNITS["d"] * count for count in (1, 2, 4, 7, 14, 30, 60, 120, 365, 730, 1825, 3650)),
]


#: The gaps between an entity's times, and how many rows the entity of a typical row has.
Pace = tuple[np.ndarray, float]


@dataclass(frozen=True)
class HistoryColumn:
    """One figure about the earlier rows of a row's entity.

    In a "count" and a "rate in time", a row's weight falls by a factor of e with each `horizon` of
    time. In a "rate" and in the kinds about numbers, `horizon` counts rows: each takes
    1 / `horizon` of the weight from those before it, and rows of one time share their weight
    equally. A "streak" is the time since the first of the latest known rows that are all of the
    class, or else 0.
    """

    kind: str
    entity: int  # its position among the entity columns, or WHOLE_TABLE
    source: int = 0  # the position of its number, or of its class among the rare ones
    horizon: float = 1.0

    def __post_init__(self) -> None:
        require(self.kind in KINDS, "a history column is of an unknown kind")
        is_long_enough = self.horizon > 0 if self.fades_in_time else self.horizon >= 1
        require(is_long_enough and self.horizon < math.inf, "a horizon is out of range")

    @property
    def fades_in_time(self) -> bool:
        return self.kind in ("count", "rate in time")


@dataclass(frozen=True)
class HistoryPlan(Record):
    """The history columns of a table, and all that is needed to make them."""

    columns: tuple[HistoryColumn, ...]
    entity_names: tuple[str, ...]
    number_names: tuple[str, ...]
    #: Each number is rounded to a multiple of its quantum, a power of two. A sum over the rows of
    #: one time is then exact, and so the same in any order.
    quanta: tuple[float, ...]
    class_codes: tuple[int, ...]
    class_names: tuple[str, ...]
    delay: float | None
    is_dated: bool
    #: A longer time without rows suggests that some are missing.
    long_hole: float

    def __post_init__(self) -> None:
        require(len(self.quanta) == len(self.number_names), "each number needs a quantum")
        require(all(0 < quantum < math.inf for quantum in self.quanta), "a quantum is out of range")
        require(len(self.class_codes) == len(self.class_names), "each class needs a name")
        require(all(0 <= code < 2**31 for code in self.class_codes), "a class code is out of range")
        require(self.delay is None or 0 <= self.delay < math.inf, "the label delay is out of range")
        require(self.delay is not None or not self.uses_labels, "rates need a label delay")
        for column in self.columns:
            require(WHOLE_TABLE <= column.entity < len(self.entity_names), "an entity is unknown")
            names = self.class_names if column.kind in OF_LABELS else self.number_names
            sources = len(names) if column.kind in OF_LABELS + OF_NUMBERS else 1
            require(0 <= column.source < sources, "a history column has no source")

    @property
    def uses_labels(self) -> bool:
        return any(column.kind in OF_LABELS for column in self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self._subject(c)}: {self._figure(c)}" for c in self.columns)

    @property
    def units(self) -> dict[str, str | None]:
        """By name, what each column's values are in, where that is known."""
        spans = dict.fromkeys(("gap", "class gap", "streak"), "seconds" if self.is_dated else None)
        of_kind = {"rate": "share", "rate in time": "share", **spans}
        return {n: of_kind.get(c.kind) for n, c in zip(self.names, self.columns, strict=True)}

    def keep(self, mask: Any) -> "HistoryPlan":
        """The plan of these columns alone. It takes the same events, and gives the same values."""
        return replace(self, columns=tuple(compress(self.columns, mask)))

    def sources(self, position: int) -> tuple[str, ...]:
        """The table's columns that a history column reads, besides the time and the label."""
        column = self.columns[position]
        entity = () if column.entity == WHOLE_TABLE else (self.entity_names[column.entity],)
        return entity + ((self.number_names[column.source],) if column.kind in OF_NUMBERS else ())

    def describe(self, position: int, value: float) -> str:
        """A column's value in plain words. Weights fade, so a window has no sharp end."""
        column = self.columns[position]
        words = self._absence(column) if math.isnan(value) else self._words(column, value)
        return f"{self._subject(column)}: {words}"

    def _subject(self, column: HistoryColumn) -> str:
        return "whole table" if column.entity == WHOLE_TABLE else self.entity_names[column.entity]

    def _source(self, column: HistoryColumn) -> str:
        if column.kind in OF_LABELS:
            return self.class_names[column.source]
        return self.number_names[column.source] if column.kind in OF_NUMBERS else ""

    def _span(self, span: float) -> str:
        return format_span(span, self.is_dated)

    def _window(self, column: HistoryColumn) -> str:
        if column.fades_in_time:
            return f"last {self._span(column.horizon)}"
        row = "known row" if column.kind == "rate" else "row"
        return f"last {row}" if column.horizon == 1 else f"last {column.horizon:.0f} {row}s"

    def _figure(self, column: HistoryColumn) -> str:
        name, window = self._source(column), self._window(column)
        past = window if column.horizon == 1 else f"mean of {window}"
        return {
            "gap": "time since last row",
            "count": f"rows in {window}",
            "class gap": f"time since last {name} row",
            "streak": f"{name} streak",
            "mean": f"mean {name} of {window}",
            "difference": f"{name} minus {past}",
            "ratio": f"{name} over {past}",
        }.get(column.kind, f"{name} rate in {window}")

    def _words(self, column: HistoryColumn, value: float) -> str:
        name, window, span = self._source(column), self._window(column), self._span(value)
        past = "its last value" if column.horizon == 1 else "its recent mean"
        match column.kind:
            case "gap":
                return f"{span} since its last row"
            case "count":
                return f"about {value:,.1f} rows in the {window} or so"
            case "rate" if column.horizon == 1:
                share = f"{value * (1 + PRIOR_ROWS):.0%}"
                told = {"0%": "row was not", "100%": "row was"}.get(share, f"rows were {share}")
                return f"its last known {told} {name}"
            case "rate" | "rate in time":
                rows = f"known rows in the {window}" if column.fades_in_time else window
                return f"about {value:.0%} of its {rows} or so were {name}"
            case "class gap":
                return f"{span} since its last known {name} row"
            case "streak" if value:
                return f"every known row of the last {span} was {name}"
            case "streak":
                return f"no streak of {name} rows"
            case "mean":
                return f"{name} averaged {format_number(value)} in its {window} or so"
            case "ratio":
                return f"{name} is {format_number(value)} times {past}"
        return f"{name} is {format_number(abs(value))} {'below' if value < 0 else 'above'} {past}"

    def _absence(self, column: HistoryColumn) -> str:
        name = self._source(column)
        if column.kind in OF_LABELS:
            return f"no known {name} row" if column.kind == "class gap" else "no label known yet"
        if column.kind in OF_NUMBERS:
            return f"no earlier {name}" if column.kind == "mean" else f"no {name} to compare"
        return "no earlier row"


def plan_history(
    events: Events,
    entity_names: Sequence[str],
    number_names: Sequence[str],
    rare_classes: Mapping[int, str],
    delay: float | None,
    is_dated: bool,
    paces: Sequence[Pace] | None = None,
) -> HistoryPlan:
    """Every column worth trying, at horizons that suit the pace of these rows. No label is read.

    `rare_classes` maps class codes to the word for each, the most wanted first. If `events` are
    only a sample, they cannot show each entity column's pace, and `paces` give it.
    """
    events = events.take(np.argsort(events.times, kind="stable"))
    classes = {} if delay is None else dict(islice(rare_classes.items(), MAX_CLASSES))
    pauses = np.diff(events.times)
    duration = float(events.times[-1] - events.times[0]) if len(events) else 0.0
    numbers = [np.sort(column[np.isfinite(column)]) for column in events.numbers.T]
    comparisons = {j: kind for j, values in enumerate(numbers) if (kind := _comparison(values))}

    columns: list[HistoryColumn] = []
    followed = 0
    paces = paces or [pace_of(events.times, entity.codes) for entity in events.entities]
    whole = pace_of(events.times, np.zeros(len(events), int))
    for entity, (gaps, length) in [*enumerate(paces), (WHOLE_TABLE, whole)]:
        if not len(gaps):
            continue
        horizons = _horizons(gaps, duration, is_dated, entity == WHOLE_TABLE)
        columns += _about_rows(entity, horizons, length, len(classes))
        for j, comparison in islice(comparisons.items(), MAX_FOLLOWED - followed):
            columns += _about_number(entity, j, comparison)
            followed += 1
    return HistoryPlan(
        tuple(columns),
        tuple(entity_names),
        tuple(number_names),
        tuple(map(_quantum, numbers)),
        tuple(map(int, classes)),
        tuple(classes.values()),
        delay,
        is_dated,
        long_hole=max(2 * float(pauses.max(initial=0)), duration / 100),
    )


def pace_of(times: np.ndarray, codes: np.ndarray) -> Pace:
    order = np.lexsort((times, codes))
    order = order[codes[order] >= 0]
    gaps = np.diff(times[order])[np.diff(codes[order]) == 0]
    sizes = np.unique_counts(codes[order]).counts.astype(float)
    return gaps[gaps > 0], sizes @ sizes / max(len(order), 1)


def _horizons(gaps: np.ndarray, duration: float, is_dated: bool, is_whole: bool) -> list[float]:
    """Multiples of the mean gap, with a short one where rows come in bursts."""
    mean, short = gaps.mean(), np.quantile(gaps, 0.25)
    spans = [mean * 4**power for power in (range(1, 7) if is_whole else range(5))]
    # A longer horizon would mostly tell how far into the training rows a row is.
    longest = duration / (_WHOLE_TABLE_HORIZONS if is_whole else 4)
    spans = [span for span in spans if span <= longest] or [mean]
    if short < mean / 8 and not is_whole:
        spans.append(short)
    return sorted({_rounded(span, is_dated) for span in spans})


def _rounded(span: float, is_dated: bool) -> float:
    spans: Sequence[float] = _ROUND_SPANS
    if not (is_dated and spans[0] <= span <= spans[-1]):
        spans = [float(f"{digit}e{math.floor(math.log10(span))}") for digit in (1, 2, 5, 10)]
    return float(min(spans, key=lambda rounded: abs(math.log(rounded / span))))


def _about_rows(
    entity: int, horizons: list[float], length: float, classes: int
) -> Iterator[HistoryColumn]:
    yield HistoryColumn("gap", entity)
    yield from (HistoryColumn("count", entity, horizon=horizon) for horizon in horizons)
    for source in range(classes):
        for rows in _RATE_ROWS:
            if rows <= max(
                1, length / _WHOLE_TABLE_HORIZONS if entity == WHOLE_TABLE else 3 * length
            ):
                yield HistoryColumn("rate", entity, source, float(rows))
        yield from (HistoryColumn("rate in time", entity, source, span) for span in horizons)
        if entity != WHOLE_TABLE:
            yield from (HistoryColumn(kind, entity, source) for kind in ("class gap", "streak"))


def _about_number(entity: int, source: int, comparison: str) -> Iterator[HistoryColumn]:
    if entity == WHOLE_TABLE:
        # Its mean alone would be the same for all rows of a time, and mostly mark the time.
        yield HistoryColumn(comparison, entity, source, 30.0)
        return
    yield from (HistoryColumn("mean", entity, source, rows) for rows in (3.0, 10.0))
    yield from (HistoryColumn(comparison, entity, source, rows) for rows in (1.0, 100.0))


def _comparison(ordered: np.ndarray) -> str | None:
    """A ratio for skewed amounts, a difference for other numbers, and nothing for flags."""
    if np.count_nonzero(np.diff(ordered)) < 2:
        return None
    low, middle, high = np.quantile(ordered, [0.05, 0.5, 0.95])
    is_amount = ordered[0] >= 0 and 0 < low < high / 4 and high - middle > 1.5 * (middle - low)
    return "ratio" if is_amount else "difference"


def _quantum(values: np.ndarray) -> float:
    """28 bits below the size of the large values, which is finer than float32."""
    sizes = np.abs(values[values != 0])
    size = np.quantile(sizes, 0.99, method="higher") if len(sizes) else 1.0
    return math.ldexp(1.0, max(math.frexp(size)[1] - 28, -1000))
