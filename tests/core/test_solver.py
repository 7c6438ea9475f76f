"""The solver against LIBSVM, a general QP solver and the KKT conditions."""

import time

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.exactness import violation_and_objective
from skewsvm import SVC
from skewsvm.core.solver import feasible_start, solve
from skewsvm.core.store import MatrixStore
from skewsvm.core.threads import OutOfTime, budget
from tests.data import blobs


def assert_exact(X, y, weight=None, *, peer_rows=None, **settings):
    settings = {"class_weight": "balanced", "gamma": 1 / X.shape[1], **settings}
    ours = SVC(**settings).fit(X, y, sample_weight=weight)
    X = X if peer_rows is None else peer_rows
    weights = 1.0 if weight is None else weight
    violation, objective = violation_and_objective(ours, X, y, weights)
    assert ours.converged_
    assert violation <= 2 * ours.tol
    if ours.kernel != "laplacian":
        settings["class_weight"] = dict(enumerate(ours.class_weight_))
        peer = svm.SVC(**settings, max_iter=10**6).fit(X, y, sample_weight=weight)
        reference = violation_and_objective(peer, X, y, weights)[1]
        assert objective >= reference - 1e-4 * abs(reference)
    return ours


@pytest.mark.filterwarnings("ignore")
@given(
    seed=st.integers(0, 10**6),
    majority=st.integers(2, 400),
    minority=st.integers(1, 40),
    columns=st.sampled_from([1, 2, 5, 17, 60, 130]),
    kernel=st.sampled_from(["rbf", "laplacian", "linear", "poly"]),
    log_c=st.integers(-3, 6),
    weighted=st.booleans(),
    rounded=st.booleans(),
)
def test_random_problems(seed, majority, minority, columns, kernel, log_c, weighted, rounded):
    X, y = blobs(majority, minority, columns=columns, seed=seed)
    weight = np.random.default_rng(seed).uniform(0.1, 3, len(y)) if weighted else None
    X = X.round() if rounded else X
    assert_exact(X, y, weight, kernel=kernel, C=2.0**log_c, degree=2, coef0=1.0)


@pytest.mark.parametrize("C", [2.0**-3, 2.0**9])
@pytest.mark.parametrize("width", [4.0**-2, 4.0**2])
def test_corners_of_the_grid(C, width):
    assert_exact(*blobs(1200, 20, shift=0.7, columns=6), C=C, gamma=width / 6)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_columns_offset_by_a_million(kernel):
    X, y = blobs(400, 30, columns=4)
    shifted = assert_exact(X + 1e6, y, peer_rows=X, C=10.0, kernel=kernel)
    plain = SVC(C=10.0, gamma=0.25, class_weight="balanced", kernel=kernel).fit(X, y)
    assert_allclose(shifted.decision_function(X + 1e6), plain.decision_function(X), atol=0.02)


@pytest.mark.parametrize("scales", [[1, 1e5, 1], [1e-2, 1, 3e3]])
def test_unscaled_columns_converge_with_the_linear_kernel(scales):
    X, y = blobs(200, 20, columns=3)
    model = SVC(kernel="linear", class_weight="balanced").fit(X * scales, y)
    assert model.converged_
    assert violation_and_objective(model, X * scales, y)[0] <= 2e-3


@pytest.mark.parametrize("majority", [290, 229, 173])
def test_the_bias_is_central_when_every_row_is_at_its_bound(majority):
    X, y = blobs(majority, 10, shift=1.5)
    scores = SVC(C=1e-4, class_weight="balanced").fit(X, y).decision_function(X)
    assert scores[y == 1].max() == pytest.approx(-scores[y == 0].min(), abs=1e-6)


def test_clusters_far_apart():
    X, y = blobs(400, 40, columns=3)
    X[::2] += 1e5
    assert violation_and_objective(SVC(gamma=1.0, C=100).fit(X, y), X, y)[0] <= 2e-3


def test_duplicate_rows_with_both_labels():
    X, y = blobs(100, 20)
    assert_exact(np.tile(X, (5, 1)), np.concatenate([np.tile(y, 4), y[::-1]]), C=512.0)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "poly"])
@pytest.mark.parametrize("rows", [200, 1000])
def test_wide_sparse_rows(kernel, rows):
    X = sp.random(rows, 300, 0.03, format="csr", random_state=0)
    y = 1 * (X[:, :20].sum(axis=1).A1 + np.random.default_rng(0).random(rows) > 1.5)
    assert_exact(X, y, kernel=kernel, C=5.0, gamma=0.2, coef0=1.0)


def test_sparse_rows_with_an_offset_column():
    X, y = blobs(150, 20)
    X = sp.hstack([X + 1e6, sp.random(170, 100, 0.02, random_state=0)], format="csr")
    assert violation_and_objective(SVC(gamma=0.5, C=100).fit(X, y), X, y)[0] <= 2e-3


@pytest.mark.parametrize(("majority", "columns"), [(5200, 5), (3100, 60), (1700, 130)])
def test_more_rows_than_one_level_holds(majority, columns):
    X, y = blobs(majority, 200, shift=3 / columns**0.5, columns=columns)
    model = assert_exact(X, y, C=2.0)
    for change in ({"n_jobs": 1}, {"n_jobs": 3}, {"cache_size": 2}):
        other = SVC(**model.get_params() | change).fit(X, y)
        assert_array_equal(other.dual_coef_, model.dual_coef_)
        assert_array_equal(other.decision_function(X), model.decision_function(X))


def test_newton_steps_leave_an_uncached_matrix_intact(monkeypatch):
    monkeypatch.setattr("skewsvm.core.solver._STEPS_PER_CALL", 50)
    assert_exact(*blobs(200, 40, shift=0.1, columns=60), C=3.0, cache_size=0.01)


def test_most_variables_free():
    X, y = blobs(2300, 200, shift=0.3, columns=12)
    model = assert_exact(X, y, C=100.0, gamma=1.0)
    assert len(model.support_) > 2100  # more than a block holds


def test_close_rows_of_both_classes_at_a_large_cost():
    X, y = blobs(300, 30, columns=40)
    twins = X[-30:] + 1e-3 * np.random.default_rng(0).standard_normal((30, 40))
    assert_exact(np.vstack([X, twins]), np.concatenate([y, 1 - y[-30:]]), C=2000.0, gamma=0.1)


def test_general_dual_against_a_qp_solver():
    rng = np.random.default_rng(0)
    K, linear = rbf_kernel(rng.standard_normal((25, 3))), rng.standard_normal(25)
    lower, upper, start = -rng.random(25), 0.2 + rng.random(25), np.full(25, 0.1)
    ours = solve(MatrixStore(K), np.arange(25), linear, lower, upper, start=start, tol=1e-9)
    reference = minimize(
        lambda a: (a @ K @ a / 2 - linear @ a, K @ a - linear),
        start,
        jac=True,
        bounds=list(zip(lower, upper, strict=True)),
        constraints={"type": "eq", "fun": lambda a: a.sum() - 2.5},
        method="SLSQP",
        tol=1e-14,
    )
    assert_allclose(ours.coef, reference.x, atol=1e-5)
    assert_allclose(ours.scores, K @ ours.coef + ours.bias, atol=1e-9)


def test_a_start_at_the_optimum_needs_no_step():
    X, y = blobs(100, 20)
    sign = 2.0 * y - 1
    problem = (MatrixStore(rbf_kernel(X)), np.arange(120), sign, sign.clip(max=0), sign.clip(0))
    first = solve(*problem)
    assert first.steps > 0
    assert solve(*problem, start=first.coef).steps == 0


@given(st.integers(0, 10**6))
def test_any_guess_becomes_feasible(seed):
    rng = np.random.default_rng(seed)
    bound = rng.choice([-1, 1], 12) * rng.random(12)
    lower, upper = bound.clip(max=0), bound.clip(0)
    start = feasible_start(rng.standard_normal(12), lower, upper)
    assert abs(start.sum()) < 1e-12
    assert ((lower <= start) & (start <= upper)).all()


def test_a_deadline_stops_the_solver():
    with budget(deadline=time.monotonic() - 1), pytest.raises(OutOfTime):
        SVC().fit(*blobs())
