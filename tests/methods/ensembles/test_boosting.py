"""The boosters, against scikit-learn's AdaBoost and against their papers' steps run on LIBSVM."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.svm import SVC

import skewsvm
from skewsvm import AdaCostSVC, CostBoostSVC, RareBoostSVC, SMOTEBoostSVC, UnderBoostSVC
from skewsvm.errors import SkewSVMWarning
from skewsvm.methods.base.task import Task
from skewsvm.methods.ensembles.boosting import boost
from tests.data import blobs

BOOSTERS = ["under-boost", "cost-boost", "adacost", "rareboost", "smoteboost"]
EXACT = {"gamma": 0.5, "C": 2.0, "tol": 1e-9}
X, y = blobs(150, 30)
SIGN, NEW = 2 * y - 1, blobs(100, 100, seed=1)[0]
DEC_COSTS = np.where(y, 1, 0.2)


class RescaledSVC(SVC):
    """LIBSVM on boosting weights that sum to n."""

    def fit(self, X, y, sample_weight):
        return super().fit(X, y, sample_weight * len(y) / sample_weight.sum())


def seeded(name, **settings):
    model = skewsvm.make(name, **settings)
    return model.set_params(random_state=0) if hasattr(model, "random_state") else model


def votes(member, rows):
    return 2 * member.predict(rows) - 1


@pytest.fixture
def fits(monkeypatch):
    """Every SVM that is solved, with the weight that each of its task's rows had."""
    seen, solve = [], Task.solve

    def recording(task, cost=1.0, **options):
        seen.append((solve(task, cost, **options), task.weight * cost))
        return seen[-1][0]

    monkeypatch.setattr(Task, "solve", recording)
    return seen


@pytest.mark.filterwarnings("ignore:.*cannot set aside")
@pytest.mark.parametrize(
    ("name", "settings"),
    [*((name, {}) for name in BOOSTERS), *((name, {"start": "uniform"}) for name in BOOSTERS[3:])],
)
def test_boosting_weights_do_not_shrink_c(name, settings):
    model = seeded(name, **settings).fit(*blobs(180, 20, shift=2.0))
    assert model.predict(blobs(0, 500, shift=2.0, seed=1)[0]).mean() > 0.6
    assert 1 <= model.n_estimators_ == len(model.estimator_weights_) <= model.n_estimators


def test_a_booster_that_flags_nothing_warns():
    with pytest.warns(SkewSVMWarning, match="predicts one class only"):
        RareBoostSVC(start="uniform", C=1e-6, n_estimators=1).fit(*blobs(180, 20, shift=2.0))


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_perfect_member_ends_the_boosting(name):
    rows, labels = blobs(100, 30, shift=10.0)
    model = seeded(name).fit(rows, labels)
    assert model.n_estimators_ == 1
    assert_array_equal(model.predict(rows), labels)


@pytest.mark.parametrize(
    ("options", "pattern", "calls", "kept"),
    [
        ({}, "+-+", 2, 1),
        ({"retries": 2}, "--+---", 6, 1),
        ({"skip_rejected": True}, "-+-", 3, 1),
        ({"skip_rejected": True}, "---", 3, 0),
    ],
)
def test_rejected_members(options, pattern, calls, kept):
    notes, costs = [], []
    task = type("Rows", (SimpleNamespace,), {"__len__": lambda self: 4})(
        y=np.ones(4), weight=np.ones(4), totals=(2, 2), method="Booster", note=notes.append
    )

    def learn(cost):
        costs.append(cost)
        sign = 1 if pattern[len(costs) - 1] == "+" else -1
        return SimpleNamespace(scores=np.array([sign, sign, sign, -1]))

    (only,) = boost(task, learn, 3, **options)
    assert len(costs) == calls
    assert_allclose(np.sum(costs, axis=1), 4)
    assert only.yes == pytest.approx(np.log(3) / 2 if kept else 1.0)
    assert len(notes) == 1 - kept


def test_smoteboost_without_smote_is_adaboost():
    model = SMOTEBoostSVC(amount=0, start="uniform", n_estimators=6, **EXACT).fit(X, y)
    reference = AdaBoostClassifier(RescaledSVC(**EXACT), n_estimators=6).fit(X, y)
    assert_allclose(2 * model.estimator_weights_, reference.estimator_weights_)
    assert_array_equal(model.predict(NEW), reference.predict(NEW))


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("start", ["uniform", "balanced"])
def test_smoteboost_is_adaboost_m2_with_fresh_rows(fits, voting, start):
    model = SMOTEBoostSVC(n_estimators=4, voting=voting, start=start, random_state=0, **EXACT)
    model.fit(X, y)
    batches = [fit.task.X[len(X) :] for fit, _ in fits]
    assert len(np.unique(np.vstack(batches), axis=0)) == 4 * 30

    def support(member, rows):
        f = member.decision_function(rows)
        return 1.0 * (f > 0) if voting == "hard" else 1 / (1 + np.exp(-2 * f))

    D, total, weights = (np.ones(180) if start == "uniform" else DEC_COSTS), 0, []
    for batch in batches:
        D = D / D.sum()
        member = SVC(**EXACT).fit(np.r_[X, batch], np.r_[y, [1] * 30], np.r_[180 * D, [1] * 30])
        q = np.where(y, support(member, X), 1 - support(member, X))
        beta = D @ (1 - q) / (D @ q)
        D, total = D * beta**q, total - np.log(beta) * (2 * support(member, NEW) - 1)
        weights.append(-np.log(beta))
    assert_allclose(2 * model.estimator_weights_, weights, atol=1e-4)
    assert_array_equal(model.predict(NEW), total > 0)


@pytest.mark.parametrize("cap", [None, 1.5])
def test_under_boost_draws_by_weight_and_is_judged_on_all_rows(fits, cap):
    model = UnderBoostSVC(n_estimators=5, weight_cap=cap, random_state=0, **EXACT).fit(X, y)
    D = first = DEC_COSTS / DEC_COSTS.sum()
    weights = []
    for _, weight in fits:
        assert_allclose(weight[y == 1], 30 * D[y == 1] / D[y == 1].sum())
        assert_allclose(weight[y == 0], weight[y == 0].round())
        assert weight[y == 0].sum() == pytest.approx(30)
        used = weight > 0
        h = votes(SVC(**EXACT).fit(X[used], y[used], weight[used]), X)
        error = D[h != SIGN].sum()
        if not weights:
            assert error == pytest.approx(1 - balanced_accuracy_score(SIGN, h))
        if error < 0.5:
            weights.append(np.log((1 - error) / error) / 2)
            D = D * np.exp(-weights[-1] * SIGN * h)
            D = np.minimum(D / D.sum(), (cap or np.inf) * first)
            D /= D.sum()
    assert_allclose(model.estimator_weights_, weights)


def test_under_boost_favours_the_majority_rows_that_were_wrong(fits):
    UnderBoostSVC(n_estimators=2, random_state=0).fit(*blobs(3000, 300, shift=2.0))
    (first, _), (_, weight) = fits[:2]
    wrong = first.scores[:3000] > 0
    assert weight[:3000][wrong].mean() > 4 * weight[:3000][~wrong].mean()


@pytest.mark.parametrize("rate", [0.3, 1.0])
def test_cost_boost_is_damped_adaboost_cut_at_the_best_g_mean(rate):
    rows, labels = blobs(200, 50, seed=3)
    model = CostBoostSVC(n_estimators=8, learning_rate=rate, refit=False, random_state=0, **EXACT)
    held = np.isin(np.arange(250), model.fit(rows, labels).validation_indices_)
    assert (held.sum(), labels[held].sum()) == (50, 10)
    member = RescaledSVC(class_weight={0: 0.25}, **EXACT)
    reference = AdaBoostClassifier(member, n_estimators=8, learning_rate=rate)
    reference.fit(rows[~held], labels[~held])
    gmeans = [
        np.sqrt(recall_score(labels[held], predicted, average=None).prod())
        for predicted in reference.staged_predict(rows[held])
    ]
    assert len(gmeans) > 1
    assert_allclose(model.validation_gmeans_, gmeans)
    assert model.n_estimators_ == np.argmax(gmeans) + 1
    assert_array_equal(model.predict(NEW), list(reference.staged_predict(NEW))[np.argmax(gmeans)])


@pytest.mark.parametrize("seed", [0, 3])
def test_cost_boost_is_refitted_on_all_rows_at_the_chosen_length(seed):
    rows, labels = blobs(200, 50, seed=seed)
    model = CostBoostSVC(n_estimators=8, random_state=0, **EXACT).fit(rows, labels)
    length = np.argmax(model.validation_gmeans_) + 1
    member = RescaledSVC(class_weight={0: 0.25}, **EXACT)
    reference = AdaBoostClassifier(member, n_estimators=length, learning_rate=0.5)
    assert_array_equal(model.predict(NEW), reference.fit(rows, labels).predict(NEW))


def test_cost_boost_can_count_costs_in_the_error():
    model = CostBoostSVC(n_estimators=1, error="cost", validation_fraction=None, **EXACT).fit(X, y)
    dec = SVC(class_weight={0: 0.2}, **EXACT).fit(X, y)
    right = balanced_accuracy_score(y, dec.predict(X))
    assert_allclose(model.estimator_weights_, 0.25 * np.log(right / (1 - right)))
    assert_array_equal(model.predict(NEW), dec.predict(NEW))


def test_cost_boost_sets_whole_groups_aside():
    groups = np.arange(180) // 3
    held = CostBoostSVC(random_state=0).fit(X, y, groups=groups).validation_indices_
    assert 0 < len(held) < 60
    assert np.isin(groups, groups[held]).sum() == len(held)


def test_cost_boost_with_a_small_minority_chooses_on_training_rows():
    with pytest.warns(SkewSVMWarning, match="5 of the 10 rows of class 1"):
        model = CostBoostSVC(random_state=0).fit(*blobs())
    assert len(model.validation_indices_) == 200


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_adacost_follows_its_steps(scale):
    model = AdaCostSVC(n_estimators=4, cost_scale=scale, **EXACT).fit(X, y)
    D = costs = scale * DEC_COSTS
    total, weights = 0, []
    for _ in range(4):
        member = RescaledSVC(**EXACT).fit(X, y, D)
        agreement = SIGN * votes(member, X)
        u = agreement * (0.5 - 0.5 * agreement * costs)
        r = D @ u / D.sum()
        weights.append(np.log((1 + r) / (1 - r)) / 2)
        D, total = D * np.exp(-weights[-1] * u), total + weights[-1] * votes(member, NEW)
    assert_allclose(model.estimator_weights_, weights)
    assert_array_equal(model.predict(NEW), total > 0)


def test_adacost_begins_with_the_balanced_svm():
    model = AdaCostSVC(n_estimators=1, **EXACT).fit(X, y)
    reference = SVC(class_weight="balanced", **EXACT).fit(X, y)
    tnr, tpr = recall_score(y, reference.predict(X), average=None)
    r = (tnr * 0.8 - (1 - tnr) * 1.2 - 2 * (1 - tpr)) / 4
    assert_allclose(np.tanh(model.estimator_weights_), r)
    assert_array_equal(model.predict(NEW), reference.predict(NEW))


def test_adacost_with_equal_costs_keeps_one_member_the_right_way_up():
    with pytest.warns(SkewSVMWarning, match="could not boost"):
        model = AdaCostSVC(cost_ratio=1.0, **EXACT).fit(X, y)
    assert_array_equal(model.predict(NEW), SVC(**EXACT).fit(X, y).predict(NEW))


@pytest.mark.parametrize("start", ["uniform", "balanced"])
def test_rareboost_follows_its_steps(start):
    model = RareBoostSVC(n_estimators=5, start=start, **EXACT).fit(X, y)
    D, total, weights = (np.ones(180) if start == "uniform" else DEC_COSTS), 0, []
    for _ in range(5):
        member = RescaledSVC(**EXACT).fit(X, y, D)
        tn, fp, fn, tp = np.bincount(2 * y + member.predict(X), D / D.sum(), 4) + 1 / 360
        yes, no = np.log(tp / fp) / 2, np.log(tn / fn) / 2
        D = D * np.exp(-SIGN * np.where(member.predict(X), yes, -no))
        total = total + np.where(member.predict(NEW), yes, -no)
        weights.append((yes, no))
    assert_allclose(model.estimator_weights_, weights)
    assert_array_equal(model.predict(NEW), total > 0)


def test_rareboost_goes_on_after_a_member_that_flags_nothing(fits):
    model = RareBoostSVC(start="uniform", n_estimators=3, C=0.05).fit(X, y)
    (first, _), (_, weight) = fits[:2]
    assert (first.scores < 0).all()
    assert model.estimator_weights_[0, 0] == 0
    assert weight[y == 1].sum() == pytest.approx(90, rel=0.01)
