"""Outside data, checked before a comparison starts and scored by the saved model at its end."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, SkewSVMWarning, counted
from skewsvm.io.read import scan_table
from skewsvm.predictor import Predictor
from skewsvm.results.comparison import Validation
from skewsvm.table_model.evaluation import (
    Evaluation,
    Roles,
    counting_rows,
    evaluate_file,
    evaluate_scores,
)
from skewsvm.table_model.model import TableModel
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.text import listed, match_name, match_names, quoted
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.date_parts import parts_of
from skewsvm.tables.frames import as_features, as_series, has_names
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.table import Table

_NAME = "the validation data"


@dataclass(frozen=True)
class OutsideData:
    name: str
    evaluate: Callable[[Predictor], Evaluation]
    notes: list[str]

    def try_model(self, model: TableModel) -> Validation:
        """How these rows differ from the training rows belongs beside their figures."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SkewSVMWarning)
            # On a copy of the schema, so that the model can still warn its user of these columns.
            evaluation = self.evaluate(replace(model._predictor, schema=copy(model._schema)))
        changes = [str(w.message) for w in caught if issubclass(w.category, SkewSVMWarning)]
        notes = [*self.notes, *evaluation.notes, *changes]
        return {"source": self.name, "notes": notes, **evaluation.account}


def outside_file(path: Path, options: ReadOptions, dataset: Dataset) -> OutsideData:
    if str(path) == "-":
        raise InputError("--validation is read twice, so it must be a file.")
    tables = scan_table(path, options, dataset.origin)
    first = next(iter(tables))
    names = first.frame.columns if first.named and dataset.origin.named else None
    roles, notes = _shared_roles(names or [], dataset, first.name)
    if names is not None and first.matrix is None:
        _check_columns(names, dataset, first.name, dataset.target_name)
        roles = replace(roles, target=match_name(dataset.target_name, names))
        _check_labels(first, roles, dataset)

    def evaluate(model: Predictor) -> Evaluation:
        return evaluate_file(model, path, options, roles, weight_kind=dataset.weight_kind)

    return OutsideData(first.name, evaluate, notes)


def outside_rows(given: tuple[Any, ...], dataset: Dataset) -> OutsideData:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError("validation must be (X, y) or (X, y, sample_weight).")
    X, y, weights = (*given, None)[:3]
    check_indexes(X=X, y=y, sample_weight=weights)
    features: Any = as_features(X)
    names = features.columns if has_names(X) and dataset.origin.named else []
    if names:
        _check_columns(names, dataset, _NAME)
    shared, notes = _shared_roles(names, dataset, _NAME, has_weights=weights is not None)
    columns = [as_series(y).alias("y")]
    if weights is not None or shared.weight:
        values = features[shared.weight] if weights is None else as_series(weights)
        columns.append(values.alias("sample_weight"))
    if wrong := [column for column in columns if len(column) != features.shape[0]]:
        raise InputError(
            f"In validation, X has {features.shape[0]:,} rows, but {wrong[0].name} has "
            f"{len(wrong[0]):,} values."
        )
    roles = Roles("y", "sample_weight" if len(columns) > 1 else None, shared.by and "by")
    columns += [features[shared.by].alias("by")] if shared.by else []
    table = Table(_NAME, pl.DataFrame(columns), np.arange(features.shape[0]), unit="row")
    _check_labels(table, roles, dataset)

    def evaluate(model: Predictor) -> Evaluation:
        evaluation = evaluate_scores(model, table, model.score(X, y), roles, dataset.weight_kind)
        if by := evaluation.account["by"]:
            by["column"] = str(shared.by)
        return evaluation

    return OutsideData(_NAME, evaluate, notes)


def _shared_roles(
    names: list[str], dataset: Dataset, source: str, has_weights: bool = False
) -> tuple[Roles, list[str]]:
    """The training table's columns of weights and of subgroups, where these rows have them too."""
    weight = next(iter(dataset.in_role("weight")), None)
    by = None if dataset.by is None else dataset.by.columns[0]
    roles = Roles(None, *(name and match_name(name, names) for name in (weight, by)))
    notes = []
    if weight and not (roles.weight or has_weights):
        notes.append(f"There is no column {quoted(weight)} in {source}, so its rows count equally.")
    if by and not roles.by:
        notes.append(f"There is no column {quoted(by)} in {source}, so it has no subgroups.")
    return roles, notes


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


def _check_labels(table: Table, roles: Roles, dataset: Dataset) -> None:
    if not table.frame.height:
        raise InputError(f"There are no rows in {table.name}.")
    dataset.target.encode(counting_rows(table, roles, dataset.target)[0].frame[str(roles.target)])
