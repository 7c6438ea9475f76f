"""The content of ``results.json``, as typed dictionaries of plain JSON values.

Every figure is measured on held-out rows unless its name says "inner". Figures made from counts
pool the rows of all folds; average precision and ROC AUC are means over folds. With more than two
classes, sensitivity, specificity, precision and the ranking figures are means over classes.
"""

import json
from typing import Any, Literal, TypedDict

FORMAT = 1

#: The files of an output folder.
RESULTS, MODEL, REPORT, HELD_OUT = "results.json", "model.skew", "report.html", "held_out.csv"
PROCEDURE = "whole procedure"
FOREST = "balanced-forest"

Label = str | int | float | bool
Status = Literal["ok", "failed", "skipped"]


class ColumnFacts(TypedDict):
    name: str
    kind: str
    missing: int
    treatment: str


class ClassCount(TypedDict):
    label: Label
    rows: int


class DataFacts(TypedDict):
    """What was read. With more than two classes, ``positives`` counts the rarest."""

    source: str | None
    rows: int
    positives: int
    positive_label: Label | None
    target: str
    classes: list[ClassCount]  # in the order of every confusion matrix; binary: positive last
    groups: int | None
    columns: list[ColumnFacts]
    notes: list[str]


class GoalFacts(TypedDict):
    name: str  # "recall>=0.9"
    description: str  # follows "to": "find at least 90% of the rare cases, with ..."
    figure: str  # what `goal_value` measures: "specificity"
    limit: float | None  # the level that `goal_limited` is held to


class EvaluationFacts(TypedDict):
    splits: Literal["stratified", "grouped", "time", "grouped time"]
    folds: int
    inner_folds: int
    threshold: Literal["tuned", "native"]
    time_budget: float | None
    notes: list[str]  # fewer folds than asked, samples, approximations


class ClassFigures(TypedDict):
    label: Label
    rows: int
    recall: float
    recall_interval: list[float]
    precision: float
    average_precision: float
    roc_auc: float


class Curve(TypedDict):
    """Held-out counts as the threshold falls, from flagging nothing to flagging everything.

    ``shift`` moves each fold's own threshold, in log-odds. ``shift[chosen]`` is 0, and the counts
    there are those of ``confusion``.
    """

    shift: list[float]
    true_positives: list[int]
    false_positives: list[int]
    chosen: int


class Figures(TypedDict):
    """Held-out figures; all are None for a method that did not finish."""

    goal_value: float | None
    goal_limited: float | None  # the recall, precision, false-positive rate or flagged share
    goal_met: bool | None  # None when the goal has no limit
    gmean: float | None
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    mcc: float | None
    average_precision: float | None
    roc_auc: float | None
    native_gmean: float | None  # at the method's own boundary
    intervals: dict[str, list[float]] | None  # 95%, [low, high], by the names of the floats above
    rows: int | None  # held out: fewer than the data's when splits go forward in time
    positives: int | None
    confusion: list[list[int]] | None  # [actual][predicted]; binary: [[tn, fp], [fn, tp]]
    fold_values: list[float] | None  # `goal_value` in each fold
    classes: list[ClassFigures] | None  # only with more than two classes
    curve: Curve | None  # only with two classes


class MethodResult(Figures):
    status: Status
    reason: str | None  # why it failed or was skipped
    family: str
    reference: bool  # plain, dec and balanced-forest
    rank: int | None
    tied_with_best: bool | None
    beats_references: bool | None  # None for a reference, or when none was run
    inner_value: float | None  # what the choice of winner goes by
    folds_won: int
    seconds: float
    params: list[dict[str, Any]]  # as chosen in each fold
    notes: list[str]


class CalibrationBin(TypedDict):
    rows: int
    predicted: float
    observed: float
    interval: list[float]


class Importance(TypedDict):
    """The held-out ROC AUC that is lost when a column is shuffled; low and high span the folds."""

    column: str
    loss: float
    low: float
    high: float


class Selected(Figures):
    """The whole procedure: in each fold, the method that won on that fold's inner folds."""

    method: str | None  # the saved model's; None only in a partial report with no method finished
    fold_methods: list[str]
    calibration: list[CalibrationBin]  # binary only
    importance: list[Importance]  # largest loss first


class Model(TypedDict):
    """The saved model, fitted last."""

    method: str
    params: dict[str, Any]
    rows: int  # that it was fitted on
    threshold: float | None  # on the scale of its scores; None with more than two classes
    probability_threshold: float | None
    notes: list[str]


class Verdicts(TypedDict):
    no_signal: bool | None  # the interval of the procedure's ROC AUC reaches down to chance
    best_method: str | None  # rank 1, which need not be the saved method
    best_reference: str | None
    nothing_beats_references: bool | None  # None unless both kinds of method were run


class Caution(TypedDict):
    kind: Literal["identifier", "duplicates", "near-duplicates", "leak", "few-positives"]
    column: str | None
    message: str


class Run(TypedDict):
    fingerprint: str  # of the data, the settings and the versions
    seed: int
    command: str | None
    versions: dict[str, str]
    seconds: float


class Results(TypedDict):
    format: int
    partial: bool  # interrupted: unfinished methods are "skipped", and there is no model
    data: DataFacts
    goal: GoalFacts
    evaluation: EvaluationFacts
    methods: dict[str, MethodResult]  # in rank order, then those that did not finish
    selected: Selected
    model: Model | None
    verdicts: Verdicts
    warnings: list[Caution]
    run: Run


def to_json(results: Results) -> str:
    """Strict JSON: a figure that does not exist is null, never NaN."""
    return json.dumps(results, indent=1, allow_nan=False) + "\n"
