import numpy as np
import pytest
from scipy.stats import norm

from skewsvm.decision.goals import parse_goal
from skewsvm.decision.thresholds import best_threshold, multiclass_value
from skewsvm.metrics.counts import Confusion, confusion, curve

GOALS = ["gmean", "f1", "mcc", "cost=20", "recall>=0.9", "precision>=0.5", "fpr<=0.01", "top=2%"]


def sample(negatives, positives, seed=0):
    y = np.repeat([False, True], [negatives, positives])
    return y, np.random.default_rng(seed).normal(2.5 * y)


def population(cut):
    """The counts expected of 950 negatives at N(0, 1) and 50 positives at N(2.5, 1)."""
    tp, fp = 50 * norm.sf(cut, 2.5), 950 * norm.sf(cut)
    return Confusion(tp, fp, 50 - tp, 950 - fp)


@pytest.mark.parametrize(
    ("goal", "cut"),
    [
        ("gmean", 1.25),
        ("cost=5", 1.25 + np.log(19 / 5) / 2.5),
        ("recall>=0.9", 2.5 - norm.ppf(0.9)),
        ("fpr<=0.01", norm.ppf(0.99)),
    ],
)
def test_many_rows_give_the_theoretical_threshold(goal, cut):
    found = best_threshold(parse_goal(goal), *sample(190_000, 10_000))
    assert found.threshold == pytest.approx(cut, abs=0.06)


@pytest.mark.parametrize("text", ["recall>=0.9", "precision>=0.5", "fpr<=0.01"])
def test_limits_tend_to_hold_on_new_rows_at_a_small_price(text):
    goal = parse_goal(text)
    cuts = np.array([best_threshold(goal, *sample(950, 50, s)).threshold for s in range(100)])
    assert np.mean(goal.shortfall(population(cuts)) <= 0) >= 0.8
    counts = population(np.linspace(0, 4, 999))
    ideal = goal.value(counts)[goal.shortfall(counts) <= 0].max()
    assert goal.value(population(cuts)).mean() > ideal - 0.1


def test_smoothing_beats_the_highest_step_of_the_staircase():
    smooth, stepped = [], []
    for seed in range(100):
        y, scores = sample(300, 12, seed)
        cuts, counts = curve(y, scores)
        stepped.append(cuts[counts.gmean.argmax()])
        smooth.append(best_threshold(parse_goal("gmean"), y, scores).threshold)
    assert population(smooth).gmean.mean() > population(stepped).gmean.mean() + 0.005


def test_top_flags_its_share():
    y, scores = sample(950, 50)
    assert (scores > best_threshold(parse_goal("top=2%"), y, scores).threshold).sum() == 20


@pytest.mark.parametrize("text", GOALS)
def test_votes_are_cut_between_levels_at_their_real_value(text):
    goal, (y, scores) = parse_goal(text), sample(950, 50)
    votes = np.round(scores)
    found = best_threshold(goal, y, votes)
    assert found.threshold not in votes
    assert found.value == pytest.approx(goal.value(confusion(y, votes > found.threshold)), abs=1e-5)


def test_positives_tied_with_the_negatives_earn_nothing():
    y, scores = sample(950, 50)
    scores[:975] = np.random.default_rng(0).normal(-1, 1e-9, 975)
    assert best_threshold(parse_goal("gmean"), y, scores).value < 0.5**0.5 + 0.06


@pytest.mark.parametrize("text", GOALS)
def test_scale_of_scores_and_weights_and_weightless_rows_change_nothing(text):
    goal, (y, scores) = parse_goal(text), sample(400, 40)
    plain = best_threshold(goal, y[10:], scores[10:])
    moved = best_threshold(goal, y, 8 * scores - 3, np.repeat([0, 0.25], [10, 430]))
    assert moved == pytest.approx((8 * plain.threshold - 3, plain.value))
    assert np.isfinite(best_threshold(goal, y, np.zeros(440))).all()


def test_multiclass_candidates_are_told_apart_when_a_class_is_never_found():
    y, goal = np.repeat([0, 1, 2], [20, 10, 2]), parse_goal("gmean")
    assert multiclass_value(goal, y, np.minimum(y, 1), 3) > multiclass_value(goal, y, 0 * y, 3)
