"""Between a model and JSON with plain arrays, as docs/model-format.md describes them.

Nothing is imported or called on the file's word.
"""

import functools
import hashlib
import math
import types
import typing
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.forms import require
from skewsvm.core.kernels import Kernel
from skewsvm.errors import InputError
from skewsvm.methods.base.method import Method
from skewsvm.persistence.classes import (
    NotSaved,
    find_class,
    is_record,
    is_state,
    record_fields,
    stored_name,
)
from skewsvm.tables.cells.delays import parse_delay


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
        from sklearn.metrics import check_scoring  # slow to import

        estimator.scorer_ = check_scoring(estimator.estimator, estimator.scoring)
    if "_machines" in state or (isinstance(estimator, Method) and state):
        classes = estimator.classes_
        require(isinstance(classes, np.ndarray) and classes.ndim == 1, "classes must be a list")
        require(estimator._joins_every_class(), "machines miss a class")
    if (state or not hasattr(estimator, "fit")) and hasattr(estimator, "_check_state"):
        estimator._check_state()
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


# These mark a sampler, a splitter, a distribution and a random generator.
_FIT_ONLY_METHODS = ("fit_resample", "get_n_splits", "rvs", "standard_normal")


class Encoder:
    """Walks one model. Arrays go to `arrays`, once each; the rest is returned as JSON data."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.kernel: Any = None  # the model's kernel function, if it has one
        self._names: dict[tuple[Any, ...], str] = {}

    def encode(self, value: Any, place: str) -> Any:
        """`place` says where the value is in the model, for messages."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, timedelta | np.timedelta64):  # a label delay
            return np.format_float_positional(parse_delay(value, is_dated=True), trim="-") + "s"
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value, place)
        if sparse.issparse(value):
            matrix = value.tocsr()
            parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
            return {"type": "csr", **self._each(parts, place)}
        if type(value).__module__.startswith("skewsvm."):
            if stored_name(type(value)):
                return self._object(value, place)
        elif isinstance(value, list | range):
            return [self.encode(item, f"{place}[{i}]") for i, item in enumerate(value)]
        elif isinstance(value, tuple):
            return {"type": "tuple", "items": self.encode(list(value), place)}
        elif isinstance(value, dict):
            items = [self.encode([k, v], f"{place}[{k!r}]") for k, v in value.items()]
            return {"type": "dict", "items": items}
        return self._foreign(value, place)

    def _each(self, values: dict[str, Any], place: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{place}.{name}") for name, value in values.items()}

    def _array(self, array: np.ndarray, place: str) -> dict[str, Any]:
        if isinstance(array, np.ma.MaskedArray):
            mask = np.ma.getmaskarray(array)
            data = array.filled(0) if array.dtype.kind in "biuf" else array.data
            return {"type": "masked", **self._each({"data": data, "mask": mask}, place)}
        if array.dtype.kind in "UO":
            kind = "strings" if array.dtype.kind == "U" else "objects"
            items = self.encode(array.ravel().tolist(), place)
            return {"type": kind, "shape": list(array.shape), "items": items}
        if array.dtype.kind not in "biuf" or array.itemsize > 8:
            raise InputError(f"Cannot save {place}: a model file holds no {array.dtype} arrays.")
        array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        key = (array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).digest())
        name = self._names.setdefault(key, str(len(self._names)))
        self.arrays[name] = array
        return {"type": "array", "name": name}

    def _object(self, value: Any, place: str) -> dict[str, Any]:
        cls = type(value)
        if isinstance(value, Kernel) and value.function is not None:
            if self.kernel not in (None, value.function):
                raise InputError(f"Cannot save {place}: a file allows one kernel function only.")
            self.kernel = value.function
        if is_record(cls):
            fields = {stored: getattr(value, name) for stored, name in record_fields(cls).items()}
            return {
                "type": "record",
                "class": stored_name(cls),
                "fields": self._each(fields, place),
            }
        # The state comes first, so that the kernel function is known among the parameters.
        state = self._each({k: v for k, v in vars(value).items() if is_state(k)}, place)
        params = value.get_params(deep=False) if hasattr(value, "get_params") else {}
        return {
            "type": "estimator",
            "class": stored_name(cls),
            "params": self._each(params, place),
            "state": state,
        }

    def _foreign(self, value: Any, place: str) -> dict[str, Any]:
        name = getattr(value, "__name__", type(value).__name__)
        if callable(value) and value == self.kernel:
            return {"type": "kernel", "name": name}
        is_fit_only = any(hasattr(value, method) for method in _FIT_ONLY_METHODS)
        if callable(value) or is_fit_only:
            return self._object(NotSaved(name), place)
        raise InputError(
            f"Cannot save {place}, which is a {type(value).__module__}.{type(value).__name__}: "
            "a model file holds only skewsvm's own estimators and plain data."
        )
