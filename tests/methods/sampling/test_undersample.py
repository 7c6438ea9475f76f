import numpy as np
import pytest

from skewsvm import UndersampledSVC
from tests.data import blobs


@pytest.mark.parametrize(("ratio", "majority"), [(1.0, 20), (0.5, 40), (0.01, 120)])
def test_it_is_the_svm_on_the_drawn_rows(ratio, majority, equals_libsvm):
    X, y = blobs(120, 20)
    model = UndersampledSVC(ratio=ratio, gamma=0.5, tol=1e-9, random_state=0).fit(X, y)
    drawn = model.sample_indices_
    assert len(set(drawn)) == len(drawn)
    assert np.bincount(y[drawn]).tolist() == [majority, 20]
    equals_libsvm(model, X[drawn], y[drawn])


def test_weighted_classes_end_with_equal_totals(equals_libsvm):
    X, y = blobs(120, 20)
    weight = np.random.default_rng(0).uniform(0.5, 3, len(y))
    model = UndersampledSVC(gamma=0.5, tol=1e-9, random_state=0).fit(X, y, sample_weight=weight)
    X, y, weight = (each[model.sample_indices_] for each in (X, y, weight))
    weight[y == 0] *= weight[y == 1].sum() / weight[y == 0].sum()
    equals_libsvm(model, X, y, weight)
