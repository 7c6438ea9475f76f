"""`predict` at another operating point, and with reasons."""

import io
import re
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from skewsvm import SVC, load, save
from skewsvm.cli import main
from skewsvm.io import splitting as row_splitting
from skewsvm.io.read import read_file
from skewsvm.table_model import predictions
from skewsvm.table_model.reasons import without_float_noise
from skewsvm.tables.dataset import make_dataset
from tests.table_model.trained import customers, train

FRAME = customers()
REASON = re.compile(r"(.+?)(?: = (.*)| is missing) \((raises|lowers), ([-+].+)\)")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(row_splitting, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr(row_splitting, "_CHARACTERS_PER_COLUMN", 0)
    monkeypatch.setattr(predictions, "_EXPLAINED_AT_ONCE", 20)
    FRAME.write_csv("new.csv")
    save(model := train(FRAME), "m.skew")
    return model


@pytest.fixture
def predict(model, capsys):
    def run(*flags, data="new.csv", saved="m.skew", fails=False):
        assert (main(["predict", saved, data, *map(str, flags)]) != 0) == fails
        output = capsys.readouterr()
        return output.err if fails else (pl.read_csv(output.out.encode()), output.err)

    return run


def test_a_threshold_and_a_base_rate_are_applied_and_saved(model, predict):
    written, told = predict("--prevalence", 0.02, "--threshold", 0.1, "--save", "moved.skew")
    expected = model.adjusted(prevalence=0.02).predict_proba(FRAME)[:, 0]
    np.testing.assert_array_equal(written["probability"], expected)
    np.testing.assert_array_equal(written["label"] == "fraud", expected > 0.1)
    assert "a probability of 0.1, for a base rate of 0.02" in told
    assert predict(saved="moved.skew")[0].equals(written)
    assert load("m.skew").probability_threshold_ == model.probability_threshold_


def test_top_is_over_the_whole_stream_and_earlier_rows_win_a_tie(model, predict, monkeypatch):
    thrice = pl.concat([FRAME] * 3)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(thrice.write_csv().encode())))
    written, told = predict("--top", 11, "--id", "id", "--save", "top.skew", data="-")
    highest = np.argsort(-model.score_samples(thrice), kind="stable")[:11]
    assert set((written["label"] == "fraud").arg_true()) == set(highest)
    assert written["id"].equals(thrice["id"]) and "3 rows tie for the last 2 places" in told
    assert (load("top.skew").predict(thrice) == "fraud").sum() == 9


def test_reasons_are_the_largest_contributions_with_values_as_written(model, predict):
    new = FRAME.select(TOWN="town", age="age", amount=pl.format("{}0", "amount"))
    new[5, "age"] = None
    new.write_csv("new.csv")
    written, _ = predict("--reasons", 4, "--top", 5)
    assert written.columns[3:] == ["reason_1", "reason_2", "reason_3", "reason_4"]
    assert written["reason_4"].is_null().all() and (written["label"] == "fraud").sum() == 5
    expected = model.explain(new).iloc[:, :-1]
    for row, reasons in enumerate(written[:, 3:6].rows()):
        leading = expected.iloc[row].sort_values(key=abs, ascending=False)
        for reason, (name, size) in zip(reasons, leading.items(), strict=True):
            column, value, direction, shown = REASON.fullmatch(reason).groups()
            assert column.lower() == name and float(shown) == pytest.approx(size, abs=0.005)
            assert direction == ("raises" if size > 0 else "lowers")
            assert value == new[column].cast(pl.String)[row]


@pytest.mark.parametrize("raising_only", [False, True])
def test_reasons_as_columns_and_only_those_that_raise_the_risk(raising_only, model, predict):
    new = FRAME.select("town", "age", amount=pl.col("amount").cast(pl.Float32).cast(pl.Float64))
    new[5, "age"] = None
    new.write_csv("new.csv")
    flags = ["--raising-only"] * raising_only
    written = predict("--reasons", 3, "--reason-columns", *flags)[0]
    assert written.columns[3:7] == [
        f"reason_1{end}" for end in ("", "_column", "_value", "_effect")
    ]
    assert written.select(pl.col(r"^reason_\d$")).equals(predict("--reasons", 3, *flags)[0][:, 3:])
    typed = new.with_columns(FRAME["amount"])
    for row, effects in model.explain(new).iloc[:, :-1].iterrows():
        effects = effects[effects > 0] if raising_only else effects
        found = [written.row(row)[start : start + 3] for start in (4, 8, 12)]
        expected = list(effects.sort_values(key=abs, ascending=False).items())
        assert found[len(expected) :] == [(None, None, None)] * (3 - len(expected))
        for (column, value, effect), (name, size) in zip(found, expected, strict=False):
            cell = typed[row, name]
            assert (column, effect) == (name, pytest.approx(size))
            assert (value if value is None or name == "town" else float(value)) == cell
    assert "needs --reasons" in predict(*flags or ["--reason-columns"], fails=True)


@pytest.mark.parametrize(
    ("cell", "typed"),
    [
        ("0.3129999923706055", "0.313"),
        ("3.04999995231628", "3.05"),
        ("-1234,56005859375", "-1234,56"),
        ("0.30000000000000004", "0.3"),
        ("0.7312252964426877", None),
        ("0.000000000012", None),
        ("0.0001220703125", None),
        ("1000000000.01", None),
        ("2.50", None),
    ],
)
def test_only_the_noise_of_binary_fractions_is_taken_off_a_value(cell, typed):
    assert without_float_noise(cell) == (typed or cell)


def test_a_reason_stays_text_in_a_spreadsheet(predict):
    frame = FRAME.select(pl.col("amount").alias("=1+1"), "outcome")
    frame.write_csv("new.csv")
    save(train(frame), "m.skew")
    written = predict("--reasons", 1, "--reason-columns")[0]
    assert written["reason_1"].str.starts_with("'=1+1 = ").all()
    assert (written["reason_1_column"] == "'=1+1").all()


def test_a_file_without_rows_gets_the_headings(predict):
    FRAME[:0].write_csv("new.csv")
    assert predict("--reasons", 1, "--top", 3)[0].columns == [
        "label",
        "score",
        "probability",
        "reason_1",
    ]


def test_many_classes_get_the_reasons_for_their_own_label(predict):
    kinds = pl.when(pl.col("amount") > 1.5).then(pl.lit("big")).otherwise("town")
    save(model := train(FRAME.with_columns(outcome=kinds)), "m.skew")
    written, _ = predict("--reasons", 1)
    for label, column in (("big", "amount"), ("Bern", "town")):
        reasons = written.filter(pl.col("label") == label)["reason_1"]
        assert reasons.str.contains(rf"^{column} = .*raises").mean() > 0.8
    assert model.pos_label_ is None
    assert "--top needs a model of two classes" in predict("--top", 3, fails=True)


@pytest.mark.parametrize(("first", "unused"), [(0, 0), (1, 500_000)])
def test_a_libsvm_files_reasons_name_its_own_indices(predict, first, unused):
    X, y = sparse.random(200, 60, 0.05, "lil", random_state=0), np.arange(200) < 30
    X[:30, 7] = 2.5
    X = sparse.hstack([sparse.csr_matrix((200, unused)), X], "csr")
    dump_svmlight_file(X, y, "new.svm", zero_based=not first)
    save(train(make_dataset(read_file("new.svm"))), "m.skew")
    written, _ = predict("--reasons", 2, data="new.svm")
    index = 7 + first + unused
    assert written["reason_1"][:30].str.starts_with(f"index {index} = 2.5 (raises").all()


def test_an_estimator_saved_alone_is_ranked_and_explained_by_its_scores(predict):
    save(SVC().fit(FRAME["amount", "age"].to_pandas(), FRAME["outcome"]), "m.skew")
    written, told = predict("--top", 4, "--reasons", 1)
    flagged = written.filter(pl.col("label") == "fraud")
    assert len(flagged) == 4 and flagged["reason_1"].str.contains("raises").all()
    assert "The threshold is a score of" in told
    assert "--threshold needs probabilities" in predict("--threshold", 0.5, fails=True)
    assert "saved alone" in predict("--top", 4, "--save", "x.skew", fails=True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold 30", "--threshold 30.0 must be a probability"),
        ("--threshold 0.3 --top 3", "Give --threshold or --top, not both"),
        ("--reasons 0", "must be from 1"),
        ("--save x.skew", "needs a change to save"),
        ("--top 3 --save new.csv", "--save would replace new.csv, which is the data file"),
        ("--top 3 --save x --out x", "give each its own name"),
    ],
)
def test_a_bad_request_is_refused(predict, flags, message):
    assert message in predict(*flags.split(), fails=True)
