"""Outside data, checked before a comparison starts and scored by the saved model at its end."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from skewsvm.comparison.settings import Settings
from skewsvm.errors import InputError, counted
from skewsvm.io.read import scan_table
from skewsvm.results.comparison import Account, Validation
from skewsvm.table_model.evaluation import Named, Request, counting_rows, evaluate_rows
from skewsvm.table_model.labelled_rows import FileRows, GivenRows, Roles
from skewsvm.table_model.model import TableModel
from skewsvm.table_model.policy import Policy
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.text import listed, match_name, match_names, quoted
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.date_parts import parts_of
from skewsvm.tables.frames import as_features, as_series, has_names
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.per_row import read_groups, read_subgroups
from skewsvm.tables.table import Table

_NAME = "the validation data"
_WITHOUT = {
    "weight": "its rows count equally",
    "group": "its rows count as independent",
    "amount": "it has no figures of money",
    "by": "it has no such subgroups",
}


@dataclass(frozen=True)
class OutsideData:
    name: str
    rows: FileRows | GivenRows
    request: Request
    notes: list[str]

    def try_model(self, model: TableModel) -> Validation:
        """How these rows differ from the training rows belongs beside their figures."""
        found: Any = evaluate_rows(Named("", model._predictor), self.rows, self.request)
        account = cast(Account, {key: found[key] for key in Account.__annotations__})
        if account["classes"]:
            account["positives"] = min(one["rows"] for one in account["classes"])
        notes = [*self.notes, *found["notes"], *found["changes"]]
        return {"source": self.name, "notes": notes, **account}


def outside_file(
    path: Path, options: ReadOptions, dataset: Dataset, settings: Settings
) -> OutsideData:
    if str(path) == "-":
        raise InputError("--validation is read twice, so it must be a file.")
    tables = scan_table(path, options, dataset.origin)
    first = next(iter(tables))
    names = first.frame.columns if first.named and dataset.origin.named else None
    roles, notes = _shared_roles(names or [], dataset, first.name)
    if names is not None and first.matrix is None:
        _check_columns(names, dataset, first.name, dataset.target_name)
        roles = replace(roles, target=match_name(dataset.target_name, names))
        _check_cells(first, roles, dataset)
    request, more = _request(names or [], dataset, settings, first.name)
    return OutsideData(first.name, FileRows(path, options, roles), request, notes + more)


def outside_rows(given: tuple[Any, ...], dataset: Dataset, settings: Settings) -> OutsideData:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError("validation must be (X, y) or (X, y, sample_weight).")
    X, y, weights = (*given, None)[:3]
    check_indexes(X=X, y=y, sample_weight=weights)
    features: Any = as_features(X)
    names = features.columns if has_names(X) and dataset.origin.named else []
    if names:
        _check_columns(names, dataset, _NAME)
    for name, values in {"y": y, "sample_weight": weights}.items():
        if values is not None and (count := len(as_series(values))) != features.shape[0]:
            raise InputError(
                f"In validation, X has {features.shape[0]:,} rows, but {name} has {count:,} values."
            )
    shared, notes = _shared_roles(names, dataset, _NAME, has_weights=weights is not None)
    weight = shared.weight if weights is None else weights
    others: Any = {"group": shared.group, "amount": shared.amount, "by": list(shared.by)}
    rows = GivenRows.of(_NAME, X, y, weight=weight, **others)
    _check_cells(rows.table, rows.roles, dataset)
    request, more = _request(names, dataset, settings, _NAME)
    return OutsideData(_NAME, rows, request, notes + more)


def _request(
    names: list[str], dataset: Dataset, settings: Settings, source: str
) -> tuple[Request, list[str]]:
    """The comparison's capacity, unless that is by period and these rows have no time."""
    policy, notes = Policy(), []
    if settings.top is not None:
        time = dataset.timeline.time or ""
        needed = [*parts_of(time, dataset.origin.names).values()] or [time]
        if settings.per is None or len(match_names(needed, names)) == len(needed):
            policy = Policy(top=settings.top, per=settings.per)
        else:
            notes.append(f"There is no column {quoted(time)} in {source}, so it has no top rows.")
    return Request(policy, dataset.weight_kind, beside_held_out=True), notes


def _shared_roles(
    names: list[str], dataset: Dataset, source: str, has_weights: bool = False
) -> tuple[Roles, list[str]]:
    """The training table's columns with a role, where these rows have them too."""
    wanted = {
        "weight": [] if has_weights else dataset.in_role("weight"),
        "group": dataset.in_role("group"),
        "amount": [] if dataset.amounts is None else [dataset.amounts.name],
        "by": [] if dataset.by is None else dataset.by.columns,
    }
    found = {role: match_names(own, names) for role, own in wanted.items()}
    notes = [
        f"There is no column {quoted(name)} in {source}, so {_WITHOUT[role]}."
        for role, own in wanted.items()
        for name in own
        if name not in found[role]
    ]
    by = tuple(found.pop("by").values())
    return Roles(by=by, **{role: n for role, own in found.items() for n in own.values()}), notes


def _check_columns(names: list[str], dataset: Dataset, source: str, *more: str) -> None:
    needed = [*getattr(dataset.features, "columns", ()), *more]
    needed += [] if dataset.log is None else dataset.log.table.columns
    needed = [n for n in needed if dataset.log or n != dataset.timeline.time]
    parts = parts_of(dataset.timeline.time or "", dataset.origin.names)
    if parts and dataset.timeline.time in needed:
        needed = [
            n for n in dict.fromkeys([*needed, *parts.values()]) if n != dataset.timeline.time
        ]
    found = match_names(needed, names)
    if absent := [name for name in needed if name not in found]:
        raise InputError(
            f"{counted(len(absent), 'column')} of the training table cannot be found in {source}: "
            f"{listed(absent, 20)}."
        )


def _check_cells(table: Table, roles: Roles, dataset: Dataset) -> None:
    if not table.frame.height:
        raise InputError(f"There are no rows in {table.name}.")
    counting = counting_rows(table, roles, dataset.target)[0]
    dataset.target.encode(counting.frame[str(roles.target)])
    if roles.group is not None:
        read_groups(counting, roles.group)
    Policy(amount=roles.amount).amounts(table)
    known = {column.name: column.date_format for column in dataset.columns}
    read_subgroups([table.plain(name) for name in roles.by], table.options.date_format, known)
