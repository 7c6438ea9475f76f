"""The content of ``results.json``, as typed dictionaries of plain JSON values.

Every figure is measured on held-out rows unless its name says "inner". Figures made from counts
pool the rows of all folds; average precision and ROC AUC are means over folds. With more than two
classes, sensitivity, specificity, precision and the ranking figures are means over classes.
With weights, every count but ``rows`` and ``positives`` is a sum of weights. With repeats, counts
are means over them.
"""

import json
from typing import Any, Literal, NotRequired, TypedDict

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
    kept_rows: int  # fewer, if the table was streamed; every other count here is of all rows
    positives: int
    positive_label: Label | None
    target: str
    classes: list[ClassCount]  # in the order of every confusion matrix; binary: positive last
    groups: int | None
    weights_are_counts: bool  # if so, rows are counted in cases, here and in every figure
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
    repeats: int
    inner_folds: int
    threshold: Literal["tuned", "native"]
    time_budget: float | None
    notes: list[str]  # fewer folds than asked, samples, approximations


class ClassFigures(TypedDict):
    """None only for a class that outside data lacks."""

    label: Label
    rows: int
    recall: float | None
    recall_interval: list[float] | None
    precision: float
    average_precision: float | None
    roc_auc: float | None
    goal_limited: float | None  # None also for the commonest class, or a goal without a limit
    goal_met: bool | None


class Counts(TypedDict):
    """Held-out counts as the threshold falls, from flagging nothing to flagging everything."""

    true_positives: list[float]
    false_positives: list[float]


class Curve(Counts):
    """At ``chosen`` the counts are those of ``confusion``; elsewhere all folds flag one share.

    ``shift`` is how far the threshold has moved from there, in log-odds.
    """

    shift: list[float]
    chosen: int


class Figures(TypedDict):
    """Held-out figures; all are None for a method that did not finish."""

    goal_value: float | None
    goal_limited: float | None  # the recall, precision, false-positive rate or flagged share;
    # with more than two classes, that of the rare class that is furthest from the limit
    goal_met: bool | None  # None when the goal has no limit
    goal_shown: bool | None  # whether the whole interval keeps the limit; None also for top=
    gmean: float | None
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    mcc: float | None
    average_precision: float | None
    average_precision_by_chance: float | None  # what guessing gets on these rows and folds
    roc_auc: float | None
    native_gmean: float | None  # at the method's own boundary
    intervals: dict[str, list[float]] | None  # 95%, [low, high], by the names of the floats above
    rows: int | None  # held out: fewer than the data's when splits go forward in time
    positives: int | None
    weighted: bool | None
    effective_rows: list[float] | None  # what each class is worth in independent, equal rows
    confusion: list[list[float]] | None  # [actual][predicted]; binary: [[tn, fp], [fn, tp]]
    fold_values: list[float] | None  # `goal_value` in each fold
    classes: list[ClassFigures] | None  # only with more than two classes
    curve: Curve | None  # only with two classes


class MethodResult(Figures):
    status: Status
    reason: str | None  # why it failed or was skipped
    title: str  # for a sentence: "plain SVM"
    summary: str
    family: str
    reference: bool  # a standard method that serves as a yardstick
    savable: bool  # whether it can be chosen: a model file can hold it, and it keeps any directions
    rank: int | None
    tied_with_best: bool | None  # None also where a single fold leaves it open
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


class EffectPoint(TypedDict):
    value: float | str  # a number; or a level, a word or a part of a date
    log_odds: float  # of the rare class, above the background's mean


class Effect(TypedDict):
    """What the saved model makes of typical rows that are given other values in one column."""

    column: str
    kind: str
    shape: str  # what the points are: a "curve", "levels" or "words"
    unit: str | None  # of a history column's values: "seconds" or "share"
    part: str | None  # of a date, such as "weekday"; None for the passing of time
    points: list[EffectPoint]  # numbers and dates in order; levels and words from the riskiest
    more: int  # levels or words that lie between the riskiest and the safest
    missing: float | None  # the log-odds of an empty cell, if training had such cells


class Gain(TypedDict):
    """The ``share`` of rows that score highest. Rows tied at its edge count in part."""

    share: float
    flagged: float
    found: float
    sensitivity: float
    precision: float
    lift: float  # how many times more positives it holds than as many rows picked at random
    money_caught: float | None  # with amounts, which then rank the rows, times their probability


class Outcome(TypedDict):
    """What one way of flagging achieves. A share is None when there is nothing to divide by."""

    flagged: float
    found: float
    precision: float | None
    sensitivity: float | None
    money_caught: float | None  # the share of the rare cases' amounts
    cost_saved: float | None  # with amounts and a cost goal
    intervals: dict[str, list[float]]


class EntityOutcome(Outcome):
    """An entity counts once in a period, as a rare case if any of its rows there is one."""

    column: str


class Capacity(Outcome):
    """The `top` rows of each period: by probability, or with amounts by expected loss."""

    top: int
    per: str | None  # None for the top of all rows
    periods: int
    by_probability: Outcome | None  # with amounts: the same capacity, had they been ignored
    entities: list[EntityOutcome]  # the top entities instead


class Money(Outcome):
    """Of the flags that the other figures describe."""

    column: str
    at_stake: float  # the sum of the rare cases' amounts
    false_alarm_cost: float | None  # by a cost goal, in the amounts' unit
    by_expected_loss: Outcome | None  # flagging where that outweighs a false alarm


class Ratio(TypedDict):
    value: float
    interval: list[float]


class Subgroup(TypedDict):
    """A share is None when the subgroup has none of what it is a share of."""

    name: str
    rows: int
    positives: int
    flagged_share: float
    sensitivity: float | None
    false_positive_rate: float | None
    precision: float | None
    roc_auc: float | None
    average_precision: float | None
    money_caught: float | None
    intervals: dict[str, list[float]]
    risk: CalibrationBin | None
    ratios: dict[str, Ratio]  # to the best-served subgroup's shares, where those are above 0


class Gap(TypedDict):
    """A subgroup that is served worse than the best-served one, beyond chance."""

    group: str
    figure: str  # "sensitivity" or "false_positive_rate"
    p_value: float  # raised for the number of pairs that could have been picked


class Subgroups(TypedDict):
    column: str
    label: Label  # the class to find: the positive one, or the rarest of many
    groups: list[Subgroup]
    best: dict[str, str]  # for each share that has ratios, the subgroup that they are to
    worst: list[Gap]  # the largest in each of the two errors, if there is one


class Swing(TypedDict):
    """How one share differs between periods."""

    figure: str  # "sensitivity" or "false_positive_rate"
    low: str  # the names of the periods that are most surely low and high
    high: str
    p_value: float  # the chance of differences as large, were all periods alike
    beyond_chance: bool
    large: bool  # whether the gap between those two periods matters in practice


def matters(swing: Swing) -> bool:
    return swing["beyond_chance"] and swing["large"]


class OverTime(TypedDict):
    first: str  # the earliest and the latest time, as written
    last: str
    unit: str  # of a period: "month", "6 hours"; "period" for numbered times
    periods: list[Subgroup]  # those that have rows, in order
    swings: list[Swing]
    verdict: Literal["steady", "swings", "threshold", "unclear"]


class Time(OverTime):
    """The rows that were measured, by their time."""

    column: str
    gap: str | None  # the label delay, between each fold's training and test rows: "7 days"
    label: Label  # the class to find: the positive one, or the rarest of many


class Account(Figures):
    """All that is reported of one model. Risk, calibration and gains are for two classes."""

    risk: CalibrationBin | None  # of all rows together
    calibration: list[CalibrationBin]
    gains: list[Gain]
    subgroups: list[Subgroups]  # one for each column
    by: Subgroups | None  # the first of them
    capacity: Capacity | None
    money: Money | None


class OperatingPoint(TypedDict):
    """The threshold at which the saved model does what one point of the curve says."""

    probability: float
    sensitivity_interval: list[float]
    false_positive_rate_interval: list[float]


class Selected(Account):
    """The whole procedure: in each fold, the method that won on that fold's inner folds."""

    method: str | None  # the saved model's; None only in a partial report with no method finished
    fold_methods: list[str]
    importance: list[Importance]  # largest loss first
    thresholds: list[OperatingPoint]  # one for each point of `curve`, once a model is saved
    class_curves: list[Counts]  # each of more than two classes against the rest


class Validation(Account):
    """The saved model on outside data."""

    source: str
    notes: list[str]


class ClassThreshold(TypedDict):
    label: Label
    probability: float


def listed_thresholds(by_label: dict[Label, float] | None) -> list[ClassThreshold] | None:
    """As a list, since the keys of a JSON object could only be text."""
    return [{"label": k, "probability": p} for k, p in by_label.items()] if by_label else None


class Model(TypedDict):
    """The saved model, fitted last."""

    method: str
    params: dict[str, Any]
    rows: int  # that it was fitted on
    threshold: float | None  # on the scale of its scores; None with more than two classes
    probability_threshold: float | None
    probability_thresholds: list[ClassThreshold] | None  # only with more than two classes
    keeps_limit: bool | None  # the goal's, on the out-of-fold rows that placed its threshold
    history: list[str]  # the names of its history columns
    notes: list[str]
    sha256: str | None  # of its file; None if it has a part that no file can hold


class Cost(TypedDict):
    with_directions: float
    without: float
    loss: float  # below 0 if the directions helped
    interval: list[float]  # of the loss, paired row by row


class Directions(TypedDict):
    columns: dict[str, int]  # 1 for increasing, -1 for decreasing
    kept_by: list[str]  # the methods that guarantee them; all others were fitted without them
    against: str | None  # the saved method without them
    cost: dict[str, Cost] | None  # "average_precision" and "roc_auc"; None unless both finished


class Verdicts(TypedDict):
    no_signal: bool | None  # the interval of the procedure's ROC AUC reaches down to chance
    best_method: str | None  # rank 1, which need not be the saved method
    best_reference: str | None
    unsaved_leader: str | None  # the best that cannot be saved, if it clearly beats the saved one
    nothing_beats_references: bool | None  # None unless both kinds of method were run


class Trial(TypedDict):
    """A quick model's ROC AUC on the same rows, when shuffled and under a stricter split."""

    split: str  # "time" or "grouped"
    rows: int
    shuffled: float
    apart: float


class Caution(TypedDict):
    kind: Literal[
        "identifier",
        "duplicates",
        "near-duplicates",
        "leak",
        "few-positives",
        "same-times",
        "same-entities",
    ]
    column: str | None
    message: str
    serious: bool  # whether it makes every figure unreliable
    trial: NotRequired[Trial]  # of the last two kinds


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
    time: Time | None
    model: Model | None
    directions: Directions | None
    effects: list[Effect]  # of the columns that lead in importance
    validation: Validation | None
    verdicts: Verdicts
    warnings: list[Caution]
    run: Run


def to_json(results: Results) -> str:
    """Strict JSON: a figure that does not exist is null, never NaN."""
    return json.dumps(results, indent=1, allow_nan=False) + "\n"
