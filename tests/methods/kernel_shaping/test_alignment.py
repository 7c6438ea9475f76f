"""Kernel target alignment against a full eigendecomposition and LIBSVM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from skewsvm import AlignmentSVC, SkewSVMWarning
from skewsvm.errors import InputError, TooLarge
from skewsvm.methods.kernel_shaping.alignment import alignment
from tests.data import blobs
from tests.methods.tasks import task_on

X, y = blobs(160, 20, shift=1.2, columns=3)
NEW = blobs(15, 15, columns=3, seed=1)[0]
K = rbf_kernel(X, gamma=0.5)
TARGETS = {"even": 2.0 * y - 1, "uneven": np.where(y, 1 / 20, -1 / 160)}


def agreement(matrix, t):
    return t @ matrix @ t / (t @ t) / np.linalg.norm(matrix)


def by_definition(t, threshold, most=None):
    """G among the training rows, G of the new rows, and the number of components."""
    values, vectors = np.linalg.eigh(K)
    kept = np.flatnonzero(values > threshold * values.max())[::-1][:most]
    values, vectors = values[kept], vectors[:, kept]
    a = (vectors.T @ t) ** 2
    a *= len(t) / a.sum()
    unseen = rbf_kernel(NEW, X, gamma=0.5) @ (vectors * a / values) @ vectors.T
    return (vectors * a) @ vectors.T, unseen, len(kept)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("threshold", "most"), [(0.1, 200), (1e-3, 200), (1e-3, 7)])
def test_unseen_rows_follow_the_definition(target, threshold, most):
    G, unseen, count = by_definition(TARGETS[target], threshold, most)
    svm = SVC(kernel="precomputed", class_weight={0: 20 / 160}, tol=1e-6).fit(G, y)
    model = AlignmentSVC(target=target, eigenvalue_cutoff=threshold, max_components=most, gamma=0.5)
    assert_allclose(
        model.fit(X, y).decision_function(NEW), svm.decision_function(unseen), atol=0.02
    )
    model.set_params(tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(NEW), svm.decision_function(unseen), atol=1e-4)
    assert_allclose(model.decision_function(X), svm.decision_function(G), atol=1e-4)
    assert model.n_components_ == count
    assert model.alignment_ == pytest.approx(agreement(G, TARGETS[target]))


def test_parzen_classifier():
    unseen = by_definition(TARGETS["uneven"], 0.01)[1]
    model = AlignmentSVC(classifier="parzen", gamma=0.5, tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(NEW), unseen @ TARGETS["uneven"], atol=1e-7)


def test_with_nothing_dropped_alignment_only_rises():
    model = AlignmentSVC(eigenvalue_cutoff=1e-10, gamma=0.5, tol=1e-9, classifier="parzen").fit(
        X, y
    )
    assert model.alignment_ > agreement(K, TARGETS["uneven"])


def test_alignment_identities():
    def of(matrix, target):
        return alignment(task_on(matrix, y, "precomputed"), TARGETS[target])

    ones = np.ones_like(K)
    assert of(np.outer(TARGETS["uneven"], TARGETS["uneven"]), "uneven") == pytest.approx(1)
    assert of(np.eye(180), "even") == pytest.approx(180**-0.5)
    assert of(7 * K, "uneven") == pytest.approx(agreement(K, TARGETS["uneven"]))
    assert of(ones, "even") == pytest.approx((140 / 180) ** 2)
    assert of(ones, "uneven") == pytest.approx(0, abs=1e-12)


def test_the_targets_agree_on_classes_of_one_size():
    even, uneven = (AlignmentSVC(target=t, tol=1e-9).fit(*blobs(30, 30)) for t in TARGETS)
    assert even.alignment_ == pytest.approx(uneven.alignment_)


def test_a_repeated_eigenvalue_gives_the_direction_of_the_target():
    model = AlignmentSVC(kernel="precomputed").fit(np.eye(180), y)
    assert (model.n_components_, model.alignment_) == (1, pytest.approx(1))


def test_a_kernel_that_knows_nothing_is_kept():
    with pytest.warns(SkewSVMWarning) as caught:
        model = AlignmentSVC(kernel="precomputed").fit(np.ones_like(K), y)
    assert "kernel is unchanged" in str(caught[0].message)
    assert model.n_components_ == 0


def test_adapting_gamma_takes_the_best_aligned():
    gammas = 2.0 ** np.arange(-4, 5)
    best = max(gammas, key=lambda gamma: agreement(rbf_kernel(X, gamma=gamma), TARGETS["uneven"]))
    model = AlignmentSVC(adapt="gamma", gamma=1.0, tol=1e-9).fit(X, y)
    svm = SVC(gamma=best, class_weight={0: 20 / 160}, tol=1e-9).fit(X, y)
    assert model.gamma_ == best != 1
    assert_allclose(model.decision_function(NEW), svm.decision_function(NEW), atol=1e-5)
    with pytest.raises(InputError, match="has a gamma"):
        AlignmentSVC(adapt="gamma", kernel="linear").fit(X, y)


def test_too_many_rows_are_refused():
    with pytest.raises(TooLarge, match="30,000"):
        AlignmentSVC().fit(*blobs(30_000, 10))


def test_a_refit_leaves_no_attribute_of_the_earlier_settings():
    model = AlignmentSVC(adapt="gamma").fit(X, y)
    model.set_params(adapt="spectrum", classifier="parzen").fit(X, y)
    assert (model.gamma_, model.cost_ratio_) == (None, None)
    assert model.n_components_ > 0
    assert model.set_params(adapt="gamma").fit(X, y).n_components_ == 0


@pytest.mark.parametrize("target", TARGETS)
def test_the_transductive_form_follows_its_definition(target):
    t, count = TARGETS[target], len(y)
    values, vectors = np.linalg.eigh(rbf_kernel(np.vstack([X, NEW]), gamma=0.5))
    vectors = vectors[:, values > 0.03 * values.max()]
    G = vectors * ((vectors[:count].T @ t) / (vectors[:count] ** 2).sum(axis=0)) ** 2 @ vectors.T
    G /= G.diagonal()[:count].mean()
    svm = SVC(kernel="precomputed", class_weight={0: 20 / 160}, tol=1e-6).fit(G[:count, :count], y)
    model = AlignmentSVC(target=target, eigenvalue_cutoff=0.03, gamma=0.5, tol=1e-9)
    scores = model.fit(X, y, unlabeled=NEW).decision_function(NEW)
    assert_allclose(scores, svm.decision_function(G[count:, :count]), atol=1e-4)
    assert model.alignment_ == pytest.approx(agreement(G[:count, :count], t))
    assert np.abs(model.fit(X, y).decision_function(NEW) - scores).max() > 0.1


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"adapt": "gamma"}, (X, NEW), "adapt='spectrum'"),
        ({"kernel": "precomputed"}, (K, K), "precomputed"),
        ({}, (X, NEW[:, :2]), "2 features"),
    ],
)
def test_unlabelled_rows_that_cannot_be_used_are_refused(settings, rows, message):
    with pytest.raises(ValueError, match=message):
        AlignmentSVC(**settings).fit(rows[0], y, unlabeled=rows[1])
