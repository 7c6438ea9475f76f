"""The parts of a blend, against independent references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from skewsvm.methods.auto import views
from skewsvm.methods.auto.blend import Blend, CurvedColumns, MixedColumns
from skewsvm.methods.auto.families import families_for
from skewsvm.methods.auto.members import Member, fit_parts, weighted_sample
from tests.data import blobs
from tests.methods.tasks import task_on


def test_ranks_are_mid_ranks():
    X, y = blobs(80, 20)
    X = X.round(1)
    assert_allclose(views.ranks(task_on(X, y)).apply(X), (rankdata(X, axis=0) - 0.5) / 100)


def test_whitening_removes_correlation():
    X, y = blobs(450, 50, shift=0.0)
    X = X @ [[1.0, 50.0], [0.0, 50.0]]
    assert_allclose(np.corrcoef(views.whitened(task_on(X, y)).apply(X).T), np.eye(2), atol=0.05)


def test_the_added_column_is_fishers_discriminant():
    X, y = blobs(450, 50, columns=3)
    X = X @ [[1.0, 0.5, 0.0], [0.0, 1.0, 0.0], [0.0, 0.5, -9.0]]
    added = views.with_discriminant(task_on(X, y)).apply(X)[:, -1]
    fisher = LinearDiscriminantAnalysis().fit(X, y).decision_function(X)
    assert np.corrcoef(added, fisher)[0, 1] > 0.99


def test_gradients_find_columns_that_matter_only_together():
    X = np.random.default_rng(0).standard_normal((400, 6))
    task = task_on(X, 1 * (X[:, 0] * X[:, 1] > 0.6))
    stretch = np.linalg.norm(views.gradient_axes(task).matrix, axis=1)
    slopes = np.ptp(views.weighted_ranks(task).heights, axis=1)
    assert stretch[:2].min() > 1.5 * stretch[2:].max()
    assert slopes[:2].min() > 1.5 * slopes[2:].max()


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_typical_distance_is_the_mean_over_pairs(kernel, metric):
    X, weight = blobs(20, 5, columns=3)[0], np.arange(1, 26)
    copies = X.repeat(weight, axis=0)
    expected = cdist(copies, copies, metric).mean()
    assert views.typical_distance(X, weight, kernel) == pytest.approx(expected)


def test_a_blend_is_a_weighted_sum_of_balanced_svms():
    X, y = blobs(120, 30)
    task, settings = task_on(X, y), [(0.5, 1.0), (0.5, 4.0), (2.0, 1.0)]
    members = [Member(families_for(X)[0], w, C * views.cost_unit(task)) for w, C in settings]
    factors = np.array([0.5, 0.3, 0.2])
    peers = [SVC(C=C, gamma=w / 4, class_weight="balanced").fit(scale(X), y) for w, C in settings]
    expected = factors @ [peer.decision_function(scale(X)) for peer in peers]
    assert_allclose(Blend(fit_parts(task, members, factors), 1).score(X), expected - 1, atol=0.03)


def test_a_sample_keeps_the_minority_and_the_prevalence():
    task = task_on(*blobs(970, 30))
    _, sample = weighted_sample(task, 100, seed=0)
    assert (len(sample), len(sample.positives)) == (100, 30)
    assert sample.totals == pytest.approx((30, 970))


def test_inconsistent_views_are_refused():
    with pytest.raises(ValueError, match="mixing matrix"):
        MixedColumns(np.zeros(3), np.zeros((2, 2)))
    with pytest.raises(ValueError, match="width"):
        CurvedColumns(np.zeros((2, 5)), np.zeros((2, 5))).apply(np.zeros((4, 3)))
