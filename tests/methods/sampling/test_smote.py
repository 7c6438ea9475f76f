import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestNeighbors

from skewsvm import SMOTESVC, SkewSVMWarning
from tests.data import blobs


def test_it_is_the_svm_on_real_and_synthetic_rows(equals_libsvm):
    X, y = blobs(120, 20)
    model = SMOTESVC(gamma=0.5, tol=1e-9, random_state=0).fit(X, y)
    equals_libsvm(model, np.vstack([X, model.synthetic_rows_]), np.r_[y, np.ones(100)])


def test_rows_lie_between_near_neighbours():
    X, y = blobs(120, 20, columns=3)
    rows = SMOTESVC(k_neighbors=2, random_state=0).fit(X, y).synthetic_rows_[:, None]
    near = NearestNeighbors(n_neighbors=2).fit(X[120:]).kneighbors(return_distance=False)
    start, end = X[120:].repeat(2, axis=0), X[120:][near.ravel()]
    there, on, direct = (
        np.linalg.norm(step, axis=-1) for step in (rows - start, end - rows, end - start)
    )
    assert_allclose((there + on - direct).min(axis=1), 0, atol=1e-9)


def test_synthetic_rows_inherit_weight_along_the_line(equals_libsvm):
    X, y = blobs(60, 2)
    weight = np.r_[np.full(60, 2.0), 1.0, 3.0]
    model = SMOTESVC(k_neighbors=1, gamma=0.5, tol=1e-9, random_state=0)
    rows = model.fit(X, y, sample_weight=weight).synthetic_rows_
    inherited = 1 + 2 * (rows[:, 0] - X[60, 0]) / (X[61, 0] - X[60, 0])
    weight = np.r_[weight, inherited * (120 - 4) / inherited.sum()]
    equals_libsvm(model, np.vstack([X, rows]), np.r_[y, np.ones(len(rows))], weight)


def test_few_positives_get_fewer_neighbours_and_a_word():
    with pytest.warns(SkewSVMWarning, match="Class 1 has 5 rows.*4 neighbours instead of 5"):
        model = SMOTESVC(random_state=0).fit(*blobs(95, 5))
    assert len(np.unique(model.synthetic_rows_, axis=0)) == 90


def test_one_positive_is_copied():
    X, y = blobs(30, 1)
    with pytest.warns(SkewSVMWarning, match="one row"):
        model = SMOTESVC(random_state=0).fit(X, y)
    assert_array_equal(model.synthetic_rows_, X[[30] * 29])
