"""A small table, and a model of it that is made without a search."""

import numpy as np
import polars as pl

from skewsvm import TableModel, make
from skewsvm.preprocessing.dataset import Dataset, dataset_from_arrays
from skewsvm.preprocessing.one_hot import Preprocessor
from skewsvm.scoring.decision import Decision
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
    preprocessor = Preprocessor().fit(dataset.features)
    X = preprocessor.transform(dataset.features)
    labels = sorted(dataset.class_counts, key=dataset.class_counts.get, reverse=True)
    codes = np.array([labels.index(label) for label in dataset.labels])
    estimator = make(method, **({"random_state": 0} if method == "smote" else {})).fit(X, codes)
    actual = codes == 1 if len(labels) == 2 else codes
    decision = Decision.fit(goal, actual, estimator.decision_function(X))
    return TableModel.from_dataset(
        dataset, preprocessor, estimator, decision, method=method, labels=labels
    )
