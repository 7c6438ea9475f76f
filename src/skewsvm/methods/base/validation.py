"""Turning what a user passes to `fit` or `predict` into arrays that the rest can trust."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.errors import InputError
from skewsvm.methods.base import frame_kernel
from skewsvm.model_selection.samples import refuse_weightless
from skewsvm.tables.axes import check_indexes, column_labels, is_numbering

# Sums of squares of larger values overflow.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Checked input. `codes` are positions in `classes`, and `sample_indices` in the input."""

    X: Rows
    codes: Indices
    classes: Any
    weight: Floats
    sample_indices: Indices
    groups: Any
    times: Any

    def check_classes(self, pos_label: Any) -> None:
        refuse_weightless(self.classes.tolist(), self.codes, self.weight, pos_label)

    def without_idle_rows(self, pos_label: Any, precomputed: bool) -> "TrainingData":
        """The rows whose weight is above 0."""
        kept = np.flatnonzero(self.weight)
        if len(kept) == len(self.weight):
            return self
        self.check_classes(pos_label)
        return replace(
            self,
            X=self.X[np.ix_(kept, kept)] if precomputed else self.X[kept],
            codes=self.codes[kept],
            weight=self.weight[kept],
            sample_indices=self.sample_indices[kept],
            groups=None if self.groups is None else self.groups[kept],
            times=None if self.times is None else self.times[kept],
        )


def check_rows(model: Any, X: Any, *, reset: bool) -> Rows:
    """X as float64, dense or CSR. A kernel function may also take objects, such as strings."""
    kernel = getattr(model, "kernel", None)
    if reset:
        _remember_columns(model, X)
    else:
        X = _in_fitted_order(model, X)
    if callable(kernel) and not _is_numeric_table(X):
        return _objects(model, X, reset)
    precomputed = isinstance(kernel, str) and kernel == "precomputed"
    if reset or precomputed or not _is_ready(model, X):
        X = validate_data(
            model,
            X,
            reset=reset,
            accept_sparse=False if precomputed else "csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite=precomputed,
        )
    if sp.issparse(X):
        X = sp.csr_matrix(X)
        if not X.has_canonical_format:  # SciPy would otherwise tidy the caller's arrays in place
            X = X.copy()
            X.sum_duplicates()
    # A kernel of ours squares the values. A method without one scales them first.
    _refuse_extremes(model, X, _LARGEST if reset and isinstance(kernel, str) else np.inf)
    if precomputed and reset and X.shape[0] != X.shape[1]:
        raise InputError(
            f"A precomputed kernel must be a square matrix; got {X.shape[0]} x {X.shape[1]}."
        )
    return X


def _is_ready(model: Any, X: Any) -> bool:
    """Whether `validate_data`, which takes longer than scoring a row, would leave X as it is."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.flags.c_contiguous
        and X.size > 0
        and X.shape[1:] == (getattr(model, "n_features_in_", None),)
        and not hasattr(model, "feature_names_in_")
    )


def _remember_columns(model: Any, X: Any) -> None:
    """Keep what scikit-learn does not: names that are not strings, and the kind of frame."""
    for name in ("n_features_in_", "feature_names_in_", "column_labels_", "_frame_layout_"):
        vars(model).pop(name, None)
    labels = column_labels(X)
    if labels and not any(isinstance(label, str) for label in labels):
        model.column_labels_ = np.array(list(map(str, labels)), object)
    if callable(getattr(model, "kernel", None)) and frame_kernel.is_frame(X):
        model._frame_layout_ = frame_kernel.layout_of(X)


def _in_fitted_order(model: Any, X: Any) -> Any:
    """Match columns by name where scikit-learn, which sees only strings, would go by position."""
    labels, has_strings = column_labels(X), hasattr(model, "feature_names_in_")
    fitted = getattr(model, "feature_names_in_" if has_strings else "column_labels_", None)
    if not labels or fitted is None or getattr(model, "kernel", None) == "precomputed":
        return X
    if has_strings and any(isinstance(label, str) for label in labels):
        return X
    names, wanted = list(map(str, labels)), fitted.tolist()
    if sorted(names) == sorted(wanted) and len(set(names)) == len(names):
        by_name = dict(zip(names, labels, strict=True))
        ordered = [by_name[name] for name in wanted]
        X = X[ordered] if hasattr(X, "iloc") else X.select(ordered)
        if has_strings:
            return X.set_axis(wanted, axis=1)
        return X if callable(getattr(model, "kernel", None)) else np.asarray(X)
    numbering = list(map(str, range(len(wanted))))
    if names == wanted or is_numbering(labels) or wanted == numbering:
        return X
    raise InputError(
        f"The columns of X are not those of the fit: it lacks {sorted({*wanted} - {*names})[:5]} "
        f"and adds {sorted({*names} - {*wanted})[:5]}."
    )


def _objects(model: Any, X: Any, reset: bool) -> Rows:
    if frame_kernel.is_frame(X):
        validate_data(model, X, reset=reset, skip_check_array=True)
        return frame_kernel.cells(X)
    if isinstance(X, str) or not hasattr(X, "__len__"):
        raise InputError(f"X must be a sequence of rows; got a single {type(X).__name__}.")
    return np.fromiter(X, object, len(X))


def _is_numeric_table(X: Any) -> bool:
    if frame_kernel.is_frame(X):
        return all(np.asarray(X[name].head(1)).dtype.kind in "biuf" for name in X.columns) and (
            "category" not in map(str, X.dtypes)
        )
    if sp.issparse(X) or hasattr(X, "columns"):
        return True
    try:
        array = np.asarray(X)
    except ValueError:  # sequences of unequal length
        return False
    if array.ndim == 2 and array.dtype == object:
        return all(isinstance(value, Real) for value in array.flat)
    return array.ndim == 2 and array.dtype.kind in "biuf"


def column_name(model: Any, position: int) -> str:
    names = getattr(model, "feature_names_in_", getattr(model, "column_labels_", None))
    return f"column {position}" if names is None else f"column {names[position]!r}"


def _refuse_extremes(model: Any, X: Rows, limit: float) -> None:
    """Refuse NaN, and values of `limit` or more in size."""
    values = X.data if sp.issparse(X) else X.ravel()
    if values.size == 0 or (-limit < values.min() and values.max() < limit):
        return
    first = int(np.argmin(np.abs(values) < limit))
    column = column_name(model, X.indices[first] if sp.issparse(X) else first % X.shape[1])
    if np.isfinite(values[first]):
        raise InputError(
            f"Input X contains {values[first]:.3g} in {column}, too large for a kernel to be "
            "finite. Scale the columns, for example with sklearn.preprocessing.MaxAbsScaler."
        )
    what = "NaN (a missing value)" if np.isnan(values[first]) else "infinity"
    raise InputError(
        f"Input X contains {what} in {column}. Fill it first, for example "
        "with sklearn.impute.SimpleImputer, or use skewsvm.compare, which does."
    )


def check_training_data(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, times: Any
) -> TrainingData:
    if y is None:
        raise InputError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    rows = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, "times": times}
    check_indexes(refuse=False, **rows)
    X = check_rows(model, X, reset=True)
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_classification_targets(y)
    groups, times = (None if part is None else _plain(part) for part in (groups, times))
    check_consistent_length(X, y, groups, times)
    classes, codes = np.unique(y, return_inverse=True)
    weight = check_weights(sample_weight, len(y))
    return TrainingData(X, codes, classes, weight, np.arange(len(y)), groups, times)


def _plain(values: Any) -> np.ndarray:
    """As an array. NumPy knows no time zones, so times that have one are given in UTC."""
    array = np.asarray(values)
    if array.dtype == object and array.size and getattr(array.flat[0], "tzinfo", None):
        import pandas as pd

        return np.asarray(pd.to_datetime(array, utc=True).tz_localize(None))
    return array


def check_weights(sample_weight: Any, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    if np.isscalar(sample_weight):
        sample_weight = np.full(count, sample_weight)
    weight = check_array(
        sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight"
    )
    if weight.shape != (count,):
        raise InputError(f"sample_weight has shape {weight.shape}; expected ({count},).")
    if weight.min() < 0:
        raise InputError(
            f"Negative values in sample_weight: row {weight.argmin()} has {weight.min()}."
        )
    if not weight.any():
        raise InputError("Every sample weight is zero; at least one row of each class must count.")
    return np.asarray(weight)


def variance(X: Rows, weight: Floats) -> float:
    """The variance of all entries of X, a row of weight k counting k times."""
    share = weight / weight.sum() / X.shape[1]
    if sp.issparse(X):
        return float((share @ X.multiply(X)).sum() - (share @ X).sum() ** 2)
    centred = X - (share @ X).sum()
    return float(share @ np.einsum("ij,ij->i", centred, centred))
