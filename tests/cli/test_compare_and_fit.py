import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from skewsvm import load
from skewsvm.cli import main
from tests.data import blobs


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """claims.csv in the working folder, with a text column and an empty cell."""
    X, y = blobs(130, 20, shift=2)
    X[3, 0] = np.nan
    columns = {"a": X[:, 0], "b": X[:, 1], "shop": np.resize(["north", "south", "web"], 150)}
    frame = pl.DataFrame({**columns, "outcome": np.array(["ok", "fraud"])[y]}, nan_to_null=True)
    monkeypatch.chdir(tmp_path)
    frame.write_csv("claims.csv")
    return frame


def test_compare_says_what_it_read_and_writes_results_and_a_model(table, capsys, monkeypatch):
    options = ["--methods", "smote", "--folds", "2", "--inner-folds", "2", "--goal", "f2"]
    monkeypatch.setattr("sys.argv", ["/bin/skewsvm", "compare", "claims.csv", *options])
    assert main() == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("'outcome'", "'fraud'", "smote", "balanced-forest"))
    results = json.loads(Path("claims-skewsvm/results.json").read_text())
    assert (results["goal"]["name"], results["evaluation"]["folds"]) == ("f2", 2)
    assert results["run"]["command"] == " ".join(["skewsvm", "compare", "claims.csv", *options])
    model = load("claims-skewsvm/model.skew")
    assert model.method == results["selected"]["method"]
    scores = model.score_samples(table)
    assert roc_auc_score(table["outcome"] == "fraud", scores) > 0.95
    assert np.array_equal(model.predict(table) == "fraud", scores > results["model"]["threshold"])
    assert main(["compare", "claims.csv", "--seed", "1"]) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_fit_keeps_given_parameters_tunes_the_rest_and_reports_on_the_goal(capsys):
    options = ["--method", "dec", "--param", "C=3", "--param", "kernel=laplacian"]
    assert main(["fit", "claims.csv", *options, "--goal", "recall>=0.8", "--out", "m.skew"]) == 0
    assert "recall>=0.8 was met" in capsys.readouterr().out
    estimator = load("m.skew").estimator
    assert (estimator.C, estimator.kernel) == (3, "laplacian") and estimator.gamma != "scale"


def test_fit_can_keep_the_methods_own_boundary():
    assert (
        main(["fit", "claims.csv", "--method", "dec", "--threshold", "native", "--out", "m"]) == 0
    )
    assert load("m").threshold_ == 0


def test_fit_defaults_to_auto_with_its_own_threshold(table):
    assert main(["fit", "claims.csv", "--out", "m.skew"]) == 0
    model = load("m.skew")
    own = model.estimator.predict(model.preprocessor.transform(table))
    assert model.method == "auto" and np.array_equal(model.predict(table) == "fraud", own == 1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare claims.csv --goal recall", "flagging every row"),
        ("compare claims.csv --methods dec,smoat", "Did you mean 'smote'"),
        ("compare claims.csv --jobs 0", "number of jobs"),
        ("compare claims.csv --out claims.csv", "it is a file"),
        ("fit claims.csv --out m --method dec --param c=1", "no parameter 'c'"),
        ("fit claims.csv --out m --method dec --param C=much", "'much'"),
        ("fit claims.csv --out m --method dec --param C", "NAME=VALUE"),
        ("fit claims.csv --out claims.csv", "the data file"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["claims.csv"]
