import numpy as np
import pytest
from scipy.special import expit

from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError


@pytest.mark.parametrize("log_odds", [lambda s: 2 * s - 4, lambda s: np.maximum(s, 3 * s - 2) - 3])
def test_probabilities_recover_the_true_ones(log_odds):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    true = expit(log_odds(scores))
    y = rng.random(len(true)) < true
    found = Decision.fit("gmean", y, scores).probabilities(scores)
    assert np.abs(found - true).mean() < 0.006
    assert found.mean() == pytest.approx(y.mean())


def test_weights_restore_the_prevalence_of_a_thinned_majority():
    y = np.repeat([False, True], 100)
    scores, weights = np.random.default_rng(0).normal(y), np.where(y, 1.0, 19.0)
    found = Decision.fit("gmean", y, scores, weights).probabilities(scores)
    assert np.average(found, weights=weights) == pytest.approx(0.05)


def test_without_signal_probabilities_keep_the_order_and_stay_near_the_base_rate():
    y, strays = np.repeat([False, True], [55, 5]), []
    for seed in range(40):
        scores = np.sort(np.random.default_rng(seed).normal(size=60))
        shuffled = np.random.default_rng(seed).permutation(y) if seed else y[::-1]
        found = Decision.fit("gmean", shuffled, scores).probabilities(scores)
        assert (np.diff(found) > 0).all()
        strays.append(np.abs(found - 5 / 60).mean())
    assert np.mean(strays) < 0.005


@pytest.mark.parametrize("shift", [0, 1, 50])
def test_one_threshold_on_both_scales(shift):
    y = np.repeat([False, True], [190, 10])
    scores = np.random.default_rng(0).normal(shift * y)
    decision = Decision.fit("f2", y, scores)
    by_probability = decision.probabilities(scores) > decision.probability_threshold
    assert np.array_equal(decision.flags(scores), by_probability)


def test_constant_scores_give_the_base_rate():
    decision = Decision.fit("gmean", np.arange(2000) < 200, np.full(2000, -1.0))
    assert decision.probabilities(np.array([-1.0])) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "fields",
    [
        {"goal": "auc"},
        {"threshold": np.nan},
        {"threshold": "0"},
        {"knots": np.array([[0.0, 1.0]])},
        {"knots": np.array([[0.0, 1.0]]), "log_odds": np.array([[1.0, 0.0]])},
        {"knots": np.array([[0.0, 1.0]]), "log_odds": np.array([[0.0, 1.0, 2.0]])},
    ],
)
def test_a_decision_checks_itself(fields):
    with pytest.raises(InputError):
        Decision(**fields)


@pytest.mark.parametrize("constant", [0.0, -0.7, 40.0])
def test_constant_held_out_scores_keep_probabilities_at_the_base_rate(constant):
    decision = Decision.fit("gmean", np.arange(100) < 10, np.full(100, constant))
    assert decision.probabilities(constant + np.array([-0.5, 0.5])) == pytest.approx(0.1, abs=0.01)
