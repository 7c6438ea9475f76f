"""Warnings for a score that rests on the same days or entities."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from skewsvm import TableModel, compare
from skewsvm.cli import main
from skewsvm.comparison.statistics import familiarity
from skewsvm.comparison.statistics.familiarity import familiarity_in
from skewsvm.tables.dataset import dataset_from_arrays

ROWS = 3000
QUICK = {"methods": ["dec"], "spaces": {"dec": {"C": [1.0]}}, "references": False}
QUICK |= {"folds": 3, "inner_folds": 2, "progress": False}


def dated(risk, days=240, seed=0):
    """`risk` takes a generator, the rows' days from 0, and their dates."""
    rng = np.random.default_rng(seed)
    day = rng.integers(days, size=ROWS)
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    X = pd.DataFrame({"date": dates, "x": rng.normal(size=ROWS)})
    return X, rng.random(ROWS) < risk(rng, day, dates)


def bad_days(rng, day, dates):
    return np.where(rng.random(day.max() + 1) < 0.15, 0.5, 0.01)[day]


def visits(names, column="patient", seed=0):
    """Each of 150 patients has a risk of their own."""
    rng = np.random.default_rng(seed)
    who = rng.integers(150, size=ROWS)
    X = pd.DataFrame({column: [names.format(k) for k in who], "x": rng.normal(size=ROWS)})
    return X, rng.random(ROWS) < np.where(rng.random(150) < 0.2, 0.45, 0.02)[who], who


def warnings_for(X, y, **roles):
    return familiarity_in(dataset_from_arrays(X, y, **roles))


def test_bad_days_are_warned_of_at_the_headline_and_the_advice_removes_the_warning():
    X, y = dated(bad_days)
    result = compare(X, y, **QUICK)
    (warning,) = result.results["warnings"]
    assert (warning["kind"], warning["column"], warning["serious"]) == ("same-times", "date", True)
    figure = f"{warning['trial']['apart']:.2f} in time order"
    for view in (repr(result), result.to_html(), result._repr_html_()):
        text = " ".join(view.split()).replace("&#39;", "'")
        assert "Do not rely on these figures yet: they rest on seeing the same dates" in text
        assert figure in text and "times='date'" in text
    timed = compare(X, y, times="date", **QUICK).results
    assert timed["warnings"] == [] and timed["selected"]["roc_auc"] < 0.65


def test_the_trial_tells_what_a_model_does_on_the_next_months():
    X, y = dated(bad_days, seed=1)
    trial = warnings_for(X, y)[0]["trial"]
    late = (X["date"] > X["date"].quantile(2 / 3, interpolation="lower")).to_numpy()
    model = TableModel(method="dec").fit(X[~late], y[~late])
    assert trial["rows"] == late.sum() and trial["shuffled"] > 0.75
    later = roc_auc_score(y[late], model.decision_function(X[late]))
    assert trial["apart"] == pytest.approx(later, abs=0.1)


@pytest.mark.parametrize(
    ("parts", "advice"),
    [
        ({"year": "%Y", "month": "%m", "day": "%d"}, "year,month,day"),
        ({"DayofMonth": "%d", "Month": "%B", "DayOfWeek": "%w"}, "Month,DayofMonth"),
    ],
)
def test_a_date_in_several_columns_counts(parts, advice):
    X, y = dated(bad_days)
    dates = X.pop("date")
    X = X.assign(**{name: dates.dt.strftime(form) for name, form in parts.items()})
    (warning,) = warnings_for(X, y)
    assert f"times={advice!r}" in warning["message"]


@pytest.mark.parametrize(
    ("risk", "days"),
    [
        (lambda rng, day, dates: np.where(dates.dayofweek >= 5, 0.3, 0.02), 240),
        (lambda rng, day, dates: np.where(dates.month.isin([6, 7, 11]), 0.3, 0.02), 365),
        (lambda rng, day, dates: np.where(dates.month.isin([12, 1]), 0.3, 0.02), 1100),
        (lambda rng, day, dates: 0.3 * (day / 365) ** 2, 365),
    ],
    ids=["weekends", "the seasons of one year", "winters", "a trend"],
)
def test_a_true_effect_of_the_calendar_draws_no_warning(risk, days):
    assert warnings_for(*dated(risk, days)) == []


def test_nothing_is_fitted_where_labels_do_not_come_in_bunches(monkeypatch):
    monkeypatch.setattr(familiarity, "fit", None)
    X, y = dated(lambda *_: 0.1)
    assert warnings_for(X.assign(customer=np.arange(ROWS) % 200), y) == []


@pytest.mark.parametrize(
    ("column", "names", "serious"),
    [("patient", "p{}", True), ("ref", "C{:04}", True), ("town", "town {}a", False)],
)
def test_the_same_entities_are_warned_of_until_they_are_groups(column, names, serious):
    X, y, who = visits(names, column)
    (warning,) = warnings_for(X, y)
    assert (warning["kind"], warning["serious"]) == ("same-entities", serious)
    assert f"groups={column!r}" in warning["message"]
    assert warning["trial"]["shuffled"] > 0.75 and warning["trial"]["apart"] < 0.6
    assert warnings_for(X, y, groups=who) == []


def test_what_lasts_in_an_entity_is_fair_but_its_passing_spells_are_not():
    X, y, who = visits("p{}")
    rng = np.random.default_rng(1)
    day = rng.integers(300, size=ROWS)
    X["date"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    assert not any(warning["serious"] for warning in warnings_for(X, y))
    start = np.where(rng.random(150) < 0.3, rng.choice([0, 100, 200], 150), 999)[who]
    (warning,) = warnings_for(X, (day >= start) & (day < start + 100) | (rng.random(ROWS) < 0.01))
    assert warning["serious"] and "times='date' and entities='patient'" in warning["message"]


def test_fit_warns_too(tmp_path, capsys):
    X, y = dated(bad_days)
    X.assign(rare=y).to_csv(tmp_path / "days.csv", index=False)
    options = ["--method", "dec", "--param", "C=1", "--param", "gamma=0.1"]
    main(["fit", str(tmp_path / "days.csv"), *options, "--out", str(tmp_path / "model.skew")])
    assert "give --time 'date'" in " ".join(capsys.readouterr().err.split())
