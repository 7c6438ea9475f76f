"""Fitting many candidates on many folds, on shared kernels and from each other's solutions."""

import copy
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import KernelStore
from skewsvm.core.threads import OutOfTime, budget, check_stop, map_threads, serial_blas
from skewsvm.methods.base import Method
from skewsvm.methods.settings import check_settings
from skewsvm.methods.validation import TrainingData, check_training_data

Result = TypeVar("Result")
Folds = Sequence[tuple[Indices, Indices]]


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """What came of one candidate on one fold: a result, or the error that stopped it."""

    result: Result | None = None
    error: Exception | None = None
    fit_seconds: float = 0.0
    visit_seconds: float = 0.0


@dataclass(frozen=True)
class Sweep:
    """Held-out results by candidate, then fold; None where a fit failed."""

    scores: list[list[Floats | None]]
    labels: list[list[Indices | None]]
    errors: list[str | None]


def sweep(
    estimator: Method,
    candidates: Sequence[dict[str, Any]],
    X: Any,
    y: Any,
    folds: Folds,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    times: Any = None,
    n_jobs: int | None = None,
) -> Sweep:
    """Each candidate's `decision_function` and predicted classes on each fold's test rows."""
    data = check_training_data(clone(estimator), X, y, sample_weight, groups, times)
    test_rows = [data.X[test] for _, test in folds]

    def held_out(model: Method, fold: int) -> tuple[Floats, Indices]:
        return scores_and_labels(model, test_rows[fold], data)

    outcomes = visit_fits(estimator, candidates, data, folds, held_out, n_jobs)
    return Sweep(
        [[None if o.result is None else o.result[0] for o in row] for row in outcomes],
        [[None if o.result is None else o.result[1] for o in row] for row in outcomes],
        [next((str(o.error) or repr(o.error) for o in row if o.error), None) for row in outcomes],
    )


def scores_and_labels(model: Method, X: Rows, data: TrainingData) -> tuple[Floats, Indices]:
    """`decision_function` of checked rows, and predictions as positions in `data.classes`."""
    pair_scores = model._pair_scores(X)
    positions = np.searchsorted(data.classes, model.classes_)
    return model._decide(pair_scores), positions[model._choose(pair_scores)]


def visit_fits(
    estimator: Method,
    candidates: Sequence[dict[str, Any]],
    data: TrainingData,
    folds: Folds,
    visit: Callable[[Method, int], Result],
    n_jobs: int | None = None,
) -> list[list[Outcome[Result]]]:
    """Fit each candidate on each fold's training rows, and call `visit(model, fold)` on the fit.

    Candidates that differ only in C form a path, walked upwards by one thread. All paths with the
    same kernel share one store. The fits issue no warnings.
    """
    outcomes: list[list[Outcome[Result]]] = [[Outcome()] * len(folds) for _ in candidates]
    models = [_configured(estimator, candidate) for candidate in candidates]
    training = [train[data.weight[train] > 0] for train, _ in folds]

    def walk(job: tuple[Kernel, int, list[int]]) -> None:
        kernel, fold, path = job
        memory: dict[Any, Any] = {}
        with stores.borrow(kernel, models[path[0]]) as store:
            for position in path:
                check_stop()
                model, started = copy.copy(models[position]), time.perf_counter()
                try:
                    model._check_size(len(training[fold]))
                    model._fit_rows(store, data, training[fold], memory)
                    fitted = time.perf_counter()
                    result = visit(model, fold)
                    outcome = Outcome(result, None, fitted - started, time.perf_counter() - fitted)
                except OutOfTime:
                    raise
                except Exception as error:
                    outcome = Outcome(error=error)
                outcomes[position][fold] = outcome

    valid = []
    for position, model in enumerate(models):
        try:
            check_settings(model)
            valid.append(position)
        except ValueError as error:
            outcomes[position] = [Outcome(error=error)] * len(folds)
    with budget(threads=n_jobs), serial_blas():
        jobs = _plan(models, _paths(candidates, models, valid), data, training)
        stores = _Stores(data.X, [kernel for kernel, _, _ in jobs])
        map_threads(walk, jobs)
    return outcomes


def _configured(estimator: Method, candidate: dict[str, Any]) -> Method:
    if any("__" in name or name not in vars(estimator) for name in candidate):
        return clone(estimator).set_params(**candidate)
    model = copy.copy(estimator)  # `clone` inspects the signature, which costs as much as a fit
    for name, value in candidate.items():
        setattr(model, name, value)
    return model


def _paths(
    candidates: Sequence[dict[str, Any]], models: list[Method], valid: list[int]
) -> list[list[int]]:
    paths: dict[Any, list[int]] = defaultdict(list)
    for position in sorted(valid, key=lambda position: getattr(models[position], "C", 0.0)):
        settings = sorted(item for item in candidates[position].items() if item[0] != "C")
        key = tuple((name, value if np.isscalar(value) else id(value)) for name, value in settings)
        paths[key].append(position)
    return list(paths.values())


def _plan(
    models: list[Method], paths: list[list[int]], data: TrainingData, training: list[Indices]
) -> list[tuple[Kernel, int, list[int]]]:
    """One job per path and fold, those of a kernel together so that its store can soon go."""
    by_kernel: dict[Kernel, list[tuple[Kernel, int, list[int]]]] = defaultdict(list)
    for fold, train in enumerate(training):
        rows, weight = data.X[train], data.weight[train]
        for path in paths:
            kernel = models[path[0]]._resolve_kernel(rows, weight)
            by_kernel[kernel].append((kernel, fold, path))
    return [job for jobs in by_kernel.values() for job in jobs]


class _Stores:
    """Opens a kernel's store for its first job and drops it after its last."""

    def __init__(self, X: Rows, uses: list[Kernel]) -> None:
        self._X, self._remaining = X, Counter(uses)
        self._open: dict[Kernel, KernelStore] = {}
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, kernel: Kernel, model: Method) -> Iterator[KernelStore]:
        with self._lock:
            if kernel not in self._open:
                self._open[kernel] = model._open_store(self._X, kernel)
        yield self._open[kernel]
        with self._lock:
            self._remaining[kernel] -= 1
            if not self._remaining[kernel]:
                del self._open[kernel]
