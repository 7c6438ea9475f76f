"""What `evaluate` finds, as typed dictionaries of plain JSON values."""

from typing import Literal, TypedDict

from skewsvm.results.comparison import Account, ClassThreshold, Label, Time


class Expectation(TypedDict):
    """Of rows without a label. All but the first two are None for a model without probabilities."""

    rows: int
    flagged: int
    positives: float | None  # with weights, a sum of them
    interval: list[float] | None  # of `positives`, were the probabilities right
    precision: float | None
    sensitivity: float | None
    money_caught: float | None


class Pending(Expectation):
    label: Label  # the class to find: the positive one, or the rarest of many
    periods: dict[str, Expectation]  # with `per`: those that have such rows, in order


class Difference(TypedDict):
    model: float
    other: float
    difference: float
    interval: list[float]  # paired row by row


class Against(TypedDict):
    other: str
    other_sha256: str | None
    figure: str  # the one that the verdict goes by
    verdict: Literal["better", "worse", "no clear difference"]
    figures: dict[str, Difference]  # empty if the rows lack a class


class Evaluation(Account):
    """`labels` orders the confusion matrix; of two, the positive is last."""

    model: str
    model_sha256: str | None  # of its file, or of the file that `save` would write
    source: str
    labels: list[Label]
    positive_label: Label | None
    goal: str
    flagged_by: Literal["threshold", "top", "expected loss"]
    probability_threshold: float | None
    probability_thresholds: list[ClassThreshold] | None
    clustered_by: list[str]  # the columns of groups and of time that the intervals allow for
    time: Time | None
    pending: Pending | None
    against: Against | None
    notes: list[str]
    changes: list[str]  # how the rows differ from the training rows
