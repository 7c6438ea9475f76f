import numpy as np
import pytest

from skewsvm.core.mixing import Mixer


@pytest.mark.parametrize(("width", "outputs"), [(1, 1), (5, 0), (27, 32), (40, 70)])
def test_it_is_the_matrix_product_and_the_same_in_any_batch(width, outputs):
    rng = np.random.default_rng(0)
    X, centre = rng.normal(size=(50, width)), rng.normal(size=width)
    matrix = rng.normal(size=(outputs, width)).T
    mixer = Mixer(centre, matrix)
    np.testing.assert_allclose(mixer(X), (X - centre) @ matrix, atol=1e-12)
    np.testing.assert_array_equal(np.vstack([mixer(row[None]) for row in X]), mixer(X))
