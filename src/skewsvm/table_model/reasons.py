"""The columns that moved each row's score most, in words and as columns for programs."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.predictor import Predictor
from skewsvm.tables.batch import batch_of_table
from skewsvm.tables.parsed import strings_of
from skewsvm.tables.schema import Features, LaterTable
from skewsvm.tables.table import Table

_LONGEST_VALUE = 80
# Smaller contributions are left by rounding.
_NEGLIGIBLE = 1e-9
# A word is named if it moves the log-odds this far, and by this share of what the leading one does.
_MOST_WORDS, _LEAST_WORD_EFFECT, _LEAST_WORD_SHARE = 3, 0.01, 0.2
_LONG_FRACTION = re.compile(r"-?\d+[.,]\d{10,}")
_SINGLE_PRECISION = 2.0**-23


class WantedReasons(NamedTuple):
    most: int = 0
    raising_only: bool = False
    as_columns: bool = False


class _Cell(NamedTuple):
    column: str
    value: str | None
    statement: str


class _Reason(NamedTuple):
    cell: _Cell
    effect: float
    words: str  # of a text

    def __str__(self) -> str:
        size, words = self.effect, f" [words: {self.words}]" * bool(self.words)
        digits = f"{size:+.2f}" if abs(size) >= 0.01 else f"{size:+.1g}"
        return f"{self.cell.statement}{words} ({'raises' if size > 0 else 'lowers'}, {digits})"


_FIELDS: list[tuple[str, Callable[[_Reason], Any], Any]] = [
    ("", str, pl.String),
    ("_column", lambda reason: reason.cell.column, pl.String),
    ("_value", lambda reason: reason.cell.value, pl.String),
    ("_effect", lambda reason: reason.effect, pl.Float64),
    ("_words", lambda reason: reason.words or None, pl.String),
]


class Reasons:
    """Of two classes, the rare one's log-odds are explained; of many, the predicted label's."""

    def __init__(self, model: Predictor, later: LaterTable, wanted: WantedReasons) -> None:
        self._model, self._later, self._wanted = model, later, wanted

    def columns(
        self, table: Table, features: Features, rows: slice, positions: np.ndarray
    ) -> list[pl.Series]:
        """`reason_1` and so on, for these rows of a batch. `positions` are of their labels."""
        if isinstance(features, dict):
            features = {name: values[rows] for name, values in features.items()}
            cell_at = self._cells(table, rows, features)
        else:
            features = features[rows]
            cell_at = self._sparse_cells(features)
        splitter, wanted = ColumnParts(self._model.encoder), self._wanted
        ranked: list[list[_Reason | None]] = [[None] * len(positions) for _ in range(wanted.most)]
        for row, rank, column, effect, words in self._leading(splitter, features, positions):
            ranked[rank][row] = _Reason(cell_at(row, column), effect, words)
        fields = _FIELDS[: 4 + bool(splitter.texts) if wanted.as_columns else 1]
        return [
            pl.Series(f"reason_{rank}{suffix}", [r and field(r) for r in reasons], dtype)
            for rank, reasons in enumerate(ranked, 1)
            for suffix, field, dtype in fields
        ]

    def _leading(
        self, splitter: ColumnParts, features: Any, positions: np.ndarray
    ) -> Iterator[tuple[int, int, int, float, str]]:
        """Each reason's row, rank, column, effect and words."""
        model, wanted = self._model, self._wanted
        parts = splitter.split(features) if len(positions) else np.zeros((0, 0))
        if model.positive is not None:
            positions = np.full_like(positions, model.positive_position)
        for position in np.unique(positions):
            alike = np.flatnonzero(positions == position)
            explainer = model.explainer(model.classes.tolist()[position])
            found = sparse.csr_matrix(explainer.contributions(parts[alike])[0])
            words = {
                model.encoder.columns_.index(name): explainer.word_effects(
                    parts[alike], name, strings_of(features[name])[alike]
                )
                for name in splitter.texts
            }
            for i, row in enumerate(alike.tolist()):
                own = slice(*found.indptr[i : i + 2])
                columns, effects = found.indices[own].tolist(), found.data[own]
                sizes = effects if wanted.raising_only else abs(effects)
                leading = np.argsort(-sizes, kind="stable")[: wanted.most]
                for rank, j in enumerate(leading[sizes[leading] > _NEGLIGIBLE]):
                    column, effect = columns[j], float(effects[j])
                    named = _telling_words(words[column][i], effect) if column in words else ""
                    yield row, rank, column, effect, named

    def _cells(self, table: Table, rows: slice, features: Any) -> Callable[[int, int], _Cell]:
        schema = self._model.schema
        positions = schema.matcher.layout(batch_of_table(table)).positions
        own, history = self._model.encoder.columns_, self._model.history

        @cache
        def cells(heading: str) -> list[str | None]:
            written = table.as_written(heading)[rows]
            if written.dtype == pl.Duration:  # which Polars cannot cast to text
                return written.dt.to_string("polars").to_list()
            return written.cast(pl.String).to_list()

        def cell_at(row: int, column: int) -> _Cell:
            name = own[column]
            if history is not None and name in history.names:
                figure = features[name][row]
                statement = history.state_.plan.describe(history.names.index(name), figure)
                return _Cell(name, None if np.isnan(figure) else f"{figure:.6g}", statement)
            if name in schema.matcher.joined and np.isfinite(at := features[name][row]):
                return _stated(name, str(np.datetime64(int(at), "s")).removesuffix("T00:00:00"))
            if name not in positions:
                return _stated(name, None)
            heading = table.frame.columns[positions[name]]
            value = cells(heading)[row]
            if value and schema.kinds[name].is_amount:
                value = without_float_noise(value)
            return _stated(heading, value)

        return cell_at

    def _sparse_cells(self, matrix: sparse.csr_matrix) -> Callable[[int, int], _Cell]:
        first, kept = self._later.first_index, getattr(self._model.encoder, "kept_", None)

        def cell_at(row: int, column: int) -> _Cell:
            column = column if kept is None else int(kept[column])
            value = without_float_noise(f"{matrix[row, column]:.15g}")
            return _stated(f"index {column + first}", value)

        return cell_at


def _stated(column: str, value: str | None) -> _Cell:
    if not (shown := " ".join((value or "").split())):
        return _Cell(column, None, f"{column} is missing")
    if len(shown) > _LONGEST_VALUE:
        shown = shown[: _LONGEST_VALUE - 3] + "..."
    return _Cell(column, value, f"{column} = {shown}")


def without_float_noise(cell: str) -> str:
    """What was typed, where a program has since written 0.313 as 0.3129999923706055."""
    if not _LONG_FRACTION.fullmatch(cell):
        return cell
    number = float(cell.replace(",", "."))
    with np.errstate(over="ignore"):
        single = np.float32(number)
    # A number may have been scaled since it was single, as a percentage is.
    for typed, closeness in ((float(f"{number:.5g}"), _SINGLE_PRECISION), (single, 1e-14)):
        if abs(float(typed) - number) <= closeness * abs(number):
            short = np.format_float_positional(typed, trim="-")
            is_shorter = len(short.strip("-0.")) + 4 < len(cell.lstrip("-0.,"))
            return short.replace(".", "," if "," in cell else ".") if is_shorter else cell
    return cell


def _telling_words(effects: dict[str, float], size: float) -> str:
    """Those that push the way that the whole text does, the strongest first."""
    pushes = {word: effect * np.sign(size) for word, effect in effects.items()}
    least = max(_LEAST_WORD_EFFECT, _LEAST_WORD_SHARE * max(pushes.values(), default=0))
    words = sorted((w for w in pushes if pushes[w] >= least), key=lambda word: -pushes[word])
    return ", ".join(words[:_MOST_WORDS])
