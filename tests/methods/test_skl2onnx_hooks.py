"""skl2onnx converts a pipeline that ends in our `SVC`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import SVC, InputError

skl2onnx, onnxruntime = map(pytest.importorskip, ("skl2onnx", "onnxruntime"))


def converted(sizes, labels, options=None, **settings):
    """A pipeline, its rows, and what its ONNX form gives for them."""

    class Unregistered(SVC):
        """skl2onnx meets a class differently the first time."""

    X, y = make_blobs(sizes, n_features=3, cluster_std=6.0, random_state=0)
    X = X.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), Unregistered(random_state=0, **settings))
    pipeline.fit(X, np.array(labels)[y])
    options = options and {id(pipeline[-1]): options}
    graphs = [skl2onnx.to_onnx(pipeline, X[:1], options=options) for _ in range(2)]
    assert graphs[0].graph.output == graphs[1].graph.output
    session = onnxruntime.InferenceSession(graphs[0].SerializeToString())
    return pipeline, X, session.run(None, {"X": X})


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("labels", [[3, 7], ["usual", "rare"]])
def test_two_classes(kernel, labels):
    pipeline, X, (label, scores) = converted([80, 30], labels, {"raw_scores": True}, kernel=kernel)
    assert_array_equal(label, pipeline.predict(X))
    assert_allclose(scores[:, 1], pipeline.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("break_ties", [False, True])
def test_several_classes(break_ties):
    pipeline, X, (label, scores) = converted([60, 30, 40, 35], list("dabc"), break_ties=break_ties)
    assert_array_equal(label, pipeline.predict(X))
    assert_allclose(scores, pipeline.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("sizes", [[80, 30], [30, 80], [60, 30, 40]])
def test_probabilities(sizes):
    pipeline, X, (label, shares) = converted(sizes, list("abc"), probability=True)
    assert_array_equal(label, pipeline.predict(X))
    found = [[row[name] for name in pipeline.classes_] for row in shares]
    assert_allclose(found, pipeline.predict_proba(X), atol=5e-3)
    _, _, (_, table) = converted(sizes, list("abc"), {"zipmap": False}, probability=True)
    assert_allclose(table, found)


def test_a_kernel_that_onnx_lacks_is_named():
    with pytest.raises(InputError, match="got 'laplacian'"):
        converted([80, 30], [0, 1], kernel="laplacian")
