"""`predict` and `evaluate` on later files."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

from skewsvm import SVC, save
from skewsvm.cli import main
from skewsvm.io import splitting as row_splitting
from skewsvm.io.read import read_file
from skewsvm.tables.dataset import make_dataset
from skewsvm.tables.options import ReadOptions
from tests.table_model.trained import customers, train

FRAME = customers()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(frame=FRAME, options=None, roles=None, goal="gmean", **csv_form):
    frame.write_csv("train.csv", **csv_form)
    model = train(make_dataset(read_file("train.csv", options), **roles or {}), goal=goal)
    save(model, "m.skew")
    return model


@pytest.fixture
def run(capsys):
    def run(command, frame, *flags, status=0, **csv_form):
        if frame is not None:
            frame.write_csv("new.csv", **csv_form)
        assert main([command, "m.skew", "new.csv", *flags]) == status
        return capsys.readouterr()

    return run


def scores(output):
    return pl.read_csv(output.out.encode())["score"].to_numpy()


def test_one_row_out_for_each_row_in_across_batches(run, monkeypatch):
    model = fit()
    monkeypatch.setattr(row_splitting, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(row_splitting, "_CHARACTERS_PER_COLUMN", 0)
    new = FRAME.select(Town="town", extra=1, AGE="age", id="id", amount="amount")
    run("predict", new, "--id", "id", "--out", "made/p.csv")
    written = pl.read_csv("made/p.csv")
    assert written.columns == ["id", "label", "score", "probability"]
    assert written["id"].equals(FRAME["id"])
    assert written["label"].to_list() == model.predict(FRAME).tolist()
    assert np.allclose(written["probability"], model.predict_proba(FRAME)[:, 0], atol=1e-5)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("new", [FRAME, FRAME.drop("outcome"), FRAME[:1, :-1]])
def test_without_a_header_on_either_side_columns_go_by_position(named, new, run):
    expected = fit(include_header=named).score_samples(new.rows())
    for header in (True, False):
        output = run("predict", new, include_header=header)
        assert np.allclose(scores(output), expected, atol=1e-5)
        assert ("training table's order" in output.err) == (header != named)


def test_a_file_with_a_header_alone_gives_a_header_alone(run):
    fit()
    assert run("predict", FRAME[:0]).out == "label,score,probability\n"


def test_a_skipped_line_between_rows_is_pointed_out(run, tmp_path):
    fit()
    assert "line by line" not in run("predict", FRAME).err
    (tmp_path / "new.csv").write_text("amount,age,town\n1,2,Bern\n,,\n2,1,Lyon\n")
    assert "line 3 is empty" in run("predict", None).err


def test_carried_text_is_verbatim_but_never_a_formula(run):
    fit()
    ids = ["=1+1", "@x", "-2+3", "-7", "007", "NA", 'a,"b"']
    new = FRAME[:7].with_columns(pl.Series("=key", ids), label=pl.lit("mine"))
    rows = list(csv.reader(io.StringIO(run("predict", new, "--id", "=key", "--id", "label").out)))
    assert rows[0][:3] == ["'=key", "input_label", "label"]
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'@x", "'-2+3", *ids[3:]]


def test_the_training_files_markers_and_decimal_mark_carry_over(run):
    model = fit(options=ReadOptions(missing=("-999",)), separator=";", decimal_comma=True)
    new = pl.DataFrame({"amount": ["1,234"], "age": ["-999"], "town": ["Bern"]})
    expected = model.score_samples([[1.234, None, "Bern"]])
    assert np.allclose(scores(run("predict", new, separator=";")), expected)
    new = new.with_columns(amount=pl.lit("1.234"))
    assert np.allclose(scores(run("predict", new)), expected)


def test_a_stray_word_is_reported_and_a_column_of_words_is_refused(run):
    fit()
    stray = FRAME.with_columns(FRAME["age"].cast(str).scatter(2, "old"))
    assert "Warning: Column 'age' has 1 cell" in run("predict", stray).err
    swapped = FRAME.with_columns(age="town")
    assert "the model needs numbers" in run("predict", swapped, status=2).err


def test_a_failure_keeps_the_earlier_output_and_never_replaces_an_input(run, tmp_path):
    fit()
    (tmp_path / "p.csv").write_text("earlier")
    error = run("predict", FRAME.drop("age"), "--out", "p.csv", status=2).err
    assert error.startswith("Error: new.csv lacks 1 column that the model needs: 'age'.")
    assert (tmp_path / "p.csv").read_text() == "earlier"
    assert "also an input" in run("predict", FRAME, "--out", "new.csv", status=2).err
    (tmp_path / "other").write_bytes((tmp_path / "m.skew").read_bytes())
    assert "replace the model" in run("predict", FRAME, "--out", "other", status=2).err
    assert "such as p.csv" in run("predict", FRAME, "--out", "p.xlsx", status=2).err


def test_a_libsvm_file_may_be_narrower_or_wider_than_training(run):
    X, y = FRAME["amount", "age"].to_numpy(), FRAME["outcome"].to_numpy() == "fraud"
    dump_svmlight_file(X, y, "train.svm", zero_based=False)
    model = train(make_dataset(read_file("train.svm")))
    save(model, "m.skew")
    for new, same in ((X[:, :1], X * [1, 0]), (np.hstack([X, X]), X)):
        dump_svmlight_file(new, y, "new.csv", zero_based=False)
        assert np.allclose(scores(run("predict", None)), model.score_samples(same), atol=1e-5)


def test_an_estimator_saved_from_python_scores_raw_numbers(run):
    X = FRAME["amount", "age"]
    model = SVC().fit(X, FRAME["outcome"])
    save(model, "m.skew")
    assert np.allclose(scores(run("predict", FRAME)), -model.decision_function(X), atol=1e-5)
    assert (
        json.loads(run("evaluate", FRAME, "--target", "outcome", "--json").out)["positives"] == 20
    )
    assert "'age' has a missing cell" in run("predict", X.with_columns(age=None), status=2).err


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("zero_based", [False, True])
def test_an_estimator_saved_from_python_scores_a_libsvm_file(form, zero_based, run):
    X, y = FRAME["amount", "age"].to_numpy(), (FRAME["outcome"] == "fraud").to_numpy() * 1
    model = SVC().fit(form(X), y)
    save(model, "m.skew")
    for new, doubt in ((X, False), (X * [1, 0], not zero_based)):
        dump_svmlight_file(new, y, "new.csv", zero_based=zero_based)
        output = run("predict", None)
        assert np.allclose(scores(output), model.decision_function(new), atol=1e-5)
        assert ("count from 1" in output.err) == doubt
    assert json.loads(run("evaluate", None, "--json").out)["positives"] == 20


def test_evaluate_agrees_with_scikit_learn(run):
    model = fit(goal="recall>=0.8")
    unlabelled = FRAME[:1].with_columns(outcome=pl.lit("?"))
    new = pl.concat([unlabelled, FRAME.with_columns(pl.col("outcome").str.to_uppercase())])
    figures = json.loads(run("evaluate", new, "--json").out)
    actual, flagged = FRAME["outcome"].to_numpy() == "fraud", model.predict(FRAME) == "fraud"
    assert figures["confusion"] == metrics.confusion_matrix(actual, flagged).tolist()
    expected = {
        "roc_auc": metrics.roc_auc_score(actual, model.score_samples(FRAME)),
        "average_precision": metrics.average_precision_score(actual, model.score_samples(FRAME)),
        "f1": metrics.f1_score(actual, flagged),
        "mcc": metrics.matthews_corrcoef(actual, flagged),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    output = run("evaluate", new)
    assert f"finds {(actual & flagged).sum()} of the 20 labelled 'fraud'" in output.out
    assert "The goal recall>=0.8 is met" in output.out
    assert "1 row without a label" in output.err


def test_evaluate_shows_both_sets_when_labels_differ(run):
    fit()
    error = run("evaluate", FRAME.with_columns(pl.col("outcome") + "."), status=2).err
    assert "The file has 'fraud.', 'ok.'; the model has 'ok', 'fraud'." in error
    assert "skewsvm predict" in run("evaluate", FRAME.drop("outcome"), status=2).err


def test_evaluate_gives_no_figure_for_a_class_that_is_absent(run):
    fit()
    figures = json.loads(run("evaluate", FRAME.filter(outcome="ok"), "--json").out)
    assert (figures["sensitivity"], figures["roc_auc"], figures["gmean"]) == (None, None, None)
    assert figures["specificity"] > 0.8


def test_many_classes_and_one_against_the_rest(run):
    frame = FRAME.with_columns(outcome=(pl.col("amount") > 0) + (pl.col("amount") > 1.5) + 1)
    fit(frame)
    written = pl.read_csv(run("predict", frame).out.encode())
    assert np.allclose(written.select("^probability_.*$").sum_horizontal(), 1)
    matrix = json.loads(run("evaluate", frame, "--json").out)["confusion"]
    assert matrix == metrics.confusion_matrix(frame["outcome"], written["label"]).tolist()
    fit(frame, roles={"positive": "3"})
    figures = json.loads(run("evaluate", frame, "--json").out)
    assert figures["labels"] == ["not 3", "3"]
    assert figures["positives"] == (frame["outcome"] == 3).sum()
