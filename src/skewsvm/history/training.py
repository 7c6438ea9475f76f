"""Choosing a data set's history columns on its training rows, and adding them to its features."""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import polars as pl

from skewsvm.errors import InputError, counted
from skewsvm.history.encoder import HistoryEncoder
from skewsvm.history.plan import HistoryPlan
from skewsvm.history.selection import selection_rows, useful_in
from skewsvm.history.state import History
from skewsvm.tables.columns import Column
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import HISTORY


@dataclass(frozen=True)
class StreamedHistory:
    """For the rows that were kept from a stream, the columns that the whole log gave them.

    `matrix` has those of `state`, the chosen ones. If folds are to choose their own, `candidates`
    has all those of `plan`.
    """

    state: History
    matrix: np.ndarray
    plan: HistoryPlan
    candidates: np.ndarray

    def take(self, rows: np.ndarray) -> "StreamedHistory":
        return replace(self, matrix=self.matrix[rows], candidates=self.candidates[rows])


def history_encoder(dataset: Dataset, seed: int) -> HistoryEncoder:
    time, entities, delay = attrgetter("time", "entities", "label_delay")(dataset.timeline)
    return HistoryEncoder(
        time, list(entities), delay, select=True, fill_value=np.nan, random_state=seed
    )


def with_history(dataset: Dataset, seed: int, train: np.ndarray | None = None) -> Dataset:
    """Only the `train` rows, or else all, decide which columns there are. Every row gets them."""
    if dataset.log is None:
        return dataset
    history = history_encoder(dataset, seed)
    if dataset.streamed_history is None:
        matrix = history._fit_dataset(dataset, train)[dataset.log.labelled]
    else:
        state, matrix = _chosen(dataset, dataset.streamed_history, train, seed)
        history._describe(dataset)._adopt(state)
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


def _chosen(
    dataset: Dataset, streamed: StreamedHistory, train: np.ndarray | None, seed: int
) -> tuple[History, np.ndarray]:
    """A fold's state is empty, since its model scores no later rows."""
    if train is None:
        return streamed.state, streamed.matrix
    rows = selection_rows(dataset, train, seed)
    useful = useful_in(dataset, rows, streamed.candidates[rows].astype(float), seed)
    return History(streamed.plan.keep(useful)), streamed.candidates[:, useful].astype(float)


def history_note(history: HistoryEncoder) -> str:
    if not history.names:
        return "No history column helped to find the rare class, so the model uses none."
    return (
        f"The model uses {counted(len(history.names), 'history column')}. Its file holds recent "
        "figures for each entity, under the entity's own value, so treat it as you do the data."
    )
