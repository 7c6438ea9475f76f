"""The rules for columns, labels, groups and times."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from skewsvm import load_example
from skewsvm.errors import InputError, TooLarge
from skewsvm.io.example_data import example_path
from skewsvm.io.read import read_file
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.dataset import dataset_from_arrays, make_dataset
from skewsvm.tables.options import ReadOptions

N = 100
NOISE = np.random.default_rng(0).normal(size=N).round(4).tolist()
LABELS = ["ok" if i % 10 else "fraud" for i in range(N)]


@pytest.fixture
def dataset_of(tmp_path):
    def build(column=None, name="c", labels=LABELS, options=None, **roles):
        columns = {"x": NOISE, name: NOISE[::-1] if column is None else column, "y": labels}
        frame = pl.DataFrame({key: list(map(str, cells)) for key, cells in columns.items()})
        frame.write_csv(tmp_path / "t.csv")
        return make_dataset(read_file(tmp_path / "t.csv", ReadOptions(**options or {})), **roles)

    return build


def times_of(dataset):
    """In the file's order; the data set has them in their own."""
    assert (np.diff(dataset.times) >= 0).all()
    return dataset.times[dataset.rows.argsort()]


def cycle(*values):
    return [values[i % len(values)] for i in range(N)]


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("c", [f"2024-01-{i % 28 + 1:02}" for i in range(N)], "date"),
        ("c", cycle("3 Jan 2024", "14 Feb 2024"), "date"),
        ("c", cycle("Jan-24", "Feb-24"), "date"),
        ("c", cycle("Market 12", "Market 14"), "text"),
        ("c", cycle(20240131, 20240229), "date"),
        ("c", cycle(20240131, 20249999), "number"),
        ("c", [f"user{i}" for i in range(N)], "identifier"),
        ("c", range(500, 500 + N), "identifier"),
        ("c", [*range(60), *range(40)], "identifier"),
        ("customerID", [i * 37 % 1009 for i in range(N)], "identifier"),
        ("paid", [i * 37 % 1009 for i in range(N)], "number"),
        ("hour", [i % 24 for i in range(N)], "number"),
        ("c", cycle("7", "7.0"), "constant"),
        ("c", cycle("same", "SAME"), "constant"),
        ("c", cycle("", "NA"), "empty"),
        ("c", cycle("2", "3", "4", "5more"), "text"),
        ("c", cycle("1", ""), "text"),
        ("c", cycle("None", "Mild"), "text"),
    ],
)
def test_each_kind_of_column_is_told_and_reported(name, column, kind, dataset_of):
    dataset = dataset_of(column, name)
    assert dataset.columns[1].kind == kind
    is_used = kind in ("number", "text", "date")
    assert (name in dataset.features.columns) == is_used
    assert is_used or any(f"'{name}' was left out" in note for note in dataset.notes)


@pytest.mark.parametrize("word", ["about 3", "inf", "1e999"])
def test_one_stray_word_is_missing_and_is_reported_with_its_line(word, dataset_of):
    dataset = dataset_of([*NOISE[:7], word, *NOISE[8:]])
    assert dataset.features["c"].to_list() == [*NOISE[:7], None, *NOISE[8:]]
    assert any(f"'{word}' on line 9" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("column", "doubted"),
    [
        (cycle("01067", "80331"), True),
        ([4_000_000_000_000 + i**3 for i in range(N)], True),
        (cycle("0.5", "0", "07", "1200000000"), False),
    ],
)
def test_numbers_that_may_be_codes_get_a_note(column, doubted, dataset_of):
    assert any("may hold codes" in note for note in dataset_of(column).notes) == doubted


def test_many_words_among_numbers_need_the_users_choice(dataset_of):
    column = ["trace"] * 20 + NOISE[20:]
    with pytest.raises(InputError, match=r"20 cells.*numbers='c'.*categories='c'"):
        dataset_of(column)
    assert dataset_of(column, options={"number": ("c",)}).features["c"].null_count() == 20
    assert dataset_of(column, options={"text": ("2",)}).features["c"].dtype == pl.String
    with pytest.raises(InputError, match="Remove the units"):
        dataset_of([f"{i % 40} kg" for i in range(N)])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(cell, 1234.5) for cell in ("1,234.5", "1.234,5", "1 234,5", "1'234.5", "$1,234.50")],
        *[(cell, -3.5) for cell in ("(3.5)", "3.5-", "\u22123,5", "-€3.50", "-350%")],
        ("12,34,567.5", 1234567.5),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("1,5E-3", 0.0015),
        ("1.2.3", None),
        ("3-4", None),
    ],
)
def test_numbers_as_people_write_them(written, value):
    assert parse_numbers(pl.Series([written]))[0][0] == value


def test_labels_that_differ_in_case_or_spacing_are_one_class(dataset_of):
    dataset = dataset_of(labels=["FRAUD", " Ok", "O k", *LABELS[3:]], target=" Y ")
    assert dataset.labels.tolist() == LABELS
    assert any("only in spelling" in note for note in dataset.notes)


def test_whole_number_labels_are_integers_however_written(dataset_of):
    dataset = dataset_of(labels=cycle("-1", "-1.0", "-1.000e+00", "+1"))
    assert (dataset.class_counts, dataset.positive_label) == ({-1: 75, 1: 25}, 1)


def test_rows_without_a_label_are_left_out_with_their_groups(dataset_of):
    dataset = dataset_of(cycle("a", "b"), labels=["?", *LABELS[1:]], group="c")
    assert dataset.features["x"].to_list() == NOISE[1:]
    assert dataset.groups.tolist() == cycle(0, 1)[:-1]
    assert any("1 row without a label, the first on line 2" in note for note in dataset.notes)


def test_one_class_of_many_against_the_rest(dataset_of):
    assert dataset_of(labels=cycle(1, 2, 3, 4)).positive_label is None
    dataset = dataset_of(labels=cycle(1, 2, 3, 4), positive="3")
    assert dataset.class_counts == {"3": 25, "not 3": 75}
    assert dataset.target.encode(pl.Series([3.0, 1.0, 9.0])).tolist() == ["3", "not 3", "not 3"]
    for labels in (["3.", "1"], ["yes", "no"]):
        with pytest.raises(InputError, match="differ from the model's"):
            dataset.target.encode(pl.Series(labels))


def test_of_two_equal_classes_spelling_does_not_pick_the_positive(dataset_of):
    assert dataset_of(labels=cycle("a", "b")).positive_label == "b"
    assert dataset_of(labels=cycle("b", "a")).positive_label == "a"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": cycle("a")}, "only 'a'"),
        ({"labels": cycle("x", "")}, "only 'x', and is missing in 50 rows.*give them a label"),
        ({"labels": cycle("a", "b", "b.")}, "differ only in punctuation"),
        ({"positive": "yes"}, "holds 'fraud', 'ok'"),
        ({"target": "z"}, "no such column.*'x', 'c', 'y'"),
        ({"target": "y", "group": "3"}, "both target and groups"),
        ({"drop": ["x,c"]}, "no column to learn from"),
        ({"column": cycle("a", ""), "group": "c"}, "empty on line 3"),
        ({"column": cycle("1", "soon"), "time": "c"}, "'soon' on line 3"),
        ({"column": cycle("01/02/2024", "02/01/2024"), "time": "c"}, "date_format="),
        ({"time": "c", "options": {"date_format": "DD/MM"}}, "date_format='DD/MM' is not a format"),
        ({"time": "c", "options": {"date_format": "%d/%m"}}, "fits date_format='%d/%m'"),
    ],
)
def test_a_wrong_role_gets_its_cause(settings, message, dataset_of):
    with pytest.raises(InputError, match=message):
        dataset_of(**settings)


def test_a_measurement_is_refused_as_the_target():
    with pytest.raises(TooLarge, match="limit is 100 classes"):
        dataset_from_arrays(np.eye(200, 2), np.arange(200) / 7)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%b %d, %Y",
        "%Y-%m-%dT%H:%M:%S+00:00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%a, %d %b %Y",
        "%A, %B %d, %Y",
        "%Y%m%d",
    ],
)
def test_times_are_seconds_whatever_the_form(form, dataset_of):
    days = [i * 37 % 400 for i in range(N)]
    dates = [datetime.datetime(2023, 1, 1) + datetime.timedelta(day) for day in days]
    times = times_of(dataset_of([date.strftime(form) for date in dates], time="c"))
    assert ((times - times[0]) / 86400).tolist() == days


@pytest.mark.parametrize(
    ("cells", "form"),
    [(("Jan 2024", "December 2023"), None), (("Jan-24", "Dec-23"), "%b-%y")],
)
def test_months_as_times(cells, form, dataset_of):
    times = times_of(dataset_of(cycle(*cells), options={"date_format": form}, time="c"))
    assert times[0] - times[1] == 31 * 86400


def test_date_format_settles_day_and_month(dataset_of):
    options = {"date_format": "%d/%m/%Y"}
    times = times_of(dataset_of(cycle("01/02/2024", "02/01/2024"), options=options, time="c"))
    assert times[0] - times[1] == 30 * 86400


def test_a_pandas_frame_with_every_type():
    frame = pd.DataFrame(
        {
            "whole": pd.array(cycle(1, 5, None), dtype="Int64"),
            "code": pd.Categorical(cycle(10, 20, None)),
            "flag": cycle(True, False),
            "mixed": cycle(1.5, "2.5", None),
            "when": pd.date_range("2024", periods=N, tz="UTC"),
            "wait": pd.to_timedelta(cycle(1, 2), unit="min"),
        },
        index=range(N, 0, -1),
    )
    y = pd.Series(cycle(0, 0, 1), dtype="category", name="y")
    dataset = dataset_from_arrays(frame, y, times=frame["when"])
    assert dataset.features.drop("when").rows()[1:3] == [
        (5, "20", "false", 2.5, 120),
        (None, None, "true", None, 60),
    ]
    assert dataset.labels.tolist() == cycle(0, 0, 1)
    assert np.diff(dataset.times).tolist() == [86400] * (N - 1)


def test_an_array_keeps_all_its_columns_and_a_sparse_matrix_stays_sparse():
    X, y = np.column_stack([np.arange(N), np.ones(N)]), np.array(cycle(False, False, True))
    dataset = dataset_from_arrays(X, y)
    assert np.array_equal(dataset.features.to_numpy(), X)
    assert dataset.positive_label is True
    features = dataset_from_arrays(sparse.coo_array(X), y).features
    assert np.array_equal(features[[5, 2]].toarray(), X[[5, 2]])
    with pytest.raises(InputError, match="100 rows, but the target has 99"):
        dataset_from_arrays(X, y[1:])


@pytest.mark.parametrize(
    ("name", "shape", "positives"), [("yeast4", (1484, 8), 51), ("abalone9-18", (731, 8), 42)]
)
def test_examples_are_the_same_from_python_and_from_their_files(name, shape, positives):
    dataset = dataset_from_arrays(*load_example(name))
    assert (dataset.features.shape, dataset.class_counts["positive"]) == (shape, positives)
    assert dataset.features.equals(make_dataset(read_file(example_path(name))).features)
