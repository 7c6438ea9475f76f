"""A time that is given as several columns."""

import numpy as np
import pandas as pd
import pytest

from skewsvm import (
    InputError,
    SkewSVMWarning,
    TableModel,
    compare,
    load,
    onnx_inputs,
    save,
    to_onnx,
)
from skewsvm.cli import main
from skewsvm.tables.dataset import dataset_from_arrays

PARTS = ["year", "month", "day", "hour"]
QUICK = {"method": "dec", "params": {"C": 1.0, "gamma": 0.2}, "inner_folds": 2}


@pytest.fixture(scope="module")
def events():
    """Weekends are risky. The rows are shuffled, and pass a new year and a leap day."""
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2023-11-01") + pd.to_timedelta(rng.permutation(4000)[:900], "h")
    X = pd.DataFrame({part: getattr(when, part) for part in PARTS})
    X = X.assign(when=when, x=rng.normal(size=900), shop=rng.choice(list("abcdef"), 900))
    return X, pd.Series(rng.random(900) < np.where(when.dayofweek >= 5, 0.4, 0.03), name="rare")


def seconds(X):
    return np.sort([moment.timestamp() for moment in X["when"]])


@pytest.mark.parametrize(
    ("edit", "times"),
    [
        (lambda X: X, "year,month,day,hour"),
        (lambda X: X, ["hour", "day", "month", "year"]),
        (lambda X: X.assign(month=X.when.dt.strftime("%b"), year=X.year - 2000), "1,2,3,4"),
        (
            lambda X: X.rename(columns=dict(zip(PARTS, ["an", "mois", "jour", "h"], strict=True))),
            "an, mois, jour, h",
        ),
    ],
)
def test_the_parts_give_the_dates(events, edit, times):
    X, y = events
    assert dataset_from_arrays(edit(X), y, times=times).times.tolist() == seconds(X).tolist()


@pytest.mark.parametrize("history", [{}, {"entities": ["shop"], "label_delay": "1d"}])
def test_a_model_is_that_of_one_column_of_dates(events, history, tmp_path):
    X, y = (part.iloc[np.argsort(events[0]["when"])] for part in events)
    apart, whole = X.drop(columns="when"), X.drop(columns=PARTS)[["x", "shop", "when"]]
    save(TableModel(time=PARTS, **QUICK, **history).fit(apart[:700], y[:700]), tmp_path / "m.skew")
    ours = load(tmp_path / "m.skew")
    theirs = TableModel(time="when", **QUICK, **history).fit(whole[:700], y[:700])
    expected = theirs.predict_proba(whole[700:])
    assert ours.predict_proba(apart[700:]) == pytest.approx(expected, abs=1e-6)
    row = apart[700:701].to_dict("records")[0]
    assert ours.predict_proba(row) == pytest.approx(expected[:1], abs=1e-6)


def test_later_rows_may_lack_the_parts(events):
    X, y = events[0].drop(columns="when"), events[1]
    model = TableModel(time="year,month,day", **QUICK).fit(X, y)
    with pytest.warns(SkewSVMWarning, match="lacks the time column 'year,month,day'") as told:
        assert len(model.predict(X.drop(columns="day"))) == len(X)
    assert len(told) == 1


def test_on_the_command_line(events, tmp_path, capsys):
    X, y = events
    data, model = str(tmp_path / "rows.csv"), str(tmp_path / "model.skew")
    X.drop(columns="when").assign(rare=y).to_csv(data, index=False)
    main(["fit", data, "--time", "year,month,day", "--method", "dec", "--out", model])
    scores = tmp_path / "scores.csv"
    main(["predict", model, data, "--since", "2024-03-01", "--reasons", "1", "--out", str(scores)])
    written = pd.read_csv(scores)
    assert len(written) == (X["when"] >= "2024-03-01").sum()
    assert written["reason_1"].str.contains("year,month,day = 2024-0[34]-").any()


def test_without_a_year_the_rows_are_of_one_and_none_is_shown(events):
    X, y = (part[events[0]["year"] == 2024] for part in events)
    options = {"methods": ["dec"], "references": False, "folds": 2, "progress": False}
    results = compare(X[["month", "day", "x"]], y, times="month,day", **options).results
    assert results["time"]["last"] == X["when"].max().strftime("%b %d")
    assert "2000" not in str([period["name"] for period in results["time"]["periods"]])
    assert "no year" in " ".join(results["data"]["notes"])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("year,day", "must be a date's year, month, day"),
        ("day,hour", "must be a date's year, month, day"),
        ("year,x,month", "must be a date's year, month, day"),
        ("year,mnth", "no such column"),
        ("year,month,day", "no date on row 5: year '2023', month '2', day '29'"),
    ],
)
def test_what_is_no_date_is_refused(events, times, message):
    X, y = events[0].copy(), events[1]
    X.loc[5, ["year", "month", "day"]] = 2023, 2, 29
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(X, y, times=times)


def test_an_exported_graph_is_fed_from_the_parts(events, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, y = events[0].drop(columns="when"), events[1]
    model = TableModel(time=PARTS, **QUICK).fit(X, y)
    to_onnx(model, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    probabilities = session.run(None, onnx_inputs(X, session))[1]
    assert probabilities.reshape(len(X), -1)[:, -1] == pytest.approx(
        model.predict_proba(X)[:, 1], abs=1e-4
    )
