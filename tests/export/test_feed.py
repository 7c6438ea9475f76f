"""`onnx_inputs` gives a graph what the model itself would read."""

from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline

from skewsvm import SVC, AutoSVC, InputError, TableEncoder, TableModel, onnx_inputs
from skewsvm.export.conversion import convert
from tests.data import blobs
from tests.export.running import open_session, session_of

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")


def table(count, seed):
    """The class turns on every column, so that misreading any of them shows."""
    rng = np.random.default_rng(seed)
    y = rng.random(count) < 0.3

    def draw(size):
        return (rng.integers(0, size // 2 + 1, count) + y * (size // 3)) % size

    def days(hours=0):
        return pd.to_datetime(draw(360) * 24 + hours, unit="h", origin="2023-01-01")

    frame = pd.DataFrame(
        {
            "id": [f"k{seed}-{i}" for i in range(count)],
            "wait": pd.to_timedelta(draw(900), unit="min"),
            "month": days().to_period("M"),
            "zoned": days(draw(24)).tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "day": days().date,
            "written day": days().strftime("%d/%m/%Y"),
            "clock": [time(hour, 30) for hour in draw(24)],
            "truth": pd.array(draw(6) > 2, dtype="boolean"),
            "count": pd.array(draw(40), dtype="Int64"),
            "grade": pd.Categorical(draw(6)),
            "town": np.array(["Oslo", "Lima", "Pune", "Bern", "07301", "Köln"])[draw(6)],
            "price": [Decimal(int(cents)) / 4 for cents in draw(400)],
            "share": [f"{value / 2}%" for value in draw(100)],
            "label": draw(50).astype(np.float32) / 7,
        }
    )
    for name in frame.columns[1:]:
        frame[name] = frame[name].mask(rng.random(count) < 0.05)
    return frame, y


def fit(X, y):
    return TableModel("dec", params={"C": 1.0, "gamma": 0.05}, inner_folds=2).fit(X, y)


def without_schema(model):
    """As release 0.2.0 wrote its graphs."""
    graph, _ = convert(model)
    graph.metadata_props.remove(next(p for p in graph.metadata_props if p.key == "schema"))
    return open_session(graph.SerializeToString())


def assert_same(model, session, rows):
    _, found = session.run(None, onnx_inputs(rows, session))
    np.testing.assert_allclose(found, model.predict_proba(rows)[:, 1], atol=1e-4)


@pytest.fixture(scope="module")
def exported():
    model = fit(*table(400, 0))
    return model, session_of(model), without_schema(model)


LATER, _ = table(100, 1)
FORMS = {
    "pandas": lambda X: X,
    "few rows": lambda X: X.head(5),
    "reordered": lambda X: X.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1),
    "objects": lambda X: X.astype(object),
    "text": lambda X: X.astype("string").assign(month=X["month"]),
    "another zone": lambda X: X.assign(zoned=X["zoned"].dt.tz_convert("America/Lima")),
    "other types": lambda X: X.astype({"truth": float, "count": "category", "grade": float}),
    "arrow types": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "arrow": pa.Table.from_pandas,
    "polars": lambda X: pl.from_pandas(X.assign(month=X["month"].dt.start_time, grade=None)),
    "columns": lambda X: X.to_dict("list"),
    "records": lambda X: X.to_dict("records"),
    "one dict": lambda X: X.iloc[0].to_dict(),
    "one series": lambda X: X.iloc[0],
    "array": lambda X: X.to_numpy(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_type_in_every_container(form, exported):
    model, session, _ = exported
    assert len(session.get_inputs()) == LATER.shape[1] - 1
    assert_same(model, session, FORMS[form](LATER))


def test_a_graph_without_its_schema_agrees_or_refuses(exported):
    model, _, session = exported
    typed = LATER.assign(**{"written day": pd.to_datetime(LATER["written day"], dayfirst=True)})
    for rows in (typed, FORMS["text"](typed), typed.drop(columns="id").to_numpy()):
        assert_same(model, session, rows)
    with pytest.raises(InputError, match="'written day' has"):
        onnx_inputs(LATER, session)
    with pytest.raises(InputError, match=r"'count' holds '1,234'.*decimal mark"):
        onnx_inputs({**typed.iloc[0], "count": "1,234", "share": 0.1}, session)


def test_a_number_that_could_have_either_mark_is_read_as_the_model_reads_it():
    X, y = blobs(80, 20, shift=2.0)
    model = fit(pd.DataFrame({"a": (X[:, 0] * 1000 + 5000).round(), "b": X[:, 1] + 5}), y)
    rows, session = {"a": ["6,234", "6.234"], "b": ["6,234", "6.234"]}, session_of(model)
    feed = onnx_inputs(rows, session)
    assert (feed["a"].tolist(), feed["b"].tolist()) == ([6234] * 2, [6.234] * 2)
    assert_same(model, session, rows)


def test_what_cannot_be_read_is_refused(exported):
    _, session, _ = exported
    for rows, message in [
        (LATER.drop(columns="town"), "lacks 1 column.*'town'"),
        ({**LATER.iloc[0], "count": "many"}, "'count' holds 'many', which is not a number"),
        ({**LATER.iloc[0], "day": 1.5}, "'day' holds '1.5', which is not a date"),
        (LATER.to_numpy()[:, :3], "3 features"),
    ]:
        with pytest.raises(InputError, match=message):
            onnx_inputs(rows, session)
    with pytest.raises(InputError, match="InferenceSession"):
        onnx_inputs(LATER, "model.onnx")


def test_estimators_pipelines_and_sparse_rows():
    X, y = blobs(80, 20, shift=2.0)
    frame = pd.DataFrame({"a": X[:, 0], "wait": pd.to_timedelta(X[:, 1], unit="h")})
    machine = SVC(probability=True, random_state=0)
    for model, rows in [
        (machine, X),
        (make_pipeline(TableEncoder(), SVC(probability=True, random_state=0)), frame),
        (AutoSVC(random_state=0), frame),
    ]:
        assert_same(model.fit(rows, y), session_of(model), rows)
    rows = sparse.csr_matrix(X)
    session = session_of(model := fit(rows, y))
    assert_same(model, session, rows)
    with pytest.raises(InputError, match="1 columns, but the graph takes 2"):
        onnx_inputs(X[:, :1], session)
