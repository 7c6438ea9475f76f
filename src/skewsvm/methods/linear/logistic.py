"""Logistic regression, as a model that can be saved, explained and exported."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form, require, require_floats
from skewsvm.core.kernels import Kernel, linear_sums
from skewsvm.core.store import KernelStore
from skewsvm.methods.base import pairs
from skewsvm.methods.base.method import Method
from skewsvm.methods.base.settings import POSITIVE, estimator, integer, setting
from skewsvm.methods.base.task import FitState
from skewsvm.methods.base.validation import TrainingData
from skewsvm.methods.svc.class_weights import CLASS_WEIGHT, class_weights


@dataclass(frozen=True, eq=False)
class Linear(Form):
    """`weights @ x + bias`."""

    weights: Floats
    bias: float

    def __post_init__(self) -> None:
        require_floats(self.weights, (self.weights.size,), "weights")
        require(np.isfinite(self.bias), "the bias must be finite")

    def score(self, X: Rows) -> Floats:
        require(X.shape[1] == len(self.weights), "weights and input differ in width")
        return linear_sums(self.weights, X) + self.bias


@estimator
class LogisticClassifier(Method):
    """Logistic regression with a ridge penalty; multinomial for more than two classes.

    scikit-learn's ``LogisticRegression`` does the fit. This class keeps its coefficients in a form
    that `save` and `to_onnx` take. Its scores are log-odds under the class weights; `TableModel`
    calibrates them.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength.
    class_weight : dict, 'balanced' or None, default='balanced'
        Multiplies the weights of each class's rows. 'balanced' gives every class the same total.
    tol : float, default=1e-4
        The largest gradient of the mean loss that the solver leaves.
    max_iter : int, default=300
        Steps of L-BFGS.
    {shared}

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) for more than two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
        As in scikit-learn.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> from skewsvm import LogisticClassifier
    >>> model = LogisticClassifier().fit([[0.0], [0.5], [1.0], [3.0]], ["no", "no", "no", "yes"])
    >>> model.predict([[0.0], [4.0]]).tolist()
    ['no', 'yes']
    """

    C: float = setting(1.0, POSITIVE)
    class_weight: Any = setting("balanced", CLASS_WEIGHT)
    tol: float = setting(1e-4, POSITIVE)
    max_iter: int = setting(300, integer(1))

    _is_kernel_method = False

    def _fit_rows(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> list[FitState]:
        """One machine for each class but the commonest, with its log-odds against that one."""
        classes, codes, ranks = pairs.classes_in(data, rows, self.pos_label, type(self).__name__)
        weight = data.weight[rows]
        factors = class_weights(self.class_weight, classes.tolist(), np.bincount(codes, weight))
        # A search walks C upwards from each solution.
        solver = ({} if memory is None else memory).setdefault("solver", LogisticRegression())
        solver.set_params(C=self.C, tol=self.tol, max_iter=self.max_iter, warm_start=True)
        places = len(classes) - 1 - ranks  # the commonest first, however the labels are spelled
        X = data.X if len(rows) == len(data.codes) and (np.diff(rows) > 0).all() else data.X[rows]
        solver.fit(X, places[codes], weight * factors[codes])
        terms = np.column_stack([solver.coef_, solver.intercept_])
        terms = terms if len(classes) == 2 else terms[1:] - terms[0]
        commonest, *others = np.argsort(places).tolist()
        machines = [
            pairs.Machine(other, commonest, Linear(own[:-1].copy(), float(own[-1])))
            for other, own in zip(others, terms, strict=True)
        ]
        self.classes_, self.pos_label_ = classes, classes[others[-1]]
        self.n_iter_ = int(solver.n_iter_[0])
        states = [FitState(converged=self.n_iter_ < self.max_iter) for _ in machines]
        self._keep(machines, states)
        return states

    def _open_store(self, X: Rows, kernel: Kernel) -> Any:
        return None

    def _stand_in_for(self, shortage: float) -> None:
        self.C *= shortage

    def _describe(self, data: TrainingData, fit_states: list[FitState]) -> None:
        self.typical_row_ = np.asarray((data.weight / data.weight.sum()) @ data.X).reshape(1, -1)

    def _joins_every_class(self) -> bool:
        last = self._machines[0].majority
        found = sorted((machine.minority, machine.majority) for machine in self._machines)
        return found == [(k, last) for k in range(len(self.classes_)) if k != last]

    def _decide(self, pair_scores: Floats) -> Floats:
        if len(self.classes_) == 2:
            return pair_scores[:, 0]
        logits = self._logits(pair_scores)
        # In the machines' order, so that the spelling of labels does not change the rounding.
        order = np.array([self._machines[0].majority, *(m.minority for m in self._machines)])
        rest = [np.logaddexp.reduce(logits[:, order[order != k]], axis=1) for k in np.sort(order)]
        return logits - np.column_stack(rest)

    def _against_rest(self, pair_scores: Floats) -> Floats:
        return self._decide(pair_scores)

    def _choose(self, pair_scores: Floats) -> Indices:
        if len(self.classes_) == 2:
            return super()._choose(pair_scores)
        return np.asarray(self._logits(pair_scores).argmax(axis=1))

    def _logits(self, pair_scores: Floats) -> Floats:
        """Each class's log-odds against the commonest."""
        return pair_scores @ self._to_classes

    @property
    def _to_classes(self) -> Floats:
        """From each machine's score, which rises towards its later class, to its minority's."""
        matrix = np.zeros((len(self._machines), len(self.classes_)))
        for row, machine in zip(matrix, self._machines, strict=True):
            row[machine.minority] = 1.0 if machine.minority > machine.majority else -1.0
        return matrix

    @property
    def coef_(self) -> Floats:
        return self._by_class("weights")

    @property
    def intercept_(self) -> Floats:
        return self._by_class("bias")

    def _by_class(self, field: str) -> Floats:
        values = np.array([getattr(machine.form, field) for machine in self._machines])
        terms = abs(self._to_classes).T @ values
        return terms[1:] - terms[0] if len(terms) == 2 else terms - terms.mean(axis=0)
