"""The flags and the reading that compare and fit share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skewsvm.cli.flags import flag
from skewsvm.cli.reading import Data, Roles, TrainingFileFlags
from skewsvm.errors import counted

if TYPE_CHECKING:
    from skewsvm.streaming.sources import Loader
    from skewsvm.tables.dataset import Dataset

HOW_TO_SCORE = "To score new rows, put their file in place of NEW_DATA:"

_GOAL_HELP = (
    "What to optimise: gmean (the default), f1, f2, mcc, 'recall>=0.9', "
    "'precision>=0.5', 'fpr<=0.01', top=2% or cost=20. Quote a goal that holds < or >."
)
_THRESHOLD_HELP = (
    "tuned (the default) places the threshold for the goal; native keeps the method's own."
)
_EXHAUSTIVE_HELP = "Run the full grid search, with no early stopping. Slow."

Scheduler = Annotated[
    str | None, flag("scheduler", "ADDRESS", "Spread the work over this Dask cluster.")
]
MaxRows = Annotated[
    int | None,
    flag("max-rows", "N", "Stream a longer table, and keep about N rows. Default: 400,000."),
]


@dataclass(frozen=True)
class Tuning:
    """Each is the field of TuningSettings that has its name."""

    goal: Annotated[str, flag("goal", "GOAL", _GOAL_HELP)] = "gmean"
    threshold: Annotated[str, flag("threshold", "RULE", _THRESHOLD_HELP)] = "tuned"
    inner_folds: Annotated[int, flag("inner-folds", "N", "Folds for tuning. Default: 5.")] = 5
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help=_EXHAUSTIVE_HELP)] = False
    time_budget: Annotated[
        float | None, flag("time-budget", "SECONDS", "End within this time, on samples if need be.")
    ] = None
    seed: Annotated[int, flag("seed", "N", "The same seed gives the same results. Default: 0.")] = 0
    n_jobs: Annotated[int | None, flag("jobs", "N", "Threads. Default: every core.")] = None


@dataclass(frozen=True)
class Testing:
    """Each is the field of a comparison's Settings that has its name."""

    folds: Annotated[int, flag("folds", "N", "Cross-validation folds. Default: 5.")] = 5
    repeats: Annotated[int, flag("repeats", "N", "Repeats, on new folds. Default: 1.")] = 1
    scheduler: Scheduler = None


@dataclass(frozen=True)
class Directions:
    increasing: Annotated[
        list[str] | None,
        flag("increasing", "COL", "Monotonic: more of it never lowers the risk. Can be repeated."),
    ] = None
    decreasing: Annotated[
        list[str] | None,
        flag("decreasing", "COL", "Monotonic: more of it never raises the risk. Can be repeated."),
    ] = None


def read_dataset(
    data: Data,
    roles: Roles,
    directions: Directions,
    reading: TrainingFileFlags,
    loader: "Loader",
    **reported: Any,
) -> "Dataset":
    asked = roles.options | vars(directions) | reported
    return loader.from_files(data.source, reading.options, **asked)


def what_was_read(dataset: "Dataset", roles: Roles) -> list[str]:
    """Sentences on what was taken as the target and the positive class."""
    rows, positive = int(dataset.class_rows.sum()), dataset.positive_label
    other = "; --target names another" * (roles.target is None and len(dataset.origin.names) > 1)
    said = [f"Read {rows:,} rows of {dataset.name}. The target is {dataset.target_name!r}{other}."]
    if positive is not None:
        count = int(dataset.class_rows[-1])
        share = f"{counted(count, 'row')} ({count / rows:.1%})"
        said.append(f"The positive class is {positive!r}: {share}.")
    return said
