"""From JSON and arrays back to a model. Nothing is imported or called on the file's word."""

import functools
import types
import typing
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import check_scoring

from skewsvm.core.forms import require
from skewsvm.methods.base import Method
from skewsvm.persistence.classes import find_class, is_record, is_state, record_fields
from skewsvm.preprocessing.encoder import TableEncoder
from skewsvm.preprocessing.one_hot import Preprocessor
from skewsvm.table_model.model import TableModel


class UnknownClass(Exception):
    """The file names a class that this version does not have."""


class KernelNeeded(Exception):
    """The model was fitted with a kernel function, and none was given."""


class Decoder:
    """Rebuilds one model; a malformed one raises whatever error its first bad part causes."""

    def __init__(self, arrays: Mapping[str, np.ndarray], kernel: Callable[..., Any] | None) -> None:
        self._arrays, self._kernel = arrays, kernel

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "float":
                return float(node["value"])
            case "tuple":
                return tuple(self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "array":
                return self._arrays[node["name"]]
            case "strings":
                return np.array(node["items"], dtype=str).reshape(node["shape"])
            case "objects":
                return np.fromiter(self.decode(node["items"]), object).reshape(node["shape"])
            case "masked":
                data, mask = self.decode(node["data"]), self.decode(node["mask"])
                require(data.shape == mask.shape, "a mask does not fit its array")
                return np.ma.MaskedArray(data, mask)
            case "csr":
                return _csr(*(self.decode(node[k]) for k in ("data", "indices", "indptr", "shape")))
            case "kernel":
                if self._kernel is None:
                    raise KernelNeeded(node["name"])
                return self._kernel
            case "record":
                return _record(self._class(node, record=True), self._each(node["fields"]))
            case "estimator":
                cls = self._class(node, record=False)
                return _restore(cls(**self._each(node["params"])), self._each(node["state"]))
        raise ValueError(f"unknown type {node['type']!r}")

    def _each(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}

    def _class(self, node: dict[str, Any], record: bool) -> type:
        cls = find_class(node["class"])
        if cls is None:
            raise UnknownClass(node["class"])
        require(is_record(cls) == record, f"{cls.__name__} is stored as the wrong type")
        return cls


def _csr(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: Any) -> Any:
    """SciPy's compiled routines trust these indices, as do ours."""
    rows, width = shape
    require(indices.dtype.kind == indptr.dtype.kind == "i", "sparse indices must be integers")
    require(indptr.shape == (rows + 1,) and indptr[0] == 0, "sparse rows do not match their shape")
    require(data.shape == indices.shape == (indptr[-1],), "sparse values and indices differ")
    require((indptr[1:] >= indptr[:-1]).all(), "sparse rows overlap")
    require(((indices >= 0) & (indices < width)).all(), "a sparse column is out of range")
    return sparse.csr_matrix((data, indices, indptr), shape=(rows, width), copy=True)


def _restore(estimator: Any, state: dict[str, Any]) -> Any:
    require(all(map(is_state, state)), "an attribute is not fitted state")
    vars(estimator).update(state)
    if "scorer_" in state and isinstance(estimator.scoring, str | None):
        estimator.scorer_ = check_scoring(estimator.estimator, estimator.scoring)
    if isinstance(estimator, Preprocessor) or (isinstance(estimator, TableEncoder) and state):
        estimator.check()
    elif isinstance(estimator, TableModel) and state:
        estimator._check_state()
    elif "_machines" in state or (isinstance(estimator, Method) and state):
        classes = estimator.classes_
        require(isinstance(classes, np.ndarray) and classes.ndim == 1, "classes must be a list")
        pairs = sorted(tuple(sorted((m.minority, m.majority))) for m in estimator._machines)
        count = len(classes)
        one_each = len(pairs) == count * (count - 1) // 2 > 0
        require(one_each and pairs == list(combinations(range(count), 2)), "machines miss a class")
    return estimator


def _record(cls: type, stored: dict[str, Any]) -> Any:
    hints, names = field_types(cls), record_fields(cls)
    fields = {names[name]: value for name, value in stored.items()}
    for name, value in fields.items():
        require(_fits(value, hints[name]), f"{cls.__name__}.{name} has the wrong type")
    return cls(**fields)


field_types = functools.cache(typing.get_type_hints)


def _fits(value: Any, hint: Any) -> bool:
    """Whether a value is of the annotated type, as far as plain classes and tuples go."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is tuple and arguments[-1:] == (...,):
        return isinstance(value, tuple | list) and all(_fits(v, arguments[0]) for v in value)
    if hint is float:
        return isinstance(value, int | float)
    cls = origin or hint
    return hint is Any or not isinstance(cls, type) or isinstance(value, cls)
