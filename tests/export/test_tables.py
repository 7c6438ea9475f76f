"""Models of raw tables as graphs, and the command that writes them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import SVC, AutoSVC, InputError, TableEncoder, TableModel, load, save, to_onnx
from skewsvm.cli import main
from skewsvm.export import graph
from skewsvm.tables.encodings import Crossing, Lookup, MissingFlags, Numbers
from skewsvm.tables.factors import Bins, DatePart, Levels
from tests.export.running import assert_agrees, feed, open_session, run, session_of

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


def orders(count, seed):
    """The class turns on a level, an hour, and a number together with a category."""
    rng = np.random.default_rng(seed)
    moments = pd.to_datetime(rng.integers(1.6e9, 1.7e9, count), unit="s")
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(3, 1, count).round(1),
            "risk score": rng.normal(size=count).round(2),
            "city": rng.choice(["New York", "Zürich", "Oslo", "Lima", "07301", "Pune"], count),
            "member": rng.choice(["True", "False"], count),
            "placed": moments.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    )
    crossed = (frame["risk score"] > 0) ^ (frame["member"] == "True")
    odds = -4.5 + 4 * crossed + 2 * (frame["city"] == "Zürich") + 1.5 * (moments.hour < 6)
    y = np.where(rng.logistic(size=count) < odds, "fraud", "ok")
    for name in ("amount", "city", "placed"):
        frame.loc[rng.random(count) < 0.05, name] = None
    return frame, y


X, Y = orders(800, 0)
LATER, _ = orders(300, 1)
LATER.loc[:9, "city"] = ["Paris", "ZÜRICH", " newyork ", "7301", "7301.0", "N/A", "", *"abc"]
LATER.loc[10:14, "member"] = ["1", "0.0", "TRUE", "maybe", None]
LATER.loc[15:19, "risk score"] = [np.nan, np.inf, -np.inf, 1e300, -1e300]


def fit(X=X, y=Y, **params):
    return TableModel("dec", space={"C": [3.0]}, inner_folds=2, **params).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_table_with_gaps_unseen_levels_and_every_encoding(model):
    encodings = model.encoder_.encodings_
    factors = [f for e in encodings for f in getattr(e, "factors", [getattr(e, "factor", None)])]
    assert {*map(type, encodings)} >= {Numbers, MissingFlags, Lookup, Crossing}
    assert {*map(type, factors)} >= {Levels, Bins, DatePart}
    assert_agrees(model, LATER)


def test_values_a_hair_from_the_edge_of_a_bin_stay_on_their_side(model):
    crossings = [e for e in model.encoder_.encodings_ if isinstance(e, Crossing)]
    bins = next(f for e in crossings for f in e.factors if isinstance(f, Bins))
    values = np.concatenate([bins.edges, np.nextafter(bins.edges, np.inf)])
    rows = LATER.iloc[[50] * len(values)].assign(**{bins.source: values})
    assert np.ptp(model.predict_proba(rows)[:, 0].reshape(2, -1), axis=0).max() > 0.01
    assert_agrees(model, rows)


def test_single_precision_is_refused_and_not_rounded(model):
    session = session_of(model)
    inputs = feed(session, LATER)
    with pytest.raises(Exception, match="double"):
        session.run(None, {**inputs, "amount": inputs["amount"].astype(np.float32)})


@pytest.mark.parametrize(
    "make",
    [
        lambda: TableModel(inner_folds=2),
        lambda: AutoSVC(n_folds=2, random_state=0),
        lambda: make_pipeline(TableEncoder(), SVC(class_weight="balanced")),
    ],
    ids=["TableModel", "AutoSVC", "Pipeline"],
)
def test_each_way_to_hold_an_encoder(make):
    assert_agrees(make().fit(X[:400], Y[:400]), LATER)


def test_the_default_model_does_not_read_rounding_noise():
    """Flags that sum to a constant leave a direction that holds nothing else."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(list("xyz"), 400) for name in "abcd"})
    frame["size"] = rng.normal(size=400)
    y = frame["size"] ** 2 + (frame["a"] == "x") + rng.normal(0, 0.5, 400) > 2.5
    assert_agrees(TableModel(inner_folds=2).fit(frame, y), frame, 1e-4)


def test_many_classes_give_a_probability_for_each():
    y = np.where(X["amount"] > 60, "audit", Y)
    assert_agrees(fit(y=y), LATER)


@pytest.mark.parametrize("change", [{"threshold": 0.4}, {"threshold": 1}, {"prevalence": 0.01}])
def test_an_adjusted_model_keeps_its_adjustment(model, change):
    assert_agrees(model.adjusted(**change), LATER)


def test_one_class_against_the_rest():
    assert_agrees(fit(y=np.where(X["amount"] > 60, "audit", Y), pos_label="fraud"), LATER)


def test_a_row_gets_the_same_answer_in_a_batch_of_any_size(model, monkeypatch):
    labels, probabilities = run(model, LATER)
    monkeypatch.setattr(graph, "_VALUES_PER_BATCH", 2000)
    session = session_of(model)
    for count in (0, 1, 7, 299):
        found = session.run(None, feed(session, LATER[:count]))
        assert found[0].tolist() == labels[:count].tolist()
        np.testing.assert_allclose(found[1], probabilities[:count], atol=1e-12)


def test_the_metadata_says_what_the_graph_takes_and_gives(model):
    session = session_of(model)
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert [port.name for port in session.get_inputs()] == list(X.columns)
    assert [port.name for port in session.get_outputs()] == ["label", "probability"]
    assert [port["type"] for port in facts["inputs"]] == ["float64[N]"] * 2 + ["string[N]"] * 3
    assert "2024-03-31" in facts["inputs"][-1]["holds"]
    assert (facts["classes"], facts["pos_label"]) == (["fraud", "ok"], "fraud")
    labels, probabilities = session.run(None, feed(session, LATER))
    assert ((probabilities > facts["probability_threshold"]) == (labels == "fraud")).all()


def test_columns_may_be_named_like_outputs_and_like_the_graphs_own_tensors():
    names = ["probability", "probability_input", "label", "IsInf_0", "constant_1"]
    model, later = fit(X.set_axis(names, axis=1)), LATER.set_axis(names, axis=1)
    session = session_of(model)
    given = [port.name for port in session.get_inputs()]
    assert given == ["probability_input_input", "probability_input", "label_input", *names[3:]]
    _, found = session.run(None, feed(session, later.set_axis(given, axis=1)))
    np.testing.assert_allclose(found, model.predict_proba(later)[:, 0], atol=1e-3)


def test_what_is_not_a_fitted_model_of_ours_is_refused():
    numbers = X[["risk score"]]
    for model, error, message in [
        (TableModel(), NotFittedError, "not fitted"),
        ("model.skew", InputError, r"load\('model.skew'\)"),
        (TableModel(LogisticRegression()).fit(numbers, Y), InputError, "LogisticRegression cannot"),
        (make_pipeline(StandardScaler(), SVC()).fit(numbers, Y), InputError, "'StandardScaler'"),
    ]:
        with pytest.raises(error, match=message):
            to_onnx(model, "model.onnx")


def test_a_model_too_large_for_a_file_is_refused(model, monkeypatch):
    monkeypatch.setattr(graph, "_MOST_BYTES", 10_000)
    with pytest.raises(InputError, match="an ONNX file holds"):
        to_onnx(model, "model.onnx")


def test_the_command_keeps_the_users_markers_and_says_what_it_wrote(capsys):
    marked = {"amount": -999, "city": "unknown", "placed": "unknown"}
    X.fillna(marked).assign(target=Y).to_csv("orders.csv", index=False)
    flags = ["--method", "dec", "--param", "C=3", "--param", "gamma=0.05"]
    flags += ["--missing", "-999", "--missing", "unknown"]
    assert main(["fit", "orders.csv", *flags, "--out", "model.skew"]) == 0
    capsys.readouterr()
    assert main(["export", "model.skew"]) == 0
    printed = capsys.readouterr().out
    assert "risk score  float64[N]  a number; NaN for a gap" in printed
    assert "the probability of 'fraud'" in printed and "Wrote model.onnx" in printed
    session = open_session("model.onnx")
    _, found = session.run(None, feed(session, LATER.fillna(marked)))
    np.testing.assert_allclose(found, load("model.skew").predict_proba(LATER)[:, 0], atol=1e-3)


@pytest.mark.parametrize("out", ["model.onnx", "orders.csv", "."])
def test_nothing_but_a_graph_is_written_over(model, out, capsys):
    save(model, "model.onnx")
    Path("orders.csv").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["export", "model.onnx", "--out", out]) == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert capsys.readouterr().err.count("\n") == 1


def test_without_the_extra_the_message_says_how_to_get_it(model, monkeypatch, capsys):
    save(model, "model.skew")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"skewsvm\[onnx\]"):
        to_onnx(model, "model.onnx")
    assert main(["export", "model.skew"]) == 2
    assert "pip install 'skewsvm[onnx]'" in capsys.readouterr().err
