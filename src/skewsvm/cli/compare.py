"""skewsvm compare"""

import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skewsvm.cli.destinations import Overwrite, refuse_inputs
from skewsvm.cli.flags import flag, recipe_of
from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, say_blocks, tell
from skewsvm.cli.reading import Amount, By, Data, Per, Roles, TrainingFileFlags
from skewsvm.cli.tuning import (
    HOW_TO_SCORE,
    Directions,
    MaxRows,
    Testing,
    Tuning,
    read_dataset,
    what_was_read,
)
from skewsvm.io.folders import Folder

if TYPE_CHECKING:
    from skewsvm.results.comparison import Results

_SMALL_BYTES = 3_000_000


def compare(
    data: Data,
    *,
    roles: Roles,
    directions: Directions,
    methods: Annotated[
        str | None,
        flag(
            "methods",
            "A,B|all",
            "Names from `skewsvm methods`, or module:function for a classifier of your own. The "
            "references are always added: plain, dec, logistic, boosting and balanced-forest.",
        ),
    ] = None,
    testing: Testing,
    by: By = None,
    top: Annotated[
        int | None, flag("top", "N", "Also report precision and recall in the N riskiest rows.")
    ] = None,
    per: Per = None,
    amount: Amount = None,
    validation: Annotated[
        Path | None, flag("validation", "DATA", "Also try the saved model on this outside data.")
    ] = None,
    tuning: Tuning,
    max_rows: MaxRows = None,
    out: Annotated[
        Path | None, flag("out", "DIR", "Where to write. Default: NAME-skewsvm, after the data.")
    ] = None,
    overwrite: Overwrite = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Print every method, table and note, not a summary.")
    ] = False,
    reading: TrainingFileFlags,
) -> None:
    """Compare methods, write a report and save the best model.

    If it is interrupted, the same command resumes.
    """
    started, recipe = time.monotonic(), recipe_of(compare, locals())
    if "sklearn" not in sys.modules and not testing.scheduler and _is_small(data.source):
        from skewsvm.comparison.running.processes import start_early

        start_early(tuning.n_jobs)
    with importing():
        from skewsvm.comparison.contenders import line_up
        from skewsvm.comparison.engine import Interrupted, run_comparison
        from skewsvm.comparison.running.progress import show_pass, show_progress
        from skewsvm.comparison.settings import Settings
        from skewsvm.comparison.validation import outside_file
        from skewsvm.report.brief import MOST_LINES, brief_blocks, brief_notes
        from skewsvm.report.terminal import comparison_blocks, wrapped
        from skewsvm.results.comparison import HELD_OUT, MODEL, REPORT, RESULTS
        from skewsvm.streaming.sources import Loader

    settings = Settings(**vars(tuning), **vars(testing), methods=methods, top=top, per=per)
    line_up(settings)  # a misspelt method should not wait for a large file
    out = out or _default_folder(data.source)
    written = [out / name for name in (HELD_OUT, MODEL, REPORT, RESULTS)]
    refuse_inputs(written, [data.source, validation])
    loader = Loader(max_rows, settings.seed, True, settings.scheduler, show_pass)
    dataset = read_dataset(data, roles, directions, reading, loader, by=by, amount=amount)
    notes, unshown = (dataset.notes, 0) if verbose else brief_notes(dataset.notes)
    opening = "\n".join([*map(wrapped, what_was_read(dataset, roles)), *notes])
    say(opening)

    def say_results(results: "Results", closing: list[str]) -> None:
        room = MOST_LINES - len(opening.splitlines()) - 1 - len(closing)
        say()
        say_blocks(comparison_blocks(results) if verbose else brief_blocks(results, room, unshown))
        for line in closing:
            say(line)

    outside = None
    if validation is not None:
        outside = outside_file(validation, reading.options, dataset, settings)
    try:
        with show_progress() as listener:
            comparison = run_comparison(
                dataset,
                settings,
                validation=outside,
                out=out,
                overwrite=overwrite,
                listener=listener,
                command=shlex.join(["skewsvm", *sys.argv[1:]]),
                recipe=recipe,
                started=started,
            )
    except Interrupted as interruption:
        closing = ["", f"Partial report: {out / REPORT}"] * interruption.written
        say_results(interruption.results, closing)
        tell(f"The work so far is in {out}; the same command resumes.")
        raise
    results = comparison.results
    say_results(results, ["", f"Report: {out / REPORT}", *_what_next(results, out)])


def _is_small(source: str | Path) -> bool:
    """Whether it is likely to be run in worker processes, which large data is not."""
    return Path(source).is_file() and Path(source).stat().st_size < _SMALL_BYTES


def _what_next(results: "Results", out: Path) -> list[str]:
    from skewsvm.report.traces import acting_command

    if any(caution["serious"] for caution in results["warnings"]):
        return ["Next, follow the first warning's advice, and run again with --overwrite."]
    if results["verdicts"]["no_signal"]:
        return ["Next, check --target, or add columns or rare cases, and run again."]
    return [HOW_TO_SCORE, f"  {acting_command(results, out)}"]


def _default_folder(source: str | Path) -> Path:
    if (folder := Folder.of(source)) is not None:
        name = folder.root.name
    else:
        name = "stdin" if source == "-" else Path(Path(source).name.removesuffix(".gz")).stem
    return Path(f"{name}-skewsvm")
