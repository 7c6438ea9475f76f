"""`SVC(probability=True)`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import skewsvm
from skewsvm import SVC
from skewsvm.methods.svc.platt import couple
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


@pytest.mark.parametrize("labels", [["ok", "rare"], ["usual", "rare"]])
def test_probabilities_are_the_true_ones_whatever_the_class_weights(labels):
    X, y = blobs(1800, 200, shift=1.0)
    model = SVC(kernel="linear", class_weight="balanced", probability=True, random_state=0)
    model.fit(X, np.array(labels)[y])
    truth = expit(np.log(200 / 1800) + X.sum(axis=1) - 1.0)
    found = model.predict_proba(X)[:, model.classes_.tolist().index("rare")]
    assert np.abs(found - truth).mean() < 0.015


@pytest.mark.parametrize("seed", range(6))
def test_probabilities_keep_the_order_of_scores_and_change_no_label(seed):
    X, y = blobs(55, 5, shift=0.3, columns=10, seed=seed)
    plain = SVC(class_weight="balanced").fit(X, y)
    model = SVC(class_weight="balanced", probability=True, random_state=seed).fit(X, y)
    assert_array_equal(model.decision_function(X), plain.decision_function(X))
    assert_array_equal(model.n_iter_, plain.n_iter_)
    in_order = model.predict_proba(X)[np.argsort(model.decision_function(X)), 1]
    assert (np.diff(in_order) >= 0).all() and in_order[-1] > in_order[0]


def test_several_classes_get_their_true_probabilities():
    sizes, centres = [600, 240, 400], np.array([[0, 0], [3, 0], [0, 3]])
    X, y = make_blobs(sizes, centers=centres, random_state=0)
    found = SVC(kernel="linear", probability=True, random_state=0).fit(X, y).predict_proba(X)
    truth = softmax(np.log(sizes) - ((X[:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    assert_allclose(found.sum(axis=1), 1.0)
    assert np.abs(found - truth).mean() < 0.015


def test_coupling_recovers_consistent_probabilities():
    logs = np.random.default_rng(0).normal(size=(20, 4))
    first, second = np.triu_indices(4, 1)
    assert_allclose(couple(logs[:, second] - logs[:, first], 4), softmax(logs, axis=1))


def test_probabilities_survive_a_model_file(tmp_path):
    X, y = blobs(60, 15, shift=2.0)
    model = SVC(probability=True).fit(X, y)
    skewsvm.save(model, tmp_path / "m.skew")
    loaded = skewsvm.load(tmp_path / "m.skew")
    assert_array_equal(loaded.predict_log_proba(X), np.log(model.predict_proba(X)))


def test_asking_after_the_fit_is_too_late():
    X, y = blobs(60, 15, shift=2.0)
    model = SVC(probability=True).fit(X, y).set_params(probability=False).fit(X, y)
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)
