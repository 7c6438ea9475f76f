"""`History`: what is remembered of the rows so far, and the columns that it gives later ones."""

import math
import threading
from collections import Counter, OrderedDict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from skewsvm.core.forms import require, require_floats
from skewsvm.errors import InputError, counted
from skewsvm.history.events import Entities, Events
from skewsvm.history.ledgers import LABELS, lay_out, pack, revise, scopes_of, walk
from skewsvm.history.plan import WHOLE_TABLE, HistoryPlan

#: Rows that are added in one compiled call, which bounds the room that the pool must have.
_BATCH = 16_384


@dataclass(frozen=True, eq=False)
class SavedLedger:
    """For each entity, its number of entries and its first figures; and each entry's own part."""

    sizes: np.ndarray
    figures: np.ndarray
    heads: np.ndarray


@dataclass(frozen=True, eq=False)
class SavedHistory:
    """A `History` as plain data."""

    first_time: float
    last_time: float
    keys: tuple[tuple[str, ...], ...]
    ledgers: tuple[SavedLedger, ...]
    latest_rows: np.ndarray
    unlabelled_times: np.ndarray
    unlabelled_rows: np.ndarray


class History:
    """The running figures of every entity. `History(plan)` has seen no row.

    A row sees the rows of earlier times, and their labels once these are `plan.delay` old. Its
    values do not depend on the order of the rows, nor on how they are cut into calls. A call costs
    in proportion to its rows, and one that is refused changes nothing. Threads take turns.
    """

    def __init__(self, plan: HistoryPlan, saved: SavedHistory | None = None) -> None:
        require(isinstance(plan, HistoryPlan), "a history needs a plan")
        self.plan = plan
        #: The times of the earliest and the latest row seen; inf and -inf before any.
        self.first_time, self.last_time = math.inf, -math.inf
        self._layout = lay_out(plan)
        self._widths = self._layout.ledgers["width"].tolist()
        self._slots: dict[int, dict[str, int]] = {entity: {} for entity in scopes_of(plan)}
        self._pool, self._used = np.empty(0), 0
        self._runs = np.zeros((0, 2, 3), np.int64)
        # The fingerprints of the rows at `last_time`, and by time those whose label may still come.
        self._latest: set[int] = set()
        self._unlabelled: OrderedDict[float, list[int]] = OrderedDict()
        self._takes_labels = plan.uses_labels
        self._lock = threading.Lock()
        if saved is not None:
            self._restore(saved)

    def columns(self, events: Events) -> np.ndarray:
        """The history columns of later rows, which see each other too. Nothing is changed."""
        with self._lock:
            self._check(events)
            # A row at `last_time` alone may be scored again: no row of that time sees it.
            if len(events) > 1 and events.times.max() > self.last_time:
                self._refuse_repeats(events)
            return self._walk(events, keep=False)

    def observe(self, events: Events) -> None:
        """Add later rows. One that equals a row seen at `last_time` is taken for a repeat."""
        with self._lock:
            self._check(events)
            self._refuse_repeats(events)
            self._walk(events, keep=True, wanted=False)

    def advance(self, events: Events) -> np.ndarray:
        """`columns` and `observe` in one pass, for the batches of a log that is read once.

        So a row that equals one of the batch before is a twin, and counts.
        """
        with self._lock:
            self._check(events)
            return self._walk(events, keep=True)

    def add_labels(self, events: Events) -> None:
        """Give labels to rows that were observed without, before those are `plan.delay` old.

        Every later value is as if they had come with their rows. This costs in proportion to the
        labels that wait, so give many at once.
        """
        with self._lock:
            self._check_shape(events)
            events = events.take(events.labels >= 0)
            if not (self._takes_labels and len(events)):
                return
            self._unlabelled.update(self._unlabelled_without(events))
            times, labels = events.times.astype(np.float64), events.labels.astype(np.int64)
            slots, _ = self._find_slots(events)
            for ledger in self._layout.ledgers[self._layout.ledgers["side"] == LABELS]:
                own = slots[ledger["scope"]]
                changed = np.unique(own[(own >= 0) & (own < len(self._runs))])
                self._revise(ledger, times, labels, own, changed)

    def is_long_hole(self, time: float) -> bool:
        """Whether rows seem to be missing between the last that was seen and one at `time`."""
        return self.plan.long_hole < time - self.last_time < math.inf

    def _check_shape(self, events: Events) -> None:
        given = len(events.entities), events.numbers.shape[1]
        planned = len(self.plan.entity_names), len(self.plan.number_names)
        if given != planned:
            raise InputError(f"The history takes {planned} entities and numbers, not {given}.")

    def _check(self, events: Events) -> None:
        self._check_shape(events)
        if early := int(np.count_nonzero(events.times < self.last_time)):
            raise InputError(
                f"The history has reached {self.written(self.last_time)}, and cannot go back for "
                f"{counted(early, 'row')} from {self.written(events.times.min())} on. Give each "
                "row once and in time order, or rebuild the history from the whole log."
            )

    def _refuse_repeats(self, events: Events) -> None:
        tied = (events.times == self.last_time).nonzero()[0]
        if repeats := sum(events.fingerprint(row) in self._latest for row in tied):
            raise InputError(
                f"The history already holds {counted(repeats, 'row')} of these, at "
                f"{self.written(self.last_time)}. Give each row once; separate events that are "
                "equal in every column must come in one call, or be observed with repeats=True."
            )

    def written(self, time: float) -> str:
        if self.plan.is_dated and -6e10 < time < 2e11:  # the years that Python can write
            return str(datetime(1970, 1, 1) + timedelta(seconds=float(time)))
        return f"{time:.15g}"

    def _is_of_age(self, time: float) -> bool:
        return time < self.last_time and self.last_time - time >= (self.plan.delay or 0.0)

    def _unlabelled_without(self, events: Events) -> dict[float, list[int]]:
        """What would be left of the unlabelled rows at each time of `events`."""
        left: dict[float, Counter[int]] = {}
        for row, time in enumerate(events.times.tolist()):
            if self._is_of_age(time):
                raise InputError(
                    f"The label of the row at {self.written(time)} comes too late: the history "
                    f"has reached {self.written(self.last_time)}, past its label delay. Rebuild "
                    "the history from the whole log, or fit with a longer delay."
                )
            if time not in left:
                left[time] = Counter(self._unlabelled.get(time, ()))
            fingerprint = events.fingerprint(row)
            if not left[time][fingerprint]:
                raise InputError(
                    f"The row at {self.written(time)} is not waiting for a label: it has one "
                    "already, or was not observed with these values."
                )
            left[time][fingerprint] -= 1
        return {time: list(rows.elements()) for time, rows in left.items()}

    def _walk(self, events: Events, keep: bool, wanted: bool = True) -> np.ndarray:
        """The columns in the order of `events`; with no rows unless they are `wanted`."""
        matrix = np.empty((len(events) * wanted, len(self.plan.columns)))
        in_time = events.times.argsort(kind="stable")
        # Rows that are not kept can see each other only within one batch.
        step = _BATCH if keep else max(len(events), 1)
        for start in range(0, len(events), step):
            rows = in_time[start : start + step]
            batch = events.take(rows) if len(events) > 1 else events
            block = self._walk_batch(batch, keep)
            if wanted:
                matrix[rows] = block
        return matrix

    def _walk_batch(self, events: Events, keep: bool) -> np.ndarray:
        slots, unseen = self._find_slots(events)
        if keep:
            self._make_room(slots, unseen)
        block = np.full((len(events), len(self.plan.columns)), np.nan)
        self._used = walk(
            *self._layout,
            self._pool,
            self._runs,
            self._used,
            np.array(events.times, np.float64),
            np.array(events.numbers, np.float64, order="C"),
            np.array(events.labels, np.int64),
            slots,
            slots.argsort(axis=1, kind="stable"),
            np.empty((len(events) + 1) * max(self._widths, default=0)),
            block,
            keep,
        )
        if keep:
            for known, new in zip(self._slots.values(), unseen, strict=True):
                known.update(new)
            self._remember(events)
        return block

    def _find_slots(self, events: Events) -> tuple[np.ndarray, list[dict[str, int]]]:
        """Each row's slot in each scope, and the free slots that were lent to unseen keys."""
        slots = np.empty((len(self._slots), len(events)), np.int64)
        free = sum(map(len, self._slots.values()))
        unseen: list[dict[str, int]] = []
        for scope, (entity, known) in enumerate(self._slots.items()):
            is_whole = entity == WHOLE_TABLE
            column = Entities(np.zeros(1, int), [""]) if is_whole else events.entities[entity]
            codes, found, new = column.codes.tolist(), {}, {}
            for code in dict.fromkeys(codes):
                slot = known.get(column.keys[code]) if code >= 0 else -1
                if slot is None:
                    slot = new[str(column.keys[code])] = free
                    free += 1
                found[code] = slot
            slots[scope] = list(map(found.__getitem__, codes))
            unseen.append(new)
        return slots, unseen

    def _make_room(self, slots: np.ndarray, unseen: list[dict[str, int]]) -> None:
        """Enough for every one of these runs to move, with all the rows added to it."""
        entities = sum(map(len, [*self._slots.values(), *unseen]))
        if entities > len(self._runs):
            self._runs = np.pad(self._runs, [(0, entities), (0, 0), (0, 0)])
        runs = self._runs[list(set(slots.ravel().tolist()) - {-1})]
        needed = 2 * (_length(runs) + slots.shape[1] * sum(self._widths))
        if self._used + needed > len(self._pool):
            self._pool, self._runs, self._used = self._packed(needed)

    def _packed(self, spare: int) -> tuple[np.ndarray, np.ndarray, int]:
        """A new pool without gaps or old entries, its runs, and its length in use."""
        pool, runs, used = np.empty(2 * (_length(self._runs) + spare)), self._runs.copy(), 0
        for ledger, slots in self._ledger_slots():
            used = pack(ledger, self._pool, runs, slots, self.last_time, pool, used)
        return pool, runs, used

    def _ledger_slots(self) -> list[tuple[np.void, np.ndarray]]:
        slots = [np.fromiter(known.values(), np.int64) for known in self._slots.values()]
        return [(ledger, slots[ledger["scope"]]) for ledger in self._layout.ledgers]

    def _revise(self, ledger: np.void, *rows: np.ndarray) -> None:
        revise(ledger, self._layout.inputs, self._layout.averages, self._pool, self._runs, *rows)

    def _remember(self, events: Events) -> None:
        """Note the span of these sorted rows, and those of them that may be given again."""
        times = events.times
        self.first_time = min(self.first_time, float(times[0]))
        if times[-1] > self.last_time:
            self.last_time, self._latest = float(times[-1]), set()
        self._latest.update(
            map(events.fingerprint, range(times.searchsorted(times[-1]), len(times)))
        )
        if self._takes_labels:
            for row in (events.labels < 0).nonzero()[0].tolist():
                self._unlabelled.setdefault(float(times[row]), []).append(events.fingerprint(row))
            while self._unlabelled and self._is_of_age(next(iter(self._unlabelled))):
                self._unlabelled.popitem(last=False)

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """The arguments that make a copy, which are what a model file or a pickle holds."""
        with self._lock:
            return {"plan": self.plan, "saved": self._saved()}

    def __reduce__(self) -> tuple[Any, ...]:
        return History, tuple(self.get_params().values())

    def _saved(self) -> SavedHistory:
        pool, runs, _ = self._packed(0)
        ledgers, start = [], 0
        for ledger, slots in self._ledger_slots():
            head, width, own = ledger["head"], ledger["width"], runs[slots, ledger["side"]]
            sizes = (own[:, 1] - own[:, 0]) // width
            entries = pool[start : start + sizes.sum() * width].reshape(-1, width)
            figures = entries[sizes.cumsum() - sizes, head:]
            ledgers.append(SavedLedger(sizes, figures, entries[:, :head].copy()))
            start += entries.size
        waiting = [(time, row) for time, rows in self._unlabelled.items() for row in rows]
        return SavedHistory(
            self.first_time,
            self.last_time,
            tuple(tuple(known) for known in self._slots.values()),
            tuple(ledgers),
            np.array(sorted(self._latest), np.int64),
            np.array([time for time, _ in waiting], np.float64),
            np.array([row for _, row in waiting], np.int64),
        )

    def _restore(self, saved: SavedHistory) -> None:
        require(isinstance(saved, SavedHistory), "a history has no state")
        require(len(saved.keys) == len(self._slots), "each entity column needs its keys")
        require(len(saved.ledgers) == len(self._widths), "a ledger is missing")
        self.first_time, self.last_time = float(saved.first_time), float(saved.last_time)
        require(self.last_time < math.inf, "the last time is out of range")
        free = 0
        for known, keys in zip(self._slots.values(), saved.keys, strict=True):
            known.update(zip(keys, range(free, free + len(keys)), strict=True))
            require(len(known) == len(keys), "an entity is listed twice")
            free += len(keys)
        self._runs = np.zeros((2 * free, 2, 3), np.int64)
        pairs = zip(saved.ledgers, self._widths, strict=True)
        self._pool = np.empty(2 * sum(len(stored.heads) * width for stored, width in pairs))
        for (ledger, slots), stored in zip(self._ledger_slots(), saved.ledgers, strict=True):
            self._restore_ledger(ledger, slots, stored)
        times, rows = saved.unlabelled_times, saved.unlabelled_rows
        require(rows.ndim == saved.latest_rows.ndim == 1, "fingerprints must be lists")
        require_floats(times, rows.shape, "the times of unlabelled rows")
        self._latest = set(saved.latest_rows.tolist())
        for time, row in zip(times.tolist(), rows.tolist(), strict=True):
            self._unlabelled.setdefault(time, []).append(row)

    def _restore_ledger(self, ledger: np.void, slots: np.ndarray, stored: SavedLedger) -> None:
        head, width, sizes = ledger["head"], ledger["width"], stored.sizes
        require(sizes.dtype == np.int64 and sizes.shape == slots.shape, "each entity needs a size")
        require(((sizes > 0) & (sizes <= len(stored.heads))).all(), "a size is out of range")
        require_floats(stored.heads, (sizes.sum(), head), "the entries of a ledger")
        require((stored.heads[:, 0] <= self.last_time).all(), "an entry is past the last time")
        require(stored.figures.shape == (len(slots), width - head), "each entity needs figures")
        require_floats(stored.figures[:, 1:], (len(slots), width - head - 1), "running figures")
        ends = sizes.cumsum()
        entries = self._pool[self._used : self._used + sizes.sum() * width].reshape(-1, width)
        entries[:, :head], entries[ends - sizes, head:] = stored.heads, stored.figures
        self._runs[slots, ledger["side"]] = self._used + width * np.c_[ends - sizes, ends, ends]
        self._used += entries.size
        self._revise(ledger, np.empty(0), slots[:0], slots[:0], slots)


def _length(runs: np.ndarray) -> int:
    return int((runs[..., 1] - runs[..., 0]).sum())
