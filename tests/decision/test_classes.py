"""Thresholds and probabilities for many classes, against Gaussian classes with known posteriors."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax
from sklearn.metrics import confusion_matrix, f1_score, matthews_corrcoef, recall_score

from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.goals import parse_goal
from skewsvm.errors import InputError

PRIORS = np.array([0.8, 0.1, 0.06, 0.04])
# The two rarest lie close together, so that many rows pass both of their thresholds.
CENTRES = np.array([[0, 0, 0], [3, 0, 0], [0, 3, 1.1], [0, 3, -1.1]])


def draw(rows, seed, centres=CENTRES):
    """Classes, each one's true log-odds against the rest on another scale, and the posterior."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(PRIORS), rows, p=PRIORS)
    distances = np.square(rng.normal(centres[y])[:, None] - centres).sum(axis=2)
    posterior = softmax(np.log(PRIORS) - distances / 2, axis=1)
    return y, 0.4 * logit(posterior.clip(1e-12, 1 - 1e-12)) + np.arange(len(PRIORS)), posterior


Y, SCORES, _ = draw(8000, 0)
NEW_Y, NEW_SCORES, POSTERIOR = draw(20_000, 1)


def decide(goal, y=Y, scores=SCORES, weights=None):
    return ClassDecision.of(parse_goal(goal), y, scores, weights)


def test_probabilities_are_the_posterior_and_sum_to_one():
    found = decide("gmean").probabilities(NEW_SCORES)
    assert_allclose(found.sum(axis=1), 1)
    assert_allclose(found.mean(axis=0), PRIORS, atol=0.005)
    assert np.abs(found - POSTERIOR).mean() < 0.005


def test_scores_that_ignore_the_other_classes_are_calibrated_too():
    rng, priors = np.random.default_rng(0), np.array([0.8, 0.15, 0.05])
    y = rng.choice(3, 5000, p=priors)
    scores = rng.normal(2 * np.eye(3)[y])
    found = decide("gmean", y, scores).probabilities(scores)
    assert np.abs(found - softmax(2 * scores + np.log(priors), axis=1)).mean() < 0.01


@pytest.mark.parametrize(
    ("goal", "figure"),
    [
        ("gmean", lambda y, labels: recall_score(y, labels, average=None).prod() ** 0.25),
        ("f1", lambda y, labels: f1_score(y, labels, average="macro")),
        ("mcc", matthews_corrcoef),
    ],
)
def test_a_figure_is_as_high_as_any_weighting_of_the_true_posterior(goal, figure):
    factors = [(1, 1, 1, 1), 1 / PRIORS, PRIORS**-0.5, *product([1], [1.5], [1, 2], [1, 2])]
    best = max(figure(NEW_Y, (POSTERIOR * each).argmax(axis=1)) for each in factors)
    decision = decide(goal)
    assert figure(NEW_Y, decision.labels(NEW_SCORES)) > best - 0.005
    assert decision.thresholds.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("goal", "figure", "low", "high"),
    [
        ("recall>=0.75", lambda m: m.diagonal() / m.sum(axis=1), 0.73, 0.82),
        ("precision>=0.8", lambda m: m.diagonal() / m.sum(axis=0), 0.76, 0.88),
        ("fpr<=0.01", lambda m: (m.sum(0) - m.diagonal()) / (m.sum() - m.sum(1)), 0.006, 0.0115),
        ("top=8%", lambda m: m.sum(axis=0) / m.sum(), 0.07, 0.088),
    ],
)
def test_the_labels_of_new_rows_keep_a_limit_for_each_rare_class(goal, figure, low, high):
    reached = figure(confusion_matrix(NEW_Y, decide(goal).labels(NEW_SCORES)))[1:]
    assert low < reached.min() and reached.max() < high


def test_classes_that_cannot_be_told_apart_neither_flag_all_rows_nor_spoil_another():
    twins = np.array([[0, 0], [3, 0], [-0.1, 3], [0.1, 3]])
    (y, scores, _), (new_y, new_scores, _) = draw(8000, 0, twins), draw(20_000, 1, twins)
    labels = decide("recall>=0.8", y, scores).labels(new_scores)
    common, other, *both = recall_score(new_y, labels, average=None)
    assert common > 0.9 and other > 0.78
    assert min(both) > 0.3 and max(both) < 0.6
    assert not parse_goal("recall>=0.8").matrix_met(confusion_matrix(new_y, labels))


def test_a_cost_gets_bayes_rule_and_its_saving_is_counted_by_hand():
    labels = decide("cost=5").labels(NEW_SCORES)
    assert (labels == (POSTERIOR * [1, 5, 5, 5]).argmax(axis=1)).mean() > 0.98
    matrix = np.array([[90, 6, 4], [1, 8, 1], [0, 2, 3]])
    # It costs 10 + 5 * 4. The best single label, the first, costs 5 * 15.
    assert parse_goal("cost=5").matrix_value(matrix) == pytest.approx(1 - 30 / 75)


def test_a_row_gets_the_class_it_passes_by_most_or_else_the_commonest():
    decision = decide("gmean").at_probabilities({1: 0.3, 2: 0.1, 3: 0.6})
    chances = [[0.3, 0.45, 0.2, 0.05], [0.6, 0.35, 0.05, 0], [0.05, 0.3, 0.1, 0.55]]
    assert decision.class_margins(np.array(chances)).argmax(axis=1).tolist() == [2, 1, 0]
    assert decision.thresholds_by_label("wxyz") == {"x": 0.3, "y": 0.1, "z": 0.6}


def test_weights_stand_for_the_rows_that_were_left_out():
    kept = (Y > 0) | (np.arange(len(Y)) % 4 == 0)
    weights = np.where(Y[kept], 1.0, 4.0)
    thinned = decide("top=3%", Y[kept], SCORES[kept], weights)
    flagged = np.bincount(thinned.labels(SCORES[kept]), weights) / weights.sum()
    assert_allclose(flagged[1:], 0.03, atol=0.001)
    assert_allclose(thinned.probabilities(NEW_SCORES).mean(axis=0), PRIORS, atol=0.005)


@pytest.mark.parametrize(
    "fault", [{"commonest": 4}, {"thresholds": np.full(4, 2.0)}, {"shifts": None}, {"damping": 2}]
)
def test_a_damaged_decision_is_refused(fault):
    with pytest.raises(InputError, match="inconsistent"):
        replace(decide("cost=2"), **fault)
