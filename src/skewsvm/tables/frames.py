"""Arrays, dicts, and pandas, Polars or Arrow frames as one kind of frame."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.errors import InputError
from skewsvm.tables import limits
from skewsvm.tables.axes import check_indexes, column_names
from skewsvm.tables.cells.text import (
    blank_missing,
    distinct_names,
    listed,
    match_name,
    quoted,
    trim,
    zone_of,
)

Features: TypeAlias = pl.DataFrame | sparse.csr_matrix

NESTED = list, dict, set, np.ndarray
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def has_names(X: Any) -> bool:
    """Whether the columns have names, and not only the numbers that pandas gives by default."""
    return column_names(X) is not None or is_records(X) or _is_foreign_frame(X)


def is_records(X: Any) -> bool:
    """Whether X is a dict, or a list of dicts with one for each row."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, Mapping)


def record_columns(X: Any) -> dict[Any, Any]:
    """The columns of a list of rows, of a dict of columns, or of a dict that is one row."""
    if not isinstance(X, Mapping):
        if not all(isinstance(row, Mapping) for row in X):
            raise InputError("X mixes dicts with other rows; give a dict for each row.")
        return {name: [row.get(name) for row in X] for name in dict.fromkeys(chain(*X))}
    if not X or not all(map(_is_column, X.values())):
        return {name: [value] for name, value in X.items()}
    if len(lengths := {len(column) for column in X.values()}) > 1:
        raise InputError(f"The columns of X differ in length: {min(lengths)} to {max(lengths)}.")
    check_indexes(**{f"X[{name!r}]": column for name, column in X.items()})
    return dict(X)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _is_foreign_frame(X: Any) -> bool:
    return hasattr(X, "__arrow_c_stream__") and not hasattr(X, "iloc")


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def collected(values: Any) -> Any:
    """A Polars LazyFrame or a Dask collection in memory, if its size allows training on it."""
    if isinstance(values, pl.LazyFrame):
        rows, width = values.select(pl.len()).collect().item(), len(values.collect_schema())
    elif is_dask(values) and hasattr(values, "columns"):
        rows, width = len(values), len(values.columns)
    else:
        return values.compute() if is_dask(values) else values
    limits.check_width("X", width)
    limits.check_size("X", rows, cells=rows * width)
    return values.compute() if is_dask(values) else values.collect()


def split_target(X: Any, name: str) -> tuple[Any, Any]:
    """The other columns of a frame, and the one with this name."""
    frame: Any = X if hasattr(X, "iloc") and X.ndim == 2 else as_frame(X)
    names = list(map(str, frame.columns))
    if (found := match_name(name, names)) is None:
        raise InputError(f"y is {quoted(name)}, but X has no such column: {listed(names, 20)}.")
    if names.count(found) > 1:
        raise InputError(f"X has two columns named {quoted(found)}; keep one of them.")
    label = frame.columns[names.index(found)]
    rest = frame.drop(columns=label) if hasattr(frame, "iloc") else frame.drop(label)
    return rest, frame[label]


def as_features(X: Any) -> Features:
    return sparse.csr_matrix(X, dtype=np.float64) if sparse.issparse(X) else as_frame(X)


def as_frame(X: Any) -> pl.DataFrame:
    if sparse.issparse(X):
        X = X.toarray()
    if isinstance(X, pl.LazyFrame):
        X = X.collect()
    if _is_foreign_frame(X):
        return _from_arrow(X)
    names = column_names(X)
    if hasattr(X, "iloc") and X.ndim == 2:
        columns = [column for _, column in X.items()]
    elif is_records(X):
        named = record_columns(X)
        names, columns = list(map(str, named)), list(named.values())
    elif names is not None and isinstance(X, np.ndarray):
        columns = [X[name] for name in names]
    else:
        columns = list(as_matrix(X).T)
    names = distinct_names(names or [""] * len(columns))
    series = [as_series(column) for column in columns]
    for j, column in enumerate(columns):
        if hasattr(column, "iloc") and hasattr(column, "cat"):  # even numbers stay categories
            series[j] = (
                _from_objects(np.asarray(column.astype(object)))
                .cast(pl.String)
                .cast(pl.Categorical)
            )
    return pl.DataFrame(dict(zip(names, series, strict=True)))


def as_matrix(X: Any) -> np.ndarray:
    """Rows without column names as an array, in which a list's cells keep their types."""
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"X has shape {array.shape}. Reshape your data into a table of rows and columns."
        )
    if array.dtype.kind == "c":
        raise InputError(
            "Complex data not supported; give the real and imaginary parts as columns."
        )
    limits.check_width("X", array.shape[1])
    return np.where(X.mask, np.array(None), array) if np.ma.is_masked(X) else array


@contextmanager
def any_arrow_type() -> Iterator[None]:
    """Let Polars take pandas' periods, and a time zone such as +05:30, at which it panics."""
    with suppress(pl.exceptions.PolarsError, ValueError):  # registered already
        pl.register_extension_type("pandas.period", pl.Extension)
    ours = _ANY_ZONE not in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if ours:
            os.environ.pop(_ANY_ZONE, None)


def _from_arrow(X: Any) -> pl.DataFrame:
    """A Polars frame, or anything with the Arrow stream protocol."""
    with any_arrow_type():
        return plain_types(X if isinstance(X, pl.DataFrame) else pl.DataFrame(X))


def plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Times that have a zone in UTC, periods as their starts, and other extensions as stored."""
    changed = []
    for name, kind in frame.schema.items():
        if isinstance(kind, pl.Datetime) and kind.time_zone is not None:
            changed.append(frame[name].to_physical().cast(pl.Datetime(kind.time_unit, "UTC")))
        elif hasattr(kind, "ext_name"):
            changed.append(_from_extension(frame[name], kind).alias(name))
    return frame.with_columns(changed) if changed else frame


def _from_extension(values: pl.Series, kind: Any) -> pl.Series:
    stored = values.ext.storage()
    if kind.ext_name() != "pandas.period":
        return stored
    import pandas as pd  # slow to import, and few files need it

    ordinals = stored.fill_null(np.iinfo(np.int64).min).to_numpy()  # which pandas reads as NaT
    frequency = json.loads(kind.ext_metadata())["freq"]
    return as_series(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency))


def as_array(values: Any) -> np.ndarray:
    """One column from any container. Times with a zone become UTC, and periods their starts."""
    kind = getattr(values, "dtype", None)
    if zone_of(values):
        values = getattr(values, "dt", values).tz_convert(None)
    elif getattr(kind, "freq", None) is not None:
        values = getattr(values, "dt", values).to_timestamp()
    array = np.array(values, dtype=object) if isinstance(values, list) else np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value for each row, but got shape {array.shape}.")
    return array.astype(str) if array.dtype.kind == "S" else array


def as_series(values: Any) -> pl.Series:
    """One column, from any container, without needing PyArrow."""
    if isinstance(values, pl.Series):
        return plain_types(values.to_frame()).to_series()
    array = as_array(values)
    if array.dtype.kind in "Mm":
        times = pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
        return times.dt.replace_time_zone("UTC") if zone_of(values) else times
    if array.dtype.kind in "biuf":
        return pl.Series(array, nan_to_null=True)
    return _from_objects(array)


def _from_objects(array: np.ndarray) -> pl.Series:
    import pandas as pd  # slow to import, and files never need it

    missing = pd.isna(array)
    items = [None if gone else item for item, gone in zip(array.tolist(), missing, strict=True)]
    kinds = {"integer": int, "floating": float, "mixed-integer-float": float, "boolean": bool}
    inferred = pd.api.types.infer_dtype(array[~missing])
    if inferred == "timedelta":
        return as_series(pd.to_timedelta(items))
    if inferred.startswith("mixed") and any(isinstance(item, NESTED) for item in items):
        return pl.Series(values=items, dtype=pl.Object)
    kind = kinds.get(inferred, str)
    return pl.Series(values=[None if item is None else kind(item) for item in items])


def tidy_frame(frame: pl.DataFrame, missing: Sequence[str] = ()) -> pl.DataFrame:
    """Give typed columns what a text file's get: trimmed words, and null for missing."""
    columns = []
    markers = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    for values, name in zip(frame, distinct_names(frame.columns), strict=True):
        values = values.alias(name)
        if values.dtype == pl.String:
            values = blank_missing(trim(values), missing)
        elif values.dtype.is_float() or (values.dtype.is_numeric() and len(markers)):
            array = values.cast(pl.Float64).to_numpy()
            gone = np.isnan(array) | np.isin(array, markers)
            if np.count_nonzero(gone) > values.null_count():
                values = values.set(pl.Series(gone), None)
        columns.append(values)
    return pl.DataFrame(columns)
