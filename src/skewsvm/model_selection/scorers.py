"""scikit-learn's scorers, with quick twins of the common ones: theirs outlast our fits."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import check_scoring

from skewsvm.core.arrays import Floats
from skewsvm.model_selection.samples import Samples
from skewsvm.scoring import metrics


def _balanced_accuracy(matrix: Floats) -> Any:
    recalls = [row[k] / sum(row) for k, row in enumerate(matrix.tolist()) if sum(row) > 0]
    return sum(recalls) / len(recalls) if recalls else np.nan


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


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, dict | list | tuple | set)


def named_scorings(scoring: Any) -> dict[str, Any]:
    """`scoring` by the name that each gets in `cv_results_`."""
    if isinstance(scoring, dict):
        return scoring
    return {name: name for name in scoring} if is_multimetric(scoring) else {"score": scoring}


class Scorers:
    """Scores fitted models of these `classes`."""

    def __init__(self, estimator: Any, scoring: Any, classes: np.ndarray) -> None:
        check_scoring(estimator, scoring)  # refuses repeated names, and an empty list
        scorings, self._classes = named_scorings(scoring), classes
        self._general = {name: check_scoring(estimator, s) for name, s in scorings.items()}
        own = "accuracy" if type(estimator).score is ClassifierMixin.score else None
        self._twins = {
            name: own if s is None else s if isinstance(s, str) else None
            for name, s in scorings.items()
        }
        #: Whether a scorer has answered with a dict of several scores.
        self.gave_several = False

    def __call__(
        self, model: Any, rows: Samples, scores: Floats, labels: np.ndarray
    ) -> dict[str, float]:
        """`scores` and `labels` are the model's for these rows."""
        actual, predicted = (self._classes.searchsorted(np.asarray(y)) for y in (rows.y, labels))
        matrix = metrics.confusion_matrix(actual, predicted, len(self._classes), rows.weight)
        binary = self._classes.tolist()[1:] == [1] and matrix.sum(axis=1).all()
        results = {}
        for name, twin in self._twins.items():
            if twin in _OF_MATRIX:
                results[name] = _OF_MATRIX[twin](matrix)
            elif binary and twin in _OF_COUNTS:
                results[name] = _OF_COUNTS[twin](metrics.binary_counts(matrix))
            elif binary and twin in _OF_RANKING:
                results[name] = _OF_RANKING[twin](actual == 1, scores, rows.weight)
            else:
                value = _call(self._general[name], model, rows)
                self.gave_several |= isinstance(value, dict)
                results.update(value if isinstance(value, dict) else {name: value})
        return results


def _call(scorer: Any, model: Any, rows: Samples) -> Any:
    """As `GridSearchCV` does, give the weights to a scorer that takes them, and warn of others."""
    if rows.weight is None:
        return scorer(model, rows.X, rows.y)
    if "sample_weight" in inspect.signature(scorer).parameters or hasattr(
        scorer, "get_metadata_routing"
    ):
        try:
            return scorer(model, rows.X, rows.y, sample_weight=rows.weight)
        except TypeError as error:  # `make_scorer` does not show what its metric takes
            if "sample_weight" not in str(error):
                raise
    message = f"The scoring {scorer} does not support sample_weight, so it ignores the weights."
    warnings.warn(message, UserWarning, stacklevel=2)
    return scorer(model, rows.X, rows.y)
