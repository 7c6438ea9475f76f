"""Moving the threshold and the base rate of a fitted model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm import InputError, SkewSVMWarning, TableModel, load, save
from skewsvm.decision.capacity import Shortlist
from skewsvm.decision.rule import Decision
from skewsvm.tables.dataset import dataset_from_arrays
from tests.table_model.trained import customers, train

FRAME = customers()
OLD = Path(__file__).parents[1] / "releases" / "0.1.0"


@pytest.fixture(scope="module")
def model():
    return train(FRAME)


def answers(model, rows=FRAME):
    position = model.classes_.tolist().index(model.pos_label_)
    return model.predict(rows) == model.pos_label_, model.predict_proba(rows)[:, position]


def test_a_threshold_at_a_rows_own_probability_leaves_that_row_out(model):
    flags, probabilities = answers(model)
    for threshold in (0, 0.3, 1, *probabilities[::9], *np.nextafter(probabilities[::9], 0)):
        moved = model.adjusted(threshold=threshold)
        assert moved.probability_threshold_ == threshold
        assert (answers(moved)[1] == probabilities).all()
        assert (answers(moved)[0] == (probabilities > threshold)).all()
        assert (answers(moved)[0] == (moved.score_samples(FRAME) > moved.threshold_)).all()
    assert (answers(model)[0] == flags).all()


@given(st.floats(-60, 60), st.floats(1e-9, 50), st.none() | st.floats(0, 1))
def test_flags_and_probabilities_agree_where_many_scores_round_to_one(score, slope, probability):
    decision = Decision(
        "gmean", score, np.array([[-1.0, 0, 1]]), np.array([[-slope, 0, 3 * slope]])
    )
    decision = decision if probability is None else decision.at_probability(probability)
    near = decision.threshold + np.spacing(decision.threshold) * np.arange(-3, 4)
    scores = np.concatenate([near[abs(near) < 1e20], np.linspace(-2000, 2000, 9)])
    above = decision.probabilities(scores) > decision.probability_threshold
    assert (decision.flags(scores) == above).all()


def test_another_base_rate_follows_bayes_rule_and_flags_the_same_rows(model):
    flags, before = answers(model)
    moved = model.adjusted(prevalence=0.01)
    rare, common = before * 0.01 / (20 / 120), (1 - before) * 0.99 / (100 / 120)
    np.testing.assert_allclose(answers(moved)[1], rare / (rare + common), rtol=1e-9)
    assert (answers(moved)[0] == flags).all()
    assert (flags == (answers(moved)[1] > moved.probability_threshold_)).all()
    assert (moved.prevalence_, model.prevalence_) == (0.01, pytest.approx(1 / 6))
    np.testing.assert_allclose(answers(moved.adjusted(prevalence=1 / 6))[1], before, rtol=1e-9)


def test_a_threshold_is_read_on_the_new_base_rates_scale(model):
    flags, probabilities = answers(model.adjusted(prevalence=0.01, threshold=0.2))
    assert (flags == (probabilities > 0.2)).all()
    assert 0 < flags.sum() < answers(model.adjusted(threshold=0.2))[0].sum()


def test_the_base_rate_counts_weights():
    weight = np.where(FRAME["outcome"] == "ok", 9.8, 1.0)
    dataset = dataset_from_arrays(FRAME[:, :-1], FRAME["outcome"], sample_weight=weight)
    assert train(dataset).prevalence_ == pytest.approx(0.02)


@pytest.mark.parametrize("top", [0, 1, 7, 120, 500])
def test_top_flags_the_highest_rows(model, top):
    flags, _ = answers(model.adjusted(top=top, among=FRAME))
    assert set(np.flatnonzero(flags)) == set(np.argsort(-model.score_samples(FRAME))[:top])


def test_a_threshold_cannot_split_a_tie(model):
    thrice = pd.concat([FRAME.to_pandas()] * 3)
    with pytest.warns(SkewSVMWarning, match="3 rows tie for the last 2 places"):
        moved = model.adjusted(top=8, among=thrice)
    assert answers(moved, thrice)[0].sum() == 6


@given(st.lists(st.lists(st.integers(0, 4), max_size=6), min_size=1), st.integers(0, 12))
def test_a_shortlist_is_the_same_in_any_batches(batches, places):
    shortlist, scores = Shortlist(places), np.concatenate([*batches, [2.0]])
    for batch in (*batches, [2.0]):
        shortlist.add(np.array(batch, float))
    assert (scores > shortlist.threshold).sum() + shortlist.contested == min(places, len(scores))
    if shortlist.contested:
        assert shortlist.describe_tie().startswith(f"{(scores == shortlist.threshold).sum()} rows")


def test_the_change_is_saved(model, tmp_path):
    moved = model.adjusted(prevalence=0.05, threshold=0.1)
    save(moved, tmp_path / "m.skew")
    loaded = load(tmp_path / "m.skew")
    assert (loaded.probability_threshold_, loaded.prevalence_) == (0.1, 0.05)
    np.testing.assert_array_equal(answers(loaded), answers(moved))


def test_check_does_not_take_a_moved_threshold_for_a_change_in_the_rows():
    model = TableModel("dec", params={"C": 1.0, "gamma": 0.1}).fit(FRAME[:, 1:-1], FRAME["outcome"])
    assert model.profile_.flagged < 0.4
    assert model.adjusted(threshold=0).check(FRAME).empty


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
def test_a_model_file_of_the_first_release_can_be_moved():
    old, rows = load(OLD / "models" / "table-dec-2.skew"), pd.read_csv(OLD / "mixed.csv")
    assert old.prevalence_ == old.class_counts["fraud"] / sum(old.class_counts.values())
    flags, probabilities = answers(old.adjusted(prevalence=0.5, threshold=0.4), rows)
    assert (flags == (probabilities > 0.4)).all() and (probabilities > answers(old, rows)[1]).all()
    with pytest.raises(InputError, match="this model of 3 classes has none"):
        load(OLD / "models" / "table-plain-3.skew").adjusted(threshold=0.4)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"threshold": 20}, "threshold=20 must be a probability"),
        ({"threshold": float("nan")}, "must be a probability"),
        ({"threshold": "0.2"}, "must be a probability"),
        ({"prevalence": 1}, "above 0 and below 1"),
        ({"top": 0.05, "among": FRAME}, "whole number"),
        ({"top": 3}, "go together"),
        ({"top": 3, "among": FRAME[:0]}, "no rows to rank"),
        ({"top": 3, "threshold": 0.1}, "not both"),
    ],
)
def test_a_bad_request_is_refused(model, asked, message):
    with pytest.raises(InputError, match=message):
        model.adjusted(**asked)
