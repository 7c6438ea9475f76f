"""From a model to JSON and plain arrays. docs/model-format.md describes the result."""

import hashlib
import math
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.kernels import Kernel
from skewsvm.errors import InputError
from skewsvm.persistence.classes import NotSaved, is_record, is_state, record_fields, stored_name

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
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            value = value.item()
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
