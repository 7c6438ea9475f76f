"""A user's classifiers and pipelines, beside ours."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, BorderlineSMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skewsvm import InputError, ResampledSVC, TableEncoder, compare, load
from skewsvm.cli import main
from tests.table_model.trained import customers

FRAME = pd.DataFrame(customers().to_dict(as_series=False)).set_axis(np.arange(120)[::-1] * 3)
X, Y = FRAME.drop(columns="outcome"), FRAME["outcome"]
QUICK = {"references": False, "folds": 3, "inner_folds": 3, "progress": False}
BY_HAND = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["town"]), (StandardScaler(), ["amount", "age"])),
    LogisticRegression(),
)


@pytest.fixture(scope="module")
def result():
    methods = {
        "svm": "dec",
        "by hand": BY_HAND,
        "tuned/knn": KNeighborsClassifier(),
        "sampled": make_sampling_pipeline(SMOTE(k_neighbors=2), GaussianNB()),
    }
    return compare(X, Y, methods=methods, spaces={"tuned/knn": {"n_neighbors": [1, 9]}}, **QUICK)


def test_each_is_ranked_and_tuned_but_only_what_can_be_saved_is_chosen(result):
    rows = result.results["methods"]
    assert all(rows[name]["roc_auc"] > 0.9 for name in ("svm", "by hand", "sampled"))
    assert len(rows) == 4
    assert rows["tuned/knn"]["params"] == [{"n_neighbors": 9}] * 3
    assert result.results["selected"]["fold_methods"] == ["svm"] * 3
    assert (result.results["model"]["method"], result.model.method) == ("svm", "dec")


def test_a_bare_classifier_gets_the_encoded_rows_and_the_same_folds(result):
    held = result.held_out
    split = PredefinedSplit(held["fold"])
    same = make_pipeline(TableEncoder(), KNeighborsClassifier(n_neighbors=9))
    expected = cross_val_predict(same, X, Y == "fraud", cv=split, method="predict_proba")[:, 1]
    areas = [roc_auc_score((Y == "fraud").iloc[rows], expected[rows]) for _, rows in split.split()]
    assert result.results["methods"]["tuned/knn"]["roc_auc"] == pytest.approx(np.mean(areas))


def test_a_pipeline_for_tables_gets_raw_rows_and_the_same_folds(result):
    held = result.held_out
    split = PredefinedSplit(held["fold"])
    expected = cross_val_predict(BY_HAND, X, Y == "fraud", cv=split, method="decision_function")
    np.testing.assert_allclose(held["score_by hand"], expected, atol=1e-6)


def test_held_out_rows_give_back_the_reported_figures(result, tmp_path):
    held, results = result.held_out, result.results
    assert list(held.columns[:5]) == ["row", "fold", "actual", "label", "probability"]
    assert held["actual"].tolist() == Y.iloc[held["row"]].tolist()
    counts = pd.crosstab(held["actual"] == "fraud", held["label"] == "fraud")
    assert counts.to_numpy().tolist() == results["selected"]["confusion"]
    areas = [roc_auc_score(f["actual"] == "fraud", f["score_svm"]) for _, f in held.groupby("fold")]
    assert np.mean(areas) == pytest.approx(results["methods"]["svm"]["roc_auc"])
    result.save(tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "held_out.csv"), held, check_dtype=False)


def test_held_out_rows_keep_their_places_when_some_have_no_label_and_in_repeats():
    labels = Y.where(np.arange(120) != 5)
    held = compare(X, labels, methods=["dec"], repeats=2, **QUICK).held_out
    first, second = (part for _, part in held.groupby("repeat"))
    assert first["row"].tolist() == second["row"].tolist() == [k for k in range(120) if k != 5]
    assert first["fold"].tolist() != second["fold"].tolist() and set(held["fold"]) == {0, 1, 2}


def test_any_sampler_ahead_of_our_svm_can_win_and_be_saved(tmp_path):
    method = ResampledSVC(sampler=BorderlineSMOTE(k_neighbors=2, m_neighbors=5))
    result = compare(X, Y, methods=[method, GaussianNB(), GaussianNB()], out=tmp_path, **QUICK)
    assert set(result.results["methods"]) == {"ResampledSVC", "GaussianNB", "GaussianNB-2"}
    assert result.results["model"]["method"] == "ResampledSVC"
    assert (load(tmp_path / "model.skew").predict_proba(X) == result.model.predict_proba(X)).all()


def test_class_weights_name_the_users_own_labels():
    labels = np.where(Y == "fraud", 0, 1)  # the other way round from the positions in tuning
    methods = {"dec": "dec", "keen": LogisticRegression(class_weight={0: 1000, 1: 1})}
    rows = compare(X, labels, methods=methods, threshold="native", **QUICK).results["methods"]
    assert rows["keen"]["sensitivity"] >= 0.95 > rows["keen"]["specificity"]


def test_weights_reach_a_classifier_or_a_note_says_that_they_cannot():
    weight = np.where(Y == "fraud", 50.0, 1.0)
    methods = ["dec", BY_HAND, KNeighborsClassifier()]
    plain, weighted = (
        compare(X, Y, methods=methods, sample_weight=w, **QUICK) for w in (None, weight)
    )
    column = "score_LogisticRegression"
    assert weighted.held_out[column].mean() > plain.held_out[column].mean() + 1
    assert "takes no row weights" in weighted.results["methods"]["KNeighborsClassifier"]["notes"][0]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (LinearRegression(), "scikit-learn classifier"),
        (LogisticRegression, r"LogisticRegression\(\), and not its class"),
        (LogisticRegression(), "only a reference"),
        ("no_such_module:make", "ModuleNotFoundError"),
    ],
)
def test_a_method_that_cannot_serve_is_named(method, message):
    with pytest.raises(InputError, match=message):
        compare(X, Y, methods=[method], **QUICK)


@pytest.mark.parametrize("name", ["my_models:make_model", "my_models.py:make_model"])
def test_the_command_line_takes_a_factory_from_another_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "my_models", raising=False)
    (tmp_path / "my_models.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "def make_model():\n    return LogisticRegression(), {'C': [1, 10]}\n"
    )
    FRAME.to_csv("data.csv", index=False)
    assert main(["compare", "data.csv", "--methods", name, "--folds", "2", "--out", "out"]) == 0
    row = json.loads((tmp_path / "out/results.json").read_text())["methods"][name]
    assert row["roc_auc"] > 0.9 and row["params"][0]["C"] in (1, 10)
    assert name in (tmp_path / "out/report.html").read_text("utf-8")
    assert main(["predict", "out/model.skew", "data.csv", "--out", "scores.csv"]) == 0
