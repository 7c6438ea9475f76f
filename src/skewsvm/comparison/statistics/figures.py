"""From held-out answers to the figures, intervals and curves of the results."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from skewsvm.comparison.statistics import intervals as statistics
from skewsvm.comparison.statistics.held_out import HeldOut
from skewsvm.results import CalibrationBin, ClassFigures, Curve, Figures, Label
from skewsvm.scoring import metrics
from skewsvm.scoring.goals import Goal

_CURVE_POINTS = 120
_MOST_CALIBRATION_BINS = 10
_POSITIVES_PER_BIN = 8


def no_figures() -> Figures:
    return cast(Figures, dict.fromkeys(Figures.__annotations__))


def measure(
    held: HeldOut, goal: Goal, labels: Sequence[Label], groups: np.ndarray | None
) -> Figures:
    """Every figure of one method, with its interval. ``groups`` is for all rows of the data."""
    groups = None if groups is None else groups[held.rows]
    effective = statistics.effective_rows(held.actual, held.actual == held.predicted, groups)
    matrix = metrics.confusion_matrix(held.actual, held.predicted, len(labels))
    native = metrics.confusion_matrix(held.actual, held.native, len(labels))
    values = _count_figures(matrix, native, goal)
    drawn, drawn_native = (statistics.plausible_matrices(m, effective) for m in (matrix, native))
    draws = _count_figures(drawn, drawn_native, goal)
    intervals = {name: statistics.interval_of_draws(draws[name], values[name]) for name in values}

    binary = len(labels) == 2
    targets = [1] if binary else list(range(len(labels)))
    precisions, areas = np.array([_ranking(held, target) for target in targets]).T
    values.update(average_precision=precisions.mean(), roc_auc=areas.mean())
    rare = effective[targets]
    intervals["roc_auc"] = statistics.auc_interval(areas, rare, effective.sum() - rare)
    # As Boyd, Eng and Page advise: a proportion of the positives.
    intervals["average_precision"] = statistics.share_interval(
        float(precisions.mean()), len(rare) ** 2 / (1 / rare).sum()
    )

    figures = no_figures()
    figures.update(cast(Figures, {name: float(value) for name, value in values.items()}))
    figures["intervals"], figures["confusion"] = intervals, matrix.tolist()
    figures["rows"] = len(held.rows)
    figures["positives"] = int(matrix.sum(axis=1)[targets].min())
    figures["fold_values"] = goal.matrix_value(fold_matrices(held)).tolist()
    if held.margins is not None:
        figures["goal_met"] = goal.met(metrics.binary_counts(matrix))
        figures["curve"] = _curve(held.actual, held.margins)
    else:
        figures["classes"] = _class_figures(labels, matrix, effective, precisions, areas)
    return figures


def fold_matrices(held: HeldOut) -> np.ndarray:
    classes = held.actual.max() + 1
    return np.array(
        [
            metrics.confusion_matrix(held.actual[rows], held.predicted[rows], classes)
            for rows in held.by_fold()
        ]
    )


def _count_figures(matrix: np.ndarray, native: np.ndarray, goal: Goal) -> dict[str, Any]:
    """The figures that follow from a confusion matrix, or from a stack of them."""
    counts = metrics.class_counts(matrix)
    classes = slice(1, None) if matrix.shape[-1] == 2 else slice(None)
    per_class = {
        "sensitivity": counts.sensitivity,
        "specificity": counts.specificity,
        "precision": counts.precision,
        "f1": counts.fbeta(),
    }
    figures = {name: values[..., classes].mean(axis=-1) for name, values in per_class.items()}
    figures.update(
        goal_value=goal.matrix_value(matrix),
        gmean=metrics.matrix_gmean(matrix),
        mcc=metrics.matrix_mcc(matrix),
        native_gmean=metrics.matrix_gmean(native),
    )
    if goal.has_limit:
        figures["goal_limited"] = goal.limited(metrics.binary_counts(matrix))
    return figures


def _ranking(held: HeldOut, target: int) -> np.ndarray:
    """One class's average precision and ROC AUC, as means over folds."""
    scores = held.scores if held.scores.ndim == 1 else held.scores[:, target]
    hit = held.actual == target
    return np.mean([metrics.ranking_metrics(hit[r], scores[r]) for r in held.by_fold()], axis=0)


def _class_figures(
    labels: Sequence[Label],
    matrix: np.ndarray,
    effective: np.ndarray,
    precisions: np.ndarray,
    areas: np.ndarray,
) -> list[ClassFigures]:
    counts = metrics.class_counts(matrix)
    return [
        ClassFigures(
            label=label,
            rows=int(matrix[k].sum()),
            recall=float(counts.sensitivity[k]),
            recall_interval=statistics.share_interval(counts.sensitivity[k], effective[k]),
            precision=float(counts.precision[k]),
            average_precision=float(precisions[k]),
            roc_auc=float(areas[k]),
        )
        for k, label in enumerate(labels)
    ]


def _curve(actual: np.ndarray, margins: np.ndarray) -> Curve:
    """Exact counts at a bounded number of thresholds, spread over the positives and all rows."""
    rare, common = np.sort(margins[actual == 1]), np.sort(margins[actual == 0])
    steps = np.linspace(0, 1, _CURVE_POINTS // 3)
    at_rare = np.quantile(rare, steps, method="nearest")
    shares = np.concatenate([steps, 1 - float(len(common)) ** -steps])
    # A cut just under a positive and one at it are the two corners of a step of the curve.
    cuts = [at_rare, at_rare - 1e-6, np.quantile(common, shares, method="nearest")]
    ends = [margins.min() - 1e-3, 0.0, margins.max() + 1e-3]
    shifts = np.unique(np.round(np.concatenate([*cuts, ends]), 6))[::-1] + 0.0
    found, alarms = (len(side) - side.searchsorted(shifts, "right") for side in (rare, common))
    kept = (np.diff(found + alarms, prepend=-1) > 0) | (shifts == 0)
    return Curve(
        shift=shifts[kept].tolist(),
        true_positives=found[kept].tolist(),
        false_positives=alarms[kept].tolist(),
        chosen=int(np.flatnonzero(shifts[kept] == 0)[0]),
    )


def calibration_bins(held: HeldOut) -> list[CalibrationBin]:
    """Predicted against observed rates, in bins that each expect the same number of positives."""
    if held.margins is None:
        return []
    count = int(np.clip(held.actual.sum() // _POSITIVES_PER_BIN, 2, _MOST_CALIBRATION_BINS))
    ranked = np.sort(held.probabilities)
    expected = np.cumsum(ranked)
    edges = ranked[expected.searchsorted(expected[-1] * np.arange(1, count) / count)]
    places = edges.searchsorted(held.probabilities)
    bins = []
    for place in np.unique(places):
        rows = places == place
        observed = float(held.actual[rows].mean())
        bins.append(
            CalibrationBin(
                rows=int(rows.sum()),
                predicted=float(held.probabilities[rows].mean()),
                observed=observed,
                interval=statistics.share_interval(observed, rows.sum()),
            )
        )
    return bins
