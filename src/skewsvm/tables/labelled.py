"""Which rows of a table count, in training and in evaluation: by their labels and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted, option
from skewsvm.model_selection.samples import refuse_weightless
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import listed, quoted, value_keys
from skewsvm.tables.labels import positions_of
from skewsvm.tables.table import Table


def other_target() -> str:
    """The advice for a target that may be the wrong column."""
    return f" If it is not the column to predict, give {option('target')}."


def labelled_rows(table: Table, name: str, remark: str = "") -> tuple[Table, list[str]]:
    """The rows that have a label in column `name`, and a note if any have none."""
    present = value_keys(table.plain(name)).is_not_null().to_numpy()
    if not present.any():
        advice = other_target() + "".join(f" {note}" for note in table.notes[1:])
        raise InputError(f"The target {quoted(name)} of {table.name} is empty.{advice}")
    lost = np.flatnonzero(~present)
    notes = [
        f"Left out {counted(len(lost), 'row')} without a label, the first on {table.place(row)}."
        + remark
        for row in lost[:1]
    ]
    return table.take(present), notes


def without_classes(table: Table, name: str, labels: Sequence[Any]) -> tuple[Table, list[str]]:
    """The rows whose label in column `name` is none of these, and a note if any has one."""
    cells = table.frame[name].cast(pl.String)
    classes = cells.unique().sort().to_list()
    found = [classes[j] for j in positions_of(labels, classes) if j is not None]
    keys = value_keys(table.frame[name])
    gone = keys.is_in(keys.filter(cells.is_in(found)).unique().to_list()).to_numpy()
    note = f"Left out {counted(int(gone.sum()), 'row')} of the class {listed(found)}, as asked."
    return table.take(~gone), [note] * bool(found)


def weighted_rows(table: Table, name: str | None) -> tuple[Table, np.ndarray | None, list[str]]:
    """The rows whose weight in column `name` is above 0, their weights, and a note on the rest."""
    if name is None:
        return table, None, []
    weights = read_weights(table, name)
    if not weights.any():
        raise InputError(f"The weight {quoted(name)} is zero in every row.")
    idle = int((weights == 0).sum())
    notes = [f"Left out {counted(idle, 'row')} of weight 0."] * bool(idle)
    return table.take(weights > 0), weights[weights > 0], notes


def read_weights(table: Table, name: str) -> np.ndarray:
    weights = parse_numbers(table.plain(name), table.options.decimal)[0].to_numpy()
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        cell = table.frame[name][int(wrong[0])]
        raise InputError(
            f"The weight {quoted(name)} is {'empty' if cell is None else quoted(cell)} on "
            f"{table.place(wrong[0])}; every row needs a number of 0 or more."
        )
    return weights


def check_class_weights(values: pl.Series, weights: np.ndarray, positive: Any) -> None:
    """Once rows of weight 0 are left out, the target would get the blame."""
    keys, first, y = np.unique(value_keys(values), return_index=True, return_inverse=True)
    classes = values.gather(first).to_list()
    named = None if positive is None else value_keys(pl.Series([positive]))[0]
    refuse_weightless(classes, y, weights, dict(zip(keys, classes, strict=True)).get(named))
