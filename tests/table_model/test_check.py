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
    (serious,) = found[found["kind"] == kind]["serious"]
    with pytest.warns(SkewSVMWarning, match=f"Column '{column}'") as caught:
        risks = model.predict_proba(broken)[:, 1], model.predict_proba(NEW)[:, 1]
    assert caught[0].filename == __file__
    moved = 1 - np.minimum(*risks).sum() / np.maximum(*risks).sum()
    assert serious == (moved > 0.2 or kind == "unreadable") or 0.15 < moved < 0.25
    status, output = run("check", broken, "--json")
    changes = json.loads(output.out)["changes"]
    assert status == 3 * found["serious"].any()
    assert [c["kind"] for c in changes] == found["kind"].tolist()
    assert [c["serious"] for c in changes] == found["serious"].tolist()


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


def draw_rare(rows, seed, rate=0.008):
    """`code` is E in most rare rows and few others. The weather and `region` say nothing."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < rate
    columns = {
        "a": rng.normal(5 * y),
        "code": np.where(rng.random(rows) < np.where(y, 0.9, 0), "E", rng.choice(["A", "B"], rows)),
        "region": rng.choice(["N", "S", "Isles"], rows, p=[0.5, 0.49, 0.01]),
        "weather": rng.normal(-1, 3, rows).round(1),
        "size": np.where(rng.random(rows) < 0.002, np.nan, rng.random(rows)),
    }
    return pd.DataFrame(columns), y


@pytest.fixture(scope="module")
def of_rare():
    return TableModel("logistic", space={"C": [1.0]}).fit(*draw_rare(6000, 0))


@pytest.mark.parametrize(("rate", "moved"), [(0.0004, True), (0.008, False), (0.024, True)])
def test_a_small_share_flagged_is_judged_by_its_ratio(rate, moved, of_rare):
    found = of_rare.check(draw_rare(20_000, 1, rate)[0])
    assert found[found["kind"] == "flagged"]["serious"].tolist() == [True] * moved


def test_rare_levels_and_gaps_are_judged_by_their_ratios(of_rare):
    X = draw_rare(20_000, 1)[0]
    X = X.replace({"Isles": "N", "E": "A"}).assign(size=X["size"].mask(X.index % 70 == 0))
    found = of_rare.check(X).set_index("column")
    assert "is 0% of its values, against 0.7%" in found.loc["code", "message"]
    assert found.loc[["region", "size"], "kind"].tolist() == ["distribution", "gaps"]
    assert not found.loc[["region", "size"], "serious"].any()


@pytest.mark.parametrize("shift", [3, -4, 40])
def test_a_season_is_no_other_unit_and_is_serious_only_if_it_moves_the_scores(shift, of_rare):
    X = draw_rare(3000, 1)[0]
    found = of_rare.check(X.assign(weather=X["weather"] + shift))
    assert "weather" in set(found["column"]) and "scale" not in set(found["kind"])
    assert shift == 40 or not found["serious"].any()
    found = of_rare.check(X.assign(weather=X["weather"] + 3, a=X["a"] + 2))
    assert found[found["serious"] & (found["column"] != "(table)")]["column"].unique() == ["a"]


def draw_notes(rows, seed):
    rng = np.random.default_rng(seed)
    y, words = rng.random(rows) < 0.15, [f"w{k}" for k in range(400)]
    chances = 1 / np.arange(1, 401)

    def note(rare):
        own = rng.choice(words, rng.integers(6, 14), p=chances / chances.sum())
        return " ".join([*own, "arrears" if rare == (rng.random() < 0.97) else "thanks"])

    return pd.DataFrame({"note": list(map(note, y)), "a": rng.normal(y)}), y


@pytest.fixture(scope="module")
def fitted_on_notes():
    return TableModel("dec", space={"C": [1.0]}).fit(*draw_notes(800, 0))


@pytest.mark.parametrize(
    ("change", "kind", "serious", "words"),
    [
        (lambda notes: notes.str[:15], "length", True, "shorter texts"),
        (
            lambda notes: notes.str.replace("arrears", "overdue"),
            "words",
            True,
            "'arrears' is",
        ),
        (lambda notes: notes.str.replace(r"\bw5\b", "x5", regex=True), "words", False, "5' is in"),
    ],
)
def test_the_lengths_and_words_of_text_are_watched(
    change, kind, serious, words, fitted_on_notes, run
):
    save(fitted_on_notes, "m.skew")
    X = draw_notes(800, 1)[0]
    assert all(fitted_on_notes.check(X[:rows]).empty for rows in (1, 5, 50, 800))
    found = fitted_on_notes.check(X.assign(note=change(X["note"]))).set_index("kind")
    assert (found.loc[kind, "column"], found.loc[kind, "serious"]) == ("note", serious)
    assert words in found.loc[kind, "message"]
    assert found.loc[kind, "message"] in run("check", X.assign(note=change(X["note"])))[1].out
