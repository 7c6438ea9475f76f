"""What our imbalanced-learn samplers share: settings, types in and out, and a two-class task."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from imblearn.base import BaseSampler
from imblearn.over_sampling.base import BaseOverSampler
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from skewsvm.core.arrays import Indices, Rows
from skewsvm.core.forms import stack_rows
from skewsvm.core.kernels import NAMED_KERNELS
from skewsvm.core.store import open_store
from skewsvm.core.threads import serial_blas
from skewsvm.errors import SkewSVMWarning
from skewsvm.methods.base.method import Seeded
from skewsvm.methods.base.settings import (
    FRACTION,
    FUNCTION,
    POSITIVE,
    check_settings,
    estimator,
    instance_of,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.task import FitState, Task
from skewsvm.methods.sampling.smote import column_range
from skewsvm.methods.svc.exact import SVC


@estimator
class Sampler(Seeded, BaseSampler):
    """A sampler whose `_resample` sees float64 rows, dense or CSR."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def _resample(self, X: Rows, y: Any, rng: np.random.Generator) -> tuple[Rows, Any]: ...

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the resampled rows and labels, in the containers that they came in.

        An array of integers comes back as floats. In a frame, columns keep their type: a new
        value is rounded and held within the column's range if that is whole numbers, and moved to
        the nearest level if it is categorical.
        """
        if hasattr(y, "to_numpy") and not hasattr(y, "iloc"):
            y = y.to_numpy()
        if hasattr(X, "columns") and not hasattr(X, "iloc"):  # imbalanced-learn knows only pandas
            frame = pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
            frame, y = self.fit_resample(frame, y)
            return type(X)({name: frame[name].to_numpy() for name in X.columns}), y
        return super().fit_resample(X, y, dtypes=list(getattr(X, "dtypes", ())))

    def _check_X_y(self, X: Any, y: Any, accept_sparse: Any = None) -> Any:
        check_settings(self)
        return super()._check_X_y(X, y, accept_sparse)

    def _fit_resample(self, X: Rows, y: Any, dtypes: list[Any]) -> tuple[Rows, Any]:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        given = sp.csr_matrix(X, dtype=np.float64) if sp.issparse(X) else np.asarray(X, np.float64)
        with serial_blas():
            rows, labels = self._resample(given, y, rng)
        _keep_types(rows, given, dtypes)
        if sp.issparse(rows):
            rows = type(X)(rows)
        return rows.astype(X.dtype if X.dtype.kind == "f" else np.float64, copy=False), labels


def _keep_types(rows: Rows, given: Rows, dtypes: list[Any]) -> None:
    """Move values, in place, to ones that the columns of the given frame can hold."""
    for at, dtype in enumerate(dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and not sp.issparse(rows):
            levels = np.unique(given[:, at])
            rows[:, at] = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, rows[:, at])]
    whole = [at for at, dtype in enumerate(dtypes) if dtype.kind in "iu"]
    if not whole:
        return
    low, high = column_range(given)
    if sp.issparse(rows):
        rounded = np.rint(rows.data).clip(low[rows.indices], high[rows.indices])
        rows.data = np.where(np.isin(rows.indices, whole), rounded, rows.data)
    else:
        rows[:, whole] = np.rint(rows[:, whole]).clip(low[whole], high[whole])


@estimator
class OverSampler(Sampler, BaseOverSampler):
    """A sampler that appends rows to the classes that `sampling_strategy` names."""

    sampling_strategy: Any = setting(
        "auto",
        one_of("auto", "minority", "not minority", "not majority", "all")
        | FRACTION
        | instance_of(Mapping, "a dict")
        | FUNCTION,
        "float, str, dict or callable\nWhich classes grow, and to what size, as for "
        "imbalanced-learn's SMOTE.",
    )

    @abstractmethod
    def _new_rows(self, X: Rows, y: Any, label: Any, count: int, rng: np.random.Generator) -> Rows:
        """Rows for one class, which lacks `count` of them."""

    def _resample(self, X: Rows, y: Any, rng: np.random.Generator) -> tuple[Rows, Any]:
        parts, labels = [X], [y]
        for label, count in self.sampling_strategy_.items():
            if count:
                parts.append(self._new_rows(X, y, label, count, rng))
                labels.append(np.full(parts[-1].shape[0], label, y.dtype))
        return stack_rows(parts), np.concatenate(labels)


@estimator
class GuidedBySVM:
    """The settings of a sampler that fits SVMs of its own."""

    C: float = setting(1.0, POSITIVE, "float\nThe cost of a margin violation in the inner SVMs.")
    kernel: Any = setting(
        "rbf", one_of(*NAMED_KERNELS) | FUNCTION, "str or callable\nTheir kernel, as for `SVC`."
    )
    gamma: float | str = setting(
        "scale", one_of("scale", "auto") | number(0), "{'scale', 'auto'} or float\nAs for `SVC`."
    )
    degree: int = setting(3, integer(0, 1000), "int\nAs for `SVC`.")
    coef0: float = setting(0.0, number(), "float\nAs for `SVC`.")

    @contextmanager
    def _task(
        self, X: Rows, minority: Indices, labels: tuple[Any, Any], rng: np.random.Generator
    ) -> Iterator[Task]:
        """The marked rows against the others. What the task has to say is said at the end."""
        rows, weight, name = np.arange(len(minority)), np.ones(len(minority)), type(self).__name__
        model = SVC(kernel=self.kernel, gamma=self.gamma, degree=self.degree, coef0=self.coef0)
        store, fit_state = open_store(X, model._resolve_kernel(X, weight)), FitState()
        y = np.where(minority, 1.0, -1.0)
        first, second = (np.asarray(label).item() for label in labels)
        yield Task(store, rows, rows, y, weight, rng, fit_state, name, (first, second), C=self.C)
        for note in dict.fromkeys(fit_state.notes):
            warnings.warn(note, SkewSVMWarning, stacklevel=2)
        if not fit_state.converged:
            message = f"An SVM inside {name} stopped before it converged. Scale the columns."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
