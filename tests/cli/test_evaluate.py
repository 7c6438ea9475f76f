"""The options of `evaluate`, and `compare --validation`."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from skewsvm import TableModel, load, save
from skewsvm.cli import main


def claims(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.15
    columns = {"amount": rng.normal(2 * y), "shop": rng.choice(["north", "south"], rows)}
    return pl.DataFrame({**columns, "w": rng.integers(4, size=rows), "fraud": y * 1})


OLD, NEW = claims(300, 0), claims(400, 1)
Y = NEW["fraud"].to_numpy() == 1


@pytest.fixture(scope="module")
def model():
    return TableModel("dec", params={"C": 1, "gamma": 0.3}).fit(OLD["amount", "shop"], OLD["fraud"])


@pytest.fixture
def evaluate(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(model, "m.skew")

    def run(flags="", frame=NEW, status=0):
        frame.write_csv("new.csv")
        assert main(["evaluate", "m.skew", "new.csv", *flags.split()]) == status
        return capsys.readouterr()

    return run


def test_a_threshold_weights_and_subgroups_together(evaluate, model):
    output = evaluate("--threshold 0.4 --weight w --by shop --json")
    found, w, p = json.loads(output.out), NEW["w"].to_numpy(), model.predict_proba(NEW)[:, 1]
    assert found["confusion"] == metrics.confusion_matrix(Y, p > 0.4, sample_weight=w).tolist()
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(Y, p, sample_weight=w))
    assert found["risk"]["predicted"] == pytest.approx(np.average(p, weights=w))
    assert (found["rows"], found["probability_threshold"]) == ((w > 0).sum(), 0.4)
    for group in found["by"]["groups"]:
        rows = (NEW["shop"] == group["name"]).to_numpy() & ~Y
        alarms = np.average(p[rows] > 0.4, weights=w[rows])
        low, high = group["intervals"]["false_positive_rate"]
        assert group["false_positive_rate"] == pytest.approx(alarms) and low < alarms < high
    assert "of weight 0" in output.err


def test_the_text_has_intervals_gains_risk_and_subgroups_in_80_columns(evaluate):
    text = evaluate("--by shop").out
    assert all(word in text for word in ("95% interval", "Lift", "Observed", "south"))
    assert "about right" in text and max(map(len, text.splitlines())) <= 80


def test_a_changed_base_rate_shows_as_probabilities_that_are_too_low(evaluate):
    enriched = pl.concat([NEW, *[NEW.filter(fraud=1)] * 4])
    assert "too low" in " ".join(evaluate(frame=enriched).out.split())


@pytest.mark.parametrize("label", [0, 1])
def test_a_file_of_one_class_gives_what_it_can(evaluate, label):
    assert "lacks one of the classes" in evaluate("--by shop", NEW.filter(fraud=label)).out
    assert "Of 1 row" in evaluate(frame=NEW.filter(fraud=label)[:1]).out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--threshold 40", "from 0 to 1"),
        ("--threshold nan", "from 0 to 1"),
        ("--by town", "--by is 'town'"),
        ("--weight shop", "every row needs a number"),
    ],
)
def test_a_bad_option_is_refused(evaluate, flags, words):
    assert words in evaluate(flags, status=2).err


def test_many_classes_with_one_absent(evaluate):
    sizes = pl.Series(np.digitize(OLD["amount"], [0.5, 1.8]))
    save(TableModel("dec", params={"C": 1, "gamma": 1}).fit(OLD[["amount"]], sizes), "m.skew")
    frame = NEW.with_columns(size=np.digitize(NEW["amount"], [0.5, 1.8])).filter(pl.col("size") > 0)
    found = json.loads(evaluate("--target size --by shop --json", frame).out)
    assert [one["recall"] is None for one in found["classes"]] == [True, False, False]
    assert "hardest class" in " ".join(evaluate("--target size --by shop", frame).out.split())
    assert "'1' 50%, '2' 50%" in evaluate("--target size --threshold 0.5", frame).out


def test_validation_in_compare_is_evaluate_on_the_saved_model(evaluate, capsys, tmp_path):
    OLD.write_csv("old.csv")
    NEW.drop("amount").write_csv("short.csv")
    NEW.write_csv("later.csv")
    command = "compare old.csv --methods dec --folds 2 --inner-folds 2 --weight w --by shop"
    assert main([*command.split(), "--validation", "short.csv"]) == 2
    assert "'amount'" in capsys.readouterr().err and not (tmp_path / "old-skewsvm").exists()
    assert main([*command.split(), "--validation", "later.csv"]) == 0
    assert "Validation data: By weight, the model finds" in capsys.readouterr().out
    save(load("old-skewsvm/model.skew"), "m.skew")
    outside = json.loads((tmp_path / "old-skewsvm/results.json").read_text())["validation"]
    alone = json.loads(evaluate("--weight w --by shop --json").out)
    keys = ("confusion", "intervals", "gains", "by", "calibration")
    assert [outside[key] for key in keys] == [alone[key] for key in keys]
    assert "<h2>Validation data" in (tmp_path / "old-skewsvm/report.html").read_text()
