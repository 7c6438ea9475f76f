"""Density-weighted neighbours against brute force."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from skewsvm import DensityKNNClassifier
from tests.data import blobs

X, y = blobs(80, 16)
NEW = blobs(20, 20, seed=1)[0]


@pytest.mark.parametrize("columns", [2, 20], ids=["tree", "all pairs"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, lambda rows: rows + 1e6])
def test_scores_follow_the_definition(columns, form):
    (rows, labels), (new, _) = blobs(80, 16, 0.5, columns), blobs(20, 20, 0.5, columns, seed=1)
    among, to_new = cdist(rows, rows), cdist(new, rows)
    h = np.median(np.sort(among)[:, 15])
    density = (np.exp(-(among**2) / (2 * h**2)) * (labels[:, None] == labels)).sum(axis=1)
    delta = np.exp(-(to_new**2) / (2 * h**2)) / density * (to_new <= np.sort(to_new)[:, 14:15])
    if form is sp.csr_matrix:  # wide enough to stay sparse
        rows, new = (np.pad(part, [(0, 0), (0, 200)]) for part in (rows, new))
    model = DensityKNNClassifier().fit(form(rows), labels)
    assert model.bandwidth_ == pytest.approx(h)
    expected = delta @ (2 * labels - 1) / delta.sum(axis=1)
    assert_allclose(model.decision_function(form(new)), expected, atol=1e-7)


def test_one_neighbour_is_the_nearest_neighbour_rule():
    expected = KNeighborsClassifier(1).fit(X, y).predict(NEW)
    assert_array_equal(DensityKNNClassifier(n_neighbors=1).fit(X, y).predict(NEW), expected)


def test_a_huge_bandwidth_divides_votes_by_class_size():
    shares = KNeighborsClassifier(15).fit(X, y).predict_proba(NEW) / [80, 16]
    scores = DensityKNNClassifier(bandwidth=1e8).fit(X, y).decision_function(NEW)
    assert_allclose(scores, shares @ [-1, 1] / shares.sum(axis=1), atol=1e-9)


def test_weights_that_sum_to_one_change_nothing():
    weighted = DensityKNNClassifier().fit(X, y, sample_weight=np.full(96, 1 / 96))
    plain = DensityKNNClassifier().fit(X, y)
    assert_allclose(weighted.decision_function(NEW), plain.decision_function(NEW), atol=1e-9)


def test_a_distant_row_gets_its_nearest_class():
    scores = (
        DensityKNNClassifier().fit(*blobs(80, 16, 4.0)).decision_function([[1e5] * 2, [-1e5] * 2])
    )
    assert_allclose(scores, [1, -1])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_repeated_rows_take_the_least_gap_as_bandwidth(form):
    rows = np.pad(np.repeat([[0.1], [3.1], [8.0]], 20, axis=0), [(0, 0), (0, 50)])
    model = DensityKNNClassifier().fit(form(rows), np.repeat([0, 0, 1], 20))
    assert model.bandwidth_ == pytest.approx(3)
