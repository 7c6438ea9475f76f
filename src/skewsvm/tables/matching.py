"""Finding a model's columns among those of a later table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from scipy import sparse

from skewsvm.errors import InputError, counted
from skewsvm.tables.batch import Batch, Cells, are_names
from skewsvm.tables.cells.text import distinct_names, listed, match_names, positional_name, quoted
from skewsvm.tables.columns import Change
from skewsvm.tables.date_parts import as_moments, join_parts, parts_of
from skewsvm.tables.drift import WHOLE_TABLE
from skewsvm.tables.options import Origin
from skewsvm.tables.table import Table

_LAYOUTS_KEPT = 16
_ABSENT = (
    "{} lacks the time column {}, so the model could not use each row's hour, weekday and so on. "
    "The scores may be less accurate."
)


class Layout(NamedTuple):
    """Where a table has each of the model's columns. Its index levels come after its columns."""

    positions: dict[str, int]
    target: int | None
    by_position: bool


class ColumnMatcher:
    """Matches by name, or by position where either table has no names."""

    def __init__(
        self,
        needed: Sequence[str],
        target: str | None,
        origin: Origin,
        owner: str,
        optional: Sequence[str],
    ) -> None:
        self._target, self._origin, self._owner = target, origin, owner
        #: For a time that was joined from several columns, each part's column.
        self.joined = {name: parts for name in needed if (parts := parts_of(name, origin.names))}
        self._needed, self._optional = self._sources(needed), self._sources(optional)
        self._may_lack = optional
        self._layouts: dict[Any, Layout] = {}

    def _sources(self, names: Sequence[str]) -> tuple[str, ...]:
        each = (self.joined[name].values() if name in self.joined else [name] for name in names)
        return tuple(dict.fromkeys(source for sources in each for source in sources))

    def layout(self, batch: Batch) -> Layout:
        key = (batch.labels, batch.width, batch.labels_may_differ, *batch.index)
        if (layout := self._layouts.get(key)) is None:
            layout = self._by_name(batch) or self._by_position(batch)
            if len(self._layouts) < _LAYOUTS_KEPT:
                self._layouts[key] = layout
        return layout

    def cells(self, batch: Batch) -> dict[str, Cells]:
        found = {name: batch.cells(j) for name, j in self.layout(batch).positions.items()}
        found |= {name: [None] * batch.height for name in self._optional if name not in found}
        for name, parts in self.joined.items():
            found[name] = as_moments(join_parts({p: found[own] for p, own in parts.items()}))
        return found

    def doubts(self, batch: Batch) -> list[Change]:
        """An array is expected to be in order; a file or a frame might not be."""
        layout = self.layout(batch)
        absent = [
            Change(name, "absent", False, _ABSENT.format(batch.name, quoted(name)))
            for name in self._may_lack
            if not all(source in layout.positions for source in self._sources([name]))
        ]
        if not layout.by_position:
            return absent
        lacks_header = self._origin.named and batch.table is not None
        has_header = are_names(batch.labels) and not batch.labels_may_differ
        if not (lacks_header or has_header):
            return absent
        message = (
            f"The columns of {batch.name} were taken in the training table's order, since only one "
            "of the two has a header."
        )
        return [*absent, Change(WHOLE_TABLE, "order", False, message)]

    def _by_name(self, batch: Batch) -> Layout | None:
        if batch.labels is None:
            return None
        names = distinct_names([*self._spell(batch.labels), *batch.index])
        pairs = match_names([*self._needed, self._target or ""], names)
        needed = [name for name in self._needed if name in pairs or name not in self._optional]
        absent = [name for name in needed if name not in pairs]
        if needed and not absent:
            self._refuse_repeats(batch, names, {pairs[name] for name in needed})
            position = {name: j for j, name in enumerate(names)}
            target = position.get(pairs.get(self._target or "", ""))
            return Layout({name: position[pairs[name]] for name in needed}, target, False)
        is_numbered = bool(batch.labels) and not are_names(batch.labels)
        if not self._origin.named or is_numbered or batch.labels_may_differ:
            return None
        used, absent = set(pairs.values()), absent or list(self._needed)
        spare = [name for name in names if name not in used]
        raise InputError(
            f"{batch.name} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listed(absent, 20)}." + f" Its other columns are {listed(spare)}." * bool(spare)
        )

    def _refuse_repeats(self, batch: Batch, names: list[str], used: set[str]) -> None:
        """A repeat of a name gets a number; only the training table's own repeats are expected."""
        for label, name in zip(map(str, batch.labels or ()), names, strict=False):
            if label != name and label in used and name not in self._origin.names:
                raise InputError(
                    f"{batch.name} has two columns named {listed([label])}; keep one of them."
                )

    def _spell(self, labels: Sequence[Any]) -> list[str]:
        """If training had no names, the 0, 1, 2 that pandas or Polars give are positions."""
        names = list(map(str, labels))
        if self._origin.named:
            return names
        numbers = [name.removeprefix("column_") for name in names]
        is_from_zero = sorted(numbers) == sorted(map(str, range(len(names))))
        if (
            is_from_zero
            and len(names) <= len(self._origin.names)
            and numbers != sorted(numbers, key=int)
        ):
            return [positional_name(int(number)) for number in numbers]
        return [f"({name})" for name in names] if is_from_zero else names

    def _by_position(self, batch: Batch) -> Layout:
        """The training table's columns: all, all but the target, or those that the model uses."""
        names = self._origin.names
        unlabelled = [name for name in names if name != self._target]
        required = [name for name in self._needed if name not in self._optional]
        for order in (names, unlabelled, self._needed, required):
            if len(order) == batch.width:
                position = {name: j for j, name in enumerate(order)}
                found = {name: position[name] for name in self._needed if name in position}
                return Layout(found, position.get(self._target or ""), True)
        if batch.table is None:  # in scikit-learn's words
            raise InputError(
                f"X has {batch.width} features, but {self._owner} is expecting {len(unlabelled)} "
                "features as input: the training table's columns, in the same order."
            )
        lacking = "the model was trained without" if are_names(batch.labels) else "it has no"
        raise InputError(
            f"{batch.name} has {counted(batch.width, 'column')}. As {lacking} column names, it "
            f"needs the training table's {len(unlabelled):,}, in the same order, with or without "
            "the target."
        )


def guess_first_index(table: Table, width: int) -> tuple[int, list[Change]]:
    """The number of a LIBSVM file's first column, for an estimator that was saved alone."""
    first = table.origin().first_index
    if not first or table.matrix is None or table.matrix.shape[1] > width:
        return first, []
    message = (
        f"{table.name} uses neither index 0 nor index {width}, so its columns were taken to "
        "count from 1. If they count from 0, add 0:0 after the first row's label."
    )
    return first, [Change(WHOLE_TABLE, "order", False, message)]


def match_sparse(
    matrix: sparse.csr_matrix, name: str, first: int, width: int
) -> tuple[sparse.csr_matrix, list[Change]]:
    """A sparse file need not reach the last column, and may name words that training never saw."""
    if matrix[:, :first].nnz:
        raise InputError(f"{name} counts its columns from 0, but the model counts from 1.")
    features = matrix[:, first:]
    message = f"{name} has indices above {first + width - 1}, the model's last; they were ignored."
    doubts = [Change(WHOLE_TABLE, "unseen", False, message)] * bool(features[:, width:].nnz)
    features.resize(matrix.shape[0], width)
    return features, doubts
