import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC as LibSVM

from skewsvm import ActiveSVC
from skewsvm.methods.sampling import active
from tests.data import blobs

EXACT = {"gamma": 0.3, "tol": 1e-9, "random_state": 0}


@pytest.fixture(params=["plain", "short cuts"])
def at_any_size(request, monkeypatch):
    if request.param == "short cuts":
        monkeypatch.setattr(active, "_MANY_SUPPORT_VECTORS", 5)


@pytest.mark.usefixtures("at_any_size")
@pytest.mark.parametrize("stop", ["margin", "sv_count"])
def test_exact_equals_the_svm_on_all_rows(stop, equals_libsvm):
    X, y = blobs(400, 40, shift=2.0)
    model = ActiveSVC(exact=True, cost_ratio=1.0, stop=stop, **EXACT).fit(X, y)
    assert len(model.sample_indices_) < 250
    equals_libsvm(model, X, y)


@pytest.mark.usefixtures("at_any_size")
def test_the_default_balances_the_rows_taken_and_leaves_none_in_the_margin(equals_libsvm):
    X, y = blobs(400, 40, shift=2.0)
    model = ActiveSVC(**EXACT).fit(X, y)
    taken = model.sample_indices_
    share = y[taken].mean()
    assert share > 1.5 * y.mean()
    assert len(set(taken)) == len(taken)
    assert np.abs(model.decision_function(np.delete(X, taken, axis=0))).min() > 1 - 1e-6
    equals_libsvm(model, X[taken], y[taken], np.where(y[taken], 1, share / (1 - share)))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("end", [{"sweep": False}, {"max_samples": 60}])
def test_rough_refits_end_in_the_svm_on_the_rows_taken(kernel, end, monkeypatch, equals_libsvm):
    monkeypatch.setattr(active, "_MANY_SUPPORT_VECTORS", 5)
    X, y = blobs(400, 60, shift=1.0)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = ActiveSVC(kernel=kernel, **end, **EXACT).fit(X, y, weight)
    X, y, weight = (values[model.sample_indices_] for values in (X, y, weight))
    ratio = weight[y == 1].sum() / weight[y == 0].sum()
    equals_libsvm(model, X, y, weight * np.where(y, 1, ratio))


def test_shortlists_pick_far_nearer_rows_than_as_many_drawn_at_random(monkeypatch):
    X, y = blobs(3000, 300, shift=1.0)
    nearest, shares, by_chance = active._Learner.nearest, [], []

    def spy(learner, pools):
        picks, distances = nearest(learner, pools)
        if learner.n_support >= 100:
            truth = np.abs(learner.form().score(X))
            assert_allclose(distances, truth[picks], atol=1e-6)
            drawn = truth[pools[:, : active._SHORTLIST]].min(axis=1)
            shares.extend((truth[pools] < truth[picks, None]).mean(axis=1))
            by_chance.extend((truth[pools] < drawn[:, None]).mean(axis=1))
        return picks, distances

    monkeypatch.setattr(active, "_MANY_SUPPORT_VECTORS", 100)
    monkeypatch.setattr(active._Learner, "nearest", spy)
    ActiveSVC(max_samples=500, **EXACT).fit(X, y)
    assert 0 < np.mean(shares) < np.mean(by_chance) / 2


def test_a_pool_of_everything_is_exhaustive_search():
    X, y = blobs(100, 20, shift=1.5)
    model = ActiveSVC(pool_size=500, growth=0, max_samples=25, cost_ratio=1.0, **EXACT)
    taken = model.fit(X, y).sample_indices_
    assert len(taken) == 25
    assert np.bincount(y[taken[:10]]).tolist() == [5, 5]
    for count in range(10, 25):
        reference = LibSVM(gamma=0.3, tol=1e-9).fit(X[taken[:count]], y[taken[:count]])
        distance = np.abs(reference.decision_function(X))
        distance[taken[:count]] = np.inf
        assert taken[count] == distance.argmin()


def test_it_stops_after_twenty_rows_without_more_support_vectors():
    X, y = blobs(300, 30, shift=3.0)
    model = ActiveSVC(stop="sv_count", growth=0, sweep=False, cost_ratio=1.0, **EXACT)
    taken = model.fit(X, y).sample_indices_
    counts = [
        len(LibSVM(gamma=0.3, tol=1e-9).fit(X[taken[:end]], y[taken[:end]]).support_)
        for end in range(10, len(taken) + 1)
    ]
    assert np.argmax(counts) == len(counts) - 21


@pytest.mark.parametrize("budget", [2, 7, 40])
def test_the_budget_also_binds_the_start_and_the_sweep(budget):
    X, y = blobs(300, 100, shift=1.0)
    model = ActiveSVC(max_samples=budget, exact=True, growth=1.0, **EXACT).fit(X, y)
    assert len(model.sample_indices_) == budget
