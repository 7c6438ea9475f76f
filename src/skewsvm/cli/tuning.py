"""The flags and the reading that compare and fit share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from skewsvm.cli.output import say
from skewsvm.cli.reading import flag
from skewsvm.tables.options import ReadOptions

if TYPE_CHECKING:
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


def read_dataset(
    source: str | Path, reading: ReadOptions, drop: list[str] | None, **roles: str | None
) -> "Dataset":
    """Read the data, and say what was taken as the target and the positive class."""
    from skewsvm.tables.dataset import make_dataset
    from skewsvm.tables.read import read_table

    dataset = make_dataset(read_table(source, reading), drop=drop or (), **roles)
    rows, positive = len(dataset.labels), dataset.positive_label
    say(f"Read {rows:,} rows of {dataset.name}. The target is {dataset.target_name!r}.")
    if positive is not None:
        count = int((dataset.labels == positive).sum())
        say(f"The positive class is {positive!r}: {count:,} rows ({count / rows:.1%}).")
    for note in dataset.notes:
        say(note)
    return dataset
