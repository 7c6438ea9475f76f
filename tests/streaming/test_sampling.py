"""The kept rows stand for the whole table, and the counts are those of all its rows."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import skewsvm
from skewsvm import InputError, TableEncoder, TableModel
from skewsvm.errors import TooLarge
from skewsvm.model_selection.fitting import fit
from skewsvm.streaming import chances
from skewsvm.streaming.sources import Loader
from skewsvm.tables import limits
from skewsvm.tables.dataset import dataset_from_arrays
from tests.streaming.tables import KEPT, from_frame, sales

SALES = sales()


@pytest.fixture(scope="module")
def model():
    return TableModel("logistic", max_rows=KEPT, inner_folds=3).fit(SALES, "rare")


def test_every_rare_row_is_kept_and_the_others_by_how_hard_they_are():
    data, rare = from_frame(SALES), SALES["rare"].to_numpy() == 1
    assert_array_equal(data.rows[data.labels == 1], np.flatnonzero(rare))
    assert_array_equal(data.features["size"], SALES["size"][data.rows])
    assert_allclose(data.weights[data.labels == 1], 1)
    assert abs(len(data.rows) - KEPT) < 0.15 * KEPT
    is_kept, size = (
        np.isin(np.arange(len(SALES)), data.rows)[~rare],
        SALES["size"].to_numpy()[~rare],
    )
    assert is_kept[size > 1.5].mean() > 2 * is_kept[size < 0].mean()


@pytest.mark.parametrize("scored", [10**6, 4_000], ids=["all scored", "some scored"])
def test_weighted_sums_estimate_those_of_all_rows_without_bias(scored, monkeypatch):
    monkeypatch.setattr(chances, "_SCORED_ROWS", scored)
    means = []
    for seed in range(6):
        data = from_frame(SALES, seed)
        assert_allclose(np.bincount(data.labels, data.weights), np.bincount(SALES["rare"]))
        means.append(np.average(data.features["size"], weights=data.weights))
        assert data.features["size"].mean() > 0.2
    assert abs(np.mean(means) - SALES["size"].mean()) < 0.03


def test_classes_past_their_quotas_are_thinned_and_keep_their_order():
    labels = np.random.default_rng(0).choice(list("abcd"), len(SALES), p=[0.3, 0.01, 0.39, 0.3])
    data = from_frame(SALES.with_columns(rare=labels))
    names, counts = np.unique(labels, return_counts=True)
    assert data.class_counts == dict(zip(names, counts, strict=True))
    assert (data.classes[0], data.classes[-1]) == ("c", "b")
    assert (data.labels == "b").sum() == counts[1]
    assert_allclose([data.weights[data.labels == name].sum() for name in names], counts)


def test_one_class_of_very_many_is_set_against_the_rest():
    labels = np.where(SALES["rare"], "bad", np.arange(len(SALES)) % 500)
    frame = SALES.with_columns(rare=labels)
    data = from_frame(frame, positive="bad", drop_classes=["7"])
    rest = ((labels != "bad") & (labels != "7")).sum()
    assert data.class_counts == {"bad": SALES["rare"].sum(), "not bad": rest}
    assert data.target.dropped == ("7",)
    with pytest.raises(TooLarge, match="more than 100 distinct values"):
        from_frame(frame)


def test_the_users_weights_count_and_a_heavy_row_is_kept():
    weight = np.where(np.arange(len(SALES)) % 1000 == 1, 500.0, np.arange(len(SALES)) % 4)
    data = from_frame(SALES.with_columns(w=weight), sample_weight="w")
    assert_allclose(np.bincount(data.labels, data.weights), np.bincount(SALES["rare"], weight))
    assert set(np.flatnonzero(weight == 500)) <= set(data.rows) and weight[data.rows].min() > 0
    assert "Left out 5,000 rows" in data.notes[1]


@pytest.mark.parametrize("role", [None, "groups", "times"])
def test_the_label_of_a_testable_row_never_changes_the_first_model(role, monkeypatch):
    learnt = []

    class Spy(chances.FirstModel):
        def __init__(self, pilot, rows, *rest):
            learnt.extend(pilot.rows[rows])
            super().__init__(pilot, rows, *rest)

    monkeypatch.setattr(chances, "FirstModel", Spy)
    unit = np.random.default_rng(0).integers(400, size=len(SALES))
    data = from_frame(SALES.with_columns(unit=unit), **({role: "unit"} if role else {}))
    tested = data.rows[data.is_testable]
    assert len(learnt) > 50 and len(tested) > 0.8 * len(data.rows)
    assert not set(learnt) & set(tested)
    if role == "groups":
        assert not set(unit[learnt]) & set(unit[tested])
    if role == "times":
        assert unit[learnt].max() < unit[tested].min()


def test_a_comparison_gives_the_figures_of_all_rows(tmp_path):
    frame = sales(40_000)
    options = {"methods": ["logistic"], "references": False, "folds": 3, "inner_folds": 2}
    result = skewsvm.compare(frame, "rare", max_rows=4_000, out=tmp_path, progress=False, **options)
    data, held = result.results["data"], pl.read_csv(tmp_path / "held_out.csv")
    assert (data["rows"], data["positives"]) == (40_000, frame["rare"].sum())
    assert_array_equal(held["actual"], frame["rare"][held["row"]])
    kept = Loader(4_000).from_python(frame, "rare")
    assert set(held["row"]) == set(kept.rows[kept.is_testable]) != set(kept.rows)
    scores, figures = result.model.score_samples(frame), result.to_frame().loc["logistic"]
    expected = average_precision_score(frame["rare"], scores)
    assert figures["average_precision"] == pytest.approx(expected, rel=0.15)
    assert average_precision_score(
        held["actual"], held["probability"], sample_weight=held["weight"]
    ) == pytest.approx(expected, rel=0.15)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"Read 40,000 rows and kept {data['kept_rows']:,}" in page


def test_a_capacity_is_not_measured_on_a_sample():
    with pytest.raises(InputError, match="ranks every row of a period"):
        skewsvm.compare(SALES, "rare", max_rows=KEPT, top=5, progress=False)


def test_probabilities_and_the_threshold_are_those_of_all_rows(model):
    later = sales(seed=1)
    assert model.prevalence_ == pytest.approx(SALES["rare"].mean())
    assert model.predict_proba(later)[:, 1].mean() == pytest.approx(SALES["rare"].mean(), rel=0.1)
    top = TableModel("logistic", "top=5%", max_rows=KEPT, inner_folds=3).fit(SALES, "rare")
    assert top.predict(later).mean() == pytest.approx(0.05, abs=0.008)
    assert model.check(later).empty


def test_the_profile_counts_every_row(model):
    profile = model.profile_
    assert profile.gaps["age"] / profile.rows == pytest.approx(SALES["age"].is_null().mean())
    assert_array_equal(profile.numbers.summaries[0, [0, -1]], SALES["size"].sort()[[0, -1]])
    shares = dict(SALES["shop"].str.replace(" ", "").value_counts(normalize=True).rows())
    (shops,) = profile.categories
    assert_allclose(shops.counts / profile.rows, [shares[level] for level in shops.levels])
    assert {c.name: c.missing for c in model.columns_}["age"] == SALES["age"].null_count()


def test_later_rows_get_the_rates_of_all_rows_and_a_fold_only_its_own():
    rng = np.random.default_rng(0)
    level, effect = rng.integers(200, size=40_000), rng.normal(size=200)
    frame = pl.DataFrame({"level": [f"v{k}" for k in level]})
    y = 1 * (rng.random(len(level)) < expit(effect[level] - 2))
    levels = pl.DataFrame({"level": [f"v{k}" for k in range(200)]})

    def rates(samples):
        return fit(TableEncoder(warn_drift=False), samples).transform(levels)[:, 0]

    kept = from_frame(frame.with_columns(rare=y)).samples
    whole = rates(dataset_from_arrays(frame, y).samples)
    assert_allclose(rates(kept), whole, atol=1e-9)
    assert np.corrcoef(rates(kept.take(np.arange(len(kept)))), whole)[0, 1] < 0.9
    assert roc_auc_score(effect > 0, whole) > 0.95


def test_a_column_that_numbers_the_rows_is_left_out_of_a_sample_too():
    data = from_frame(SALES.sort("rare").with_row_index("n"))
    assert data.in_role("identifier") == ["n"]


def test_a_short_table_is_whole():
    data = from_frame(SALES[:KEPT])
    assert len(data.rows) == KEPT and data.weights is None and data.census is None


@pytest.mark.parametrize("rows", [10, 2.5, "many", 10**9])
def test_a_bad_max_rows_is_refused(rows):
    with pytest.raises(InputError, match="from 1,000 to 10,000,000"):
        Loader(rows)


def test_a_stream_past_the_limit_is_refused_before_any_pass(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STREAMED_ROWS", 10_000)
    with pytest.raises(TooLarge, match="limit of 10,000 rows"):
        Loader(KEPT, watch=None).from_python(SALES, "rare")
