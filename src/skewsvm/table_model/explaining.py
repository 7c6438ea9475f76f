"""Explaining a `TableModel`: the log-odds of a label, and the background to compare rows with."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from skewsvm.core.arrays import Floats, Rows
from skewsvm.errors import InputError, option
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.inspection.dependence import column_effects
from skewsvm.inspection.explainer import Explainer
from skewsvm.methods.base.typical_row import typical_row
from skewsvm.results.comparison import Effect, Importance
from skewsvm.tables.dataset import Dataset

if TYPE_CHECKING:
    from skewsvm.table_model.model import TableModel

_MOST_EFFECTS = 6


def make_explainer(model: "TableModel", label: Any, background: Rows | None = None) -> Explainer:
    """Of the log-odds of `label`. `background` is as `ColumnParts.split` gives it."""
    if label not in model.labels_:
        labels = model.classes_.tolist()
        raise InputError(f"{option('label', repr(label))} is not one of the labels {labels}.")

    def log_odds(matrix: Rows) -> Floats:
        evidence = model.decision_.evidence(model._scores_of(matrix))
        if model.pos_label_ is None:
            return evidence[:, model.labels_.index(label)]
        return evidence if label == model.pos_label_ else -evidence

    background = _own_background(model) if background is None else background
    return Explainer(log_odds, ColumnParts(model.encoder_), background)


def leading_effects(
    model: "TableModel", dataset: Dataset, importance: list[Importance]
) -> list[Effect]:
    """Which way the columns that matter most act. A sparse matrix has none to draw."""
    kinds = model.encoder_.kinds_
    helpful = [c["column"] for c in importance if c["loss"] > 0 and c["column"] in kinds]
    explainer = make_explainer(model, dataset.classes[-1])
    return column_effects(explainer, dataset, kinds, helpful[:_MOST_EFFECTS]) if helpful else []


def _own_background(model: "TableModel") -> Rows:
    """A file from release 0.1.0 holds none, nor does an estimator that was saved alone."""
    if hasattr(model, "background_"):
        return model.background_.rows
    encoder = model.encoder_
    if encoder.is_sparse:
        return sparse.csr_matrix((1, encoder.n_columns_))
    if encoder.is_unchanged:
        return typical_row(model.estimator_)
    typical = {name: np.full(1, np.nan) for name in encoder.numbers_}  # which become medians
    typical |= {name: np.array(levels[:1], object) for name, levels in encoder.levels_.items()}
    return encoder.encode(typical)
