"""A model of events, as its users meet it: in Python, in files, and in a comparison."""

import io
import json
import warnings
from copy import deepcopy
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skewsvm
from skewsvm import HistoryEncoder, InputError, SkewSVMWarning, TableEncoder, TableModel
from skewsvm.cli import main
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.settings import Settings
from skewsvm.tables.dataset import dataset_from_arrays
from tests.export.running import session_of

pytestmark = pytest.mark.filterwarnings("error::skewsvm.SkewSVMWarning")

X, Y = skewsvm.load_example("payments")
LOG = X.assign(fraud=Y)
CUT, END = 4000, 5200
LATER = LOG[CUT:END]
EVENTS = {"entities": ["customer", "terminal"], "label_delay": "3d"}
QUICK = {"space": {"C": [1.0]}, "inner_folds": 2, "n_jobs": 1, "warn_drift": False}
DAY = 86_400


def fit(rows=LOG[:CUT], **options):
    model = TableModel("dec", time="ts", **QUICK, **{**EVENTS, **options})
    return model.fit(rows.drop(columns="fraud"), rows["fraud"])


def risk(model, rows):
    return model.predict_proba(rows)[:, 1]


@pytest.fixture(scope="module")
def fitted():
    return fit()


@pytest.fixture
def model(fitted):
    return deepcopy(fitted)


@pytest.fixture
def run(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    skewsvm.save(fitted, "m.skew")

    def run(command, rows, *flags, model="m.skew"):
        rows.to_csv("rows.csv", index=False)
        with warnings.catch_warnings(action="always"):
            status = main([command, model, "rows.csv", *flags])
        out, err = capsys.readouterr()
        scores = pd.read_csv(io.StringIO(out)) if command == "predict" and not status else out
        return status, scores, " ".join(err.split())

    return run


def test_history_finds_what_the_rows_alone_cannot(fitted):
    plain, actual = fit(entities=None, label_delay=None), LATER["fraud"] == "yes"
    with_history, without = (
        average_precision_score(actual, risk(m, LATER)) for m in (fitted, plain)
    )
    assert with_history > without + 0.1
    assert "holds recent figures for each entity" in " ".join(fitted.notes_)


@settings(max_examples=15)
@given(row=st.integers(0, 599), seed=st.integers(0, 99))
def test_no_later_row_nor_label_not_yet_known_nor_the_order_changes_a_score(fitted, row, seed):
    rng, rows = np.random.default_rng(seed), LATER[:600].reset_index(drop=True)
    times = pd.to_datetime(rows["ts"])
    later, unknown = times > times[row], times > times[row] - timedelta(days=3)
    changed = rows.assign(
        amount=rows["amount"].mask(later, rng.lognormal(4, 1, 600)),
        terminal=rows["terminal"].mask(later, rows["terminal"][row]),
        fraud=rows["fraud"].mask(unknown, rng.choice(["yes", "no"], 600)),
    ).sample(frac=1, random_state=seed)
    found = pd.Series(risk(fitted, changed), changed.index).sort_index()
    assert_allclose(found[~later], risk(fitted, rows)[~later], rtol=1e-5)


def test_a_label_counts_once_it_is_of_age(fitted):
    assert not np.allclose(risk(fitted, LATER), risk(fitted, LATER.assign(fraud="yes")))


def test_the_order_of_the_training_rows_changes_nothing(fitted):
    shuffled = fit(LOG[:CUT].sample(frac=1, random_state=0))
    assert_array_equal(risk(shuffled, LATER), risk(fitted, LATER))


def test_row_by_row_is_as_a_file_and_can_be_saved_halfway(model, run):
    expected, found = run("predict", LATER[:700])[1]["probability"], []
    for number, row in enumerate(LATER[:700].to_dict("records")):
        label = row.pop("fraud")
        found.append(risk(model, row)[0])
        model.observe(row, label)
        if number == 350:
            skewsvm.save(model, "newer.skew")
            model = skewsvm.load("newer.skew")
    assert_allclose(found, expected, atol=1e-5)


def test_scoring_changes_nothing_and_a_copy_observes_for_itself(model):
    before = risk(model, LATER)
    model.adjusted(threshold=0.5).observe(LATER)
    assert_array_equal(risk(model, LATER), before)


@pytest.mark.parametrize(
    ("rows", "message"),
    [(LATER[:50], "cannot go back"), (LATER[49:50], "already holds"), (LOG[:1], "cannot go back")],
)
def test_repeats_and_rows_out_of_order_are_refused(rows, message, model):
    expected = risk(model.observe(LATER[:50]), LATER[50:])
    with pytest.raises(InputError, match=message):
        model.observe(rows)
    assert_array_equal(risk(model, LATER[50:]), expected)


def test_a_label_may_follow_its_row_and_a_log_may_replace_the_history(model):
    expected = risk(deepcopy(model).observe(LATER[:50]), LATER[50:])
    model.observe(X[CUT : CUT + 50]).observe(X[CUT : CUT + 50], Y[CUT : CUT + 50])
    assert_array_equal(risk(model, LATER[50:]), expected)
    assert_array_equal(risk(model.observe(LOG[: CUT + 50], restart=True), LATER[50:]), expected)


def test_a_blank_label_adds_to_the_history_and_is_not_trained_on():
    pending = fit(LOG[:CUT].assign(fraud=Y[:CUT].mask(np.arange(CUT) >= CUT - 200)))
    assert sum(pending.class_counts_.values()) == CUT - 200
    assert pending.history_.state_.last_time == pd.Timestamp(X["ts"][CUT - 1]).timestamp()


def test_without_a_delay_no_label_is_used_and_a_note_says_how():
    model = fit(label_delay=None)
    assert "label_delay='7d'" in " ".join(model.notes_)
    assert_array_equal(risk(model, LATER), risk(model, LATER.assign(fraud="yes")))


def test_a_whole_log_gives_the_same_scores_in_its_own_order(fitted, run):
    shuffled = LOG[:END].sample(frac=1, random_state=0)
    status, scores, err = run("predict", shuffled, "--since", LATER["ts"].iloc[0], "--id", "ts")
    wanted = shuffled.index[shuffled.index >= CUT]
    assert (status, scores["ts"].tolist()) == (0, LOG["ts"][wanted].tolist())
    assert_allclose(scores["probability"], risk(fitted, LATER)[wanted - CUT], atol=1e-5)
    assert "history" not in err
    assert "taken as the whole log" in run("predict", shuffled)[2]
    since = run("evaluate", shuffled, "--since", LATER["ts"].iloc[0], "--json")[1]
    assert (
        json.loads(since)["confusion"]
        == json.loads(run("evaluate", LATER, "--json")[1])["confusion"]
    )


def test_the_command_can_carry_the_history_on(fitted, run):
    assert run("predict", LATER[:600], "--observe", "--save", "newer.skew")[0] == 0
    scores = run("predict", LATER[600:], model="newer.skew")[1]
    assert_allclose(scores["probability"], risk(fitted, LATER)[600:], atol=1e-5)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (LOG[7000:], "after the model's history ends"),
        (LOG[3000:END], "It lacks the rows from"),
        (X[:END], "It lacks the labels"),
        (X[CUT:END], "have no labels"),
    ],
)
def test_a_history_that_cannot_be_whole_is_warned_of(rows, message, fitted, run):
    with pytest.warns(SkewSVMWarning, match=message):
        fitted.predict(rows)
    assert message in run("predict", rows)[2]


def test_new_entities_and_later_dates_are_no_change(fitted):
    strangers = LATER.assign(customer="new " + LATER["customer"].astype(str))
    assert set(fitted.check(strangers)["column"]) <= {"(table)"}


def test_reasons_name_history_in_words(fitted, run):
    rows = LATER[:700]
    scores = run("predict", rows, "--reasons", "1")[1].nlargest(15, "probability")
    assert scores["reason_1"].str.match(r"(terminal|customer): .*(rare|times).* \(raises").any()
    assert set(fitted.history_.names) < set(fitted.explain(rows[:1]))


def test_a_graph_takes_the_history_as_inputs(model):
    rows, session = LATER[:300], session_of(model)
    history = model.history_.set_output(transform="pandas").transform(rows)
    found = session.run(["probability"], skewsvm.onnx_inputs(rows.join(history), session))[0]
    assert_allclose(found, risk(model, rows), atol=1e-4)


def test_the_encoder_alone_counts_as_pandas_does_and_suits_any_estimator():
    rows = LOG[:1500].sample(frac=1, random_state=0)
    encoder = HistoryEncoder("ts", "customer", timedelta(days=3)).set_output(transform="pandas")
    found = encoder.fit_transform(rows.drop(columns="fraud"), rows["fraud"]).sort_index()
    gaps = pd.to_datetime(X["ts"][:1500]).groupby(X["customer"]).diff().dt.total_seconds()
    assert_allclose(found["customer: time since last row"][gaps != 0], gaps.fillna(0)[gaps != 0])
    assert not any("rare" in n for n in HistoryEncoder("ts", "customer").fit(X).names)
    steps = clone(encoder), StandardScaler(), LogisticRegression()
    assert len(make_pipeline(*steps).fit(X[:1500], Y[:1500]).predict(X[1500:1510])) == 10


def test_numbered_times_work_and_useless_history_is_dropped(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"year": np.repeat(np.arange(2000, 2010), 150), "x": rng.normal(size=1500)})
    rows["person"], y = np.tile(np.arange(150), 10), rows["x"] + rng.normal(size=1500) > 2
    model = TableModel("dec", time="year", entities="person", label_delay=1, **QUICK).fit(rows, y)
    assert model.history_.names == []
    assert model.observe(rows, y).predict(rows[["x", "person"]]).shape == (1500,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entities": "customer"}, "entities needs a column that holds each row's time"),
        ({"time": "ts", "label_delay": 7}, "needs a unit"),
        ({"time": "ts", "label_delay": "900d"}, "with a gap of label_delay"),
        ({"time": "ts", "entities": "ts"}, "is the time, so it is no entity"),
    ],
)
def test_a_wrong_option_gets_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        TableModel("dec", **options).fit(X[:1500], Y[:1500])


@pytest.mark.parametrize("entities", [None, "terminal"])
def test_every_fold_leaves_a_gap_of_the_delay(entities):
    data = dataset_from_arrays(X[:CUT], Y[:CUT], times="ts", entities=entities, label_delay="3d")
    problem = Problem(data, Settings(folds=3, inner_folds=2))
    for number, (train, test) in enumerate(problem.splits):
        assert 3 * DAY <= data.times[test].min() - data.times[train].max() < 3.2 * DAY
        inner = problem.training(number)
        for early, late in inner.splits:
            assert inner.samples.times[late].min() - inner.samples.times[early].max() >= 3 * DAY


def test_no_row_is_encoded_from_a_label_not_yet_known():
    rng = np.random.default_rng(0)
    times, shop = np.arange(2000.0), pd.DataFrame({"shop": rng.choice(list("abcdefgh"), 2000)})
    y = rng.random(2000) < np.where(shop["shop"] == "a", 0.5, 0.05)
    other = np.where(times > 1250 - 130, rng.permutation(y), y)
    first, second = (
        TableEncoder(crossings=False).fit_transform(shop, labels, times=times, label_delay=130)
        for labels in (y, other)
    )
    assert_array_equal(first[:1251], second[:1251])
    assert first[:1251, 0].any()


def test_test_rows_play_no_part_in_choosing_a_folds_history():
    def encoded(rows):
        data = dataset_from_arrays(rows.drop(columns="fraud"), rows["fraud"], times="ts", **EVENTS)
        problem = Problem(data, Settings(folds=2, inner_folds=2))
        return problem.splits[0], problem.training(0).whole.X

    (_, test), expected = encoded(LOG[:CUT])
    changed = LOG[:CUT].copy()
    changed.loc[test[0] :, "amount"] *= 100
    changed.loc[test[0] :, "terminal"] = LOG["terminal"][test[0] : CUT].to_numpy()[::-1]
    assert_array_equal(encoded(changed)[1], expected)


@pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")
def test_every_method_in_a_comparison_gets_the_history():
    numbers = make_column_transformer((TableEncoder(), lambda rows: rows.filter(like=": ").columns))
    methods = {"dec": "dec", "own": make_pipeline(numbers, LogisticRegression())}
    result = skewsvm.compare(
        X[:CUT], Y[:CUT], methods=methods, references=False, times="ts", **EVENTS,
        folds=2, inner_folds=2, spaces={"dec": {"C": [1.0]}}, progress=False,
    )  # fmt: skip
    held = result.held_out
    assert roc_auc_score(held["actual"] == "yes", held["score_own"]) > 0.65
    assert held["actual"].tolist() == Y[held["row"]].tolist()
    assert result.model.get_params()["entities"] == EVENTS["entities"]


def test_the_time_gives_its_hour_and_may_be_absent_later():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 4800, 2000)), "h")
    rows = pd.DataFrame({"when": when, "x": rng.normal(size=2000)})
    y = rng.random(2000) < np.where(when.hour < 5, 0.4, 0.02)
    model = TableModel("dec", time="when", **QUICK).fit(rows[:1500], y[:1500])
    assert roc_auc_score(y[1500:], risk(model, rows[1500:])) > 0.8
    for lacking in (rows[["x"]], rows[["x"]].to_numpy()):
        with pytest.warns(SkewSVMWarning, match="lacks the time column 'when'"):
            assert len(model.predict(lacking)) == 2000


def test_a_model_with_history_needs_the_time(fitted):
    with pytest.raises(InputError, match="needs: 'ts'"):
        fitted.predict(LATER.drop(columns="ts"))


def test_what_only_remembers_days_is_not_kept():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 200, 6000))
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    rows = pd.DataFrame(
        {
            "when": when,
            "month": when.month,
            "day": when.day,
            "name": "d" + day.astype(str).astype(object),
        }
    )
    y = rng.random(6000) < np.where(rng.random(200) < 0.15, 0.5, 0.02)[day]

    def remembering(**rules):
        uses = TableEncoder().fit(rows, y, **rules).describe()["use"]
        return [use for use in uses if "rate" in use or "crossed" in use or "its day" in use]

    assert remembering()
    assert remembering(times=when) == []


def test_history_may_be_all_that_there_is_to_learn_from(tmp_path):
    shops = X["terminal"] + (X.index % 3).astype(str)
    rows = pd.DataFrame({"step": X.index // 10, "shop": shops})[:2500]
    result = skewsvm.compare(
        rows, Y[:2500], methods=["dec"], references=False, times="step", entities="shop",
        label_delay=5, folds=2, inner_folds=2, spaces={"dec": {"C": [1.0]}}, progress=False,
    )  # fmt: skip
    assert result.results["model"]["history"] == list(result.model.encoder_.columns_)
