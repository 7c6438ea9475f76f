"""The tuner's fast path for our methods: shared kernel values, and warm starts along C."""

import threading
from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import KernelStore
from skewsvm.estimators import Classifier
from skewsvm.methods.base.pairs import Machine
from skewsvm.methods.base.settings import check_settings
from skewsvm.methods.base.task import FitState
from skewsvm.methods.base.validation import TrainingData, check_rows, check_training_data
from skewsvm.methods.base.warm_starts import CarriedSVM
from skewsvm.model_selection.folds import Fold
from skewsvm.model_selection.protocol import Candidate, Fits, FoldFit, timed_fit
from skewsvm.model_selection.samples import Samples

# A few stores of few rows stay with those rows, for the next round or the next method.
_KEPT_ROWS, _KEPT_STORES = 2_000, 4


class SharedFits(Fits):
    """Candidates that differ only in C form a path, walked upwards from each one's solution.

    All paths with the same rows and kernel share one store. The fits issue no warnings.
    """

    def __init__(self, estimator: Classifier, candidates: Sequence[Candidate]) -> None:
        super().__init__(clone(estimator), candidates)
        self._data: dict[Samples, TrainingData] = {}
        self._columns: dict[Samples, dict[str, Any]] = {}
        self._test: dict[Fold, Rows] = {}
        self._kernels: dict[tuple[int, Fold], Kernel] = {}
        self._errors: dict[int, Exception] = {}
        self._stores = _Stores()

    def plan(self, folds: Sequence[Fold]) -> list[tuple[list[int], int]]:
        """Jobs on one kernel come together, so that its store can soon go."""
        for fold in folds:
            self._check(fold)
        self._models = [self._configure(place) for place in range(len(self.candidates))]
        by_store: dict[Any, list[tuple[list[int], int]]] = defaultdict(list)
        paths = self._paths()
        for number, fold in enumerate(folds):
            data, train = self._data[fold.samples], self._train(fold)
            X, weight = data.X[train], data.weight[train]
            for path in paths:
                vars(self._models[path[0]]).update(self._columns[fold.samples])
                kernel = self._models[path[0]]._resolve_kernel(X, weight)
                self._kernels[path[0], fold] = kernel
                self._stores.expect(fold.samples, kernel)
                by_store[fold.samples, kernel].append((path, number))
        refused = [([place], number) for place in self._errors for number in range(len(folds))]
        return [job for jobs in by_store.values() for job in jobs] + refused

    def walk(self, path: list[int], fold: Fold, at_full_size: bool) -> Generator[FoldFit]:
        if path[0] in self._errors:
            yield FoldFit(error=self._errors[path[0]])
            return
        data, train = self._data[fold.samples], self._train(fold)
        kernel, memory = self._kernels[path[0], fold], dict[Any, Any]()

        carrier: _Carrier | None = None

        def fit(model: Classifier) -> None:
            nonlocal carrier
            # A carrier that fails, or raises, is dropped.
            last, carrier = carrier, None
            if last and last.advance(model):
                carrier = last
                return
            if len(train) < len(fold.train):
                data.check_classes(model.pos_label)
            model._check_size(len(train))
            store = self._stores.open(fold.samples, kernel, model, data.X)
            carrier = _Carrier.of(model, model._fit_rows(store, data, train, memory))

        try:
            for place in path:
                model = _twin(self._models[place])
                vars(model).update(self._columns[fold.samples])
                if at_full_size:
                    model._stand_in_for(fold.shortage)
                yield timed_fit(model, fit, self._score, self._test[fold])
        finally:
            self._stores.release(fold.samples, kernel)

    def _check(self, fold: Fold) -> None:
        """Validate a fold's rows, once for all methods that read rows alike."""
        rows, kernel = fold.samples, getattr(self.estimator, "kernel", None)
        key = "checked", callable(kernel), kernel == "precomputed"
        if key not in rows.cache or key not in fold.test.cache:
            checker = _twin(self.estimator)
            if key not in rows.cache:
                given = rows.X, rows.y, rows.weight, rows.groups, rows.times
                data = check_training_data(checker, *given)
                rows.cache[key] = data, {n: v for n, v in vars(checker).items() if n[-1] == "_"}
            vars(checker).update(rows.cache[key][1])
            fold.test.cache[key] = check_rows(checker, fold.test.X, reset=False)
        self._data[rows], self._columns[rows] = rows.cache[key]
        self._test[fold] = fold.test.cache[key]

    def _score(self, model: Classifier, X: Rows) -> tuple[Floats, np.ndarray]:
        pair_scores = model._pair_scores(X)
        return model._against_rest(pair_scores), model.classes_[model._choose(pair_scores)]

    def _train(self, fold: Fold) -> Indices:
        return fold.train[self._data[fold.samples].weight[fold.train] > 0]

    def _configure(self, place: int) -> Classifier:
        candidate = self.candidates[place]
        if any("__" in name or name not in vars(self.estimator) for name in candidate):
            model = clone(self.estimator).set_params(**candidate)
        else:  # `clone` inspects the signature, which costs as much as a fit
            model = _twin(self.estimator)
            vars(model).update(candidate)
        try:
            check_settings(model)
        except ValueError as error:
            self._errors[place] = error
        return model

    def _paths(self) -> list[list[int]]:
        valid = [place for place in range(len(self._models)) if place not in self._errors]
        paths: dict[Any, list[int]] = defaultdict(list)
        for place in sorted(valid, key=lambda place: getattr(self._models[place], "C", 0.0)):
            settings = sorted(item for item in self.candidates[place].items() if item[0] != "C")
            key = tuple((k, value if np.isscalar(value) else id(value)) for k, value in settings)
            paths[key].append(place)
        return list(paths.values())


class _Carrier(NamedTuple):
    """A fitted model whose every machine is a `CarriedSVM`."""

    first: Classifier
    svms: list[CarriedSVM]

    @classmethod
    def of(cls, model: Classifier, fit_states: list[FitState]) -> "_Carrier | None":
        """None unless the method's answers are those very SVMs, solved at the model's own C."""
        svms = [
            svm
            for state, machine in zip(fit_states, model._machines, strict=True)
            if (svm := state.carried) and svm.form is machine.form and svm.C == model.C
        ]
        return cls(model, svms) if len(svms) == len(fit_states) and model.converged_ else None

    def advance(self, model: Classifier) -> bool:
        """Fit a model that differs from the first in a larger C alone, if that C is finite."""
        C = float(model.C)
        if np.inf == C:
            return False
        converged = [svm.advance(C) for svm in self.svms]
        pairs = zip(self.first._machines, self.svms, strict=True)
        machines = tuple(Machine(old.minority, old.majority, svm.form) for old, svm in pairs)
        vars(model).update(vars(self.first), C=C, _machines=machines, converged_=all(converged))
        return True


def _twin(model: Classifier) -> Classifier:
    """A shallow copy. `copy.copy` goes through scikit-learn's pickling hooks, which are slow."""
    twin = object.__new__(type(model))
    vars(twin).update(vars(model))
    return twin


class _Stores:
    """Opens a store for its first job and, unless it is one of a few small ones, drops it after
    its last.
    """

    def __init__(self) -> None:
        self._remaining: Counter[tuple[Samples, Kernel]] = Counter()
        self._open: dict[tuple[Samples, Kernel], KernelStore] = {}
        self._lock = threading.Lock()

    def expect(self, rows: Samples, kernel: Kernel) -> None:
        self._remaining[rows, kernel] += 1

    def open(self, rows: Samples, kernel: Kernel, model: Any, X: Rows) -> KernelStore:
        with self._lock:
            if (rows, kernel) not in self._open:
                kept = rows.cache.setdefault("stores", {})
                key = kernel, getattr(model, "cache_size", None), type(model)._open_store
                self._open[rows, kernel] = kept.get(key) or model._open_store(X, kernel)
                if len(rows) <= _KEPT_ROWS and len(kept) < _KEPT_STORES:
                    kept[key] = self._open[rows, kernel]
            return self._open[rows, kernel]

    def release(self, rows: Samples, kernel: Kernel) -> None:
        with self._lock:
            self._remaining[rows, kernel] -= 1
            if not self._remaining[rows, kernel]:
                self._open.pop((rows, kernel), None)
