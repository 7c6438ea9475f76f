"""Lazy frames, a target given by its name, and a model file that stops growing."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skewsvm import AutoSVC, TableModel, load, save
from skewsvm.errors import InputError, TooLarge
from skewsvm.methods.auto import classifier
from skewsvm.tables import limits
from tests.data import blobs
from tests.table_model.trained import customers

FRAME = customers()
PANDAS = pd.DataFrame(FRAME.to_dict(as_series=False))


def as_dask(frame):
    return pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)


FORMS = {
    "polars": lambda: FRAME,
    "lazy": FRAME.lazy,
    "pandas": lambda: PANDAS,
    "dask": lambda: as_dask(PANDAS),
}


def fit(*arguments):
    return TableModel("dec", params={"C": 1, "gamma": 0.5}, inner_folds=2).fit(*arguments)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_y_may_name_a_column_of_any_frame(form):
    model, expected = fit(form(), "outcome"), fit(FRAME.drop("outcome"), FRAME["outcome"])
    assert model.target_.name == "outcome" and model.n_features_in_ == 4
    assert_array_equal(model.predict_proba(form()), expected.predict_proba(FRAME))


def test_labels_and_weights_may_be_dask_series():
    frames = as_dask(PANDAS), PANDAS
    lazy, held = (fit(f.drop(columns="outcome"), f["outcome"], f["age"].abs()) for f in frames)
    assert_array_equal(lazy.predict_proba(FRAME), held.predict_proba(FRAME))


def test_a_target_that_is_no_column_is_refused():
    with pytest.raises(InputError, match="y is 'label', but X has no such column: 'id', 'amount'"):
        fit(FRAME.lazy(), "label")


@pytest.mark.parametrize("form", ["lazy", "dask"])
def test_with_labels_beside_it_a_lazy_frame_is_counted_before_it_is_held(form, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    failing = FRAME.lazy().with_columns(pl.col("town").cast(pl.Int64))
    with pytest.raises(TooLarge, match="100 rows"):
        fit(failing if form == "lazy" else as_dask(PANDAS), FRAME["outcome"])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "make", [lambda: AutoSVC(random_state=0), TableModel], ids=["auto", "table"]
)
def test_many_rows_leave_a_sample_of_their_scores(make, classes, monkeypatch, tmp_path):
    X, y = blobs(170, 30, shift=2.0)
    y = np.where(np.arange(200) < 40 * (classes - 2), 2, y)
    whole = make().fit(X, y)
    monkeypatch.setattr(classifier, "_MOST_OOF_ROWS", 199)
    monkeypatch.setattr(classifier, "_OOF_SAMPLE_ROWS", 60)
    save(make().fit(X, y), tmp_path / "m.skew")
    sampled = load(tmp_path / "m.skew")
    assert_array_equal(sampled.predict_proba(X), whole.predict_proba(X))
    whole, sampled = (getattr(model, "estimator_", model) for model in (whole, sampled))
    assert whole.oof_indices_ is None and len(whole.oof_scores_) == 200
    assert len(set(sampled.oof_indices_)) == 60 and (y[sampled.oof_indices_] == 1).sum() >= 15
    assert_array_equal(sampled.oof_scores_, whole.oof_scores_[sampled.oof_indices_])
