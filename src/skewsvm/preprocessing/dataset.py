"""A table with its roles settled: features, labels, and perhaps groups and times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError, counted
from skewsvm.io import limits
from skewsvm.io.axes import check_indexes
from skewsvm.io.cells import distinct_names, listed, quoted, value_keys
from skewsvm.io.dates import parse_times
from skewsvm.io.frames import Features, as_features, as_series, has_names, tidy_frame
from skewsvm.io.options import Origin
from skewsvm.io.table import Table
from skewsvm.io.totals import without_totals
from skewsvm.preprocessing.columns import Column, other_spellings, read_column
from skewsvm.preprocessing.labels import Target, find_target

_ROLE_ACTIONS = {
    "target": "the labels",
    "group": "keeps its rows together in every split; not a feature",
    "time": "orders the rows in every split; not a feature",
    "dropped": "left out, as asked",
    "aside": "left out: the file has it as its index, or not among its inputs",
}


@dataclass(frozen=True)
class Dataset:
    """Rows ready for `Preprocessor`: each feature is a column of floats or of strings."""

    name: str
    features: Features
    labels: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    target: Target
    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...]

    @property
    def target_name(self) -> str:
        return self.target.name

    @property
    def positive_label(self) -> Any:
        """None when there are more than two classes."""
        return self.target.positive

    @property
    def class_counts(self) -> dict[Any, int]:
        found, counts = np.unique(self.labels, return_counts=True)
        return dict(zip(found.tolist(), counts.tolist(), strict=True))


def make_dataset(
    table: Table,
    *,
    target: str | int | None = None,
    positive: Any = None,
    drop: Sequence[str | int] = (),
    group: str | int | None = None,
    time: str | int | None = None,
) -> Dataset:
    """Give the columns their roles. Each is named, or given by its 1-based position."""
    asked = [("target", target), ("group", group), ("time", time)]
    roles: dict[str, str] = {}
    for role, given in asked:
        if given is not None:
            name = table.find_column(given, f"--{role}")
            if roles.setdefault(name, role) != role:
                raise InputError(f"Column {quoted(name)} is both --{roles[name]} and --{role}.")
    for name in _find_columns(table, drop, "--drop"):
        if roles.setdefault(name, "dropped") == "target":
            raise InputError(f"Column {quoted(name)} is both --target and --drop.")
    if target is None:
        roles[_default_target(table, roles)] = "target"
    kinds = dict.fromkeys(_find_columns(table, table.options.number, "--number"), "number")
    for name in _find_columns(table, table.options.text, "--text"):
        if kinds.setdefault(name, "text") != "text":
            raise InputError(f"Column {quoted(name)} is both --number and --text.")
    roles = dict.fromkeys(table.aside - kinds.keys(), "aside") | roles
    return _build(table, roles, kinds, positive, typed=False)


def dataset_from_arrays(
    X: Any, y: Any, *, positive: Any = None, groups: Any = None, times: Any = None
) -> Dataset:
    """The same from Python, for an array, a pandas or Polars frame, or a sparse matrix."""
    check_indexes(X=X, y=y, groups=groups, times=times)
    features = as_features(X)
    rows = features.shape[0]
    limits.check_size("X", rows)
    frame = tidy_frame(features) if isinstance(features, pl.DataFrame) else pl.DataFrame()
    given, roles = frame.columns, {}
    kinds = {} if has_names(X) else {c.name: "number" for c in frame if c.dtype.is_numeric()}
    for role, values in (("target", y), ("group", groups), ("time", times)):
        if values is None and role != "target":
            continue
        series = as_series(values)
        if len(series) != rows:
            raise InputError(f"X has {rows:,} rows, but the {role} has {len(series):,} values.")
        own_name = getattr(values, "name", None)
        if role == "target" and own_name in given and series.equals(frame[own_name]):
            raise InputError(f"X holds the target {quoted(own_name)}; drop that column from X.")
        name = distinct_names(
            [*frame.columns, own_name if isinstance(own_name, str) and own_name else role]
        )[-1]
        roles[name] = role
        frame = pl.DataFrame([*frame, series.alias(name)])
    matrix = features if sparse.issparse(features) else None
    table = Table("X", frame, np.arange(rows), has_names(X), unit="row", matrix=matrix)
    origin = Origin(tuple(given), has_names(X))
    return _build(table, roles, kinds, positive, typed=True, origin=origin)


def _find_columns(table: Table, given: Sequence[str | int], flag: str) -> list[str]:
    """Resolve a flag's columns; one value may list several, with commas between them."""
    given = [given] if isinstance(given, str | int) else given
    parts = [
        part
        for item in given
        for part in ([item] if item in table.frame.columns else str(item).split(","))
    ]
    return [table.find_column(part, flag) for part in parts]


def _default_target(table: Table, roles: dict[str, str]) -> str:
    free = [name for name in table.frame.columns if name not in roles]
    if not free:
        raise InputError(f"No column of {table.name} is left to be the target.")
    return table.default_target if table.default_target in free else free[-1]


def labelled_rows(table: Table, name: str) -> tuple[Table, list[str]]:
    """The rows that have a label in column `name`, and a note if any have none."""
    present = value_keys(table.plain(name)).is_not_null().to_numpy()
    if not present.any():
        causes = "".join(f" {note}" for note in table.notes[1:])
        raise InputError(
            f"The target {quoted(name)} of {table.name} is empty; give --target.{causes}"
        )
    lost = np.flatnonzero(~present)
    notes = [
        f"Left out {counted(len(lost), 'row')} without a label, the first on {table.place(row)}."
        for row in lost[:1]
    ]
    return table.take(present), notes


def _build(
    table: Table,
    roles: dict[str, str],
    kinds: dict[str, str],
    positive: Any,
    typed: bool,
    origin: Origin | None = None,
) -> Dataset:
    column_of = {role: name for name, role in roles.items()}
    table, totals = without_totals(table)
    unlabelled = table.frame.height
    table, notes = labelled_rows(table, column_of["target"])
    notes += totals
    unlabelled -= table.frame.height
    values = table.frame[column_of["target"]]
    if unlabelled and value_keys(values).n_unique() == 1:
        raise InputError(
            f"The target {quoted(values.name)} holds only {quoted(values[0])}, and is missing in "
            f"{counted(unlabelled, 'row')}. If those rows are the other class, give them a label; "
            "if it is not the column to predict, give --target."
        )
    if not typed:
        _check_first_row(table, values)
    target, target_notes = find_target(values, positive, typed=typed)
    if spellings := other_spellings(values.cast(pl.String), value_keys(values)):
        notes.append(f"In the target, {spellings}")
    columns, features = [], []
    for name in table.frame.columns:
        if role := roles.get(name):
            missing = unlabelled if role == "target" else table.frame[name].null_count()
            columns.append(Column(name, role, missing, _ROLE_ACTIONS[role]))
            continue
        reading = read_column(table, name, kinds.get(name))
        columns.append(reading.column)
        notes += reading.notes
        features += [] if reading.values is None else [reading.values]
    gaps = {c.name: c.missing for c in columns if c.kind == "number" and c.missing}
    if gaps:
        notes.append(
            f"Missing numbers get their column's median in the training rows: "
            f"{counted(sum(gaps.values()), 'cell')}, in {listed(gaps, 5)}."
        )
    dataset = Dataset(
        name=table.name,
        features=pl.DataFrame(features),
        labels=target.encode(values),
        groups=_read_groups(table, column_of["group"]) if "group" in column_of else None,
        times=parse_times(table, column_of["time"]) if "time" in column_of else None,
        target=target,
        origin=origin or table.origin(),
        columns=tuple(columns),
        notes=(*table.notes, *target_notes, *_shorten(notes)),
    )
    if table.matrix is not None:
        return _with_matrix(dataset, table.matrix[:, 0 if origin else dataset.origin.first_index :])
    if not features:
        reasons = " ".join(_shorten(notes)) or "If it has several columns, give --separator."
        raise InputError(f"{table.name} has no column to learn from. {reasons}")
    return dataset


def _shorten(notes: list[str], most: int = 20) -> list[str]:
    if len(notes) <= most:
        return notes
    return [*notes[:most], f"The table of columns covers {len(notes) - most:,} more such notes."]


def _with_matrix(dataset: Dataset, matrix: sparse.csr_matrix) -> Dataset:
    if not matrix.nnz:
        raise InputError(f"{dataset.name} has no column to learn from: every value is zero.")
    block = Column(counted(matrix.shape[1], "sparse column"), "number", 0, "scaled, not centred")
    return replace(dataset, features=matrix, columns=(*dataset.columns, block))


def _check_first_row(table: Table, labels: pl.Series) -> None:
    """A header of numbers, such as years, shows only in a label that no other row has."""
    if table.named or table.options.header_line is not None or len(labels) < 20:
        return
    if (labels == labels[0]).sum() == 1 and 2 < labels.n_unique() < len(labels) / 5:
        raise InputError(
            f"Only {table.place(0)} of {table.name} has the label {quoted(labels[0])}, so it may "
            f"be a header. Give --header-line {table.lines[0]} if it is, or --header-line 0."
        )


def _read_groups(table: Table, name: str) -> np.ndarray:
    """A number for each group, in order of appearance."""
    keys = value_keys(table.plain(name))
    if keys.has_nulls():
        raise InputError(
            f"The group column {quoted(name)} is empty on "
            f"{table.place(keys.is_null().arg_true()[0])}; every row needs a group."
        )
    distinct = keys.unique(maintain_order=True)
    return keys.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
