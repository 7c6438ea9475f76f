"""Choosing a data set's history columns on its training rows, and adding them to its features."""

from dataclasses import replace

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted
from skewsvm.history.encoder import HistoryEncoder
from skewsvm.tables.columns import Column
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import HISTORY


def with_history(dataset: Dataset, seed: int, train: np.ndarray | None = None) -> Dataset:
    """Only the `train` rows, or else all, decide which columns there are. Every row gets them."""
    if dataset.log is None:
        return dataset
    timeline = dataset.timeline
    history = HistoryEncoder(
        timeline.time,
        list(timeline.entities),
        timeline.label_delay,
        select=True,
        fill_value=np.nan,
        random_state=seed,
    )
    matrix = history._fit_dataset(dataset, train)[dataset.log.labelled]
    if not (history.names or dataset.features.width):
        raise InputError(f"{dataset.name} has no column to learn from, and its history is no help.")
    added = [
        pl.Series(n, v, nan_to_null=True) for n, v in zip(history.names, matrix.T, strict=True)
    ]
    columns = [Column(c.name, HISTORY.name, c.null_count(), "scaled") for c in added]
    return replace(
        dataset,
        features=pl.DataFrame([*dataset.features, *added]),
        columns=(*dataset.columns, *columns),
        history=history,
    )


def history_note(history: HistoryEncoder) -> str:
    if not history.names:
        return "No history column helped to find the rare class, so the model uses none."
    return (
        f"The model uses {counted(len(history.names), 'history column')}. Its file holds recent "
        "figures for each entity, under the entity's own value, so treat it as you do the data."
    )
