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

    def without_idle_rows(self, precomputed: bool) -> "TrainingData":
        """The rows whose weight is above 0."""
        kept = np.flatnonzero(self.weight)
        if len(kept) == len(self.weight):
            return self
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
    if callable(kernel) and not _is_numeric_table(X):
        if isinstance(X, str) or not hasattr(X, "__len__"):
            raise InputError(f"X must be a sequence of rows; got a single {type(X).__name__}.")
        if reset:  # objects have no columns, whatever an earlier fit saw
            for name in ("n_features_in_", "feature_names_in_"):
                vars(model).pop(name, None)
        return np.fromiter(X, object, len(X))
    precomputed = isinstance(kernel, str) and kernel == "precomputed"
    X = validate_data(
        model,
        X,
        reset=reset,
        accept_sparse=False if precomputed else "csr",
        dtype=np.float64,
        order="C",
        ensure_all_finite=False,
    )
    if sp.issparse(X):
        X = sp.csr_matrix(X)
        if not X.has_canonical_format:  # SciPy would otherwise tidy the caller's arrays in place
            X = X.copy()
            X.sum_duplicates()
    _refuse_gaps(model, X)
    if precomputed and reset and X.shape[0] != X.shape[1]:
        raise InputError(
            f"A precomputed kernel must be a square matrix; got {X.shape[0]} x {X.shape[1]}."
        )
    return X


def _is_numeric_table(X: Any) -> bool:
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
    names = getattr(model, "feature_names_in_", None)
    return f"column {position}" if names is None else f"column {names[position]!r}"


def _refuse_gaps(model: Any, X: Rows) -> None:
    values = X.data if sp.issparse(X) else X.ravel()
    if values.size == 0 or (np.isfinite(values.min()) and np.isfinite(values.max())):
        return
    first = int(np.argmin(np.isfinite(values)))
    column = X.indices[first] if sp.issparse(X) else first % X.shape[1]
    what = "NaN (a missing value)" if np.isnan(values[first]) else "infinity"
    raise InputError(
        f"Input X contains {what} in {column_name(model, column)}. Fill it first, for example "
        "with sklearn.impute.SimpleImputer, or use skewsvm.compare, which does."
    )


def check_training_data(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, times: Any
) -> TrainingData:
    if y is None:
        raise InputError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    X = check_rows(model, X, reset=True)
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_classification_targets(y)
    groups, times = (None if part is None else np.asarray(part) for part in (groups, times))
    check_consistent_length(X, y, groups, times)
    classes, codes = np.unique(y, return_inverse=True)
    weight = check_weights(sample_weight, len(y))
    return TrainingData(X, codes, classes, weight, np.arange(len(y)), groups, times)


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
