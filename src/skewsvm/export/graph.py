"""A small builder of ONNX graphs, in which tensors are combined much as NumPy's arrays are.

Floats are doubles and integers are 64 bits wide, so a constant's Python type must be its tensor's.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from skewsvm.errors import TooLarge

ML_DOMAIN = "ai.onnx.ml"
#: ONNX Runtime's own operators. A graph names this set only if it uses one.
RUNTIME_DOMAIN = "com.microsoft"
# The first versions that can split strings and match patterns.
_IR_VERSION, _OPSETS = 9, {"": 20, ML_DOMAIN: 4}
_TYPES = {
    float: TensorProto.DOUBLE,
    int: TensorProto.INT64,
    bool: TensorProto.BOOL,
    str: TensorProto.STRING,
}
_DTYPES = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_, "U": object, "O": object}
_MOST_BYTES = 2_000_000_000  # a protocol buffer holds 2 GiB
_VALUES_PER_BATCH = 1 << 18
END = np.iinfo(np.int64).max


def _binary(op: str, swapped: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda a, b: a.graph.add(op, b, a) if swapped else a.graph.add(op, a, b)


@dataclass(frozen=True, eq=False)
class Tensor:
    """The output of a node."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that an array on the left leaves the operation to us
    __add__, __radd__ = _binary("Add"), _binary("Add", swapped=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", swapped=True)
    __truediv__, __mod__, __matmul__ = _binary("Div"), _binary("Mod"), _binary("MatMul")
    __lt__, __gt__, __ge__ = _binary("Less"), _binary("Greater"), _binary("GreaterOrEqual")
    __and__, __or__, equals = _binary("And"), _binary("Or"), _binary("Equal")

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def op(self, op: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.add(op, self, *others, **attributes)

    def cast(self, kind: type) -> "Tensor":
        return self.op("Cast", to=_TYPES[kind])

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def sum(self, axis: int = -1, keepdims: bool = False) -> "Tensor":
        return self.op("ReduceSum", [axis], keepdims=int(keepdims))

    def any(self) -> "Tensor":
        return self.cast(int).op("ReduceSum", keepdims=0) > 0

    def take(self, positions: Any, axis: int = 0) -> "Tensor":
        """Take strings along their last axis only: onnxruntime copies the first of each block."""
        return self.op("Gather", positions, axis=axis)

    def look_up(self, table: Any) -> "Tensor":
        """`table[self]`."""
        return self.graph.add("Gather", table, self)

    def position_in(self, keys: Sequence[int] | Sequence[str], codes: Any = None) -> "Tensor":
        """Each value's position in `keys`, or the code at that position; -1 if it is absent."""
        entries = {"keys_strings" if isinstance(keys[0], str) else "keys_int64s": keys}
        entries["values_int64s"] = list(range(len(keys)) if codes is None else codes)
        return self.op("LabelEncoder", domain=ML_DOMAIN, default_int64=-1, **entries)

    def slice(self, start: int, stop: int = END, axis: int = 0) -> "Tensor":
        return self.op("Slice", [start], [stop], [axis])

    def unsqueeze(self, axis: int = -1) -> "Tensor":
        return self.op("Unsqueeze", [axis])

    def unless(self, faults: "Tensor", message: str) -> "Tensor":
        """The same values; but the run stops with `message` if any of `faults` is true.

        ONNX has no assertion. An index goes out of bounds, and the runtime names that node.
        """
        return self.unsqueeze(0).op("Gather", faults.any().cast(int), name=message)


def concatenate(parts: Sequence[Tensor], axis: int = 1) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=axis)


def stack(columns: Iterable[Tensor], axis: int = 1) -> Tensor:
    return concatenate([column.unsqueeze(axis) for column in columns], axis)


def check_size(values: int) -> None:
    """Refuse a model with more numbers than a file can hold."""
    if 8 * values > _MOST_BYTES:
        raise TooLarge(
            f"The graph would take over {8 * values / 1e9:.1f} GB, and an ONNX file holds 2. "
            "Sparse rows are stored in full there: fit with fewer columns or a linear kernel."
        )


class Graph:
    """`reserved` holds the names of the inputs and outputs, which no other tensor may take."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved, self._numbers = set(reserved), count()
        self._nodes: list[NodeProto] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._types: list[Any] = []
        self._constants: dict[Any, TensorProto] = {}
        self._values = 0
        self._opsets = dict(_OPSETS)

    def input(self, name: str, kind: type, *shape: int, doc: str = "") -> Tensor:
        """An input with any number of rows, each of this shape."""
        self._inputs.append(helper.make_tensor_value_info(name, _TYPES[kind], ["N", *shape], doc))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, kind: type, *shape: int, doc: str = "") -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _TYPES[kind], ["N", *shape], doc))

    def add(self, op: str, *inputs: Any, **attributes: Any) -> Tensor:
        """A node of one output. An input that is no `Tensor` becomes a constant."""
        return self.add_several(op, 1, *inputs, **attributes)[0]

    def add_several(self, op: str, outputs: int, *inputs: Any, **attributes: Any) -> list[Tensor]:
        given = [(x if isinstance(x, Tensor) else self.constant(x)).name for x in inputs]
        names = [self._new_name(op) for _ in range(outputs)]
        self._opsets.setdefault(attributes.get("domain", ""), 1)
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        self._nodes.append(helper.make_node(op, given, names, **attributes))
        return [Tensor(self, name) for name in names]

    def typed(self, tensor: Tensor, kind: type, rank: int) -> Tensor:
        """State what an operator gives that ONNX's checker does not know."""
        self._types.append(_declared(tensor, kind, rank))
        return tensor

    def constant(self, values: Any) -> Tensor:
        """Equal constants are stored once."""
        array = np.asarray(values)
        array = np.asarray(values, _DTYPES[array.dtype.kind])
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        key = array.dtype, array.shape, hashlib.sha256(content).digest()
        if key not in self._constants:
            self._values += array.size
            check_size(self._values)
            self._constants[key] = numpy_helper.from_array(array, self._new_name("constant"))
        return Tensor(self, self._constants[key].name)

    def in_batches(
        self, X: Tensor, values_per_row: int, work: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """`work(X)`, from matrix to matrix, on so few rows at a time that memory stays bounded."""
        most = max(1, _VALUES_PER_BATCH // max(1, values_per_row))
        rows, width = X.op("Shape", end=1), X.op("Shape", start=1)
        batches = ((rows + (most - 1)) / most).op("Max", 1)
        size = ((rows + batches - 1) / batches).op("Max", 1)
        padding = concatenate([self.constant([0]), batches * size - rows], 0)
        padded = self.add("Pad", X, padding, 0.0, [0])
        with self._body((float, 2)) as (body, (batch,)):
            body.output.append(_declared(work(batch), float, 2))
        shape = concatenate([batches, size, width], 0)
        done = padded.op("Reshape", shape).op("Scan", body=body, num_scan_inputs=1)
        return done.op("Flatten", axis=2).op("Slice", [0], rows)

    def repeat(
        self,
        cells: Tensor,
        pending: Callable[[Tensor], Tensor],
        step: Callable[[Tensor], Tensor],
        most: int = END,
    ) -> Tensor:
        """Pass the strings that are `pending` through `step`, until none is or `most` times."""
        chosen = pending(cells)
        carried = (bool, 0), (str, 1), (bool, 1)
        with self._body((int, 0), *carried) as (body, (_, _, current, mask)):
            places = mask.op("NonZero").op("Reshape", [-1])
            changed = current.op("ScatterElements", places, step(current.take(places)))
            left = pending(changed)
            results = zip((left.any(), changed, left), carried, strict=True)
            body.output.extend(_declared(tensor, *form) for tensor, form in results)
        return self.add_several("Loop", 2, most, chosen.any(), cells, chosen, body=body)[0]

    def for_each(
        self, cells: Tensor, work: Callable[[Tensor], Tensor], kind: type, rank: int
    ) -> Tensor:
        """The results of `work`, stacked. It gets each cell as a tensor of length 1."""
        with self._body((int, 0), (bool, 0)) as (body, (place, goes_on)):
            done = work(cells.take(place.unsqueeze()))
            body.output.append(_declared(goes_on.op("Identity"), bool, 0))
            body.output.append(_declared(done, kind, rank))
        return self.add("Loop", cells.op("Size"), True, body=body)

    def joined(self, pieces: Tensor) -> Tensor:
        """One or more strings as one, by joining neighbours until no more is left."""
        with self._body((int, 0), (bool, 0), (str, 1)) as (body, (_, _, current)):
            padded = current.op("Concat", [""], axis=0)
            firsts, seconds = (
                padded.op("Slice", [a], [b], [0], [2]) for a, b in ((0, -1), (1, END))
            )
            halved = firsts.op("StringConcat", seconds)
            body.output.extend(
                [_declared(halved.op("Size") > 1, bool, 0), _declared(halved, str, 1)]
            )
        return self.add("Loop", END, True, pieces, body=body)

    def model(self, metadata: Mapping[str, str], **fields: str) -> ModelProto:
        constants = list(self._constants.values())
        graph = helper.make_graph(self._nodes, "model", self._inputs, self._outputs, constants)
        graph.value_info.extend(self._types)
        opsets = [helper.make_opsetid(*opset) for opset in self._opsets.items()]
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets, **fields)
        helper.set_model_props(model, dict(metadata))
        return model

    @contextmanager
    def _body(self, *forms: tuple[type, int]) -> Iterator[tuple[GraphProto, list[Tensor]]]:
        """A subgraph that takes the nodes added meanwhile. Each input has a type and a rank."""
        body, outer = GraphProto(name=self._new_name("body")), (self._nodes, self._types)
        inputs = [Tensor(self, self._new_name("input")) for _ in forms]
        body.input.extend(_declared(x, *form) for x, form in zip(inputs, forms, strict=True))
        self._nodes, self._types = [], []
        yield body, inputs
        body.node.extend(self._nodes)
        body.value_info.extend(self._types)
        self._nodes, self._types = outer

    def _new_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._reserved)


def _declared(tensor: Tensor, kind: type, rank: int) -> Any:
    return helper.make_tensor_value_info(tensor.name, _TYPES[kind], [None] * rank)
