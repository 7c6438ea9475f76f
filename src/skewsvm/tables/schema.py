"""The one way in for later rows: matching their columns, parsing them, and watching for drift."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from skewsvm.core.forms import Record, require
from skewsvm.errors import InputError, SkewSVMWarning, option
from skewsvm.tables.batch import Batch, Cells, batch_of, batch_of_table
from skewsvm.tables.cells.spelling import KnownLevels
from skewsvm.tables.cells.text import listed, positional_name, quoted
from skewsvm.tables.columns import Change, Column
from skewsvm.tables.drift import DRIFT, find_changes
from skewsvm.tables.kinds import HISTORY, kind_of
from skewsvm.tables.kinds.base import Kind, Known
from skewsvm.tables.matching import ColumnMatcher, guess_first_index, match_sparse
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Markers, Parsed, ParsedTable, Values, cell_of, gap_mask
from skewsvm.tables.profile import Profile
from skewsvm.tables.readers import ColumnReader
from skewsvm.tables.table import Table
from skewsvm.tables.tally import Tally

Features: TypeAlias = dict[str, Values] | sparse.csr_matrix

_FEW_CELLS = 3
_MOST_WARNINGS = 10


def make_profile(table: Any, weight: np.ndarray | None = None, y: Any = None) -> Profile:
    """Of parsed training rows, whose weights are above 0. Of a matrix, only their number."""
    is_weighted = weight is not None and bool(np.ptp(weight))
    weight = weight / weight.max() if weight is not None else np.ones(table.shape[0])
    weight *= weight.sum() / np.square(weight).sum()
    rows, gaps, profiles = float(weight.sum()), {}, {}
    features = table.features if isinstance(table, ParsedTable) else ()
    for column in (column for column in features if kind_of(column) is not HISTORY):
        values = table.columns[column.name]
        gaps[column.name] = min(float(weight[gap_mask(values)].sum()), rows)
        profiles[column.name] = kind_of(column).profile(column.name, values, weight)
    profile = Profile.of(rows, gaps, profiles)
    if is_weighted and not _undoes_thinning(weight, y):
        return replace(profile, unweighted=make_profile(table))
    return profile


def _undoes_thinning(weight: np.ndarray, y: Any) -> bool:
    """Whether the weights go by class alone, and the rarest class has the lightest."""
    if y is None:
        return False
    _, first, classes = np.unique(y, return_index=True, return_inverse=True)
    by_class, rarest = weight[first], np.bincount(classes, weight).argmin()
    return bool(np.allclose(weight, by_class[classes]) and by_class[rarest] == by_class.min())


def origin_of(estimator: Any) -> Origin:
    """From the attributes in which scikit-learn's estimators remember their columns."""
    width = estimator.n_features_in_
    given = tuple(getattr(estimator, "feature_names_in_", getattr(estimator, "column_labels_", ())))
    named = given not in ((), tuple(map(str, range(width))))
    return Origin(given if named else tuple(map(positional_name, range(width))), named)


@dataclass(frozen=True, eq=False)
class Schema(Record):
    """What a fitted model knows of its table. Every table that it scores passes through this.

    It guarantees that, whatever holds the rows:

    - columns are matched by name, or by position where either side has no names;
    - each cell is parsed by its column's kind, as in training, and apart from all other rows;
    - a column that is absent, or that mostly cannot be read, is refused;
    - cells that cannot be read, and drift from the `profile`, are warned of.

    It is made from a model's fitted state and is no part of it. Copies start with empty caches.
    """

    columns: tuple[Column, ...]  # that the model reads; none for a sparse matrix
    levels: Mapping[str, Sequence[str | None]]
    landmarks: Mapping[str, np.ndarray]
    origin: Origin
    profile: Profile
    target: str | None
    sparse_width: int | None  # if the model takes a sparse matrix as it is
    owner: str  # the estimator's class, for messages
    optional: tuple[str, ...] = ()  # columns that count as empty if a table lacks them

    @classmethod
    def of(
        cls,
        owner: Any,
        encoder: ColumnReader,
        origin: Origin,
        profile: Profile | None = None,
        target: str | None = None,
        history: Any = None,
    ) -> Self:
        """With a `history` that makes columns, the schema reads what that needs."""
        profile = profile or Profile.of(0, {}, {})
        described = set[str]().union(*(own.names for own in profile.alternatives))
        require(described <= set(encoder.columns_), "a profile has odd columns")
        summaries = dict(zip(profile.numbers.names, profile.numbers.summaries, strict=True))
        landmarks, width = summaries or encoder._landmarks, encoder._sparse_width
        name = type(owner).__name__
        columns, levels = encoder._features, encoder._levels
        optional = tuple(column.name for column in columns if kind_of(column).is_optional)
        if history is not None and history.names:
            columns, levels, optional = history._features, history._levels | levels, ()
        return cls(columns, levels, landmarks, origin, profile, target, width, name, optional)

    def parse(self, X: Any, warn_drift: bool = True, stacklevel: int = 1) -> Features:
        """A whole table from Python."""
        later = LaterTable(self)
        features = later.take_all(X)
        later.warn(warn_drift, stacklevel + 1)
        return features

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: kind_of(column) for column in self.columns}

    @cached_property
    def matcher(self) -> ColumnMatcher:
        return ColumnMatcher(list(self.kinds), self.target, self.origin, self.owner, self.optional)

    @cached_property
    def warned(self) -> dict[tuple[str, str], bool]:
        """Each column and kind of change that was warned of, and whether it was serious."""
        return {}

    @cached_property
    def prepared(self) -> dict[Any, Any]:
        """What the model has worked out once for all later rows, such as its explainers."""
        return {}

    def parse_batch(self, batch: Batch) -> Parsed:
        cells = self.matcher.cells(batch)
        markers = self._markers if batch.table is None else Markers(batch.options.missing)
        parsed = Parsed(markers, np.empty((0, batch.height)))
        for kind, names in self._by_kind.items():
            kind.parse_later(batch, {name: cells[name] for name in names}, self._known, parsed)
        for name, strays in parsed.strays.items():
            if len(strays.rows) > max((~gap_mask(parsed.columns[name])).sum(), _FEW_CELLS):
                kind, advice = self.kinds[name], "Convert the column, with None for a missing value"
                if batch.table is not None:
                    advice = f"{kind.remedy[0]} {option(kind.remedy[1])}"
                raise InputError(
                    f"Column {quoted(name)} has {len(strays.rows):,} cells such as "
                    f"{quoted(strays.example)} on {batch.place_of(batch.lines[strays.rows[0]])}, "
                    f"but the model needs {kind.name}s there. {advice}."
                )
        return parsed

    def is_ordinary_row(self, parsed: Parsed) -> bool:
        """A quick proof that a table of one row has no change to report."""
        if parsed.strays or parsed.guesses:
            return False
        for name, (had_gaps, bounds, levels) in self._usual.items():
            cell = cell_of(parsed.columns[name], 0)
            if cell is None or cell != cell:
                if not had_gaps:
                    return False
            elif (bounds and not bounds[0] < cell <= bounds[1]) or (levels and cell not in levels):
                return False
        return True

    @cached_property
    def _usual(self) -> dict[str, tuple[bool, Any, Any]]:
        """For each column: whether any was missing, its range, and its levels if all are known."""
        numbers, gaps = self.profile.numbers, self.profile.gaps
        ranges = dict(zip(numbers.names, numbers.cuts[:, [0, -1]].tolist(), strict=True))
        closed = {c.name: c.positions for c in self.profile.categories if not c.novel}
        return {n: (gaps.get(n) != 0, ranges.get(n), closed.get(n)) for n in self.kinds}

    @cached_property
    def _by_kind(self) -> dict[Kind, list[str]]:
        kinds = dict.fromkeys(self.kinds.values())
        return {kind: [name for name, own in self.kinds.items() if own is kind] for kind in kinds}

    @cached_property
    def _known(self) -> Known:
        levels = {name: KnownLevels(levels) for name, levels in self.levels.items()}
        return Known({c.name: c for c in self.columns}, levels, self.landmarks, self.origin)

    @cached_property
    def _markers(self) -> Markers:
        return Markers(self.origin.missing)


class LaterTable:
    """One table on its way through a schema, whole or in batches."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._tallies: list[Tally] = []
        self._doubts: dict[Change, None] = {}
        self._first_index: int | None = None
        #: The cells of the last batch's target column, if it has one.
        self.labels: Cells = None

    def take_all(self, X: Any) -> Features:
        """The whole table, from Python."""
        schema = self._schema
        if not schema.columns or (sparse.issparse(X) and schema.sparse_width is not None):
            return X
        return self._take(batch_of(X))

    def take_batch(self, table: Table) -> tuple[Features, str | None]:
        """The next batch of a file, and its column of labels if it has one."""
        if table.matrix is not None:
            return self._take_sparse(table, table.matrix), table.frame.columns[0]
        if not self._schema.columns:
            raise InputError(
                f"The model was trained on sparse data, so {table.name} must be in LIBSVM format."
            )
        batch = batch_of_table(table)
        target = self._schema.matcher.layout(batch).target
        return self._take(batch), None if target is None else table.frame.columns[target]

    @property
    def first_index(self) -> int:
        """The number of a LIBSVM file's first column."""
        return self._schema.origin.first_index if self._first_index is None else self._first_index

    def changes(self) -> list[Change]:
        """Of all that was taken so far, against the profile that it is most like."""
        return min((changes for _, changes in self.comparisons()), key=len)

    def comparisons(self) -> Iterator[tuple[Profile, list[Change]]]:
        absent = {doubt.column for doubt in self._doubts if doubt.kind == "absent"}
        for profile, tally in zip_longest(self._schema.profile.alternatives, self._tallies):
            found = [] if tally is None else find_changes(tally)
            yield profile, [*(c for c in found if c.column not in absent), *self._doubts]

    def doubt(self, *changes: Change) -> None:
        self._doubts.update(dict.fromkeys(changes))

    def adopt_doubts(self, other: "LaterTable", about: str) -> None:
        self.doubt(*(doubt for doubt in other._doubts if doubt.kind == about))

    def warn(self, drift: bool = True, stacklevel: int = 1) -> None:
        """One warning a column. Drift that a schema has told before is told only if it is worse."""
        warned, told = self._schema.warned, dict[str, list[str]]()
        changes = [
            c
            for c in self.changes()
            if c.kind not in DRIFT or (drift and warned.get((c.column, c.kind), -1) < c.serious)
        ]
        for change in changes:
            told.setdefault(change.column, []).append(change.message)
        messages = list(map(" ".join, told.values()))
        if rest := list(told)[_MOST_WARNINGS:]:
            messages[_MOST_WARNINGS:] = [f"There are changes in {listed(rest)} too."]
        for message in messages:
            warnings.warn(message, SkewSVMWarning, stacklevel=stacklevel + 1)
        # Only now: where warnings are errors, the next call must fail too.
        warned.update({(change.column, change.kind): change.serious for change in changes})

    def _take(self, batch: Batch) -> dict[str, Values]:
        schema = self._schema
        parsed, target = schema.parse_batch(batch), schema.matcher.layout(batch).target
        self.labels = None if target is None else batch.cells(target)
        self.doubt(*schema.matcher.doubts(batch), *parsed.doubts)
        if batch.table is not None or batch.height != 1 or not schema.is_ordinary_row(parsed):
            self._tallies = self._tallies or list(map(Tally, schema.profile.alternatives))
            for tally in self._tallies:
                tally.add(batch, parsed)
        return parsed.columns

    def _take_sparse(self, table: Table, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        schema, width = self._schema, self._schema.sparse_width
        if width is None:
            raise InputError(
                f"{table.name} is in LIBSVM format, but the model needs a table with the columns "
                f"{listed(schema.kinds)}."
            )
        if self._first_index is None and schema.columns:
            self._first_index, doubts = guess_first_index(table, width)
            self.doubt(*doubts)
        features, doubts = match_sparse(matrix, table.name, self.first_index, width)
        self.doubt(*doubts)
        return features
