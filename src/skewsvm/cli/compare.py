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
    flag,
    reads_training_data,
)
from skewsvm.tables.options import ReadOptions

if TYPE_CHECKING:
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
    from skewsvm.comparison.engine import Interrupted
    from skewsvm.comparison.folder import REPORT
    from skewsvm.comparison.settings import Settings
    from skewsvm.report.page import scoring_command
    from skewsvm.report.running import run_with_report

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
    dataset = tuning.read_dataset(
        source, reading, target=target, positive=positive, drop=drop, group=group, time=time_column
    )
    try:
        comparison = run_with_report(
            dataset,
            settings,
            out=out,
            overwrite=overwrite,
            command=shlex.join(["skewsvm", *sys.argv[1:]]),
            started=started,
        )
    except Interrupted as interruption:
        _show_results(interruption.results)
        if interruption.written:
            say(f"\nPartial report: {out / REPORT}")
        tell(f"The work so far is in {out}; the same command resumes.")
        raise
    _show_results(comparison.results)
    say(f"\nReport: {out / REPORT}\nScore new rows with:\n  {scoring_command(out)}")


def _default_folder(source: str | Path) -> Path:
    name = "stdin" if source == "-" else Path(Path(source).name.removesuffix(".gz")).stem
    return Path(f"{name}-skewsvm")


def _show_results(results: "Results") -> None:
    from skewsvm.report import terminal

    headings, rows = terminal.ranked_table(results)
    say()
    if rows:
        say_table(headings, rows)
        say()
    for note in terminal.table_notes(results):
        say(note)
    say(f"\n{terminal.answer_text(results)}")
