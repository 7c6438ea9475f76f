"""What the user says of a training table: the roles, kinds and directions of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.text import (
    distinct_names,
    quoted,
)
from skewsvm.tables.date_parts import time_name, with_joined_time
from skewsvm.tables.directions import (
    Constraints,
    Direction,
    find_directions,
    flagged_directions,
    refuse_sparse,
)
from skewsvm.tables.kinds.base import Kind
from skewsvm.tables.options import Origin
from skewsvm.tables.per_row import (
    column_or_values,
    per_row,
    subgroup_columns,
)
from skewsvm.tables.reading import (
    ColumnNames,
    asked_kinds,
    clash,
    find_columns,
    option_name,
    table_of,
)
from skewsvm.tables.table import Table, join_batches, join_columns
from skewsvm.tables.timeline import Timeline


class Asked(NamedTuple):
    """What the user says of a table, under the table's own names for its columns."""

    roles: dict[str, str]
    kinds: dict[str, Kind]
    directions: dict[str, Direction]
    timeline: Timeline
    positive: Any
    dropped: Sequence[Any]  # classes
    weight_kind: str
    typed: bool  # whether the labels come from Python, and keep their types

    @property
    def target(self) -> str:
        return str(self.column("target"))

    def column(self, role: str) -> str | None:
        return next((name for name, own in self.roles.items() if own == role), None)


@dataclass(frozen=True)
class TrainingTable:
    """A table, or some of its rows, with what the user says of it.

    `rows` are their positions in the input. `origin` is given if `table` has columns that the input
    lacked.
    """

    table: Table
    asked: Asked
    origin: Origin | None
    by: list[pl.Series]
    amounts: pl.Series | None
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> "TrainingTable":
        """The rows at these positions."""
        by = [column.gather(rows) for column in self.by]
        amounts = None if self.amounts is None else self.amounts.gather(rows)
        table = self.table.take(rows)
        return replace(self, table=table, by=by, amounts=amounts, rows=self.rows[rows])

    def compact(self) -> "TrainingTable":
        """To be held for long. Rows that were taken still share all the text of their batch."""

        def own(values: pl.Series) -> pl.Series:
            return values + "" if values.dtype == pl.String else values

        frame = pl.DataFrame(list(map(own, self.table.frame)))
        table = replace(self.table, frame=frame, written=None)
        amounts = None if self.amounts is None else own(self.amounts)
        return replace(self, table=table, by=list(map(own, self.by)), amounts=amounts)


def join_training(parts: Sequence[TrainingTable]) -> TrainingTable:
    amounts = [part.amounts for part in parts if part.amounts is not None]
    return replace(
        parts[0],
        table=join_batches([part.table for part in parts]),
        by=list(map(join_columns, zip(*(part.by for part in parts), strict=True))),
        amounts=join_columns(amounts) if amounts else None,
        rows=np.concatenate([part.rows for part in parts]),
    )


def file_roles(
    table: Table,
    *,
    target: str | int | None = None,
    positive: Any = None,
    group: str | int | None = None,
    time: str | int | None = None,
    weight: str | int | None = None,
    by: ColumnNames = None,
    amount: str | None = None,
    drop: ColumnNames = None,
    free_text: ColumnNames = None,
    drop_class: Sequence[Any] = (),
    entity: ColumnNames = None,
    label_delay: Any = None,
    increasing: ColumnNames = None,
    decreasing: ColumnNames = None,
    weight_kind: str = "auto",
) -> TrainingTable:
    """Give a file's columns their roles."""
    own = table
    table, time, parts = with_joined_time(table, time)
    roles = _roles(table, {"target": target, "group": group, "time": time, "weight": weight}, drop)
    timeline = _timeline(table, roles, entity, label_delay, drop, parts)
    if target is None:
        roles[_default_target(table, roles)] = "target"
    kinds = asked_kinds(table, table.options.number, table.options.text, free_text)
    roles = dict.fromkeys(table.aside - kinds.keys(), "aside") | roles
    subgroups = [table.plain(name) for name in dict.fromkeys(find_columns(table, by, "by"))]
    if increasing or decreasing:
        refuse_sparse(table)
    directions = flagged_directions(
        find_columns(table, increasing, "increasing"), find_columns(table, decreasing, "decreasing")
    )
    origin = own.origin() if parts else None
    asked = Asked(roles, kinds, directions, timeline, positive, drop_class, weight_kind, False)
    return _training_table(table, asked, origin, subgroups, amount)


def array_roles(
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    amount: Any = None,
    categories: ColumnNames = None,
    numbers: ColumnNames = None,
    free_text: ColumnNames = None,
    drop: ColumnNames = None,
    drop_classes: Any = None,
    entities: ColumnNames = None,
    label_delay: Any = None,
    monotonic_cst: Constraints = None,
    weight_kind: str = "auto",
) -> TrainingTable:
    """The same for an array, a frame or a sparse matrix.

    `groups`, `times`, `sample_weight`, `by` and `amount` hold a value for each row, or name a
    column of `X`.
    """
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    check_indexes(X=X, y=y, groups=groups, times=times, sample_weight=sample_weight, amount=amount)
    table = table_of(X)
    frame, rows = table.frame, len(table.lines)
    kinds = asked_kinds(table, numbers, categories, free_text)
    directions = find_directions(table, monotonic_cst, X)
    if isinstance(times, list | tuple) and 0 < len(times) < rows and all(t in frame for t in times):
        times = time_name(times)
    table, times, parts = with_joined_time(table, times)
    given = {"group": groups, "time": times, "weight": sample_weight}
    roles = _roles(table, {role: v for role, v in given.items() if isinstance(v, str)}, drop)
    for role, values in {"target": y, **given}.items():
        if values is not None and role not in roles.values():
            series = per_row(values, role, rows)
            if role == "target" and series.name in frame and series.equals(frame[series.name]):
                raise InputError(f"X holds the target {quoted(series.name)}; drop it from X.")
            name = distinct_names([*table.frame.columns, series.name])[-1]
            roles[name] = role
            table = replace(table, frame=pl.DataFrame([*table.frame, series.alias(name)]))
    subgroups = subgroup_columns(table, by, X)
    origin = Origin(tuple(frame.columns), table.named)
    timeline = _timeline(table, roles, entities, label_delay, drop, parts)
    if not isinstance(times, str):  # Later rows cannot bring a time that is no column.
        timeline = replace(timeline, time_is_feature=False)
    dropped = () if drop_classes is None else np.ravel(drop_classes).tolist()
    asked = Asked(roles, kinds, directions, timeline, positive, dropped, weight_kind, True)
    return _training_table(table, asked, origin, subgroups, amount)


def _training_table(
    table: Table, asked: Asked, origin: Origin | None, by: list[pl.Series], amount: Any
) -> TrainingTable:
    amounts = None if amount is None else column_or_values(table, amount, "amount")
    return TrainingTable(table, asked, origin, by, amounts, np.arange(len(table.lines)))


def _roles(table: Table, asked: dict[str, Any], drop: ColumnNames) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, given in asked.items():
        if given is not None:
            name = table.find_column(given, option_name(role))
            if roles.setdefault(name, role) != role:
                raise clash(name, roles[name], role)
    for name in find_columns(table, drop, "drop"):
        if roles.setdefault(name, "dropped") == "target":
            raise clash(name, "target", "drop")
    return roles


def _timeline(
    table: Table,
    roles: dict[str, str],
    entities: ColumnNames,
    label_delay: Any,
    drop: ColumnNames,
    parts: dict[str, str],
) -> Timeline:
    """Entities, and the `parts` of the time, get their roles in `roles` if they have no other.

    Dates without a year have no weekday, so there the parts are the features instead.
    """
    time = next((name for name, role in roles.items() if role == "time"), None)
    names = tuple(dict.fromkeys(find_columns(table, entities, "entity")))
    for name in names:
        roles.setdefault(name, "entity")
    has_year, dropped = not parts or "year" in parts, find_columns(table, drop, "drop")
    for name in parts.values():
        if roles.get(name) == "target":
            raise clash(name, "target", "time")
        if has_year:
            roles.setdefault(name, "time part")
    is_feature = has_year and {time, *parts.values()}.isdisjoint(dropped)
    return Timeline(time, names, label_delay, is_feature, has_year)


def _default_target(table: Table, roles: dict[str, str]) -> str:
    free = [name for name in table.frame.columns if name not in roles]
    if not free:
        raise InputError(f"No column of {table.name} is left to be the target.")
    return table.default_target if table.default_target in free else free[-1]
