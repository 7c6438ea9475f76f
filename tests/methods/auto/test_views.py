"""The parts of a blend, against independent references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale

from skewsvm.methods.auto import views
from skewsvm.methods.auto.blend import CurvedColumns, MixedColumns
from tests.data import blobs
from tests.methods.tasks import task_on


def test_whitening_divides_by_the_root_of_the_covariance():
    X, y = blobs(450, 50, shift=0.0)
    X = X @ [[1.0, 50.0], [0.0, 50.0]]
    Z = scale(X)
    spread = (np.cov(Z.T, bias=True) + np.cov(Z[y == 0].T, bias=True)) / 2 + 0.05 * np.eye(2)
    assert_allclose(views.whitened(task_on(X, y)).apply(X), Z @ np.linalg.inv(sqrtm(spread)))


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_typical_distance_is_the_mean_over_pairs(kernel, metric):
    X, weight = blobs(20, 5, columns=3)[0], np.arange(1, 26)
    copies = X.repeat(weight, axis=0)
    expected = cdist(copies, copies, metric).mean()
    assert views.typical_distance(X, weight, kernel) == pytest.approx(expected)


def test_inconsistent_views_are_refused():
    with pytest.raises(ValueError, match="mixing matrix"):
        MixedColumns(np.zeros(3), np.zeros((2, 2)))
    with pytest.raises(ValueError, match="width"):
        CurvedColumns(np.zeros((2, 5)), np.zeros((2, 5))).apply(np.zeros((4, 3)))


@pytest.mark.parametrize("count", [1, 2, 17, 129])
def test_curves_interpolate_as_numpy_does(count):
    rng = np.random.default_rng(0)
    knots = np.sort(rng.standard_normal((3, count)).round(1))  # some knots repeat
    X = np.vstack([2 * rng.standard_normal((50, 3)), knots.T, [[1e300, -1e300, 0.0]]])
    expected = [np.interp(x, own, np.exp(own)) for x, own in zip(X.T, knots, strict=True)]
    assert_allclose(CurvedColumns(knots, np.exp(knots)).apply(X).T, expected)
