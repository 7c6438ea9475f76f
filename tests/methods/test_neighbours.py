import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from skewsvm.core.threads import OutOfTime, budget
from skewsvm.methods.base.neighbours import nearest_among, nearest_others
from tests.data import blobs


@pytest.mark.parametrize("count", [30, 400])
@pytest.mark.parametrize("columns", [3, 20])
def test_searches_equal_brute_force_far_from_the_origin(count, columns):
    X, others = np.split(blobs(count, count, columns=columns)[0] + 1e8, 2)
    assert_array_equal(nearest_among(X, others, 2), cdist(X, others).argsort(axis=1)[:, :2])
    assert_array_equal(nearest_others(X, 2), cdist(X, X).argsort(axis=1)[:, 1:3])


@pytest.mark.parametrize("container", [np.array, sp.csr_matrix])
def test_a_row_is_not_its_own_neighbour_among_its_copies(container):
    X = blobs(50, 0)[0].repeat(8, axis=0)
    nearest = nearest_others(container(X), 3)
    assert (nearest != np.arange(400)[:, None]).all()
    assert (nearest // 8 == np.arange(400)[:, None] // 8).all()


def test_a_long_search_can_be_stopped():
    X = blobs(400, 0, columns=20)[0]
    for search in (lambda: nearest_others(X, 2), lambda: nearest_among(X, X, 2)):
        with pytest.raises(OutOfTime), budget(deadline=0.0):
            search()
