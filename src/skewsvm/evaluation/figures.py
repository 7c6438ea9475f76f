"""The figures of a set of answers, each with its interval."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from skewsvm.decision.goals import Goal
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import (
    binary_counts,
    class_counts,
    matrix_figures,
    matrix_gmean,
)
from skewsvm.metrics.intervals import (
    Uncertainty,
    WeightedConfusion,
    area_interval,
    interval_of_draws,
    share_interval,
)
from skewsvm.metrics.ranking import Area
from skewsvm.results.comparison import CalibrationBin, ClassFigures, Figures, Label

# A ROC AUC typically has the variance of a proportion among this many times the rarer class's rows.
_AUC_ROWS = 2.0


def no_figures() -> Figures:
    return cast(Figures, dict.fromkeys(Figures.__annotations__))


def measure(
    answers: Answers, goal: Goal, labels: Sequence[Label], uncertainty: Uncertainty
) -> Figures:
    """A figure is None, and has no interval, when the rows lack a class that it needs."""
    tally = WeightedConfusion.of(answers)
    matrix, drawn = tally.matrix, tally.plausible_matrices(uncertainty)
    values, draws = count_figures(matrix, goal), count_figures(drawn, goal)
    if goal.kind == "top" and len(labels) == 2:
        # Thresholds flag a little more or less than the share, which must not decide a ranking.
        at_share = tally.at_shares(answers, np.array([goal.level]))[0]
        values["goal_value"] = goal.matrix_value(at_share.matrix)
        draws["goal_value"] = goal.matrix_value(
            at_share.plausible_matrices(replace(uncertainty, offset=0.0, offset_variance=0.0))
        )
    if goal.kind == "cost" and answers.amounts is not None:
        costs = WeightedConfusion.of(answers.by_amount)
        values["goal_value"] = goal.matrix_value(costs.matrix)
        draws["goal_value"] = goal.matrix_value(costs.plausible_matrices(uncertainty))
        if not costs.matrix[1].any():
            del values["goal_value"]
    values = {name: float(values[name]) for name in _defined(list(values), matrix)}
    intervals = {name: interval_of_draws(draws[name], value) for name, value in values.items()}

    figures = no_figures()
    sides = sides_of(answers)
    if answers.class_rows.all():
        add_areas(values, intervals, answers, sides, tally, uncertainty)
    figures.update(cast(Figures, values))
    figures["intervals"] = intervals
    figures["confusion"] = answers.as_counts(matrix).tolist()
    figures["rows"] = int(answers.class_rows.sum())
    figures["positives"] = int(
        answers.class_rows[1] if len(labels) == 2 else answers.class_rows.min()
    )
    figures["weighted"] = answers.weights is not None
    figures["effective_rows"] = tally.effective_rows.round(1).tolist()
    if len(labels) > 2:
        figures["classes"] = _class_figures(labels, sides, goal, tally, drawn)
    if "goal_limited" in values:
        figures["goal_met"] = goal.matrix_met(_as_rows(goal, tally))
        figures["goal_shown"] = _is_shown(goal, intervals["goal_limited"])
    return figures


def count_figures(matrix: np.ndarray, goal: Goal) -> dict[str, Any]:
    """The figures that follow from a confusion matrix, or from a stack of them."""
    figures = {**matrix_figures(matrix), "goal_value": goal.matrix_value(matrix)}
    if goal.has_limit:
        figures["goal_limited"] = goal.matrix_limited(matrix)
    return figures


def _defined(names: list[str], matrix: np.ndarray) -> list[str]:
    present = matrix.sum(axis=1) > 0
    if present.all():
        return names
    if len(matrix) > 2:
        return []
    return ["precision", *(["sensitivity", "f1"] if present[1] else ["specificity"])]


def sides_of(answers: Answers) -> list[Answers]:
    """The two-class problems that ROC AUC and average precision are averaged over."""
    classes = answers.n_classes
    return [answers] if classes == 2 else list(map(answers.one_against_rest, range(classes)))


def as_judged(answers: Answers, goal: Goal) -> Answers:
    """Reweighted for the goal: under a cost goal, each positive counts by its amount."""
    return answers.by_amount if goal.kind == "cost" else answers


def add_areas(
    values: dict[str, float],
    intervals: dict[str, list[float]],
    answers: Answers,
    sides: list[Answers],
    tally: WeightedConfusion,
    uncertainty: Uncertainty,
) -> None:
    rankings = [side.ranking for side in sides]
    rare = tally.effective_rows[-len(sides) :]
    positives = len(rare) ** 2 / (1 / rare).sum()
    pairs = len(rare) ** 2 / (1 / rare + 1 / (tally.effective_rows.sum() - rare)).sum()
    area = mean_area([ranking.roc_auc() for ranking in rankings])
    values["roc_auc"] = area.value
    intervals["roc_auc"] = area_interval(answers, area, _AUC_ROWS * pairs, uncertainty)

    area = mean_area([ranking.average_precision() for ranking in rankings])
    chance = float(np.mean([ranking.precision_by_chance() for ranking in rankings]))
    base_rate = np.mean(tally.matrix.sum(axis=1)[-len(sides) :]) / tally.matrix.sum()
    bias = max(chance - base_rate, 0) * (1 - area.value) / (1 - chance)
    values.update(average_precision=area.value, average_precision_by_chance=chance)
    intervals["average_precision"] = area_interval(answers, area, positives, uncertainty, bias)


def mean_area(areas: list[Area]) -> Area:
    values, influences = zip(*areas, strict=True)
    return Area(float(np.mean(values)), np.mean(influences, axis=0))


def _as_rows(goal: Goal, tally: WeightedConfusion) -> np.ndarray:
    """The matrix in effective rows for a ``top`` goal, whose tolerance is a standard error."""
    per_row = tally.squares.sum() / tally.matrix.sum()
    return tally.matrix / (per_row if goal.kind == "top" else 1)


def _is_shown(goal: Goal, interval: list[float]) -> bool | None:
    if goal.kind == "top":
        return None
    return interval[1] <= goal.level if goal.kind == "fpr" else interval[0] >= goal.level


def _class_figures(
    labels: Sequence[Label],
    sides: list[Answers],
    goal: Goal,
    tally: WeightedConfusion,
    drawn: np.ndarray,
) -> list[ClassFigures]:
    counts, recalls = class_counts(tally.matrix), class_counts(drawn).sensitivity
    shortfalls = goal.shortfall(class_counts(_as_rows(goal, tally)))
    classes = []
    for k, (label, side) in enumerate(zip(labels, sides, strict=True)):
        recall = float(counts.sensitivity[k])
        rows, ranked = side.class_rows[1], side.class_rows.all()
        is_limited = goal.has_limit and k > 0 and rows > 0
        classes.append(
            ClassFigures(
                label=label,
                rows=int(rows),
                recall=recall if rows else None,
                recall_interval=interval_of_draws(recalls[:, k], recall) if rows else None,
                precision=float(counts.precision[k]),
                average_precision=side.ranking.average_precision().value if ranked else None,
                roc_auc=side.ranking.roc_auc().value if ranked else None,
                goal_limited=float(goal.limited(counts)[k]) if is_limited else None,
                goal_met=bool(shortfalls[k] <= 0) if is_limited else None,
            )
        )
    return classes


def gmean_at(
    answers: Answers, predicted: np.ndarray, uncertainty: Uncertainty
) -> tuple[float, list[float]]:
    """The G-mean of other labels for the same rows, and its interval."""
    tally = WeightedConfusion.of(answers, predicted)
    value = float(matrix_gmean(tally.matrix))
    drawn = tally.plausible_matrices(replace(uncertainty, offset=0.0))
    return value, interval_of_draws(matrix_gmean(drawn), value)


def shares_of(
    answers: Answers, names: Sequence[str], uncertainty: Uncertainty
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """The named rates whose denominators are not zero, and their intervals.

    With amounts, "money_caught" is added.
    """
    tally = WeightedConfusion.of(answers)
    counts, drawn = (
        binary_counts(tally.matrix),
        binary_counts(tally.plausible_matrices(uncertainty)),
    )
    bases = {
        "flagged_share": counts.rows,
        "sensitivity": counts.tp + counts.fn,
        "false_positive_rate": counts.fp + counts.tn,
        "precision": counts.tp + counts.fp,
    }
    values = {name: float(getattr(counts, name)) for name in names if bases[name]}
    intervals = {name: interval_of_draws(getattr(drawn, name), values[name]) for name in values}
    if answers.amounts is not None:
        caught, ends = shares_of(answers.by_amount, ["sensitivity"], uncertainty)
        if caught:
            values["money_caught"] = caught["sensitivity"]
            intervals["money_caught"] = ends["sensitivity"]
    return values, intervals


def observed_risk(answers: Answers, probabilities: np.ndarray, rows: np.ndarray) -> CalibrationBin:
    """The mean probability given to these rows, and the share of them that are positive."""
    mass = answers.mass[rows]
    return CalibrationBin(
        rows=round(len(mass) / answers.repeats),
        predicted=float(np.average(probabilities[rows], weights=mass)),
        observed=float(np.average(answers.actual[rows], weights=mass)),
        interval=share_interval(answers, answers.actual, rows),
    )


def overall_risk(answers: Answers) -> CalibrationBin | None:
    probabilities = answers.probabilities
    return (
        None
        if probabilities is None
        else observed_risk(answers, probabilities, answers.actual >= 0)
    )
