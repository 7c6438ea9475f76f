"""How a model does on rows that have labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skewsvm.decision.goals import Goal, parse_goal
from skewsvm.errors import InputError
from skewsvm.evaluation.account import full_account
from skewsvm.evaluation.subgroups import Membership
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Doubt
from skewsvm.predictor import Predictor, Scored, Threshold
from skewsvm.results.comparison import Account
from skewsvm.table_model.predictions import score_file
from skewsvm.tables.cells.text import quoted, value_keys
from skewsvm.tables.labelled import labelled_rows, weighted_rows, without_classes
from skewsvm.tables.labels import Target
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.table import Table, join_batches
from skewsvm.tables.weights import cases_of


@dataclass(frozen=True)
class Roles:
    """The columns that hold the labels, the weights and the subgroups."""

    target: str | None = None
    weight: str | None = None
    by: str | None = None

    def found_in(self, table: Table) -> "Roles":
        """The table's own names for them."""
        given = vars(self).items()
        return Roles(**{k: table.find_column(v, f"--{k}") for k, v in given if v is not None})


@dataclass(frozen=True)
class Evaluation:
    """`labels` orders the account's confusion matrix; of two, the positive is last."""

    labels: list[Any]
    account: Account
    goal: Goal
    probability_threshold: float | None
    probability_thresholds: dict[Any, float] | None
    notes: list[str]


def evaluate_file(
    model: Predictor,
    source: str | Path,
    options: ReadOptions,
    roles: Roles,
    threshold: Threshold | None = None,
    weight_kind: str = "auto",
) -> Evaluation:
    """`threshold` is a probability to use in place of the model's own."""
    model.check_request(threshold, None, None)
    model = model.moved(threshold, None)
    batches, parts = [], []
    for table, scored in score_file(model, source, options):
        target = roles.target or _default_target(table, model)
        found = Roles(target, roles.weight, roles.by).found_in(table)
        needed = table.frame[list(dict.fromkeys(filter(None, vars(found).values())))]
        kept: Any = {"unit": table.unit, "options": table.options, "notes": table.notes[1:]}
        batches.append(Table(table.name, needed, table.lines, files=table.files, **kept))
        parts.append(scored)
    return evaluate_scores(model, join_batches(batches), Scored.join(parts), found, weight_kind)


def evaluate_scores(
    model: Predictor, table: Table, scored: Scored, roles: Roles, weight_kind: str = "auto"
) -> Evaluation:
    """`table` has a row for each score, and the columns that `roles` names."""
    if not table.frame.height:
        raise InputError(f"{table.name} has column names but no rows.")
    counting, weights, notes = counting_rows(table, roles, model.target)
    kept = np.flatnonzero(np.isin(table.lines, counting.lines))
    if weights is not None:
        # Rows with the same values have the same scores.
        outcomes = value_keys(counting.frame[str(roles.target)]).rank("dense").to_numpy()
        cases = cases_of(weight_kind, weights, outcomes, [scored.scores[kept]])
        if cases.are_counted:
            counting, kept, weights = counting.take(cases.rows), kept[cases.rows], cases.weights
            notes += cases.notes
    actual = np.searchsorted(model.classes, model.target.encode(counting.frame[str(roles.target)]))
    goal, is_later = parse_goal(model.decision.goal), model.classes == model.positive
    if model.positive is None and goal.singles_out_rare_classes:
        is_later = model.classes != model.commonest
    order = np.argsort(is_later, kind="stable")
    place, labels = np.argsort(order), model.classes[order].tolist()
    scores, probabilities = (
        None if part is None else part[kept] if part.ndim == 1 else part[kept][:, order]
        for part in (scored.scores, scored.probabilities)
    )
    assert scores is not None
    predicted = place[scored.positions[kept]]
    answers = Answers(len(order), place[actual], predicted, scores, probabilities, weights)
    membership = None if roles.by is None else Membership.of(counting.plain(roles.by))
    return Evaluation(
        labels,
        full_account(answers, goal, labels, Doubt(), membership),
        goal,
        model.decision.probability_threshold,
        model.thresholds,
        [*table.notes, *notes],
    )


def counting_rows(
    table: Table, roles: Roles, target: Target
) -> tuple[Table, np.ndarray | None, list[str]]:
    """The rows that have a label and a weight above 0, their weights, and notes on the others."""
    table, notes = labelled_rows(table, str(roles.target))
    table, dropped = without_classes(table, str(roles.target), target.dropped)
    table, weights, idle = weighted_rows(table, roles.weight)
    return table, weights, [*notes, *dropped, *idle]


def _default_target(table: Table, model: Predictor) -> str:
    if table.default_target is None:
        raise InputError(
            f"{table.name} lacks the column of labels, {quoted(model.target.name)}. Give --target "
            "if it has another name; to score rows without labels, use `skewsvm predict`."
        )
    return table.default_target
