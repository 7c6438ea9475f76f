"""scikit-learn's scorers, with quick twins of the common ones: theirs outlast our fits."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from skewsvm.core.arrays import Floats, Indices
from skewsvm.methods.base import Method
from skewsvm.methods.validation import TrainingData
from skewsvm.model_selection.sweep import scores_and_labels
from skewsvm.scoring import metrics


def _balanced_accuracy(matrix: Floats) -> Any:
    totals = matrix.sum(axis=1)
    return np.mean(matrix.diagonal()[totals > 0] / totals[totals > 0])


_OF_MATRIX: dict[Any, Callable[[Floats], Any]] = {
    "accuracy": lambda matrix: matrix.trace() / matrix.sum(),
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": metrics.matrix_mcc,
}
# These take label 1 as positive, so they have twins only where that is the later of two classes.
_OF_COUNTS: dict[Any, Callable[[metrics.Confusion], Any]] = {
    "f1": metrics.Confusion.fbeta,
    "recall": lambda counts: counts.sensitivity,
    "precision": lambda counts: counts.precision,
}
_OF_RANKING: dict[Any, Callable[..., float]] = {
    "roc_auc": metrics.roc_auc,
    "average_precision": metrics.average_precision,
}


def named_scorings(scoring: Any) -> dict[str, Any]:
    """`scoring` by the name that each gets in `cv_results_`."""
    if isinstance(scoring, dict):
        return scoring
    if isinstance(scoring, list | tuple | set):
        return {name: name for name in scoring}
    return {"score": scoring}


def _takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "get_metadata_routing"):  # from `make_scorer`: it passes them to its metric
        return True
    return "sample_weight" in inspect.signature(scorer).parameters


class Scorers:
    """Scores fitted models on rows of `data`, which is `X` after checking."""

    def __init__(
        self, model: Method, scoring: Any, X: Any, data: TrainingData, weighted: bool
    ) -> None:
        self._scorings = named_scorings(scoring)
        self._general = {name: check_scoring(model, s) for name, s in self._scorings.items()}
        self._X, self._data, self._weighted = X, data, weighted
        self._one_is_positive = data.classes.tolist()[1:] == [1]

    def __call__(self, model: Method, rows: Indices) -> dict[str, float]:
        data, results = self._data, {}
        actual, weight = data.codes[rows], data.weight[rows]
        scores, labels = scores_and_labels(model, data.X[rows], data)
        matrix = metrics.confusion_matrix(actual, labels, len(data.classes), weight)
        binary = self._one_is_positive and matrix.sum(axis=1).all()
        for name, scoring in self._scorings.items():
            key = "accuracy" if scoring is None else scoring if isinstance(scoring, str) else None
            if key in _OF_MATRIX:
                results[name] = _OF_MATRIX[key](matrix)
            elif binary and key in _OF_COUNTS:
                results[name] = _OF_COUNTS[key](metrics.binary_counts(matrix))
            elif binary and key in _OF_RANKING:
                results[name] = _OF_RANKING[key](actual == 1, scores, weight)
            else:
                value = self._call_general(self._general[name], model, rows)
                results.update(value if isinstance(value, dict) else {name: value})
        return results

    def _call_general(self, scorer: Any, model: Method, rows: Indices) -> Any:
        data, extra = self._data, {}
        if self._weighted and _takes_weights(scorer):
            extra["sample_weight"] = data.weight[rows]
        X = _safe_indexing(self._X, rows) if hasattr(self._X, "columns") else data.X[rows]
        return scorer(model, X, data.classes[data.codes[rows]], **extra)
