"""From a `TableModel`'s parsed rows to their labels, scores and probabilities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skewsvm.table_model.intake import Features

if TYPE_CHECKING:
    from skewsvm.table_model.model import TableModel

_CELLS_AT_ONCE = 2**22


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


def score_features(model: "TableModel", features: Features) -> Scored:
    """Score rows that a `LaterTable` has taken in."""
    encoder = model.encoder_
    if not isinstance(features, dict):
        return _score_encoded(model, encoder.transform(features))
    # Encoding can make the rows many times wider.
    rows = len(next(iter(features.values())))
    step = _CELLS_AT_ONCE // encoder.n_columns_ + 1 if rows > 1 else 1
    if rows <= step:
        return _score_encoded(model, encoder.encode(features))
    parts = ({n: c[i : i + step] for n, c in features.items()} for i in range(0, rows, step))
    return Scored.join([_score_encoded(model, encoder.encode(part)) for part in parts])


def _score_encoded(model: "TableModel", matrix: Any) -> Scored:
    count = len(model.labels_)
    if not matrix.shape[0]:
        scores = np.zeros((0,) if count == 2 else (0, count))
        return Scored(np.zeros(0, int), scores, scores if model.decision_.is_calibrated else None)
    scores = model._scores_of(matrix)
    if count == 2:
        positive = model._positive_position
        positions = np.where(model.decision_.flags(scores), positive, 1 - positive)
    else:
        predicted = model.estimator_.predict(model._as_fitted(matrix))
        own = np.searchsorted(model.estimator_.classes_, predicted)
        positions = np.searchsorted(model.classes_, np.array(model.labels_))[own]
    probabilities = model.decision_.probabilities(scores) if model.decision_.is_calibrated else None
    if count > 2:
        order = np.argsort(np.array(model.labels_))
        scores = scores[:, order]
        probabilities = None if probabilities is None else probabilities[:, order]
    return Scored(positions, scores, probabilities)
