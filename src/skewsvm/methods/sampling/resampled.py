"""Any imbalanced-learn sampler ahead of the SVM."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from imblearn.over_sampling import RandomOverSampler
from sklearn.base import clone

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form
from skewsvm.errors import InputError
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.neighbours import nearest_among
from skewsvm.methods.base.settings import NONE, Rule, estimator, setting
from skewsvm.methods.base.task import Task

_SAMPLER = Rule(
    lambda value: hasattr(value, "fit_resample") and not isinstance(value, type),
    "an object with fit_resample, such as imblearn's SMOTE()",
)


@estimator
class ResampledSVC(Seeded, SVMMethod):
    """SVM on the output of any imbalanced-learn sampler, or pipeline of samplers.

    Unlike in a pipeline, row weights work, copies of a row become its weight and so cost nothing,
    ``gamma="scale"`` comes from the real rows, and a search resamples once for all values of C.
    The sampler sees one pair of classes at a time, the minority as 1 and the majority as 0; a dict
    or list in its ``sampling_strategy`` names your own labels. It does not see the weights: a real
    row keeps its own, and a synthetic row takes that of the nearest real row of its class.

    Parameters
    ----------
    sampler : object with ``fit_resample``, default=None
        It is cloned. None means ``RandomOverSampler()``. Where its ``random_state`` is None, it
        gets a seed from this model's.

    Attributes
    ----------
    sample_indices_ : ndarray
        The real rows that the sampler kept; equal rows are named by the first.
    synthetic_rows_ : ndarray or sparse matrix
        The rows that it made, of either class.

    References
    ----------
    G. Lemaître, F. Nogueira and C. K. Aridas, "Imbalanced-learn: a Python toolbox to tackle the
    curse of imbalanced datasets in machine learning", JMLR 18, 2017.

    Examples
    --------
    >>> from imblearn.under_sampling import TomekLinks
    >>> from skewsvm import ResampledSVC
    >>> X, y = [[0], [1], [2], [5], [6], [8]], [0, 0, 0, 0, 1, 1]
    >>> ResampledSVC(sampler=TomekLinks()).fit(X, y).sample_indices_
    array([0, 1, 2, 4, 5])
    """

    sampler: Any = setting(None, NONE | _SAMPLER)

    def _fit_binary(self, task: Task) -> Form:
        resampled = task.once("resample", lambda rng: self._resample(task, rng))
        real = resampled.sample_indices >= 0
        task.report(
            sample_indices_=resampled.sample_indices[real], synthetic_rows_=resampled.X[~real]
        )
        return task.adopt(resampled).svm()

    def _resample(self, task: Task, rng: np.random.Generator) -> Task:
        sampler = RandomOverSampler() if self.sampler is None else clone(self.sampler, safe=False)
        _adapt(sampler, task, rng)
        X, positive = sampler.fit_resample(task.X.copy(), (task.y > 0).astype(int))
        X = sp.csr_matrix(X, dtype=np.float64) if sp.issparse(X) else np.asarray(X, np.float64)
        y = np.where(np.asarray(positive) == 1, 1.0, -1.0)
        for sign, label in zip((1.0, -1.0), task.labels, strict=True):
            if sign not in y:
                raise InputError(f"{type(sampler).__name__} left no row of class {label!r}.")
        weight, is_new = _real_weights(task, X, y)
        kept = np.flatnonzero(weight)
        X, y = X[is_new], y[is_new]
        enlarged = task.subset(kept, weight[kept]).with_synthetic(X, _inherited(task, X, y))
        return replace(enlarged, y=np.concatenate([task.y[kept], y]))


def _adapt(sampler: Any, task: Task, rng: np.random.Generator) -> None:
    """Seed the sampler, and put its strategies in terms of the labels that it will see."""
    codes = dict(zip(task.labels, (1, 0), strict=True))
    for path, value in (sampler.get_params() if hasattr(sampler, "get_params") else {}).items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            sampler.set_params(**{path: int(rng.integers(2**31))})
        elif name == "sampling_strategy" and isinstance(value, Mapping):
            sampler.set_params(**{path: {codes[k]: n for k, n in value.items() if k in codes}})
        elif name == "sampling_strategy" and isinstance(value, list):
            sampler.set_params(**{path: [codes[k] for k in value if k in codes]})


def _real_weights(task: Task, X: Rows, y: Floats) -> tuple[Floats, Indices]:
    """The weight that each real row has in a sampler's output, and a mask of its new rows.

    Samplers need not say where a row came from, so rows are matched by value.
    """
    first: dict[Hashable, int] = {}
    twin = np.array([first.setdefault(key, i) for i, key in enumerate(_keys(task.X, task.y))])
    origin = np.array([first.get(key, -1) for key in _keys(X, y)])
    mean_weight = np.bincount(twin, task.weight)[twin] / np.bincount(twin)[twin]
    return np.bincount(origin[origin >= 0], minlength=len(task)) * mean_weight, origin < 0


def _keys(X: Rows, y: Floats) -> list[Hashable]:
    rows = sp.csr_matrix(X, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    columns, spans = rows.indices.astype(np.intp), map(slice, rows.indptr[:-1], rows.indptr[1:])
    return [
        (sign, columns[span].tobytes(), rows.data[span].tobytes())
        for sign, span in zip(y.tolist(), spans, strict=True)
    ]


def _inherited(task: Task, X: Rows, y: Floats) -> Floats:
    """For each new row, the weight of the nearest real row of its class."""
    weight = np.full(len(y), task.weight[0])
    if np.ptp(task.weight) > 0:
        for new, real in ((y > 0, task.positives), (y < 0, task.negatives)):
            if new.any():
                weight[new] = task.weight[real[nearest_among(X[new], task.X[real], 1)[:, 0]]]
    return weight
