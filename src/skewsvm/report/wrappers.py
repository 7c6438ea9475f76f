"""Finding our estimator inside a pipeline, a search or a table model."""

from collections.abc import Iterator
from typing import Any

from sklearn.pipeline import Pipeline

from skewsvm.table_model.model import TableModel
from skewsvm.tables.schema import LaterTable


def layers(model: Any) -> Iterator[Any]:
    """The model and all that it wraps, in the order that rows pass through them."""
    yield model
    if isinstance(model, Pipeline):
        inner = [step for _, step in model.steps]
    elif isinstance(model, TableModel):
        inner = [model.preprocessor, model.estimator]
    else:
        inner = [model.best_estimator_] if hasattr(model, "best_estimator_") else []
    for part in inner:
        yield from layers(part)


def inner_rows(model: Any, X: Any) -> Any:
    """The rows as they reach the innermost estimator."""
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return inner_rows(model[-1], X)
    if isinstance(model, TableModel):
        return model._predictor.encode(LaterTable(model._schema).take_all(X))
    return inner_rows(model.best_estimator_, X) if hasattr(model, "best_estimator_") else X
