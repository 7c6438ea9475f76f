"""Taking in later rows: matching their columns, parsing them, and watching for changes."""

import inspect
import warnings
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from skewsvm.errors import InputError, SkewSVMWarning, option
from skewsvm.inspection.changes import Change, find_changes
from skewsvm.inspection.tally import Tally
from skewsvm.table_model.matching import ColumnMatcher, guess_first_index, match_sparse
from skewsvm.tables.batch import RawRows, rows_of, rows_of_table
from skewsvm.tables.cells.text import listed, quoted
from skewsvm.tables.later_rows import Parsed, RowParser
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Values
from skewsvm.tables.profile import Profile
from skewsvm.tables.table import Table

Features: TypeAlias = dict[str, Values] | sparse.csr_matrix

_FEW_CELLS = 3
_MOST_WARNINGS = 10
# These score rows that they have altered on purpose, such as by making a column constant.
_EXPLAINERS = (
    "sklearn.inspection.",
    "shap.",
    "lime.",
    "dalex.",
    "skewsvm.inspection.",
    "skewsvm.report.",
)
_OF_THE_ROWS_TOGETHER = ("distribution", "scale", "gaps", "empty", "unseen", "range")


class Intake:
    """What a model works out once, in order to take in any number of later tables."""

    def __init__(self, encoder: Any, profile: Profile, target: str, origin: Origin) -> None:
        self.encoder, self.profile, self.origin = encoder, profile, origin
        self.matcher = ColumnMatcher(encoder.columns_, target, origin)
        numbers = profile.numbers
        ranges = dict(
            zip(numbers.names, map(tuple, numbers.cuts[:, [0, -1]].tolist()), strict=True)
        )
        levels = {
            c.name: (*c.levels, *[None] * bool(profile.gaps.get(c.name)))
            for c in profile.categories
        }
        landmarks = dict(zip(numbers.names, numbers.summaries, strict=True))
        self.parser = RowParser(encoder.kinds_, encoder.date_formats_, levels, landmarks, origin)
        anything = (-np.inf, np.inf)
        ends = np.array([ranges.get(name, anything) for name in self.parser.numbers])
        self._lows, self._highs = ends.reshape(-1, 2).T
        self._had_gaps = np.array([profile.gaps.get(n) != 0 for n in self.parser.numbers], bool)
        self._others = [name for name in encoder.columns_ if encoder.kinds_[name] != "number"]
        self._closed = {c.name: c.positions for c in profile.categories if not c.novel}

    def is_ordinary_row(self, parsed: Parsed) -> bool:
        """A quick proof that a table of one row has no change to report."""
        row = parsed.numbers[:, 0]
        fine = np.where(np.isnan(row), self._had_gaps, (row > self._lows) & (row <= self._highs))
        if parsed.strays or parsed.guesses or not fine.all():
            return False
        for name in self._others:
            values = parsed.columns[name]
            cell = values[0] if isinstance(values, np.ndarray) else values.distinct.values[0]
            if cell is None or cell != cell:
                if not self.profile.gaps.get(name):
                    return False
            elif name in self._closed and cell not in self._closed[name]:
                return False
        return True


class LaterTable:
    """One table on its way to a model, whole or in batches."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._tally: Tally | None = None
        self._doubts: dict[Change, None] = {}
        self._first_index: int | None = None

    def take_all(self, X: Any) -> Features:
        """The whole table, from Python."""
        intake = self._intake
        if intake.encoder.is_sparse or (sparse.issparse(X) and self._takes_any_matrix):
            return X
        rows = rows_of(X)
        parsed = self._parse(rows)
        if rows.height != 1 or not intake.is_ordinary_row(parsed):
            self._count(rows, parsed)
        return parsed.columns

    def take_batch(self, table: Table) -> tuple[Features, str | None]:
        """The next batch of a file, and its column of labels if it has one."""
        if table.matrix is not None:
            return self._take_sparse(table, table.matrix), table.frame.columns[0]
        if self._intake.encoder.is_sparse:
            raise InputError(
                f"The model was trained on sparse data, so {table.name} must be in LIBSVM format."
            )
        rows = rows_of_table(table)
        parsed = self._parse(rows)
        self._count(rows, parsed)
        target = self._intake.matcher.layout(rows).target
        return parsed.columns, None if target is None else table.frame.columns[target]

    @property
    def first_index(self) -> int:
        """The number of a LIBSVM file's first column."""
        return self._intake.origin.first_index if self._first_index is None else self._first_index

    def names_in(self, table: Table) -> list[str]:
        """A batch's own names for the model's columns."""
        positions = self._intake.matcher.layout(rows_of_table(table)).positions
        return [table.frame.columns[positions[name]] for name in self._intake.encoder.columns_]

    def changes(self) -> list[Change]:
        """Of all that was taken so far."""
        return [*([] if self._tally is None else find_changes(self._tally)), *self._doubts]

    def warn(self) -> None:
        if not (changes := self.changes()):
            return
        callers = _calling_modules()
        if any(module.startswith(_EXPLAINERS) for module in callers):
            changes = [change for change in changes if change.kind not in _OF_THE_ROWS_TOGETHER]
        messages = [change.message for change in changes[:_MOST_WARNINGS]]
        if rest := dict.fromkeys(change.column for change in changes[_MOST_WARNINGS:]):
            messages.append(f"There are changes in {listed(rest)} too; `check` lists them all.")
        ours = next((j for j, module in enumerate(callers) if not module.startswith("skewsvm.")), 0)
        for message in messages:
            warnings.warn(message, SkewSVMWarning, stacklevel=ours)

    def _parse(self, rows: RawRows) -> Parsed:
        matcher = self._intake.matcher
        layout = matcher.layout(rows)
        if layout.by_position:
            self._doubts.update(dict.fromkeys(matcher.doubts(rows, layout)))
        parsed = self._intake.parser.parse(rows, matcher.cells(rows, layout))
        for name, strays in parsed.strays.items():
            read = int(np.isfinite(np.asarray(parsed.columns[name])).sum())
            if len(strays.rows) > max(read, _FEW_CELLS):
                raise InputError(self._refusal(name, rows, parsed))
        return parsed

    def _refusal(self, name: str, rows: RawRows, parsed: Parsed) -> str:
        strays, kind = parsed.strays[name], self._intake.encoder.kinds_[name]
        if rows.table is None:
            advice = "Convert the column, with None for a missing value."
        elif kind == "date":
            advice = f"If it is a date, give its form as {option('date-format')}."
        else:
            advice = f"If that stands for a missing value, give it as {option('missing')}."
        return (
            f"Column {quoted(name)} has {len(strays.rows):,} cells such as "
            f"{quoted(strays.example)} on {rows.unit} {rows.lines[strays.rows[0]]}, but the model "
            f"needs {kind}s there. {advice}"
        )

    def _count(self, rows: RawRows, parsed: Parsed) -> None:
        self._tally = self._tally or Tally(self._intake.profile, self._intake.parser.numbers)
        self._tally.add(rows, parsed)

    @property
    def _takes_any_matrix(self) -> bool:
        return (
            getattr(self._intake.encoder, "is_unchanged", False) and not self._intake.origin.named
        )

    def _take_sparse(self, table: Table, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        encoder = self._intake.encoder
        if not (encoder.is_sparse or self._takes_any_matrix):
            raise InputError(
                f"{table.name} is in LIBSVM format, but the model needs a table with the columns "
                f"{listed(encoder.columns_)}."
            )
        width = getattr(encoder, "n_features_in_", encoder.n_columns_)
        if self._first_index is None and self._takes_any_matrix:
            self._first_index, doubts = guess_first_index(table, width)
            self._doubts.update(dict.fromkeys(doubts))
        features, doubts = match_sparse(matrix, table.name, self.first_index, width)
        self._doubts.update(dict.fromkeys(doubts))
        return features


def _calling_modules() -> list[str]:
    """From this function outwards."""
    modules, frame = [], inspect.currentframe()
    while frame is not None:
        modules.append(str(frame.f_globals.get("__name__", "")))
        frame = frame.f_back
    return modules
