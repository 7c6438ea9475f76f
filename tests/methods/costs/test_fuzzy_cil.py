import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVC

from skewsvm import METHODS, FuzzyCILSVC, SkewSVMWarning
from tests.data import blobs

X, y = blobs(75, 15, shift=1.5)
DISTANCES = ["cen", "sph", "hyp"]


def cil(**settings):
    return FuzzyCILSVC(C=4, gamma=0.5, tol=1e-9, **settings)


def libsvm_scores(weight=None):
    return SVC(C=4, gamma=0.5, tol=1e-9).fit(X, y, sample_weight=weight).decision_function(X)


def memberships_by_the_paper(distance, decay):
    class_means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    d = {
        "cen": np.linalg.norm(X - class_means[y], axis=1),
        "sph": np.linalg.norm(X - X.mean(axis=0), axis=1),
        "hyp": np.abs(libsvm_scores()),
    }[distance]
    largest = np.where(y, d[y == 1].max(), d[y == 0].max()) if distance == "cen" else d.max()
    return 1 - d / (largest + 1e-6) if decay == "lin" else 2 / (1 + np.exp(0.7 * d))


@pytest.mark.parametrize("decay", ["lin", "exp"])
@pytest.mark.parametrize("distance", DISTANCES)
def test_each_setting_equals_its_formula_on_libsvm(distance, decay):
    expected = memberships_by_the_paper(distance, decay)
    model = cil(distance=distance, decay=decay, beta=0.7).fit(X, y)
    assert 0 < model.memberships_.min() < model.memberships_.max() <= 1
    assert_allclose(model.memberships_, expected, atol=1e-5)
    scores = libsvm_scores(expected * np.where(y, 1, 0.2))
    assert_allclose(model.decision_function(X), scores, atol=1e-4)


@pytest.mark.parametrize("flat", [{"beta": 0}, {"decay": "lin", "delta": 1e15}])
@pytest.mark.parametrize("distance", DISTANCES)
def test_no_decay_is_different_error_costs(distance, flat):
    model = cil(distance=distance, **flat).fit(X, y)
    assert_allclose(model.decision_function(X), libsvm_scores(np.where(y, 1, 0.2)), atol=1e-5)


@pytest.mark.parametrize("distance", ["cen", "sph"])
def test_distances_are_the_same_however_the_rows_are_given(distance):
    expected = memberships_by_the_paper(distance, "exp")
    for kernel, rows in [("rbf", X + 1e6), ("precomputed", X @ X.T)]:
        model = cil(distance=distance, beta=0.7, kernel=kernel).fit(rows, y)
        assert_allclose(model.memberships_, expected, atol=1e-8)
    wide = sp.hstack([sp.csr_matrix(X), sp.csr_matrix((len(y), 100))], format="csr")
    assert_allclose(cil(distance=distance, beta=0.7).fit(wide, y).memberships_, expected)


@pytest.mark.parametrize("distance", DISTANCES)
def test_weights_are_copies(distance):
    copies = np.random.default_rng(1).integers(1, 5, len(y))
    weighted = cil(distance=distance, decay="lin").fit(X, y, copies)
    repeated = cil(distance=distance, decay="lin").fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*predicts one class only")
@pytest.mark.parametrize(("decay", "data"), [("exp", (X * 1e6, y)), ("lin", blobs(30, 2))])
def test_a_class_left_without_membership_is_reported(decay, data):
    with pytest.warns(SkewSVMWarning, match="class . has a membership near 0"):
        model = FuzzyCILSVC(distance="cen", decay=decay).fit(*data)
    assert model.memberships_.min() > 0
    assert np.isfinite(model.decision_function(data[0])).all()


def test_a_comparison_searches_all_six_settings():
    candidates = ParameterGrid(METHODS["fuzzy-cil"].space(8))
    assert len({(candidate["distance"], candidate["decay"]) for candidate in candidates}) == 6
