"""`TableEncoder`: from a raw table to the matrix of floats that an SVM needs."""

import re
from collections import defaultdict
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.forms import require, require_floats
from skewsvm.errors import InputError
from skewsvm.estimators import Transformer
from skewsvm.tables import limits
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.text import distinct_names, positional_name
from skewsvm.tables.columns import Column
from skewsvm.tables.cross_fitting import make_cross_fit
from skewsvm.tables.directions import directed_blocks, directions_of
from skewsvm.tables.effects import Outcome, make_outcome
from skewsvm.tables.encodings import Encoding, Lookup, MissingFlags, Numbers
from skewsvm.tables.factors import Levels
from skewsvm.tables.fitting import Block, Fitting
from skewsvm.tables.frames import as_series, has_names
from skewsvm.tables.kinds import NUMBER, kind_of
from skewsvm.tables.kinds.base import Kind
from skewsvm.tables.parsed import Columns, ParsedTable
from skewsvm.tables.readers import ColumnReader
from skewsvm.tables.reading import ColumnNames, parse_row_times, parse_training_rows
from skewsvm.tables.schema import Schema, make_profile, origin_of
from skewsvm.tables.sparse_scaling import (
    keep_columns,
    scale_sparse,
    sparse_scales,
    used_columns,
)

_UNUSED = "no weight: no link to the labels"


class TableEncoder(ColumnReader, Transformer):
    """Turn a raw table into numbers that can go straight into a kernel.

    It takes a pandas or Polars frame, an array or a sparse matrix. Numbers get a scaling that is
    robust to outliers, and a missing-value indicator. Categories of up to four levels get one-hot
    encoding. With `y`, larger categories, parts of dates and interactions get target encoding, and
    free text becomes a linear score of its words. A sparse matrix is scaled, and stays sparse.

    `fit_transform` encodes each row from the labels of other rows only, so it differs from
    ``fit(X, y).transform(X)``. Train on its result, as a pipeline does.

    Parameters
    ----------
    categories, numbers, free_text : list of str or int, optional
        Columns to take as this kind, whatever they look like. A column is given by its name, or
        by its position from 1.
    drop : list of str or int, optional
        Columns to leave out.
    crossings : bool, default=True
        Whether to look for interactions between columns.
    date_format : str, optional
        How dates are written, in strftime's codes, such as ``"%d/%m/%Y"``.
    random_state : int, RandomState or None, default=0
        Decides the folds of cross-fitting.
    warn_drift : bool, default=True
        As in `TableModel`.

    Attributes
    ----------
    columns_ : tuple of str
        The input columns that are used; empty for a sparse matrix.
    kinds_ : dict
        The kind of each: "number", "category", "date" or "free text".
    reads_y_ : bool
        Whether the output depends on the training labels.
    notes_ : tuple of str
        What was left out, merged or found odd in the training table.
    encodings_ : tuple
        The fitted records, each of which gives a block of output columns.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skewsvm import CostSensitiveSVC, TableEncoder, load_example
    >>> X, y = load_example("abalone9-18")
    >>> model = make_pipeline(TableEncoder(), CostSensitiveSVC()).fit(X, y)
    >>> model.predict(X[:3]).shape
    (3,)
    """

    columns_: tuple[str, ...]
    kinds_: dict[str, str]
    choices_: tuple[Column, ...]
    encodings_: tuple[Encoding, ...]
    scales_: np.ndarray  # of a sparse matrix's columns
    kept_: np.ndarray | None = None  # which those are, if it is very wide and most are all zero
    reads_y_: bool
    notes_: tuple[str, ...]
    _schema: Schema | None = None  # Inside a model, rows come through the model's.

    def __init__(
        self,
        *,
        categories: ColumnNames = None,
        numbers: ColumnNames = None,
        free_text: ColumnNames = None,
        drop: ColumnNames = None,
        crossings: bool = True,
        date_format: str | None = None,
        random_state: Any = 0,
        warn_drift: bool = True,
    ) -> None:
        self.categories = categories
        self.numbers = numbers
        self.free_text = free_text
        self.drop = drop
        self.crossings = crossings
        self.date_format = date_format
        self.random_state = random_state
        self.warn_drift = warn_drift

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        label_delay: Any = None,
    ) -> Self:
        """Learn the encoding. The arguments are those of `fit_transform`."""
        self._fit(X, y, sample_weight, groups, times, label_delay, transform=False)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        label_delay: Any = None,
    ) -> Any:
        """Learn the encoding, and encode each training row without its own label.

        With `groups`, no label of the row's own group is used. With `times`, only those of
        earlier rows are, once they are `label_delay` old. A row whose `sample_weight` is 0
        teaches nothing.
        """
        return self._fit(X, y, sample_weight, groups, times, label_delay, transform=True)

    def transform(self, X: Any) -> Any:
        """A C-ordered float64 array, or a CSR matrix if the training rows were sparse."""
        check_is_fitted(self)
        if self.is_sparse:
            return scale_sparse(keep_columns(X, self.kept_, self.n_features_in_), self.scales_)
        if isinstance(X, ParsedTable):
            return self.encode(X.columns)
        schema = self._schema or Schema.of(self, self, origin_of(self))
        return self.encode(schema.parse(X, self.warn_drift, stacklevel=3))

    def encode(self, columns: Columns) -> np.ndarray:
        """`transform` for columns that are parsed already, as NumPy arrays under their names.

        Numbers are floats with NaN for missing, and dates are seconds since 1970. Categories are
        objects that hold level keys or None, and free text is objects that hold strings or None.
        """
        return _join([encoding.apply(columns) for encoding in self.encodings_])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each output column."""
        check_is_fitted(self)
        if self.is_sparse:
            if input_features is None:
                return np.array(self.source_columns_, dtype=object)
            return np.array(input_features, dtype=object)[... if self.kept_ is None else self.kept_]
        names = [name for encoding in self.encodings_ for name in encoding.names]
        if input_features is not None:
            names = self._renamed(names, list(input_features))
        return np.array(distinct_names(names), dtype=object)

    def describe(self) -> pl.DataFrame:
        """A row for each input column: its `kind`, its `use`, and the `outputs` that read it."""
        check_is_fitted(self)
        uses, readers = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for encoding in self.encodings_:
            for source in encoding.sources:
                uses[source].append(encoding.use)
        for name, sources in zip(self.get_feature_names_out(), self.output_sources_, strict=True):
            for source in sources:
                readers[source].append(name)
        rows = []
        for c in self.choices_:
            use = ", ".join(dict.fromkeys(filter(None, uses[c.name]))) or _UNUSED
            use = use if c.name in self.kinds_ and not c.direction else c.action
            rows.append((c.name, self.kinds_.get(c.name, c.kind), use, readers[c.name]))
        types: Any = {"column": str, "kind": str, "use": str, "outputs": list[str]}
        return pl.DataFrame(rows, types, orient="row")

    @property
    def n_columns_(self) -> int:
        """The number of output columns."""
        return len(self.scales_) + sum(len(encoding.names) for encoding in self.encodings_)

    @property
    def output_sources_(self) -> list[tuple[str, ...]]:
        """For each output column, the input columns that it reads."""
        kept = range(len(self.scales_)) if self.kept_ is None else self.kept_.tolist()
        sources: list[tuple[str, ...]] = [(positional_name(j),) for j in kept]
        for encoding in self.encodings_:
            if isinstance(encoding, Numbers | MissingFlags):
                sources += [(name,) for name in encoding.sources]
            else:
                sources += [encoding.sources] * len(encoding.names)
        return sources

    @property
    def source_columns_(self) -> list[str]:
        """For each output column, the first input column that it reads."""
        return [sources[0] for sources in self.output_sources_]

    def check(self) -> None:
        """Raise unless the fitted attributes agree; they may come from a file."""
        require(all(isinstance(e, Encoding) for e in self.encodings_), "an encoding is unknown")
        read = {name for encoding in self.encodings_ for name in encoding.sources}
        require(read == set(self.columns_) == set(self.kinds_), "the encodings miss their columns")
        kinds = {column.name: kind_of(column).name for column in self._features}
        require(kinds == self.kinds_, "a column has two kinds")
        width = self.n_features_in_ * self.is_sparse if self.kept_ is None else len(self.kept_)
        require_floats(self.scales_, (width,), "sparse scales")
        require(self.kept_ is None or (np.diff(self.kept_) > 0).all(), "kept columns must rise")
        require((self.scales_ > 0).all(), "sparse scales must be positive")

    def _check_state(self) -> None:
        """Check what came from a file, and prepare to transform."""
        self.check()
        if hasattr(self, "profile_"):
            self._schema = Schema.of(self, self, origin_of(self), self.profile_)

    @property
    def _signs(self) -> tuple[int, ...]:
        """The declared directions of the first output columns."""
        return tuple(directions_of(self.choices_).values())

    @property
    def _levels(self) -> dict[str, tuple[str | None, ...]]:
        factors = (e.factor for e in self.encodings_ if isinstance(e, Lookup))
        return {factor.source: factor.levels for factor in factors if isinstance(factor, Levels)}

    @property
    def _landmarks(self) -> dict[str, np.ndarray]:
        scaled = (e for e in self.encodings_ if isinstance(e, Numbers))
        return {n: curve[0] for e in scaled for n, curve in zip(e.sources, e.curves, strict=True)}

    @property
    def _sparse_width(self) -> int | None:
        return self.n_features_in_ if self.is_sparse else None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encodings_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    def _fit(
        self, X: Any, y: Any, weight: Any, groups: Any, times: Any, delay: Any, transform: bool
    ) -> Any:
        for name in ("feature_names_in_", "kept_", "profile_", "_schema", "_column_classes"):
            vars(self).pop(name, None)
        if sparse.issparse(X):
            self._fit_sparse(X, weight)
            return self.transform(X) if transform else None
        table, self.notes_ = X, ()
        if not isinstance(X, ParsedTable):
            table, self.notes_ = parse_training_rows(
                X, self.numbers, self.categories, self.free_text, self.drop, self.date_format
            )
        self.n_features_in_ = len(table.choices)
        if table is X or has_names(X):
            self.feature_names_in_ = np.array([c.name for c in table.choices], dtype=object)
        rows = len(table)
        check_indexes(X=X, y=y, sample_weight=weight, groups=groups, times=times, refuse=False)
        weight = _read_weights(weight, rows)
        times, delay = (
            (None, 0.0) if times is None else parse_row_times(times, delay, self.date_format)
        )
        counts = slice(None) if weight is None or weight.all() else weight > 0
        weight = None if weight is None or np.ptp(weight[counts]) == 0 else weight[counts]
        y, groups, times = (
            None if values is None else _per_row(values, rows, name)[counts]
            for name, values in (("y", y), ("groups", groups), ("times", times))
        )
        kinds = {column.name: kind_of(column) for column in table.features}
        outcomes = self._outcomes(y, weight, groups, times, delay)
        fitting = Fitting(table[counts].columns, weight, outcomes, table.census)
        free = {c.name: kinds[c.name] for c in table.features if not c.direction}
        blocks = directed_blocks(fitting, table.features) + _fit_blocks(fitting, free)
        blocks += fitting.crossings() if self.crossings else []
        self.columns_, self.choices_ = tuple(kinds), table.choices
        self.kinds_ = {name: kind.name for name, kind in kinds.items()}
        self.encodings_, self.scales_ = tuple(block.encoding for block in blocks), np.zeros(0)
        self.reads_y_ = any(block.own is not None for block in blocks)
        if len(fitting.outcomes) > 1:
            self._column_classes = _column_classes(blocks, y)
        if table is not X:
            self.profile_ = make_profile(table[counts], weight, y)
            self._schema = Schema.of(self, self, origin_of(self), self.profile_)
        return _join([_training_output(b, table, counts) for b in blocks]) if transform else None

    def _fit_sparse(self, X: Any, weight: Any) -> None:
        if any(given for given in (self.categories, self.free_text, self.drop)):
            raise InputError("A sparse matrix holds numbers only, and keeps all its columns.")
        matrix = sparse.csr_matrix(X, dtype=np.float64)
        self.kept_ = used_columns(matrix)
        kept = keep_columns(matrix, self.kept_, matrix.shape[1])
        self.scales_ = sparse_scales(kept, _read_weights(weight, matrix.shape[0]))
        self.columns_, self.kinds_, self.choices_, self.encodings_ = (), {}, (), ()
        self.n_features_in_, self.reads_y_, self.notes_ = matrix.shape[1], False, ()

    def _outcomes(
        self, y: Any, weight: Any, groups: Any, times: Any, delay: float
    ) -> dict[str, Outcome]:
        if y is None:
            return {}
        if y.dtype.kind == "f":
            check_classification_targets(y)
        labels, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        limits.check_limit("y", len(labels), limits.MAX_CLASSES, "classes")
        order = np.argsort(sizes, kind="stable")
        ranks = np.argsort(order).astype(np.int8)[classes]  # so that the labels' names do not count
        cross_fit = make_cross_fit(
            ranks, groups, times, check_random_state(self.random_state), delay
        )
        return {
            str(labels[position]): make_outcome(classes, position, weight, cross_fit)
            for position in (order if len(order) > 2 else order[:-1])
        }

    def _renamed(self, names: list[str], given: list[str]) -> list[str]:
        """The output names for input columns that a pipeline knows under these names."""
        own = [column.name for column in self.choices_]
        if len(given) != len(own):
            raise InputError(f"input_features should have length equal to {len(own)}.")
        if hasattr(self, "feature_names_in_"):
            if distinct_names(map(str, given)) != own:
                raise InputError("input_features is not equal to feature_names_in_.")
            return names
        new = dict(zip(own, given, strict=True))
        return [re.sub(r"column_\d+", lambda m: str(new.get(m[0], m[0])), name) for name in names]


def inner_encoder(seed: int = 0) -> TableEncoder:
    """For use inside a model, which needs arrays whatever scikit-learn's `transform_output`."""
    return TableEncoder(random_state=seed).set_output(transform="default")


def _column_classes(blocks: list[Block], y: Any) -> np.ndarray:
    """A block that reads the labels gives its columns to the classes in turn, rarest first."""
    labels, sizes = np.unique(y, return_counts=True)
    turns = labels[np.argsort(sizes, kind="stable")].astype(object)
    each = (np.resize(-1 if b.own is None else turns, len(b.encoding.names)) for b in blocks)
    return np.concatenate(list(each))


def _fit_blocks(fitting: Fitting, kinds: dict[str, Kind]) -> list[Block]:
    """A table whose output would pass the limit is refused before any of it is made."""
    cells = sum(kind.encoded_cells(fitting, name) for name, kind in kinds.items())
    advice = "Leave out some columns, or train on fewer rows."
    limits.check_limit("The encoded table", cells, limits.MAX_CELLS, "cells", advice)
    # Kinds that inherit one `encode_together` are encoded together. Numbers come first.
    families: dict[Any, list[str]] = {type(NUMBER).encode_together: []}
    for name, kind in kinds.items():
        families.setdefault(type(kind).encode_together, []).append(name)
    blocks = [
        b for own in families.values() if own for b in kinds[own[0]].encode_together(fitting, own)
    ]
    return blocks + [block for name, kind in kinds.items() for block in kind.encode(fitting, name)]


def _training_output(block: Block, table: ParsedTable, counts: Any) -> np.ndarray:
    """Rows of weight 0 lent no labels, so they are encoded as later rows are."""
    if block.own is not None and len(block.own) == len(table):
        return block.own
    output = block.encoding.apply(table.columns)
    if block.own is not None:
        output[counts] = block.own
    return output


def _join(blocks: list[np.ndarray]) -> np.ndarray:
    matrix = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)))
    return np.concatenate(blocks, axis=1, out=matrix)


def _per_row(values: Any, rows: int, name: str) -> np.ndarray:
    series = as_series(values)
    if len(series) != rows:
        raise InputError(f"X has {rows:,} rows, but {name} has {len(series):,} values.")
    if series.has_nulls():
        raise InputError(f"{name} is missing in row {series.is_null().arg_true()[0]}.")
    return series.to_numpy()


def _read_weights(weight: Any, rows: int) -> np.ndarray | None:
    if weight is None:
        return None
    weight = np.asarray(weight, dtype=np.float64)
    if weight.shape != (rows,):
        raise InputError(f"X has {rows:,} rows, but sample_weight has shape {weight.shape}.")
    if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
        raise InputError("sample_weight must be finite, never negative, and not all zero.")
    return weight / weight.max()
