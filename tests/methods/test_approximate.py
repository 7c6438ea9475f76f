import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from sklearn.utils.estimator_checks import check_estimator

from skewsvm import SVC, ApproximateSVC
from skewsvm.methods.svc.approximate import inclusion_chances
from tests.data import blobs


@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=40), st.floats(0.5, 50))
def test_chances_fill_the_sample_in_proportion(importance, size):
    importance = np.array(importance)
    chance = inclusion_chances(importance, size)
    assert chance.sum() == pytest.approx(min(size, len(importance)))
    rates = (chance / importance)[chance < 1]
    assert_allclose(rates, rates[:1].repeat(len(rates)))


def test_few_rows_are_solved_exactly():
    X, y = blobs(300, 20)
    ours, exact = (cls(class_weight="balanced").fit(X, y) for cls in (ApproximateSVC, SVC))
    assert_array_equal(ours.decision_function(X), exact.decision_function(X))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_tenth_of_the_rows_gives_nearly_the_exact_model(class_weight):
    X, y = blobs(20_000, 200, shift=2.0, columns=4)
    new, truth = blobs(10_000, 1000, shift=2.0, columns=4, seed=1)
    model = ApproximateSVC(n_landmarks=2000, class_weight=class_weight, random_state=0).fit(X, y)
    exact = SVC(class_weight=class_weight).fit(X, y)
    assert len(model.landmark_indices_) < 2200
    assert y[model.landmark_indices_].sum() == 200
    assert (model.predict(new) == exact.predict(new)).mean() > 0.995
    ours, theirs = (
        average_precision_score(truth, m.decision_function(new)) for m in (model, exact)
    )
    assert ours > theirs - 0.01


def test_scikit_learn_checks():
    reason = "As for SVC, a weight equals copies only to the solver's tolerance."
    failing = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(ApproximateSVC(n_landmarks=100), expected_failed_checks=failing)
