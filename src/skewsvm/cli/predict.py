"""`skewsvm predict`: score a file with a saved model."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from skewsvm.cli.destinations import Overwrite, check_model_output, check_scores_output
from skewsvm.cli.flags import flag
from skewsvm.cli.importing import importing
from skewsvm.cli.output import tell
from skewsvm.cli.reading import (
    Amount,
    Data,
    FileFlags,
    ModelPath,
    Per,
    Since,
    Threshold,
    read_threshold,
)
from skewsvm.errors import InputError, counted
from skewsvm.persistence.atomic import atomic_writer

if TYPE_CHECKING:
    from skewsvm.predictor import Predictor
    from skewsvm.table_model.policy import Policy

_MOST_REASONS = 1000


def predict(
    model_path: ModelPath,
    data: Data,
    out: Annotated[
        Path | None, flag("out", "CSV", "The file to write. Default: standard output.")
    ] = None,
    carried: Annotated[
        list[str] | None, flag("id", "COL", "Copy a column to the output. Can be repeated.")
    ] = None,
    threshold: Threshold = None,
    top: Annotated[
        int | None,
        flag("top", "N", "Flag the N rows that score highest. In a tie, earlier rows go first."),
    ] = None,
    per: Per = None,
    amount: Amount = None,
    prevalence: Annotated[
        float | None,
        flag(
            "prevalence",
            "P",
            "Give probabilities for a base rate of P. Alone, this changes no label.",
        ),
    ] = None,
    reasons: Annotated[
        int | None, flag("reasons", "K", "Add the K columns that moved each row's score most.")
    ] = None,
    raising_only: Annotated[
        bool, typer.Option("--raising-only", help="With --reasons: only what raises the risk.")
    ] = False,
    reason_columns: Annotated[
        bool,
        typer.Option(
            "--reason-columns",
            help="With --reasons: also give each one's column, value and effect apart.",
        ),
    ] = False,
    saved: Annotated[
        Path | None, flag("save", "MODEL", "Also save the model with this threshold and base rate.")
    ] = None,
    since: Since = None,
    observe: Annotated[
        bool, typer.Option("--observe", help="With --save: add DATA's rows to the model's history.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: FileFlags,
) -> None:
    """Score new rows with a saved model.

    Writes CSV with one row for each row of DATA, in order: label, score, and probability where
    the model has one. Columns are matched by name; extra ones are ignored.
    """
    with importing():
        from skewsvm.decision.capacity import Shortlist
        from skewsvm.persistence.model_file import load, save
        from skewsvm.table_model import predictions
        from skewsvm.table_model.policy import Policy
        from skewsvm.table_model.reasons import WantedReasons
        from skewsvm.table_model.saved import predictor_of
        from skewsvm.tables.cells.text import quoted

    source = data.source
    loaded = load(model_path)
    model = replace(predictor_of(loaded, model_path).starting(since), observes=observe)
    if observe and (saved is None or getattr(loaded, "history_", None) is None):
        raise InputError("--observe needs --save, and a model that was fitted with --entity.")
    probability = read_threshold(threshold)
    policy = Policy(probability, top, per, amount)
    policy.check(model, prevalence)
    if per is not None and top is None:
        raise InputError("--per needs --top: how many rows to flag in each period.")
    shortlist = Shortlist(top) if top is not None and policy.is_one_threshold else None
    is_moved = (probability, shortlist, prevalence) != (None, None, None)
    if reasons is not None and not 1 <= reasons <= _MOST_REASONS:
        raise InputError(f"--reasons {reasons} must be from 1 to {_MOST_REASONS:,}.")
    if reasons is None and (raising_only or reason_columns):
        given = "--raising-only" if raising_only else "--reason-columns"
        raise InputError(f"{given} needs --reasons K, the number of reasons for each row.")
    wanted = WantedReasons(reasons or 0, raising_only, reason_columns)
    out = None if str(out) == "-" else out
    if out is not None:
        check_scores_output(out, source, overwrite, model.schema.origin, reading.options)
    elif sys.__stdout__ is None:
        raise InputError("Standard output is closed, so the scores would be lost; give --out.")
    if saved is not None:
        _check_saving(saved, model, is_moved or observe, out)
        check_model_output(saved, source, overwrite, "--save")
    model = model.moved(probability, prevalence)
    notes: dict[str, None] = {}
    parts = predictions.predict_file(
        model, source, reading.options, carried or (), wanted, notes, policy
    )
    if top is not None:
        parts = predictions.flag_top(model, parts, top)
    rows = flagged = 0
    with nullcontext(sys.stdout.buffer) if out is None else atomic_writer(out) as file:
        for number, part in enumerate(parts):
            frame = predictions.prediction_frame(model, part)
            _write_all(file, predictions.to_csv(frame, header=number == 0))
            file.flush()
            rows += frame.height
            if shortlist is not None:
                shortlist.add(part.scored.scores)
            flagged += int((model.classes == model.positive)[part.scored.positions].sum())
    for note in notes:
        tell(note)
    if shortlist is not None and (rows or saved):
        model = model.flagging(shortlist)
        if shortlist.contested:
            tell(
                f"{shortlist.describe_tie()}, and the earliest of them went first. The threshold "
                "alone flags none of them."
            )
    if not policy.is_one_threshold:
        tell(_describe_policy(model, policy))
    if is_moved and (policy.is_one_threshold or saved or policy.rule(model) == "threshold"):
        tell(_describe_threshold(model))
    if saved is not None:
        save(model.applied_to(loaded), saved)
        change = "these rows in its history" if observe else "this threshold"
        tell(f"Saved the model with {change} as {saved}")
    summary = f"Scored {counted(rows, 'row')}"
    if model.positive is not None:
        summary += f" and labelled {flagged:,} as {quoted(model.positive)}"
    tell(f"{summary}." if out is None else f"{summary}. Wrote {out}")


def _describe_policy(model: "Predictor", policy: "Policy") -> str:
    from skewsvm.report.alerts import loss_rule, top_rule

    if policy.top is not None:
        return f"Flagged {top_rule(policy.top, policy.per, policy.amount)}."
    if policy.rule(model) == "expected loss":
        return f"Flagged {loss_rule(str(policy.amount), 1 / model.decision.goal_by_amount.level)}."
    return "--amount adds expected_loss. It changes labels only under --top or a cost= goal."


def _describe_threshold(model: "Predictor") -> str:
    from skewsvm.report.words import thresholds_sentence

    if model.thresholds:
        return thresholds_sentence(model.thresholds)
    if model.decision.probability_threshold is None:
        return f"The threshold is a score of {model.decision.threshold:.6g}."
    base = f", for a base rate of {model.prevalence:.3g}" if model.prevalence else ""
    return f"The threshold is a probability of {model.decision.probability_threshold:.6g}{base}."


def _check_saving(saved: Path, model: "Predictor", is_moved: bool, out: Path | None) -> None:
    if not is_moved:
        raise InputError(
            "--save needs a change to save: --threshold, --top, --prevalence or --observe. With "
            "--per or --amount, --top sets no threshold that a model could keep."
        )
    if not model.decision.is_calibrated:
        raise InputError(
            "--save needs a model from `skewsvm fit` or `skewsvm compare`, and this is an "
            "estimator that was saved alone."
        )
    if out is not None and saved.resolve() == out.resolve():
        raise InputError(f"--save and --out are both {out}; give each its own name.")


def _write_all(file: BinaryIO, content: bytes) -> None:
    """Unbuffered standard output may take only a part, and raise no error until the next write."""
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]
