"""Any saved model as a `Predictor`, which is what the commands score with."""

from dataclasses import replace
from typing import Any

import numpy as np

from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError
from skewsvm.methods.base.typical_row import typical_row
from skewsvm.predictor import Predictor
from skewsvm.tables.labels import Target
from skewsvm.tables.readers import Unencoded
from skewsvm.tables.schema import Schema, origin_of


def predictor_of(model: Any, source: object) -> Predictor:
    """`source` names the model's file. A file without a header may end with the labels."""
    predictor = getattr(model, "_predictor", None) or _of_plain_estimator(model, source)
    schema, target = predictor.schema, predictor.target.name
    if schema.target is not None:
        return predictor
    origin = replace(schema.origin, names=(*schema.origin.names, target))
    return replace(predictor, schema=replace(schema, origin=origin, target=target))


def _of_plain_estimator(model: Any, source: object) -> Predictor:
    """It takes numbers as they are, and gives no probabilities."""
    if not hasattr(model, "n_features_in_") or not hasattr(model, "decision_function"):
        raise InputError(f"{source} holds a {type(model).__name__}, which cannot score a table.")
    if getattr(model, "decision_function_shape", "ovr") != "ovr" and len(model.classes_) > 2:
        raise InputError("To score a table, decision_function_shape must be 'ovr'.")
    encoder, labels = Unencoded(origin_of(model)), tuple(model.classes_.tolist())
    rare = np.asarray(getattr(getattr(model, "best_estimator_", model), "pos_label_", labels[-1]))

    def as_fitted(matrix: Any) -> Any:
        if not hasattr(model, "feature_names_in_"):
            return matrix
        import pandas as pd  # slow to import

        return pd.DataFrame(matrix, columns=model.feature_names_in_)

    return Predictor(
        Schema.of(model, encoder, encoder.origin),
        encoder,
        lambda matrix: model.decision_function(as_fitted(matrix)),
        lambda matrix, _: np.searchsorted(model.classes_, model.predict(as_fitted(matrix))),
        labels,
        Target.unnamed(labels, rare.item()),
        rare.item(),
        Decision(),
        None,
        lambda: typical_row(model),
    )
