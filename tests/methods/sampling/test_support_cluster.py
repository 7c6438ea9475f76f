import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC as LibSVM

from skewsvm import InputError, SupportClusterSVC
from skewsvm.methods.sampling import support_cluster
from tests.data import blobs

EXACT = {"gamma": 0.2, "tol": 1e-9}


def balancing(y):
    return np.where(y == 1, 1.0, y.sum() / (1 - y).sum())


def first_round(monkeypatch, representative, X, y, **settings):
    """The clusters and the majority's scores of the first round."""
    name, seen = f"fit_on_{representative}s", []
    fit = getattr(support_cluster, name)

    def spy(task, rows, clusters):
        seen.append((clusters, fit(task, rows, clusters)))
        return seen[-1][1]

    monkeypatch.setattr(support_cluster, name, spy)
    SupportClusterSVC(representative=representative, random_state=0, **EXACT, **settings).fit(X, y)
    return seen[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("representative", ["medoid", "mean"])
def test_exact_equals_the_weighted_svm_on_all_rows(seed, representative, equals_libsvm):
    X, y = blobs(300, 20, shift=2.0)
    model = SupportClusterSVC(representative=representative, slack=0, random_state=seed, **EXACT)
    assert len(model.fit(X, y).sample_indices_) < 250
    assert not model.clustered_
    equals_libsvm(model, X, y, balancing(y))


def test_without_the_check_it_is_the_svm_on_the_rows_left(equals_libsvm):
    X, y = blobs(300, 20, shift=2.0)
    model = SupportClusterSVC(exact=False, slack=0, random_state=0, **EXACT).fit(X, y)
    left = model.sample_indices_
    assert 40 <= len(left) < 200
    assert y[left].sum() == 20
    equals_libsvm(model, X[left], y[left], balancing(y)[left])


@pytest.mark.parametrize("representative", ["medoid", "mean"])
def test_one_cluster_a_row_gives_the_ordinary_svm(representative, monkeypatch):
    X, y = blobs(60, 12)
    scores = first_round(monkeypatch, representative, X, y, n_clusters=60)[1]
    reference = LibSVM(**EXACT).fit(X, y, sample_weight=balancing(y))
    assert_allclose(scores, reference.decision_function(X[:60]), atol=1e-4)


def test_means_in_a_linear_space_are_the_centroids(monkeypatch):
    monkeypatch.setattr(support_cluster, "BLOCK_ROWS", 50)
    X, y = blobs(120, 12, shift=2.0)
    clusters, scores = first_round(monkeypatch, "mean", X, y, kernel="linear")
    sizes = np.bincount(clusters.labels)
    centroids = np.array([X[:120][clusters.labels == c].mean(axis=0) for c in range(len(sizes))])
    reference = LibSVM(kernel="linear", tol=1e-9).fit(
        np.vstack([centroids, X[120:]]),
        np.r_[np.zeros(len(sizes)), np.ones(12)],
        sample_weight=np.r_[sizes / 10, np.ones(12)],
    )
    assert_allclose(scores, reference.decision_function(X[:120]), atol=1e-4)
    assert_allclose(cdist(X[clusters.medoids], centroids).diagonal(), [
        cdist(X[:120][clusters.labels == c], centroids[[c]]).min() for c in range(len(sizes))
    ])  # fmt: skip


@pytest.mark.parametrize("weighted", [False, True])
def test_too_many_rows_stay_clustered_and_give_nearly_the_same_svm(weighted):
    X, y = blobs(3000, 60, shift=1.0)
    weight = np.exp(X[:, 0] * weighted / 2)
    ratio = weight[y == 1].sum() / weight[y == 0].sum()
    reference = LibSVM(**EXACT).fit(X, y, weight * np.where(y, 1, ratio)).decision_function(X)
    model = SupportClusterSVC(max_majority=900, random_state=0, **EXACT).fit(X, y, weight)
    assert model.clustered_
    assert y[model.sample_indices_].sum() == 60
    assert len(model.sample_indices_) <= 960
    assert np.abs(model.decision_function(X) - reference).mean() < 0.1
    assert not model.set_params(max_majority=None).fit(X, y, weight).clustered_
    assert_allclose(model.decision_function(X), reference, atol=1e-3)


def test_blocks_keep_neighbours_together(monkeypatch):
    monkeypatch.setattr(support_cluster, "BLOCK_ROWS", 25)
    X = np.r_[np.arange(100.0), 100, 101][:, None]
    y = (X[:, 0] >= 100).astype(int)
    clusters = first_round(monkeypatch, "medoid", X, y, kernel="linear", n_clusters=4)[0]
    assert sorted(X[clusters.medoids, 0]) == [12, 37, 62, 87]


def test_kernel_kmeans_ends_with_each_row_nearest_its_own_mean():
    rng = np.random.default_rng(0)
    gram, weight = rbf_kernel(blobs(100, 50, shift=3.0)[0], gamma=0.3), rng.uniform(1, 3, 150)
    labels, distance = support_cluster.kernel_kmeans(gram, weight, rng.random(6))
    means = (labels == np.arange(6)[:, None]) * weight
    means /= means.sum(axis=1, keepdims=True)
    expected = 1 - 2 * means @ gram + np.diag(means @ gram @ means.T)[:, None]
    assert (expected.argmin(axis=0) == labels).all()
    assert_allclose(distance, expected.min(axis=0), atol=1e-10)


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="sigmoid"):
        SupportClusterSVC(kernel="sigmoid").fit(*blobs())
    monkeypatch.setattr(support_cluster, "_MAX_MEANS", 15)
    with pytest.raises(InputError, match="at most 15 minority rows and clusters"):
        SupportClusterSVC(representative="mean").fit(*blobs())


def test_the_compiled_loop_returns_no_array():
    """Numba runs Python code to return one, and a pending Ctrl-C then becomes a SystemError."""
    SupportClusterSVC().fit(*blobs(60, 6))
    signatures = support_cluster._reassign.nopython_signatures
    assert {str(signature.return_type) for signature in signatures} == {"none"}
