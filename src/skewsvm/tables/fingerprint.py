"""A digest of a data set's values, which is the same whatever file or frame held them."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import HISTORY
from skewsvm.tables.parsed import Coded


def data_fingerprint(dataset: Dataset) -> str:
    """SHA-256 of the rows in their order: the columns in use, labels, weights, groups and times."""
    digest = hashlib.sha256()
    for name, values in _parts(dataset):
        if values is not None:
            words, numbers = _canonical(values)
            digest.update(json.dumps([name, words, len(numbers)]).encode())
            digest.update(numbers.tobytes())
    return digest.hexdigest()


def _parts(dataset: Dataset) -> Iterator[tuple[str, Any]]:
    X, log = dataset.samples.X, dataset.log
    if sparse.issparse(X):
        cells = X.sorted_indices().tocoo()
        yield from {"rows": cells.row, "columns": cells.col, "values": cells.data}.items()
    elif log is not None:  # Rows without a label count too, through their history.
        yield from log.table.columns.items()
        yield "labelled", log.labelled
    else:
        yield from (item for item in X.columns.items() if dataset.kinds[item[0]] is not HISTORY)
    yield "labels", dataset.labels
    yield "weights", dataset.weights
    yield "groups", dataset.groups
    yield "times", dataset.times


def _canonical(values: Any) -> tuple[list[str | None], np.ndarray]:
    """Any distinct words, in order of appearance; and a number for each row."""
    if not isinstance(values, Coded) and values.dtype.kind not in "biuf":
        values = Coded.of(pl.Series(values.astype(str)))
    if isinstance(values, Coded):
        used, codes = values.compact()
        return values.distinct.values[used].tolist(), codes.astype("<f8")
    numbers = values.astype(np.float64) + 0.0  # so that zero has no sign
    return [], np.where(np.isnan(numbers), np.inf, numbers).astype("<f8")
