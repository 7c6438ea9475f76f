"""Differences between two models and between subgroups: found when real, and seldom otherwise."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from skewsvm.decision.goals import parse_goal
from skewsvm.evaluation.against import compare_models, deciding_figure
from skewsvm.evaluation.disparities import compare_subgroups
from skewsvm.evaluation.periods import CALENDAR
from skewsvm.evaluation.subgroups import Membership
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty
from skewsvm.report.subgroups import worst_served

GMEAN = parse_goal("gmean")


def answers_of(y, scores, **more):
    return Answers(2, y, 1 * (scores > 0.8), scores, **more)


def two_models(rng, rows=600, lead=0.0, days=None):
    """With `days`, each model has its own good and bad ones."""
    y, shared = 1 * (np.arange(rows) % 10 == 0), rng.normal(size=rows)
    day = np.arange(rows) * (days or 1) // rows
    luck = rng.normal(size=(2, days or 1))[:, day] * bool(days)
    noise = rng.normal(size=(2, rows)) / 2
    return [
        answers_of(
            y,
            shared + noise[k] + y * (1.5 + luck[k] + lead * (k == 0)),
            groups=day if days else None,
        )
        for k in (0, 1)
    ]


def verdicts(figure, runs, strip=False, **options):
    rng = np.random.default_rng(0)
    pairs = (two_models(rng, **options) for _ in range(runs))
    pairs = ((replace(a, groups=None), b) if strip else (a, b) for a, b in pairs)
    return [compare_models(*pair, GMEAN, figure, "b")["verdict"] for pair in pairs]


@pytest.mark.parametrize("figure", ["goal_value", "average_precision"])
def test_equal_models_seldom_differ_and_a_real_lead_shows(figure):
    assert verdicts(figure, 100).count("no clear difference") >= 90
    assert verdicts(figure, 20, lead=-1.0).count("worse") >= 18


def test_groups_keep_good_days_from_passing_as_a_better_model():
    options = {"rows": 3000, "days": 15}
    assert verdicts("roc_auc", 40, **options).count("no clear difference") >= 35
    assert verdicts("roc_auc", 40, strip=True, **options).count("no clear difference") < 30


def test_the_paired_interval_of_recall_is_the_paired_t_interval():
    ours, theirs = two_models(np.random.default_rng(1), rows=5000, lead=0.3)
    rare = ours.actual == 1
    expected = stats.ttest_rel(ours.predicted[rare], theirs.predicted[rare]).confidence_interval()
    found = compare_models(ours, theirs, GMEAN, "sensitivity", "b")["figures"]["sensitivity"]
    assert found["interval"] == pytest.approx(list(expected), abs=0.001)
    same = compare_models(ours, ours, GMEAN, "goal_value", "b")
    assert same["verdict"] == "no clear difference"


def test_flags_decide_only_where_they_can_be_compared():
    recall, f1 = parse_goal("recall>=0.9"), parse_goal("f1")
    assert deciding_figure(f1, f1, False, False) == "goal_value"
    assert deciding_figure(f1, GMEAN, False, False) == "average_precision"
    assert deciding_figure(recall, recall, False, False) == "average_precision"
    assert deciding_figure(recall, f1, True, True) == "money_caught"


def subgroups_of(**groups):
    """Each is its false alarms, other rows, rare cases found, and rare cases."""
    cells = [(name, *cell) for name, counts in groups.items() for cell in _cells(*counts)]
    names, y, flags = (
        np.repeat(part, [c[3] for c in cells]) for part in list(zip(*cells, strict=True))[:3]
    )
    answers = Answers(2, y, flags, 1.0 * flags, np.full(len(y), 0.1))
    return compare_subgroups(answers, Membership.of(pl.Series("race", names)), 1, Uncertainty())


def _cells(alarms, others, found, rare):
    return (0, 1, alarms), (0, 0, others - alarms), (1, 1, found), (1, 0, rare - found)


def test_ratios_are_to_the_best_served_group_and_a_lucky_sliver_is_not_that():
    by = subgroups_of(a=(260, 1000, 60, 80), b=(120, 200, 30, 40), c=(0, 3, 1, 1))
    assert by["best"] == dict.fromkeys(("flagged_share", "sensitivity", "false_positive_rate"), "a")
    assert [(gap["group"], gap["figure"]) for gap in by["worst"]] == [("b", "false_positive_rate")]
    b, katz = by["groups"][1], stats.contingency.relative_risk(120, 200, 260, 1000)
    ratio = b["ratios"]["false_positive_rate"]
    assert ratio["value"] == pytest.approx(60 / 26)
    assert ratio["interval"] == pytest.approx(list(katz.confidence_interval()), rel=0.02)
    assert (b["risk"]["predicted"], b["risk"]["observed"]) == pytest.approx((0.1, 40 / 240))


def test_a_gap_to_a_group_without_errors_is_found_though_it_has_no_ratio():
    by = subgroups_of(a=(0, 500, 9, 10), b=(30, 100, 9, 10))
    assert by["worst"][0]["group"] == "b" and "false_positive_rate" not in by["groups"][1]["ratios"]
    assert subgroups_of(a=(5, 500, 95, 100), b=(0, 9, 0, 1))["worst"] == []


def test_a_gap_in_each_kind_of_error_is_named_with_the_surer_first():
    by = subgroups_of(a=(260, 1000, 50, 100), b=(120, 200, 47, 50))
    said = worst_served({"subgroups": [by], "weighted": False})
    assert said.startswith("The worst-served subgroup is 'b' in 'race': 60% of its other rows")
    assert said.endswith("while for 'a' in 'race' 50% of its rare cases are found, against 94%.")


def test_many_equal_subgroups_seldom_have_a_worst():
    rng, found = np.random.default_rng(0), 0
    for _ in range(25):
        groups = {k: (rng.binomial(90, 0.2), 90, rng.binomial(12, 0.7), 12) for k in "abcdefgh"}
        found += bool(subgroups_of(**groups)["worst"])
    assert found <= 1


def test_dates_are_periods():
    dates = pl.Series("on", np.arange("2024-01-01", "2025-01-01", dtype="M8[D]").astype("M8[ms]"))
    months = Membership.of(dates.scatter(40, None))
    assert (months.names[0], months.names[months.codes[40]]) == ("2024-01", "(missing)")
    assert Membership.of(dates, CALENDAR["quarter"]).names[:2] == ["2024-Q1", "2024-Q2"]
