"""A model's predictions for labelled rows that it was not trained on."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from skewsvm.metrics.counts import confusion_matrix
from skewsvm.metrics.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry for each row. Classes are given by position; of two, 1 is the positive one.

    ``scores`` and ``probabilities`` have one value a row for two classes, else one for each class.
    Rows of one ``folds`` number were scored by one model. Rows of one ``groups`` number are not
    independent, and nor are those of one ``blocks`` number, which is a stretch of time. In a
    repeated cross-validation, each row of the data is here ``repeats`` times, and each repeat
    numbers its groups anew. ``amounts`` is what each row puts at stake.
    """

    n_classes: int
    actual: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    repeats: int = 1
    blocks: np.ndarray | None = None
    amounts: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Answers":
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in given.items() if np.ndim(v)})

    def one_against_rest(self, target: int) -> "Answers":
        """The same predictions, for the two-class problem of one class against the rest."""
        if self.n_classes == 2:
            return self
        return replace(
            self,
            n_classes=2,
            actual=(self.actual == target).astype(int),
            predicted=(self.predicted == target).astype(int),
            scores=self.scores[:, target],
            probabilities=None if self.probabilities is None else self.probabilities[:, target],
        )

    @cached_property
    def by_amount(self) -> "Answers":
        """With each positive row weighed by its amount, so that recall is the share caught."""
        if self.amounts is None:
            return self
        weights = self.mass * self.repeats * np.where(self.actual == 1, self.amounts, 1.0)
        return replace(self, weights=weights, amounts=None)

    @cached_property
    def mass(self) -> np.ndarray:
        """Each entry's weight over the number of repeats, so that counts are means over them."""
        return (np.ones(len(self.actual)) if self.weights is None else self.weights) / self.repeats

    @cached_property
    def class_rows(self) -> np.ndarray:
        """The unweighted number of rows in each class."""
        return np.round(np.bincount(self.actual, minlength=self.n_classes) / self.repeats).astype(
            int
        )

    @cached_property
    def fold_rows(self) -> list[np.ndarray]:
        if self.folds is None:
            return [np.arange(len(self.actual))]
        return [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]

    @cached_property
    def fold_matrices(self) -> np.ndarray:
        return np.array(
            [
                confusion_matrix(self.actual[r], self.predicted[r], self.n_classes, self.mass[r])
                for r in self.fold_rows
            ]
        )

    @cached_property
    def ranking(self) -> Ranking:
        """Only for two classes."""
        return Ranking(self.actual == 1, self.scores, self.mass, self.fold_rows)

    def as_counts(self, amounts: np.ndarray) -> np.ndarray:
        """Whole numbers where the amounts are numbers of rows."""
        whole = self.weights is None and self.repeats == 1
        return np.round(amounts).astype(int) if whole else amounts
