"""Periods, figures by period, and intervals for rows that come in bursts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from skewsvm.decision.goals import parse_goal
from skewsvm.evaluation.figures import measure
from skewsvm.evaluation.over_time import over_time
from skewsvm.evaluation.periods import CALENDAR, Clock
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty

DAY, NEW_YEAR = 86_400, pd.Timestamp("2024-01-01").timestamp()
FIGURES = ("sensitivity", "specificity", "precision", "average_precision", "roc_auc")


def scored(rng, days=120, per_day=20, bursts=0.0, ease=lambda day: 1.5):
    """With `bursts`, rare rows come on a few days, and each day is easy or hard by that much."""
    day = np.repeat(np.arange(days), per_day)
    risk = np.where(rng.random(days) < 0.15, 0.5, 0.02)[day] if bursts else 0.1
    y = (rng.random(len(day)) < risk).astype(int)
    luck = bursts * rng.normal(size=(2, days))[:, day]
    scores = rng.normal(size=len(day)) + y * (ease(day) + luck[0]) + luck[1] / 2
    times = NEW_YEAR + DAY * (day + rng.random(len(day)))
    return Answers(2, y, (scores > 0.9).astype(int), scores), Clock(times, True)


def figures_of(answers):
    return measure(answers, parse_goal("gmean"), [0, 1], Uncertainty())


def names(times, is_dated, wanted=6):
    unit = Clock(times, is_dated).unit_for(wanted)
    return unit.name, [unit.label(int(k)) for k in np.unique(unit.number(times))]


@pytest.mark.parametrize(
    ("step", "count", "unit", "first", "last"),
    [
        ("min", 400, "hour", "2024-01-03 00:00", "2024-01-03 06:00"),
        ("h", 150, "day", "2024-01-03", "2024-01-09"),
        ("D", 40, "week", "2024-01-01", "2024-02-05"),
        ("D", 200, "month", "2024-01", "2024-07"),
        ("MS", 5, "month", "2024-02", "2024-06"),
        ("D", 600, "quarter", "2024-Q1", "2025-Q3"),
        ("W", 400, "year", "2024", "2031"),
    ],
)
def test_periods_of_dates_come_from_the_data(step, count, unit, first, last):
    times = np.array([t.timestamp() for t in pd.date_range("2024-01-03", periods=count, freq=step)])
    found, labels = names(times, True)
    assert (found, labels[0], labels[-1]) == (unit, first, last)


def test_dates_before_1970_and_numbered_times_have_periods_too():
    assert names(np.array([-1.0, 0.0]) * DAY * 20, True, 2)[1][0].startswith("19")
    assert names(np.array([1986.0, 1987, 1988]), False)[1] == ["1986", "1987", "1988"]
    assert names(np.arange(1300.0, 1900), False)[1][:2] == ["1300 to 1399", "1400 to 1499"]
    assert names(np.linspace(0, 0.59, 500), False)[1][2] == "0.2 to 0.3"


def test_each_periods_shares_are_those_of_its_rows():
    answers, clock = scored(np.random.default_rng(0))
    found = over_time(answers, clock, CALENDAR["month"])
    frame = pd.DataFrame({"y": answers.actual, "flag": answers.predicted})
    frame["month"] = pd.to_datetime(clock.times, unit="s").strftime("%Y-%m")
    for figure, y in (("sensitivity", 1), ("false_positive_rate", 0)):
        expected = frame[frame.y == y].groupby("month").flag.mean().to_dict()
        assert {p["name"]: p[figure] for p in found["periods"]} == pytest.approx(expected)
    assert (found["first"], found["last"]) == ("2024-01-01", "2024-04-29")


@pytest.mark.parametrize("bursts", [0.0, 0.7])
def test_chance_is_seldom_taken_for_a_swing_even_where_days_differ(bursts):
    rng = np.random.default_rng(0)
    verdicts = [over_time(*scored(rng, bursts=bursts))["verdict"] for _ in range(30)]
    assert verdicts.count("swings") <= 4
    assert bursts or verdicts.count("steady") >= 24


def test_a_real_swing_is_found_and_placed():
    rng = np.random.default_rng(0)
    found = over_time(*scored(rng, per_day=25, ease=lambda day: np.where(day > 90, 0.8, 2.0)))
    recall, alarms = found["swings"]
    assert found["verdict"] == "swings" and recall["low"] == "2024-04"
    assert recall["beyond_chance"] and not alarms["beyond_chance"]


def test_a_slight_difference_on_many_rows_is_real_but_no_swing():
    rng = np.random.default_rng(0)
    found = over_time(*scored(rng, per_day=2000, ease=lambda day: 1.5 + 0.15 * (day > 60)))
    assert found["swings"][0]["beyond_chance"] and found["verdict"] == "steady"


def test_few_rare_rows_or_one_time_leave_it_open():
    answers, clock = scored(np.random.default_rng(0), per_day=2)
    assert over_time(answers, clock)["verdict"] == "unclear"
    alone = over_time(answers, Clock(np.full(240, 1988.0), False))
    assert alone["verdict"] == "unclear" and [p["name"] for p in alone["periods"]] == ["1988"]


@pytest.mark.parametrize("bursts", [0.0, 0.7])
def test_intervals_hold_with_or_without_bursts(bursts):
    rng = np.random.default_rng(0)
    truth = figures_of(scored(rng, days=10_000, bursts=bursts)[0])

    def holds(answers):
        intervals = figures_of(answers)["intervals"]
        return [intervals[k][0] <= truth[k] <= intervals[k][1] for k in FIGURES]

    runs = [scored(rng, bursts=bursts) for _ in range(200)]
    coverage = np.mean([holds(replace(a, blocks=t.blocks())) for a, t in runs], axis=0)
    assert (coverage >= 0.9).all() and (coverage <= 0.99).all(), coverage
    if bursts:  # rows that are taken as independent would not do
        assert np.mean([holds(answers) for answers, _ in runs[:40]]) < 0.8
