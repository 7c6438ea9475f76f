"""The ordinary SVM, with scikit-learn's interface."""

import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Expansion, Form
from skewsvm.core.kernels import linear_weights
from skewsvm.core.store import KernelStore
from skewsvm.errors import InputError
from skewsvm.methods.base import pairs
from skewsvm.methods.base.settings import (
    FLAG,
    POSITIVE,
    SEED,
    estimator,
    integer,
    one_of,
    setting,
)
from skewsvm.methods.base.task import FitState, Task
from skewsvm.methods.base.validation import TrainingData
from skewsvm.methods.svc import platt
from skewsvm.methods.svc.approximate import ApproximateSVC, approximating
from skewsvm.methods.svc.class_weights import ClassWeighted
from skewsvm.model_selection.samples import Samples


def _has_probabilities(model: "SVC") -> bool:
    if model.probability == "deprecated" or not model.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@estimator
class SVC(ClassWeighted):
    """C-support vector classifier: a drop-in for ``sklearn.svm.SVC``.

    It never approximates. It differs from scikit-learn's in that ``gamma="scale"`` and
    ``class_weight="balanced"`` count row weights, so that a weight of k equals k copies.

    Parameters
    ----------
    {shared}
    probability : bool, default=False
        Offer `predict_proba`, from a sigmoid fitted to the scores of five inner folds. With two
        classes, probabilities order rows exactly as `decision_function` does. They reflect the
        classes' true shares, whatever `class_weight` is, and change no label. scikit-learn's
        default, 'deprecated', means False.
    decision_function_shape : {'ovr', 'ovo'}, default='ovr'
        With more than two classes, one column per class or one per pair.
    break_ties : bool, default=False
        Settle tied votes by the summed scores. Otherwise the first of ``classes_`` wins.
    verbose : bool, default=False
        Print a line on each solved pair.
    shrinking : bool, default=True
        Accepted for compatibility. The solver always shrinks.
    random_state : int, RandomState or None, default=None
        Draws the inner folds of ``probability=True``; nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pos_label_ : label
        The class treated as the minority.
    converged_ : bool
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn; ``support_`` always refers to the rows passed to ``fit``.
    class_weight_, fit_status_, n_iter_, probA_, probB_, shape_fit_
        As in scikit-learn.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    References
    ----------
    C. Cortes and V. Vapnik, "Support-vector networks", Machine Learning 20, 1995.

    Examples
    --------
    >>> from skewsvm import SVC
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [4]], ["ok", "ok", "fault", "fault"])
    >>> model.predict([[5]])
    array(['fault'], dtype='<U5')
    """

    C: float = setting(1.0, POSITIVE | one_of(math.inf), "float\nThe cost of a margin violation.")
    probability: bool | str = setting(False, FLAG | one_of("deprecated"))
    decision_function_shape: str = setting("ovr", one_of("ovr", "ovo"))
    break_ties: bool = setting(False, FLAG)
    verbose: bool = setting(False, FLAG | integer(0))
    shrinking: bool = setting(True, FLAG)
    random_state: Any = setting(None, SEED)

    def _fit_binary(self, task: Task) -> Form:
        costs = self._class_costs(task)
        has_probabilities = hasattr(self, "predict_proba")
        if not (has_probabilities or self.verbose):
            return task.svm(costs)
        fit = task.solve(costs)
        if has_probabilities:
            slope, intercept = platt.fit_sigmoid(fit, costs)
            # LIBSVM's form: the earlier class has probability 1 / (1 + exp(A f + B)).
            is_later = task.labels[0] > task.labels[1]
            task.report(probA_=-slope, probB_=intercept if is_later else -intercept)
        if self.verbose:
            print(
                f"{task.labels}: {len(fit.support)} support vectors, {task.fit_state.steps} steps"
            )
        return fit.form

    def _fit_rows(
        self, store: KernelStore, data: TrainingData, rows: Indices, memory: dict[Any, Any] | None
    ) -> list[FitState]:
        self.probA_ = self.probB_ = np.empty(0)
        fit_states = super()._fit_rows(store, data, rows, memory)
        self.probA_, self.probB_ = np.atleast_1d(self.probA_, self.probB_)
        return fit_states

    def predict(self, X: Any) -> np.ndarray:
        """Return a class label for each row."""
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        return super().predict(X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return a probability for each row and each of ``classes_``."""
        scores = self._checked_pair_scores(X)
        if len(getattr(self, "probA_", ())) == 0:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return platt.couple(self.probB_ - self.probA_ * scores, len(self.classes_))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def _approximated(self, samples: Samples) -> ApproximateSVC:
        return approximating(self, self.class_weight)

    def _oriented(self) -> list[tuple[Expansion, float]]:
        """Each pair's expansion, with the sign that scikit-learn gives its attributes."""
        flip = 1.0 if len(self.classes_) == 2 else -1.0
        return [
            (machine.form, flip if machine.minority > machine.majority else -flip)
            for machine in self._machines
            if isinstance(machine.form, Expansion)
        ]

    def _describe(self, data: TrainingData, fit_states: list[FitState]) -> None:
        super()._describe(data, fit_states)
        oriented = self._oriented()
        codes = np.searchsorted(self.classes_, data.classes)[data.codes]
        support = np.unique(np.concatenate([form.centres.sample_indices for form, _ in oriented]))
        support = support[np.argsort(codes[support], kind="stable")]
        position = np.zeros(len(codes), np.intp)
        position[support] = np.arange(len(support))
        dual = np.zeros((len(self.classes_) - 1, len(support)))
        for machine, (form, sign) in zip(self._machines, oriented, strict=True):
            own = codes[form.centres.sample_indices]
            other = machine.minority + machine.majority - own
            dual[other - (other > own), position[form.centres.sample_indices]] = sign * form.coef
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self._is_precomputed else data.X[support]
        self.n_support_ = np.bincount(codes[support], minlength=len(self.classes_)).astype(np.int32)
        self.dual_coef_ = sp.csr_matrix(dual) if sp.issparse(data.X) else dual
        self.intercept_ = np.array([sign * form.bias for form, sign in oriented])
        self.fit_status_ = int(not self.converged_)
        self.shape_fit_ = data.X.shape

    @property
    def coef_(self) -> Any:
        """The weight of each column, one row per pair of classes; for the linear kernel only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        rows = [sign * linear_weights(f.centres.vectors, f.coef) for f, sign in self._oriented()]
        coef: Any = (
            sp.csr_matrix(np.array(rows)) if sp.issparse(self.dual_coef_) else np.array(rows)
        )
        # It is derived from the support vectors, so a write could change no prediction.
        (coef.data if sp.issparse(coef) else coef).setflags(write=False)
        return coef

    def _decide(self, pair_scores: Floats) -> Floats:
        if len(self.classes_) > 2 and self.decision_function_shape == "ovo":
            return -pair_scores
        return super()._decide(pair_scores)

    def _choose(self, pair_scores: Floats) -> Indices:
        if self.break_ties or len(self.classes_) == 2:
            return super()._choose(pair_scores)
        votes, _ = pairs.tally(self._machines, pair_scores, len(self.classes_))
        return np.asarray(votes.argmax(axis=1))

    def onnx_parser(self) -> Callable[..., Any]:
        """For skl2onnx, which looks for this method and the next two on unknown classes."""
        return partial(self._skl2onnx_hooks().declare_outputs, self)

    def onnx_shape_calculator(self) -> Any:
        return self._skl2onnx_hooks().keep_shapes

    def onnx_converter(self) -> Any:
        return self._skl2onnx_hooks().convert

    def _skl2onnx_hooks(self) -> ModuleType:
        from skewsvm.methods.svc import skl2onnx_hooks

        check_is_fitted(self)
        skl2onnx_hooks.register(type(self))
        return skl2onnx_hooks
