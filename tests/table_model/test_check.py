"""Changes in later rows are named, and fresh rows from the same source raise nothing."""

import json
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.inspection import partial_dependence

from skewsvm import AutoSVC, SkewSVMWarning, TableEncoder, TableModel, load, save
from skewsvm.cli import main
from skewsvm.io import splitting as row_splitting
from skewsvm.tables.drift import evidence

pytestmark = pytest.mark.filterwarnings("error::skewsvm.SkewSVMWarning")


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.1
    columns = {
        "a": rng.normal(100 + 30 * y, 15),
        "age": rng.integers(18, 80, rows) * 1.0,
        "debt": np.where(rng.random(rows) < 0.9, 0, rng.lognormal(5, 1.5, rows).round()),
        "visits": np.where(rng.random(rows) < 0.5, np.nan, rng.poisson(2, rows)),
        "plan": rng.choice(["Basic", "Plus", "Pro"], rows, p=[0.6, 0.3, 0.1]),
        "shop": [f"S{i}" for i in rng.zipf(1.3, rows)],
    }
    return pd.DataFrame(columns), y


NEW, NEW_Y = draw(600, 1)


@pytest.fixture(scope="module")
def fitted():
    return TableModel("dec", space={"C": [1.0]}, n_jobs=1).fit(*draw(600, 0))


@pytest.fixture
def model(fitted):
    """One that has warned of nothing yet."""
    return deepcopy(fitted)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(row_splitting, "BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(row_splitting, "_CHARACTERS_PER_COLUMN", 0)
    save(model, "m.skew")

    def run(command, frame, *flags):
        frame.to_csv("new.csv", index=False)
        with warnings.catch_warnings(action="always"):
            return main([command, "m.skew", "new.csv", *flags]), capsys.readouterr()

    return run


def test_the_evidence_is_half_the_g_statistic():
    g = chi2_contingency([[7, 13], [30, 270]], correction=False, lambda_="log-likelihood")
    assert 2 * evidence(7, 20, 30, 300) == pytest.approx(g.statistic)


@pytest.mark.parametrize("rows", [1, 2, 10, 100, 5000])
def test_fresh_rows_are_quiet(rows, model):
    for seed in range(2, 12):
        fresh = draw(rows, seed)[0]
        model.predict(fresh)
        assert model.check(fresh.astype({"a": "float32"})).empty


FAULTS = {
    "an emptied number": ("a", "gaps", lambda X: np.nan),
    "an emptied category": ("plan", "gaps", lambda X: None),
    "gaps filled with zeros": ("visits", "gaps", lambda X: X["visits"].fillna(0)),
    "renamed levels": ("plan", "unseen", lambda X: X["plan"] + " 2025"),
    "many levels renamed": ("shop", "unseen", lambda X: X["shop"].str[1:]),
    "other shares": ("plan", "distribution", lambda X: X["plan"].replace("Basic", "Pro")),
    "months for years": ("age", "scale", lambda X: X["age"] * 12),
    "thousands for ones": ("a", "scale", lambda X: X["a"] / 1000),
    "a stuck value": ("age", "distribution", lambda X: 40),
    "a shift": ("a", "distribution", lambda X: X["a"] + 15),
    "a new sentinel": ("debt", "range", lambda X: X["debt"].mask(X.index % 5 == 0, -1)),
    "words": ("age", "unreadable", lambda X: X["age"].astype(str).mask(X.index % 5 == 0, "old")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_alike_in_python_and_in_a_streamed_file(fault, model, run):
    column, kind, change = FAULTS[fault]
    broken = NEW.assign(**{column: change})
    found = model.check(broken)
    assert list(found.columns) == ["column", "kind", "serious", "message"]
    assert set(found["column"]) == {column, "(table)"}
    assert found[found["kind"] == kind]["serious"].tolist() == [True]
    with pytest.warns(SkewSVMWarning, match=f"Column '{column}'") as caught:
        model.predict_proba(broken)
    assert caught[0].filename == __file__
    status, output = run("check", broken, "--json")
    changes = json.loads(output.out)["changes"]
    assert (status, [change["kind"] for change in changes]) == (3, found["kind"].tolist())


@pytest.mark.parametrize("others", [0, 597])
def test_far_values_are_named_with_their_rows_and_look_no_safer(others, model, run):
    rows = pd.concat([NEW[:1]] * 3 + [NEW[:others]], ignore_index=True)
    rows.loc[:2, "a"] = [150, 400, 5000]
    with pytest.warns(SkewSVMWarning, match="'a' has 2 values.*400 on row 1, 5000 on row 2"):
        risks = model.predict_proba(rows)[:3, 1]
    assert risks.min() > 0.8 * risks[0]
    status, output = run("predict", rows)
    assert (status, output.err.count("400 on line 3, 5000 on line 4")) == (0, 1)


def test_one_row_is_enough_for_what_training_never_had(model):
    row = NEW.iloc[0].to_dict()
    for change, message in (
        ({"age": 480}, "480"),
        ({"plan": "Gold"}, "'Gold'"),
        ({"a": ""}, "empty"),
    ):
        with pytest.warns(SkewSVMWarning, match=message):
            model.predict(row | change)
    model.predict(row | {"shop": "never seen, as is usual", "visits": None})


def test_check_says_that_all_is_well_and_gives_the_share_flagged(model, run):
    status, output = run("check", NEW)
    assert (status, output.out.splitlines()[0]) == (0, "Checked 600 rows: no change found.")
    assert f"labels {model.predict(NEW).sum()} of 600 rows" in output.out
    assert model.profile_.flagged == pytest.approx(model.predict(NEW).mean(), abs=0.06)
    risky = model.check(NEW[model.predict(NEW)]).set_index("kind")
    assert risky.loc["flagged", "serious"]


def test_evaluate_warns_too(run):
    status, output = run("evaluate", NEW.assign(plan=None, target=NEW_Y * 1))
    assert (status, output.err.count("'plan' is empty in all 600 rows")) == (0, 1)


def test_a_last_row_of_totals_is_pointed_out(model, run):
    totals = {**NEW.select_dtypes("number").sum(), "plan": "Total"}
    rows = pd.concat([NEW, pd.DataFrame([totals])])
    assert model.check(rows)["kind"].tolist() == ["totals", "flagged"]
    assert "line 602, holds the totals" in run("predict", rows)[1].err


def test_rows_without_a_value_are_pointed_out(model, run):
    rows = NEW.assign(note="kept")
    rows.loc[[7, 500], NEW.columns] = None
    rows.loc[300, NEW.columns.drop("plan")] = None
    assert model.check(rows)["kind"].tolist() == ["empty", "flagged"]
    assert "has a value in 2 rows, the first on line 9." in run("predict", rows)[1].err


def test_drift_is_told_once_and_not_at_all_while_it_is_switched_off(model):
    partial_dependence(model.set_params(warn_drift=False), NEW, ["age"], grid_resolution=3)
    with pytest.warns(SkewSVMWarning, match="'age' has changed") as caught:
        partial_dependence(model.set_params(warn_drift=True), NEW, ["age"], grid_resolution=3)
    assert len(caught) == 1
    with pytest.warns(SkewSVMWarning, match="'age'.*unit"):
        model.predict(NEW.assign(age=NEW["age"] * 12))
    assert "age" in model.check(NEW.assign(age=40))["column"].tolist()


def test_a_model_from_the_first_release_does_what_it_can():
    folder = Path(__file__).parents[1] / "releases" / "0.1.0"
    older, rows = load(folder / "models" / "table-dec-2.skew"), pd.read_csv(folder / "mixed.csv")
    number, category = older.encoder_.numbers_[0], next(iter(older.encoder_.levels_))
    for change, kinds in (
        ({number: rows[number] * 1000}, {"scale", "range"}),
        ({category: None}, {"gaps"}),
        ({category: "something new"}, {"unseen"}),
    ):
        found = older.check(rows.assign(**change))
        assert kinds & set(found[found["serious"] & found["column"].isin([*change])]["kind"])


def test_a_thinned_and_weighted_table_stands_for_its_source():
    X, y = draw(6000, 20)
    X["plan"] = X["plan"].mask(y & (X.index % 2 == 0), "Pro")
    X["debt"] = X["debt"].mask(y & (X.index % 3 > 0))
    kept = (y | (X.index % 20 == 0)) & (X.index < 4000)
    weight = np.where(y, 1, 20)[kept]
    model = TableModel("dec", space={"C": [1.0]}, pos_label=True)
    model.fit(X[kept], y[kept], sample_weight=weight)
    assert model.check(X[4000:]).empty
    assert model.profile_.flagged == pytest.approx(model.predict(X[4000:]).mean(), abs=0.06)
    assert {"a", "plan", "debt"} <= set(model.check(X[kept])["column"])
    for fitted in (TableEncoder(), AutoSVC(time_budget=0.1)):
        profile = fitted.fit(X[kept], y[kept], sample_weight=weight).profile_
        gaps = np.average(X["debt"][kept].isna(), weights=weight)
        assert profile.gaps["debt"] / profile.rows == pytest.approx(gaps)


def test_weights_that_are_amounts_leave_later_rows_as_they_were(tmp_path):
    X, y = draw(600, 0)
    model = TableModel("dec", space={"C": [1.0]}).fit(X, y, sample_weight=X["age"] ** 3 + 0.5)
    save(model, tmp_path / "m.skew")
    model = load(tmp_path / "m.skew")
    assert model.check(NEW).empty
    assert model.check(NEW.sample(300, weights=NEW["age"] ** 3, replace=True, random_state=0)).empty
    assert "age" in model.check(NEW.assign(age=NEW["age"] / 2))["column"].tolist()
