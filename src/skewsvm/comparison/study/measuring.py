"""From one data set's finished jobs to its figures and its held-out answers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from skewsvm.comparison.cross_validation import CrossValidation
from skewsvm.comparison.outcomes import FitFailure, FoldResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.statistics.leaks import leaks_in
from skewsvm.comparison.study.metrics import Metric, TestedFold
from skewsvm.errors import InputError
from skewsvm.scoring.metrics import confusion_matrix
from skewsvm.study_results import Cell, SetFacts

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
