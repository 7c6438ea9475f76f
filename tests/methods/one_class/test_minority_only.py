import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import OneClassSVM

from skewsvm import OneClassSVC
from tests.data import blobs

X, y = blobs(100, 41, shift=2.0)


def one_class(**settings):
    return OneClassSVC(gamma=0.3, tol=1e-9, **settings)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("nu", [0.01, 0.1, 0.7])
def test_equals_libsvm_on_the_minority(nu, kernel):
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = one_class(nu=nu, max_outside=1, kernel=kernel).fit(X, y, weight)
    reference = OneClassSVM(nu=nu, gamma=0.3, kernel=kernel, tol=1e-9)
    reference.fit(X[y == 1], sample_weight=weight[y == 1])
    expected = reference.decision_function(X) / (nu * weight[y == 1].sum())
    assert_allclose(model.decision_function(X), expected, atol=1e-5)


def test_nu_of_one_is_a_parzen_window():
    model = one_class(nu=1).fit(X, y)
    density = rbf_kernel(X, X[y == 1], gamma=0.3).mean(axis=1)
    assert_allclose(model.decision_function(X) + model.rho_, density, atol=1e-12)


def test_the_majority_plays_no_part():
    moved = np.where(y[:, None], X, 5 * X + 1)
    assert_allclose(*(one_class().fit(rows, y).decision_function(X) for rows in (X, moved)))


@pytest.mark.parametrize(("share", "rows"), [(0, 0), (0.1, 4), (0.2, 8)])
def test_max_outside_moves_only_the_boundary(share, rows):
    model, own = one_class(max_outside=share).fit(X, y), one_class(max_outside=1).fit(X, y)
    assert (model.predict(X[y == 1]) == 0).sum() == rows
    assert_allclose(model.decision_function(X) + model.rho_, own.decision_function(X) + own.rho_)


def test_the_scale_of_the_weights_does_not_loosen_the_solution():
    small, usual = (OneClassSVC().fit(X, y, weight).decision_function(X) for weight in (1e-8, 1))
    assert_allclose(small, usual, atol=1e-3)
