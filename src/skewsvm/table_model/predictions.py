"""Scoring a file batch by batch, and writing the result as CSV."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.inspection.changes import Account
from skewsvm.io.cells import distinct_names
from skewsvm.io.options import ReadOptions
from skewsvm.io.read import scan_table
from skewsvm.io.table import Table
from skewsvm.table_model.intake import Features, LaterTable
from skewsvm.table_model.model import TableModel
from skewsvm.table_model.operating import Shortlist
from skewsvm.table_model.reasons import Reasons
from skewsvm.table_model.scores import Scored, score_features

# What a spreadsheet would run; a plain number such as -1 is left alone.
_FORMULA = r"^\s*[=+\-@\t\r\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_PLAIN = r"^[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$|^[-+]$"
# Reasons take a while, so they are written this many rows at a time.
_EXPLAINED_AT_ONCE = 2000


class Predictions(NamedTuple):
    """Some rows of the output: the columns that are copied, the scores, and the reasons."""

    carried: list[pl.Series]
    scored: Scored
    reasons: list[pl.Series]


def score_file(
    model: TableModel, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Scored]]:
    """Each batch of the file with its scores. Its `default_target` is the model's, if it has it.

    The warnings come after the last batch, since they are about the file as a whole.
    """
    later = model._later_table()
    for table, _, scored in _score_batches(model, later, source, options):
        yield table, scored
    later.warn()


def predict_file(
    model: TableModel,
    source: str | Path,
    options: ReadOptions,
    carried: Sequence[str],
    reason_count: int,
    notes: dict[str, None],
) -> Iterator[Predictions]:
    """The output, a part at a time. What the user should know of the file is added to `notes`."""
    later, slips = model._later_table(), list[str]()
    reasons = Reasons(model, later, reason_count)
    for table, features, scored in _score_batches(model, later, source, options):
        notes |= dict.fromkeys(table.notes[1:])  # The first only names the format.
        slips += [] if carried or slips else _misalignment(table)
        names = dict.fromkeys(table.find_column(given, "--id") for given in carried)
        copied, total = [table.as_written(name) for name in names], len(scored.positions)
        if not reason_count:
            yield Predictions(copied, scored, [])
            continue
        for start in range(0, max(total, 1), _EXPLAINED_AT_ONCE):
            rows = slice(start, start + _EXPLAINED_AT_ONCE)
            part = Scored._make(None if values is None else values[rows] for values in scored)
            worded = reasons.columns(table, features, rows, part.positions)
            yield Predictions([column[rows] for column in copied], part, worded)
    notes |= dict.fromkeys(slips)
    later.warn()


def flag_top(
    model: TableModel, parts: Iterable[Predictions], shortlist: Shortlist
) -> Iterator[Predictions]:
    """The same rows, with only those on the shortlist flagged. In a tie, earlier rows go first.

    No label is known before the last row is scored, so the parts wait in a temporary file.
    """
    with tempfile.TemporaryFile() as file:
        for part in parts:
            shortlist.add(part.scored.scores)
            pickle.dump(part, file)
        end, positive = file.tell(), model._positive_position
        decision, left = model.decision_.at_score(shortlist.threshold), shortlist.contested
        file.seek(0)
        while file.tell() < end:
            part = pickle.load(file)
            scores = part.scored.scores
            flags, tied = (
                decision.flags(scores),
                np.flatnonzero(scores == decision.threshold)[:left],
            )
            flags[tied], left = True, left - len(tied)
            probabilities = decision.probabilities(scores) if decision.is_calibrated else None
            positions = np.where(flags, positive, 1 - positive)
            yield part._replace(scored=Scored(positions, scores, probabilities))


def check_file(
    model: TableModel, source: str | Path, options: ReadOptions
) -> tuple[Account, list[str]]:
    """How the file differs from the training rows, and the notes on how it was read."""
    later = model._later_table()
    counts = np.zeros(len(model.labels_), dtype=int)
    notes: dict[str, None] = {}
    for table, _, scored in _score_batches(model, later, source, options):
        counts += np.bincount(scored.positions, minlength=len(counts))
        notes |= dict.fromkeys(table.notes[1:])  # The first only names the format.
    if not counts.any():
        raise InputError(f"{table.name} has column names but no rows.")
    return model._account(later, counts), list(notes)


def _score_batches(
    model: TableModel, later: LaterTable, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Features, Scored]]:
    for table in scan_table(source, options, model.origin_):
        features, target = later.take_batch(table)
        yield replace(table, default_target=target), features, score_features(model, features)


def _misalignment(table: Table) -> list[str]:
    """A note if scores pasted beside the file would slip, since not every line is a row."""
    return [
        f"The output does not follow {table.name} line by line: {table.unit} "
        f"{table.lines[gap] + 1} is empty, skipped or part of a cell. --id COL ties each score to "
        "its row."
        for gap in np.flatnonzero(np.diff(table.lines) > 1)[:1]
    ]


def prediction_frame(model: TableModel, predictions: Predictions) -> pl.DataFrame:
    """The carried columns; then the label, its score and its probability; then the reasons."""
    carried, scored, reasons = predictions
    rows = np.arange(len(scored.positions))
    columns = {"label": pl.Series(model.classes_.tolist()).gather(scored.positions)}
    for name, values in (("score", scored.scores), ("probability", scored.probabilities)):
        if values is not None:
            columns[name] = pl.Series(
                values if values.ndim == 1 else values[rows, scored.positions]
            )
    if scored.probabilities is not None and model.pos_label_ is None:
        for label, values in zip(model.classes_, scored.probabilities.T, strict=True):
            columns[f"probability_{label}"] = pl.Series(values)
    columns |= {column.name: column for column in reasons}
    headings = [f"input_{c.name}" if c.name in columns else c.name for c in carried]
    series = [*carried, *columns.values()]
    return pl.DataFrame(dict(zip(distinct_names([*headings, *columns]), series, strict=True)))


def to_csv(frame: pl.DataFrame, header: bool) -> bytes:
    """CSV in which text that a spreadsheet would run as a formula has an apostrophe before it."""
    names = _defuse(pl.Series(frame.columns))
    columns = [
        (_defuse(c.cast(pl.String)) if _is_text(c) else c).alias(name)
        for c, name in zip(frame, names, strict=True)
    ]
    return pl.DataFrame(columns).write_csv(include_header=header).encode()


def _is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum)


def _defuse(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_PLAIN)
    return ("'" + cells).zip_with(risky.fill_null(False), cells) if risky.any() else cells
