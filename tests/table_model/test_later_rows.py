"""A row gets the same score in any container, spelling, file and company."""

import io
import multiprocessing
import os
import pickle
import sys
import tracemalloc
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm import InputError, SkewSVMWarning, TableEncoder, load, save
from skewsvm.io import splitting as row_splitting
from skewsvm.io.read import read_file
from skewsvm.table_model.predictions import score_file
from skewsvm.tables.cells import dates
from skewsvm.tables.cells.dates import read_date
from skewsvm.tables.dataset import dataset_from_arrays, make_dataset
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.schema import LaterTable
from tests.table_model.trained import train

pytestmark = pytest.mark.filterwarnings("error::skewsvm.SkewSVMWarning")


def mixed(rows=300):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 10 == 0
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(5 + y, 1).round(3)),
            "wait": pd.to_timedelta(rng.integers(0, 90_000, rows) + 40_000 * y, unit="s"),
            "member": rng.random(rows) < 0.2 + 0.6 * y,
            "ticked": (rng.random(rows) < 0.3 + 0.4 * y) * 1,
            "postcode": pd.Categorical([f"0{7300 + i}" for i in rng.integers(0, 12 - 8 * y)]),
            "pool": np.where(rng.random(rows) < 0.7 - 0.5 * y, None, "Large"),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, rows), "h"),
            "remark": [f"item {i} was {'late' if k else 'fine'} today" for i, k in enumerate(y)],
        }
    )
    return X, y


X, Y = mixed()


@pytest.fixture(scope="module")
def model():
    return train(dataset_from_arrays(X, Y))


@pytest.fixture(scope="module")
def expected(model):
    """By the training rows' own parser, which shares no code path with later rows'."""
    matrix = model.encoder_.transform(dataset_from_arrays(X, Y).samples.X)
    return model.estimator_.decision_function(matrix)


@pytest.fixture
def scores_of_file(tmp_path):
    def scores(model, text, **options):
        (tmp_path / "new.csv").write_text(text)
        later = LaterTable(model._predictor.schema)
        batches = score_file(model._predictor, later, tmp_path / "new.csv", ReadOptions(**options))
        found = np.concatenate([scored.scores for _, scored in batches])
        later.warn()
        return found

    return scores


FORMS = {
    "frame": lambda X: X,
    "reversed columns": lambda X: X.iloc[:, ::-1],
    "a column as the index": lambda X: X.set_index("postcode"),
    "nullable types": lambda X: X.convert_dtypes(),
    "Arrow types": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "strings": lambda X: X.astype(object).map(str),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "named tuples": lambda X: list(X.iloc[:, ::-1].itertuples()),
    "dicts": lambda X: X.to_dict("records"),
    "dict of lists": lambda X: X.to_dict("list"),
    "dict of series": lambda X: dict(X.items()),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
    "through CSV": lambda X: pd.read_csv(io.StringIO(X.to_csv())),
    "truths as numbers": lambda X: X.assign(member=X["member"] * 1.0, ticked=X["ticked"] > 0),
    "truths as words": lambda X: X.assign(ticked=X["ticked"].map({0: "FALSE", 1: "TRUE"})),
    "None as a word": lambda X: X.assign(pool=X["pool"].fillna("None")),
    "with a zone": lambda X: X.assign(seen=X["seen"].dt.tz_localize("UTC").dt.tz_convert("+02:00")),
}


@pytest.mark.parametrize("rows", [1, 5, len(X)])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_scores(form, rows, model, expected):
    warnings.filterwarnings("ignore", "Column 'seen' has a time zone here")
    assert model.score_samples(FORMS[form](X[:rows])) == pytest.approx(expected[:rows], abs=1e-4)


def test_one_row_may_be_a_dict_or_a_series(model, expected):
    for row in (X.iloc[7], X.iloc[7].to_dict(), X.iloc[7].iloc[::-1]):
        assert model.score_samples(row) == pytest.approx([expected[7]], abs=1e-4)
    with pytest.raises(InputError, match=r"lacks 1 column.*'wait'"):
        model.predict(X.iloc[7].drop("wait").to_dict())
    with pytest.raises(InputError, match="'pool' holds lists"):
        model.predict(X.iloc[7].to_dict() | {"pool": ["a"]})


def test_the_frames_csv_file_gives_the_same_scores(model, expected, scores_of_file, monkeypatch):
    monkeypatch.setattr(row_splitting, "BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(row_splitting, "_CHARACTERS_PER_COLUMN", 0)
    for form in ({}, {"sep": ";", "decimal": ","}, {"sep": "\t", "date_format": "%d %b %Y %H:%M"}):
        scores = scores_of_file(model, X.to_csv(index=False, **form))
        assert scores == pytest.approx(expected, abs=1e-4)
    american = X.to_csv(date_format="%m/%d/%Y %H:%M")
    with pytest.raises(InputError, match=r"'seen'.*needs dates.*date_format="):
        scores_of_file(model, american)
    scores = scores_of_file(model, american, date_format="%m/%d/%Y %H:%M")
    assert scores == pytest.approx(expected, abs=1e-4)


def test_a_level_named_none_is_what_pandas_reads_as_missing(tmp_path):
    X.assign(pool=X["pool"].fillna("None"), y=Y).to_csv(tmp_path / "a.csv", index=False)
    model = train(make_dataset(read_file(tmp_path / "a.csv")))
    named = model.score_samples(X.assign(pool=X["pool"].fillna("None")))
    assert np.array_equal(model.score_samples(pd.read_csv(tmp_path / "a.csv")), named)


@pytest.mark.parametrize("names", [[450, 900], [450.0, 900.0], [1, 0], [0, 1]])
def test_columns_named_by_numbers_are_matched_by_name(names):
    frame = X[["amount", "ticked"]].set_axis(names, axis=1)
    model = train(dataset_from_arrays(frame, Y))
    swapped = frame.iloc[:, ::-1]
    for other in (swapped, pa.table(swapped.rename(columns=int)), swapped.to_dict("records")):
        assert np.array_equal(model.score_samples(other), model.score_samples(frame))


@pytest.fixture
def german(tmp_path):
    rng = np.random.default_rng(0)
    amounts, ages = rng.integers(200, 9000, 200), rng.integers(250, 500, 200)
    lines = [
        f"{amount:,};".replace(",", ".") + f"{age // 10},{age % 10};{int(amount > 8000)}\n"
        for amount, age in zip(amounts, ages, strict=True)
    ]
    (tmp_path / "a.csv").write_text("amount;age;y\n" + "".join(lines))
    return train(make_dataset(read_file(tmp_path / "a.csv")))


def test_other_rows_and_unused_columns_never_change_a_score(german, scores_of_file):
    alone = german.score_samples({"amount": 8500, "age": 40})[0]
    start = "amount;age;note\n8.500;40;ok\n"
    for rest in ("", "300;35;2.1\n", "300;35,5;1,234.5\n"):
        assert scores_of_file(german, start + rest)[0] == pytest.approx(alone, abs=1e-4)
    with pytest.warns(SkewSVMWarning, match=r"'8.500' on line 2.*decimal='\.'"):
        assert scores_of_file(german, start + "300;35.5;\n")[0] == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("row", ['"8,500";40.0', '"8,500",40', "8.500\t40", "8,500|40", "8500;40"])
def test_a_rows_own_numbers_or_the_columns_range_settle_its_mark(row, german, scores_of_file):
    separator = next(mark for mark in ";\t|," if mark in row)
    scores = scores_of_file(german, f"amount{separator}age\n{row}\n")
    assert scores == pytest.approx(german.score_samples({"amount": 8500, "age": 40}), abs=1e-4)


def test_a_first_row_of_none_is_scored(german, scores_of_file):
    with pytest.warns(SkewSVMWarning, match="has a value in 1 row, the first on line 2"):
        assert len(scores_of_file(german, "amount;age\nNone;None\n300;35\n400;36\n")) == 3


@given(
    moment=st.datetimes(datetime(1971, 1, 1), datetime(2068, 1, 1)),
    day=st.sampled_from(dates._DAYS),
    gap=st.sampled_from("-/. "),
    clock=st.sampled_from(
        ["", " %H:%M", "T%H:%M:%S.%f", " %H:%M:%S+0530", "T%H:%M:%SZ", ", %I:%M:%S %p"]
    ),
    month=st.sampled_from(["%B", "%b"]),
)
def test_a_date_is_read_as_strptime_reads_it(moment, day, gap, clock, month):
    form = day if day == "%Y%m%d" else day.replace("-", gap).replace("%B", month)
    form += clock if "%d" in day else ""
    text = moment.strftime(form)
    expected = datetime.strptime(text, form.replace("+0530", "%z").replace("Z", "%z"))
    seconds = expected.replace(tzinfo=expected.tzinfo or UTC).timestamp()
    assert read_date(text, day) == pytest.approx(seconds, abs=1e-6)
    assert dates.parse_dates(pl.Series([text, None]), day).to_list() == [read_date(text, day), None]


@pytest.mark.parametrize("text", ["31/02/2024", "13/13/2024", "1/2/2024 25:00", "soon", "7"])
def test_what_is_no_date_is_not_read(text):
    assert np.isnan(read_date(text, "%d-%m-%Y"))


def test_scoring_from_python_never_calls_polars(model):
    forms = [FORMS[name](X) for name in ("frame", "strings", "array", "dicts")]
    called = set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_globals.get("__name__", "")))
    try:
        for rows in (*forms, X[:1], X.iloc[0], {**X.iloc[0], "wait": timedelta(1)}):
            model.predict_proba(rows)
    finally:
        sys.setprofile(None)
    assert not [module for module in called if module.startswith("polars")]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_that_has_scored_scores_again_after_a_fork(model, expected, tmp_path):
    save(model, tmp_path / "m.skew")
    loaded = pickle.loads(pickle.dumps(load(tmp_path / "m.skew")))
    loaded.predict(X)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(loaded.score_samples(X)), daemon=True)
    child.start()
    assert queue.get(timeout=60) == pytest.approx(expected, abs=1e-4)


def test_a_mark_that_nothing_settles_is_pointed_out(german, scores_of_file):
    whole = german.score_samples({"amount": 8500, "age": 40})
    assert scores_of_file(german, "amount|age\n8.500|40\n") == pytest.approx(whole, abs=1e-4)
    model = train(dataset_from_arrays(pd.DataFrame({"a": np.linspace(0, 9000.5, len(Y))}), Y))
    with pytest.warns(SkewSVMWarning, match=r"'8,500' on line 2.*either would fit"):
        scores_of_file(model, "a;b\n8,500;x\n")


def test_a_spreadsheets_number_for_a_day_is_that_day(model):
    row = X.iloc[0].to_dict()
    as_number, as_date = (row | {"seen": day} for day in (45_322.5, datetime(2024, 1, 31, 12)))
    assert model.score_samples(as_number) == model.score_samples(as_date)


@pytest.mark.parametrize("form", ["strings", "dicts", "Arrow", "truths as words", "None as a word"])
def test_the_encoder_alone_reads_later_rows_alike(form):
    encoder = TableEncoder().fit(X, Y)
    assert encoder.transform(FORMS[form](X)) == pytest.approx(encoder.transform(X))


def test_a_huge_index_in_a_libsvm_file_costs_no_memory(tmp_path, scores_of_file):
    def model_with(index):
        rows = [f"{int(y)} 1:{a:.3f} {index}:{a * y:.3f}\n" for a, y in enumerate(Y[:100], 1)]
        (tmp_path / "a.svm").write_text("".join(rows))
        tracemalloc.start()
        model = train(make_dataset(read_file(tmp_path / "a.svm")))
        save(model, tmp_path / "m.skew")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return scores_of_file(load(tmp_path / "m.skew"), "".join(rows)), peak

    (narrow, _), (wide, peak) = model_with(2), model_with(19_000_000)
    assert wide == pytest.approx(narrow)
    assert peak < 19_000_000


def test_a_masked_cell_is_missing_and_a_complex_one_is_refused():
    model = train(dataset_from_arrays(X[["amount", "ticked"]], Y))
    masked = np.ma.array([[9.0, 1.0]], mask=[[True, False]])
    assert model.score_samples(masked) == model.score_samples([[None, 1]])
    with pytest.raises(InputError, match="Complex"):
        model.predict(np.array([[1j, 1]]))


def test_a_level_declared_as_na_is_that_level_in_a_later_csv_file(tmp_path, scores_of_file):
    rows = "".join(f"{a},{'NA' if y else 'EU'},{y}\n" for a, y in enumerate(Y[:30]))
    declared = "@attribute a real\n@attribute region {EU,NA}\n@attribute y {True,False}\n@data\n"
    (tmp_path / "a.arff").write_text(declared + rows)
    save(train(make_dataset(read_file(tmp_path / "a.arff"))), tmp_path / "m.skew")
    model = load(tmp_path / "m.skew")
    in_file = scores_of_file(model, "a,region,y\n" + rows)
    assert in_file == pytest.approx(scores_of_file(model, declared + rows))
    assert in_file[0] == pytest.approx(model.score_samples({"a": 0, "region": "NA"})[0])
    assert in_file[Y[:30]].min() > in_file[~Y[:30]].max()


def test_training_rows_from_python_get_the_checks_of_a_file():
    numbers, y = X[["amount", "ticked"]], pd.Series(Y * 1)
    with pytest.warns(SkewSVMWarning, match="indexes of X and y"):
        dataset_from_arrays(numbers[::-1], y)
    with pytest.warns(SkewSVMWarning, match="row 300, which holds the totals"):
        dataset = dataset_from_arrays(pd.concat([numbers, numbers.sum().to_frame().T]), [*y, 30])
    assert dataset.class_counts == {0: 270, 1: 30}
    hours = pd.date_range("2024-03-30", periods=len(Y), freq="h", tz="Europe/Berlin")
    assert set(np.diff(dataset_from_arrays(numbers, y, times=hours).times)) == {3600}
