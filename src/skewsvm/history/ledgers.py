"""The compiled loops over the running figures of entities, and how those lie in memory.

An entity column has up to two *ledgers*: one of rows, which count at once, and one of labels, which
count after the delay. In each, an entity has a run of *entries*, one for each of its times:

    time, (total, count) of each input at that time | time before, (sum, weight) of each average

The *figures*, right of the bar, are those of all earlier entries. So a row's values are in the
first entry that it may not see, and reading them is a search, however many labels wait. Entries
before that one are dropped. All runs lie in one `pool`, and `runs[slot, ledger's side]` holds the
start of one, its end, and the end of its room.
"""

import math
from typing import NamedTuple

import numpy as np

from skewsvm.core.compiler import compiled, inlined
from skewsvm.history.plan import (
    KINDS,
    OF_LABELS,
    OF_NUMBERS,
    PRIOR_ROWS,
    HistoryColumn,
    HistoryPlan,
)

ROWS, LABELS = 0, 1
_GAP, _COUNT, _RATE, _RATE_IN_TIME, _CLASS_GAP, _STREAK, _MEAN, _DIFFERENCE, _RATIO = range(9)
#: Numbers are clipped at this many quanta, 4,096 times the size of the large training values.
_LARGEST = 2.0**40

# `scope` counts the entity columns in use. Each pair of `first_` and `end_` bounds table rows.
_LEDGER = np.dtype(
    [(name, "i8") for name in ("scope", "side", "head", "width")]
    + [
        (f"{bound}_{of}", "i8")
        for of in ("input", "average", "output")
        for bound in ("first", "end")
    ]
    + [("delay", "f8")]
)
# `source` is a number's position, a class's code, or -1 for the 1 that counts a row.
_INPUT = np.dtype([("source", "i8"), ("quantum", "f8")])
_AVERAGE = np.dtype([("input", "i8"), ("rule", "i8"), ("horizon", "f8")])
_OUTPUT = np.dtype([("position", "i8"), ("kind", "i8"), ("average", "i8")])


class Layout(NamedTuple):
    """A plan as the tables that the loops read."""

    ledgers: np.ndarray
    inputs: np.ndarray
    averages: np.ndarray
    outputs: np.ndarray


def scopes_of(plan: HistoryPlan) -> list[int]:
    """The entity columns that the plan uses; the whole table counts as one."""
    return sorted({column.entity for column in plan.columns})


def lay_out(plan: HistoryPlan) -> Layout:
    ledgers: list[tuple] = []
    inputs: list[tuple] = []
    averages: list[tuple] = []
    outputs: list[tuple] = []
    for scope, entity in enumerate(scopes_of(plan)):
        for side in (ROWS, LABELS):
            columns = {
                position: column
                for position, column in enumerate(plan.columns)
                if column.entity == entity and (column.kind in OF_LABELS) == side
            }
            if not columns:
                continue
            needs = {
                position: (_input(plan, column), _rule(column), column.horizon)
                for position, column in columns.items()
                if column.kind != "gap"
            }
            kept = sorted(set(needs.values()))
            read = sorted({source for source, *_ in kept})
            bounds = [len(inputs), len(averages), len(outputs)]
            inputs += read
            averages += [(read.index(source), *rest) for source, *rest in kept]
            outputs += [
                (j, KINDS.index(column.kind), kept.index(needs[j]) if j in needs else 0)
                for j, column in columns.items()
            ]
            ends = [len(inputs), len(averages), len(outputs)]
            head = 1 + 2 * len(read)
            width = head + 1 + 2 * len(kept)
            delay = plan.delay if side == LABELS else 0.0
            ledgers.append((scope, side, head, width, *np.c_[bounds, ends].ravel(), delay))
    tables = (ledgers, _LEDGER), (inputs, _INPUT), (averages, _AVERAGE), (outputs, _OUTPUT)
    return Layout(*(np.array(rows, dtype) for rows, dtype in tables))


def _rule(column: HistoryColumn) -> int:
    """The kind of column whose rule updates the figures that this one reads."""
    if column.kind in ("class gap", "streak"):
        return KINDS.index(column.kind)
    return _COUNT if column.fades_in_time else _MEAN


def _input(plan: HistoryPlan, column: HistoryColumn) -> tuple[int, float]:
    if column.kind in OF_LABELS:
        return plan.class_codes[column.source], 1.0
    return (column.source, plan.quanta[column.source]) if column.kind in OF_NUMBERS else (-1, 1.0)


@compiled
def walk(
    ledgers: np.ndarray,
    inputs: np.ndarray,
    averages: np.ndarray,
    outputs: np.ndarray,
    pool: np.ndarray,
    runs: np.ndarray,
    used: int,
    times: np.ndarray,
    numbers: np.ndarray,
    labels: np.ndarray,
    slots: np.ndarray,
    orders: np.ndarray,
    fresh: np.ndarray,
    out: np.ndarray,
    places: np.ndarray,
    keep: bool,
) -> int:
    """Write the columns of rows in time order to `out`. Returns how much of the pool is used.

    `places` are their rows there, or -1 for one that is not wanted.
    `slots[scope]` are the rows' entities, and `orders[scope]` sorts them stably. A slot past the
    end of `runs` has no past. New entries are made in `fresh`, and join the pool only with `keep`.
    """
    for ledger in ledgers:
        scope, side, head, width = ledger.scope, ledger.side, ledger.head, ledger.width
        i = 0
        while i < len(times):
            slot = slots[scope, orders[scope, i]]
            if slot < 0:
                i += 1
                continue
            # The entity's entries are pool[start:end] and then fresh[first:size].
            start = end = first = size = 0
            if slot < len(runs) and runs[slot, side, 1] > runs[slot, side, 0]:
                start, end, size = runs[slot, side, 0], runs[slot, side, 1] - width, width
                _copy(pool, end, fresh, first, width)
            while i < len(times) and slots[scope, orders[scope, i]] == slot:
                row = orders[scope, i]
                now = times[row]
                if size == 0 or fresh[size - width] < now:
                    for k in range(width):
                        fresh[size + k] = 0.0
                    fresh[size], fresh[size + head] = now, -math.inf
                    if size:
                        _carry(ledger, averages, fresh, size - width)
                    size += width
                _add(ledger, inputs, fresh, size - width, numbers, labels, row)
                start = _first_unseen(ledger, pool, start, end, now)
                if start == end:
                    first = _first_unseen(ledger, fresh, first, size, now)
                entries, at = (pool, start) if start < end else (fresh, first)
                if places[row] >= 0:
                    own, to = numbers[row], out[places[row]]
                    _read(ledger, inputs, averages, outputs, entries, at + head, now, own, to)
                i += 1
            if keep:
                room, added = runs[slot, side, 2], size - first
                if start == end:
                    start = end = runs[slot, side, 0]
                if end + added > room:
                    _copy(pool, start, pool, used, end - start)
                    start, end = used, used + end - start
                    room = used = end + added + (end + added - start) // (2 * width) * width
                _copy(fresh, first, pool, end, added)
                runs[slot, side, 0], runs[slot, side, 1] = start, end + added
                runs[slot, side, 2] = room
    return used


@compiled
def pack(
    ledgers: np.ndarray,
    pool: np.ndarray,
    runs: np.ndarray,
    owners: np.ndarray,
    slots: np.ndarray,
    now: float,
    packed: np.ndarray,
) -> int:
    """Move what rows from `now` on can need of these runs to `packed`, one after another.

    A run is given by its ledger's position and its slot. `packed` may be the pool, if the runs are
    in the order in which they lie there.
    """
    used = 0
    for k, slot in enumerate(slots):
        ledger = ledgers[owners[k]]
        run = runs[slot, ledger["side"]]
        start = _first_unseen(ledger, pool, run[0], run[1] - ledger["width"], now)
        size = run[1] - start
        _copy(pool, start, packed, used, size)
        run[0], run[1], run[2] = used, used + size, used + size
        used += size
    return used


@compiled
def revise(
    ledger: np.void,
    inputs: np.ndarray,
    averages: np.ndarray,
    pool: np.ndarray,
    runs: np.ndarray,
    times: np.ndarray,
    labels: np.ndarray,
    slots: np.ndarray,
    changed: np.ndarray,
) -> None:
    """Add labels to the entries of their rows, then work out the figures of the `changed` runs."""
    side, width = ledger["side"], ledger["width"]
    for row, slot in enumerate(slots):
        if 0 <= slot < len(runs) and runs[slot, side, 1] > runs[slot, side, 0]:
            at = runs[slot, side, 0]
            last = runs[slot, side, 1] - width
            while at < last:
                middle = at + (last - at) // (2 * width) * width
                at, last = (middle + width, last) if pool[middle] < times[row] else (at, middle)
            _add_label(ledger, inputs, pool, at, labels[row])
    for slot in changed:
        for at in range(runs[slot, side, 0], runs[slot, side, 1] - width, width):
            _carry(ledger, averages, pool, at)


@inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, to: int, size: int) -> None:
    for k in range(size):  # Unsigned, since an index that may be negative is not vectorised.
        target[np.uint64(to + k)] = source[np.uint64(start + k)]


@inlined
def _first_unseen(ledger: np.void, entries: np.ndarray, start: int, end: int, now: float) -> int:
    """The first entry that a row at `now` may not see, or `end`. It is mostly near `start`."""
    width = step = ledger["width"]
    while start < end:
        probe = min(start + step, end) - width
        if entries[probe] < now and now - entries[probe] >= ledger["delay"]:
            start, step = probe + width, 2 * step
        else:
            end, step = probe, width
    return start


@inlined
def _add(
    ledger: np.void,
    inputs: np.ndarray,
    entries: np.ndarray,
    at: int,
    numbers: np.ndarray,
    labels: np.ndarray,
    row: int,
) -> None:
    if ledger["side"] == LABELS:
        _add_label(ledger, inputs, entries, at, labels[row])
        return
    for j in range(ledger["first_input"], ledger["end_input"]):
        at += 2
        value = 1.0 if inputs[j].source < 0 else _rounded(numbers[row], inputs[j])
        if not math.isnan(value):
            entries[at - 1] += value
            entries[at] += 1.0


@inlined
def _add_label(
    ledger: np.void, inputs: np.ndarray, entries: np.ndarray, at: int, label: int
) -> None:
    for j in range(ledger["first_input"], ledger["end_input"]):
        at += 2
        entries[at - 1] += label == inputs[j].source
        entries[at] += label >= 0


@inlined
def _rounded(numbers: np.ndarray, of: np.void) -> float:
    value = numbers[of["source"]]
    if not math.isfinite(value):
        return math.nan
    return np.rint(min(max(value / of["quantum"], -_LARGEST), _LARGEST)) * of["quantum"]


@inlined
def _carry(ledger: np.void, averages: np.ndarray, entries: np.ndarray, at: int) -> None:
    """Give the next entry its figures: those of the entry `at`, with that entry's rows."""
    old, width = at + ledger["head"], ledger["width"]
    elapsed = entries[at] - entries[old]
    entries[old + width] = entries[at]
    for j in range(ledger["first_average"], ledger["end_average"]):
        old += 2
        horizon, totals = averages[j].horizon, at + 1 + 2 * averages[j].input
        total, count = entries[totals], entries[totals + 1]
        rule = averages[j].rule
        if rule in (_CLASS_GAP, _STREAK):
            # A stopwatch: the time that it shows, and whether it runs.
            shown, runs = entries[old - 1], entries[old] > 0.0
            shown = shown + elapsed if runs and (rule == _STREAK or total == 0.0) else 0.0
            runs = (runs or total > 0.0) and (rule == _CLASS_GAP or total == count)
            entries[old - 1 + width], entries[old + width] = shown, runs
            continue
        if rule == _COUNT:
            kept = math.exp(-elapsed / horizon)
        else:
            kept = 1.0 - 1.0 / horizon
            if count != 1.0:
                kept **= count
                share = horizon * (1.0 - kept) / max(count, 1.0)
                total, count = share * total, share * count
        entries[old - 1 + width] = kept * entries[old - 1] + total
        entries[old + width] = kept * entries[old] + count


@inlined
def _read(
    ledger: np.void,
    inputs: np.ndarray,
    averages: np.ndarray,
    outputs: np.ndarray,
    entries: np.ndarray,
    figures: int,
    now: float,
    numbers: np.ndarray,
    out: np.ndarray,
) -> None:
    gap = now - entries[figures]
    for j in range(ledger["first_output"], ledger["end_output"]):
        kind, position = outputs[j].kind, outputs[j].position
        if kind == _GAP:
            out[position] = gap if gap < math.inf else math.nan
            continue
        average = averages[ledger["first_average"] + outputs[j].average]
        at = figures + 1 + 2 * outputs[j].average
        total, weight = entries[at], entries[at + 1]
        fade = (
            math.exp((ledger["delay"] - gap) / average.horizon) if average.rule == _COUNT else 1.0
        )
        if kind == _COUNT:
            value = fade * weight
        elif kind == _RATE_IN_TIME:
            value = fade * total / (fade * weight + PRIOR_ROWS)
        elif weight == 0.0:
            value = 0.0 if kind == _STREAK else math.nan
        elif kind in (_CLASS_GAP, _STREAK):
            value = total + gap
        elif kind == _RATE:
            value = total / (weight + PRIOR_ROWS)
        else:
            value = total / weight
            if kind != _MEAN:
                own = _rounded(numbers, inputs[ledger["first_input"] + average.input])
                if kind == _DIFFERENCE:
                    value = own - value
                else:
                    value = own / value if value > 0.0 else math.nan
        out[position] = value
