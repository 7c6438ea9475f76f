"""The members of a blend, against independent references and planted signals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from skewsvm.methods.auto import members, views
from skewsvm.methods.auto.evidence import BIAS_PENALTY, JITTER, LandmarkModel, Landmarks
from skewsvm.methods.auto.members import HingeMember, LogisticMember
from skewsvm.methods.auto.metric import MetricPrior, learn_metrics, near
from tests.data import blobs

KERNELS = {"rbf": "sqeuclidean", "laplacian": "cityblock"}
PRIOR = MetricPrior("laplacian", column_freedom=1.5, segment_freedom=1.0, caution=0.3)


def learn_metric(X, y, weight, *settings):
    return learn_metrics(X, y[None], weight[None], *settings)[0]


def nystroem(kernel, points, landmarks):
    values = np.exp(-cdist(points, points[landmarks], KERNELS[kernel]))
    return values @ np.linalg.inv(sqrtm(values[landmarks] + JITTER * np.eye(len(landmarks))))


@pytest.mark.parametrize("kernel", KERNELS)
def test_gradients_are_those_of_a_gaussian_processs_evidence(kernel):
    """To second order, the loss is that of regression on `pull / curvature` with known noise."""
    X, y = blobs(30, 10, columns=3)
    landmarks, caution = np.arange(0, 40, 4), 0.5
    loss = near(X[:, 0] - 1, y, np.ones(40))

    def negative_log_evidence(points, log_penalty):
        features = nystroem(kernel, points, landmarks)
        prior, target = features @ features.T / np.exp(log_penalty), loss.pull / loss.curvature
        covariance = prior + 1 / BIAS_PENALTY + np.diag(1 / loss.curvature)
        missed = loss.curvature @ (np.exp(-log_penalty) - prior.diagonal())
        misfit = target @ np.linalg.solve(covariance, target)
        return (misfit + np.linalg.slogdet(covariance)[1] + caution * missed) / 2

    shared = Landmarks(kernel, X / 2, landmarks)
    model = LandmarkModel(shared, loss, penalty=np.exp(-1.0))
    found, at = shared.gradients([model], caution), negative_log_evidence(X / 2, -1.0)
    steps = 1e-6 * np.eye(X.size).reshape(-1, *X.shape)
    slopes = [(negative_log_evidence(X / 2 + step, -1.0) - at) / 1e-6 for step in steps]
    assert_allclose(found.points.ravel(), slopes, atol=5e-3)
    slope = (negative_log_evidence(X / 2, -1.0 + 1e-6) - at) / 1e-6
    assert found.log_penalties == pytest.approx([slope], abs=5e-3)


@pytest.mark.parametrize("kept_values", [0, 10**6])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_fit_is_logistic_regression_on_nystroem_features(kernel, kept_values, monkeypatch):
    monkeypatch.setattr(members, "_KEPT_VALUES", kept_values)
    (X, y), rng = blobs(320, 80, columns=3), np.random.default_rng(0)
    points, landmarks, weight = X / 3, np.arange(0, 400, 10), rng.uniform(0.5, 2, 400)
    features = nystroem(kernel, points, landmarks)
    peer = LogisticRegression(C=2.0, tol=1e-8, max_iter=1000).fit(features, y, weight)
    coef, bias = members.fit_logistic(kernel, points, y, weight, landmarks, 0.5, 0.0 * y, rng)
    scores = np.exp(-cdist(points, points[landmarks], KERNELS[kernel])) @ coef + bias
    assert_allclose(scores, peer.decision_function(features), atol=0.05)


def test_the_metric_finds_columns_that_matter_only_together():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((800, 8))
    metric = learn_metric(X, X[:, 0] * X[:, 1] > 0.6, np.ones(800), PRIOR, 96, rng)
    weights = np.ptp(metric.curves.heights, axis=1)
    assert weights[:2].min() > 5 * weights[2:].max()


def test_the_metric_is_steepest_at_a_planted_step():
    rng = np.random.default_rng(0)
    X = rng.random((800, 3))
    y = rng.random(800) < np.where(X[:, 0] > 0.8, 0.7, 0.03)
    curves = learn_metric(X, y, np.ones(800), PRIOR, 96, rng).curves
    low, before, after, high = np.interp([0, 0.7, 0.9, 1], curves.knots[0], curves.heights[0])
    assert after - before > 0.5 * (high - low)


def test_thinned_rows_give_the_true_log_odds(monkeypatch):
    monkeypatch.setattr(members, "MOST_ROWS", 1000)
    X, y = blobs(5700, 300, shift=1.5)
    new = blobs(100, 100, shift=1.5, seed=1)[0]
    scores = LogisticMember(prior=PRIOR, random_state=0).fit(X, y).decision_function(new)
    errors = scores - (np.log(1 / 19) + 1.5 * new.sum(axis=1) - 1.5**2)
    assert abs(np.median(errors)) < 0.2
    assert np.median(abs(errors)) < 0.4


def test_a_hinge_member_is_a_balanced_svm():
    X, y = blobs(120, 30)
    seen = X / abs(X).max()
    member = HingeMember(view=lambda task: views.ScaledColumns(np.full(2, 1 / abs(X).max())), C=4.0)
    peer = SVC(C=4.0, gamma=1 / cdist(seen, seen, "sqeuclidean").mean(), class_weight="balanced")
    expected = peer.fit(seen, y).decision_function(seen)
    assert_allclose(member.fit(X, y).decision_function(X), expected, atol=0.03)
