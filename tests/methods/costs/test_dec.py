import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from skewsvm import CostSensitiveSVC
from tests.data import blobs

X, y = blobs(120, 15)


@pytest.mark.parametrize(("cost_ratio", "used"), [("balanced", 0.125), (0.4, 0.4), (1, 1)])
def test_equals_libsvm_with_class_weights(cost_ratio, used):
    model = CostSensitiveSVC(C=3, cost_ratio=cost_ratio, tol=1e-9).fit(X, y)
    reference = SVC(C=3, class_weight={0: used, 1: 1}, tol=1e-9).fit(X, y)
    assert model.cost_ratio_ == used
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-5)


def test_balanced_differs_from_scikit_learns_by_a_factor_in_c():
    model = CostSensitiveSVC(C=135 / (2 * 15), tol=1e-9).fit(X, y)
    reference = SVC(class_weight="balanced", tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-5)


def test_balance_counts_weight():
    model = CostSensitiveSVC().fit(X, y, sample_weight=np.where(y, 4, 1))
    assert model.cost_ratio_ == 0.5
