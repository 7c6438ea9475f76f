"""A streamed log gives its kept rows the history that the whole log gives them in memory."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import skewsvm
from skewsvm import TableModel, load, save
from skewsvm.history import training
from skewsvm.history.training import with_history
from skewsvm.streaming import ordering
from tests.streaming.tables import KEPT, as_folder, events, from_files, from_frame

LOG = events()
ROLES = {"times": "time", "entities": "card", "label_delay": 20}
ORDERS = {
    "in time": LOG,
    "by card": LOG.sort("card"),
    "one row late": pl.concat([LOG[1:], LOG[:1]]),
}


@pytest.mark.parametrize("log", ORDERS.values(), ids=ORDERS)
def test_kept_rows_have_the_history_of_the_whole_log(log, tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "_RUN_CELLS", 10_000)
    folder = as_folder(log, tmp_path / "log")
    data = with_history(from_files(folder, time="time", entity="card", label_delay=20), seed=0)
    names = data.history.names
    assert any("rate" in name for name in names) and len(data.rows) < 1.2 * KEPT
    assert_array_equal(data.features["amount"], log["amount"][data.rows])
    assert_array_equal(data.features[names], data.history.transform(log)[data.rows])


def test_the_model_goes_on_from_the_end_of_the_stream(tmp_path):
    log = LOG.with_columns(pl.when(~pl.col("time").is_between(2_990, 2_999)).then("rare"))
    past, later = log.filter(pl.col("time") < 3_000), log.filter(pl.col("time") >= 3_000)
    options = {"time": "time", "entities": ["card"], "label_delay": 20, "inner_folds": 2}
    save(TableModel("logistic", max_rows=KEPT, **options).fit(past, "rare"), tmp_path / "m.skew")
    model, whole = load(tmp_path / "m.skew"), TableModel("logistic", **options).fit(past, "rare")
    assert_allclose(model.score_samples(later), model.score_samples(log)[len(past) :])
    known = later["rare"].is_not_null().to_numpy()
    streamed, held = (
        average_precision_score(later["rare"].drop_nulls(), own.score_samples(later)[known])
        for own in (model, whole)
    )
    assert streamed > max(held - 0.02, 3 * later["rare"].mean())
    waiting = past.filter(pl.col("time") >= 2_990)[0].drop("rare")
    model.observe(waiting, [1])
    with pytest.raises(skewsvm.InputError, match="already holds"):
        model.observe(past[-1].drop("rare"))


def test_each_fold_chooses_its_columns_on_its_own_training_rows(monkeypatch):
    data, latest, choose = from_frame(LOG, tested=True, **ROLES), [], training.useful_in

    def spy(dataset, rows, *rest):
        latest.append(dataset.times[rows].max())
        return choose(dataset, rows, *rest)

    monkeypatch.setattr(training, "useful_in", spy)
    fold = with_history(data, 0, np.flatnonzero(data.times < 2_000))
    assert latest == [data.times[data.times < 2_000].max()] and fold.history.names
    expected = fold.history.transform(LOG)[data.rows]
    assert_allclose(fold.features[fold.history.names], expected, rtol=1e-6)
