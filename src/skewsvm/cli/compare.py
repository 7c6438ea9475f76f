"""skewsvm compare"""

import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skewsvm.cli import tuning
from skewsvm.cli.output import say, say_table, tell
from skewsvm.cli.reading import (
    Data,
    Drop,
    Example,
    Group,
    Positive,
    Target,
    Time,
    data_source,
    reads_training_data,
)
from skewsvm.cli.reading import _flag as flag
from skewsvm.tables.options import ReadOptions

if TYPE_CHECKING:
    from skewsvm.comparison.progress import Progress
    from skewsvm.comparison.results import Results


@reads_training_data
def compare(
    data: Data = None,
    *,
    example: Example = None,
    target: Target = None,
    positive: Positive = None,
    methods: Annotated[
        str | None,
        flag(
            "methods",
            "A,B|all",
            "Names from `skewsvm methods`. plain, dec and a balanced forest are always added.",
        ),
    ] = None,
    goal: tuning.Goal = "gmean",
    group: Group = None,
    time_column: Time = None,
    drop: Drop = None,
    threshold: tuning.Threshold = "tuned",
    folds: Annotated[int, flag("folds", "N", "Folds for testing. Default: 5.")] = 5,
    inner_folds: tuning.InnerFolds = 5,
    time_budget: tuning.TimeBudget = None,
    seed: tuning.Seed = 0,
    jobs: tuning.Jobs = None,
    scheduler: Annotated[
        str | None, flag("scheduler", "ADDRESS", "Spread the work over this Dask cluster.")
    ] = None,
    out: Annotated[
        Path | None, flag("out", "DIR", "Where to write. Default: NAME-skewsvm, after the data.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another run's results in the folder.")
    ] = False,
    reading: ReadOptions,
) -> None:
    """Try the methods on held-out rows, report, and save the best model.

    If it is interrupted, the same command resumes.
    """
    started = time.monotonic()
    from skewsvm.comparison.contenders import line_up
    from skewsvm.comparison.engine import Interrupted, run_comparison
    from skewsvm.comparison.folder import MODEL
    from skewsvm.comparison.settings import Settings
    from skewsvm.tables.dataset import make_dataset
    from skewsvm.tables.read import read_table

    settings = Settings(
        methods=methods,
        goal=goal,
        threshold=threshold,
        folds=folds,
        inner_folds=inner_folds,
        time_budget=time_budget,
        seed=seed,
        n_jobs=jobs,
        scheduler=scheduler,
    )
    line_up(settings)  # a misspelt method should not wait for a large file
    source = data_source(data, example)
    out = out or _default_folder(source)
    table = read_table(source, reading)
    dataset = make_dataset(
        table, target=target, positive=positive, drop=drop or (), group=group, time=time_column
    )
    tuning.say_reading(dataset)
    try:
        comparison = run_comparison(
            dataset,
            settings,
            out=out,
            overwrite=overwrite,
            listener=_show_progress,
            command=shlex.join(["skewsvm", *sys.argv[1:]]),
            started=started,
        )
    except Interrupted as interruption:
        _show_results(interruption.results)
        tell(f"These results are partial. The work so far is in {out}; the same command resumes.")
        raise
    _show_results(comparison.results)
    say(f"Score new rows with: skewsvm predict {shlex.quote(str(out / MODEL))} NEW_DATA")


def _default_folder(source: str | Path) -> Path:
    name = "stdin" if source == "-" else Path(Path(source).name.removesuffix(".gz")).stem
    return Path(f"{name}-skewsvm")


def _show_progress(event: "Progress") -> None:
    left = "" if event.remaining is None else f", about {event.remaining:.0f} s left"
    tell(f"{event.done}/{event.total} {event.stage} {event.method or ''}{left}")


def _show_results(results: "Results") -> None:
    names = ("goal_value", "gmean", "sensitivity", "specificity", "average_precision", "roc_auc")
    rows = {**results["methods"], "whole procedure": results["selected"]}
    say_table(
        ("method", *names, "seconds"),
        [
            (name, *(f"{row[key]:.3f}" for key in names), row.get("seconds", ""))  # type: ignore[literal-required]
            for name, row in rows.items()
            if row["gmean"] is not None
        ],
    )
    for name, row in results["methods"].items():
        if row["reason"]:
            say(f"{name} {row['status']}: {row['reason']}")
    for note in (*results["evaluation"]["notes"], *(w["message"] for w in results["warnings"])):
        say(note)
    if results["model"]:
        tuning.say_model(results["model"])
