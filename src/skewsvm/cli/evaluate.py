"""`skewsvm evaluate`: measure a saved model on a file that has labels."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skewsvm.cli.flags import flag
from skewsvm.cli.output import say, say_table, tell
from skewsvm.cli.reading import Data, FileFlags, ModelPath
from skewsvm.errors import counted

if TYPE_CHECKING:
    from skewsvm.table_model.evaluation import Evaluation

_TITLES = {
    "gmean": "G-mean",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "mcc": "MCC",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
}


def evaluate(
    model_path: ModelPath,
    data: Data,
    target: Annotated[
        str | None, flag("target", "COL", "The labels, if not named as in training.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    *,
    reading: FileFlags,
) -> None:
    """Measure a saved model on rows that have labels.

    The figures are honest only for rows that the model was not trained on.
    """
    from skewsvm.persistence.as_table_model import load_table_model
    from skewsvm.table_model.evaluation import evaluate_file

    evaluation = evaluate_file(load_table_model(model_path), data.source, reading.options, target)
    for note in evaluation.notes[1:]:  # The first only names the format.
        tell(note)
    if as_json:
        print(json.dumps(_as_dict(evaluation), indent=2))
    else:
        _show(evaluation)


def _as_dict(evaluation: "Evaluation") -> dict[str, Any]:
    matrix, binary = evaluation.matrix, len(evaluation.labels) == 2
    return {
        "rows": int(matrix.sum()),
        "positives": int(matrix[1].sum()) if binary else None,
        "positive_label": evaluation.labels[1] if binary else None,
        **evaluation.figures,
        "goal": str(evaluation.goal),
        "goal_met": evaluation.goal_met,
        "labels": evaluation.labels,
        "confusion": matrix.tolist(),
    }


def _show(evaluation: "Evaluation") -> None:
    from skewsvm.io.cells import quoted

    labels, matrix = evaluation.labels, evaluation.matrix.tolist()
    sizes = [sum(row) for row in matrix]
    if len(labels) == 2:
        say(
            f"Of {counted(sum(sizes), 'row')}, the model finds {matrix[1][1]:,} of the "
            f"{sizes[1]:,} labelled {quoted(labels[1])}, with "
            f"{counted(matrix[0][1], 'false alarm')} among the other {sizes[0]:,}."
        )
    else:
        say(f"{counted(sum(sizes), 'row')} in {len(labels)} classes.")
    if evaluation.goal_met is not None:
        say(f"The goal {evaluation.goal} is {'met' if evaluation.goal_met else 'not met'} here.")
    if not all(sizes):
        say("The file lacks one of the classes, so some figures cannot be worked out.")
    say()
    say_table(
        ["Figure", "Value"],
        [(_TITLES[k], "-" if v is None else f"{v:.3f}") for k, v in evaluation.figures.items()],
    )
    say()
    say_table(
        ["Actual \\ predicted", *map(str, labels), "Rows", "Recall"],
        [
            (label, *(f"{n:,}" for n in (*row, size)), f"{row[i] / size:.3f}" if size else "-")
            for i, (label, row, size) in enumerate(zip(labels, matrix, sizes, strict=True))
        ],
    )
