"""The estimator contract, written once. A method subclasses a base and writes `_fit_binary`."""

import warnings
from abc import ABCMeta
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form
from skewsvm.core.kernels import NAMED_KERNELS, Kernel
from skewsvm.core.store import KernelStore, open_store
from skewsvm.core.threads import budget, serial_blas
from skewsvm.errors import SkewSVMWarning, TooLarge
from skewsvm.estimators import Classifier
from skewsvm.methods.base import pairs
from skewsvm.methods.base.frame_kernel import function_kernel
from skewsvm.methods.base.settings import (
    ANYTHING,
    FUNCTION,
    NONE,
    POSITIVE,
    SEED,
    Rule,
    check_settings,
    estimator,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.shared_fits import SharedFits
from skewsvm.methods.base.task import FitState, Task
from skewsvm.methods.base.validation import (
    TrainingData,
    check_rows,
    check_training_data,
    column_name,
    variance,
)
from skewsvm.model_selection.protocol import Candidate, Tunable

JOBS = NONE | Rule(lambda n: integer(-(2**31)).allows(n) and n != 0, "an integer other than 0")


@estimator
class Seeded:
    """A method or sampler that draws at random."""

    random_state: Any = setting(
        None,
        SEED,
        "int, RandomState or None\nThe same integer gives the same model, at any thread count.",
    )


@estimator
class Method(Tunable, Classifier, metaclass=ABCMeta):
    """Validation, labels, weights, one-vs-one and prediction for every method."""

    pos_label: Any = setting(
        None, ANYTHING, "label or None\nThe class that matters. None means the rarer one."
    )
    n_jobs: int | None = setting(
        None, JOBS, "int or None\nThreads. None means those that an enclosing loop leaves free."
    )

    _is_kernel_method = True

    def _fit_binary(self, task: Task) -> Form:
        """Fit one pair of classes. Leave `self` alone: use `task.report` and `task.note`."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The rows; for ``kernel="precomputed"``, their square kernel matrix.
        y : array of shape (n_samples,)
            Class labels.
        sample_weight : array of shape (n_samples,), optional
            A weight of 0 drops the row, and k counts as k copies.
        groups, times : arrays of shape (n_samples,), optional
            Where the method sets rows aside, it keeps each group on one side and tests on
            later rows.

        Returns
        -------
        self
        """
        self._start_fit()
        given = check_training_data(self, X, y, sample_weight, groups, times)
        data = given.without_idle_rows(self.pos_label, self._is_precomputed)
        with budget(threads=self.n_jobs), serial_blas():
            self._check_size(len(data.codes))
            store = self._open_store(data.X, self._resolve_kernel(data.X, data.weight))
            fit_states = self._fit_rows(store, data, np.arange(len(data.codes)), None)
            self._describe(given, fit_states)
            self._warn(given, fit_states)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Score rows: shape (n_samples,) with two classes, where above 0 means ``classes_[1]``.

        With more classes the shape is (n_samples, n_classes): one-vs-one votes, with ties broken
        by the summed scores.
        """
        return self._decide(self._checked_pair_scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return a class label for each row."""
        scores = self._checked_pair_scores(X)
        return self.classes_[self._choose(scores)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_machines")

    @property
    def _is_precomputed(self) -> bool:
        return getattr(self, "kernel", None) == "precomputed"

    def _shared_fits(self, candidates: Sequence[Candidate]) -> SharedFits | None:
        """The tuner's fast path. It goes round the public methods, so it is not for their heirs."""
        own = getattr(self, "kernel", None)
        kernels = [own, *(candidate.get("kernel", own) for candidate in candidates)]
        same_input = len({(k == "precomputed", callable(k)) for k in kernels}) == 1
        public = (getattr(type(self), name) for name in ("fit", "predict", "decision_function"))
        ours = all(method.__module__.startswith("skewsvm.") for method in public)
        return SharedFits(self, candidates) if same_input and ours else None

    def _class_scores(self, X: Any) -> Floats | None:
        if len(self.classes_) == 2 or type(self).decision_function is not Method.decision_function:
            return None
        return self._against_rest(self._checked_pair_scores(X))

    def _start_fit(self) -> None:
        """Forget the last fit, so that a failed one cannot pair old machines with new labels."""
        check_settings(self)
        for name in [name for name in vars(self) if name == "_machines" or name.endswith("_")]:
            delattr(self, name)

    def _resolve_kernel(self, X: Rows, weight: Floats) -> Kernel:
        """The kernel of the shared store; a method without one still gets its rows from there."""
        return Kernel("linear")

    def _open_store(self, X: Rows, kernel: Kernel) -> KernelStore:
        return open_store(X, kernel, getattr(self, "cache_size", None))

    def _check_size(self, count: int) -> None:
        if self._max_rows is not None and count > self._max_rows:
            raise TooLarge(
                f"{type(self).__name__} takes at most {self._max_rows:,} rows; got {count:,}. "
                "Use a sample of the majority class, or another method."
            )

    def _fit_rows(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> list[FitState]:
        """Fit on some rows of checked data. A search calls this, with `memory` for warm starts."""
        machines, fit_states = [], []
        for pair, task in self._tasks(store, data, rows, memory):
            machines.append(pairs.Machine(*pair, self._fit_binary(task)))
            fit_states.append(task.fit_state)
        self._keep(machines, fit_states)
        return fit_states

    def _tasks(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> Iterator[tuple[tuple[int, int], Task]]:
        """Set the classes, and yield each pair's positions in them with its task."""
        kept = {} if memory is None else memory
        if "layout" not in kept:
            kept["layout"] = pairs.lay_out(
                data, rows, self.pos_label, self._seed(), type(self).__name__
            )
        layout = kept["layout"]
        self.classes_, self.pos_label_ = layout.classes, layout.rarest
        settings: Any = {"method": type(self).__name__, **self._solver_settings()}
        for pair, stream, columns in layout.pairs:
            state = FitState(None if memory is None else kept.setdefault(pair, {}))
            rng = stream.from_the_start()
            yield pair, Task(store=store, rng=rng, fit_state=state, **columns, **settings)

    def _keep(self, machines: list[pairs.Machine], fit_states: list[FitState]) -> None:
        """Set the machines, and the attributes that their tasks reported."""
        self._machines = tuple(machines)
        self.converged_ = all(fit_state.converged for fit_state in fit_states)
        for name in dict.fromkeys(name for fit_state in fit_states for name in fit_state.facts):
            values = [fit_state.facts.get(name) for fit_state in fit_states]
            setattr(self, name, values[0] if len(values) == 1 else values)

    def _joins_every_class(self) -> bool:
        """Whether the machines, which may come from a file, are those that scoring needs."""
        found = sorted(tuple(sorted((m.minority, m.majority))) for m in self._machines)
        count = len(self.classes_)
        one_each = len(found) == count * (count - 1) // 2 > 0
        return one_each and found == list(combinations(range(count), 2))

    def _seed(self) -> int:
        state = getattr(self, "random_state", 0)
        if isinstance(state, int | np.integer):
            return int(state)
        return int(check_random_state(state).randint(2**31 - 1))

    def _solver_settings(self) -> dict[str, Any]:
        return {}

    def _describe(self, data: TrainingData, fit_states: list[FitState]) -> None:
        """Set the fitted attributes that a search's throwaway fits can do without."""

    def _warn(self, data: TrainingData, fit_states: list[FitState]) -> None:
        for note in dict.fromkeys(note for fit_state in fit_states for note in fit_state.notes):
            warnings.warn(note, SkewSVMWarning, stacklevel=3)
        if not self.converged_:
            message = f"{type(self).__name__} stopped before it converged. {self._advice(data.X)}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        only = self._only_prediction(data)
        if only is not None:
            warnings.warn(
                f"{type(self).__name__} predicts one class only, {self.classes_.tolist()[only]!r}, "
                "for every training row. Scale the columns, tune C and gamma, or try a method "
                "that weights the classes.",
                SkewSVMWarning,
                stacklevel=3,
            )

    def _advice(self, X: Rows) -> str:
        if X.dtype.kind == "f" and not self._is_precomputed:
            sizes = abs(X).max(axis=0)
            sizes = sizes.toarray().ravel() if sp.issparse(sizes) else sizes
            if sizes.max() > 100:
                return (
                    f"The values in {column_name(self, int(sizes.argmax()))} reach "
                    f"{sizes.max():.3g}: scale the columns, for example with StandardScaler."
                )
        return "Lower C, or raise max_iter or tol."

    def _only_prediction(self, data: TrainingData) -> int | None:
        """The class that every training row gets, if there is one. A few rows usually settle it."""
        by_class = [
            np.flatnonzero((data.codes == k) & (data.weight > 0)) for k in range(len(data.classes))
        ]
        sample = np.concatenate([rows[:: len(rows) // 32 + 1] for rows in by_class])
        for rows in (sample, np.concatenate(by_class)):
            chosen = self._choose(self._pair_scores(data.X[rows]))
            if (chosen != chosen[0]).any():
                return None
        return int(chosen[0])

    def _checked_pair_scores(self, X: Any) -> Floats:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check takes as long as a row
            check_is_fitted(self)
        X = check_rows(self, X, reset=False)
        if X.shape[0] == 1:  # it starts no threads, and setting their limits would take longer
            return self._pair_scores(X)
        with budget(threads=self.n_jobs), serial_blas():
            return self._pair_scores(X)

    def _pair_scores(self, X: Rows) -> Floats:
        scores = [machine.towards_later_class(X) for machine in self._machines]
        return scores[0][:, None] if len(scores) == 1 else np.stack(scores, axis=1)

    def _decide(self, pair_scores: Floats) -> Floats:
        if len(self.classes_) == 2:
            return pair_scores[:, 0]
        votes, tie_break = pairs.tally(self._machines, pair_scores, len(self.classes_))
        return votes + tie_break

    def _against_rest(self, pair_scores: Floats) -> Floats:
        if len(self.classes_) == 2:
            return pair_scores[:, 0]
        return pairs.against_rest(self._machines, pair_scores, len(self.classes_))

    def _choose(self, pair_scores: Floats) -> Indices:
        if len(self.classes_) == 2:
            return (pair_scores[:, 0] > 0).astype(np.intp)
        return np.asarray(Method._decide(self, pair_scores).argmax(axis=1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        tags.input_tags.sparse = not self._is_precomputed
        return tags


@estimator
class KernelMethod(Method):
    """A method with a kernel."""

    kernel: Any = setting(
        "rbf",
        one_of(*NAMED_KERNELS, "precomputed") | FUNCTION,
        "{'rbf', 'laplacian', 'linear', 'poly', 'sigmoid', 'precomputed'} or callable\n"
        "A callable takes two sets of rows, which need not be numbers, and returns their matrix. "
        "They are data frames if ``fit`` was given one.",
    )
    gamma: float | str = setting(
        "scale",
        one_of("scale", "auto") | number(0),
        "{'scale', 'auto'} or float\nThe kernel's coefficient. 'scale' is "
        "1 / (n_features * X.var()), counting row weights; 'auto' is 1 / n_features.",
    )
    degree: int = setting(3, integer(0, 1000), "int\nThe degree of the 'poly' kernel.")
    coef0: float = setting(
        0.0, number(), "float\nThe constant of the 'poly' and 'sigmoid' kernels."
    )
    cache_size: float = setting(
        200, POSITIVE, "float\nMegabytes of kernel rows to keep; narrow dense data needs none."
    )

    def _resolve_kernel(self, X: Rows, weight: Floats) -> Kernel:
        if callable(self.kernel):
            return function_kernel(self.kernel, vars(self).get("_frame_layout_"), X)
        if self.kernel in ("precomputed", "linear"):
            return Kernel(self.kernel)
        if isinstance(self.gamma, str):
            spread = variance(X, weight) if self.gamma == "scale" else 1.0
            gamma = 1.0 / (X.shape[1] * spread) if spread > 0 else 1.0
        else:
            gamma = float(self.gamma)
        return Kernel(self.kernel, gamma, int(self.degree), float(self.coef0))


@estimator
class SolverMethod(KernelMethod):
    """A method that calls the dual solver."""

    tol: float = setting(1e-3, POSITIVE, "float\nThe largest KKT violation that the solver leaves.")
    max_iter: int = setting(
        -1,
        integer(-1),
        "int\nSolver steps for each SVM. -1 means 3 million plus 1,000 a row, so that a fit always "
        "ends; ``converged_`` tells whether the limit was met.",
    )

    def _solver_settings(self) -> dict[str, Any]:
        max_steps = None if self.max_iter < 0 else int(self.max_iter)
        return {"tol": float(self.tol), "max_steps": max_steps, "cache_mb": self.cache_size}

    def _describe(self, data: TrainingData, fit_states: list[FitState]) -> None:
        self.n_iter_ = np.array([fit_state.steps for fit_state in fit_states])


@estimator
class SVMMethod(SolverMethod):
    """A method built on soft-margin SVMs."""

    C: float = setting(1.0, POSITIVE, "float\nThe cost of a margin violation.")

    def _stand_in_for(self, shortage: float) -> None:
        # Scores grow with C times the rows, most of all at small C.
        self.C *= shortage

    def _solver_settings(self) -> dict[str, Any]:
        return {**super()._solver_settings(), "C": float(self.C)}
