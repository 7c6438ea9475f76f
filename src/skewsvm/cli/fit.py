"""skewsvm fit"""

import ast
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from skewsvm.cli import tuning
from skewsvm.cli.output import say, tell
from skewsvm.cli.reading import (
    Data,
    Drop,
    Example,
    Group,
    Positive,
    Target,
    Time,
    data_source,
    flag,
    reads_training_data,
)
from skewsvm.errors import InputError
from skewsvm.tables.options import ReadOptions

if TYPE_CHECKING:
    import numpy as np

    from skewsvm.comparison.results import Model

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


@reads_training_data
def fit(
    data: Data = None,
    *,
    out: Annotated[Path, flag("out", "MODEL", "The model file to write.")],
    method: Annotated[
        str, flag("method", "NAME", "One of `skewsvm methods`. Default: auto.")
    ] = "auto",
    param: Annotated[
        list[str] | None,
        flag("param", "K=V", "Set a parameter, which is then not tuned. Can be repeated."),
    ] = None,
    example: Example = None,
    target: Target = None,
    positive: Positive = None,
    goal: tuning.Goal = "gmean",
    group: Group = None,
    time_column: Time = None,
    drop: Drop = None,
    threshold: tuning.Threshold = "tuned",
    inner_folds: tuning.InnerFolds = 5,
    time_budget: tuning.TimeBudget = None,
    seed: tuning.Seed = 0,
    jobs: tuning.Jobs = None,
    reading: ReadOptions,
) -> None:
    """Tune one method, fit it on all rows, and save the model."""
    started = time.monotonic()
    from skewsvm.comparison.final import fit_method
    from skewsvm.comparison.settings import Settings
    from skewsvm.storage.atomic import prepare_file
    from skewsvm.storage.model_file import save

    params = dict(map(_parse_param, param or []))
    settings = Settings(
        goal=goal,
        threshold=threshold,
        inner_folds=inner_folds,
        time_budget=time_budget,
        seed=seed,
        n_jobs=jobs,
    )
    source = data_source(data, example)
    if out.exists() and Path(source).exists() and out.samefile(source):
        raise InputError(f"--out is {out}, which is the data file; give another name.")
    prepare_file(out)
    dataset = tuning.read_dataset(
        source, reading, target=target, positive=positive, drop=drop, group=group, time=time_column
    )
    tell(f"Tuning {method}...")
    fitted = fit_method(dataset, method.strip().lower(), params, settings, started)
    save(fitted.model, out)
    _say_model(fitted.facts)
    _say_out_of_fold(fitted.inner_confusion, settings.goal)
    say(f"Score new rows with: skewsvm predict {shlex.quote(str(out))} NEW_DATA")


def _parse_param(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"--param is {text!r}; write it as NAME=VALUE, such as C=10.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return name, _WORDS.get(value.lower(), value)


def _say_model(facts: "Model") -> None:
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


def _say_out_of_fold(matrix: "np.ndarray", goal_text: str) -> None:
    from skewsvm.scoring.goals import parse_goal
    from skewsvm.scoring.metrics import binary_counts

    goal = parse_goal(goal_text)
    line = f"On rows held out in tuning, {goal.figure} is {goal.matrix_value(matrix):.3f}"
    if len(matrix) == 2:
        counts = binary_counts(matrix)
        line += (
            f": it finds {counts.sensitivity:.1%} of the positives and flags "
            f"{counts.false_positive_rate:.1%} of the other rows, at a precision of "
            f"{counts.precision:.1%}"
        )
        if goal.has_limit:
            line += f". The goal {goal} was {'met' if goal.met(counts) else 'not met'}"
    say(f"{line}.")
    say("Those rows also steered the tuning, so this flatters; `skewsvm compare` measures fairly.")
