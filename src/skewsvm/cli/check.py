"""`skewsvm check`: how a later file differs from a model's training rows."""

import json
from typing import Annotated

import typer

from skewsvm.cli.importing import importing
from skewsvm.cli.output import say, tell
from skewsvm.cli.reading import Data, FileFlags, ModelPath, Since
from skewsvm.errors import counted

_SERIOUS = 3


def check(
    model_path: ModelPath,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the changes as JSON.")] = False,
    since: Since = None,
    *,
    reading: FileFlags,
) -> None:
    """Say how new rows differ from those that a model was trained on.

    Looks for data drift: new missing values, unseen categories, values out of range, a changed
    scale, distribution or vocabulary, and a shift in the share of rows flagged. The exit status is
    3 if a change is serious: it moves the scores far, or cells were misread.
    """
    with importing():
        from skewsvm.persistence.model_file import load
        from skewsvm.table_model.predictions import check_file
        from skewsvm.table_model.saved import predictor_of

    model = load(model_path)
    checked, notes = check_file(
        predictor_of(model, model_path).starting(since), data.source, reading.options
    )
    for note in notes:
        tell(note)
    if not hasattr(model, "profile_"):
        tell("This model file holds no profile of its training columns, so less can be checked.")
    serious = sum(change.serious for change in checked.changes)
    if as_json:
        changes = [change._asdict() for change in checked.changes]
        print(json.dumps({"rows": checked.rows, "changes": changes}, indent=2))
    else:
        for change in checked.changes:
            say(f"{'Serious' if change.serious else 'Minor  '}  {change.message}")
        found = f"{counted(len(checked.changes), 'change')}, {serious:,} serious"
        found = found if checked.changes else "no change found"
        say(f"Checked {counted(checked.rows, 'row')}: {found}.")
        if checked.flagged is not None and checked.flagged not in checked.changes:
            say(checked.flagged.message)
    if serious:
        raise typer.Exit(_SERIOUS)
