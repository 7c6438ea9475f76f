"""Figures and intervals, against scikit-learn, closed forms and simulation."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from skewsvm.decision.goals import parse_goal
from skewsvm.evaluation.account import full_account
from skewsvm.evaluation.figures import measure
from skewsvm.evaluation.subgroups import Membership
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty, WeightedConfusion

GMEAN = parse_goal("gmean")


def drawn(others, rare, shift=1.5, seed=0, **more):
    y = np.repeat([0, 1], [others, rare])
    scores = np.random.default_rng(seed).normal(shift * y)
    return Answers(2, y, (scores > shift / 2).astype(int), scores, **more)


def figures(answers, goal=GMEAN):
    return measure(answers, goal, [0, 1], Uncertainty())


def test_weighted_figures_with_tied_scores_are_scikit_learns():
    plain, weights = drawn(300, 40), np.random.default_rng(1).lognormal(size=340)
    y, flagged, scores = plain.actual, plain.predicted, plain.scores.round(1)
    found = figures(Answers(2, y, flagged, scores, weights=weights))
    expected = {
        "sensitivity": metrics.recall_score(y, flagged, sample_weight=weights),
        "precision": metrics.precision_score(y, flagged, sample_weight=weights),
        "mcc": metrics.matthews_corrcoef(y, flagged, sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(y, scores, sample_weight=weights),
        "average_precision": metrics.average_precision_score(y, scores, sample_weight=weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    rescaled = figures(Answers(2, y, flagged, scores, weights=weights / 1e6))
    for name, interval in found["intervals"].items():
        assert rescaled["intervals"][name] == pytest.approx(interval)


@pytest.mark.parametrize("found", [14, 20])
def test_recall_gets_jeffreys_interval(found):
    y, flagged = np.repeat([0, 1, 1], [180, 20 - found, found]), np.arange(200) >= 200 - found
    low, _ = figures(Answers(2, y, flagged.astype(int), flagged * 1.0))["intervals"]["sensitivity"]
    assert low == pytest.approx(stats.beta.ppf(0.025, found + 0.5, 20.5 - found), abs=0.015)


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_hold_the_truth_about_95_times_in_100(weighted):
    truth, rng, held = figures(drawn(180_000, 20_000)), np.random.default_rng(0), []
    names = ["sensitivity", "specificity", "precision", "roc_auc", "average_precision"]
    for seed in range(1, 401):
        rare = rng.binomial(500, 0.1)
        weights = rng.lognormal(0, 0.8, 500) if weighted else None
        intervals = figures(drawn(500 - rare, rare, seed=seed, weights=weights))["intervals"]
        held.append([intervals[n][0] <= truth[n] <= intervals[n][1] for n in names])
    assert np.mean(held, axis=0).min() >= 0.9 and np.mean(held) < 0.98


def test_the_interval_of_roc_auc_narrows_as_separation_improves():
    lows = [figures(drawn(2000, 237, shift))["intervals"]["roc_auc"] for shift in (1, 3, 20)]
    widths = np.diff(lows)[:, 0]
    assert (np.diff(widths) < 0).all() and lows[-1][0] > 0.99
    assert figures(drawn(593, 7, 20))["intervals"]["roc_auc"][0] > 0.8


def test_average_precision_by_chance_is_the_mean_over_all_orders():
    y = np.array([0, 0, 0, 0, 1, 1])
    places = permutations(range(1, 7), 2)
    mean = np.mean([(1 / min(pair) + 2 / max(pair)) / 2 for pair in places])
    found = figures(Answers(2, y, y, np.arange(6.0)))
    assert found["average_precision_by_chance"] == pytest.approx(mean)


@pytest.mark.parametrize("copies_are", ["groups", "repeats"])
def test_copies_of_rows_do_not_narrow_an_interval(copies_are):
    once, rows = drawn(400, 50), np.tile(np.arange(450), 4)
    told = {"groups": rows} if copies_are == "groups" else {"repeats": 4}
    copied = Answers(2, once.actual[rows], once.predicted[rows], once.scores[rows], **told)
    assert WeightedConfusion.of(copied).effective_rows == pytest.approx([400, 50], rel=0.03)
    for name, interval in figures(once)["intervals"].items():
        assert figures(copied)["intervals"][name] == pytest.approx(interval, abs=0.01)


def test_a_goal_is_shown_only_by_enough_rows():
    goal = parse_goal("recall>=0.99")
    few, many = (figures(drawn(500, rare, 20), goal) for rare in (50, 500))
    assert (few["goal_met"], few["goal_shown"], many["goal_shown"]) == (True, False, True)


def test_gains_and_risk_in_a_worked_example():
    scores = np.repeat([0.8, 0.4, 0.0], [10, 20, 170])
    y = np.concatenate([np.arange(n) < rare for n, rare in ((10, 8), (20, 8), (170, 4))]) * 1
    account = full_account(Answers(2, y, 0 * y, scores, scores), GMEAN, [0, 1], Uncertainty())
    gains = {gain["share"]: gain for gain in account["gains"]}
    assert list(gains) == [0.05, 0.1, 0.2, 0.3, 0.5, 1]
    assert [gains[0.05][key] for key in ("found", "precision", "lift")] == pytest.approx(
        [8, 0.8, 8]
    )
    assert gains[0.1]["found"] == pytest.approx(8 + 8 / 2)  # half of a tie
    assert (account["risk"]["predicted"], account["risk"]["observed"]) == pytest.approx((0.08, 0.1))
    assert account["risk"]["interval"] == pytest.approx(stats.beta.ppf([0.025, 0.975], 20.5, 180.5))


def test_subgroups_are_counted_by_themselves():
    answers, names = drawn(300, 40), np.where(np.arange(340) % 3, "North", "south").astype(object)
    names[:5], names[6] = None, "SOUTH"
    membership = Membership.of(pl.Series("region", names.tolist()))
    groups = full_account(answers, GMEAN, [0, 1], Uncertainty(), [membership])["by"]["groups"]
    assert [group["name"].lower() for group in groups] == ["north", "south", "(missing)"]
    y, flagged = answers.actual[names == "North"] == 1, answers.predicted[names == "North"]
    shares = [groups[0][key] for key in ("flagged_share", "sensitivity", "false_positive_rate")]
    assert shares == pytest.approx([flagged.mean(), flagged[y].mean(), flagged[~y].mean()])
    assert groups[2]["sensitivity"] is None and "sensitivity" not in groups[2]["intervals"]


def test_too_many_values_are_put_in_bands_or_together():
    ages = Membership.of(pl.Series("age", [str(age) for age in range(100, 0, -1)]))
    assert ages.names[:4] == ["1 to 25", "26 to 50", "51 to 75", "76 to 100"]
    assert ages.codes[[0, -1]].tolist() == [3, 0]
    towns = Membership.of(pl.Series("town", ["big"] * 9 + [f"t{k}" for k in range(50)]))
    assert (towns.names[0], towns.names[-2]) == ("big", "(22 other values)")
