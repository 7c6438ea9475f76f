"""Random event tables, and their history columns worked out from the definitions, row by row."""

import math

import numpy as np
from hypothesis import strategies as st

from skewsvm.history.events import Entities, Events
from skewsvm.history.plan import WHOLE_TABLE, HistoryColumn, HistoryPlan

KEYS = ["ann", "bo", "", "é", "never used"]
QUANTUM = 2.0**-20


def full_plan(delay):
    """Every kind of column, for two entity columns and the whole table."""
    kinds = [("gap", 0, 1), ("count", 0, 2), ("mean", 0, 3), ("mean", 1, 1)]
    kinds += [("difference", 0, 1), ("difference", 1, 10), ("ratio", 0, 3)]
    if delay is not None:
        kinds += [("rate", 0, 1), ("rate", 0, 3), ("rate", 1, 10), ("rate in time", 0, 4)]
        kinds += [("class gap", 0, 1), ("streak", 0, 1), ("streak", 1, 1)]
    columns = tuple(
        HistoryColumn(kind, entity, source, float(horizon))
        for entity in (1, WHOLE_TABLE, 0)
        for kind, source, horizon in kinds
    )
    names = ("customer", "terminal"), ("amount", "level")
    return HistoryPlan(columns, *names, (QUANTUM,) * 2, (2, 0), ("rare", "odd"), delay, False, 9.0)


def random_events(seed, rows, times, keys=KEYS):
    """With ties, missing entities, missing numbers and unknown labels."""
    rng = np.random.default_rng(seed)
    numbers = np.c_[rng.lognormal(1, 1, rows), rng.normal(0, 5, rows)]
    numbers[rng.random(rows) < 0.2, 0] = np.nan
    entities = [Entities(rng.integers(-1, len(keys) - 1, rows), keys) for _ in range(2)]
    labels = rng.choice([-1, 0, 1, 2, 2], rows)
    return Events(rng.integers(times, size=rows) / 2 - 3, entities, numbers, labels)


tables = st.builds(random_events, st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 30))
plans = st.sampled_from([None, 0.0, 0.5, 2.0, 5.0]).map(full_plan)


def slow_columns(plan, events):
    return np.array(
        [
            [_value(plan, column, events, row) for column in plan.columns]
            for row in range(len(events))
        ]
    )


def _value(plan, column, events, row):
    times, kind, now = events.times, column.kind, events.times[row]
    seen = times < now
    if column.entity != WHOLE_TABLE:
        codes = events.entities[column.entity].codes
        if codes[row] < 0:
            return math.nan
        seen &= codes == codes[row]
    if kind == "gap":
        return _since(now, times[seen])
    if kind == "count":
        return np.exp((times[seen] - now) / column.horizon).sum()
    if kind in ("mean", "difference", "ratio"):
        numbers = np.round(events.numbers[:, column.source] / QUANTUM) * QUANTUM
        seen &= ~np.isnan(numbers)
        if not seen.any():
            return math.nan
        mean = np.average(numbers[seen], weights=_by_rows(times[seen], column.horizon))
        return {"mean": mean, "difference": numbers[row] - mean, "ratio": numbers[row] / mean}[kind]
    seen &= (events.labels >= 0) & (times + plan.delay <= now)
    times, is_rare = times[seen], events.labels[seen] == plan.class_codes[column.source]
    if kind == "class gap":
        return _since(now, times[is_rare])
    if kind == "streak":
        return now - times[times > times[~is_rare].max(initial=-math.inf)].min(initial=now)
    if kind == "rate in time":
        weights = np.exp((times + plan.delay - now) / column.horizon)
    elif seen.any():
        weights = _by_rows(times, column.horizon)
    else:
        return math.nan
    return weights[is_rare].sum() / (weights.sum() + 0.5)


def _since(now, times):
    return now - times.max() if len(times) else math.nan


def _by_rows(times, horizon):
    """The latest row weighs 1, and each before it less; rows of one time get their mean weight."""
    latest_first = np.sort(times)[::-1]
    weights = (1 - 1 / horizon) ** np.arange(len(times))
    return np.array([weights[latest_first == time].mean() for time in times])
