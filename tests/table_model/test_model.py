"""TableModel takes raw rows and agrees with its parts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skewsvm import InputError, SkewSVMWarning
from tests.table_model.trained import customers, train

FRAME = customers()
X = FRAME.drop("outcome")


@pytest.mark.parametrize("rare", ["fraud", "warning"])
def test_scores_probabilities_and_labels_agree_wherever_the_positive_sorts(rare):
    model = train(FRAME.with_columns(pl.col("outcome").replace("fraud", rare)))
    scores, flagged = model.score_samples(X), model.predict(X) == rare
    assert np.array_equal(scores, train(FRAME).score_samples(X))
    assert 0 < flagged.sum() < 60
    assert np.array_equal(flagged, scores > model.threshold_)
    assert np.array_equal(model.predict(X), model.classes_[(model.decision_function(X) > 0) * 1])
    probability = model.predict_proba(X)[:, model.classes_.tolist().index(rare)]
    assert np.array_equal(flagged, probability > model.decision.probability_threshold)


def test_many_classes_follow_the_sorted_labels_whatever_their_codes():
    frame = FRAME.with_columns(outcome=np.array(["z", "a", "m"])[np.digitize(X["amount"], [0, 1])])
    model = train(frame)
    assert model.labels != tuple(model.classes_)
    assert (model.predict(X) == frame["outcome"].to_numpy()).mean() > 0.85
    for values in (model.decision_function(X), model.predict_proba(X)):
        assert (model.classes_[values.argmax(axis=1)] == model.predict(X)).mean() > 0.9


def test_frames_arrays_and_lists_give_the_same_scores():
    model = train(FRAME)
    shuffled = pd.DataFrame(FRAME.to_dict(as_series=False)).iloc[:, ::-1].rename(columns=str.upper)
    for rows in (shuffled, X.rows(), np.array(X.drop("id").rows(), dtype=object)):
        assert np.array_equal(model.score_samples(rows), model.score_samples(X))
    assert model.predict(X[:0]).shape == (0,)


def test_a_missing_cell_scores_as_a_middling_one_and_an_unseen_level_works():
    model = train(FRAME)
    row = X[:1].with_columns(amount=None)
    filled = row.with_columns(amount=FRAME["amount"].median())
    assert model.score_samples(row) == pytest.approx(model.score_samples(filled), abs=0.02)
    with pytest.warns(SkewSVMWarning, match="'town' has levels not seen.*'Oslo'"):
        assert np.isfinite(model.score_samples(row.with_columns(town=pl.lit("Oslo"))))


def test_missing_columns_are_named():
    with pytest.raises(InputError, match="lacks 2 columns that the model needs: 'amount', 'town'"):
        train(FRAME).predict(X.drop("amount", "town"))


def test_synthetic_rows_hold_valid_levels():
    model = train(FRAME, "smote")
    centres = model.estimator._machines[0].form.centres
    towns = np.array(model.encoder_.source_columns_) == "town"
    synthetic = centres.vectors[centres.sample_indices < 0][:, towns]
    assert len(synthetic) > 0
    assert np.allclose(np.sort(synthetic) / 2**0.5, np.tile([0, 0, 1], (len(synthetic), 1)))


def test_a_needed_column_that_comes_twice_is_refused():
    model, frame = train(FRAME), pd.DataFrame(X.to_dict(as_series=False))
    with pytest.raises(InputError, match="two columns named 'amount'"):
        model.predict(pd.concat([frame[["amount"]] * 2, frame], axis=1))
    assert (model.predict(pd.concat([frame[["id"]], frame], axis=1)) == model.predict(X)).all()
