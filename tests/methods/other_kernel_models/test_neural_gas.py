"""Kernel neural gas against the same steps on explicit vectors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from skewsvm import NeuralGasClassifier
from skewsvm.methods.other_kernel_models import neural_gas
from tests.data import blobs
from tests.methods.tasks import task_on

X, y = blobs(60, 12, shift=2.0)
START = np.array([3, 20, 65])


def pulls(distances, reach):
    return np.exp(-distances.argsort(axis=0).argsort(axis=0) / reach)


def test_one_prototype_is_the_weighted_class_mean():
    weight = np.random.default_rng(0).uniform(0.5, 3, len(y))
    means = [np.average(X[y == k], axis=0, weights=weight[y == k]) for k in (0, 1)]
    model = NeuralGasClassifier(kernel="linear", n_prototypes=1).fit(X, y, sample_weight=weight)
    assert_allclose(model.decision_function(X), cdist(X, means, "sqeuclidean") @ [1, -1])


@pytest.mark.parametrize("held_rows", [3000, 0])
def test_batch_epochs(held_rows, monkeypatch):
    monkeypatch.setattr(neural_gas, "_HELD_ROWS", held_rows)
    reaches, points = [1.5, 0.7, 0.2], X[START]
    for reach in reaches:
        pull = pulls(cdist(points, X), reach)
        points = pull @ X / pull.sum(axis=1, keepdims=True)
    mix, norms = neural_gas.batch_gas(task_on(X, y), START, reaches)
    assert_allclose(mix @ X, points)
    assert_allclose(norms, (points**2).sum(axis=1))
    assert_allclose(mix.sum(axis=1), 1)


def test_a_short_reach_is_k_means():
    mix, _ = neural_gas.batch_gas(task_on(X, y), START, [1e-3] * 50)
    assert_allclose(mix @ X, KMeans(3, init=X[START], n_init=1, tol=0).fit(X).cluster_centers_)


@pytest.mark.parametrize("by_distortion", [False, True])
def test_online_steps(by_distortion):
    steps, points = 200, X[START]
    drawn = np.random.default_rng(0).choice(len(y), steps, p=np.full(len(y), 1 / len(y)))
    distortion = np.full(3, cdist(points, X, "sqeuclidean").min(axis=0).mean())
    for step, row in enumerate(X[drawn]):
        done = step / (steps - 1)
        distances = ((points - row) ** 2).sum(axis=1)
        pull = pulls(distortion * distances, 1.5 * (0.01 / 1.5) ** done)
        distortion[pull.argmax()] += by_distortion * distances[pull.argmax()]
        points = points + 0.5 * 0.01**done * pull[:, None] * (row - points)
    mix, norms = neural_gas.online_gas(task_on(X, y), START, steps, by_distortion)
    assert_allclose(mix @ X, points)
    assert_allclose(norms, (points**2).sum(axis=1))
    assert_allclose(mix.sum(axis=1), 1)


@pytest.mark.parametrize("update", ["batch", "online", "distortion"])
def test_prototypes_find_a_minority_in_two_places(update):
    rows, labels = blobs(60, 16, shift=6.0)
    rows[-8:] *= -1
    model = NeuralGasClassifier(update=update, n_prototypes=3, n_epochs=8, gamma=0.05)
    model.set_params(random_state=0).fit(rows, labels)
    assert model.predict([[6, 6], [0, 0], [-6, -6]]).tolist() == [1, 0, 1]


def test_both_classes_get_the_same_number():
    assert NeuralGasClassifier(random_state=0).fit(*blobs(50, 3, shift=3.0)).n_prototypes_ == 3
