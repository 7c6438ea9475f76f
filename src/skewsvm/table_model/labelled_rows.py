"""Rows with labels, from a file or from Python, as any model scores them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from skewsvm.errors import InputError
from skewsvm.predictor import Predictor, Scored
from skewsvm.table_model.predictions import score_file
from skewsvm.table_model.timing import is_since, time_columns
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.text import distinct_names, match_names, quoted
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.per_row import column_or_values, per_row, subgroup_columns
from skewsvm.tables.reading import find_columns, option_name, table_of
from skewsvm.tables.schema import LaterTable
from skewsvm.tables.table import Table, join_batches


@dataclass(frozen=True)
class Roles:
    """The columns that hold the labels, weights, groups, amounts and subgroups."""

    target: str | None = None
    weight: str | None = None
    group: str | None = None
    amount: str | None = None
    by: tuple[str, ...] = ()

    @property
    def _single(self) -> dict[str, str]:
        return {role: name for role, name in vars(self).items() if isinstance(name, str)}

    @property
    def columns(self) -> list[str]:
        return [*self._single.values(), *self.by]

    def found_in(self, table: Table) -> "Roles":
        """The table's own names for them."""
        found = {role: table.find_column(n, option_name(role)) for role, n in self._single.items()}
        return Roles(**found, by=tuple(dict.fromkeys(find_columns(table, list(self.by), "by"))))


class ScoredRows(NamedTuple):
    """`table` has a row for each score, with the columns of `roles`, the time and the entities."""

    table: Table
    roles: Roles
    scored: Scored
    later: LaterTable


def entity_columns(model: Predictor, table: Table) -> list[str]:
    return list(match_names(model.entities, table.frame.columns).values())


@dataclass(frozen=True)
class FileRows:
    source: str | Path
    options: ReadOptions
    roles: Roles

    def scored_by(self, model: Predictor) -> ScoredRows:
        later, batches, parts = LaterTable(model.schema), [], []
        for table, scored in score_file(model, later, self.source, self.options):
            target = self.roles.target or _default_target(table, model)
            roles = replace(self.roles, target=target).found_in(table)
            names = [*roles.columns, *time_columns(model, table), *entity_columns(model, table)]
            needed = table.frame[list(dict.fromkeys(names))]
            kept: Any = {"unit": table.unit, "options": table.options, "notes": table.notes[1:]}
            batches.append(Table(table.name, needed, table.lines, files=table.files, **kept))
            parts.append(scored)
        return ScoredRows(join_batches(batches), roles, Scored.join(parts), later)


@dataclass(frozen=True)
class GivenRows:
    X: Any
    y: Any
    table: Table
    roles: Roles

    @classmethod
    def of(
        cls,
        name: str,
        X: Any,
        y: Any,
        *,
        weight: Any = None,
        group: Any = None,
        amount: Any = None,
        by: Any = None,
    ) -> "GivenRows":
        """All but the labels may name columns of `X`, or hold a value for each row."""
        check_indexes(X=X, y=y, sample_weight=weight, groups=group, amount=amount)
        table = replace(table_of(X), name=name, matrix=None)
        columns = {column.name: column for column in table.frame}

        def added(values: pl.Series) -> str:
            if values.name in columns and not values.equals(columns[values.name]):
                values = values.alias(distinct_names([*columns, values.name])[-1])
            columns[values.name] = values
            return values.name

        given = {"weight": weight, "group": group, "amount": amount}
        roles = Roles(
            added(per_row(y, "target", len(table.lines))),
            **{k: added(column_or_values(table, v, k)) for k, v in given.items() if v is not None},
            by=tuple(dict.fromkeys(map(added, subgroup_columns(table, by, X)))),
        )
        return cls(X, y, replace(table, frame=pl.DataFrame(columns)), roles)

    def scored_by(self, model: Predictor) -> ScoredRows:
        later, wanted = LaterTable(model.schema), is_since(model, self.table)
        scored = model.score_parsed(model.take(later, self.X, self.y))
        return ScoredRows(self.table.take(wanted), self.roles, scored.take(wanted), later)


def _default_target(table: Table, model: Predictor) -> str:
    if table.default_target is None:
        raise InputError(
            f"{table.name} lacks the column of labels, {quoted(model.target.name)}. Give --target "
            "if it has another name; to score rows without labels, use `skewsvm predict`."
        )
    return table.default_target
