"""Converting `SVC` with skl2onnx, which imports this module by calling the estimator's hooks."""

from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DictionaryType,
    FloatTensorType,
    Int64TensorType,
    SequenceType,
    StringTensorType,
)

from skewsvm.errors import InputError

_KERNELS = ("rbf", "linear", "poly", "sigmoid")
_OPTIONS = {"zipmap": [True, False], "raw_scores": [True, False]}


def register(cls: type) -> None:
    """skl2onnx refuses options, even its own defaults, for a class that is not registered."""
    alias = f"Skewsvm{cls.__name__}"
    update_registered_converter(cls, alias, keep_shapes, convert, parser=_parse, options=_OPTIONS)


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    operator = scope.declare_local_operator(f"Skewsvm{type(model).__name__}", model)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(model, scope, inputs))
    return list(operator.outputs)


def declare_outputs(model: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    """The label and the scores, under the names that scikit-learn's `SVC` gets."""
    if model.kernel not in _KERNELS:
        raise InputError(f"ONNX has the kernels {', '.join(_KERNELS)}; got {model.kernel!r}.")
    rows = inputs[0].get_first_dimension()
    label = StringTensorType if _has_text_labels(model) else Int64TensorType
    options = scope.get_options(model, {"zipmap": True, "raw_scores": False})
    if options["zipmap"] and hasattr(model, "predict_proba"):
        mappings = SequenceType(DictionaryType(label([None]), FloatTensorType()))
        outputs = {"output_label": label([rows]), "output_probability": mappings}
    else:
        scores = FloatTensorType([rows, len(model.classes_)])
        outputs = {"label": label([rows]), "probabilities": scores}
    return [scope.declare_local_variable(name, kind) for name, kind in outputs.items()]


def keep_shapes(operator: Any) -> None:
    """`declare_outputs` has set them."""


def convert(scope: Any, operator: Any, container: Any) -> None:
    """One SVMClassifier node, and what turns its scores into those of the estimator."""
    model, graph = operator.raw_operator, _Graph(scope, container)
    raw = container.get_options(model, {"raw_scores": False})["raw_scores"]
    labels = model.classes_.astype(str if _has_text_labels(model) else np.int64)
    rows = graph.add("Cast", operator.inputs[0].full_name, to=TensorProto.FLOAT)
    chosen, pair_scores = graph.svm(rows, model)
    if len(labels) == 2:
        scores = graph.add("Neg", pair_scores) if raw else pair_scores
    else:
        scores = _votes(graph, pair_scores, len(labels))
        if model.break_ties:
            chosen = graph.add("ArgMax", scores, axis=1, keepdims=0)
    if hasattr(model, "predict_proba") and not raw:
        _, scores = graph.svm(
            rows, model, prob_a=_floats(model.probA_), prob_b=_floats(model.probB_)
        )
    if isinstance(operator.outputs[1].type, SequenceType):
        key = "classlabels_strings" if _has_text_labels(model) else "classlabels_int64s"
        keys = {key: labels.tolist()}
        graph.add("ZipMap", scores, into=operator.outputs[1], op_domain="ai.onnx.ml", **keys)
    else:
        graph.add("Identity", scores, into=operator.outputs[1])
    graph.add("Gather", graph.constant(labels), chosen, into=operator.outputs[0])


def _votes(graph: "_Graph", pair_scores: str, classes: int) -> str:
    """`pairs.tally` as a graph. A score of 0 or more is a vote for the pair's earlier class."""
    earlier, later = np.eye(classes, dtype=np.float32)[
        np.transpose(list(combinations(range(classes), 2)))
    ]
    lost = graph.add("Less", pair_scores, graph.constant(np.float32(0)))
    lost = graph.add("Cast", lost, to=TensorProto.FLOAT)
    votes = graph.add("MatMul", lost, graph.constant(later - earlier))
    votes = graph.add("Add", votes, graph.constant(earlier.sum(axis=0)))
    sums = graph.add("MatMul", pair_scores, graph.constant(earlier - later))
    return graph.add(
        "Add", votes, graph.add("Div", graph.add("Softsign", sums), graph.constant(np.float32(3)))
    )


def _has_text_labels(model: Any) -> bool:
    return isinstance(model.classes_[0], str)


def _floats(values: Any) -> list[float]:
    return list(map(float, np.ravel(values.toarray() if sp.issparse(values) else values)))


class _Graph:
    """Adds nodes to skl2onnx's container, and names their outputs."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def add(self, kind: str, *inputs: str, into: Any = None, **attributes: Any) -> str:
        output = self._scope.get_unique_variable_name(kind) if into is None else into.full_name
        self._node(kind, list(inputs), [output], **attributes)
        return str(output)

    def constant(self, values: Any) -> str:
        kinds = {"f": TensorProto.FLOAT, "i": TensorProto.INT64, "U": TensorProto.STRING}
        name = self._scope.get_unique_variable_name("constant")
        self._container.add_initializer(
            name, kinds[values.dtype.kind], list(values.shape), values.ravel().tolist()
        )
        return str(name)

    def svm(self, rows: str, model: Any, **sigmoids: list[float]) -> list[str]:
        """Each row's class position, and its pair scores or, with sigmoids, probabilities."""
        kernel = model._machines[0].form.centres.kernel
        sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn's flip of LIBSVM's signs
        outputs = [self._scope.get_unique_variable_name(name) for name in ("class", "scores")]
        self._node(
            "SVMClassifier",
            [rows],
            outputs,
            op_domain="ai.onnx.ml",
            classlabels_ints=list(range(len(model.classes_))),
            kernel_type=kernel.name.upper(),
            kernel_params=_floats([kernel.gamma, kernel.coef0, kernel.degree]),
            support_vectors=_floats(model.support_vectors_),
            vectors_per_class=model.n_support_.tolist(),
            coefficients=_floats(sign * model.dual_coef_),
            rho=_floats(sign * model.intercept_),
            **sigmoids,
        )
        return outputs

    def _node(self, kind: str, inputs: list[str], outputs: list[str], **attributes: Any) -> None:
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, inputs, outputs, name=name, **attributes)
