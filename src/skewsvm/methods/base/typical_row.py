"""A row like the training rows, from what a fitted form keeps of them."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Rows
from skewsvm.core.forms import stack_rows
from skewsvm.inspection.background import median_row
from skewsvm.methods.auto.blend import (
    BlendPart,
    ChainedColumns,
    CurvedColumns,
    MixedColumns,
    ScaledColumns,
)


def typical_row(estimator: Any) -> Rows:
    """The median of the stored rows, or zeros if there are none, as with a precomputed kernel."""
    width = estimator.n_features_in_
    estimator = getattr(estimator, "best_estimator_", estimator)
    if hasattr(estimator, "typical_row_"):  # its forms keep no rows
        return estimator.typical_row_
    stored = [rows for rows in _stored_rows(estimator._machines) if rows.shape[0]]
    stored = [rows for rows in stored if rows.shape[1:] == (width,)]
    return median_row(stack_rows(stored)) if stored else np.zeros((1, width))


def _stored_rows(value: Any) -> Iterator[Rows]:
    if isinstance(value, BlendPart):
        yield _ahead_of_view(value.view, value.expansions[0].centres.vectors)
    elif getattr(value, "vectors", None) is not None:
        yield value.vectors
    elif is_dataclass(value):
        yield from _stored_rows([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _stored_rows(item)


def _ahead_of_view(view: Any, vectors: Rows) -> Rows:
    """A blend's centres are in its views' coordinates, not in the user's."""
    match view:
        case ChainedColumns(views=(first, *_)):
            return _ahead_of_view(first, vectors)
        case MixedColumns(centre=centre):
            return centre[None]
        case CurvedColumns(knots=knots):
            return np.median(knots, axis=1)[None]
        case ScaledColumns(factors=factors):
            inverse = np.divide(1.0, factors, out=np.zeros_like(factors), where=factors != 0)
            return median_row(vectors) @ sparse.diags_array(inverse)
    return vectors[:0]
