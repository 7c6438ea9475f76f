import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC, OneClassSVM

from skewsvm import ExtremeSVC, SkewSVMWarning
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class only")

X, y = blobs(80, 20, shift=1.5)
GRAM = rbf_kernel(X, gamma=0.5)


def scores(rows=X, labels=y, **settings):
    model = ExtremeSVC(**{"gamma": 0.5, "tol": 1e-9, "threshold": 0, **settings}).fit(rows, labels)
    assert model.converged_
    return model.decision_function(rows)


def costs(C, balance, labels=y):
    return C * (1 + balance * (2 * labels - 1)) / (2 * np.bincount(labels)[labels])


@pytest.mark.parametrize("C", [0.1, 0.5])
def test_a_small_c_gives_a_parzen_window(C):
    assert_allclose(scores(C=C), C * (1 + GRAM[:, y == 1].mean(axis=1)), atol=1e-9)


def test_the_minority_alone_is_a_nu_machine():
    total = (
        ExtremeSVC(C=3, gamma=0.5, tol=1e-9, threshold=0).fit(X, y).decision_function([[99, 99]])
    )
    machine = OneClassSVM(nu=total[0] / 3, gamma=0.5, tol=1e-9).fit(X[y == 1])
    assert_allclose(scores(C=3), total + 3 / 20 * machine.score_samples(X), atol=1e-5)


@pytest.mark.parametrize("balance", [1, 0.6, 0, -1])
def test_equals_libsvm_on_the_rows_and_their_mirror_images(balance):
    cost = costs(30, balance)
    used = cost > 0
    lifted, sign = (GRAM + 1)[:, used], 2 * y[used] - 1
    mirrored = np.hstack([lifted, -lifted])
    reference = SVC(kernel="precomputed", tol=1e-9).fit(
        np.vstack([mirrored[used], -mirrored[used]]), [*sign, *-sign], np.tile(cost[used] / 2, 2)
    )
    assert_allclose(scores(C=30, balance=balance), reference.decision_function(mirrored), atol=1e-4)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("majority", [80, 1000], ids=["one block", "several blocks"])
def test_equals_liblinear_which_also_penalises_its_bias(loss, majority):
    rows, labels = blobs(majority, 20, shift=1.5)
    reference = LinearSVC(loss=loss, tol=1e-10, max_iter=10**6, random_state=0)
    reference.fit(rows, labels, costs(10, 0.3, labels))
    ours = scores(rows, labels, kernel="linear", C=10, balance=0.3, loss=loss)
    assert_allclose(ours, reference.decision_function(rows), atol=1e-5)


def test_squared_loss_on_the_minority_meets_its_optimality_conditions():
    found = scores(C=5, loss="squared_hinge")
    alpha = 2 * costs(5, 1) * np.maximum(1 - found, 0)
    assert_allclose(found, (GRAM + 1) @ alpha, atol=1e-7)


def test_float32_kernel_sums_agree_with_float64():
    rows, labels = blobs(1000, 50)
    usual, exact = (scores(rows, labels, C=5000, balance=0, tol=tol) for tol in (1e-4, 1e-8))
    assert_allclose(usual, exact, atol=2e-3)


def test_no_kernel_value_between_majority_rows_is_computed():
    def kernel(a, b):
        assert a[:, 2].all() or b[:, 2].all()
        return rbf_kernel(a[:, :2], b[:, :2], gamma=0.5)

    found = scores(np.column_stack([X, y]), kernel=kernel, threshold="auto", random_state=0)
    assert_allclose(found, scores(threshold="auto", random_state=0), atol=1e-6)


@pytest.mark.parametrize(("balance", "side"), [(1, 1), (-1, -1)])
def test_one_class_needs_its_threshold(balance, side):
    assert (side * scores(balance=balance) > 0).all()
    model = ExtremeSVC(balance=balance, gamma=0.5, tol=1e-9, random_state=0).fit(X, y)
    assert_allclose(model.decision_function(X) + model.threshold_, scores(balance=balance))
    new, actual = blobs(500, 500, shift=1.5, seed=1)
    assert balanced_accuracy_score(actual, model.predict(new)) > 0.7


def test_two_classes_get_a_threshold_only_on_request():
    assert ExtremeSVC(balance=0.9).fit(X, y).threshold_ == 0
    assert ExtremeSVC(balance=0.9, threshold="gmean", random_state=0).fit(X, y).threshold_ > 0.5


def test_the_threshold_is_placed_on_held_out_scores():
    """A narrow kernel scores its own training rows far above new rows of the same class."""
    rows, labels = blobs(200, 30, shift=1.5, columns=6)
    new, actual = blobs(300, 300, shift=1.5, columns=6, seed=1)
    model = ExtremeSVC(gamma=1.0, random_state=0).fit(rows, labels)
    assert model.predict(new[actual == 1]).mean() > 0.6


def test_one_minority_row_is_fitted_with_a_warning():
    rows, labels = blobs(30, 1, shift=3.0)
    with pytest.warns(SkewSVMWarning, match="Class 1 has too few rows"):
        assert ExtremeSVC().fit(rows, labels).predict(rows[-1:]) == 1
