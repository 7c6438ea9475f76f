"""`HistoryEncoder`: from a table of events to what each row's entities did before."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skewsvm.core.forms import require
from skewsvm.errors import InputError
from skewsvm.estimators import Transformer
from skewsvm.history.events import Entities, Events, format_span
from skewsvm.history.plan import HistoryPlan, Pace, plan_history
from skewsvm.history.selection import selection_rows, useful_in
from skewsvm.history.state import History
from skewsvm.tables.axes import check_indexes
from skewsvm.tables.batch import Cells, batch_of
from skewsvm.tables.cells.text import distinct_names, quoted
from skewsvm.tables.columns import Change, Column
from skewsvm.tables.dataset import Dataset, dataset_from_arrays
from skewsvm.tables.date_parts import time_name
from skewsvm.tables.directions import directions_of
from skewsvm.tables.drift import WHOLE_TABLE
from skewsvm.tables.kinds import NUMBER
from skewsvm.tables.labels import Target
from skewsvm.tables.options import Origin
from skewsvm.tables.parsed import Coded, Columns
from skewsvm.tables.readers import ColumnReader
from skewsvm.tables.reading import ColumnNames
from skewsvm.tables.schema import LaterTable, Schema

_MARKING_LEVELS = 32


class HistoryEncoder(ColumnReader, Transformer):
    """What each row's entities did before it, as columns of numbers for any estimator.

    For each entity, and for the table as a whole, it gives the time since the last row, recent
    counts, recent rates of the rare class, and each number against its own past. A row sees only
    strictly earlier rows, and only labels that are `label_delay` old by its time. The design is
    this project's own.

    `transform` goes on from the end of the training rows and changes nothing; `observe` adds rows.
    Rows that start before that end are taken as the whole log, and see only each other.

    Parameters
    ----------
    time : str, int or list
        The column of each row's time, as dates or numbers; or those of its year, month and so on.
    entities : list of str or int, optional
        Columns that say whom a row is about, such as a customer or a machine.
    label_delay : str, timedelta or float, optional
        How long after its row a label is known: "90s", "61m", "24h", "7d" or "2w" for dates, and
        a number for numbered times. Without it, no label is used.
    select : bool, default=False
        Whether to keep only the columns that help beside the table's own, as `TableModel` does.
        There may then be none.
    fill_value : float, default=0.0
        The value where there is no past. ``np.nan`` suits estimators that take missing values.
    random_state : int, default=0
        Decides the sample on which columns are selected.

    Examples
    --------
    >>> from skewsvm import HistoryEncoder, load_example
    >>> X, y = load_example("payments")
    >>> history = HistoryEncoder("ts", ["customer", "terminal"], label_delay="3d")
    >>> history.fit_transform(X[:8000], y[:8000]).shape[0], history.transform(X[8000:]).shape[0]
    (8000, 520)
    >>> history.get_feature_names_out()[0]
    'customer: time since last row'
    """

    state_: History
    time_: str
    choices_: tuple[Column, ...]  # the input columns that it reads
    levels_: dict[str, tuple[str | None, ...]]  # only those that decide how later cells are keyed
    target_: Target
    labels_: tuple[Any, ...]
    origin_: Origin

    def __init__(
        self,
        time: ColumnNames = None,
        entities: ColumnNames = None,
        label_delay: Any = None,
        *,
        select: bool = False,
        fill_value: float = 0.0,
        random_state: int = 0,
    ) -> None:
        self.time = time
        self.entities = entities
        self.label_delay = label_delay
        self.select = select
        self.fill_value = fill_value
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns, and observe these rows. A blank label is one not yet known."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, and give each row the history that it had at its own time."""
        return self._filled(self._fit(X, y))

    def transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The history of later rows, in their order. They see each other, and their labels.

        The labels are `y`, or the target's column if X has it.
        """
        check_is_fitted(self)
        later = LaterTable(self._schema)
        matrix = self._of_later(later, later.take_all(X), label_cells(X, y))
        later.warn(stacklevel=3)
        return self._filled(matrix)

    def observe(
        self, X: Any, y: Any = None, *, restart: bool = False, repeats: bool = False
    ) -> Self:
        """Add later rows to the history, as `TableModel.observe` does."""
        check_is_fitted(self)
        later = LaterTable(self._schema)
        self._observe(later, later.take_all(X), label_cells(X, y), restart, repeats)
        later.warn(stacklevel=2)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each output column."""
        check_is_fitted(self)
        return np.array(self.names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def columns_(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.choices_)

    @property
    def _levels(self) -> dict[str, tuple[str | None, ...]]:
        return self.levels_

    def _check_state(self) -> None:
        plan = self.state_.plan
        read = {self.time_, *plan.entity_names, *plan.number_names}
        require(read <= set(self.columns_), "a history misses its columns")
        # A table may have a column of the same name, made by an earlier HistoryEncoder.
        self.names = distinct_names([*self.origin_.names, *plan.names])[len(self.origin_.names) :]
        self._schema = Schema.of(self, self, self.origin_, target=self.target_.name)

    def _filled(self, matrix: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(matrix), self.fill_value, matrix)

    def _fit(self, X: Any, y: Any) -> np.ndarray:
        if self.time is None:
            raise InputError("HistoryEncoder needs time=, the column that holds each row's time.")
        if y is None and (self.select or self.label_delay is not None):
            raise InputError("With label_delay= or select=True, fitting requires y to be passed.")
        rows = batch_of(X).height
        dataset = dataset_from_arrays(
            X,
            np.arange(rows) % 2 if y is None else y,  # which nothing reads without a delay
            times=time_name(self.time),
            entities=self.entities,
            label_delay=0 if self.label_delay is None else self.label_delay,
        )
        assert dataset.log is not None
        in_time = self._fit_dataset(dataset, None)
        matrix = np.full((rows, in_time.shape[1]), np.nan)
        matrix[dataset.log.rows] = in_time
        return matrix

    def _fit_dataset(self, dataset: Dataset, train: np.ndarray | None) -> np.ndarray:
        """Choose the columns on the `train` rows, and give them for every row of the log."""
        plan, events = self._candidates(dataset, train)
        if self.select:
            assert dataset.log is not None
            rows = selection_rows(dataset, train, self.random_state)
            wanted = np.isin(np.arange(len(events)), dataset.log.labelled[rows])
            end = dataset.log.labelled[rows[-1]] + 1
            matrix = History(plan).advance(events.take(slice(end)), wanted[:end], until=np.inf)
            plan = plan.keep(useful_in(dataset, rows, matrix, self.random_state))
        return self._adopt(History(plan)).advance(events)

    def _adopt(self, state: History) -> History:
        self.state_ = state
        self._check_state()
        return state

    def _describe(self, dataset: Dataset) -> Self:
        """Take from the data set how later rows are read."""
        log, time = dataset.log, dataset.time
        assert log is not None and time is not None
        self.time_, self.choices_, self.origin_ = time.name, log.table.choices, dataset.origin
        self.target_, self.labels_ = dataset.target, tuple(dataset.classes)
        self.n_features_in_ = sum(name != self.target_.name for name in self.origin_.names)
        coded = {name: v for name, v in log.table.columns.items() if isinstance(v, Coded)}
        self.levels_ = {name: _marking_levels(values) for name, values in coded.items()}
        return self

    def _candidates(
        self, dataset: Dataset, train: np.ndarray | None, paces: list[Pace] | None = None
    ) -> tuple[HistoryPlan, Events]:
        """Every column worth trying on the `train` rows, and the log as their input."""
        log, time, classes = dataset.log, dataset.time, dataset.classes
        assert log is not None and time is not None and dataset.times is not None
        # Through a history column, a number could move the score against its direction.
        directed = directions_of(dataset.columns)
        numbers = [n for n, kind in dataset.kinds.items() if kind is NUMBER and n not in directed]
        labels = np.full(len(log.table), -1)
        labels[log.labelled] = dataset.class_positions
        events = self._describe(dataset)._events(log.table.columns, log.entities, numbers, labels)
        end = np.inf if train is None else dataset.times[train].max()
        known = events.take(events.times <= end)
        words = ["rare"] if len(classes) == 2 else list(map(quoted, classes[:0:-1]))
        rare = dict(zip(range(len(classes) - 1, 0, -1), words, strict=True))
        delay = None if self.label_delay is None else dataset.label_delay
        is_dated = bool(time.date_format)
        return plan_history(known, log.entities, numbers, rare, delay, is_dated, paces), events

    def _events(self, columns: Columns, entities: Any, numbers: Any, labels: np.ndarray) -> Events:
        times, read = columns[self.time_], {self.time_, *entities, *numbers}
        values = np.array([columns[name] for name in numbers]).reshape(len(numbers), len(times)).T
        others = [columns[column.name] for column in self.choices_ if column.name not in read]
        return Events(times, [entities_of(columns[n]) for n in entities], values, labels, others)

    def _later_events(self, later: LaterTable, columns: Any, y: Cells) -> Events:
        cells, plan = later.labels if y is None else y, self.state_.plan
        labels = np.full(len(columns[self.time_]), -1)
        if cells is not None and plan.uses_labels:
            if len(cells) != len(labels):
                raise InputError(f"X has {len(labels):,} rows, but y has {len(cells):,} values.")
            labels = self.target_.class_positions(cells, self.labels_)
        return self._events(columns, plan.entity_names, plan.number_names, labels)

    def _of_later(self, later: LaterTable, columns: Any, y: Cells = None) -> np.ndarray:
        """`later` has taken these rows, and hears what is doubtful about their history."""
        events, state = self._later_events(later, columns, y), self.state_
        if not len(events):
            return np.zeros((0, len(self.names)))
        start = float(events.times.min())
        lacks_labels = state.plan.uses_labels and int(events.labels.max()) < 0
        if start < state.last_time:
            later.doubt(*self._doubts_of_whole_log(start, lacks_labels))
            return History(state.plan).advance(events)
        later.doubt(*self._doubts_of_hole(start))
        span = float(events.times.max()) - start
        if lacks_labels and span > max(state.plan.delay or 0, state.plan.long_hole):
            message = (
                f"These rows cover {format_span(span, state.plan.is_dated)} and have no labels, so "
                "the later ones were scored without labels that would be known by then. Include "
                f"the column {quoted(self.target_.name)}, blank where a label is not known."
            )
            later.doubt(Change(WHOLE_TABLE, "history", False, message))
        return state.columns(events)

    def _doubts_of_hole(self, start: float) -> list[Change]:
        state = self.state_
        if not state.is_long_hole(start):
            return []
        hole = format_span(start - state.last_time, state.plan.is_dated)
        message = (
            f"These rows start at {state.written(start)}, {hole} after the model's history ends. "
            "If there were rows in between, the history is out of date: observe those rows first, "
            "or give the whole log."
        )
        return [Change(WHOLE_TABLE, "history", False, message)]

    def _doubts_of_whole_log(self, start: float, lacks_labels: bool) -> list[Change]:
        state = self.state_
        lacks = [f"the labels, in a column {quoted(self.target_.name)}"] * lacks_labels
        if start - state.first_time > state.plan.long_hole:
            lacks.append(f"the rows from {state.written(state.first_time)} up to then")
        message = (
            f"These rows start at {state.written(start)}, before the model's history ends at "
            f"{state.written(state.last_time)}, so history was rebuilt from them alone. It lacks "
            f"{' and '.join(lacks)}, so the scores may be far off."
        )
        return [Change(WHOLE_TABLE, "history", True, message)] * bool(lacks)

    def _observe(
        self, later: LaterTable, columns: Any, y: Cells, restart: bool, repeats: bool = False
    ) -> None:
        events = self._later_events(later, columns, y)
        state = History(self.state_.plan) if restart else self.state_
        if not len(events):
            return
        if events.times.max() <= state.last_time and events.labels.min() >= 0:
            with suppress(InputError):  # They are new rows, or `observe` says what is wrong.
                state.add_labels(events)
                return
        later.doubt(*self._doubts_of_hole(float(events.times.min())) * (not restart))
        (state.advance if repeats else state.observe)(events)
        self.state_ = state


def label_cells(X: Any, y: Any) -> Cells:
    """`y` as a column. One row's label may be given bare."""
    if y is None:
        return None
    if isinstance(y, str) or not hasattr(y, "__len__"):
        return [y]
    check_indexes(**({"X": X} if getattr(X, "ndim", 2) == 2 else {}), y=y)
    return y


def entities_of(values: Any) -> Entities:
    if isinstance(values, Coded):
        *keys, _ = values.distinct.values.tolist()
        return Entities(np.where(values.codes == len(keys), -1, values.codes), keys)
    positions: dict[str, int] = {}
    codes = [-1 if key is None else positions.setdefault(key, len(positions)) for key in values]
    return Entities(np.array(codes, np.int64), list(positions))


def _marking_levels(values: Coded) -> tuple[str | None, ...]:
    """What `KnownLevels` needs in order to key later cells as these were, without all of them."""
    levels = values.distinct.values[values.compact()[0]].tolist()
    marking = (key for key in levels if key in (None, "none") or key[0] == "'")
    return tuple(sorted(marking, key=lambda key: len(key or ""))[:_MARKING_LEVELS])
