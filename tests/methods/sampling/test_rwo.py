import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skewsvm import RWOSVC, RWOSampler
from tests.data import blobs


def walked(X, y, count):
    sampler = RWOSampler(sampling_strategy={1: y.sum() + count}, random_state=0)
    return sampler.fit_resample(X, y)[0][len(y) :]


@pytest.mark.filterwarnings("ignore:After over-sampling")
def test_mean_and_variance_are_those_of_the_paper():
    X, y = blobs(20, 4)
    X[:2] = [[-20, -20], [20, 20]]  # so that no step reaches the edge of a column's range
    X *= [1.0, 30.0]
    rows, sigma = walked(X, y, 100_000), X[20:].std(axis=0)
    assert_allclose((rows.mean(axis=0) - X[20:].mean(axis=0)) / sigma, 0, atol=0.006)
    assert_allclose(rows.var(axis=0), sigma**2 * (1 + 1 / 4), rtol=0.015)


def test_sampling_commutes_with_scaling_and_keeps_constants():
    X, y = blobs(60, 10, columns=3)
    X[60:, 2] = 0.1
    rows = walked(X, y, 50)
    assert_allclose(walked(7 * X - 3, y, 50), 7 * rows - 3)
    assert_array_equal(rows[:, 2], 0.1)


def test_each_row_is_a_parent_equally_often_and_passes_on_its_weight(equals_libsvm):
    X, y = blobs(100, 10, columns=40, shift=0.3)
    weight = np.r_[np.full(100, 2.0), [1.0, 3.0] * 5]
    model = RWOSVC(gamma=0.02, tol=1e-9, random_state=0).fit(X, y, sample_weight=weight)
    parents = cdist(model.synthetic_rows_, X[100:]).argmin(axis=1)
    assert_array_equal(np.bincount(parents), 9)
    X, y = np.vstack([X, model.synthetic_rows_]), np.r_[y, np.ones(90)]
    equals_libsvm(model, X, y, np.r_[weight, weight[100:][parents]])


def test_one_positive_is_copied():
    X, y = blobs(30, 1)
    assert_array_equal(RWOSVC(random_state=0).fit(X, y).synthetic_rows_, X[[30] * 29])


def test_nothing_is_added_to_balanced_classes(equals_libsvm):
    X, y = blobs(30, 30)
    equals_libsvm(RWOSVC(gamma=0.5, tol=1e-9).fit(X, y), X, y)
