"""Arrays and pandas or Polars frames as one kind of frame."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.io import limits
from skewsvm.io.cells import blank_missing, distinct_names, trim

Features: TypeAlias = pl.DataFrame | sparse.csr_matrix


def take_rows(features: Any, index: Any) -> Any:
    """The rows of a frame, an array or a sparse matrix at these positions, or under this mask."""
    index = np.asarray(index)
    index = np.flatnonzero(index) if index.dtype == bool else index.astype(np.intp, copy=False)
    return features.iloc[index] if hasattr(features, "iloc") else features[index]


def has_names(X: Any) -> bool:
    """Whether the columns have names, and not only the numbers that pandas gives by default."""
    return hasattr(X, "columns") and any(isinstance(name, str) for name in X.columns)


def as_features(X: Any) -> Features:
    return sparse.csr_matrix(X, dtype=np.float64) if sparse.issparse(X) else as_frame(X)


def as_frame(X: Any) -> pl.DataFrame:
    if sparse.issparse(X):
        X = X.toarray()
    if isinstance(X, pl.DataFrame):
        return X
    if hasattr(X, "iloc") and X.ndim == 2:
        columns = [X.iloc[:, j] for j in range(X.shape[1])]
    else:
        array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
        if array.ndim != 2:
            raise InputError(f"X has shape {array.shape}; it must be a table of rows and columns.")
        limits.check_width("X", array.shape[1])
        columns = list(array.T)
    names = distinct_names(map(str, X.columns) if has_names(X) else [""] * len(columns))
    series = [as_series(column) for column in columns]
    for j, column in enumerate(columns):
        if hasattr(column, "cat"):  # pandas categories stay categories, even if they are numbers
            series[j] = (
                _from_objects(np.asarray(column.astype(object)))
                .cast(pl.String)
                .cast(pl.Categorical)
            )
    return pl.DataFrame(dict(zip(names, series, strict=True)))


def as_series(values: Any) -> pl.Series:
    """One column, from any container, without needing PyArrow."""
    if isinstance(values, pl.Series):
        return values
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:
        values = values.dt.tz_convert(None)
    array = np.array(values, dtype=object) if isinstance(values, list) else np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value for each row, but got shape {array.shape}.")
    if array.dtype.kind in "Mm":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind in "biuf":
        return pl.Series(array, nan_to_null=True)
    return _from_objects(array.astype(str) if array.dtype.kind == "S" else array)


def _from_objects(array: np.ndarray) -> pl.Series:
    import pandas as pd  # slow to import, and files never need it

    missing = pd.isna(array)
    items = [None if gone else item for item, gone in zip(array.tolist(), missing, strict=True)]
    kinds = {"integer": int, "floating": float, "mixed-integer-float": float, "boolean": bool}
    kind = kinds.get(pd.api.types.infer_dtype(array[~missing]), str)
    return pl.Series(values=[None if item is None else kind(item) for item in items])


def tidy_frame(frame: pl.DataFrame, missing: Sequence[str] = ()) -> pl.DataFrame:
    """Give typed columns what a text file's get: trimmed words, and null for missing."""
    columns = []
    for values, name in zip(frame, distinct_names(frame.columns), strict=True):
        values = values.alias(name)
        if values.dtype == pl.String:
            values = blank_missing(trim(values), missing)
        elif values.dtype.is_numeric():
            markers = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False)
            if len(markers) or values.dtype.is_float():
                gone = values.cast(pl.Float64).is_in([np.nan, *markers.drop_nulls()])
                values = values.set(gone.fill_null(False), None) if gone.any() else values
        columns.append(values)
    return pl.DataFrame(columns)
