import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC as LibSVM

from tests.data import blobs


@pytest.fixture
def equals_libsvm():
    """Asserts that a model scores new rows as LIBSVM does when fitted on these rows."""

    def check(model, X, y, weight=None):
        reference = LibSVM(C=model.C, kernel=model.kernel, gamma=model.gamma, tol=1e-7)
        new = blobs(20, 20, columns=X.shape[1], seed=9)[0]
        expected = reference.fit(X, y, sample_weight=weight).decision_function(new)
        assert_allclose(model.decision_function(new), expected, atol=1e-4)

    return check
