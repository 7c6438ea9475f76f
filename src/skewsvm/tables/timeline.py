"""The time and the entities of a training table's rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, option
from skewsvm.tables.cells.dates import find_date_format, parse_times
from skewsvm.tables.cells.delays import parse_delay
from skewsvm.tables.cells.text import is_nested, listed, quoted, value_keys
from skewsvm.tables.columns import Column, Reading
from skewsvm.tables.date_parts import ANY_YEAR, parts_of, refuse_bad_parts
from skewsvm.tables.kinds import ENTITY, NUMBER, TIME
from skewsvm.tables.parsed import ParsedTable
from skewsvm.tables.reading import parse_features
from skewsvm.tables.table import Table

#: An entity column of more levels is no category: rates of single entities mislead beside history.
_MOST_ENTITY_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Log:
    """Every row of a table of events in time order, those without a label too.

    `table` has the time, the entities and the features. `labelled` are the positions of the data
    set's own rows, and `rows` has each row's position in the input.
    """

    table: ParsedTable
    entities: tuple[str, ...]
    labelled: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Timeline:
    """What the user says of time. The columns are named as the table names them."""

    time: str | None = None
    entities: tuple[str, ...] = ()
    label_delay: Any = None
    time_is_feature: bool = True
    has_year: bool = True

    @property
    def has_history(self) -> bool:
        return bool(self.entities) or self.label_delay is not None

    def is_among(self, columns: tuple[str, ...]) -> bool:
        """Whether the time is one of these columns, or is joined from them."""
        return self.time is not None and (
            self.time in columns or bool(parts_of(self.time, columns))
        )

    def check(self, table: Table, roles: dict[str, str], given_columns: tuple[str, ...]) -> None:
        if not self.has_history:
            return
        asked = option("entity" if self.entities else "label-delay").rstrip("=")
        if not self.is_among(given_columns) or table.matrix is not None:
            raise InputError(
                f"{asked} needs a column that holds each row's time; name it with {option('time')}."
            )
        if taken := [name for name in self.entities if roles.get(name) in ("target", "time")]:
            raise InputError(
                f"Column {listed(taken)} is the {roles[taken[0]]}, so it is no entity."
            )

    def in_order(self, table: Table) -> Table:
        """Rows of one time are sorted by their cells, so the file's order decides nothing."""
        if self.time is None:
            return table
        refuse_bad_parts(table, self.time)
        keys = [
            pl.Series(parse_times(table, self.time)),
            *(c for c in table.frame if not is_nested(c)),
        ]
        frame = pl.DataFrame(
            {
                str(j): c.cast(pl.String) if c.dtype in (pl.Categorical, pl.Null) else c
                for j, c in enumerate(keys)
            }
        )
        order = frame.with_row_index("row").sort(frame.columns, maintain_order=True)["row"]
        return table.take(order.to_numpy())

    def time_column(self, table: Table) -> Column | None:
        """How later times are read: as dates, or else as numbers."""
        if self.time is None:
            return None
        values, given = table.plain(self.time), table.options.date_format
        # Spans of time need the true dates, and not only their order.
        form = find_date_format(values, given, for_order=not self.has_history)
        return Column(self.time, TIME.name if form else NUMBER.name, 0, "", "", form or "")

    def delay(self, time: Column | None) -> float | None:
        if time is None or self.label_delay is None:
            return None
        return parse_delay(self.label_delay, is_dated=bool(time.date_format))

    def with_features(self, table: Table, readings: list[Reading]) -> list[Reading]:
        """`readings` again, with what the time and the entities add as features."""
        found = {reading.column.name: reading for reading in readings}
        if self.time is not None and self.time_is_feature:
            dates = TIME.recognise(table, table.frame[self.time], forced=False)
            if dates is not None and dates.values is not None:
                action = f"orders the rows in every split; {dates.column.action}"
                found[self.time] = replace(dates, column=replace(dates.column, action=action))
        for name in self.entities:
            found[name] = _read_entity(table, name, found[name].column.kind == ENTITY.name)
        return list(found.values())

    def log(
        self,
        table: Table,
        readings: list[Reading],
        time: Column,
        labelled: Table,
        lines: np.ndarray,
    ) -> Log:
        """`table` is in time order. `lines` are those of the input, in its own order."""
        columns = {r.column.name: (r.column, r.values) for r in readings if r.values is not None}
        columns |= {n: (Column(n, ENTITY.name, 0, ""), table.frame[n]) for n in self.entities}
        columns.setdefault(time.name, (time, pl.Series(time.name, parse_times(table, time.name))))
        choices, values = zip(*columns.values(), strict=True)
        kept = np.flatnonzero(np.isin(table.lines, labelled.lines))
        return Log(
            parse_features(values, choices), self.entities, kept, lines.searchsorted(table.lines)
        )

    def notes(self) -> list[str]:
        notes = [
            f"The time has no year, so all rows are taken to be of one, from January on. Where a "
            f"year must be written, it is {ANY_YEAR}."
        ] * (not self.has_year)
        if not self.entities or self.label_delay is not None:
            return notes
        return [
            *notes,
            "Past labels are not used in the history. To use them, say how long after its row a "
            f"label is known, as in {option('label-delay', repr('7d'))}.",
        ]


def _read_entity(table: Table, name: str, may_be_feature: bool) -> Reading:
    values = table.plain(name)
    keys = value_keys(values)
    if not keys.count():
        raise InputError(f"The entity column {quoted(name)} is empty in every row.")
    levels = keys.drop_nulls().n_unique()
    is_feature = may_be_feature and 1 < levels <= min(_MOST_ENTITY_LEVELS, len(keys) / 2)
    action = f"the history of its {levels:,} values" + ", and a category" * is_feature
    summary = listed(values.drop_nulls().unique(maintain_order=True).head(3)) + ", ..." * (
        levels > 3
    )
    column = Column(name, ENTITY.name, keys.null_count(), action, summary)
    return Reading(column, values if is_feature else None)
