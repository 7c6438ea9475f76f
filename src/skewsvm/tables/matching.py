"""Finding a model's columns in a later table."""

import warnings
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import polars as pl
from scipy import sparse

from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.tables.cells import counted, listed, match_names, quoted, value_keys
from skewsvm.tables.columns import describe_strays
from skewsvm.tables.frames import Features
from skewsvm.tables.numbers import parse_numbers
from skewsvm.tables.preprocess import OTHER_LEVEL
from skewsvm.tables.table import Table

if TYPE_CHECKING:
    from skewsvm.tables.model import TableModel

_FEW_CELLS = 3


@dataclass
class Matched:
    """A table's features under the model's names, and what the user should know of them."""

    features: Features
    target: str | None = None  # the table's own name for the labels, if it has them
    # Each kind of trouble is kept under a key, so that a file's batches report it once.
    doubts: dict[tuple[str, str], str] = field(default_factory=dict)

    def warn(self, told: set[tuple[str, str]] | None = None) -> None:
        told = set() if told is None else told
        for key, doubt in self.doubts.items():
            if key not in told:
                told.add(key)
                warnings.warn(doubt, SkewSVMWarning, stacklevel=4)


def match_table(table: Table, model: "TableModel") -> Matched:
    """Match by name, or by position where either table has no names."""
    preprocessor = model.preprocessor
    if preprocessor.is_sparse != (table.matrix is not None):
        needed = "LIBSVM format" if preprocessor.is_sparse else "a table with named columns"
        raise InputError(
            f"The model was trained on {needed}, but {table.name} is not in that form."
        )
    if table.matrix is not None:
        return _match_sparse(table, table.matrix, model)
    pairs = _by_name(table, model) if table.named else None
    matched = Matched(pl.DataFrame())
    if pairs is None:
        pairs = _by_position(table, model)
        if table.named or (model.origin.named and table.name != "X"):
            matched.doubts["order", ""] = (
                f"The columns of {table.name} were taken in the training table's order, since "
                "only one of the two has a header."
            )
    columns = []
    for name in preprocessor.columns_:
        if name in preprocessor.levels_:
            values = _check_levels(table.plain(pairs[name]), preprocessor.levels_[name], matched)
        else:
            values = _read_numbers(table, pairs[name], matched)
        columns.append(values.alias(name))
    return replace(matched, features=pl.DataFrame(columns), target=pairs.get(model.target.name))


def _by_name(table: Table, model: "TableModel") -> dict[str, str] | None:
    needed = model.preprocessor.columns_
    pairs = match_names([*needed, model.target.name], table.frame.columns)
    absent = [name for name in needed if name not in pairs]
    if not absent:
        return pairs
    if not model.origin.named:
        return None
    used = set(pairs.values())
    spare = [name for name in table.frame.columns if name not in used]
    raise InputError(
        f"{table.name} lacks {counted(len(absent), 'column')} that the model needs: "
        f"{listed(absent, 20)}." + f" Its other columns are {listed(spare)}." * bool(spare)
    )


def _by_position(table: Table, model: "TableModel") -> dict[str, str]:
    """The training table's columns: all, all but the target, or those that the model uses."""
    names = model.origin.names
    unlabelled = [name for name in names if name != model.target.name]
    for layout in (names, unlabelled, model.preprocessor.columns_):
        if len(layout) == table.frame.width:
            return dict(zip(layout, table.frame.columns, strict=True))
    lacking = "the model was trained without" if table.named else "it has no"
    raise InputError(
        f"{table.name} has {counted(table.frame.width, 'column')}. As {lacking} column names, it "
        f"needs the training table's {len(unlabelled):,}, in the same order, with or without "
        "the target."
    )


def _read_numbers(table: Table, name: str, matched: Matched) -> pl.Series:
    numbers, strays = parse_numbers(table.plain(name), table.options.decimal)
    if strays.sum() > max(numbers.count(), _FEW_CELLS):
        raise InputError(
            f"{describe_strays(table, name, strays)}, but the model needs numbers there. If that "
            "stands for a missing value, give it as --missing."
        )
    if strays.any():
        matched.doubts["strays", name] = f"{describe_strays(table, name, strays)}; read as missing."
    elif numbers.null_count() == len(numbers) > _FEW_CELLS:
        matched.doubts["empty", name] = (
            f"Column {quoted(name)} is empty, so its training median was used."
        )
    return numbers


def _check_levels(values: pl.Series, levels: list[str], matched: Matched) -> pl.Series:
    unseen = ~value_keys(values).is_in(levels).fill_null(True)
    if unseen.any() and OTHER_LEVEL not in levels:
        matched.doubts["unseen", values.name] = (
            f"Column {quoted(values.name)} has levels not seen in training, such as "
            f"{listed(values.filter(unseen).unique(maintain_order=True).head(3))}; "
            "they match none of the known ones."
        )
    return values


def _match_sparse(table: Table, matrix: sparse.csr_matrix, model: "TableModel") -> Matched:
    """A sparse file need not reach the last column, and may name words that training never saw."""
    first = model.origin.first_index
    if matrix[:, :first].nnz:
        raise InputError(f"{table.name} counts its columns from 0, but the model counts from 1.")
    features = matrix[:, first:]
    features.resize(matrix.shape[0], model.preprocessor.n_columns_)
    return Matched(features, table.frame.columns[0])
