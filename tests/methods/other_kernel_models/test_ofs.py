"""Orthogonal forward selection against refitting without each row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel

from skewsvm import OFSClassifier, make
from skewsvm.errors import InputError
from tests.data import blobs

X, y = blobs(30, 10, shift=0.8, seed=3)
K, SIGNS, COST = rbf_kernel(X, gamma=0.5), 2.0 * y - 1, np.where(y, 3.0, 1.0)


def orthogonal(chosen):
    """The constant and the chosen columns after weighted Gram-Schmidt."""
    root = np.sqrt(COST)[:, None]
    q, r = np.linalg.qr(root * np.column_stack([np.ones(len(y)), K[:, chosen]]))
    return q * r.diagonal() / root


def ridge(W, cost, alpha):
    return W @ np.linalg.solve(W.T * cost @ W + alpha * np.eye(W.shape[1]), W.T @ (cost * SIGNS))


def merit(chosen, alpha):
    W, rows = orthogonal(chosen), np.arange(len(y))
    left_out = np.array([ridge(W, COST * (rows != i), alpha)[i] for i in rows])
    accuracy = ((left_out[y == 1] > 0).mean() + (left_out[y == 0] <= 0).mean()) / 2
    return round(accuracy, 9), -COST @ (SIGNS - left_out) ** 2


@pytest.mark.parametrize("alpha", [0.0, 0.5])
def test_selection_equals_brute_force(alpha):
    chosen, scores = [], []
    while not scores or len(scores) - np.argmax(scores) <= 3:
        others = [j for j in range(len(y)) if j not in chosen]
        chosen.append(max(others, key=lambda j: merit([*chosen, j], alpha)))
        scores.append(merit(chosen, alpha)[0])
    size = np.argmax(scores) + 1
    model = OFSClassifier(alpha=alpha, gamma=0.5).fit(X, y)
    assert size > 1
    assert_array_equal(model.support_, chosen[:size])
    assert_allclose(model.selection_scores_, scores[:size])
    expected = ridge(orthogonal(chosen[:size]), COST, alpha)
    assert_allclose(model.decision_function(X), expected, atol=1e-9)


def test_weights_are_copies():
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    weighted = OFSClassifier().fit(X, y, sample_weight=weight)
    copied = OFSClassifier().fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(weighted.decision_function(X), copied.decision_function(X), atol=1e-8)


def test_a_linear_kernel_runs_out_of_columns():
    model = OFSClassifier(kernel="linear", patience=50).fit(X, y)
    assert 1 <= len(model.support_) <= X.shape[1]


@pytest.mark.filterwarnings("ignore:.*one class only")
def test_equal_rows_leave_the_constant():
    model = OFSClassifier(cost_ratio=1, alpha=0).fit(np.ones((40, 2)), y)
    assert_allclose(model.decision_function(X), SIGNS.mean())


def test_a_sample_of_candidates_is_enough():
    model = OFSClassifier(max_centers=20, max_terms=4, random_state=0)
    model.fit(*blobs(2000, 40, shift=2.5))
    new, truth = blobs(300, 300, shift=2.5, seed=1)
    assert len(model.support_) <= 4
    assert balanced_accuracy_score(truth, model.predict(new)) > 0.9


@pytest.mark.parametrize("name", ["ofs", "neural-gas", "boosted-rvm", "alignment", "cba", "kba"])
def test_an_overflowing_kernel_is_refused(name):
    with pytest.raises(InputError, match="Scale the columns"):
        make(name, kernel="poly", gamma=1.0, degree=80).fit(1e3 * X, y)
