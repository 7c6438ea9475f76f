"""Outliers, gaps, dates and free text: how they are told, read and scaled."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata, zscore
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from skewsvm import TableEncoder, make
from skewsvm.tables.cells.dates import parse_dates
from skewsvm.tables.factors import DatePart
from skewsvm.tables.words import terms_of, words_of
from tests.tables.tables import noise_text


def readings(seed, rows=600):
    """`a` is two standard deviations higher in the rare tenth."""
    rng = np.random.default_rng(seed)
    y = (np.arange(rows) % 10 == 0).astype(int)
    return pd.DataFrame({"a": rng.normal(100 + 30 * y, 15), "b": rng.normal(size=rows)}), y


def model(name):
    seed = {} if name == "dec" else {"random_state": 0}
    return make_pipeline(TableEncoder(), make(name, gamma=0.125, **seed))


def test_a_clean_column_is_half_rank_and_half_z_score():
    values = np.random.default_rng(0).uniform(size=30) ** 2
    expected = zscore(zscore(values) + zscore(rankdata(values)))
    assert_allclose(TableEncoder().fit_transform(values[:, None])[:, 0], expected)


@pytest.mark.parametrize("unit", [1e-300, 1e-3, 1e300])
def test_the_unit_does_not_matter(unit):
    X = np.random.default_rng(0).lognormal(size=(200, 2)) - [0, 3]
    assert_allclose(
        TableEncoder().fit_transform(X * unit), TableEncoder().fit_transform(X), atol=1e-9
    )


@pytest.mark.parametrize("name", ["dec", "smote", "oversample"])
@pytest.mark.parametrize("fault", ["three sentinels", "many sentinels", "heavy tail"])
def test_the_signal_survives_outliers(name, fault):
    (X, y), (later, truth) = readings(0), readings(1)
    if fault == "heavy tail":
        X["a"], later["a"] = np.exp((X["a"] - 50) / 6), np.exp((later["a"] - 50) / 6)
    else:
        X.loc[slice(1, 3) if fault == "three sentinels" else X.index % 9 == 1, "a"] = 999_999
    scaled = TableEncoder().fit(X).transform(later)[:, 0]
    assert np.subtract(*np.percentile(scaled, [75, 25])) > 0.7
    assert roc_auc_score(truth, model(name).fit(X, y).decision_function(later)) > 0.88


def test_the_largest_and_smallest_floats_keep_their_order():
    X = np.array([[-1.7e308, 0], [0, 5e-324], [1, 1e-323], [1.7e308, 1]])
    encoded = TableEncoder().fit_transform(X)
    assert (np.diff(encoded[:, 0]) > 0).all()
    assert encoded[0, 1] < encoded[3, 1] < np.inf


def test_a_note_names_the_cells_that_lie_far_out():
    X, _ = readings(0)
    assert TableEncoder().fit(X).notes_ == ()
    X.loc[[4, 9], "a"] = 999_999
    (note,) = TableEncoder().fit(X).notes_
    assert "'a' has 2 cells far from the rest: 999999 on row 4, 999999 on row 9" in note


@pytest.mark.parametrize("name", ["dec", "smote", "undersample"])
def test_going_further_in_a_risky_direction_never_looks_safe(name):
    X, y = readings(0)
    later = pd.DataFrame({"a": [X["a"].max(), 400, 5000, 1e300], "b": 0.0})
    scores = model(name).fit(X, y).decision_function(later)
    assert scores[0] > 0
    assert_allclose(scores, scores[0])


def test_a_gap_is_told_from_the_median():
    rng = np.random.default_rng(0)
    never = rng.random(800) < 0.77
    X = pd.DataFrame({"days": np.where(never, np.nan, rng.uniform(1, 99, 800))})
    fitted = model("dec").fit(X, rng.random(800) < np.where(never, 0.02, 0.4))
    later = pd.DataFrame({"days": [np.nan, X["days"].median()]})
    assert fitted.predict(later).tolist() == [False, True]


def test_the_parts_of_a_date_are_the_calendars():
    seconds = np.random.default_rng(0).uniform(-3e9, 5e9, 500)
    dates = pd.to_datetime(seconds, unit="s")
    parts = {"hour": dates.hour, "weekday": dates.day_of_week, "day": dates.day - 1}
    for part, expected in {**parts, "month": dates.month - 1}.items():
        factor = DatePart("t", part)
        codes = factor.codes({"t": np.r_[seconds, np.nan]})
        assert_array_equal(codes, [*expected, factor.size - 1])


def test_a_date_is_never_a_trend():
    dates = pd.date_range("2001", periods=1500, freq="19h")
    y = np.random.default_rng(0).random(1500) < np.linspace(0, 0.3, 1500) + 0.4 * (
        dates.day_of_week > 4
    )
    encoder = TableEncoder().fit(pd.DataFrame({"t": dates}), y)
    now, later = (pd.DataFrame({"t": dates + pd.DateOffset(years=years)}) for years in (0, 28))
    assert_array_equal(encoder.transform(later), encoder.transform(now))
    assert "its weekday" in encoder.describe()["use"][0]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%d %b %Y", "%Y%m%d"])
def test_a_later_date_is_read_in_the_training_format(form):
    dates = pd.date_range("2024", periods=400)
    encoder = TableEncoder().fit(pd.DataFrame({"t": dates.strftime(form)}))
    typed = pd.DataFrame({"t": pd.to_datetime(["2025-02-03"])})
    expected = TableEncoder().fit(pd.DataFrame({"t": dates})).transform(typed)
    for cells in (typed["t"].dt.strftime(form), typed["t"], ["2025-02-03"]):
        assert_array_equal(encoder.transform(pd.DataFrame({"t": cells})), expected)


def test_dates_that_could_be_read_two_ways_get_a_note_or_the_users_format():
    X = pd.DataFrame({"t": ["01/02/2024", "03/04/2024"] * 5, "x": np.arange(10.0) ** 0.5})
    (note,) = TableEncoder().fit(X).notes_
    assert "'01/02/2024' may have its day or its month first. Give date_format=" in note
    assert TableEncoder(date_format="%d/%m/%Y").fit(X).date_formats_ == {"t": "%d/%m/%Y"}


def test_what_is_not_a_date_is_missing():
    cells = pl.Series(["31/01/2024", "31/02/2024", "soon", None])
    assert parse_dates(cells, "%d-%m-%Y").to_list() == [1706659200, None, None, None]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["2.4.10", "3.0.18"] * 20, "category"),
        (["2.4.10", "3.1.18", "10.2.11"] * 20, "category"),
        (["2.4.2010", "13.1.2018"] * 20, "date"),
        (pd.to_timedelta(np.arange(40) ** 2, unit="min"), "number"),
        (noise_text(60, np.random.default_rng(0)), "free text"),
        (["Agree a little bit", "Do not agree at all"] * 20, "category"),
        ([f"North Town{i % 40}" for i in range(120)], "category"),
        ([f"AB-{i}-XY-Z" for i in range(60)], "identifier"),
        (["\u8bf7\u5c3d\u5feb\u9000" + chr(0x4E00 + i) for i in range(60)], "free text"),
    ],
)
def test_a_column_is_told_by_its_cells(cells, kind):
    X = pd.DataFrame({"c": cells, "x": np.arange(len(cells)) ** 0.5})
    assert TableEncoder().fit(X).describe()["kind"][0] == kind


def test_terms_ignore_case_and_punctuation():
    assert list(terms_of("Late, LATE fee!")) == [
        *("late", "fee", "late late", "late fee", '"late late fee"')
    ]
    assert list(terms_of(None)) == list(terms_of(" - "))


FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
NORWAY, PERU = "\U0001f1f3\U0001f1f4", "\U0001f1f5\U0001f1ea"
SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Late\U0001f621\U0001f621!", ["late", "\U0001f621", "\U0001f621"]),
        ("\U0001f44d\U0001f3fd \u2764\ufe0f", ["\U0001f44d", "\u2764"]),
        ("\U0001f469\U0001f3ff\u200d\u2695\ufe0f", ["\U0001f469\u200d\u2695"]),
        (FAMILY + NORWAY + PERU + SCOTLAND, [FAMILY, NORWAY, PERU, SCOTLAND]),
        ("1\ufe0f\u20e3 1", ["1\u20e3", "1"]),
    ],
)
def test_an_emoji_is_one_word(text, words):
    assert words_of(text) == words


def test_a_meaning_that_lies_in_an_emoji_is_learned():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.15
    openings = (" ".join(rng.choice(["the", "order", "came", "today", "box"], 5)) for _ in y)
    ends = np.where(y, "\U0001f44e", "\U0001f44d")
    tones = map(chr, rng.integers(0x1F3FB, 0x1F400, len(y)))
    X = pd.DataFrame({"note": list(map("".join, zip(openings, ends, tones, strict=True)))})
    scores = TableEncoder().fit(X[:400], y[:400]).transform(X[400:])[:, 0]
    assert scores[y[400:]].min() > scores[~y[400:]].max()
