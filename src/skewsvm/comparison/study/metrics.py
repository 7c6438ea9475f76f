"""What a study measures in each test fold."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from skewsvm.comparison.outcomes import FoldResult
from skewsvm.core.arrays import Floats
from skewsvm.errors import InputError, option
from skewsvm.estimators import Classifier
from skewsvm.scoring import metrics
from skewsvm.scoring.goals import Goal


class TestedFold(NamedTuple):
    """A method's answers for a fold's test rows, beside the truth."""

    result: FoldResult
    actual: np.ndarray
    weight: Floats | None
    matrix: Floats


class Metric(NamedTuple):
    title: str
    measure: Callable[[TestedFold], Any]
    higher_is_better: bool = True


def _rate(of: Callable[[metrics.Confusion], Any]) -> Callable[[TestedFold], Any]:
    """The rare class's rate or, with more than two classes, the mean of every class's."""

    def measure(fold: TestedFold) -> Any:
        each = of(metrics.class_counts(fold.matrix))
        return each[1] if len(each) == 2 else each.mean()

    return measure


def _of_scores(of: Callable[..., float]) -> Callable[[TestedFold], Any]:
    return lambda fold: of(fold.actual, fold.result.scores, fold.weight)


_STANDARD = {
    "gmean": Metric("G-mean", lambda fold: metrics.matrix_gmean(fold.matrix)),
    "sensitivity": Metric("sensitivity", _rate(lambda counts: counts.sensitivity)),
    "specificity": Metric("specificity", _rate(lambda counts: counts.specificity)),
    "precision": Metric("precision", _rate(lambda counts: counts.precision)),
    "f1": Metric("F1", _rate(metrics.Confusion.fbeta)),
    "mcc": Metric("MCC", lambda fold: metrics.matrix_mcc(fold.matrix)),
    "average_precision": Metric("average precision", _of_scores(metrics.average_precision)),
    "roc_auc": Metric("ROC AUC", _of_scores(metrics.roc_auc)),
    "seconds": Metric("seconds", lambda fold: fold.result.seconds, higher_is_better=False),
}


def choose_metrics(asked: Any, goal: Goal) -> dict[str, Metric]:
    """Every metric to measure, by name, starting with the one that leads the results."""
    known, goal_name = dict(_STANDARD), str(goal)
    if goal_name not in known:
        title = goal.figure if goal.kind == "f" else f"{goal.figure} under the goal {goal}"
        known[goal_name] = Metric(title, lambda fold: goal.matrix_value(fold.matrix))
    if callable(asked):
        if not hasattr(asked, "get_metadata_routing"):
            raise InputError("A metric of your own must come from sklearn.metrics.make_scorer.")
        return {"score": _from_scorer("score", asked), **known}
    name = goal_name if asked is None else str(asked)
    if name in known:
        return {name: known[name], **known}
    if name in get_scorer_names():
        return {name: _from_scorer(name, get_scorer(name)), **known}
    raise InputError(
        f"Unknown metric {name!r}. For {option('metric')} give one of {', '.join(known)}, or the "
        "name of a scikit-learn scorer, such as balanced_accuracy."
    )


def _from_scorer(title: str, scorer: Any) -> Metric:
    def measure(fold: TestedFold) -> Any:
        weights = {} if fold.weight is None else {"sample_weight": fold.weight}
        return scorer(_Answers(fold), None, fold.actual, **weights)

    return Metric(title, measure)


class _Answers(Classifier):
    """Stands in for the fitted model, which is gone by the time that a scorer asks it."""

    def __init__(self, fold: TestedFold) -> None:
        self.fold, self.classes_ = fold, np.arange(len(fold.matrix))

    def predict(self, X: None) -> np.ndarray:
        return self.fold.result.predicted

    def decision_function(self, X: None) -> Floats:
        return self.fold.result.scores

    def predict_proba(self, X: None) -> Floats:
        shares = self.fold.result.tuned.decision.probabilities(self.fold.result.scores)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])
