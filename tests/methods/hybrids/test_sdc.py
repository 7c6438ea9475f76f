import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from skewsvm import SDCSVC, SMOTESVC, CostSensitiveSVC
from tests.data import blobs

EXACT = {"gamma": 0.5, "C": 5.0, "tol": 1e-9}
X, y = blobs(100, 10)


@pytest.mark.parametrize(("costs", "ratio"), [("after", 0.3), ("before", 0.1)])
def test_against_libsvm(costs, ratio):
    model = SDCSVC(amount=2, costs=costs, random_state=0, **EXACT).fit(X, y)
    reference = SVC(class_weight={0: ratio}, **EXACT)
    reference.fit(np.r_[X, model.synthetic_rows_], np.r_[y, [1] * 20])
    assert model.cost_ratio_ == pytest.approx(ratio)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    ("amount", "other"), [(0, CostSensitiveSVC(**EXACT)), (50, SMOTESVC(random_state=0, **EXACT))]
)
def test_its_two_ends_are_different_costs_and_smote(amount, other):
    model = SDCSVC(amount=amount, random_state=0, **EXACT).fit(X, y)
    assert_allclose(model.decision_function(X), other.fit(X, y).decision_function(X), atol=1e-6)


def test_the_amount_counts_weight():
    weight = np.random.default_rng(0).uniform(1, 4, 110)
    model = SDCSVC(random_state=0).fit(X, y, sample_weight=weight)
    assert model.cost_ratio_ == pytest.approx(2 * weight[100:].sum() / weight[:100].sum())
