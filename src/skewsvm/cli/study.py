"""skewsvm study"""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from skewsvm.cli.destinations import Overwrite
from skewsvm.cli.flags import flag
from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, say_table, tell
from skewsvm.cli.reading import Roles, TrainingFileFlags
from skewsvm.cli.tuning import Testing, Tuning

_METHODS_HELP = "Names from `skewsvm methods`, or module:function for a classifier of your own."
_METRIC_HELP = "The metric that ranks, such as roc_auc or average_precision. Default: the goal's."
_CONTROL_HELP = "The method that every other is tested against. Default: the first."


def study(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A folder with a file for each data set.")
    ],
    *,
    methods: Annotated[str | None, flag("methods", "A,B|all", _METHODS_HELP)] = None,
    metric: Annotated[str | None, flag("metric", "NAME", _METRIC_HELP)] = None,
    control: Annotated[str | None, flag("control", "METHOD", _CONTROL_HELP)] = None,
    testing: Testing,
    tuning: Tuning,
    out: Annotated[
        Path | None, flag("out", "DIR", "Where to write. Default: NAME-study, after the folder.")
    ] = None,
    overwrite: Overwrite = False,
    roles: Roles,
    reading: TrainingFileFlags,
) -> None:
    """Rank methods over many data sets, with significance tests.

    Flags about columns, and a time budget, apply to each file. If it is interrupted, the same
    command resumes.
    """
    with importing():
        from skewsvm.comparison.running.progress import show_progress
        from skewsvm.comparison.settings import Settings
        from skewsvm.io.read import read_file
        from skewsvm.report.study import findings
        from skewsvm.results.study import LATEX, PAGE
        from skewsvm.studies.running import run_study
        from skewsvm.studies.sources import files_in
        from skewsvm.tables.dataset import make_dataset

    def load(path: Path) -> tuple[Any, None]:
        return make_dataset(read_file(path, reading.options), **roles.options), None

    settings = Settings(**vars(tuning), **vars(testing), methods=methods, references=False)
    sources = {name: partial(load, path) for name, path in files_in(folder).items()}
    out = out or Path(f"{folder.resolve().name}-study")
    try:
        with show_progress() as listener:
            results, _ = run_study(
                sources,
                settings,
                metric=metric,
                control=control,
                out=out,
                overwrite=overwrite,
                listener=listener,
                command=shlex.join(["skewsvm", *sys.argv[1:]]),
            )
    except KeyboardInterrupt:
        tell(f"The work so far is in {out}; the same command resumes.")
        raise
    for caveat in findings.caveats(results):
        tell(f"Warning: {caveat}")
    analysis = results["analyses"][results["metric"]]
    if analysis["ranking"]:
        say_table(*findings.ranking_table(analysis, results["control"]))
    say(f"\n{findings.headline(analysis)}")
    for verdict in findings.verdicts(analysis, results["control"]):
        say(verdict)
    say(f"\nPage: {out / PAGE}\nLaTeX table: {out / LATEX}")
