"""The homogeneous SVM: its bias is penalised like a weight, so one class is enough to fit it.

Its dual has the kernel K + 1 and no equality constraint, whereas the solver keeps `sum(a)` at 0.
So one unbounded variable is added, for a unit vector at right angles to every row. It takes the
value `-sum(a)`, which frees the other variables, and its square supplies the "+ 1".
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.store import KernelStore
from skewsvm.methods.task import Task


def solve_homogeneous(task: Task, cost: Floats, squared: bool) -> Floats:
    """`y * alpha` for each row, where a violation or its square costs `cost`; 0 leaves a row out.

    The score is `K @ coef + sum(coef)`.
    """
    used = np.flatnonzero(cost)
    y, cost = task.y[used], cost[used]
    bound, ridge = (np.inf, 0.5 / cost) if squared else (cost, np.zeros(len(used)))
    lower = np.append(np.where(y > 0, 0.0, -bound), -np.inf)
    upper = np.append(np.where(y > 0, bound, 0.0), np.inf)
    variables = np.arange(len(used) + 1)
    lifted = replace(task, store=_LiftedStore(task.store, task.rows[used], ridge), rows=variables)
    coef = np.zeros(len(task))
    coef[used] = lifted.solve_dual(variables, np.append(y, 0.0), lower, upper, None).coef[:-1]
    return coef


class _LiftedStore(KernelStore):
    """Some rows of a store with `ridge` added to their diagonal, and then the unit vector."""

    def __init__(self, inner: KernelStore, rows: Indices, ridge: Floats) -> None:
        super().__init__(inner.X, inner.kernel)
        self.rounding = inner.rounding
        self._inner, self._rows, self._added = inner, rows, np.append(ridge, 1.0)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        values = np.where(rows[:, None] == columns, self._added[columns], 0.0)
        real_rows, real_columns = rows < len(self._rows), columns < len(self._rows)
        values[np.ix_(real_rows, real_columns)] += self._inner.block(
            self._rows[rows[real_rows]], self._rows[columns[real_columns]]
        )
        return values

    def sums(self, rows: Indices, coef: Floats, columns: Indices) -> Floats:
        sums = (np.bincount(rows, coef, len(self._added)) * self._added)[columns]
        real_rows, real_columns = rows < len(self._rows), columns < len(self._rows)
        sums[real_columns] += self._inner.sums(
            self._rows[rows[real_rows]], coef[real_rows], self._rows[columns[real_columns]]
        )
        return np.asarray(sums)

    @cached_property
    def exact(self) -> KernelStore:
        return _LiftedStore(self._inner.exact, self._rows, self._added[:-1])
