"""Each input column's contribution to a model's log-odds, for dense or sparse rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import require
from skewsvm.core.kernels import batches
from skewsvm.errors import InputError, option
from skewsvm.inspection.background import median_row
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.inspection.shapley import Shapley
from skewsvm.io import limits

if TYPE_CHECKING:
    import pandas as pd

BASELINE = "(baseline)"


class Explainer:
    """`log_odds` takes encoded rows. `background` is as `parts.split` gives it."""

    def __init__(
        self, log_odds: Callable[[Rows], Floats], parts: ColumnParts, background: Rows
    ) -> None:
        require(background.shape[1] == parts.width, "the background does not fit the columns")
        if not background.shape[0]:
            raise InputError(f"{option('background')} has no rows.")
        self._log_odds, self._parts, self._background = log_odds, parts, background

    def contributions(self, rows: Rows) -> tuple[Rows, float]:
        """For rows from `parts.split`: a column for each input column, and the baseline."""
        if not sparse.issparse(rows):
            return self._shapley.values(rows), self._shapley.baseline
        typical = median_row(sparse.csr_matrix(self._background))
        each = [self._of_sparse_row(rows[[i]], typical) for i in range(rows.shape[0])]
        return sparse.vstack([rows[:0], *each], "csr"), float(self._log_odds(typical)[0])

    def frame(self, rows: Rows, names: Sequence[str], X: Any) -> "pd.DataFrame":
        """`contributions` under the columns' names, with the index of X if it has one."""
        import pandas as pd  # the command line never needs it

        advice = "Explain fewer rows at a time."
        cells = rows.shape[0] * len(names)
        limits.check_limit("The explanation", cells, limits.MAX_CELLS, "cells", advice)
        values, baseline = self.contributions(rows)
        values = values.toarray() if sparse.issparse(values) else values
        table = np.column_stack([values, np.full(len(values), baseline)])
        index = X.index if isinstance(X, pd.DataFrame) and len(X) == len(table) else None
        return pd.DataFrame(table, index, [*names, BASELINE])

    def dependence(self, X: Any, column: int, most: int | None = None) -> Floats:
        """How much each row's value in one input column raises the background's mean log-odds.

        X is a parsed table. `most` bounds the number of background rows that are used.
        """
        rows = self._parts.split(X)
        background, taken = self._background[:most], self._parts.owners == column
        means = []
        for part in batches(len(rows), background.size):
            mixed = np.where(taken, rows[part, None], background).reshape(-1, len(taken))
            means.append(self._of_parts(mixed).reshape(-1, len(background)).mean(axis=1))
        return np.concatenate(means) - self._of_parts(background).mean()

    def _of_parts(self, rows: Floats) -> Floats:
        return self._log_odds(self._parts.join(rows))

    @cached_property
    def _shapley(self) -> Shapley:
        background = self._background
        background = background.toarray() if sparse.issparse(background) else background
        return Shapley(self._of_parts, background, self._parts.owners)

    def _of_sparse_row(self, row: Any, typical: Any) -> Any:
        """Only the columns that either row fills can matter."""
        used = np.union1d(row.indices, typical.indices)
        if not len(used):
            return row
        ends = np.arange(len(used) + 1)
        widen = sparse.csr_matrix((np.ones(len(used)), used, ends), (len(used), row.shape[1]))

        def widened(narrow: Floats) -> Any:
            return (sparse.csr_matrix(narrow) @ widen).sorted_indices()

        start = typical[:, used].toarray()
        shapley = Shapley(lambda narrow: self._log_odds(widened(narrow)), start, ends[:-1])
        return widened(shapley.values(row[:, used].toarray()))
