"""`SVC` as a drop-in for scikit-learn's, and inputs on which other SVMs go wrong."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from benchmarks.exactness import dense, violation_and_objective
from skewsvm import SVC, InputError, SkewSVMWarning
from tests.data import blobs


def classes(count):
    y = np.random.default_rng(0).choice(
        count, 130, p=np.arange(count, 0, -1) / sum(range(count + 1))
    )
    return np.random.default_rng(1).standard_normal((130, 4)) + 1.5 * np.eye(4)[y], y


def test_parameters_and_defaults_are_scikit_learns():
    theirs = svm.SVC().get_params()
    assert SVC().get_params() == theirs | {"n_jobs": None, "pos_label": None, "probability": False}
    assert not hasattr(SVC(**theirs).fit(*blobs(shift=3.0)), "predict_proba")


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"gamma": "auto", "break_ties": True, "class_weight": {0: 3.0}},
        {"kernel": "linear", "decision_function_shape": "ovo"},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
    ],
)
def test_attributes_and_scores_equal_libsvms(count, container, settings):
    X, y = classes(count)
    ours, theirs = (cls(tol=1e-6, **settings).fit(container(X), y) for cls in (SVC, svm.SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for name in ("support_", "n_support_", "classes_", "shape_fit_", "fit_status_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    names = ["support_vectors_", "dual_coef_", "intercept_", "class_weight_"]
    for name in names + ["coef_"] * (ours.kernel == "linear"):
        assert sp.issparse(getattr(ours, name)) == sp.issparse(getattr(theirs, name))
        assert_allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)), atol=0.02)


def test_sigmoid_reaches_an_optimum_as_good_as_libsvms():
    """The kernel is indefinite, so two solvers may rightly stop at different local optima."""
    X, y = classes(2)
    settings = {"kernel": "sigmoid", "gamma": 0.02, "C": 5.0, "tol": 1e-6}
    ours, theirs = (violation_and_objective(c(**settings).fit(X, y), X, y) for c in (SVC, svm.SVC))
    assert ours[0] <= 2e-6
    assert ours[1] >= theirs[1] * (1 - 1e-4)


def test_a_kernel_function_may_compare_strings():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A], float)

    model = SVC(kernel=shared_letters).fit(["abc", "abd", "bca", "xyz", "xyw"], [0, 0, 0, 1, 1])
    assert model.predict(["zyx", "cab"]).tolist() == [1, 0]


@pytest.mark.filterwarnings("ignore")
def test_two_nearly_equal_rows_end():
    model = SVC(kernel="poly", degree=2).fit([[1, 99999], [2, 99999]], [0, 1])
    assert np.isfinite(model.decision_function([[1, 99999]])).all()


def test_an_unfinished_fit_names_the_badly_scaled_column():
    X, y = blobs(57, 3)
    frame = pd.DataFrame(X * [1, 1e5], columns=["age", "income"])
    with pytest.warns(ConvergenceWarning, match="'income'"):
        model = SVC(kernel="linear", class_weight="balanced", max_iter=500).fit(frame, y)
    assert not model.converged_
    assert model.fit_status_ == 1


def test_a_badly_scaled_fit_ends_by_itself(recwarn):
    X, y = blobs(57, 3)
    model = SVC(kernel="linear", class_weight="balanced").fit(X * [1, 1e5], y)
    assert model.converged_ != any("column 1" in str(warning.message) for warning in recwarn)


def test_zero_weights_with_a_precomputed_kernel():
    X, y = blobs()
    settings = {"class_weight": {1: 15}, "tol": 1e-6}
    ours = SVC(kernel="precomputed", **settings).fit(X @ X.T, y, 1.0 * (np.arange(200) >= 50))
    theirs = svm.SVC(kernel="linear", **settings).fit(X[50:], y[50:])
    assert_array_equal(ours.support_, theirs.support_ + 50)
    assert_allclose(ours.decision_function(X @ X.T), theirs.decision_function(X), atol=1e-3)


def test_a_model_that_finds_nothing_says_so():
    with pytest.warns(SkewSVMWarning, match="one class only"):
        SVC(C=1e-3).fit(*blobs())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "'C' parameter"),
        ({"kernel": "gauss"}, "'rbf', 'laplacian'"),
        ({"pos_label": 7}, "not one of the labels"),
        ({"class_weight": {0: 0}}, "above 0"),
        ({"class_weight": {"a": 2}}, "the classes are"),
        ({"kernel": "precomputed"}, "square"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        SVC(**settings).fit(*blobs())


def test_a_refit_that_fails_leaves_no_model():
    X, y = blobs(shift=4.0)
    model = SVC().fit(X, y)
    with pytest.raises(ValueError, match="overflow"):
        model.set_params(kernel="poly", degree=200, gamma=1e3).fit(X, 5 - y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_overflow_is_an_error():
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly", degree=200, gamma=1e3).fit(*blobs())


def test_break_ties_with_ovo_is_refused_by_predict_alone():
    X, y = classes(3)
    model = SVC(break_ties=True, decision_function_shape="ovo").fit(X, y)
    assert model.decision_function(X).shape == (len(y), 3)
    with pytest.raises(ValueError, match="break_ties must be False"):
        model.predict(X)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_a_write_to_the_weights_is_refused(container):
    X, y = classes(2)
    coef = SVC(kernel="linear").fit(container(X), y).coef_
    with pytest.raises(ValueError, match=r"read-only|WRITEBACKIFCOPY"):
        coef[0, 0] = 0.0


@pytest.mark.parametrize("settings", [{}, {"gamma": 1.0}, {"kernel": "linear"}])
@pytest.mark.parametrize("size", [1e160, np.finfo(float).max / 5])
def test_values_near_the_largest_float_are_refused(settings, size):
    X, y = blobs(20, 10)
    with pytest.raises(InputError, match="column 1, too large"):
        SVC(**settings).fit(X * [1, size], y)
