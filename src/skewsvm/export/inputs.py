"""A graph's inputs: one for each raw column, and the way from those to the encoded matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skewsvm.errors import InputError
from skewsvm.export import encodings
from skewsvm.export.dates import read_dates
from skewsvm.export.feed import FREE_TEXT
from skewsvm.export.graph import Tensor, stack
from skewsvm.export.levels import level_codes, without_gaps
from skewsvm.tables.cells.numbers import read_numeral
from skewsvm.tables.cells.text import listed, positional_name
from skewsvm.tables.schema import Schema, origin_of

MATRIX = "X"
# With more columns than this and no names, an input for each would help nobody.
_MOST_UNNAMED_INPUTS = 1000
_BY_KIND = {
    "number": (float, "a number; NaN for a gap"),
    "category": (str, "a category; an empty string for a gap"),
    "free text": (str, FREE_TEXT),
    "date": (str, "a date as 2024-03-31 or 2024-03-31T14:30:00Z; an empty string for a gap"),
}
_TYPE_NAMES = {float: "float64", int: "int64", bool: "bool", str: "string"}


class Port(NamedTuple):
    """An input or an output. `row_shape` is empty if it has one value for each row."""

    name: str
    kind: type
    holds: str
    row_shape: tuple[int, ...] = ()

    def as_json(self) -> dict[str, str]:
        shape = ", ".join(map(str, ("N", *self.row_shape)))
        return {
            "name": self.name,
            "type": f"{_TYPE_NAMES[self.kind]}[{shape}]",
            "holds": self.holds,
        }


# A table of events has kinds that a graph takes as it does others.
_TAKEN_AS = {"time": "date", "entity": "category", "history": "number"}


class TableInputs:
    """The raw columns of a model that has an encoder."""

    def __init__(self, encoder: Any, schema: Schema) -> None:
        self._kinds = {name: _TAKEN_AS.get(kind, kind) for name, kind in encoder.kinds_.items()}
        if odd := [name for name, kind in self._kinds.items() if kind not in _BY_KIND]:
            raise InputError(f"The kind of column {listed(odd)} has no form in ONNX.")
        self._encoder, self.schema, self._markers = encoder, schema, schema.origin.missing
        self.ports = [Port(name, *_BY_KIND[kind]) for name, kind in self._kinds.items()]

    def matrix(self, given: Sequence[Tensor]) -> Tensor:
        encoder, columns, categories = self._encoder, {}, {}
        for (name, kind), cells in zip(self._kinds.items(), given, strict=True):
            if kind == "number":
                columns[name] = self._numbers(cells)
            elif kind == "date":
                columns[name] = read_dates(name, cells, encoder.date_formats_[name], self._markers)
            elif kind == "free text":
                columns[name] = without_gaps(cells, self._markers)
            else:
                categories[name] = cells
        if categories:
            columns |= level_codes(categories, encoder._levels, self._markers)
        return encodings.apply(encoder, columns)

    def _numbers(self, cells: Tensor) -> Tensor:
        missing = cells.op("IsInf")
        for number in (read_numeral(marker)[0] for marker in self._markers):
            if np.isfinite(number):
                missing |= cells.equals(number)
        return missing.where(np.nan, cells)


class NumberInputs:
    """The columns of a model that takes finite numbers alone. `scales` are a sparse matrix's."""

    def __init__(self, width: int, names: Any = None, scales: np.ndarray | None = None) -> None:
        self._scales = scales
        if scales is not None or (names is None and width > _MOST_UNNAMED_INPUTS):
            self.ports = [Port(MATRIX, float, "every column, as finite numbers", (width,))]
        else:
            names = map(positional_name, range(width)) if names is None else map(str, names)
            self.ports = [Port(name, float, "a finite number") for name in names]

    def matrix(self, given: Sequence[Tensor]) -> Tensor:
        X = given[0] if self.ports[0].row_shape else stack(given)
        message = "The input holds NaN or infinity, and this model has no way to fill a gap."
        X = X.unless(X.op("IsNaN") | X.op("IsInf"), message)
        return X if self._scales is None else encodings.scale_sparse(self._scales, X)


Inputs = TableInputs | NumberInputs


def inputs_of(owner: Any, encoder: Any) -> Inputs:
    """`owner` is the estimator that takes the raw rows, which may be the encoder itself."""
    if encoder.is_sparse:
        return NumberInputs(encoder.n_columns_, scales=encoder.scales_)
    return TableInputs(encoder, owner._schema or Schema.of(owner, encoder, origin_of(owner)))
