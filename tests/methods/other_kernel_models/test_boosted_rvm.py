"""The relevance vector machine against logistic regression, and its boosting by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from skewsvm import BoostedRVMClassifier
from skewsvm.errors import InputError
from skewsvm.methods.other_kernel_models.boosted_rvm import fit_relevance, posterior_mode
from tests.data import blobs

X, y = blobs(50, 12, shift=1.3)
SIGNS, BALANCED = 2.0 * y - 1, np.where(y, 31 / 12, 31 / 50)


def basis(gamma=0.5):
    return np.vstack([np.ones(len(y)), rbf_kernel(X, gamma=gamma)])


def test_the_mode_is_ridge_logistic_regression():
    functions, precision = basis()[::6], np.geomspace(0.01, 10, 11)
    coef, variance = posterior_mode(functions * SIGNS, BALANCED, precision, np.full(11, 30.0))
    reference = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    reference.fit(functions.T / np.sqrt(precision), y, sample_weight=BALANCED)
    assert_allclose(coef, reference.coef_[0] / np.sqrt(precision), atol=1e-7)
    p = expit(coef @ functions)
    hessian = functions * (BALANCED * p * (1 - p)) @ functions.T + np.diag(precision)
    assert_allclose(variance, np.linalg.inv(hessian).diagonal(), rtol=1e-4)


def test_early_pruning_ends_where_the_plain_updates_do():
    functions, kept = basis(), np.arange(63)
    coef, precision = np.zeros(63), np.r_[1e-6, np.ones(62)]
    for _ in range(600):
        coef, variance = posterior_mode(functions[kept] * SIGNS, BALANCED, precision, coef)
        precision[1:] = (np.maximum(1 - precision * variance, 1e-12) / coef**2)[1:]
        kept, coef, precision = (part[precision < 1e9] for part in (kept, coef, precision))
    fast = fit_relevance(functions, SIGNS, BALANCED, 1e-6, 600)
    assert len(kept) < 8
    assert_array_equal(fast.kept, kept)
    assert_allclose(fast.coef, coef, atol=1e-3)


def test_a_weight_repeats_a_row():
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    weighted = fit_relevance(basis(), SIGNS, 1.0 * weight, 1e-3, 100)
    rows = np.arange(len(y)).repeat(weight)
    copied = fit_relevance(basis()[:, rows], SIGNS[rows], np.ones(len(rows)), 1e-3, 100)
    assert_allclose(weighted.coef, copied.coef, atol=1e-6)


@pytest.mark.parametrize(("rounds", "start"), [(1, "balanced"), (6, "balanced"), (2, "uniform")])
def test_boosting_by_hand(rounds, start):
    shares = (BALANCED if start == "balanced" else np.ones(62)) / 62
    total, votes = np.zeros(62), []
    for m in range(rounds):
        functions = basis(0.2 * 2.0 ** (m % 5 - 2))
        member = fit_relevance(functions, SIGNS, 62 * shares, 1e-3, 100)
        said = np.sign(member.coef @ functions[member.kept])
        error = shares[said != SIGNS].sum()
        if error < 0.5 - 1e-9:
            votes.append(np.log((1 - error) / error) / 2)
            total += votes[-1] * said
            shares = shares * np.exp(-votes[-1] * SIGNS * said)
            shares /= shares.sum()
    model = BoostedRVMClassifier(
        n_estimators=rounds, start=start, gamma=0.2, learning_rate=1, max_centers=62
    ).fit(X, y)
    assert_allclose(model.estimator_weights_, votes)
    assert_array_equal(model.predict(X), total > 0)


def test_a_faultless_member_ends_the_boosting():
    assert BoostedRVMClassifier(random_state=0).fit(*blobs(40, 8, shift=8.0)).n_estimators_ == 1


def test_a_kernel_without_gamma_needs_one_width():
    settings = {"n_estimators": 3, "gamma_step": 1, "random_state": 0}
    K = rbf_kernel(X, gamma=0.5)
    given = BoostedRVMClassifier(kernel="precomputed", **settings).fit(K, y)
    named = BoostedRVMClassifier(gamma=0.5, **settings).fit(X, y)
    assert_allclose(given.decision_function(K), named.decision_function(X), atol=1e-6)
    with pytest.raises(InputError, match="gamma_step=1"):
        BoostedRVMClassifier(kernel=rbf_kernel).fit(X, y)


@pytest.mark.filterwarnings("error")
def test_a_badly_scaled_column_does_not_derail_newton():
    rows, labels = blobs(120, 15, shift=2.0)
    model = BoostedRVMClassifier(kernel="linear", random_state=0).fit(rows * [1, 1e3], labels)
    assert model.score(rows * [1, 1e3], labels) > 0.8


def test_weights_that_sum_to_one_are_as_good_as_none():
    rows, labels = blobs(70, 14, shift=1.5)
    model = BoostedRVMClassifier(n_estimators=2, random_state=0)
    expected = model.fit(rows, labels).decision_function(rows)
    model.fit(rows, labels, sample_weight=np.full(84, 1 / 84))
    assert_allclose(model.decision_function(rows), expected, atol=1e-6)
