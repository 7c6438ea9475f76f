"""What a method works with: one two-class problem, and the means to solve SVMs on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows, nonzero
from skewsvm.core.forms import Centres, Expansion, stack_rows
from skewsvm.core.kernels import Kernel
from skewsvm.core.lazy import lazy
from skewsvm.core.points import Points
from skewsvm.core.solver import Solution, feasible_start, solve
from skewsvm.core.store import KernelStore, MatrixStore, open_store
from skewsvm.errors import InputError, TooFewRows, TooFewToTrain
from skewsvm.methods.base.warm_starts import CarriedSVM, LastSolve, PathSums
from skewsvm.model_selection.splits import make_folds, make_holdout

Result = TypeVar("Result")

# Once one solve has met the step limit the fit will warn anyway; its others need not wait as long.
_STEPS_AFTER_FAILURE = 100_000
# Below this tolerance, float32's rounding would show even in a search.
_FINE_TOL = 1e-4
_EVERY_ROW = slice(None)


@dataclass
class FitState:
    """What one fit has to tell, and a search carries to the next. Derived tasks share it."""

    #: What a search keeps from one value of C to the next; None in an ordinary fit.
    memory: dict[Any, Any] | None = None
    #: In a search, the SVM that `Task.svm` offers to carry to larger values of C.
    carried: CarriedSVM | None = None
    converged: bool = True
    steps: int = 0
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)

    def next_key(self, label: str) -> tuple[str, int]:
        """Names the n-th call of a kind, to match it with the n-th call of the previous fit."""
        self.calls[label] = self.calls.get(label, 0) + 1
        return label, self.calls[label]


@dataclass(frozen=True, eq=False)
class Task:
    """Rows of a kernel store with `y` = +1 for the minority and -1 for the majority.

    Every index that a method sees or gives is a position in these rows. Weights are above 0.
    """

    store: KernelStore
    rows: Indices
    #: Each row's position in the data given to `fit`; -1 if synthetic.
    sample_indices: Indices
    y: Floats
    weight: Floats
    rng: np.random.Generator
    fit_state: FitState
    method: str
    #: The user's labels for the minority and the majority, for messages only.
    labels: tuple[Any, Any]
    groups: Any = None
    times: Any = None
    C: float = 1.0
    tol: float = 1e-3
    max_steps: int | None = None
    cache_mb: float | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @lazy
    def positives(self) -> Indices:
        return np.flatnonzero(self.y > 0)

    @lazy
    def negatives(self) -> Indices:
        return np.flatnonzero(self.y < 0)

    @lazy
    def totals(self) -> tuple[float, float]:
        """The weight of the minority and of the majority: n+ and n- where all weights are 1."""
        return float(self.weight[self.positives].sum()), float(self.weight[self.negatives].sum())

    @property
    def ratio(self) -> float:
        """n+ / n-, by weight. It is above 1 if the user named the commoner class as positive."""
        return self.totals[0] / self.totals[1]

    @property
    def has_vectors(self) -> bool:
        """False for a precomputed kernel, and for input such as strings."""
        return self.store.kernel.name != "precomputed" and self.store.X.dtype.kind == "f"

    @lazy
    def X(self) -> Rows:
        """The rows themselves, dense or CSR. Asking for them refuses a kernel without vectors."""
        if not self.has_vectors:
            kind = "a precomputed kernel" if self.store.X.dtype.kind == "f" else "such input"
            raise InputError(
                f"{self.method} works on rows of numbers with these settings, "
                f"so it cannot use {kind} (kernel={self.store.kernel.name!r})."
            )
        return self.store.X[self.rows]

    def by_class(self, minority: float, majority: float) -> Floats:
        return np.where(self.y > 0, float(minority), float(majority))

    def gram(self, rows: Indices | None = None, columns: Indices | None = None) -> Floats:
        """Kernel values in float64; None means every row."""
        return self.store.block(self._stored(rows), self._stored(columns))

    def diagonal(self) -> Floats:
        return self.store.diagonal(self.rows)

    def sums(self, coef: Floats, at: Indices | None = None) -> Floats:
        """`K[at] @ coef`, for one coefficient a row, without holding K."""
        used = nonzero(coef)
        store = self.store.exact if self.store.rounding and self.tol < _FINE_TOL else self.store
        return store.sums(self.rows[used], coef[used], self._stored(at))

    def centres(self, which: Indices) -> Centres:
        return self.store.centres(self.rows[which], self.sample_indices[which])

    def expansion(self, coef: Floats, bias: float) -> Expansion:
        """The fitted form for one coefficient a row; rows with 0 are left out."""
        used = nonzero(coef)
        form = Expansion(self.centres(used), coef[used], float(bias), self.tol / 2)
        memory, points = self.fit_state.memory, self._search_points
        if memory is None or points is None:
            return form
        key = self.fit_state.next_key("expansion")
        sums = memory.get(key)
        if sums is None or sums.points is not points or sums.rows is not self.rows:
            sums = memory[key] = PathSums(points, self.rows)
        return form.summed_by(partial(sums, self.C, coef.copy()))

    @property
    def _search_points(self) -> Points | None:
        """The solver's own points, if a search may score its held-out rows with them."""
        return self.store.points if self.tol >= _FINE_TOL else None

    def _stored(self, which: Indices | None) -> Indices:
        return self.rows if which is None else self.rows[which]

    def solve(
        self,
        cost: Floats | float = 1.0,
        *,
        margin: Floats | float = 1.0,
        start: Floats | None = None,
    ) -> "Fit":
        """Fit an SVM in which row i costs `C * weight[i] * cost[i]`; 0 leaves a row out.

        `start` is any guess at the coefficients, such as those of a similar fit.
        """
        costs = self.weight * cost
        used = _EVERY_ROW if costs.min(initial=1.0) > 0 else (costs > 0).nonzero()[0]
        rows, y = self.rows if used is _EVERY_ROW else self.rows[used], self.y[used]
        bound = self.C * costs[used] * y
        lower, upper = np.minimum(bound, 0.0), np.maximum(bound, 0.0)
        key, memory, sums = self.fit_state.next_key("solve"), self.fit_state.memory, None
        if start is not None:
            start = feasible_start(start[used], lower, upper)
        elif memory is not None and key in memory:
            start, sums = memory[key].start_for(self.store, rows, self.C, lower, upper)
        solution = self.solve_dual(used, (self.y * margin)[used], lower, upper, start, sums)
        if memory is not None:
            memory[key] = LastSolve(self.store, rows, self.C, lower, upper, solution)
        coef = np.zeros(len(self))
        coef[used] = solution.coef
        return Fit(self, coef, solution.bias, solution.scores)

    def svm(self, cost: Floats | float = 1.0) -> Expansion:
        """`solve(cost).form`, as the answer of a method in which nothing else depends on C.

        A search then takes this SVM to larger values of C without running the method again.
        """
        fit, state, points = self.solve(cost), self.fit_state, self._search_points
        if state.memory is not None and points is not None and state.calls["solve"] == 1:
            last = state.memory["solve", 1]
            sums = PathSums(points, last.rows)
            fit.form.summed_by(partial(sums, self.C, last.solution.coef))
            state.carried = CarriedSVM(last, fit.form, sums, self.tol, self.max_steps)
        return fit.form

    def solve_dual(
        self,
        which: Indices | slice,
        linear: Floats,
        lower: Floats,
        upper: Floats,
        start: Floats | None,
        start_sums: Floats | None = None,
    ) -> Solution:
        """`core.solver.solve` on some of the rows, for problems that are not a two-class SVM."""
        hopeless = self.max_steps is None and not self.fit_state.converged
        solution = solve(
            self.store,
            self.rows[which],
            linear,
            lower,
            upper,
            start=start,
            start_sums=start_sums,
            tol=self.tol,
            max_steps=_STEPS_AFTER_FAILURE if hopeless else self.max_steps,
            verify=self.fit_state.memory is None or self.tol < _FINE_TOL,
        )
        self.fit_state.converged &= solution.converged
        self.fit_state.steps += solution.steps
        return solution

    def subset(self, which: Indices, weight: Floats | None = None) -> "Task":
        """Some of the rows, on the same store, with their own weights or new ones."""
        return replace(
            self,
            rows=self.rows[which],
            sample_indices=self.sample_indices[which],
            y=self.y[which],
            weight=self.weight[which] if weight is None else weight,
            groups=None if self.groups is None else self.groups[which],
            times=None if self.times is None else self.times[which],
        )

    def with_synthetic(self, X: Rows, weight: Floats | float = 1.0) -> "Task":
        """These rows, then synthetic minority rows. Split first: the result has no groups."""
        count = X.shape[0]
        if count == 0:
            return self
        return replace(
            self._on(open_store(stack_rows([self.X, X]), self.store.kernel, self.cache_mb), count),
            sample_indices=np.concatenate([self.sample_indices, np.full(count, -1)]),
            y=np.concatenate([self.y, np.ones(count)]),
            weight=np.concatenate([self.weight, np.broadcast_to(weight, count)]),
            groups=None,
            times=None,
        )

    def with_kernel(self, kernel: Kernel) -> "Task":
        return self._on(open_store(self.X, kernel, self.cache_mb))

    def with_gram(self, matrix: Floats) -> "Task":
        """The same rows under a kernel matrix of the method's own making."""
        return self._on(MatrixStore(matrix))

    def _on(self, store: KernelStore, added: int = 0) -> "Task":
        return replace(self, store=store, rows=np.arange(len(self) + added))

    @property
    def _row_labels(self) -> Any:
        """The user's own labels, so that a refused split names the right class."""
        return np.array(self.labels)[(self.y < 0).astype(np.intp)]

    def folds(self, count: int) -> list[tuple[Indices, Indices]]:
        """(train, test) pairs that respect groups and time; raises `TooFewRows`."""
        seed = int(self.rng.integers(2**31))
        return make_folds(self._row_labels, count, groups=self.groups, times=self.times, seed=seed)

    def holdout(self, share: float) -> tuple[Indices, Indices]:
        """One (train, test) pair that respects groups and time; raises `TooFewRows`."""
        seed = int(self.rng.integers(2**31))
        return make_holdout(
            self._row_labels, share, groups=self.groups, times=self.times, seed=seed
        )

    def held_out_values(
        self, count: int, evaluate: Callable[[Indices, Indices], Floats]
    ) -> tuple[Indices, Floats]:
        """The tested rows, and `evaluate(train, test)` of each fold joined along the last axis.

        Where the rows cannot be split, it warns and evaluates the training rows themselves.
        """
        try:
            folds = self.once("folds", lambda rng: replace(self, rng=rng).folds(count))
        except TooFewRows:
            self.note(
                f"Class {self.labels[0]!r} has too few rows or groups for inner folds, "
                f"so {self.method} is tuned on its training scores."
            )
            folds = [(np.arange(len(self)),) * 2]
        values = [evaluate(train, test) for train, test in folds]
        return np.concatenate([test for _, test in folds]), np.concatenate(values, axis=-1)

    def once(self, label: str, compute: Callable[[np.random.Generator], Result]) -> Result:
        """`compute(rng)`, which a search reuses for every C. It must not depend on C or on a fit.

        If it returns a task, take that task up with `adopt`.
        """
        key, seed = self.fit_state.next_key(label), self.rng.integers(2**63)
        memory = {} if self.fit_state.memory is None else self.fit_state.memory
        if key not in memory:
            memory[key] = compute(np.random.default_rng(seed))
        return memory[key]

    def adopt(self, other: "Task") -> "Task":
        """A task kept by `once`, with this fit's C, random stream and fit_state."""
        return replace(other, C=self.C, rng=self.rng, fit_state=self.fit_state)

    def require(self, minority: int = 1, majority: int = 1) -> None:
        """Refuse a class that has fewer rows than the method needs."""
        counts = (len(self.positives), len(self.negatives))
        for label, count, needed in zip(self.labels, counts, (minority, majority), strict=True):
            if count < needed:
                raise TooFewToTrain(self.method, label, needed, count)

    def refuse_overflow(self) -> None:
        """For methods that multiply kernel values themselves, where no solver would notice."""
        if self.store.kernel.name in ("linear", "poly"):
            with np.errstate(over="ignore"):
                largest = np.abs(self.diagonal()).max()
            if not largest < 1e100:
                raise InputError(
                    f"The kernel values reach {largest:.3g}, too large for {self.method}. "
                    "Scale the columns, or lower gamma or degree."
                )

    def note(self, message: str) -> None:
        """Warn the user, once, when the fit ends."""
        self.fit_state.notes.append(message)

    def report(self, **attributes: Any) -> None:
        """Set fitted attributes. With more than two classes each is a list, one entry a pair."""
        self.fit_state.facts.update(attributes)


@dataclass(frozen=True, eq=False)
class Fit:
    """A solved SVM. `coef` is `y * alpha`, one value for each row of the task."""

    task: Task
    coef: Floats
    bias: float
    _used_scores: Floats

    @lazy
    def scores(self) -> Floats:
        """The decision value of every row of the task, also those that were left out."""
        if len(self._used_scores) == len(self.task):
            return self._used_scores
        return self.task.sums(self.coef) + self.bias

    def scores_at(self, rows: Indices) -> Floats:
        return self.task.sums(self.coef, rows) + self.bias

    @lazy
    def support(self) -> Indices:
        return nonzero(self.coef)

    @lazy
    def form(self) -> Expansion:
        return self.task.expansion(self.coef, self.bias)
