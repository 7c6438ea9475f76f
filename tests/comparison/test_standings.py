import numpy as np
import pytest
from scipy import stats

from skewsvm.comparison.statistics.standings import Standings, choose_winner
from skewsvm.decision.goals import parse_goal
from skewsvm.metrics.answers import Answers


def answers(found, alarms, rare=100, others=500, **more):
    """Flags the first so many rows of each class."""
    y = np.repeat([0, 1], [others, rare])
    flagged = np.r_[np.arange(others) < alarms, np.arange(rare) < found] * 1
    return Answers(2, y, flagged, flagged * 1.0, **more)


def standings(methods, goal="gmean", overlap=1.0):
    return Standings(methods, parse_goal(goal), overlap)


def test_ties_go_to_the_simpler_method():
    assert choose_winner({"plain": 0.70, "dec": 0.848, "smote": 0.85}) == "dec"
    assert choose_winner({"plain": 0.70, "dec": 0.83, "smote": 0.85}) == "smote"


def test_methods_that_keep_the_limit_rank_first():
    counts = {"far": (50, 10), "near": (85, 35), "wide": (100, 310), "good": (95, 110)}
    methods = {name: answers(*pair) for name, pair in {**counts, "same": (95, 110)}.items()}
    table = standings(methods, "recall>=0.9")
    assert table.ranked() == ["good", "same", "wide", "near", "far"]
    assert [table.beats("good", name) for name in ("same", "wide", "far")] == [False, True, True]
    assert not table.beats("far", "good")


@pytest.mark.parametrize("lead", [1, 4, 8, 12])
def test_a_lead_in_one_class_is_judged_as_by_mcnemar(lead):
    table = standings({"a": answers(80, 50), "b": answers(80 - lead, 50)})
    assert table.beats("a", "b") == (stats.binomtest(lead, lead).pvalue < 0.05)


def test_with_13_rare_rows_the_far_method_is_behind_and_the_near_one_tied():
    counts = {"best": (12, 4), "near": (10, 3), "far": (3, 20)}
    table = standings({n: answers(*c, rare=13, others=201) for n, c in counts.items()}, overlap=2.9)
    assert table.beats("best", "far") and not table.beats("best", "near")


def test_rows_of_one_group_count_as_one():
    groups = np.arange(600) // 10
    assert standings({"a": answers(80, 50), "b": answers(60, 50)}).beats("a", "b")
    grouped = {"a": answers(80, 50, groups=groups), "b": answers(60, 50, groups=groups)}
    assert not standings(grouped).beats("a", "b")


def test_equal_methods_are_seldom_told_apart():
    rng, y, told = np.random.default_rng(0), np.repeat([0, 1], [3000, 100]), []
    for _ in range(60):
        scores = rng.normal(1.5 * y) + rng.normal(size=(2, len(y)))
        table = standings({k: Answers(2, y, (s > 0.75) * 1, s) for k, s in enumerate(scores)})
        told.append(table.beats(*table.ranked()))
    assert np.mean(told) <= 0.1


def test_top_ranks_by_the_order_of_the_scores_and_not_by_the_threshold():
    y = np.repeat([0, 1], [950, 50])
    noise = np.random.default_rng(0).normal(size=1000)
    methods = {}
    for name, shift, share in (("worse", 1.5, 0.063), ("better", 1.8, 0.02)):
        scores = noise + shift * y
        methods[name] = Answers(2, y, (scores > np.quantile(scores, 1 - share)) * 1, scores)
    assert standings(methods, "top=5%").ranked() == ["better", "worse"]
