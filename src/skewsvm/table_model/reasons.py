"""A row's leading contributions in words: the column, its value as written, and the direction."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.io.table import Table
from skewsvm.table_model.explaining import make_explainer
from skewsvm.table_model.intake import Features, LaterTable
from skewsvm.table_model.model import TableModel

_LONGEST_VALUE = 80
# Smaller contributions are left by rounding.
_NEGLIGIBLE = 1e-9


class Reasons:
    """Of two classes, the rare one's log-odds are explained; of many, the predicted label's."""

    def __init__(self, model: TableModel, later: LaterTable, count: int) -> None:
        self._model, self._later, self._count = model, later, count
        self._explainer = cache(partial(make_explainer, model))

    def columns(
        self, table: Table, features: Features, rows: slice, positions: np.ndarray
    ) -> list[pl.Series]:
        """`reason_1` and so on, for these rows of a batch. `positions` are of their labels."""
        model = self._model
        if isinstance(features, dict):
            features = {name: values[rows] for name, values in features.items()}
            state = self._cell_statement(table, rows)
        else:
            features = features[rows]
            state = self._index_statement(features)
        parts = ColumnParts(model.encoder_).split(features) if len(positions) else np.zeros((0, 0))
        if model.pos_label_ is not None:
            positions = np.full_like(positions, model._positive_position)
        texts = np.full((self._count, len(positions)), None, object)
        for position in np.unique(positions):
            alike = np.flatnonzero(positions == position)
            explainer = self._explainer(model.classes_.tolist()[position])
            found = sparse.csr_matrix(explainer.contributions(parts[alike])[0])
            ends = found.indptr[1:-1]
            each = zip(
                alike, np.split(found.indices, ends), np.split(found.data, ends), strict=True
            )
            for row, columns, sizes in each:
                leading = np.argsort(-abs(sizes), kind="stable")[: self._count]
                for rank, j in enumerate(leading[abs(sizes[leading]) > _NEGLIGIBLE]):
                    texts[rank, row] = f"{state(int(row), int(columns[j]))} ({_effect(sizes[j])})"
        return [pl.Series(f"reason_{k + 1}", t.tolist(), pl.String) for k, t in enumerate(texts)]

    def _cell_statement(self, table: Table, rows: slice) -> Callable[[int, int], str]:
        names = self._later.names_in(table)

        @cache
        def cells(column: int) -> list[str | None]:
            written = table.as_written(names[column])[rows]
            if written.dtype == pl.Duration:  # which Polars cannot cast to text
                return written.dt.to_string("polars").to_list()
            return written.cast(pl.String).to_list()

        def state(row: int, column: int) -> str:
            value = " ".join((cells(column)[row] or "").split())
            if len(value) > _LONGEST_VALUE:
                value = value[: _LONGEST_VALUE - 3] + "..."
            return f"{names[column]} = {value}" if value else f"{names[column]} is missing"

        return state

    def _index_statement(self, matrix: sparse.csr_matrix) -> Callable[[int, int], str]:
        first, kept = self._later.first_index, getattr(self._model.encoder_, "kept_", None)

        def state(row: int, column: int) -> str:
            column = column if kept is None else int(kept[column])
            return f"index {column + first} = {matrix[row, column]:.15g}"

        return state


def _effect(size: float) -> str:
    digits = f"{size:+.2f}" if abs(size) >= 0.01 else f"{size:+.1g}"
    return f"{'raises' if size > 0 else 'lowers'}, {digits}"
