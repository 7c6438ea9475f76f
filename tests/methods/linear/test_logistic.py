"""Logistic regression against scikit-learn's, and as the winner of a comparison."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import skewsvm
from skewsvm import LogisticClassifier, TableModel, compare
from skewsvm.comparison import contenders

QUICK = {"references": False, "folds": 3, "inner_folds": 3, "progress": False, "n_jobs": 1}


def linear_table(classes, rows=500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    logits = 3 * X[:, :classes] + [0, 5, 1][:classes] + rng.gumbel(size=(rows, classes))
    return pd.DataFrame(X, columns=list("abcd")), np.array(["u", "v", "w"])[logits.argmax(axis=1)]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"u": 3.0}])
def test_it_is_scikit_learns_model(classes, class_weight):
    X, y = linear_table(classes)
    settings = {"C": 0.3, "class_weight": class_weight, "tol": 1e-10}
    ours, peer = LogisticClassifier(**settings).fit(X, y), LogisticRegression(**settings).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-5)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-5)
    log_odds = logit(peer.predict_proba(X))
    assert_allclose(
        ours.decision_function(X), log_odds[:, 1] if classes == 2 else log_odds, 0, 1e-4
    )
    assert (ours.predict(X) == peer.predict(X)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_it_wins_and_is_saved_explained_and_exported(classes, tmp_path, monkeypatch):
    monkeypatch.setattr(contenders, "EXACT_ROWS", 400)
    X, y = linear_table(classes)
    poor = {"dec": {"C": [1], "gamma": [30]}}
    result = compare(X, y, methods=["dec", "logistic"], spaces=poor, out=tmp_path, **QUICK)
    assert result.results["model"]["method"] == "logistic"
    assert result.results["model"]["rows"] == len(y)
    model = skewsvm.load(tmp_path / "model.skew")
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities, result.model.predict_proba(X), rtol=1e-12)
    reasons = model.explain(X[:20], label="u")
    assert_allclose(reasons.sum(axis=1), logit(probabilities[:20, 0]), atol=1e-6)
    assert reasons["a"].corr(X["a"][:20]) > 0.9
    skewsvm.to_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    labels, exported = session.run(None, skewsvm.onnx_inputs(X, session))
    assert (labels == model.predict(X)).all()
    assert_allclose(exported, probabilities[:, 0] if classes == 2 else probabilities, atol=1e-9)


def test_a_table_model_takes_it_by_name():
    model = TableModel("logistic").fit(*linear_table(2))
    assert model.estimator_.coef_.shape == (1, 4)
    assert model.best_params_["C"] in (0.01, 0.1, 1.0, 10.0)


def test_a_space_for_scikit_learns_class_still_runs():
    spaces = {"logistic": {"solver": ["newton-cg"]}, "dec": {"C": [1]}}
    result = compare(*linear_table(2), methods=["dec", "logistic"], spaces=spaces, **QUICK)
    row = result.results["methods"]["logistic"]
    assert (row["status"], row["savable"], row["reference"]) == ("ok", False, True)


@pytest.mark.parametrize("is_ahead", [True, False])
def test_the_headline_names_a_better_model_that_cannot_be_saved(is_ahead):
    X, y = linear_table(2)
    y = X["a"] * X["b"] > 0.6 if is_ahead else y
    methods = {"logistic": "logistic", "trees": RandomForestClassifier(10)}
    result = compare(X, y, methods=methods, **QUICK)
    assert result.model.method == "logistic"
    assert result.results["verdicts"]["unsaved_leader"] == ("trees" if is_ahead else None)
    headlines = [
        " ".join(repr(result).split("\n\n")[0].split()),
        result.to_html().partition("<h1>")[2].partition("</h1>")[0],
        result._repr_html_().partition("</h3>")[0],
    ]
    assert [("did clearly better, but cannot be saved" in h) for h in headlines] == [is_ahead] * 3
