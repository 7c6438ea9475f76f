import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

from skewsvm import SMOTESVC, EnsembleSVC, SMOTEEnsembleSVC
from skewsvm.errors import InputError
from tests.data import blobs

EXACT = {"gamma": 0.5, "C": 5.0, "tol": 1e-9}
X, y = blobs(103, 15)
NEW = blobs(100, 100, seed=1)[0]


def libsvm_members(model, minority):
    """Each member refitted by LIBSVM, with real copies: its scores on NEW, and its accuracy."""
    scores, accuracies = [], []
    for drawn in model.majority_samples_:
        rows, labels = np.vstack([minority, X[drawn]]), [1] * len(minority) + [0] * len(drawn)
        member = SVC(**EXACT).fit(rows, labels)
        scores.append(member.decision_function(NEW))
        accuracies.append(member.score(rows, labels))
    return np.array(scores), np.array(accuracies)


@pytest.mark.parametrize("sampling", ["subsample", "bootstrap", "partition", "cluster"])
def test_voting_rules_against_libsvm(sampling):
    value, majority, weighted = (
        EnsembleSVC(sampling=sampling, voting=voting, random_state=0, **EXACT).fit(X, y)
        for voting in ("value", "majority", "weighted")
    )
    scores, accuracies = libsvm_members(value, X[y == 1])
    assert_allclose(value.decision_function(NEW), scores.mean(axis=0), atol=1e-4)
    assert_array_equal(majority.predict(NEW), np.sign(scores).sum(axis=0) > 0)
    assert_allclose(weighted.estimator_weights_, accuracies)
    assert_array_equal(weighted.predict(NEW), accuracies @ np.sign(scores) > 0)


@pytest.mark.parametrize(("sampling", "repeats"), [("subsample", False), ("bootstrap", True)])
def test_draws_are_as_large_as_the_minority(sampling, repeats):
    draws = EnsembleSVC(sampling=sampling, random_state=0).fit(X, y).majority_samples_
    assert np.shape(draws) == (11, 15)
    assert not y[np.array(draws)].any()
    assert len({tuple(drawn) for drawn in draws}) == 11
    assert any(len(set(drawn)) < 15 for drawn in draws) == repeats


@pytest.mark.parametrize(("method", "count"), [(EnsembleSVC, 7), (SMOTEEnsembleSVC, 3)])
def test_a_partition_covers_the_majority_in_even_parts(method, count):
    parts = method(sampling="partition", random_state=0).fit(X, y).majority_samples_
    assert len(parts) == count
    assert_array_equal(np.sort(np.concatenate(parts)), np.arange(103))
    assert np.ptp([len(part) for part in parts]) <= 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("clusters", "noise"), [(3, 0.1), (10, 0.0)])
def test_each_cluster_gives_its_quota(container, clusters, noise):
    place = np.repeat([0, 1, 2, 3], [56, 27, 17, 10])
    rows = 10.0 * place[:, None] + noise * blobs(100, 10)[0]
    model = EnsembleSVC(sampling="cluster", n_clusters=clusters, random_state=0)
    for drawn in model.fit(container(rows), place == 3).majority_samples_:
        assert np.bincount(place[drawn]).tolist() == [5, 3, 2]


def test_cluster_draws_refuse_a_precomputed_kernel():
    with pytest.raises(InputError, match="precomputed"):
        EnsembleSVC(sampling="cluster", kernel="precomputed").fit(X @ X.T, y)


@pytest.mark.parametrize("voting", ["majority", "weighted", "value"])
def test_balanced_classes_give_the_plain_svm(voting):
    rows, labels = blobs(30, 30)
    model = EnsembleSVC(voting=voting, random_state=0, **EXACT).fit(rows, labels)
    assert_array_equal(model.predict(NEW), SVC(**EXACT).fit(rows, labels).predict(NEW))


def test_heavy_majority_rows_do_not_unbalance_the_members():
    model = EnsembleSVC(voting="value", random_state=0, **EXACT)
    expected = model.fit(X, y).decision_function(NEW)
    model.fit(X, y, sample_weight=np.where(y, 1, 20))
    assert_allclose(model.decision_function(NEW), expected, atol=1e-6)


@pytest.mark.parametrize("sampling", ["partition", "bootstrap"])
@pytest.mark.parametrize(("amount", "added"), [(0, 0), (2.0, 30)])
def test_smote_members_share_the_synthetic_rows(sampling, amount, added):
    model = SMOTEEnsembleSVC(amount=amount, sampling=sampling, voting="value", **EXACT)
    model.set_params(random_state=0).fit(X, y)
    assert len(model.synthetic_rows_) == added
    scores, _ = libsvm_members(model, np.vstack([X[y == 1], model.synthetic_rows_]))
    assert_allclose(model.decision_function(NEW), scores.mean(axis=0), atol=1e-4)


def test_smote_up_to_balance_leaves_one_smote_svm():
    model = SMOTEEnsembleSVC(amount=50, voting="value", random_state=0, **EXACT).fit(X, y)
    expected = SMOTESVC(random_state=0, **EXACT).fit(X, y).decision_function(NEW)
    assert model.n_estimators_ == 1
    assert_allclose(model.decision_function(NEW), expected, atol=1e-6)
