"""How a model does on a file that has labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skewsvm.errors import InputError
from skewsvm.io.cells import quoted
from skewsvm.io.options import ReadOptions
from skewsvm.io.table import Table, join_batches
from skewsvm.preprocessing.dataset import labelled_rows
from skewsvm.scoring.goals import Goal, parse_goal
from skewsvm.scoring.metrics import (
    binary_counts,
    confusion_matrix,
    matrix_gmean,
    matrix_mcc,
    ranking_metrics,
)
from skewsvm.table_model.model import Scored, TableModel
from skewsvm.table_model.predictions import score_file


@dataclass(frozen=True)
class Evaluation:
    """`labels` orders the matrix, whose rows are actual classes; of two, the positive is last.

    A figure is None when the file lacks a class that it needs.
    """

    labels: list[object]
    matrix: np.ndarray
    figures: dict[str, float | None]
    goal: Goal
    notes: tuple[str, ...]

    @property
    def goal_met(self) -> bool | None:
        if len(self.labels) > 2 or not self.matrix.sum(axis=1).all():
            return None
        return self.goal.met(binary_counts(self.matrix))


def evaluate_file(
    model: TableModel, source: str | Path, options: ReadOptions, target: str | None = None
) -> Evaluation:
    batches, parts = [], []
    for table, scored in score_file(model, source, options):
        labels = table.frame[_target_column(table, model, target)].to_frame()
        batches.append(Table(table.name, labels, table.lines, unit=table.unit, notes=table.notes))
        parts.append(scored)
    whole, scored = join_batches(batches), Scored.join(parts)
    if not whole.frame.height:
        raise InputError(f"{whole.name} has column names but no rows.")
    table, notes = labelled_rows(whole, whole.frame.columns[0])
    kept = np.isin(whole.lines, table.lines)
    actual = np.searchsorted(model.classes_, model.target.encode(table.frame.to_series()))
    order = np.argsort(model.classes_ == model.pos_label_, kind="stable")
    matrix = confusion_matrix(actual, scored.positions[kept], len(order))[np.ix_(order, order)]
    truth = actual if model.pos_label_ is None else actual == order[-1]
    return Evaluation(
        model.classes_[order].tolist(),
        matrix,
        _figures(matrix, truth, scored.scores[kept]),
        parse_goal(model.decision.goal),
        (*table.notes, *notes),
    )


def _figures(matrix: np.ndarray, truth: np.ndarray, scores: np.ndarray) -> dict[str, float | None]:
    present = matrix.sum(axis=1) > 0
    complete = present.all()
    precision, area = ranking_metrics(truth, scores) if complete else (None, None)
    figures = {"gmean": matrix_gmean(matrix) if complete else None}
    if len(matrix) == 2:
        counts = binary_counts(matrix)
        figures["sensitivity"] = counts.sensitivity if present[1] else None
        figures["specificity"] = counts.specificity if present[0] else None
        figures["precision"] = counts.precision if counts.tp + counts.fp else None
        figures["f1"] = counts.fbeta() if present[1] else None
    figures["mcc"] = matrix_mcc(matrix) if complete else None
    figures |= {"average_precision": precision, "roc_auc": area}
    return {name: None if value is None else float(value) for name, value in figures.items()}


def _target_column(table: Table, model: TableModel, asked: str | None) -> str:
    if asked is not None:
        return table.find_column(asked, "--target")
    if table.default_target is None:
        raise InputError(
            f"{table.name} lacks the column of labels, {quoted(model.target.name)}. Give --target "
            "if it has another name; to score rows without labels, use `skewsvm predict`."
        )
    return table.default_target
