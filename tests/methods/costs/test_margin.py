import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.svm import SVC

from skewsvm import CostSensitiveSVC, MarginCalibratedSVC
from skewsvm.errors import InputError
from tests.data import blobs

X, y = blobs(48, 12)


def scores(model):
    return model.set_params(tol=1e-9).fit(X, y).decision_function(X)


def test_equal_margins_are_different_error_costs():
    assert_allclose(scores(MarginCalibratedSVC(power=0)), scores(CostSensitiveSVC()), atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*predicts one class only")
@pytest.mark.parametrize(
    ("settings", "tau", "ratio"),
    [
        ({}, 0.25**0.25, 0.25),
        ({"power": 1}, 0.25, 0.25),
        ({"margin_ratio": -0.2, "cost_ratio": 1}, -0.2, 1),
        ({"margin_ratio": 0.3, "cost_ratio": 1}, 0.3, 1),
    ],
)
def test_is_a_rescaled_and_shifted_libsvm_fit(settings, tau, ratio):
    scale, offset = (1 + tau) / 2, (1 - tau) / 2
    reference = SVC(C=2 / scale, class_weight={0: ratio, 1: 1})
    model = MarginCalibratedSVC(C=2, **settings)
    assert_allclose(scores(model), scale * scores(reference) + offset, atol=1e-5)
    assert model.margin_ratio_ == pytest.approx(tau)


def test_solves_the_primal_problem():
    sign, margin, cost = 2 * y - 1, np.where(y, 1, 0.4), np.where(y, 1, 0.25)
    design = np.column_stack([X, np.ones(len(y))])
    primal = minimize(
        lambda v: v[:2] @ v[:2] / 2 + cost @ v[3:],
        np.zeros(3 + len(y)),
        jac=lambda v: np.concatenate([v[:2], [0], cost]),
        bounds=[(None, None)] * 3 + [(0, None)] * len(y),
        constraints={"type": "ineq", "fun": lambda v: sign * (design @ v[:3]) + v[3:] - margin},
        options={"ftol": 1e-12},
    )
    model = MarginCalibratedSVC(kernel="linear", margin_ratio=0.4)
    assert_allclose(scores(model), design @ primal.x[:3], atol=1e-5)


@pytest.mark.parametrize("tau", [0.1, 0.5, 3])
def test_hard_margin_boundary_divides_the_gap_by_the_margins(tau):
    model = MarginCalibratedSVC(kernel="linear", C=1e6, margin_ratio=tau).fit([[0], [1]], [0, 1])
    assert model.decision_function([[tau / (1 + tau)]]) == pytest.approx(0, abs=1e-6)


def test_margins_must_leave_a_gap():
    with pytest.raises(InputError, match=r"margin_ratio.*above -1"):
        MarginCalibratedSVC(margin_ratio=-1).fit(X, y)
