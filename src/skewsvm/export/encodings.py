"""Each encoding as a graph, from parsed columns to its block of the encoded matrix."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from skewsvm.errors import InputError
from skewsvm.export import dates
from skewsvm.export.graph import Tensor, concatenate, stack
from skewsvm.export.interpolation import interpolate, search_sorted
from skewsvm.export.words import term_sums
from skewsvm.tables.encoder import TableEncoder
from skewsvm.tables.encodings import (
    FLAG,
    LARGEST_EFFECT,
    Crossing,
    Lookup,
    MissingFlags,
    Numbers,
    Span,
    Words,
)
from skewsvm.tables.factors import DAY, Bins, DatePart, Levels, Seconds
from skewsvm.tables.legacy import OTHER_LEVEL, Preprocessor
from skewsvm.tables.sparse_scaling import FARTHEST

#: Numbers, dates and texts as `TableEncoder.encode` takes them; categories as their levels' codes.
Columns = Mapping[str, Tensor]


def apply(part: Any, columns: Columns) -> Tensor:
    """An encoder's matrix, an encoding's block, or a factor's codes."""
    if type(part) not in CONVERTERS:
        raise InputError(f"The model holds a {type(part).__name__}, which has no form in ONNX.")
    return CONVERTERS[type(part)](part, columns)


def scale_sparse(scales: np.ndarray, X: Tensor) -> Tensor:
    return (X / scales).op("Clip", -FARTHEST, FARTHEST)


def _table_encoder(encoder: TableEncoder, columns: Columns) -> Tensor:
    return concatenate([apply(encoding, columns) for encoding in encoder.encodings_])


def _one_hot(encoder: Preprocessor, columns: Columns) -> Tensor:
    blocks = []
    if encoder.numbers_:
        X = stack(columns[name] for name in encoder.numbers_)
        X = X.op("IsNaN").where(encoder.medians_, X)
        blocks.append(scale_sparse(encoder.scales_, X - encoder.means_))
    for name, levels in encoder.levels_.items():
        unseen = [level == OTHER_LEVEL for level in levels]
        blocks.append(columns[name].look_up(np.vstack([np.eye(len(levels)), unseen])))
    return concatenate(blocks)


def _numbers(encoding: Numbers, columns: Columns) -> Tensor:
    X = stack(columns[name] for name in encoding.sources)
    missing = X.op("IsNaN")
    return missing.where(encoding.fills, interpolate(encoding.curves, missing.where(0.0, X)))


def _missing_flags(encoding: MissingFlags, columns: Columns) -> Tensor:
    return stack(columns[name] for name in encoding.sources).op("IsNaN").where(FLAG, 0.0)


def _lookup(encoding: Lookup, columns: Columns) -> Tensor:
    return apply(encoding.factor, columns).look_up(encoding.table)


def _crossing(encoding: Crossing, columns: Columns) -> Tensor:
    key = apply(encoding.factors[0], columns)
    for factor in encoding.factors[1:]:
        key = key * factor.size + apply(factor, columns)
    table = np.vstack([encoding.table, np.zeros(len(encoding.names))])
    return key.position_in(encoding.keys.tolist()).look_up(table)  # -1 takes the zeros


def _span(encoding: Span, columns: Columns) -> Tensor:
    first, last = (apply(factor, columns) for factor in encoding.factors)
    return _numbers(encoding.curve, {encoding.names[0]: (last - first) / float(DAY)})


def _words(encoding: Words, columns: Columns) -> Tensor:
    scores = term_sums(encoding, columns[encoding.source]) + encoding.intercepts
    return (scores / LARGEST_EFFECT).op("Tanh") * LARGEST_EFFECT


def _seconds(factor: Seconds, columns: Columns) -> Tensor:
    return columns[factor.source].op("Floor")


def _levels(factor: Levels, columns: Columns) -> Tensor:
    return columns[factor.source]


def _bins(factor: Bins, columns: Columns) -> Tensor:
    values = columns[factor.source]
    return values.op("IsNaN").where(factor.size - 1, search_sorted(factor.edges, values))


def _date_part(factor: DatePart, columns: Columns) -> Tensor:
    seconds = columns[factor.source]
    missing = seconds.op("IsNaN")
    return missing.where(factor.size - 1, dates.PARTS[factor.part](missing.where(0.0, seconds)))


CONVERTERS: dict[type, Callable[[Any, Columns], Tensor]] = {
    TableEncoder: _table_encoder,
    Preprocessor: _one_hot,
    Numbers: _numbers,
    MissingFlags: _missing_flags,
    Lookup: _lookup,
    Crossing: _crossing,
    Span: _span,
    Words: _words,
    Seconds: _seconds,
    Levels: _levels,
    Bins: _bins,
    DatePart: _date_part,
}
