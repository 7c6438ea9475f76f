import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.exactness import kernel_matrix
from skewsvm.core.forms import Centres, Expansion, weighted_sum
from skewsvm.core.kernels import NAMED_KERNELS, Kernel
from skewsvm.core.store import CachingStore


def reference(kernel, A, B):
    return kernel_matrix(SimpleNamespace(kernel=kernel.name, **vars(kernel)), A, B)


@given(
    name=st.sampled_from(NAMED_KERNELS),
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 40)),
    gamma=st.sampled_from([1e-3, 0.3, 20.0]),
    as_sparse=st.booleans(),
)
def test_values_equal_scipys(name, shape, gamma, as_sparse):
    rng = np.random.default_rng(shape)
    A, B = (
        rng.standard_normal((n, shape[2])) * (rng.random((n, shape[2])) < 0.5) for n in shape[:2]
    )
    kernel, coef = Kernel(name, gamma, 3, 0.5), rng.standard_normal(len(B))
    expected = reference(kernel, A, B)
    diagonal, size = reference(kernel, A, A).diagonal(), max(1.0, np.abs(expected).max())
    if as_sparse:
        A, B = sp.csr_matrix(A), sp.csr_matrix(B)
    assert_allclose(kernel.matrix(A, B), expected, atol=1e-12 * size)
    assert_allclose(kernel.diagonal(A), diagonal, atol=1e-12 * size)
    assert_allclose(kernel.sums(A, B, coef), expected @ coef, atol=1e-11 * size)
    assert_allclose(kernel.sums(A, B, coef, max_error=1e-4), expected @ coef, atol=1e-4 * size)


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("outlier", [1.0, 30.0])
def test_float32_values_keep_their_promise_between_close_rows(name, width, outlier):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, width))
    X[::7] *= outlier
    X = np.vstack([X, X + 1e-3 * rng.standard_normal(X.shape)]) + 1e6
    kernel = Kernel(name, 1 / width)
    values, points = kernel.matrix(X, X, max_error=1e-5), kernel.points(X, 1e-5)
    assert values.dtype == np.float32
    assert np.abs(values - reference(kernel, X, X)).max() <= 8 * points.close_rounding <= 8e-5


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
def test_a_row_scores_the_same_in_any_batch(name):
    rng = np.random.default_rng(0)
    X, vectors, coef = rng.standard_normal((199, 7)), rng.standard_normal((50, 7)), rng.random(50)
    form = Expansion(Centres(Kernel(name, 0.3), vectors, np.arange(50)), coef, 1.0, 1e-3)
    assert_array_equal(form.score(X), [form.score(row[None])[0] for row in X])
    far = np.array([[1e300] * 7, [-1e300] * 7, [1e30, -1e30, 0, 0, 0, 0, 0]])
    assert_allclose(form.score(far), 1.0)


def test_scoring_leaves_nothing_in_a_pickle():
    X = np.random.default_rng(0).standard_normal((20, 3))
    form = Expansion(Centres(Kernel("rbf"), X, np.arange(20)), np.ones(20), 0.0)
    before, scores = pickle.dumps(form), form.score(X)
    form.centres.similarity(X)
    assert pickle.dumps(form) == before
    assert_array_equal(pickle.loads(before).score(X), scores)


def test_a_weighted_sum_merges_real_rows_only():
    rng = np.random.default_rng(0)
    rows, kernel = rng.standard_normal((5, 2)), Kernel("rbf")
    first = Expansion(Centres(kernel, rows[:3], np.array([0, 1, -1])), rng.random(3), 0.5)
    second = Expansion(Centres(kernel, rows[[1, 4]], np.array([1, -1])), rng.random(2), -2.0)
    both = weighted_sum([first, second], [0.3, 0.7])
    assert len(both.centres) == 4
    assert_allclose(both.score(rows), 0.3 * first.score(rows) + 0.7 * second.score(rows))


def test_the_cache_stays_within_its_memory():
    X, kernel, rows = np.random.default_rng(0).random((600, 60)), Kernel("rbf", 0.1), np.arange(600)
    store = CachingStore(X, kernel, cache_mb=0.25)
    sums = store.sums(rows, np.ones(600), rows[::2])
    assert store._kept.nbytes <= 0.25 * 2**20
    assert_allclose(sums, reference(kernel, X[::2], X).sum(axis=1), rtol=1e-6)


def test_a_form_refuses_input_of_another_width():
    form = Expansion(Centres(Kernel("rbf"), np.zeros((2, 3)), np.arange(2)), np.ones(2), 0.0)
    with pytest.raises(ValueError, match="width"):
        form.score(np.zeros((4, 2)))


FIT_AND_CHECK = """
from benchmarks.exactness import violation_and_objective
from skewsvm import SVC
from skewsvm.core.simd import LANES
from tests.data import blobs
X, y = blobs(3300, 100, columns=5)
for kernel in ("rbf", "laplacian"):
    model = SVC(kernel=kernel, gamma=0.2, C=30, class_weight="balanced").fit(X, y)
    assert violation_and_objective(model, X, y)[0] <= 2e-3
print(LANES)
"""


def test_exact_on_a_processor_without_wide_vectors(tmp_path, pytestconfig):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", FIT_AND_CHECK]
    run = subprocess.run(
        command, env=env, cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert run.stdout.strip() == "16", run.stderr
    assert run.stderr.count("compiling") == 1
