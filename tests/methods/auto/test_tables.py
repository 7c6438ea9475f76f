"""AutoSVC on raw tables: text, gaps, dates, noise and ties."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import skewsvm
from skewsvm import AutoSVC
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


def fit(X, y, **settings):
    return AutoSVC(random_state=0, n_folds=3, **settings).fit(X, y)


def mixed_rows(count, seed):
    """The risk lies in a category of 30 levels, a gap and the hour; also the true log-odds."""
    rng = np.random.default_rng(seed)
    shop, hour, gap = rng.integers(30, size=count), rng.integers(24, size=count), rng.random(count)
    days = pd.to_timedelta(rng.integers(300, size=count), "D")
    frame = pd.DataFrame(
        {
            "shop": [f"shop{number}" for number in shop],
            "last claim": np.where(gap < 0.75, np.nan, rng.random(count)),
            "when": pd.Timestamp("2020-01-01") + days + pd.to_timedelta(hour, "h"),
        }
    )
    odds = -4.0 + 2.5 * (shop % 5 == 0) + 2.0 * (gap >= 0.75) + 2.5 * (hour < 5)
    return frame, np.where(rng.random(count) < expit(odds), "fraud", "ok"), odds


def test_text_gaps_and_dates_are_learnt_from_and_saved(tmp_path):
    model = fit(*mixed_rows(1200, seed=0)[:2])
    X, y, odds = mixed_rows(3000, seed=1)
    risk = model.predict_proba(X)[:, 0]
    assert roc_auc_score(y == "fraud", risk) > roc_auc_score(y == "fraud", odds) - 0.03
    assert_array_equal(risk > model.probability_threshold_, model.predict(X) == "fraud")
    assert model.feature_names_in_.tolist() == list(X.columns)
    skewsvm.save(model, tmp_path / "model.skew")
    reordered = pl.from_pandas(X[X.columns[::-1]])
    assert_allclose(skewsvm.load(tmp_path / "model.skew").predict_proba(reordered)[:, 0], risk)


def test_a_gap_in_an_array_is_information_and_a_refit_forgets_the_encoder():
    X, y = blobs(160, 40, shift=0.0)
    gapped = np.where((y == 1)[:, None] & [True, False], np.nan, X)
    model = fit(gapped, y)
    assert_array_equal(model.predict(gapped), y)
    assert model.fit(X, y).encoder_ is None


def test_many_classes_learn_from_a_category():
    rng = np.random.default_rng(0)
    level = rng.integers(20, size=900)
    X = pd.DataFrame({"level": [f"v{k}" for k in level], "noise": rng.random(900)})
    y = np.select([level < 2, level < 6], ["a", "b"], "c")
    assert (fit(X[:600], y[:600]).predict(X[600:]) == y[600:]).mean() > 0.98


def with_noise(X, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(X, columns=["a", "b"])
    for name in ("u", "v", "w"):
        frame[name] = [f"{name}{k}" for k in rng.integers(300, size=len(X))]
    words = np.array([a + b + c for a in "bdgkmpst" for b in "aeiou" for c in "lnrxz"])
    return frame.assign(text=[" ".join(row) for row in rng.choice(words, (len(X), 8))])


def test_noise_levels_and_text_invent_no_skill():
    X, y = blobs(900, 100, shift=0.0)
    assert roc_auc_score(y, fit(with_noise(X, 0), y).oof_scores_) < 0.58


def test_noise_levels_and_text_do_not_shift_the_threshold():
    (X, y), (new, actual) = blobs(900, 100, shift=1.5), blobs(2700, 300, shift=1.5, seed=1)
    clean = fit(X, y, goal="recall>=0.8").predict(new)
    noisy = fit(with_noise(X, 0), y, goal="recall>=0.8").predict(with_noise(new, 1))
    assert noisy[actual == 1].mean() > 0.78
    assert noisy.mean() == pytest.approx(clean.mean(), abs=0.03)


def test_equal_rows_stay_on_one_side_of_a_limit():
    rng = np.random.default_rng(0)
    kind, size = rng.integers(3, size=900), rng.integers(2, size=900)
    X = pd.DataFrame({"kind": np.array(["a", "b", "c"])[kind], "size": np.array(["s", "l"])[size]})
    y = rng.random(900) < 0.02 + 0.05 * kind * (1 + size)
    model = fit(X, y, goal="fpr<=0.2")
    assert_array_equal(model.oof_scores_ > 0, model.predict(X))
    assert 0.1 < model.predict(X)[~y].mean() <= 0.2


def test_sentinels_do_not_flatten_a_column_and_far_values_stay_risky():
    (X, y), (new, actual) = blobs(540, 60, shift=1.5), blobs(900, 100, shift=1.5, seed=1)
    X[:3, 0] = 999_999
    assert roc_auc_score(actual, fit(X, y).decision_function(new)) > 0.91  # at best 0.93
    far = [[3.0, 1.5], [30.0, 1.5], [5000.0, 1.5]]
    assert fit(*blobs(540, 60, shift=1.5)).predict(far).all()


def test_rounding_in_the_encoded_rows_moves_no_score():
    """Flags that add up to a constant, and rates of no effect, leave columns of rounding alone."""
    X, y, _ = mixed_rows(600, seed=0)
    rng = np.random.default_rng(0)
    X = X.assign(size=rng.choice(["s", "m", "l"], 600), town=rng.choice(list("abcdefgh"), 600))
    model = fit(X, y)
    rows, form = model.encoder_.transform(X), model._machines[0].form
    nudged = rows + 1e-13 * rng.standard_normal(rows.shape)
    assert_allclose(form.score(nudged), form.score(rows), atol=1e-3)
