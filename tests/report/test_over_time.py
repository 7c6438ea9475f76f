"""What a timed comparison says of time."""

import numpy as np
import pandas as pd
import pytest

from skewsvm.evaluation.over_time import over_time
from skewsvm.evaluation.periods import Clock
from skewsvm.metrics.answers import Answers
from skewsvm.report.answer import make_answer
from skewsvm.report.over_time import holding_up


def views(result):
    texts = (repr(result), result.to_html(), result._repr_html_())
    return [" ".join(text.split()).replace("&#39;", "'") for text in texts]


def test_the_column_the_dates_the_gap_and_the_swing_are_told(timed, fading):
    tested = fading[0]["paid_at"][timed.held_out["row"]]
    rare = timed.held_out[timed.held_out["actual"]]
    months = fading[0]["paid_at"][rare["row"]].dt.strftime("%Y-%m").to_numpy()
    recall = rare["label"].groupby(months).mean().to_dict()
    time = timed.results["time"]
    assert {p["name"]: p["sensitivity"] for p in time["periods"]} == pytest.approx(recall)
    assert time["verdict"] == "swings" and time["swings"][0]["low"] >= "2024-11"
    dates = (
        f"'paid_at', the rows tested are from {tested.min():%Y-%m-%d} to {tested.max():%Y-%m-%d}"
    )
    for text in views(timed):
        assert dates in text and "A gap of 7 days, the label delay" in text
        assert "do not hold steady" in text and "rare cases found falls from" in text


def test_the_rare_cases_tested_and_those_in_the_data_are_told_apart_at_once(timed, fading):
    tested, subject = timed.held_out["actual"].sum(), make_answer(timed.results).subject
    assert tested < fading[1].sum() and f"{fading[1].sum()} of 3,000 rows" in subject
    assert f"only for training, so {tested} rare cases in {len(timed.held_out):,} rows" in subject


def test_on_unchanging_rows_only_the_folds_thresholds_can_move(quick_compare):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.15
    X, times = rng.normal(2 * y)[:, None], np.arange(3000) // 3
    moving = quick_compare(X, y, ["dec"], times=times)
    assert "but the threshold, which each fold placed anew" in holding_up(moving.results)
    result = quick_compare(X, y, ["dec"], times=times, threshold="native")
    assert "The figures hold up over the" in holding_up(result.results)
    assert result.results["time"]["periods"][-1]["name"] == "900 to 999"
    assert result.results["time"]["gap"] is None


def test_a_precision_that_follows_the_base_rate_is_mentioned(timed):
    rows = np.arange(8000)
    y = np.where(rows < 4000, rows % 2 == 0, rows % 10 == 0).astype(int)
    flagged = y ^ (rows // 10 % 5 == 0)  # a fifth of each class is wrong throughout
    time = over_time(Answers(2, y, flagged, 1.0 * flagged), Clock(1.0 * rows, False))
    sentence = holding_up({**timed.results, "time": time})
    assert "hold up" in sentence and "flags that are right moves between 31% and 80%" in sentence


def test_of_many_classes_the_rarest_is_followed(quick_compare):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.7, 0.2, 0.1])
    X = pd.DataFrame({"x": rng.normal(2 * y), "year": 2001 + np.arange(900) // 150})
    result = quick_compare(X, np.array(["a", "b", "c"])[y], ["dec"], times="year")
    assert all("for class 'c'" in text for text in views(result))
    periods = result.results["time"]["periods"]
    assert sum(p["positives"] for p in periods) == (result.held_out["actual"] == "c").sum()


def test_a_comparison_without_times_says_nothing_of_them(binary):
    assert binary.results["time"] is None and "Over time" not in binary.to_html()
