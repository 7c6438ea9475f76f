"""Choosing among candidates, and making a decision rule, from out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone

from skewsvm.comparison.forest import ReferenceForest
from skewsvm.comparison.rows import Rows, pick
from skewsvm.comparison.settings import Settings
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.model_selection.sweep import Sweep, sweep
from skewsvm.scoring.decision import Decision
from skewsvm.scoring.goals import parse_goal
from skewsvm.scoring.metrics import confusion_matrix
from skewsvm.scoring.splits import Split
from skewsvm.scoring.thresholds import Threshold, best_threshold, multiclass_value, value_at

# Trees in each inner fold's forest. They only place its threshold, and Python pays for each.
_INNER_TREES = 25


@dataclass(frozen=True)
class OutOfFold:
    """One candidate's scores and labels for rows that it was not fitted on."""

    actual: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def of_self_tuned(cls, scores: np.ndarray, y: np.ndarray) -> "OutOfFold":
        """From an estimator's ``oof_scores_``, which are NaN for rows that it left out."""
        scored = np.isfinite(scores.reshape(len(y), -1)).all(axis=1)
        scores, actual = scores[scored], y[scored]
        labels = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return cls(actual, scores, labels, (np.bincount(y) / np.bincount(actual))[actual])

    def judge(self, settings: Settings) -> Threshold:
        goal = parse_goal(settings.goal)
        if self.scores.ndim == 2:
            classes = self.scores.shape[1]
            value = multiclass_value(goal, self.actual, self.labels, classes, self.weights)
            return Threshold(0.0, value)
        if settings.threshold == "native":
            return Threshold(0.0, value_at(goal, self.actual, self.scores, 0.0, self.weights))
        return best_threshold(goal, self.actual, self.scores, self.weights)

    def standing(self, settings: Settings) -> float:
        """The goal's figure on a footing that all methods share.

        Smoothing costs scores of some shapes more than others, and votes nothing. So between
        methods, scores are first replaced by normal quantiles of their ranks.
        """
        own = self.judge(settings).value
        if self.scores.ndim == 2 or own < 0:
            return own
        count = len(self.scores)
        order = np.lexsort((np.random.default_rng(0).random(count), self.scores))
        ranks = np.argsort(order) + 1
        boundary = ndtri(((self.scores <= 0).sum() + 0.5) / (count + 1))
        return replace(self, scores=ndtri(ranks / (count + 1)) - boundary).judge(settings).value

    def decision(self, goal: str, threshold: float) -> Decision:
        return Decision.fit(goal, self.actual, self.scores, self.weights, threshold=threshold)

    def confusion(self, threshold: float) -> list[list[float]]:
        predicted = self.scores > threshold if self.scores.ndim == 1 else self.labels
        classes = self.actual.max() + 1
        return confusion_matrix(self.actual, predicted, classes, self.weights).tolist()


def search(
    estimator: Any, candidates: Sequence[dict[str, Any]], rows: Rows, settings: Settings
) -> tuple[int, OutOfFold, Threshold]:
    """The place of the candidate that best serves the goal, its scores, and its threshold."""
    folds = rows.folds(settings.inner_folds, settings.seed)
    if isinstance(estimator, ReferenceForest):
        swept = _sweep_forest(estimator, candidates, rows, folds)
    elif settings.threshold == "tuned" and _charges_c_per_row(estimator):
        swept = _sweep_at_full_cost(estimator, candidates, rows, folds)
    else:
        swept = sweep(estimator, candidates, rows.X, rows.y, folds, **rows.fit_params())
    tested = np.concatenate([test for _, test in folds])
    actual, weights = rows.y[tested], pick(rows.weights, tested)
    judged = []
    for place, error in enumerate(swept.errors):
        if error is None:
            parts: Any = swept.scores[place], swept.labels[place]
            scores, labels = map(np.concatenate, parts)
            if np.isfinite(scores).all():
                held = OutOfFold(actual, scores, labels, weights)
                judged.append((place, held, held.judge(settings)))
    if not judged:
        raise InputError(next(filter(None, swept.errors), "Its scores are not all finite."))
    return max(judged, key=lambda entry: entry[2].value)


def _charges_c_per_row(estimator: Any) -> bool:
    return hasattr(estimator, "C") and not getattr(estimator, "_c_is_total", False)


def _sweep_at_full_cost(
    estimator: Any, candidates: Sequence[dict[str, Any]], rows: Rows, folds: list[Split]
) -> Sweep:
    """Raise C in each fold to make up for the rows that it lacks.

    An SVM's scores grow with C times its rows, most of all at small C. Without this, a threshold
    placed on the folds' scores would lie somewhere else among those of the model fitted last.
    """
    sweeps = []
    for alike in [folds] if rows.times is None else [[fold] for fold in folds]:
        factor = len(rows) / np.mean([len(train) for train, _ in alike])
        raised = [{**c, "C": _times(c.get("C", estimator.C), factor)} for c in candidates]
        sweeps.append(sweep(estimator, raised, rows.X, rows.y, alike, **rows.fit_params()))
    places = range(len(candidates))
    return Sweep(
        [[scores for part in sweeps for scores in part.scores[place]] for place in places],
        [[labels for part in sweeps for labels in part.labels[place]] for place in places],
        [next(filter(None, (part.errors[place] for part in sweeps)), None) for place in places],
    )


def _times(C: Any, factor: Any) -> Any:
    """An invalid C is left as it is, for the estimator to refuse in the user's own words."""
    return C * float(factor) if isinstance(C, int | float | np.number) and C > 0 else C


def _sweep_forest(
    forest: ReferenceForest, candidates: Sequence[dict[str, Any]], rows: Rows, folds: list[Split]
) -> Sweep:
    swept = Sweep([], [], [None] * len(candidates))
    for candidate in candidates:
        model = clone(forest).set_params(**{"n_estimators": _INNER_TREES, **candidate})
        scores = []
        for train, test in folds:
            check_stop()
            scores.append(model.fit(rows.X[train], rows.y[train]).decision_function(rows.X[test]))
        swept.scores.append(scores)
        swept.labels.append([s > 0 if s.ndim == 1 else s.argmax(axis=1) for s in scores])
    return swept
