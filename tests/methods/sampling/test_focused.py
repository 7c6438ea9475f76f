import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC as LibSVM

from skewsvm import FocusedSampler, FocusedSVC, OversampledSVC, SkewSVMWarning
from tests.data import blobs

EXACT = {"gamma": 0.5, "tol": 1e-9, "random_state": 0}


@pytest.mark.parametrize(("rank", "key"), [("signed", np.negative), ("abs", np.abs)])
def test_it_balances_the_rows_that_libsvm_ranks_first(rank, key, equals_libsvm):
    X, y = blobs(120, 20, shift=1.5)
    model = FocusedSVC(rank=rank, **EXACT).fit(X, y)
    first = LibSVM(gamma=0.5, tol=1e-9).fit(X, y).decision_function(X[:120])
    kept, weight = model.sample_indices_, model.sample_weights_
    assert_array_equal(kept, np.r_[np.sort(np.argsort(key(first))[:60]), 120:140])
    assert_allclose(np.bincount(y[kept], weight), [60, 60])
    equals_libsvm(model, X[kept], y[kept], weight)


def test_keeping_everything_is_random_oversampling():
    X, y = blobs(120, 20)
    scores = FocusedSVC(keep=1.0, **EXACT).fit(X, y).decision_function(X)
    assert_array_equal(scores, OversampledSVC(**EXACT).fit(X, y).decision_function(X))


@pytest.mark.parametrize(("keep", "size"), [(0.01, 5), (0.07, 7), (0.071, 8)])
def test_the_majority_keeps_its_share_and_at_least_the_minoritys_count(keep, size):
    X, y = blobs(100, 5, shift=2.0)
    assert len(FocusedSVC(keep=keep, **EXACT).fit(X, y).sample_indices_) == size + 5


def test_a_constant_first_svm_is_replaced():
    X, y = blobs(190, 10, shift=0.7)
    with pytest.warns(SkewSVMWarning, match="same score"):
        model = FocusedSVC(kernel="linear", random_state=0).fit(X, y)
    reference = LibSVM(kernel="linear", class_weight={0: 10 / 190}).fit(X, y)
    best = np.argsort(-reference.decision_function(X[:190]))[:95]
    assert len(np.intersect1d(model.sample_indices_, best)) >= 93


def test_the_sampler_picks_the_same_rows():
    X, y = blobs(120, 20, shift=1.5)
    sampler = FocusedSampler(random_state=0)
    rows, labels = sampler.fit_resample(X, y)
    assert_array_equal(rows, X[sampler.sample_indices_])
    assert np.bincount(labels).tolist() == [60, 60]
    assert_array_equal(np.unique(sampler.sample_indices_), FocusedSVC().fit(X, y).sample_indices_)
