"""A model of events at work: `evaluate` in Python and as a command, `predict` and `compare`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import skewsvm
from skewsvm import SVC, InputError, TableModel, evaluate, save
from skewsvm.cli import main
from skewsvm.io import splitting

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


def payments(start, days, seed, per_day=15, bursts=0.0):
    """Web payments look riskier than they are. With `bursts`, days are easy or hard."""
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(days), per_day)
    y = rng.random(len(day)) < (
        np.where(rng.random(days) < 0.2, 0.6, 0.01)[day] if bursts else 0.12
    )
    web, ease = rng.random(len(day)) < 0.3, 1.8 + bursts * rng.normal(size=days)[day]
    seconds = np.sort((86400 * (day + rng.random(len(day)))).astype(int))
    columns = {
        "at": pd.Timestamp(start) + pd.to_timedelta(seconds, "s"),
        "card": rng.choice([f"c{k}" for k in range(12)], len(day)),
        "sign": rng.normal(ease * y + web * bool(seed)).round(4),
        "noise": rng.normal(size=len(day)).round(4),
        "amount": rng.lognormal(3, 1, len(day)).round(2),
        "channel": np.where(web, "<b>web</b>", "shop"),
    }
    return pd.DataFrame({**columns, "fraud": np.where(y, "yes", "no")})


OLD, NEW = payments("2023-11-01", 61, 0), payments("2024-01-01", 91, 1)
Y, DAY = (NEW["fraud"] == "yes").to_numpy(), NEW["at"].dt.date
PENDING = NEW.assign(fraud=NEW["fraud"].where(NEW["at"] < "2024-03-01"))


def fitted(columns=("sign", "noise"), goal="gmean", **options):
    model = TableModel("logistic", goal, params={"C": 1}, inner_folds=2, **options)
    return model.fit(OLD[[*columns, *["at"] * ("time" in options)]], OLD["fraud"])


@pytest.fixture(scope="module")
def model():
    return fitted(["sign", "noise", "card"], time="at", entities=["card"], drop=["at"])


@pytest.fixture(scope="module")
def chances(model):
    return pd.Series(model.predict_proba(NEW)[:, 1])


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(model, "m.skew")

    def run(command, flags="", frame=NEW, status=0, saved="m.skew"):
        frame.to_csv("new.csv", index=False)
        assert main([command, saved, "new.csv", *flags.split()]) == status
        return capsys.readouterr()

    return run


def words(text):
    return " ".join(text.split())


def top_of_each_day(priorities, places):
    return (priorities.groupby(DAY).rank(method="first", ascending=False) <= places).to_numpy()


def test_predict_flags_the_top_of_each_day_in_a_file_of_any_order(run, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", 9000)
    monkeypatch.setattr(splitting, "_CHARACTERS_PER_COLUMN", 0)
    save(model := fitted(time="at"), "m.skew")
    shuffled, chances = (
        NEW.sample(frac=1, random_state=0),
        pd.Series(model.predict_proba(NEW)[:, 1]),
    )
    for flags, priorities in (("", chances), ("--amount amount", chances * NEW["amount"])):
        told = run("predict", f"--top 2 --per day --out p.csv {flags}", shuffled).err
        written = pd.read_csv("p.csv").set_axis(shuffled.index).sort_index()
        np.testing.assert_array_equal(written["label"] == "yes", top_of_each_day(priorities, 2))
        assert "the 2 riskiest rows of each day" in told
    np.testing.assert_allclose(written["expected_loss"], priorities)


def test_evaluate_measures_the_flags_that_predict_gives(run, chances):
    flags = "--top 2 --per day --amount amount"
    found = json.loads(run("evaluate", f"{flags} --json", PENDING).out)
    top, known = top_of_each_day(chances * NEW["amount"], 2), PENDING["fraud"].notna()
    assert found["confusion"] == metrics.confusion_matrix(Y[known], top[known]).tolist()
    caught = metrics.recall_score(Y[known], top[known], sample_weight=NEW["amount"][known])
    assert found["capacity"]["money_caught"] == found["money"]["money_caught"]
    assert found["money"]["money_caught"] == pytest.approx(caught)
    assert [entity["column"] for entity in found["capacity"]["entities"]] == ["card"]
    assert (found["pending"]["flagged"], found["time"]["unit"]) == (62, "month")
    text = run("evaluate", f"{flags} --by channel", PENDING).out
    assert "of the money" in words(text) and max(map(len, text.splitlines())) <= 80


def test_a_cost_goal_flags_by_expected_loss_and_odd_amounts_count_as_nothing(run):
    save(model := fitted(goal="cost=0.1"), "m.skew")
    odd = NEW.assign(amount=[None, -5, *NEW["amount"][2:]])
    output = run("predict", "--amount amount --out p.csv", odd)
    p, amounts = model.predict_proba(NEW)[:, 1], odd["amount"].fillna(0).clip(0)
    flags = p * amounts > 10 * (1 - p)
    np.testing.assert_array_equal(pd.read_csv("p.csv")["label"] == "yes", flags)
    assert "blank or below 0 in 2 rows" in output.err and "puts at 10" in output.err
    found = evaluate(model, odd, "fraud", amount="amount").results
    assert found["confusion"] == metrics.confusion_matrix(Y, flags).tolist()


def test_figures_by_month_with_pending_rows(model, chances):
    result = evaluate(model, PENDING, "fraud", per="month", by=["channel", "card"])
    frame, flags, month = result.to_frame(), model.predict(NEW) == "yes", NEW["at"].dt.month
    assert frame.index[:5].tolist() == ["all", "2024-01", "2024-02", "2024-03", "channel=shop"]
    for name, rows in {"2024-02": month == 2, "all": month < 3}.items():
        assert frame.loc[name, "sensitivity"] == pytest.approx(flags[rows & Y].mean())
        assert frame.loc[name, "false_positive_rate"] == pytest.approx(flags[rows & ~Y].mean())
        assert frame.loc[name, "roc_auc"] == pytest.approx(
            metrics.roc_auc_score(Y[rows], chances[rows])
        )
    expected = frame.loc["2024-03", ["pending", "pending_positives"]].tolist()
    assert expected == pytest.approx([31 * 15, chances[month == 3].sum()])
    assert "465 rows have no label yet" in words(repr(result))
    assert "The worst-served subgroup is '<b>web</b>' in 'channel'" in words(repr(result))
    assert "<b>web" not in result.to_html() + result._repr_html_()


def test_a_model_that_fades_gets_a_verdict(model):
    rows = payments("2024-01-01", 91, 2)
    is_late_fraud = (rows["fraud"] == "yes") & (rows["at"] >= "2024-03-01")
    faded = rows.assign(sign=rows["sign"] - 1.8 * is_late_fraud)
    assert evaluate(model, rows, "fraud", per="month").results["time"]["verdict"] == "steady"
    said = words(repr(evaluate(model, faded, "fraud", per="month")))
    assert "do not hold steady over the 3 months" in said and "in 2024-03" in said


def test_python_and_the_command_give_the_same_figures_and_page(run):
    flags = "--per month --by channel --by card --group card --amount amount --out page.html"
    printed = json.loads(run("evaluate", f"{flags} --json", PENDING).out)
    given = {
        "groups": NEW["card"].to_numpy(),
        "by": NEW[["channel", "card"]],
        "amount": NEW["amount"],
    }
    result = evaluate("m.skew", NEW.drop(columns="fraud"), PENDING["fraud"], per="month", **given)
    for key in ("confusion", "intervals", "subgroups", "money", "time", "pending"):
        assert result.results[key] == printed[key]
    result.results.update(printed)
    assert Path("page.html").read_text("utf-8") == result.to_html()
    assert [by["column"] for by in printed["subgroups"]] == ["channel", "card"]
    run("evaluate", "--out page.html")
    Path("mine.html").write_text("mine")
    assert "which is no evaluation" in run("evaluate", "--out mine.html", status=2).err


def test_intervals_are_as_wide_as_resampling_days_makes_them(model):
    rows = payments("2024-01-01", 100, 0, per_day=40, bursts=1.0)
    y, flags = rows["fraud"] == "yes", model.predict(rows) == "yes"
    day = rows["at"].dt.day_of_year
    found, rare = (part.groupby(day).sum().to_numpy() for part in (y & flags, y))
    drawn = np.random.default_rng(0).integers(100, size=(2000, 100))
    width = np.ptp(np.quantile(found[drawn].sum(axis=1) / rare[drawn].sum(axis=1), [0.025, 0.975]))

    def own_width(model, **options):
        return np.ptp(evaluate(model, rows, "fraud", **options).results["intervals"]["sensitivity"])

    assert own_width(fitted()) < 0.5 * width
    assert own_width(fitted(), groups=day) == pytest.approx(width, rel=0.2)
    assert own_width(model) == pytest.approx(width, rel=0.3)
    two_times = rows.assign(at=rows["at"].dt.floor("80D"))[lambda rows: rows["at"] > "2024"]
    assert evaluate(model, two_times, "fraud").results["clustered_by"] == []


def test_against_exits_with_3_only_if_the_first_is_clearly_worse(run):
    save(fitted(["noise"]), "poor.skew")
    assert "m.skew is clearly better than poor.skew" in words(
        run("evaluate", "--against poor.skew").out
    )
    assert "no clear difference" in run("evaluate", "--against m.skew").out
    late = run("evaluate", "--against poor.skew --since 2024-02-01 --top 40 --json").out
    rows, poor = NEW["at"] >= "2024-02-01", skewsvm.load("poor.skew").score_samples(NEW)
    other = json.loads(late)["against"]["figures"]["roc_auc"]["other"]
    assert other == pytest.approx(metrics.roc_auc_score(Y[rows], poor[rows]))
    output = run("evaluate", "--against m.skew --out page.html", status=3, saved="poor.skew")
    assert "clearly worse" in output.out and "Against" in Path("page.html").read_text("utf-8")


def test_a_share_of_weight_is_called_that(run):
    save(fitted(goal="top=10%"), "m.skew")
    assert "of the rows were flagged" in words(run("evaluate").out)
    said = words(run("evaluate", "--weight amount").out)
    assert "of the weight" in said and "of the rows were flagged" not in said
    assert "Precision Recall Weight " in words(run("evaluate", "--weight amount --top 9").out)


def test_rows_that_are_all_pending_are_counted(run):
    output = run("evaluate", "--per month --top 3 --out page.html", NEW.assign(fraud=None))
    assert "1,365 rows have no label yet" in words(output.out) and "2024-03" in output.out


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [NEW[~Y], NEW.assign(amount=0)], ids=["no cases", "no money"])
def test_with_nothing_to_catch_there_is_no_share_of_it(model, rows):
    options = {"per": "month", "amount": "amount", "groups": "card", "against": model}
    result = evaluate(fitted(goal="cost=0.1", time="at"), rows, "fraud", top=9, **options)
    found = json.loads(json.dumps(result.results, allow_nan=False))
    assert found["goal_value"] is found["money"]["money_caught"] is None
    assert "put none of" in result.to_html() and len(found["time"]["periods"]) == 3


def test_a_model_without_time_goes_by_a_date_among_the_subgroups():
    written = NEW.assign(at=NEW["at"].dt.strftime("%d/%m/%Y"))
    assert "at=2024-01-08" in evaluate(fitted(), written, "fraud", by="at").to_frame().index
    frame = evaluate(fitted(), written, "fraud", by="at", per="month").to_frame()
    assert frame.index.tolist() == ["all", "2024-01", "2024-02", "2024-03"]


def test_an_estimator_of_arrays_and_a_model_of_many_classes():
    X = NEW[["sign", "noise"]].to_numpy()
    plain = SVC().fit(X[:300], Y[:300])
    found = evaluate(plain, X, Y, top=50, by=NEW["channel"].tolist(), against=plain).results
    assert found["capacity"]["found"] == Y[np.argsort(-plain.decision_function(X))[:50]].sum()
    kinds = pd.Series(np.where(Y, NEW["channel"], "fine")).mask(NEW.index > 1200)
    many = TableModel("logistic", time="at", inner_folds=2).fit(
        NEW[["at", "sign"]][:500], kinds[:500]
    )
    result = evaluate(many, NEW, kinds, per="month", by="card", against=many, since="2024-02-05")
    assert result.to_frame().index[1] == "2024-02" and "no clear difference" in result.to_html()
    with pytest.raises(InputError, match="looks for the same labels"):
        evaluate(many, NEW, kinds, against=plain)


@pytest.mark.parametrize(
    ("command", "flags", "said"),
    [
        ("predict", "--per day", "--per needs --top"),
        ("predict", "--top 2 --per fortnight", "must be hour, day, week"),
        ("predict", "--top 2 --per day --save t.skew", "sets no threshold"),
        ("predict", "--amount channel", "must be a number"),
        ("evaluate", "--per hour", "periods, and at most 400"),
        ("evaluate", "--top 2 --threshold 0.5", "not both"),
        ("evaluate", "--amount price", "--amount is 'price'"),
        ("evaluate", "--out new.csv", "also an input"),
    ],
)
def test_a_bad_request_is_refused(run, command, flags, said):
    assert said in run(command, flags, status=2).err


def test_a_comparison_at_capacity_with_money_subgroups_and_outside_data():
    options = {"methods": ["logistic"], "references": False, "progress": False, "inner_folds": 2}
    options |= {
        "times": "at",
        "entities": ["card"],
        "folds": 2,
        "goal": "cost=0.1",
        "amount": "amount",
    }
    X, later = OLD.drop(columns="fraud"), (NEW.drop(columns="fraud"), NEW["fraud"])
    by, options["drop"] = ["channel", "card"], ["channel"]
    result = skewsvm.compare(X, OLD["fraud"], top=2, per="day", by=by, validation=later, **options)
    selected, held = result.results["selected"], result.held_out.join(OLD, on="row")
    held["loss"], y = held["probability"] * held["amount"], held["fraud"] == "yes"
    top = held.index.isin(held.sort_values("loss").groupby(held["at"].dt.date).tail(2).index)
    capacity, flags = selected["capacity"], held["label"] == "yes"
    assert capacity["precision"] == pytest.approx(y[top].mean())
    assert capacity["money_caught"] == pytest.approx(np.average(top[y], weights=held["amount"][y]))
    assert capacity["entities"][0]["flagged"] == top.sum()
    cost = held["amount"][y & ~flags].sum() + 10 * (flags & ~y).sum()
    assert selected["goal_value"] == pytest.approx(1 - cost / held["amount"][y].sum())
    # The threshold serves a miss of the usual amount, and the file remembers the cost of a unit.
    usual = OLD["amount"][OLD["fraud"] == "yes"].mean()
    assert float(result.model.goal.removeprefix("cost=")) == pytest.approx(0.1 * usual, rel=0.01)
    alone = evaluate(result.model, *later, top=2, per="day", amount="amount").results
    assert (
        alone["goal"] == "cost=0.1"
        and alone["capacity"] == result.results["validation"]["capacity"]
    )
    inside, outside = words(repr(result)).split("Validation data:")
    assert "No subgroup of 'channel' or 'card' clearly differs" in inside
    assert "The worst-served subgroup is '<b>web</b>'" in outside
    assert "At capacity in the validation data" in result.to_html()
    with pytest.raises(InputError, match="needs each row's time"):
        skewsvm.compare(X, OLD["fraud"], per="day")
    with pytest.raises(InputError, match="no cost to save"):
        skewsvm.compare(X.assign(amount=0), OLD["fraud"], **options)
