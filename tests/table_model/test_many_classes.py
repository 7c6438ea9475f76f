"""More than two classes, from the fit to the commands and the graph."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax
from sklearn.base import clone
from sklearn.metrics import average_precision_score, log_loss, recall_score

from skewsvm import AutoSVC, InputError, TableModel, compare, load, save
from skewsvm.cli import main
from skewsvm.methods.auto.blend import ChosenColumns
from tests.export.running import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

LABELS = np.array(["ok", "leak", "wear", "crack"])
RARE = sorted(LABELS[1:])


def machines(count, seed):
    """Each fault has its own number and its own sites. Also the true probabilities."""
    rng = np.random.default_rng(seed)
    numbers, site = rng.normal(size=(count, 3)), rng.integers(12, size=count)
    faults = 4 * numbers + 3 * (site[:, None] % 3 == np.arange(3)) - [7, 7.5, 8]
    chances = softmax(np.column_stack([np.zeros(count), faults]), axis=1)
    y = (rng.random((count, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    frame = pd.DataFrame(numbers, columns=["flow", "hours", "load"])
    return frame.assign(site=[f"S{k}" for k in site]), LABELS[y], chances[:, np.argsort(LABELS)]


X, Y, _ = machines(1200, 0)
NEW, NEW_Y, TRUE = machines(4000, 1)


@pytest.fixture(scope="module")
def auto():
    return AutoSVC(goal="recall>=0.8", n_folds=3, random_state=0).fit(X, Y)


@pytest.fixture(scope="module", params=["auto", "dec", "logistic"])
def model(request):
    space = {"dec": {"C": [1.0], "gamma": [0.03]}, "logistic": {"C": [1.0]}}.get(request.param)
    return TableModel(request.param, "recall>=0.8", space=space, inner_folds=3).fit(X, Y)


def assert_good(model):
    chances = model.predict_proba(NEW)
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances.mean(axis=0), TRUE.mean(axis=0), atol=0.02)
    assert log_loss(NEW_Y, chances) < 1.25 * log_loss(NEW_Y, TRUE)
    for k, label in enumerate(model.classes_):
        best, own = (average_precision_score(label == NEW_Y, p[:, k]) for p in (TRUE, chances))
        assert own > best - 0.08
    recalls = recall_score(NEW_Y, model.predict(NEW), labels=RARE, average=None)
    assert recalls.min() > 0.75 and recalls.max() < 0.95


def assert_labels_follow_the_thresholds(model):
    chances = pd.DataFrame(model.predict_proba(NEW), columns=model.classes_)
    factors = chances[RARE] / pd.Series(model.probability_thresholds_)
    assert ((factors > 1).sum(axis=1) > 1).any()
    expected = factors.idxmax(axis=1).where(factors.max(axis=1) > 1, "ok")
    assert_array_equal(model.predict(NEW), expected)
    assert_array_equal(model.classes_[model.decision_function(NEW).argmax(axis=1)], expected)


def test_each_class_is_ranked_calibrated_and_found(model):
    assert_good(model)
    assert_labels_follow_the_thresholds(model)
    assert_allclose(model.score_samples(NEW), logit(model.predict_proba(NEW)), atol=1e-6)


def test_the_estimator_alone_does_the_same(auto, tmp_path):
    assert_good(auto)
    assert_labels_follow_the_thresholds(auto)
    assert [sum(m["share"] for m in each) for each in auto.members_] == pytest.approx([1] * 4)
    save(auto, tmp_path / "m.skew")
    assert_array_equal(load(tmp_path / "m.skew").predict_proba(NEW), auto.predict_proba(NEW))
    assert_agrees(auto, NEW[:200])
    reasons = auto.explain(NEW[:5], label="wear")
    assert_allclose(reasons.sum(axis=1), logit(auto.predict_proba(NEW[:5])[:, 3]), atol=1e-2)


def test_the_goal_moves_thresholds_and_never_the_probabilities(auto):
    other = AutoSVC(goal="top=2%", n_folds=3, random_state=0, n_jobs=2).fit(X, Y)
    assert_array_equal(other.predict_proba(NEW), auto.predict_proba(NEW))
    labels = other.classes_[other.oof_scores_.argmax(axis=1)]
    assert_allclose([np.mean(labels == label) for label in RARE], 0.02, atol=0.002)


def test_a_class_sees_its_own_rates_and_not_those_of_the_others(auto):
    names, blend = auto.encoder_.get_feature_names_out(), auto.class_blend_
    views = [part.view for part in blend.parts for _ in part.expansions]
    chosen = [
        (k, view.views[0].chosen)
        for k, view in zip(blend.classes, views, strict=True)
        if isinstance(getattr(view, "views", [None])[0], ChosenColumns)
    ]
    assert {k for k, _ in chosen} == {0, 1, 2, 3}
    for k, columns in chosen:
        assert {name[-1] for name in names[columns] if " of " in name} == {str(k)}


def test_thresholds_are_moved_saved_and_exported(model, tmp_path):
    moved = model.adjusted(threshold={"leak": 0.05})
    assert moved.probability_thresholds_ == model.probability_thresholds_ | {"leak": 0.05}
    assert (moved.predict(NEW) == "leak").sum() > (model.predict(NEW) == "leak").sum()
    assert_labels_follow_the_thresholds(moved)
    save(moved, tmp_path / "m.skew")
    assert_array_equal(load(tmp_path / "m.skew").predict(NEW), moved.predict(NEW))
    assert_agrees(moved, NEW[:300])
    assert model.adjusted(threshold=0.5).probability_thresholds_ == dict.fromkeys(RARE, 0.5)
    for threshold, words in (({"lake": 0.1}, "names 'lake'"), ({"leak": 5}, "from 0 to 1")):
        with pytest.raises(InputError, match=words):
            model.adjusted(threshold=threshold)


def test_native_labels_are_the_methods_own():
    model = TableModel("dec", space={"C": [1.0]}, threshold="native", inner_folds=2).fit(X, Y)
    own = model.estimator_.predict(model.encoder_.transform(NEW))
    assert_array_equal(model.predict(NEW), np.array(model.labels_)[own])
    assert_agrees(model, NEW[:200])
    with pytest.raises(InputError, match="has none"):
        model.adjusted(threshold=0.5)


def test_the_commands_take_and_tell_each_threshold(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(model, "m.skew")
    NEW.assign(fault=NEW_Y).to_csv("new.csv", index=False)
    moves = "--threshold leak=0.9 --threshold wear=0.05"
    assert main(f"predict m.skew new.csv --out s.csv --save n.skew {moves}".split()) == 0
    labels = model.adjusted(threshold={"leak": 0.9, "wear": 0.05}).predict(NEW)
    assert_array_equal(pd.read_csv("s.csv")["label"], labels)
    assert_array_equal(load("n.skew").predict(NEW), labels)
    assert "'leak' 90%, 'wear' 5%" in capsys.readouterr().err

    assert main(f"evaluate m.skew new.csv --target fault --json {moves}".split()) == 0
    found = json.loads(capsys.readouterr().out)
    recalls = recall_score(NEW_Y, labels, labels=found["labels"], average=None)
    assert found["labels"][0] == "ok" and found["goal_met"] is False
    assert found["goal_limited"] == pytest.approx(recalls[1:].min())
    assert [c["goal_met"] for c in found["classes"]] == [None, *(recalls[1:] >= 0.8)]
    for c in found["classes"]:
        scores = model.predict_proba(NEW)[:, model.classes_.tolist().index(c["label"])]
        expected = average_precision_score(c["label"] == NEW_Y, scores)
        assert c["average_precision"] == pytest.approx(expected, abs=1e-4)
    assert main(f"evaluate m.skew new.csv --target fault {moves}".split()) == 0
    assert "not met here: for 'leak'" in " ".join(capsys.readouterr().out.split())
    for wrong in ("0.1 --threshold leak=0.2", "leak=high", "leak=0.1 --threshold leak=0.2"):
        assert main(f"predict m.skew new.csv --threshold {wrong}".split()) == 2


def test_a_comparison_judges_the_limit_of_each_class(tmp_path):
    given = {"goal": "recall>=0.8", "methods": ["dec"], "references": False, "folds": 2}
    result = compare(X[:600], Y[:600], spaces={"dec": {"C": [1.0]}}, out=tmp_path / "out", **given)
    results = json.loads((tmp_path / "out/results.json").read_text())
    held = pd.read_csv(tmp_path / "out/held_out.csv")
    recalls = recall_score(held["actual"], held["label"], labels=RARE, average=None)
    assert results["selected"]["goal_limited"] == pytest.approx(recalls.min())
    assert results["selected"]["goal_met"] == (recalls.min() >= 0.8)
    thresholds = {t["label"]: t["probability"] for t in results["model"]["probability_thresholds"]}
    assert thresholds == result.model.probability_thresholds_
    assert "for each class but the commonest" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(("rows", "classes"), [(6000, 5), (1500, 10)])
def test_a_time_budget_gives_a_true_figure_and_one_note(rows, classes, tmp_path, capsys):
    """All classes are judged on the same rows, which stand for all, however few were fitted."""
    rng = np.random.default_rng(0)
    y = np.arange(2 * rows) % classes
    frame = pd.DataFrame(rng.normal(2.2 * np.eye(classes)[y])).add_prefix("x")
    frame[:rows].assign(y=y[:rows]).to_csv(tmp_path / "rows.csv", index=False)
    flags = f"--time-budget 0.01 --inner-folds 2 --out {tmp_path / 'm.skew'}"
    assert main(["fit", str(tmp_path / "rows.csv"), *flags.split()]) == 0
    said = capsys.readouterr().out
    recalls = recall_score(y[rows:], load(tmp_path / "m.skew").predict(frame[rows:]), average=None)
    figure = float(said.partition("G-mean is ")[2][:5])
    assert figure == pytest.approx(recalls.prod() ** (1 / classes), abs=0.05)
    assert said.count("weighted sample") == 1 and "Fitted auto on 400 rows" in said


def test_ample_time_changes_nothing(auto):
    timed = clone(auto).set_params(time_budget=1e6).fit(X, Y)
    assert timed.notes_ == auto.notes_
    assert_array_equal(timed.predict_proba(NEW), auto.predict_proba(NEW))


@pytest.mark.parametrize("kind", ["sparse", "times", "groups", "zero weights"])
def test_other_rows_and_folds(kind):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.7, 0.2, 0.1])
    rows, new = rng.normal(3 * np.eye(3)[y]), slice(450, None)
    if kind == "sparse":
        rows = sp.hstack([sp.csr_matrix(rows), sp.random(900, 200, 0.01, rng=0)], format="csr")
    given = {
        "times": {"times": np.arange(450)},
        "groups": {"groups": np.arange(450) // 10},
        "zero weights": {"sample_weight": 1.0 * (np.arange(450) % 3 > 0)},
    }.get(kind, {})
    model = TableModel(inner_folds=2).fit(rows[:450], y[:450], **given)
    assert recall_score(y[new], model.predict(rows[new]), average="macro") > 0.85


def test_no_class_can_be_split():
    rows, y = np.array([[0.0], [0.1], [0.2], [5], [9]]), ["a", "a", "a", "b", "c"]
    model = AutoSVC(random_state=0).fit(rows, y)
    assert np.isnan(model.oof_scores_).all() and len(model.notes_) == 3
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
