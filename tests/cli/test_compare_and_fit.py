import errno
import json
import signal
import subprocess
import sys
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
    options.append("--verbose")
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


def test_fit_warns_of_a_column_that_gives_the_target_away(table, capsys):
    table.select("a", "b", "shop", refund="outcome", outcome="outcome").write_csv("leak.csv")
    for name, warned in (("claims.csv", False), ("leak.csv", True)):
        assert main(["fit", name, "--method", "dec", "--out", "m"]) == 0
        assert ("'refund' gives the target away" in capsys.readouterr().err) == warned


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
        ("fit absent.csv --out m --method smoat", "Did you mean 'smote'"),
        ("fit claims.csv --out m --number a --text a", "both --number and --category"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["claims.csv"]


def test_fit_replaces_a_model_but_no_other_file(capsys):
    Path("notes.txt").write_text("mine")
    for out, status in (("m", 0), ("m", 0), ("notes.txt", 2)):
        assert main(["fit", "claims.csv", "--method", "dec", "--out", out]) == status
    assert "not a model" in capsys.readouterr().err and Path("notes.txt").read_text() == "mine"


QUICK = ["compare", "claims.csv", "--methods", "dec", "--folds", "2", "--inner-folds", "2"]
KILLED_AT_THE_FOURTH_CHECKPOINT = """
import itertools, os, signal
from skewsvm.cli import main

files, sync = itertools.count(1), os.fsync
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL) if next(files) == 4 else sync(file)
main()
"""


def figures(folder):
    results = json.loads(Path(folder, "results.json").read_text())
    methods = {name: {**row, "seconds": 0} for name, row in results["methods"].items()}
    return {**results, "methods": methods, "run": None}


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_after_a_kill_in_the_middle_of_a_write_the_same_command_resumes(table, capsys):
    command = [sys.executable, "-c", KILLED_AT_THE_FOURTH_CHECKPOINT, *QUICK]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert main(QUICK) == 0
    assert "an earlier run finished 3 of 12 steps" in capsys.readouterr().err
    left = sorted(path.name for path in Path("claims-skewsvm").iterdir())
    assert left == ["held_out.csv", "model.skew", "report.html", "results.json"]
    assert main([*QUICK, "--out", "whole"]) == 0
    assert figures("claims-skewsvm") == figures("whole")
    resumed, whole = (load(f"{folder}/model.skew") for folder in ("claims-skewsvm", "whole"))
    assert np.array_equal(resumed.score_samples(table), whole.score_samples(table))


def test_a_disk_that_fills_at_the_report_loses_no_work(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("skewsvm.comparison.folder.write_atomically", full)
        assert main(QUICK) == 1
    assert main(QUICK) == 0
    assert "an earlier run finished 10 of 12 steps" in capsys.readouterr().err
