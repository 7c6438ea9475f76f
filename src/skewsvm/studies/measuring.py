"""A study's metrics, and from one data set's finished jobs to its figures and its answers."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from skewsvm.comparison.cross_validation import CrossValidation
from skewsvm.comparison.outcomes import FitFailure, FoldResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.statistics.leaks import leaks_in
from skewsvm.core.arrays import Floats
from skewsvm.decision.goals import Goal
from skewsvm.errors import InputError, option
from skewsvm.estimators import Classifier
from skewsvm.metrics.counts import average_precision, confusion_matrix, matrix_figures, roc_auc
from skewsvm.results.study import Cell, SetFacts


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


def _of_matrix(name: str) -> Callable[[TestedFold], Any]:
    return lambda fold: matrix_figures(fold.matrix)[name]


def _of_scores(of: Callable[..., float]) -> Callable[[TestedFold], Any]:
    return lambda fold: of(fold.actual, fold.result.ranking, fold.weight)


_STANDARD = {
    "gmean": Metric("G-mean", _of_matrix("gmean")),
    "sensitivity": Metric("sensitivity", _of_matrix("sensitivity")),
    "specificity": Metric("specificity", _of_matrix("specificity")),
    "precision": Metric("precision", _of_matrix("precision")),
    "f1": Metric("F1", _of_matrix("f1")),
    "mcc": Metric("MCC", _of_matrix("mcc")),
    "average_precision": Metric("average precision", _of_scores(average_precision)),
    "roc_auc": Metric("ROC AUC", _of_scores(roc_auc)),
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
        return self.fold.result.ranking

    def predict_proba(self, X: None) -> Floats:
        shares = self.fold.result.tuned.decision.probabilities(self.fold.result.scores)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])


#: The columns of `StudyResult.held_out` for one method in one fold.
Answers = dict[str, Any]


def describe_set(
    validation: CrossValidation, fingerprints: Mapping[str, str], metrics: Mapping[str, Metric]
) -> SetFacts:
    problem, ledger = validation.problem, validation.ledger
    counts, cautions, cells = np.bincount(problem.y), leaks_in(problem.dataset), {}
    rarest = 1 if len(counts) == 2 else int(counts.argmin())
    for label, key in fingerprints.items():
        cells[label] = cell = Cell(fingerprint=key, reason=None, notes=[], params=[], folds={})
        if failure := ledger.failure(label):
            cell["reason"] = failure.reason
            continue
        results = ledger.folds_of(label)
        cell["notes"] = list(dict.fromkeys(note for r in results for note in r.tuned.notes))
        cell["params"] = [result.tuned.params for result in results]
        try:
            cell["folds"] = _figures(problem, results, metrics)
        except Exception as error:  # a scorer may not suit this data set
            cell["reason"] = f"It could not be scored. {FitFailure.of(error).reason}"
    return SetFacts(
        rows=len(problem.y),
        columns=problem.dataset.features.shape[1],
        target=problem.dataset.target_name,
        classes=len(counts),
        rarest_label=problem.labels[rarest],
        rarest_rows=int(counts[rarest]),
        test_folds=len(problem.splits),
        leaks=[caution["message"] for caution in cautions if caution["kind"] == "leak"],
        notes=[*problem.dataset.notes, *(c["message"] for c in cautions if c["kind"] != "leak")],
        methods=cells,
    )


def _figures(
    problem: Problem, results: list[FoldResult], metrics: Mapping[str, Metric]
) -> dict[str, list[float]]:
    folds, weights = [], problem.dataset.weights
    for result, (_, test) in zip(results, problem.splits, strict=True):
        actual, weight = problem.y[test], None if weights is None else weights[test]
        matrix = confusion_matrix(actual, result.predicted, len(problem.labels), weight)
        folds.append(TestedFold(result, actual, weight, matrix))
    figures = {name: [float(m.measure(fold)) for fold in folds] for name, m in metrics.items()}
    for name, values in figures.items():
        if not all(map(math.isfinite, values)):
            raise InputError(f"Its {name} is not finite in every fold.")
    return figures


def held_out_answers(name: str, validation: CrossValidation) -> list[Answers]:
    problem, ledger = validation.problem, validation.ledger
    labels = np.array(problem.labels, object)
    return [
        {
            "set": name,
            "method": method,
            "fold": fold,
            "row": problem.dataset.rows[test],
            "actual": labels[problem.y[test]],
            "label": labels[result.predicted],
            "score": result.scores if result.scores.ndim == 1 else np.nan,
        }
        for method in ledger.finished()
        for fold, (result, (_, test)) in enumerate(
            zip(ledger.folds_of(method), problem.splits, strict=True)
        )
    ]
