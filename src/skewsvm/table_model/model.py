"""A fitted estimator with everything that it needs to score a raw table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.io.frames import as_frame, has_names, tidy_frame
from skewsvm.io.options import Origin
from skewsvm.io.table import Table
from skewsvm.preprocessing.columns import Column
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.preprocessing.labels import Target
from skewsvm.preprocessing.one_hot import Preprocessor
from skewsvm.scoring.decision import Decision
from skewsvm.table_model.matching import match_table


class Scored(NamedTuple):
    """For two classes, one figure a row, rising with the positive class; else one per class."""

    positions: np.ndarray  # of the predicted label in classes_
    scores: np.ndarray
    probabilities: np.ndarray | None

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        positions, scores, probabilities = zip(*parts, strict=True)
        calibrated = probabilities[0] is not None
        joined = np.concatenate(probabilities) if calibrated else None
        return cls(np.concatenate(positions), np.concatenate(scores), joined)


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A fitted SVM with its preprocessing, labels, threshold and calibration.

    `compare` and ``skewsvm fit`` make one, and `load` reads it back. Its methods take raw rows:
    a pandas or Polars frame, whose columns are matched by name, or an array in the training
    table's order. Cells may be missing, and text may hold levels not seen in training.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    pos_label_ : label or None
        The class to find; None when there are more than two.
    threshold_ : float or None
        Rows whose `score_samples` is above it get `pos_label_`.
    feature_names_in_ : ndarray of str
        The columns that the model needs; empty if it was trained on a sparse matrix.
    method : str
        The method's name.
    estimator : estimator
        The fitted estimator, which takes preprocessed rows.

    Examples
    --------
    >>> from skewsvm import compare, load_example
    >>> X, y = load_example("abalone9-18")
    >>> model = compare(X, y, methods=["dec"]).model
    >>> model.predict(X[:3]).shape
    (3,)
    """

    preprocessor: Preprocessor
    estimator: Any
    decision: Decision
    labels: tuple[Any, ...]  # what each of the estimator's own classes stands for
    target: Target
    origin: Origin
    columns: tuple[Column, ...] = ()
    method: str = ""
    class_counts: dict[Any, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        count = len(self.labels)
        if len(set(self.labels)) != count or len(self.estimator.classes_) != count:
            raise InputError("A model needs one distinct label for each class of its estimator.")
        if (self.target.positive in self.labels) != (count == 2):
            raise InputError("A model has a positive label if, and only if, it has two classes.")
        if count > 2 and getattr(self.estimator, "decision_function_shape", "ovr") != "ovr":
            raise InputError("To score a table, decision_function_shape must be 'ovr'.")
        if self.estimator.n_features_in_ != self.preprocessor.n_columns_:
            raise InputError("The estimator was not fitted on this preprocessor's columns.")

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        preprocessor: Preprocessor,
        estimator: Any,
        decision: Decision | None = None,
        *,
        method: str = "",
        labels: Sequence[Any] | np.ndarray | None = None,
    ) -> Self:
        """Join the parts fitted on `dataset`.

        If the estimator was fitted on codes, `labels` says what each of its classes stands for.
        """
        return cls(
            preprocessor,
            estimator,
            decision or Decision(),
            tuple(np.asarray(estimator.classes_ if labels is None else labels).tolist()),
            dataset.target,
            dataset.origin,
            dataset.columns,
            method or type(estimator).__name__,
            dataset.class_counts,
        )

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(np.array(self.labels))

    @property
    def pos_label_(self) -> Any:
        return self.target.positive

    @property
    def threshold_(self) -> float | None:
        return None if self.pos_label_ is None else self.decision.threshold

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.preprocessor.columns_, dtype=object)

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row."""
        return self.classes_[self._score(X).positions]

    def score_samples(self, X: Any) -> np.ndarray:
        """The score that rises with the positive class, or one for each of many classes."""
        return self._score(X).scores

    def decision_function(self, X: Any) -> np.ndarray:
        """The score less the threshold, signed so that above 0 means ``classes_[1]``."""
        scores = self.score_samples(X)
        if self.pos_label_ is None:
            return scores
        margins = scores - self.decision.threshold
        return margins if self._positive_position else -margins

    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability for each of `classes_`, at the training data's prevalence."""
        probabilities = self.decision.probabilities(self.score_samples(X))
        if self.pos_label_ is None:
            return probabilities
        both = [1 - probabilities, probabilities]
        return np.column_stack(both if self._positive_position else both[::-1])

    def __repr__(self) -> str:
        return (
            f"TableModel(method={self.method!r}, target={self.target.name!r}, "
            f"classes={self.classes_.tolist()!r}, pos_label={self.pos_label_!r})"
        )

    @property
    def _positive_position(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _score(self, X: Any) -> Scored:
        if self.preprocessor.is_sparse:
            return score_features(self, X)
        frame = tidy_frame(as_frame(X), self.origin.missing)
        table = Table("X", frame, np.arange(frame.height), has_names(X), unit="row")
        matched = match_table(table, self)
        matched.warn()
        return score_features(self, matched.features)


def score_features(model: TableModel, features: Any) -> Scored:
    """Score rows whose columns are already matched to the model's."""
    matrix = model.preprocessor.transform(features)
    count = len(model.labels)
    if not matrix.shape[0]:
        scores = np.zeros((0,) if count == 2 else (0, count))
        return Scored(np.zeros(0, int), scores, scores if model.decision.is_calibrated else None)
    if hasattr(model.estimator, "feature_names_in_"):
        matrix = pl.DataFrame(matrix, list(model.estimator.feature_names_in_), orient="row")
    scores = np.asarray(model.estimator.decision_function(matrix), dtype=np.float64)
    if count == 2:
        scores = scores if model.labels[1] == model.pos_label_ else -scores
        positive = model._positive_position
        positions = np.where(model.decision.flags(scores), positive, 1 - positive)
    else:
        own = np.searchsorted(model.estimator.classes_, model.estimator.predict(matrix))
        positions = np.searchsorted(model.classes_, np.array(model.labels))[own]
    probabilities = model.decision.probabilities(scores) if model.decision.is_calibrated else None
    if count > 2:
        order = np.argsort(np.array(model.labels))
        scores = scores[:, order]
        probabilities = None if probabilities is None else probabilities[:, order]
    return Scored(positions, scores, probabilities)
