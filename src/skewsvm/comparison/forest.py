"""The reference that is not an SVM: a balanced random forest."""

from typing import Any

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.base import BaseEstimator, ClassifierMixin


class ReferenceForest(ClassifierMixin, BaseEstimator):
    """imbalanced-learn's forest at its defaults, with the interface of the SVM methods.

    Each tree draws the classes equally, so weights that are equal within a class change nothing.
    """

    def __init__(self, n_estimators: int = 100, random_state: int | None = None) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, **_: Any) -> "ReferenceForest":
        self.forest_ = BalancedRandomForestClassifier(
            self.n_estimators, random_state=self.random_state, n_jobs=1
        ).fit(X, y)
        self.classes_ = self.forest_.classes_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        votes = self.forest_.predict_proba(X)
        return votes[:, 1] - 0.5 if len(self.classes_) == 2 else votes

    def predict(self, X: Any) -> np.ndarray:
        return self.forest_.predict(X)
