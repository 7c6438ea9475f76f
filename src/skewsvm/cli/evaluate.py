"""`skewsvm evaluate`: measure a saved model on a file that has labels."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skewsvm.cli.flags import flag
from skewsvm.cli.output import say_blocks, tell
from skewsvm.cli.reading import (
    Data,
    FileFlags,
    ModelPath,
    Since,
    Threshold,
    WeightKind,
    read_threshold,
)

if TYPE_CHECKING:
    from skewsvm.table_model.evaluation import Evaluation


def evaluate(
    model_path: ModelPath,
    data: Data,
    target: Annotated[
        str | None, flag("target", "COL", "The labels, if not named as in training.")
    ] = None,
    threshold: Threshold = None,
    weight: Annotated[str | None, flag("weight", "COL", "How much each row counts.")] = None,
    weight_kind: WeightKind = None,
    by: Annotated[
        str | None, flag("by", "COL", "Give figures for each subgroup in this column too.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    since: Since = None,
    *,
    reading: FileFlags,
) -> None:
    """Measure a saved model on rows that have labels.

    Gives figures with 95% intervals, gains, and predicted against observed risk. They are honest
    only for rows that the model was not trained on.
    """
    from skewsvm.persistence.model_file import load
    from skewsvm.report.terminal import evaluation_blocks
    from skewsvm.table_model.evaluation import Roles, evaluate_file
    from skewsvm.table_model.saved import predictor_of
    from skewsvm.tables.weights import check_weight_kind

    check_weight_kind(weight_kind := weight_kind or "auto", weight is not None)
    model, roles = (
        predictor_of(load(model_path), model_path).starting(since),
        Roles(target, weight, by),
    )
    evaluation = evaluate_file(
        model, data.source, reading.options, roles, read_threshold(threshold), weight_kind
    )
    for note in evaluation.notes:
        tell(note)
    if as_json:
        print(json.dumps(_as_dict(evaluation), indent=2, allow_nan=False))
    else:
        say_blocks(evaluation_blocks(evaluation))


def _as_dict(evaluation: "Evaluation") -> dict[str, Any]:
    from skewsvm.results.comparison import listed_thresholds

    account, binary = evaluation.account, len(evaluation.labels) == 2
    of_folds = ("native_gmean", "fold_values", "curve")
    return {
        **{key: value for key, value in account.items() if key not in of_folds},
        "positives": account["positives"] if binary else None,
        "positive_label": evaluation.labels[1] if binary else None,
        "goal": str(evaluation.goal),
        "probability_threshold": evaluation.probability_threshold,
        "probability_thresholds": listed_thresholds(evaluation.probability_thresholds),
        "labels": evaluation.labels,
    }
