"""`History`: what is remembered of the rows so far, and the columns that it gives later ones."""

import math
import threading
from collections import Counter, OrderedDict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import compress, count, repeat
from operator import is_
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

    def advance(self, events: Events, wanted: Any = True, until: float = -math.inf) -> np.ndarray:
        """`columns` and `observe` in one pass, for the batches of a log that is read once.

        So a row that equals one of the batch before is a twin, and counts. If the log is known to
        go on `until` some time, rows that will by then be too old to give again are not noted.
        `wanted` may be a mask of the rows whose columns to give.
        """
        with self._lock:
            self._check(events)
            return self._walk(events, keep=True, wanted=wanted, until=until)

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

    def _walk(
        self, events: Events, keep: bool, wanted: Any = True, until: float = -math.inf
    ) -> np.ndarray:
        """The columns of the `wanted` rows, in the order of `events`."""
        in_time, wanted = events.times.argsort(kind="stable"), np.full(len(events), wanted)
        places = (wanted.cumsum() * wanted - 1)[in_time]
        matrix = np.full((np.count_nonzero(wanted), len(self.plan.columns)), np.nan)
        events = events.take(in_time) if len(events) > 1 else events
        slots, unseen = self._find_slots(events)
        if keep:
            self._admit(unseen)
        # Rows that are not kept can see each other only within one batch.
        step = _BATCH if keep else max(len(events), 1)
        for start in range(0, len(events), step):
            rows = slice(start, start + step)
            batch = events.take(rows) if len(events) > step else events
            self._walk_batch(batch, slots[:, rows].copy(), matrix, places[rows], keep)
            if keep:
                self._remember(batch, until)
        return matrix

    def _walk_batch(
        self, events: Events, slots: np.ndarray, out: np.ndarray, places: np.ndarray, keep: bool
    ) -> None:
        if keep:
            self._make_room(slots)
        self._used = walk(
            *self._layout,
            self._pool,
            self._runs,
            self._used,
            np.array(events.times, np.float64),
            np.array(events.numbers, np.float64, order="C"),
            np.array(events.labels, np.int64),
            slots,
            _stable_order(slots),
            np.empty((len(events) + 1) * max(self._widths, default=0)),
            out,
            places,
            keep,
        )

    def _find_slots(self, events: Events) -> tuple[np.ndarray, list[dict[str, int]]]:
        """Each row's slot in each scope, and the free slots that were lent to unseen keys."""
        slots = np.empty((len(self._slots), len(events)), np.int64)
        free = sum(map(len, self._slots.values()))
        unseen: list[dict[str, int]] = []
        for scope, (entity, known) in enumerate(self._slots.items()):
            whole = Entities(np.zeros(len(events), int), [""])
            codes, keys = whole if entity == WHOLE_TABLE else events.entities[entity]
            distinct, places = _in_order_of_arrival(codes, len(keys))
            names = [keys[code] for code in distinct]
            found, new = list(map(known.get, names)), {}
            for j in compress(count(), map(is_, found, repeat(None))):
                found[j] = new[str(names[j])] = free
                free += 1
            slots[scope] = np.array([*found, -1])[places]
            unseen.append(new)
        return slots, unseen

    def _admit(self, unseen: list[dict[str, int]]) -> None:
        for known, new in zip(self._slots.values(), unseen, strict=True):
            known.update(new)
        if (entities := sum(map(len, self._slots.values()))) > len(self._runs):
            self._runs = np.pad(self._runs, [(0, entities), (0, 0), (0, 0)])

    def _make_room(self, slots: np.ndarray) -> None:
        """Enough for every one of these runs to move, with all the rows added to it."""
        ordered = np.sort(slots, axis=None)
        runs = self._runs[ordered[np.diff(ordered, prepend=-1) > 0]]
        needed = 2 * (_length(runs) + slots.shape[1] * sum(self._widths))
        if self._used + needed > len(self._pool):
            self._compact()
            self._pool.resize(max(2 * self._used + needed, len(self._pool)), refcheck=False)

    def shrink(self) -> None:
        """Give back the room that was kept for more rows."""
        with self._lock:
            self._compact()
            self._pool.resize(self._used, refcheck=False)

    def _compact(self) -> None:
        """In place: the pool of a long log may be most of the memory in use."""
        owners, slots = self._every_run()
        order = self._runs[slots, self._layout.ledgers["side"][owners], 0].argsort()
        arguments = self._pool, self._runs, owners[order], slots[order], self.last_time
        self._used = pack(self._layout.ledgers, *arguments, self._pool)

    def _every_run(self) -> tuple[np.ndarray, np.ndarray]:
        """Each one's ledger and slot, ledger by ledger."""
        slots = [own for _, own in self._ledger_slots()]
        owners = np.repeat(np.arange(len(slots)), np.array(list(map(len, slots)), int))
        return owners, np.concatenate([np.zeros(0, np.int64), *slots])

    def _ledger_slots(self) -> list[tuple[np.void, np.ndarray]]:
        slots = [np.fromiter(known.values(), np.int64) for known in self._slots.values()]
        return [(ledger, slots[ledger["scope"]]) for ledger in self._layout.ledgers]

    def _revise(self, ledger: np.void, *rows: np.ndarray) -> None:
        revise(ledger, self._layout.inputs, self._layout.averages, self._pool, self._runs, *rows)

    def _remember(self, events: Events, until: float) -> None:
        """Note the span of these sorted rows, and those of them that may be given again."""
        times = events.times
        self.first_time = min(self.first_time, float(times[0]))
        if times[-1] > self.last_time:
            self.last_time, self._latest = float(times[-1]), set()
        latest = range(times.searchsorted(max(times[-1], until)), len(times))
        self._latest.update(map(events.fingerprint, latest))
        if self._takes_labels:
            may_wait = until - times <= (self.plan.delay or 0.0)
            for row in ((events.labels < 0) & may_wait).nonzero()[0].tolist():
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
        pool, runs = np.empty(_length(self._runs)), self._runs.copy()
        pack(self._layout.ledgers, self._pool, runs, *self._every_run(), self.last_time, pool)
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


def _in_order_of_arrival(codes: np.ndarray, size: int) -> tuple[list[int], np.ndarray]:
    """The codes that occur, and each row's position among them. A code of -1 keeps -1."""
    if len(codes) == 1:
        return codes[codes >= 0].tolist(), np.minimum(codes, 0)
    first = np.full(size + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    distinct = codes[np.sort(first[:-1][first[:-1] < len(codes)])]
    places = np.full(size + 1, -1)
    places[distinct] = np.arange(len(distinct))
    return distinct.tolist(), places[codes]


def _stable_order(slots: np.ndarray) -> np.ndarray:
    """A stable argsort of each row. Sorting the values is several times faster."""
    if (rows := slots.shape[1]) < 100:
        return slots.argsort(axis=1, kind="stable")
    return np.sort((slots + 1) * rows + np.arange(rows), axis=1) % rows


def _length(runs: np.ndarray) -> int:
    return int((runs[..., 1] - runs[..., 0]).sum())
