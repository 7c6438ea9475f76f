"""The times of later rows, read as a model's training times were."""

from dataclasses import replace

import numpy as np

from skewsvm.errors import InputError, option
from skewsvm.evaluation.periods import Clock
from skewsvm.predictor import Predictor
from skewsvm.tables.cells.dates import parse_times
from skewsvm.tables.cells.text import match_names
from skewsvm.tables.date_parts import parts_of, with_joined_time
from skewsvm.tables.table import Table


def time_columns(model: Predictor, table: Table) -> list[str]:
    """Those that the table has of the columns that the model's time is made from."""
    if model.time is None:
        return []
    parts = parts_of(model.time.name, model.schema.origin.names)
    return list(match_names([*parts.values(), model.time.name], table.frame.columns).values())


def clock_of(model: Predictor, table: Table) -> Clock:
    if model.time is None:
        raise InputError(f"{option('per').rstrip('=')} needs a model fitted with {option('time')}.")
    table, name, parts = with_joined_time(table, model.time.name)
    name = table.find_column(name, "The model's time column")
    form = table.options.date_format or model.time.date_format or None
    times = parse_times(replace(table, options=replace(table.options, date_format=form)), name)
    return Clock(times, bool(model.time.date_format), not parts or "year" in parts)


def is_since(model: Predictor, table: Table) -> np.ndarray:
    """Whether each row is late enough to be wanted."""
    if model.since is None:
        return np.ones(len(table.lines), bool)
    return clock_of(model, table).times >= model.since
