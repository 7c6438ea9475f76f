"""`skewsvm evaluate`: measure a saved model on a file that has labels."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skewsvm.cli.destinations import Overwrite, check_page_output
from skewsvm.cli.flags import flag
from skewsvm.cli.importing import importing
from skewsvm.cli.output import say_blocks, tell
from skewsvm.cli.reading import (
    Amount,
    By,
    Data,
    FileFlags,
    ModelPath,
    Per,
    Since,
    Threshold,
    WeightKind,
    read_threshold,
)
from skewsvm.errors import InputError
from skewsvm.persistence.atomic import atomic_writer

_WORSE = 3


def evaluate(
    model_path: ModelPath,
    data: Data,
    target: Annotated[
        str | None, flag("target", "COL", "The labels, if not named as in training.")
    ] = None,
    threshold: Threshold = None,
    top: Annotated[
        int | None, flag("top", "N", "Flag the N riskiest rows, in place of a threshold.")
    ] = None,
    per: Per = None,
    amount: Amount = None,
    weight: Annotated[str | None, flag("weight", "COL", "How much each row counts.")] = None,
    weight_kind: WeightKind = None,
    group: Annotated[
        str | None,
        flag("group", "COL", "Rows that share this value are not independent, in the intervals."),
    ] = None,
    by: By = None,
    against: Annotated[
        Path | None, flag("against", "OTHER_MODEL", "Compare MODEL with this one, row by row.")
    ] = None,
    out: Annotated[Path | None, flag("out", "HTML", "Also write the figures as a page.")] = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    since: Since = None,
    *,
    reading: FileFlags,
) -> None:
    """Measure a saved model on rows that have labels.

    Gives figures with 95% intervals, gains, and predicted against observed risk; with --per, for
    each period too. They are honest only for rows that the model was not trained on. Rows with a
    blank label are pending. The exit status is 3 if MODEL is clearly worse than OTHER_MODEL.
    """
    with importing():
        from skewsvm.monitoring import named_model
        from skewsvm.report.page import render_evaluation
        from skewsvm.report.terminal import evaluation_blocks
        from skewsvm.table_model.evaluation import Request, evaluate_rows
        from skewsvm.table_model.labelled_rows import FileRows, Roles
        from skewsvm.table_model.policy import Policy
        from skewsvm.tables.weights import check_weight_kind

    check_weight_kind(weight_kind := weight_kind or "auto", weight is not None)
    if against is not None and data.source == "-":
        raise InputError("--against reads the data twice, so it must be a file.")
    if out is not None:
        check_page_output(out, [data.source, model_path, against], overwrite)
    model, other = named_model(model_path), None if against is None else named_model(against)
    rows = FileRows(
        data.source, reading.options, Roles(target, weight, group, amount, (*(by or ()),))
    )
    request = Request(Policy(read_threshold(threshold), top, per), weight_kind, since, other)
    evaluation = evaluate_rows(model, rows, request)
    for note in evaluation["notes"]:
        tell(note)
    if out is not None:
        with atomic_writer(out) as file:
            file.write(render_evaluation(evaluation).encode())
        tell(f"Wrote {out}")
    if as_json:
        print(json.dumps(evaluation, indent=2, allow_nan=False))
    else:
        say_blocks(evaluation_blocks(evaluation))
    if evaluation["against"] and evaluation["against"]["verdict"] == "worse":
        raise typer.Exit(_WORSE)
