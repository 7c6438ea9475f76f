"""Scoring a file batch by batch, and writing the result as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from skewsvm.errors import InputError
from skewsvm.inspection.changes import Account
from skewsvm.io.cells import distinct_names
from skewsvm.io.options import ReadOptions
from skewsvm.io.read import scan_table
from skewsvm.io.table import Table
from skewsvm.table_model.intake import LaterTable
from skewsvm.table_model.model import Scored, TableModel, score_features

# What a spreadsheet would run; a plain number such as -1 is left alone.
_FORMULA = r"^\s*[=+\-@\t\r\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_PLAIN = r"^[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$|^[-+]$"


def score_file(
    model: TableModel, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Scored]]:
    """Each batch of the file with its scores. Its `default_target` is the model's, if it has it.

    The warnings come after the last batch, since they are about the file as a whole.
    """
    later = model._later_table()
    yield from _score_batches(model, later, source, options)
    later.warn()


def check_file(
    model: TableModel, source: str | Path, options: ReadOptions
) -> tuple[Account, list[str]]:
    """How the file differs from the training rows, and the notes on how it was read."""
    later = model._later_table()
    counts = np.zeros(len(model.labels_), dtype=int)
    notes: dict[str, None] = {}
    for table, scored in _score_batches(model, later, source, options):
        counts += np.bincount(scored.positions, minlength=len(counts))
        notes |= dict.fromkeys(table.notes[1:])  # The first only names the format.
    if not counts.any():
        raise InputError(f"{table.name} has column names but no rows.")
    return model._account(later, counts), list(notes)


def _score_batches(
    model: TableModel, later: LaterTable, source: str | Path, options: ReadOptions
) -> Iterator[tuple[Table, Scored]]:
    for table in scan_table(source, options, model.origin_):
        features, target = later.take_batch(table)
        yield replace(table, default_target=target), score_features(model, features)


def misalignment(table: Table) -> list[str]:
    """A note if scores pasted beside the file would slip, since not every line is a row."""
    return [
        f"The output does not follow {table.name} line by line: {table.unit} "
        f"{table.lines[gap] + 1} is empty, skipped or part of a cell. --id COL ties each score to "
        "its row."
        for gap in np.flatnonzero(np.diff(table.lines) > 1)[:1]
    ]


def prediction_frame(
    model: TableModel, table: Table, scored: Scored, carried: Sequence[str]
) -> pl.DataFrame:
    """The carried columns, then the label, its score and its probability."""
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
    names = list(dict.fromkeys(table.find_column(given, "--id") for given in carried))
    headings = [f"input_{name}" if name in columns else name for name in names]
    series = [*(table.as_written(name) for name in names), *columns.values()]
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
