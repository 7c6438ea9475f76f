"""Shares and thresholds from out-of-fold scores whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from skewsvm.decision.goals import parse_goal
from skewsvm.decision.thresholds import best_threshold
from skewsvm.methods.auto.blending import place_threshold, stack


def test_shares_follow_the_true_mixture_and_leave_out_noise():
    rng = np.random.default_rng(0)
    scores = 2 * rng.standard_normal((3, 20_000))
    positive = rng.random(20_000) < expit([0.7, 0.3, 0.0] @ scores - 3)
    factors = stack(positive, scores, np.ones(20_000))
    assert factors == pytest.approx([0.7, 0.3, 0.0], abs=0.03)
    assert factors[2] == 0


def test_probabilities_bring_the_threshold_nearer_the_best_one():
    """For normal scores of equal spread, G-mean is highest halfway between the two means."""
    rng, goal, errors = np.random.default_rng(0), parse_goal("gmean"), []
    positive = np.arange(400) < 15
    for _ in range(60):
        scores = rng.standard_normal(400) + 1.5 * positive
        counted = best_threshold(goal, positive, scores).threshold
        errors.append([place_threshold(goal, positive, scores, np.ones(400)), counted])
    ours, counted = np.square(np.array(errors) - 0.75).mean(axis=0)
    assert ours < 0.8 * counted
