"""AutoSVC as a user meets it: goals, probabilities, splits, size and time."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import skewsvm
from skewsvm import AutoSVC, InputError, SkewSVMWarning
from skewsvm.decision.goals import parse_goal
from skewsvm.errors import TooFewRows
from skewsvm.methods.auto import members
from skewsvm.metrics.counts import confusion
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore:AutoSVC predicts one class")


def fit(X, y, *, sample_weight=None, groups=None, times=None, **settings):
    model = AutoSVC(**{"random_state": 0, "n_folds": 3, **settings})
    return model.fit(X, y, sample_weight=sample_weight, groups=groups, times=times)


@pytest.mark.parametrize("labels", [("ok", "rare"), ("ok", "fraud")])
def test_one_score_and_one_threshold_on_both_scales(labels):
    X, y = blobs()
    model = fit(X, np.array(labels)[y])
    column = model.classes_.tolist().index(labels[1])
    flagged, probabilities = model.predict(X) == labels[1], model.predict_proba(X)[:, column]
    scores = model.decision_function(X) * (1 if column else -1)
    assert 10 <= flagged.sum() < 100
    assert_array_equal(probabilities > model.threshold_, flagged)
    assert_array_equal(scores > 0, flagged)
    assert_array_equal(np.argsort(probabilities), np.argsort(scores))
    assert probabilities.mean() == pytest.approx(0.05, abs=0.025)


def test_probabilities_are_near_the_true_ones():
    model = fit(*blobs(540, 60, shift=1.5))
    X, _ = blobs(1800, 200, shift=1.5, seed=1)
    true = expit(logit(0.1) + 1.5 * X.sum(axis=1) - 1.5**2)
    assert abs(model.predict_proba(X)[:, 1] - true).mean() < 0.04


def test_weights_set_the_prevalence():
    X, y = blobs(100, 100)
    model = fit(X, y, sample_weight=np.where(y, 1.0, 19.0))
    new, _ = blobs(1900, 100, seed=1)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.05, abs=0.015)


def test_without_signal_probabilities_keep_the_order_and_the_base_rate():
    new, errors = blobs(300, 0, columns=10, seed=99)[0], []
    for seed in range(8):
        model = fit(*blobs(55, 5, shift=0.3, columns=10, seed=seed), n_folds=5)
        probabilities = model.predict_proba(new)[:, 1]
        assert (np.diff(probabilities[np.argsort(model.decision_function(new))]) >= 0).all()
        errors.append(abs(probabilities - 5 / 60).mean())
    assert np.median(errors) < 0.03


def test_held_out_scores_find_no_skill_in_noise():
    """With many columns, a view that had seen the held-out labels would separate them."""
    areas = []
    for seed in range(4):
        X, y = blobs(80, 20, shift=0.0, columns=60, seed=seed)
        areas.append(roc_auc_score(y, fit(X, y).oof_scores_))
    assert np.mean(areas) < 0.62


@pytest.mark.parametrize(
    ("goal", "low", "high"),
    [
        ("recall>=0.9", 0.88, 0.99),
        ("precision>=0.6", 0.55, 0.85),
        ("fpr<=0.02", 0.002, 0.03),
        ("top=5%", 0.03, 0.07),
    ],
)
def test_a_limit_holds_on_new_rows(goal, low, high):
    model = fit(*blobs(540, 60, shift=1.5), goal=goal)
    X, y = blobs(4500, 500, shift=1.5, seed=1)
    assert low <= parse_goal(goal).limited(confusion(y == 1, model.predict(X) == 1)) <= high


def test_a_cost_puts_the_threshold_near_the_bayes_one():
    X, y = blobs(540, 60, shift=1.5)
    assert fit(X, y, goal="cost=2").threshold_ == pytest.approx(1 / 3, abs=0.15)
    assert fit(X, y, goal="cost=30").threshold_ == pytest.approx(1 / 31, abs=0.03)


@pytest.mark.parametrize(
    ("goal", "reason"), [("recall", "every row"), ("auc", "same at every"), ("best", "Unknown")]
)
def test_goals_without_a_trade_off_are_refused(goal, reason):
    with pytest.raises(InputError, match=reason):
        fit(*blobs(), goal=goal)


@pytest.mark.parametrize("scales", [(1e6, 1e-6), (1e200, 1.0)])
def test_raw_columns_score_as_scaled_ones(scales):
    X, y = blobs(80, 15, shift=1.5)
    raw = (X + 1000) * scales
    assert_allclose(fit(raw, y).decision_function(raw), fit(X, y).decision_function(X), atol=0.1)


@pytest.mark.parametrize("X", [np.ones((40, 3)), sp.csr_matrix((40, 100))])
def test_constant_rows_get_the_base_rate(X):
    probabilities = fit(X, np.arange(40) < 10).predict_proba(X)[:, 1]
    assert_allclose(probabilities, 0.25, atol=0.01)


def test_groups_govern_the_inner_folds():
    rng = np.random.default_rng(0)
    groups = np.arange(50).repeat(4)
    X = rng.standard_normal((50, 20))[groups] + 0.01 * rng.standard_normal((200, 20))
    y = groups < 10
    assert roc_auc_score(y, fit(X, y).oof_scores_) > 0.9
    assert roc_auc_score(y, fit(X, y, groups=groups).oof_scores_) < 0.7


def test_the_earliest_and_the_weightless_rows_have_no_held_out_score():
    X, y = blobs(80, 20)
    times = np.random.default_rng(0).permutation(100)
    scores = fit(X, y, times=times, sample_weight=1.0 * (times != 99)).oof_scores_
    scored = np.isfinite(scores[np.argsort(times)])
    first = scored.argmax()
    assert 10 < first < 50
    assert scored[first:99].all()
    assert not scored[99]


def test_no_possible_split_is_refused():
    X, y = blobs(40, 6)
    with pytest.raises(TooFewRows, match="groups or times"):
        fit(X, y, groups=np.where(y, -1, np.arange(46)))


def test_many_classes_one_with_a_single_row():
    y = np.repeat([0, 1, 2, 3], [50, 25, 12, 1])
    X = np.random.default_rng(0).standard_normal((88, 4)) + 5 * np.eye(4)[y]
    with pytest.warns(SkewSVMWarning, match="class 3"):
        model = fit(X, y, goal="f1")
    assert (model.oof_scores_[:-1].argmax(axis=1) == y[:-1]).mean() > 0.9
    assert np.isnan(model.oof_scores_[-1]).all()
    assert (model.predict_proba(X).argmax(axis=1) == y).mean() > 0.9
    assert model.threshold_ is None
    assert model.predict(X)[-1] == 3
    with pytest.raises(InputError, match="each of the 3 rare classes"):
        fit(X, y, goal="top=40%")


def test_wide_sparse_rows_stay_sparse():
    y = np.arange(240) % 6 == 0
    words = sp.random(240, 50_000, 2e-4, random_state=np.random.default_rng(0))
    cues = np.random.default_rng(0).random((240, 8)) < np.where(y, 0.6, 0.1)[:, None]
    X = sp.hstack([sp.csr_matrix(1.0 * cues), words], format="csr")
    model = fit(X[:120], y[:120])
    assert roc_auc_score(y[120:], model.decision_function(X[120:])) > 0.9
    parts = model._machines[0].form.parts
    assert all(sp.issparse(e.centres.vectors) for part in parts for e in part.expansions)


@pytest.mark.parametrize("spare", [0, 1])
def test_folds_may_be_denser_or_sparser_than_the_whole(spare):
    """An eighth of the cells filled is where sparse rows start to be taken as dense."""
    rng, y = np.random.default_rng(0), np.arange(80) % 4 == 0
    X = np.zeros((80, 40))
    X[:, 0] = 1.0 + y
    X[:, 1:].flat[rng.permutation(80 * 39)[: 320 - spare]] = 0.1
    assert_array_equal(fit(sp.csr_matrix(X), y).predict(X), y)


def test_many_rows_give_a_small_model_at_any_thread_count():
    X, y = blobs(3800, 200, shift=1.5)
    one, two = (fit(X, y, n_jobs=n, n_folds=2) for n in (1, 2))
    assert all(len(part.expansions[0].coef) < 1000 for part in one._machines[0].form.parts)
    new, actual = blobs(1900, 100, shift=1.5, seed=1)
    assert_array_equal(one.decision_function(new), two.decision_function(new))
    assert confusion(actual == 1, one.predict(new) == 1).gmean > 0.8  # the best possible is 0.856
    assert one.predict_proba(new)[:, 1].mean() == pytest.approx(0.05, abs=0.01)


def test_no_time_still_gives_a_calibrated_model():
    X, y = blobs(4900, 100, shift=2.0)
    model = fit(X, y, time_budget=1e-6)
    assert "Fitted on a weighted sample of 400 of 5,000 rows." in model.notes_
    assert np.isfinite(model.oof_scores_).sum() == 400
    assert roc_auc_score(y, model.decision_function(X)) > 0.95
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.02, abs=0.01)


def test_ample_time_changes_nothing():
    X, y = blobs(550, 50)
    timed, free = fit(X, y, time_budget=1e6), fit(X, y)
    assert timed.notes_ == free.notes_
    assert_array_equal(timed.decision_function(X), free.decision_function(X))


def test_the_model_file_keeps_probabilities(tmp_path):
    X, y = blobs(60, 15)
    model = fit(X, y, goal="f2")
    skewsvm.save(model, tmp_path / "model.skew")
    loaded = skewsvm.load(tmp_path / "model.skew")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (loaded.threshold_, loaded.members_) == (model.threshold_, model.members_)


@pytest.mark.parametrize(
    ("goal", "rare", "fold_effort"), [("f1", 150, 0.6), ("f1", 40, 1), ("top=5%", 150, 1)]
)
def test_only_folds_are_rough_and_only_where_that_is_safe(goal, rare, fold_effort, monkeypatch):
    efforts, learn = {}, members.learn_metrics

    def spy(X, *rest):
        efforts[len(X)] = rest[-1]
        return learn(X, *rest)

    monkeypatch.setattr(members, "learn_metrics", spy)
    fit(*blobs(1600 - rare, rare), goal=goal)
    assert efforts.pop(1600) == 1 and set(efforts.values()) == {fold_effort}
