"""A small table, and a model of it that is made without a search."""

import numpy as np
import polars as pl

from skewsvm import TableEncoder, TableModel, make
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.goals import parse_goal
from skewsvm.decision.rule import Decision
from skewsvm.model_selection.protocol import class_scores
from skewsvm.model_selection.tuner import Tuned
from skewsvm.tables.dataset import Dataset, dataset_from_arrays
from tests.data import blobs


def customers():
    X, y = blobs(100, 20, shift=2.0)
    return pl.DataFrame(
        {
            "id": [f"C{i}" for i in range(len(y))],
            "amount": X[:, 0].round(4),
            "age": X[:, 1].round(4),
            "town": ["Bern", "Köln", "Lyon"] * 40,
            "outcome": np.where(y, "fraud", "ok"),
        }
    )


def train(data, method="dec", goal="gmean"):
    """`data` is a Dataset, or a frame whose last column is the target."""
    dataset = data if isinstance(data, Dataset) else dataset_from_arrays(data[:, :-1], data[:, -1])
    encoder, codes, labels = TableEncoder(), dataset.samples.y, dataset.classes
    X = encoder.fit_transform(dataset.samples.X, codes)
    estimator = make(method, **({"random_state": 0} if method == "smote" else {})).fit(X, codes)
    actual = codes == 1 if len(labels) == 2 else codes
    scores = class_scores(estimator, X)
    decide = Decision.fit if scores.ndim == 1 else ClassDecision.of
    decision = decide(parse_goal(goal), actual, scores)
    tuned = Tuned({}, 0.0, [], decision, len(codes), (), estimator)
    return TableModel(method, goal)._adopt(dataset, encoder, tuned)
