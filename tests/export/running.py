"""Running exported graphs with onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd

from skewsvm.export.conversion import convert
from skewsvm.export.graph import Graph


def open_session(content):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options)


def session_of(model):
    graph, _ = convert(model)
    onnx.checker.check_model(graph, full_check=True)
    return open_session(graph.SerializeToString())


def feed(session, rows):
    inputs = session.get_inputs()
    if len(inputs[0].shape) == 2:
        return {inputs[0].name: rows}
    if not isinstance(rows, pd.DataFrame):
        return {port.name: column.copy() for port, column in zip(inputs, rows.T, strict=True)}
    return {
        port.name: rows[port.name].to_numpy(float)
        if port.type == "tensor(double)"
        else rows[port.name].astype(object).fillna("").astype(str).to_numpy(object)
        for port in inputs
    }


def run(model, rows):
    session = session_of(model)
    return session.run(None, feed(session, rows))


def as_function(build, given, gives, row_shape=(), gives_shape=()):
    """`build`, a function of one tensor, as a function of one array."""
    graph = Graph()
    graph.output("out", build(graph.input("in", given, *row_shape)), gives, *gives_shape)
    session = open_session(graph.model({}).SerializeToString())
    kind = object if given is str else given
    return lambda values: session.run(None, {"in": np.array(values, kind)})[0]


def assert_agrees(model, rows, tolerance=1e-3):
    """The graph gives the model's labels, and its probabilities or else its scores."""
    labels, values = run(model, rows)
    estimator = getattr(model, "best_estimator_", model)
    estimator = estimator[-1] if hasattr(estimator, "steps") else estimator
    classes = model.classes_.tolist()
    if hasattr(model, "predict_proba"):
        expected = model.predict_proba(rows)
        if len(classes) == 2:
            expected = expected[:, classes.index(estimator.pos_label_)]
    else:
        expected = model.decision_function(rows)
        if len(classes) == 2 and estimator.pos_label_ == classes[0]:
            expected = -expected
    np.testing.assert_allclose(values, expected, rtol=0, atol=tolerance)
    assert labels.tolist() == model.predict(rows).tolist()
    assert np.ptp(expected) > 10 * tolerance
