"""Scoring a file batch by batch, and writing the result as CSV."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from skewsvm.decision.capacity import Worklist
from skewsvm.errors import InputError, counted, option
from skewsvm.history.encoder import HistoryEncoder
from skewsvm.io.read import scan_table
from skewsvm.predictor import Predictor, Scored
from skewsvm.table_model.policy import Policy, Stakes
from skewsvm.table_model.reasons import Reasons, WantedReasons
from skewsvm.table_model.timing import is_since
from skewsvm.tables.cells.text import distinct_names
from skewsvm.tables.drift import Checked
from skewsvm.tables.options import ReadOptions
from skewsvm.tables.per_row import amount_notes
from skewsvm.tables.schema import Features, LaterTable
from skewsvm.tables.table import LINES_PER_FILE, Table, join_batches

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
    stakes: Stakes


def score_file(
    model: Predictor, later: LaterTable, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Scored]]:
    """Each batch of the file with its scores. Its `default_target` is the model's, if it has it."""
    for table, _, scored in _score_batches(model, later, source, options):
        yield table, scored


def predict_file(
    model: Predictor,
    source: str | Path,
    options: ReadOptions,
    carried: Sequence[str],
    wanted: WantedReasons,
    notes: dict[str, None],
    policy: Policy,
) -> Iterator[Predictions]:
    """The output, a part at a time. What the user should know of the file is added to `notes`."""
    later, slips, unknown_amounts = LaterTable(model.schema), list[str](), 0
    reasons = Reasons(model, later, wanted)
    for table, features, scored in _score_batches(model, later, source, options):
        notes |= dict.fromkeys(table.notes[1:])  # The first only names the format.
        slips += [] if carried or slips else _misalignment(table)
        names = dict.fromkeys(table.find_column(given, "--id") for given in carried)
        copied, total = [table.as_written(name) for name in names], len(scored.positions)
        stakes = policy.stakes(model, table)
        scored = policy.decided(model, scored, stakes)
        unknown_amounts += stakes.unknown_amounts
        if not wanted.most:
            yield Predictions(copied, scored, [], stakes)
            continue
        for start in range(0, max(total, 1), _EXPLAINED_AT_ONCE):
            rows = slice(start, start + _EXPLAINED_AT_ONCE)
            part = scored.take(rows)
            worded = reasons.columns(table, features, rows, part.positions)
            yield Predictions([column[rows] for column in copied], part, worded, stakes.take(rows))
    notes |= dict.fromkeys([*slips, *amount_notes(str(policy.amount), unknown_amounts)])
    later.warn()


def flag_top(model: Predictor, parts: Iterable[Predictions], top: int) -> Iterator[Predictions]:
    """The same rows, with only the top ones of each period flagged.

    No label is known before the last row is scored, so the parts wait in a temporary file.
    """
    worklist, start = Worklist(top), 0
    with tempfile.TemporaryFile() as file:
        for part in parts:
            losses = part.stakes.losses(part.scored)
            worklist.add(part.scored.scores if losses is None else losses, part.stakes.periods)
            pickle.dump(part, file)
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            part = pickle.load(file)
            scores = part.scored.scores
            yield part._replace(scored=model.decided(scores, worklist.flags(start, len(scores))))
            start += len(scores)


def check_file(
    model: Predictor, source: str | Path, options: ReadOptions
) -> tuple[Checked, list[str]]:
    """How the file differs from the training rows, and the notes on how it was read."""
    later = LaterTable(model.schema)
    notes: dict[str, None] = {}

    def batches() -> Iterator[tuple[Features, Scored]]:
        rows = 0
        for table, features, scored in _score_batches(model, later, source, options):
            rows += len(scored.positions)
            notes.update(dict.fromkeys(table.notes[1:]))  # The first only names the format.
            yield features, scored
        if not rows:
            raise InputError(f"{table.name} has column names but no rows.")

    return model.checked(later, batches()), list(notes)


def _score_batches(
    model: Predictor, later: LaterTable, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Features, Scored]]:
    """History needs the rows in time order, so with it the file is one batch."""
    tables: Iterable[Table] = scan_table(source, options, model.schema.origin)
    if model.history is not None:
        tables = [join_batches(list(tables), keep_written=True)]
    for whole in tables:
        wanted = is_since(model, whole)
        table = whole.take(wanted)
        features, target = later.take_batch(table)
        if model.history is not None:
            log = later if table is whole else LaterTable(model.schema)
            columns: Any = features if log is later else log.take_batch(whole)[0]
            matrix = model.history._of_later(log, columns)[wanted]
            features = features | dict(zip(model.history.names, matrix.T, strict=True))
            later.adopt_doubts(log, "history")
            table = replace(table, notes=(*table.notes, *_overlap(model.history, features)))
            if model.observes:
                restart = bool(
                    (columns[model.history.time_] < model.history.state_.last_time).any()
                )
                model.history._observe(log, columns, None, restart)
        yield replace(table, default_target=target), features, model.score_parsed(features)


def _overlap(history: HistoryEncoder, features: Any) -> list[str]:
    state = history.state_
    if not (earlier := int((features[history.time_] < state.last_time).sum())):
        return []
    return [
        f"{counted(earlier, 'row')} came before the end of the model's history, "
        f"{state.written(state.last_time)}, so the file was taken as the whole log. The model may "
        f"have been trained on those rows; {option('since', 'TIME')} leaves them out."
    ]


def _misalignment(table: Table) -> list[str]:
    """A note if scores pasted beside the file would slip, since not every line is a row."""
    steps = np.diff(table.lines)
    return [
        f"The output does not follow {table.name} line by line: "
        f"{table.place_of(table.lines[gap] + 1)} is empty, skipped or part of a cell. --id COL "
        "ties each score to its row."
        for gap in np.flatnonzero((steps > 1) & (steps < LINES_PER_FILE // 2))[:1]
    ]


def prediction_frame(model: Predictor, predictions: Predictions) -> pl.DataFrame:
    """The carried columns; then the label, its score and its probability; then the reasons."""
    carried, scored, reasons, stakes = predictions
    rows = np.arange(len(scored.positions))
    columns = {"label": pl.Series(model.classes.tolist()).gather(scored.positions)}
    for name, values in (("score", scored.scores), ("probability", scored.probabilities)):
        if values is not None:
            columns[name] = pl.Series(
                values if values.ndim == 1 else values[rows, scored.positions]
            )
    if scored.probabilities is not None and model.positive is None:
        for label, values in zip(model.classes, scored.probabilities.T, strict=True):
            columns[f"probability_{label}"] = pl.Series(values)
    if (losses := stakes.losses(scored)) is not None:
        columns["expected_loss"] = pl.Series(losses)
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
