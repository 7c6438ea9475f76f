"""skewsvm fit"""

import ast
import shlex
import time
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from skewsvm.cli.destinations import Overwrite, check_model_output
from skewsvm.cli.flags import flag, recipe_of
from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, tell
from skewsvm.cli.reading import Data, Roles, TrainingFileFlags
from skewsvm.cli.tuning import (
    HOW_TO_SCORE,
    Directions,
    MaxRows,
    Scheduler,
    Tuning,
    read_dataset,
    what_was_read,
)
from skewsvm.errors import InputError

if TYPE_CHECKING:
    from skewsvm.table_model.model import TableModel

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def fit(
    data: Data,
    *,
    out: Annotated[Path, flag("out", "MODEL", "The model file to write.")],
    method: Annotated[
        str, flag("method", "NAME", "One of `skewsvm methods`. Default: auto.")
    ] = "auto",
    param: Annotated[
        list[str] | None,
        flag("param", "K=V", "Set a parameter, which is then not tuned. Can be repeated."),
    ] = None,
    overwrite: Overwrite = False,
    roles: Roles,
    directions: Directions,
    tuning: Tuning,
    max_rows: MaxRows = None,
    scheduler: Scheduler = None,
    reading: TrainingFileFlags,
) -> None:
    """Tune one method, fit it on all rows, and save the model."""
    started, recipe = time.monotonic(), recipe_of(fit, locals())
    with importing():
        from skewsvm.comparison.running.progress import show_pass
        from skewsvm.comparison.statistics.familiarity import familiarity_in
        from skewsvm.comparison.statistics.leaks import leaks_in
        from skewsvm.core.threads import budget
        from skewsvm.history.training import with_history
        from skewsvm.model_selection.settings import TuningSettings
        from skewsvm.persistence.model_file import save
        from skewsvm.report.concerns import merged
        from skewsvm.streaming.sources import Loader
        from skewsvm.table_model.model import fitted_model
        from skewsvm.table_model.plan import MethodPlan
        from skewsvm.table_model.training import train

    # A misspelt name should not wait for a large file.
    settings = TuningSettings(**vars(tuning))
    plan = MethodPlan(method.strip().lower(), fixed=dict(map(_parse_param, param or [])))
    check_model_output(out, data.source, overwrite)
    loader = Loader(max_rows, settings.seed, False, scheduler, show_pass)
    dataset = read_dataset(data, roles, directions, reading, loader)
    for line in (*what_was_read(dataset, roles), *merged(dataset.notes)):
        say(line)
    with budget(threads=settings.n_jobs):
        cautions = leaks_in(dataset) + familiarity_in(dataset)
    for message in merged(caution["message"] for caution in cautions):
        tell(f"Warning: {message}")
    tell(f"Tuning {plan.name}...")
    dataset = with_history(dataset, settings.seed)
    encoder, tuned = train(dataset, plan, settings, started)
    model = fitted_model(dataset, plan, settings, encoder, tuned)
    assert model.card_ is not None
    warned = tuple(caution["message"] for caution in cautions)
    model.card_ = replace(model.card_, command=recipe, warnings=warned)
    save(model, out)
    _say_model(model, tuned.rows)
    _say_out_of_fold(tuned.inner_confusion, model.labels_, settings.goal)
    say(f"{HOW_TO_SCORE}\n  skewsvm predict {shlex.quote(str(out))} NEW_DATA")


def _parse_param(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"--param is {text!r}; write it as NAME=VALUE, such as C=10.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return name, _WORDS.get(value.lower(), value)


def _say_model(model: "TableModel", rows: int) -> None:
    from skewsvm.report.words import directions_text, settings_text, thresholds_sentence

    params = settings_text(model.best_params_)
    say(f"Fitted {model.method}{f' ({params})' if params else ''} on {rows:,} rows.")
    if model.score_threshold_ is not None:
        say(
            f"It flags rows whose score is above {model.score_threshold_:.4g}, which is a "
            f"probability above {model.probability_threshold_:.4g}."
        )
    if thresholds := model.probability_thresholds_:
        say(thresholds_sentence(thresholds))
    if isinstance(model.monotonic_cst, dict):
        say(directions_text(model.monotonic_cst, model.pos_label_))
    for note in model.notes_:
        say(note)


def _say_out_of_fold(confusion: list[list[float]], labels: tuple[Any, ...], goal_text: str) -> None:
    import numpy as np

    from skewsvm.decision.goals import parse_goal
    from skewsvm.metrics.counts import binary_counts, rare_counts
    from skewsvm.tables.cells.text import listed

    goal, matrix = parse_goal(goal_text), np.array(confusion)
    line = f"On rows held out in tuning, {goal.figure} is {goal.matrix_value(matrix):.3f}"
    if len(matrix) == 2:
        counts = binary_counts(matrix)
        line += (
            f": it finds {counts.sensitivity:.1%} of the positives and flags "
            f"{counts.false_positive_rate:.1%} of the other rows, at a precision of "
            f"{counts.precision:.1%}"
        )
    elif unfound := [label for k, label in enumerate(labels) if not matrix[k, k]]:
        line += f": it finds no row of {listed(unfound)}"
    if goal.has_limit:
        line += f". The goal {goal} was {'met' if goal.matrix_met(matrix) else 'not met'}"
    if len(matrix) > 2 and goal.has_limit:
        missing = list(compress(labels[1:], goal.shortfall(rare_counts(matrix)) > 0))
        line += f" for {listed(missing)}" if missing else " for each class but the commonest"
    say(f"{line}.")
    say("This is optimistic, since tuning saw those rows; `skewsvm compare` tests fairly.")
