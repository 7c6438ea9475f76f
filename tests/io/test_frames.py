"""Names, indexes and types of any frame, in memory or in Parquet."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skewsvm.errors import InputError, SkewSVMWarning
from skewsvm.io.read import read_file
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.frames import as_frame, as_series, has_names

COLUMNS = {"900": [1.5, 2.5], "450": ["a", "b"]}


class Stream:
    """Offers nothing but the Arrow stream protocol."""

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.table(COLUMNS).__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame(COLUMNS).rename(columns=int),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        Stream(),
        COLUMNS,
        pl.DataFrame(COLUMNS).to_dicts(),
        pd.DataFrame(COLUMNS).to_records(index=False),
    ],
    ids=lambda X: type(X).__name__,
)
def test_every_frame_keeps_its_names(X):
    assert has_names(X)
    assert as_frame(X).equals(pl.DataFrame(COLUMNS))


def test_the_numbers_that_pandas_gives_by_default_are_not_names():
    frame = pd.DataFrame(np.eye(3))
    assert (has_names(frame), has_names(frame[[1, 0, 2]])) == (False, True)


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "+05:30"])
def test_times_with_a_zone_are_instants_in_any_container(zone, tmp_path):
    index = pd.date_range("1970-01-01 05:30", periods=2, freq="h", tz=zone)
    frame = pd.DataFrame({"at": index, "y": [0, 1]})
    frame.to_parquet(tmp_path / "a")
    columns = [as_series(index), as_series(frame["at"]), read_file(tmp_path / "a").frame["at"]]
    for column in (*columns, as_frame(pa.table(frame))["at"]):
        assert parse_numbers(column)[0].to_list() == [0, 3600]


def test_periods_are_their_starts(tmp_path):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["1970-02", None], freq="M"), "y": [0, 1]})
    frame.to_parquet(tmp_path / "a")
    for table in (as_frame(frame), read_file(tmp_path / "a").frame):
        assert parse_numbers(table["month"])[0].to_list() == [31 * 86_400, None]


def test_the_named_index_in_parquet_is_neither_target_nor_feature(tmp_path):
    frame = pd.DataFrame({"k": [2, 1], "j": [5, 6], "a": [0.5, 1.5], "y": [0, 1]})
    frame.set_index(["k", "j"]).to_parquet(tmp_path / "a")
    table = read_file(tmp_path / "a")
    assert (table.frame.columns, table.aside) == (["k", "j", "a", "y"], {"k", "j"})


def test_indexes_that_pair_rows_otherwise_are_refused_or_warned_of():
    X = pd.DataFrame({"a": range(4)}, index=[*"pqrs"])
    with pytest.raises(InputError, match=r"indexes of X and y.*y\.loc\[X\.index\]"):
        check_indexes(X=X[::-1], groups=None, y=X["a"])
    with pytest.warns(SkewSVMWarning, match="different labels"):
        check_indexes(X=X[:2], y=X["a"][2:])
    X = X.reset_index(drop=True)
    with pytest.warns(SkewSVMWarning, match="another order"):
        check_indexes(X=X[::-1], y=X["a"])
    with warnings.catch_warnings(action="error"):
        check_indexes(X=X[::-1], y=X["a"][::-1], groups=np.arange(4))
        check_indexes(X=X[2:], y=X["a"][2:].reset_index(drop=True))
