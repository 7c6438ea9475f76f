import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from skewsvm import ZSVC, SkewSVMWarning
from skewsvm.methods.costs.z import GmeanSteps
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class only")

X, y = blobs(180, 20)


def gmean(flagged, positive=y == 1, weight=None):
    weight = np.ones(len(positive)) if weight is None else weight
    found = np.average(flagged[positive], weights=weight[positive])
    return np.sqrt(found * np.average(~flagged[~positive], weights=weight[~positive]))


def libsvm_parts():
    gram = rbf_kernel(X, gamma=0.5)
    svm = SVC(kernel="precomputed", tol=1e-9).fit(gram, y)
    P = gram[:, svm.support_] @ np.maximum(svm.dual_coef_[0], 0)
    return P, svm.decision_function(gram) - P


@pytest.mark.parametrize("z", [1, 1.3, 0.5])
def test_scales_the_minoritys_coefficients_and_nothing_else(z):
    P, N = libsvm_parts()
    model = ZSVC(z=z, gamma=0.5, tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(X), z * P + N, atol=1e-5)


def test_exact_search_beats_a_grid_and_golden_section():
    def reached(z):
        return gmean(ZSVC(z=z, gamma=0.5, tol=1e-9).fit(X, y).predict(X) == 1)

    P, N = libsvm_parts()
    on_grid = max(gmean(z * P + N > 0) for z in np.linspace(0.01, 4, 400))
    assert reached("exact") >= max(on_grid, reached("golden"))
    assert reached("golden") > reached(1) + 0.1


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3), st.integers(1, 3)), min_size=2))
def test_steps_equal_brute_force_with_ties_zeros_and_negative_parts(rows):
    P, N, weight = np.array(rows, float).T
    positive = np.arange(len(P)) % 2 == 0
    steps, grid = GmeanSteps(P, N, positive, weight), np.arange(0.05, 4, 0.1) + 0.001
    counted = [gmean(z * P + N > 0, positive, weight) for z in grid]
    assert_allclose([steps.at(z) for z in grid], counted, atol=1e-9)
    assert gmean(steps.best() * P + N > 0, positive, weight) == pytest.approx(max(counted))


@pytest.mark.parametrize(
    ("crossings", "z"),
    [
        ([2, 4], 3),
        ([0.5, 4], 1),
        ([0.2, 0.4], 0.3),
        ([2, 3, 4, 5], 2.5),
        ([0.1, 0.2, 0.3, 0.5], 0.4),
    ],
)
def test_takes_the_middle_of_the_best_step_nearest_to_one(crossings, z):
    ones, positive = np.ones(len(crossings)), np.arange(len(crossings)) % 2 == 0
    assert GmeanSteps(ones, -np.array(crossings), positive, ones).best() == pytest.approx(z)


def test_a_separating_svm_is_left_alone_unless_z_is_cross_validated():
    wide, labels = blobs(180, 20, shift=0.5, columns=10)
    new, actual = blobs(500, 500, shift=0.5, columns=10, seed=1)
    alone = ZSVC(C=100).fit(wide, labels)
    folded = ZSVC(C=100, n_folds=5, random_state=0).fit(wide, labels)
    assert alone.z_ == 1 < folded.z_
    before, after = (gmean(m.predict(new) == 1, actual == 1) for m in (alone, folded))
    assert after > before + 0.1


def test_without_inner_folds_it_uses_the_training_rows_and_says_so():
    groups = np.where(y, -1, np.arange(len(y)))
    with pytest.warns(SkewSVMWarning, match="too few rows or groups"):
        model = ZSVC(n_folds=3, tol=1e-9).fit(X, y, groups=groups)
    assert model.z_ == pytest.approx(ZSVC(tol=1e-9).fit(X, y).z_)
