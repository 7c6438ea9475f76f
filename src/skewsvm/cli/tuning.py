"""The flags and the printing that compare and fit share."""

from typing import TYPE_CHECKING, Annotated

from skewsvm.cli.output import say
from skewsvm.cli.reading import flag

if TYPE_CHECKING:
    from skewsvm.comparison.results import Model
    from skewsvm.tables.dataset import Dataset

Goal = Annotated[
    str,
    flag(
        "goal",
        "GOAL",
        "What tuning and the threshold serve: gmean (the default), f1, f2, mcc, 'recall>=0.9', "
        "'precision>=0.5', 'fpr<=0.01', top=2% or cost=20. Quote a goal that holds < or >.",
    ),
]
Threshold = Annotated[
    str,
    flag(
        "threshold",
        "RULE",
        "tuned (the default) places the threshold for the goal; native keeps the method's own.",
    ),
]
InnerFolds = Annotated[int, flag("inner-folds", "N", "Folds for tuning. Default: 5.")]
TimeBudget = Annotated[
    float | None, flag("time-budget", "SECONDS", "End within this time, on samples if need be.")
]
Seed = Annotated[int, flag("seed", "N", "The same seed gives the same results. Default: 0.")]
Jobs = Annotated[int | None, flag("jobs", "N", "Threads. Default: every core.")]


def say_reading(dataset: "Dataset") -> None:
    """Say what was taken as the target and the positive class, before the work starts."""
    rows, positive = len(dataset.labels), dataset.positive_label
    say(f"Read {rows:,} rows of {dataset.name}. The target is {dataset.target_name!r}.")
    if positive is not None:
        count = int((dataset.labels == positive).sum())
        say(f"The positive class is {positive!r}: {count:,} rows ({count / rows:.1%}).")
    for note in dataset.notes:
        say(note)


def say_model(facts: "Model") -> None:
    params = ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in facts["params"].items()
    )
    say(f"Fitted {facts['method']}{f' ({params})' if params else ''} on {facts['rows']:,} rows.")
    if facts["threshold"] is not None:
        say(
            f"It flags rows whose score is above {facts['threshold']:.4g}, which is a probability "
            f"above {facts['probability_threshold']:.4g}."
        )
    for note in facts["notes"]:
        say(note)
