"""Loading any model file as something that scores a table."""

from pathlib import Path
from typing import Any

import numpy as np

from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError
from skewsvm.persistence.model_file import load
from skewsvm.table_model.model import TableModel
from skewsvm.tables.cells.text import positional_name
from skewsvm.tables.labels import Target
from skewsvm.tables.legacy import Preprocessor
from skewsvm.tables.options import Origin


def load_table_model(path: Path) -> TableModel:
    """An estimator that was saved from Python takes numbers as they are, unless it encodes them."""
    model = load(path)
    if isinstance(model, TableModel):
        return model
    if not hasattr(model, "n_features_in_") or not hasattr(model, "decision_function"):
        raise InputError(f"{path} holds a {type(model).__name__}, which cannot score a table.")
    given = tuple(getattr(model, "feature_names_in_", getattr(model, "column_labels_", ())))
    named = given not in ((), tuple(map(str, range(model.n_features_in_))))
    names = given if named else tuple(map(positional_name, range(model.n_features_in_)))
    labels = tuple(model.classes_.tolist())
    positive = getattr(getattr(model, "best_estimator_", model), "pos_label_", labels[-1])
    target = Target("the target", labels, np.asarray(positive).item() if len(labels) == 2 else None)
    table_model = TableModel(type(model).__name__)
    table_model.encoder_, table_model.estimator_ = Preprocessor.unchanged(names), model
    table_model.decision_, table_model.labels_, table_model.target_ = Decision(), labels, target
    table_model.origin_ = Origin((*names, target.name), named)
    table_model.columns_, table_model.class_counts_ = (), {}
    _take_over(table_model, model)
    table_model._check_state()
    return table_model


def _take_over(table_model: TableModel, estimator: Any) -> None:
    """Move up the parts that an estimator has if it calibrates itself, or encodes its own rows."""
    for name in ("decision_", "prevalence_", "background_", "profile_", "encoder_"):
        if getattr(estimator, name, None) is not None:
            setattr(table_model, name, getattr(estimator, name))
    if getattr(estimator, "encoder_", None) is not None:
        estimator.n_features_in_, estimator.encoder_ = estimator.encoder_.n_columns_, None
        vars(estimator).pop("feature_names_in_", None)
