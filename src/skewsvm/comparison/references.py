"""The yardsticks that are not SVMs, at their libraries' defaults but for what is set here."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from skewsvm.results import FOREST

# Trees in each inner fold's forest. They only place its threshold, and Python pays for each.
_INNER_TREES = 25
_RARE_ROWS_TO_STOP_EARLY = 100


class _Forest(BalancedRandomForestClassifier):
    def _stand_in_for(self, shortage: float) -> None:
        self.n_estimators: int = min(self.n_estimators, _INNER_TREES)


class _Boosting(HistGradientBoostingClassifier):
    """Stops early wherever enough rare rows can tell when, and not only past 10,000 rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if np.bincount(y).min() >= _RARE_ROWS_TO_STOP_EARLY:
            self.early_stopping = True
        if sample_weight is not None:  # scikit-learn would sort a column again for each bin
            X = np.column_stack([_snapped(column, self.max_bins) for column in X.T])
        return super().fit(X, y, sample_weight)


def _snapped(column: np.ndarray, count: int) -> np.ndarray:
    """Each value as the nearest of at most `count` quantiles."""
    levels = np.unique(column)
    if len(levels) > count:
        levels = np.unique(np.quantile(column, np.linspace(0, 1, count), method="nearest"))
    return levels[((levels[1:] + levels[:-1]) / 2).searchsorted(column)]


class Reference(NamedTuple):
    title: str
    summary: str
    estimator: Any
    space: dict[str, list[Any]] | None = None
    most_rows: float = math.inf


REFERENCES = {
    "logistic": Reference(
        "logistic regression",
        "A linear model with balanced class weights",
        LogisticRegression(class_weight="balanced", max_iter=300, tol=1e-3),
        {"C": [0.01, 0.1, 1.0, 10.0]},
    ),
    "boosting": Reference(
        "gradient boosting",
        "Boosted trees, untuned",
        _Boosting(),
    ),
    FOREST: Reference(
        "balanced random forest",
        "Trees on samples with as many rows of each class",
        _Forest(),
        most_rows=20_000,
    ),
}
