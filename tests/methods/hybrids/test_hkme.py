import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import OneClassSVM

from skewsvm import HKMESVC, UndersampledSVC
from skewsvm.errors import SkewSVMWarning
from skewsvm.methods.hybrids.hkme import discriminant_rule, fit_sigmoid
from tests.data import blobs

FUSIONS = ["average", "product", "template", "lda", "qda"]
X, y = blobs(150, 30, shift=1.5)
NEW = blobs(100, 100, shift=1.5, seed=1)[0]


def scores(**settings):
    model = HKMESVC(gamma=0.1, tol=1e-9, random_state=0, **settings)
    return model.fit(X, y).decision_function(NEW)


def scattered(minority, seed):
    rows, labels = blobs(300, minority, shift=0.0, columns=6, seed=seed)
    return rows * np.where(labels, 2.5, 1.0)[:, None], labels


@pytest.mark.parametrize("own_gamma", [None, 0.03])
def test_the_one_class_member_encloses_the_majority(own_gamma):
    model = HKMESVC(binary_weight=0, one_class_gamma=own_gamma, gamma=0.1, tol=1e-9)
    slope, offset = model.set_params(random_state=0).fit(X, y).sigmoids_[1]
    reference = OneClassSVM(nu=0.1, gamma=own_gamma or 0.1, tol=1e-9).fit(X[y == 0])
    expected = expit(-slope * reference.decision_function(NEW) / 15 + offset) - 0.5
    assert slope > 0
    assert_allclose(model.decision_function(NEW), expected, atol=1e-4)


def test_average_and_product_agree_on_labels_but_not_on_order():
    p1, p2 = scores(binary_weight=1) + 0.5, scores(binary_weight=0) + 0.5
    average, product = scores(), scores(fusion="product")
    assert_allclose(average, (p1 + p2) / 2 - 0.5)
    assert_allclose(product, logit(p1 * p2 / (p1 * p2 + (1 - p1) * (1 - p2))))
    assert_array_equal(average > 0, product > 0)
    assert (np.argsort(average) != np.argsort(product)).any()


def test_sigmoid_against_logistic_regression():
    values, weight = 3 + X[:, 0] / 100, np.where(y, 1, 0.2)
    centre = np.average(values, weights=weight)
    standard = ((values - centre) / np.sqrt(np.cov(values, aweights=weight, bias=True)))[:, None]
    reference = LogisticRegression(tol=1e-10).fit(standard, y, weight)
    slope, offset = fit_sigmoid(values, y == 1, weight)
    assert_allclose(slope * values + offset, reference.decision_function(standard), atol=1e-5)
    assert fit_sigmoid(-values, y == 1, weight) == (0, 0)
    assert fit_sigmoid(0 * values, y == 1, weight) == (0, 0)


@pytest.mark.parametrize("kind", ["template", "lda", "qda"])
def test_discriminants_against_their_definitions(kind):
    p, new = expit(X), expit(NEW)
    means = [p[y == k].mean(axis=0) for k in (0, 1)]
    spreads = [np.cov(p[y == k].T, bias=True) + 1e-6 * np.eye(2) for k in (0, 1)]
    if kind == "template":
        fits = [-((new - mean) ** 2).sum(axis=1) for mean in means]
    else:
        spreads = spreads if kind == "qda" else [np.mean(spreads, axis=0)] * 2
        fits = [multivariate_normal(*pair).logpdf(new) for pair in zip(means, spreads, strict=True)]
    rule, z = discriminant_rule(kind, p.T, y == 1, np.ones(180)), np.c_[np.ones(200), new]
    assert_allclose(((z @ rule) * z).sum(axis=1), fits[1] - fits[0])


@pytest.mark.parametrize("fusion", FUSIONS)
def test_it_finds_a_scattered_minority_that_a_line_cannot(fusion):
    training, (rows, labels) = scattered(30, 0), scattered(300, 1)
    hybrid = HKMESVC(kernel="linear", fusion=fusion, random_state=0).fit(*training)
    alone = UndersampledSVC(kernel="linear", random_state=0).fit(*training)
    assert roc_auc_score(labels, alone.decision_function(rows)) < 0.6
    assert roc_auc_score(labels, hybrid.decision_function(rows)) > 0.9
    assert hybrid.score(rows, labels) > 0.8


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_minority_inside_the_majority_silences_the_one_class_member(fusion):
    rows, labels = blobs(200, 30, shift=0.0, columns=4)
    rows[labels == 1] *= 0.2
    model = HKMESVC(fusion=fusion, one_class_gamma=0.05, random_state=0).fit(rows, labels)
    assert model.sigmoids_[0, 0] > 0 == model.sigmoids_[1, 0]
    assert roc_auc_score(labels, model.decision_function(rows)) > 0.95


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
def test_groups_keep_copies_from_inflating_the_calibration():
    subjects, groups = blobs(30, 10, shift=0.0, columns=20), np.arange(160) // 4
    rows, labels = (part[groups] for part in subjects)
    model = HKMESVC(C=100, random_state=0)
    leaky = model.fit(rows, labels).sigmoids_[0, 0]
    assert model.fit(rows, labels, groups=groups).sigmoids_[0, 0] < leaky / 3


@pytest.mark.filterwarnings("ignore:.*predicts one class")
def test_without_any_signal_the_two_class_svm_stands_alone():
    with pytest.warns(SkewSVMWarning, match="Neither machine"):
        model = HKMESVC(random_state=0).fit(np.ones((30, 2)), [0] * 20 + [1] * 10)
    assert not model.sigmoids_.any()
