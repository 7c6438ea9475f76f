"""What is reported is what the saved model does on new rows."""

import numpy as np
import polars as pl
import pytest

from skewsvm import InputError, TableModel, compare
from tests.data import blobs

SPACE = {"C": [1.0], "gamma": [0.3]}


def quick(X, y, **options):
    given = {"methods": ["dec"], "spaces": {"dec": SPACE}, "references": False, "folds": 3}
    return compare(X, y, **{**given, "inner_folds": 3, "progress": False, **options})


def six_distinct_rows(rows, seed):
    rng = np.random.default_rng(seed)
    cell = rng.choice(6, rows, p=[0.05, 0.1, 0.15, 0.2, 0.2, 0.3])
    y = rng.random(rows) < np.array([0.5, 0.3, 0.1, 0.05, 0.03, 0.02])[cell]
    columns = {"plan": np.array(["a", "b"])[cell % 2], "zone": np.array(["x", "y", "z"])[cell // 2]}
    return pl.DataFrame(columns), y


@pytest.mark.parametrize("seed", range(3))
def test_tied_scores_stay_on_one_side_of_the_threshold(seed):
    X, y = six_distinct_rows(900, seed)
    result = quick(X, y, goal="fpr<=0.05")
    for model in (result.model, TableModel("dec", "fpr<=0.05", space=SPACE).fit(X, y)):
        assert model.predict(X)[~y].mean() <= 0.05
    selected, probabilities = result.results["selected"], result.model.predict_proba(X)[:, 1]
    assert selected["goal_met"] and 3 <= len(selected["thresholds"]) <= 8
    for point in selected["thresholds"]:
        low, high = point["false_positive_rate_interval"]
        assert low - 0.01 <= (probabilities[~y] > point["probability"]).mean() <= high + 0.01


def test_the_saved_threshold_flags_what_the_folds_did():
    new, gaps = blobs(4000, 0, seed=99)[0], []
    for seed in range(6):
        X, y = blobs(485, 15, seed=seed)
        result = quick(X, y)
        alone = TableModel("dec", space=SPACE, inner_folds=3).fit(X, y)
        alarms = [model.predict(new).mean() for model in (result.model, alone)]
        gaps.append(abs(np.array(alarms) - (1 - result.results["selected"]["specificity"])))
    compared, fitted_alone = np.mean(gaps, axis=0)
    assert compared < min(0.03, fitted_alone)


def test_a_few_perfectly_separated_rows_are_a_signal():
    results = quick(*blobs(593, 7, shift=9)).results
    assert not results["verdicts"]["no_signal"] and results["selected"]["gmean"] > 0.9


def test_three_months_give_two_folds_and_the_true_reason():
    X, y = blobs(270, 30)
    evaluation = quick(X, y, times=np.arange(300) % 3, folds=5).results["evaluation"]
    assert evaluation["folds"] == 2
    assert evaluation["notes"][0].startswith("The rows have 3 distinct times, which allow only 2")


def test_repeats_average_the_figures_and_leave_the_intervals_as_wide():
    X, y = blobs(360, 40)
    once, repeated = (quick(X, y, repeats=count) for count in (1, 3))
    selected, held = repeated.results["selected"], repeated.held_out
    assert (selected["rows"], selected["positives"]) == (400, 40)
    assert selected["sensitivity"] == pytest.approx(held["label"][held["actual"] == 1].mean())
    for name in ("sensitivity", "roc_auc"):
        width = np.ptp(once.results["selected"]["intervals"][name])
        assert np.ptp(selected["intervals"][name]) == pytest.approx(width, rel=0.25)
    assert "averaged over 3 different splits" in repeated.to_html()


def test_weights_reach_the_figures_and_widen_the_intervals():
    X, y = blobs(360, 40)
    weights = np.random.default_rng(0).lognormal(0, 1.2, 400)
    result = quick(X, y, sample_weight=weights)
    selected, found = result.results["selected"], result.held_out["label"][360:]
    assert selected["sensitivity"] == pytest.approx(np.average(found, weights=weights[360:]))
    kish = weights[360:].sum() ** 2 / (weights[360:] ** 2).sum()
    assert selected["effective_rows"][1] == pytest.approx(kish, abs=0.05)
    plain = quick(X, y).results["selected"]["intervals"]["roc_auc"]
    assert np.ptp(selected["intervals"]["roc_auc"]) > np.ptp(plain)
    assert repr(result).startswith("By weight") and "Sums of weights" in result.to_html()


def test_validation_rows_are_scored_by_the_saved_model_and_change_nothing():
    (X, y), (new, truth) = six_distinct_rows(400, 0), six_distinct_rows(300, 1)
    result = quick(X, y, by="plan", validation=(new, truth))
    outside, flagged = result.results["validation"], result.model.predict(new)
    assert outside["sensitivity"] == pytest.approx(flagged[truth].mean())
    shares = {group["name"]: group["flagged_share"] for group in outside["by"]["groups"]}
    assert shares == pytest.approx({p: flagged[new["plan"] == p].mean() for p in "ab"})
    assert result.results["selected"] == quick(X, y, by="plan").results["selected"]


def test_validation_rows_are_checked_before_any_work(tmp_path):
    X, y = six_distinct_rows(100, 0)
    for validation, words in (
        (X, r"must be \(X, y\)"),
        ((X.drop("zone"), y), "'zone'"),
        ((X, y[1:]), "100 rows, but y has 99"),
        ((X, np.where(y, "bad", "good")), "differ from the model's"),
    ):
        with pytest.raises(InputError, match=words):
            quick(X, y, validation=validation, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
