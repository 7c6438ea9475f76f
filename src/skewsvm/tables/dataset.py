"""A table with its roles settled: features, labels, and perhaps groups and times."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError, SkewSVMWarning, counted, option
from skewsvm.model_selection.samples import Samples, take_rows
from skewsvm.model_selection.splits import class_codes
from skewsvm.tables import limits
from skewsvm.tables.cells.dates import parse_times
from skewsvm.tables.cells.text import (
    is_nested,
    other_spellings,
    quoted,
    value_keys,
)
from skewsvm.tables.census import Census
from skewsvm.tables.columns import Column
from skewsvm.tables.date_parts import parts_of
from skewsvm.tables.directions import (
    declare,
    too_many_classes,
)
from skewsvm.tables.frames import Features
from skewsvm.tables.kinds import NUMBER, kind_of
from skewsvm.tables.kinds.base import Kind
from skewsvm.tables.labelled import (
    check_class_weights,
    labelled_rows,
    other_target,
    weighted_rows,
    without_classes,
)
from skewsvm.tables.labels import Target, find_target
from skewsvm.tables.options import Origin
from skewsvm.tables.per_row import (
    amount_notes,
    read_amounts,
    read_groups,
    read_subgroups,
)
from skewsvm.tables.reading import (
    few_notes,
    option_name,
    parse_features,
    read_columns,
)
from skewsvm.tables.roles import TrainingTable, array_roles, file_roles
from skewsvm.tables.table import Table
from skewsvm.tables.timeline import Log, Timeline
from skewsvm.tables.totals import without_totals
from skewsvm.tables.weights import cases_of, check_weight_kind


@dataclass(frozen=True)
class Dataset:
    """Rows with labels. Each feature is a column of floats, strings or dates.

    Rows that have a time are in its order. `rows` holds each one's position in the input, from 0.
    `by` names each row's subgroups, and `amounts` has what it puts at stake. If the weights
    `are_counts`, each case is a row here.

    If the rows are a sample, `census` counts the whole table, and each row stands for its entry of
    `frequencies`, which is a factor of its weight. A row `is_testable` unless the model that
    steered the sampling may have learnt from it.
    """

    name: str
    features: Features
    labels: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    weights: np.ndarray | None
    by: pl.DataFrame | None
    rows: np.ndarray
    target: Target
    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    asked: dict[str, Kind]  # the kinds that the user gave
    timeline: Timeline
    time: Column | None  # with a `date_format` if `times` are seconds since 1970
    label_delay: float | None  # in the units of `times`
    log: Log | None  # if the rows have a history
    weight_kind: str = "auto"  # as the user gave it
    are_counts: bool = False
    amounts: pl.Series | None = None
    max_rows: int | None = None  # as the user gave it
    census: Census | None = None
    frequencies: np.ndarray | None = None
    is_testable: np.ndarray | None = None
    streamed_history: Any = None
    history: Any = None  # the `HistoryEncoder` whose columns are among the features

    def asked_as(self, kind: Kind) -> list[str] | None:
        return [name for name, asked in self.asked.items() if asked is kind] or None

    def in_role(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.kind == role]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Of the features; a sparse matrix has none."""
        names = set(getattr(self.features, "columns", ()))
        return {c.name: kind_of(c) for c in self.columns if c.name in names}

    @property
    def target_name(self) -> str:
        return self.target.name

    @property
    def positive_label(self) -> Any:
        """None when there are more than two classes."""
        return self.target.positive

    @property
    def class_counts(self) -> dict[Any, int]:
        """Of all rows that were read, by sorted label."""
        return dict(sorted(zip(self.classes, self.class_rows.tolist(), strict=True)))

    @property
    def class_rows(self) -> np.ndarray:
        """The same, for each of `classes`."""
        return self.census.rows if self.census else np.bincount(self.class_positions)

    @cached_property
    def samples(self) -> Samples:
        """For tuning: parsed rows, positions in `classes`, and weights whose mean is 1."""
        X: Any = self.features
        y = self.class_positions
        if isinstance(X, pl.DataFrame):
            names = set(X.columns)
            X = parse_features(X, (column for column in self.columns if column.name in names))
            X = replace(X, census=self.census)
        weight = None if self.weights is None else self.weights / self.weights.mean()
        return Samples(X, y, weight, self.groups, self.times, self.label_delay or 0.0)

    @cached_property
    def classes(self) -> list[Any]:
        """The labels, with the positive or the rarest last."""
        return self.labels[np.unique(self.class_positions, return_index=True)[1]].tolist()

    @cached_property
    def class_positions(self) -> np.ndarray:
        if self.positive_label is not None:
            return (self.labels == self.positive_label).astype(int)
        codes = class_codes(self.labels)
        return codes.max() - codes


def make_dataset(table: Table, **options: Any) -> Dataset:
    """Of all rows of a file. The options are those of `file_roles`."""
    return build_dataset(file_roles(table, **options))


def dataset_from_arrays(X: Any, y: Any, **options: Any) -> Dataset:
    """Of all rows of an array, a frame or a sparse matrix, with the options of `array_roles`."""
    return build_dataset(array_roles(X, y, **options))


def build_dataset(given: TrainingTable) -> Dataset:
    limits.check_size(given.table.name, len(given))
    dataset = _with_amounts(_build(given), given.table, given.amounts)
    log = dataset.log and replace(dataset.log, rows=given.rows[dataset.log.rows])
    return replace(dataset, rows=given.rows[dataset.rows], log=log)


def _build(training: TrainingTable) -> Dataset:
    """Its `rows` are positions in `training`."""
    table, origin, by = training.table, training.origin, training.by
    roles, kinds, directions, timeline, positive, dropped, weight_kind, typed = training.asked
    given = table
    column_of = {role: name for name, role in roles.items()}
    timeline.check(table, roles, (origin or table.origin()).names)
    table, totals = without_totals(table)
    lines, unlabelled, whole = table.lines, table.frame.height, table
    if not typed:
        _check_first_row(table, table.frame[column_of["target"]])
    if timeline.has_history:
        whole = timeline.in_order(table)
        table, notes = labelled_rows(whole, column_of["target"], " They add to the history.")
    else:
        table, notes = labelled_rows(table, column_of["target"])
        table = timeline.in_order(table)
    notes += totals
    if totals and typed:
        warnings.warn(totals[0], SkewSVMWarning, stacklevel=5)
    unlabelled -= table.frame.height
    for label in dropped:
        table, left = without_classes(table, column_of["target"], [label])
        if not left:
            raise InputError(f"{option('drop-class', quoted(label))} is not in the target.")
        notes += left
    labelled, (table, weights, idle) = table, weighted_rows(table, column_of.get("weight"))
    if idle:
        notes += idle
        counts = np.isin(labelled.lines, table.lines).astype(float)
        check_class_weights(labelled.frame[column_of["target"]], counts, positive)
    rows, values = lines.searchsorted(table.lines), table.frame[column_of["target"]]
    if unlabelled and value_keys(values).n_unique() == 1:
        raise InputError(
            f"The target {quoted(values.name)} holds only {quoted(values[0])}, and is missing in "
            f"{counted(unlabelled, 'row')}. If those rows are the other class, give them a label."
            + other_target()
        )
    target, target_notes = find_target(values, positive, typed=typed)
    if spellings := other_spellings(values.cast(pl.String), value_keys(values)):
        notes.append(f"In the target, {spellings}")
    times = parse_times(table, column_of["time"]) if "time" in column_of else None
    if times is not None and times.min() == times.max():
        notes.append(
            f"The time column {quoted(column_of['time'])} is the same in every row, so no row is "
            "later than another and nothing can be tested on later rows."
        )
        if typed:
            warnings.warn(notes[-1], SkewSVMWarning, stacklevel=5)
    whole = whole if timeline.has_history else table
    readings = timeline.with_features(whole, read_columns(whole, kinds, roles))
    parts = parts_of(timeline.time or "", (origin or table.origin()).names).values()
    readings = declare(readings, directions, dict.fromkeys(parts, "time part") | roles)
    time, log = timeline.time_column(whole), None
    notes += (note for reading in readings for note in reading.notes)
    features = [reading.values for reading in readings if reading.values is not None]
    if time is not None and timeline.has_history:
        log = timeline.log(whole, readings, time, table, lines)
        features = [values.gather(log.labelled) for values in features]
    columns = [
        replace(r.column, missing=unlabelled) if r.column.name == values.name else r.column
        for r in readings
    ]
    dataset = Dataset(
        name=table.name,
        features=pl.DataFrame(features),
        labels=target.encode(values),
        groups=read_groups(table, column_of["group"]) if "group" in column_of else None,
        times=times,
        weights=weights,
        by=read_subgroups([column.gather(rows) for column in by], table.options.date_format),
        rows=rows,
        target=replace(target, dropped=tuple(map(str, dropped))),
        origin=origin or table.origin(),
        columns=tuple(columns),
        notes=(*table.notes, *target_notes, *timeline.notes(), *few_notes(notes)),
        asked=kinds,
        timeline=timeline,
        time=time,
        label_delay=timeline.delay(time),
        log=log,
    )
    if directions and target.positive is None:
        raise too_many_classes(len(target.classes), f"give {option('positive', 'LABEL')}")
    if table.matrix is not None:
        dataset = _with_matrix(
            dataset, table.matrix[:, 0 if typed else dataset.origin.first_index :]
        )
    elif not features and log is None:
        reasons = " ".join(few_notes(notes)) or f"If it has several, give {option('separator')}."
        raise InputError(f"{table.name} has no column to learn from. {reasons}")
    return _with_cases(dataset, weight_kind, given, positive, typed)


def _with_amounts(dataset: Dataset, table: Table, given: pl.Series | None) -> Dataset:
    """`table` is the input. The column stays whatever else it is, usually a feature."""
    if given is None:
        return dataset
    if dataset.positive_label is None:
        raise InputError(
            f"{option_name('amount')} needs one class to find, and the target has "
            f"{len(dataset.classes)}; give {option('positive', 'LABEL')}."
        )
    amounts = read_amounts(table, given).gather(dataset.rows)
    notes = (*dataset.notes, *amount_notes(amounts.name, amounts.null_count()))
    return replace(dataset, amounts=amounts.fill_null(0.0), notes=notes)


def _with_matrix(dataset: Dataset, matrix: sparse.csr_matrix) -> Dataset:
    if not matrix.nnz:
        raise InputError(f"{dataset.name} has no column to learn from: every value is zero.")
    block = Column(counted(matrix.shape[1], "sparse column"), NUMBER.name, 0, "scaled, not centred")
    return replace(dataset, features=matrix, columns=(*dataset.columns, block))


def _with_cases(dataset: Dataset, kind: str, table: Table, positive: Any, typed: bool) -> Dataset:
    """With the weights read as this kind. `table` is the input, with every row and column."""
    check_weight_kind(kind, dataset.weights is not None)
    if dataset.log is not None and kind == "counts":
        raise InputError(
            f"With a history each row is one event, so {option('weight-kind', repr(kind))} "
            "cannot be used."
        )
    if dataset.weights is None or dataset.log is not None:
        return replace(dataset, weight_kind=kind)
    tables = [dataset.features]
    dropped = [name for name in dataset.in_role("dropped") if not is_nested(table.frame[name])]
    if dropped and isinstance(dataset.features, pl.DataFrame):
        tables.append(dataset.features.with_columns(table.frame[dropped][dataset.rows]))
    apart = dataset.groups, dataset.times
    # The classes as they were rolled up, before any were merged.
    outcomes = value_keys(table.frame[dataset.target_name][dataset.rows]).rank("dense").to_numpy()
    cases = cases_of(kind, dataset.weights, outcomes, tables, apart)
    if typed:
        cases.warn(stacklevel=6)
    changes: dict[str, Any] = {} if cases.groups is None else {"groups": cases.groups}
    if cases.are_counted:
        parts = ("features", "labels", "groups", "times", "by", "rows")
        changes = {name: take_rows(getattr(dataset, name), cases.rows) for name in parts}
    if cases.notes and positive is None and dataset.positive_label is not None:
        # Here the number of rows does not tell which class is rare.
        is_positive = dataset.labels == dataset.positive_label
        if dataset.weights[is_positive].sum() > dataset.weights[~is_positive].sum():
            rarer = dataset.labels[~is_positive][:1].tolist()[0]
            changes["target"] = replace(dataset.target, positive=rarer)
    notes = (*dataset.notes, *cases.notes)
    changes |= {"weights": cases.weights, "are_counts": cases.are_counted, "notes": notes}
    return replace(dataset, weight_kind=kind, **changes)


def _check_first_row(table: Table, labels: pl.Series) -> None:
    """A header of numbers, such as years, shows only in a label that no other row has."""
    if table.named or table.options.header_line is not None or len(labels) < 20:
        return
    is_alone = not is_nested(labels) and labels.eq_missing(labels[0]).sum() == 1
    if is_alone and labels[0] is not None and 2 < labels.n_unique() < len(labels) / 5:
        place = table.place(0) + ("" if table.files else f" of {table.name}")
        raise InputError(
            f"Only {place} has the label {quoted(labels[0])}, so it may "
            f"be a header. Give {option('header-line', table.lines[0])} if it is, or "
            f"{option('header-line', 0)}."
        )
