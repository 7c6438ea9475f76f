"""Finding a model's columns in a later table."""

import warnings
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl
from scipy import sparse

from skewsvm.errors import InputError, SkewSVMWarning, counted
from skewsvm.io.cells import listed, match_names, quoted, value_keys
from skewsvm.io.frames import Features
from skewsvm.io.numbers import parse_numbers
from skewsvm.io.table import Table
from skewsvm.preprocessing.columns import describe_strays
from skewsvm.preprocessing.encodings import Lookup
from skewsvm.preprocessing.factors import Levels
from skewsvm.preprocessing.one_hot import OTHER_LEVEL

if TYPE_CHECKING:
    from skewsvm.table_model.model import TableModel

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
    if table.matrix is not None:
        return _match_sparse(table, table.matrix, model)
    if preprocessor.is_sparse:
        raise InputError(
            f"The model was trained on sparse data, so {table.name} must be in LIBSVM format."
        )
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
    for name, kind in preprocessor.kinds_.items():
        values = table.plain(pairs[name])
        if kind == "number":
            values = _read_numbers(table, pairs[name], matched)
        elif name in (levels := _known_levels(preprocessor)):
            values = _check_levels(values, levels[name], matched)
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


def _known_levels(encoder: Any) -> dict[str, list[str]]:
    if hasattr(encoder, "levels_"):
        return encoder.levels_
    factors = (e.factor for e in encoder.encodings_ if isinstance(e, Lookup))
    return {f.source: list(filter(None, f.levels)) for f in factors if isinstance(f, Levels)}


def _check_levels(values: pl.Series, levels: list[str], matched: Matched) -> pl.Series:
    unseen = ~value_keys(values).is_in(levels).fill_null(True)
    if unseen.any() and OTHER_LEVEL not in levels:
        matched.doubts["unseen", values.name] = (
            f"Column {quoted(values.name)} has levels not seen in training, such as "
            f"{listed(values.filter(unseen).unique(maintain_order=True).head(3))}; "
            "they match none of the known ones."
        )
    return values


def first_index(table: Table, model: "TableModel") -> int:
    """The number of a LIBSVM file's first column. An estimator saved alone has no record of it."""
    if table.matrix is None or not _takes_any_matrix(model):
        return model.origin.first_index
    first, width = table.origin().first_index, model.preprocessor.n_columns_
    if first and table.matrix.shape[1] <= width:
        warnings.warn(
            f"{table.name} uses neither index 0 nor index {width}, so its columns were taken to "
            "count from 1. If they count from 0, add 0:0 after the first row's label.",
            SkewSVMWarning,
            stacklevel=2,
        )
    return first


def _takes_any_matrix(model: "TableModel") -> bool:
    return getattr(model.encoder_, "is_unchanged", False) and not model.origin.named


def _match_sparse(table: Table, matrix: sparse.csr_matrix, model: "TableModel") -> Matched:
    """A sparse file need not reach the last column, and may name words that training never saw."""
    if not (model.preprocessor.is_sparse or _takes_any_matrix(model)):
        raise InputError(
            f"{table.name} is in LIBSVM format, but the model needs a table with the columns "
            f"{listed(model.preprocessor.columns_)}."
        )
    first, width = model.origin.first_index, model.preprocessor.n_columns_
    if matrix[:, :first].nnz:
        raise InputError(f"{table.name} counts its columns from 0, but the model counts from 1.")
    features = matrix[:, first:]
    doubts = {}
    if features[:, width:].nnz:
        doubts["wider", ""] = (
            f"{table.name} has indices above {first + width - 1}, the model's last; they were "
            "ignored."
        )
    features.resize(matrix.shape[0], width)
    return Matched(features, table.frame.columns[0], doubts)
