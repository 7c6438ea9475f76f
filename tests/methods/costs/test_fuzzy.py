import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from skewsvm import FuzzySVC
from skewsvm.errors import InputError
from tests.data import blobs

X, y = blobs(75, 15, shift=1.5)
TIMES = np.random.default_rng(0).permutation(len(y))
DERIVED = ["kernel-target", "neighbors", "center", "time"]


def fuzzy(**settings):
    return FuzzySVC(gamma=0.5, tol=1e-9, **settings)


def libsvm_scores(weight, rows=slice(None)):
    svm = SVC(gamma=0.5, tol=1e-9).fit(X[rows], y[rows], sample_weight=weight)
    return svm.decision_function(X)


@pytest.mark.parametrize("membership", DERIVED)
def test_memberships_scale_each_rows_cost(membership):
    model = fuzzy(membership=membership).fit(X, y, times=TIMES)
    assert 0 < model.memberships_.min() < model.memberships_.max() <= 1
    expected = libsvm_scores(model.memberships_ * np.where(y, 1, 0.2))
    assert_allclose(model.decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize("membership", ["kernel-target", "neighbors", "time"])
def test_full_membership_is_the_plain_svm(membership):
    model = fuzzy(membership=membership, min_membership=1, cost_ratio=1).fit(X, y, times=TIMES)
    assert_allclose(model.decision_function(X), libsvm_scores(None), atol=1e-5)


def test_given_memberships_do_not_change_the_class_balance():
    given = np.where(y, 0.9, 0.3)
    model = fuzzy(membership="given").fit(X, y, sample_weight=given)
    assert model.cost_ratio_ == 0.2
    expected = libsvm_scores(given * np.where(y, 1, 0.2))
    assert_allclose(model.decision_function(X), expected, atol=1e-5)


def test_a_vanishing_membership_deletes_the_row():
    kept = np.arange(len(y)) % 3 > 0
    model = fuzzy(membership="given", cost_ratio=1).fit(X, y, np.where(kept, 1, 1e-12))
    assert_allclose(model.decision_function(X), libsvm_scores(None, kept), atol=1e-5)


def test_center_uses_each_classs_own_radius():
    rows, labels = [[0], [1], [5], [100], [110], [120], [150]], [1, 1, 1, 0, 0, 0, 0]
    model = FuzzySVC(membership="center", delta=2, C=100).fit(rows, labels)
    assert_allclose(
        model.memberships_, 1 - np.array([2, 1, 3, 20, 10, 0, 30]) / np.repeat([5, 32], [3, 4])
    )


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(
    "times",
    [
        TIMES + 1e9,
        np.datetime64("2020-01-01") + TIMES,
        (np.datetime64("2020-01-01") + TIMES).tolist(),
    ],
    ids=["numbers", "datetime64", "dates"],
)
def test_time_rises_from_the_minimum_to_one(times, power):
    model = fuzzy(membership="time", min_membership=0.2, power=power).fit(X, y, times=times)
    assert_allclose(model.memberships_, 0.2 + 0.8 * (TIMES / 89) ** power)


def test_equal_times_or_equal_limits_give_full_membership():
    assert (fuzzy(membership="time").fit(X, y, times=np.ones(len(y))).memberships_ == 1).all()
    assert (fuzzy(trashy=0.5).fit(X, y).memberships_ == 1).all()


@pytest.mark.parametrize(("target", "vote"), [("even", 1), ("uneven", 5)])
def test_kernel_target_follows_its_formula(target, vote):
    reliability = (2 * y - 1) * (rbf_kernel(X, gamma=0.5) @ np.where(y, vote, -1))
    model = fuzzy(target=target, power=2).fit(X, y)
    for rows in (y == 0, y == 1):
        limits = np.quantile(reliability[rows], [0.1, 0.5], method="inverted_cdf")
        rise = np.interp(reliability[rows], limits, [0, 1])
        assert_allclose(model.memberships_[rows], 0.1 + 0.9 * rise**2, atol=1e-9)


@pytest.mark.parametrize(("target", "vote"), [("even", 1), ("uneven", 5)])
def test_neighbours_follow_their_formula_and_exclude_the_row_itself(target, vote):
    nearest = y[cdist(X, X).argsort(axis=1)[:, 1:7]]
    share = np.average(nearest == y[:, None], axis=1, weights=np.where(nearest, vote, 1))
    settings = {"membership": "neighbors", "n_neighbors": 6, "target": target}
    for kernel, rows in [("rbf", X), ("rbf", sp.csr_matrix(X)), ("precomputed", X @ X.T)]:
        model = fuzzy(kernel=kernel, **settings).fit(rows, y)
        assert_allclose(model.memberships_, 0.1 + 0.9 * np.minimum(2 * share, 1))


@pytest.mark.parametrize("membership", DERIVED)
def test_weights_are_copies(membership):
    copies = np.random.default_rng(1).integers(1, 5, len(y))
    rows = np.arange(len(y)).repeat(copies)
    weighted = fuzzy(membership=membership).fit(X, y, copies, times=TIMES)
    repeated = fuzzy(membership=membership).fit(X[rows], y[rows], times=TIMES[rows])
    assert_allclose(weighted.memberships_[rows], repeated.memberships_, atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "extras", "message"),
    [
        ({"membership": "time"}, {}, "times="),
        ({"membership": "time"}, {"times": ["May"] * len(y)}, "number or date.*May"),
        ({"membership": "time"}, {"times": np.where(y, np.nan, 1)}, "missing"),
        ({"membership": "given"}, {"sample_weight": 1 + y}, "row 75 has 2"),
        ({"trashy": 0.8}, {}, "trashy must be at most confident"),
    ],
)
def test_bad_input_is_named(settings, extras, message):
    with pytest.raises(InputError, match=message):
        fuzzy(**settings).fit(X, y, **extras)
