import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel

from skewsvm.core.forms import Centres
from skewsvm.core.kernels import Kernel
from skewsvm.methods.auto import directed
from skewsvm.methods.auto.evidence import BIAS_PENALTY, JITTER
from skewsvm.methods.auto.ramps import TermSearch, signed_values


def test_the_fit_is_the_bounded_minimum_that_scipy_finds():
    rng, knots = np.random.default_rng(0), np.array([-2.0, -1, 0.5, 2])
    X = rng.standard_normal((2000, 2))
    y = rng.random(2000) < expit(2 * abs(X[:, 0]) + X[:, 1] ** 2 / 2 - 4)
    weight, points = rng.uniform(0.5, 1.5, 2000), X[:, 1:].copy()
    design = directed._Design(X, Centres(Kernel("rbf"), points[:8], np.arange(8)), points, 0.5)
    design.add_curve(0, 1, knots)
    coef, bias, rises = design.fit(y, weight, np.full(2000, 3.0), rng)

    values, runs = rbf_kernel(points, points[:8], gamma=1), np.diff(knots)
    covariance = directed._SLOPE**2 * np.outer(runs, runs) + directed._WALK**2 * np.diag(runs)

    def objective(unknowns):
        coef, bias, rises = unknowns[:8], unknowns[8], unknowns[9:]
        heights = np.append(0, rises.cumsum())
        scores = values @ coef + bias + np.interp(X[:, 0], knots, heights - heights[2])
        size = 0.5 * coef @ (values[:8] + JITTER * np.eye(8)) @ coef + BIAS_PENALTY * bias**2
        size += rises @ np.linalg.solve(covariance, rises)
        return weight @ (np.logaddexp(0, scores) - y * scores) + size / 2

    best = minimize(objective, np.zeros(12), bounds=[(None, None)] * 9 + [(0, None)] * 3)
    assert objective(np.r_[coef, bias, rises]) == pytest.approx(best.fun, abs=0.05)
    assert rises.tolist() == [0, 0, pytest.approx(best.x[-1], rel=0.02)]


@given(st.lists(st.sampled_from([1, -1]), min_size=1, max_size=3), st.integers(0, 99))
def test_whatever_the_rows_ask_for_every_proposed_term_keeps_the_directions(signs, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((150, 4)).round(seed % 3)
    search = TermSearch(X, np.ones(150), signs, np.arange(4))
    terms = [t for _ in range(4) for t in search.propose(rng.standard_normal(150), 0.1, 0.0)]
    assert len(terms) >= 4
    for column, sign in enumerate(signs):
        raised = X + np.eye(4)[column] * rng.exponential(size=(150, 1))
        assert (sign * (signed_values(terms, raised) - signed_values(terms, X))).min() >= 0
