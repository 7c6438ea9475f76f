"""History for a stream, in two passes in time order.

The first follows only the pilot's entities, to give the pilot every candidate column and choose
among them. The second follows all entities, and gives the chosen columns to the rows that are kept.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from skewsvm.history.encoder import entities_of
from skewsvm.history.events import Entities
from skewsvm.history.plan import Pace, pace_of
from skewsvm.history.selection import selection_rows, useful_in
from skewsvm.history.state import History
from skewsvm.history.training import StreamedHistory, history_encoder
from skewsvm.streaming.ordering import (
    OutOfOrder,
    SortedRuns,
    in_time_order,
    temporary_folder,
    times_of,
)
from skewsvm.streaming.parsing import BatchParser
from skewsvm.streaming.sampler import Sampler
from skewsvm.streaming.stream import Stream
from skewsvm.streaming.survey import Survey
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.kinds import ENTITY
from skewsvm.tables.roles import TrainingTable

_CELLS_AT_ONCE, _MOST_ROWS_AT_ONCE = 2**23, 2**18


class HistoryPasses:
    """If the rows are to be `tested`, folds choose their own columns, so the kept rows get all."""

    def __init__(
        self, stream: Stream, pilot: Dataset, parser: BatchParser, tested: bool, seed: int
    ) -> None:
        assert pilot.time is not None
        self._stream, self._pilot, self._time, self._parser = stream, pilot, pilot.time, parser
        self._tested, self._seed = tested, seed
        self._encoder = history_encoder(pilot, seed)
        self._batches: Callable[[str], Any] = stream.batches
        self._last_time = -np.inf

    def choose(self, survey: Survey, cleanup: ExitStack) -> np.ndarray:
        """Gives the pilot's history, as the first model is to see it."""
        pilot, entities = self._pilot, self._pilot.timeline.entities
        paces = [self._pace(name, survey.entities[name].kept) for name in entities]
        self._plan, events = self._encoder._candidates(pilot, None, paces)
        followed = [set(entity.keys) for entity in events.entities]
        try:
            candidates = self._pilot_candidates(followed)
        except OutOfOrder:
            assert pilot.times is not None and pilot.frequencies is not None
            folder = cleanup.enter_context(temporary_folder("Sorting the rows by time"))
            runs = SortedRuns(self._stream, folder)
            runs.write(self._time, pilot.times, pilot.frequencies, len(pilot.columns))
            self._batches = runs.batches
            candidates = self._pilot_candidates(followed)
        rows = selection_rows(pilot, None, self._seed)
        self._useful = useful_in(pilot, rows, candidates[rows], self._seed)
        # That choice saw the labels of test rows, so it must not steer their sampling.
        return candidates if self._tested else candidates[:, self._useful]

    def sample(self, sampler: Sampler) -> StreamedHistory:
        """Of the rows that `sampler` keeps, in their order of arrival."""
        state, chosen, candidates = History(self._plan.keep(self._useful)), [], []
        every = History(self._plan if self._tested else self._plan.keep([]))
        width = len(state.plan.columns) + len(every.plan.columns)
        with closing(self._events("Sampling the rows", width)) as batches:
            for parsed, events in batches:
                wanted = sampler.may_keep(parsed)
                matrix = state.advance(events, wanted, self._last_time)
                others = every.advance(events, wanted, np.inf) if self._tested else matrix[:, :0]
                kept = sampler.add_parsed(parsed, wanted, others if self._tested else matrix)
                chosen.append(matrix[kept])
                candidates.append(others[kept].astype(np.float32))
        state.shrink()
        return StreamedHistory(state, np.vstack(chosen), every.plan, np.vstack(candidates))

    def _pace(self, name: str, rows: TrainingTable | None) -> Pace:
        assert rows is not None
        codes = entities_of(ENTITY.parse(rows.table.frame[name])).codes
        return pace_of(times_of(rows, self._time), codes)

    def _pilot_candidates(self, followed: list[set[str]]) -> np.ndarray:
        wanted, state = self._pilot.rows, History(self._plan)
        order = wanted.argsort()
        matrix = np.empty((len(wanted), len(self._plan.columns)))
        with closing(self._events("Choosing the history columns", 0)) as batches:
            for parsed, events in batches:
                entities = list(map(_only, events.entities, followed))
                places = order[wanted[order].searchsorted(parsed.batch.rows) % len(wanted)]
                is_wanted = wanted[places] == parsed.batch.rows
                matrix[places[is_wanted]] = state.advance(
                    replace(events, entities=entities), is_wanted, until=np.inf
                )
        self._last_time = state.last_time
        return matrix

    def _events(self, activity: str, width: int) -> Any:
        plan, size = self._plan, min(_CELLS_AT_ONCE // max(width, 1), _MOST_ROWS_AT_ONCE)
        with closing(self._batches(activity)) as batches:
            for batch in in_time_order(batches, self._time, size):
                parsed = self._parser.parse(batch)
                read = parsed.columns, plan.entity_names, plan.number_names, parsed.y
                yield parsed, self._encoder._events(*read)


def _only(entities: Entities, followed: set[str]) -> Entities:
    """Rows of other entities count as having none."""
    is_followed = np.array([*map(followed.__contains__, entities.keys), False])
    return Entities(np.where(is_followed[entities.codes], entities.codes, -1), entities.keys)
