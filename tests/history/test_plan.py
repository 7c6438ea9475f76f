from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from skewsvm.errors import InputError
from skewsvm.history.events import Entities, Events
from skewsvm.history.plan import MAX_CLASSES, MAX_FOLLOWED, OF_NUMBERS, HistoryColumn, plan_history
from skewsvm.history.state import History
from skewsvm.tables.cells.delays import parse_delay
from tests.history.reference import full_plan, random_events


def planned(events, delay=1.0, is_dated=False, classes=None):
    numbers = ["amount", "level", *map(str, range(events.numbers.shape[1] - 2))]
    classes = classes or {2: "rare"}
    return plan_history(events, ["customer", "terminal"], numbers, classes, delay, is_dated)


@pytest.mark.parametrize(("unit", "is_dated"), [(1e-4, False), (1, False), (1, True), (9e4, True)])
def test_horizons_follow_the_pace_of_the_rows(unit, is_dated):
    events = random_events(0, 2000, 8000)
    plan = planned(replace(events, times=events.times * unit), is_dated=is_dated)
    counts = [c.horizon / unit for c in plan.columns if (c.kind, c.entity) == ("count", 0)]
    # A customer comes every 10 units, for 4,000 units.
    assert 6 < min(counts) < 16 and 100 < max(counts) < 1500
    assert len(set(plan.names)) == len(plan.columns)
    assert plan.long_hole / unit == pytest.approx(40, rel=0.05)


def test_a_plan_reads_neither_labels_nor_the_order_of_rows():
    events = random_events(1, 500, 100)
    other = replace(events, labels=np.zeros(500, int)).take(slice(None, None, -1))
    assert planned(other) == planned(events)
    assert planned(events).uses_labels and not planned(events, delay=None).uses_labels


def test_skewed_amounts_get_ratios_and_flags_get_nothing():
    events = random_events(2, 500, 100)
    plan = planned(replace(events, numbers=np.c_[events.numbers, events.labels > 0]))
    assert {name for name in plan.names if name.endswith(("over last row", "minus last row"))} == {
        f"{entity}: {figure} last row"
        for entity in ("customer", "terminal")
        for figure in ("amount over", "level minus")
    }
    assert not any("0" in plan.sources(j) for j in range(len(plan.columns)))


def test_many_numbers_and_classes_are_capped():
    events = replace(random_events(3, 99, 50), numbers=np.random.default_rng(0).random((99, 200)))
    plan = planned(events, classes={code: f"class {code}" for code in range(9)})
    assert len({(c.entity, c.source) for c in plan.columns if c.kind in OF_NUMBERS}) == MAX_FOLLOWED
    assert plan.class_codes == tuple(range(MAX_CLASSES))


@pytest.mark.parametrize(("rows", "times"), [(0, 1), (1, 1), (30, 1)])
def test_rows_of_one_time_have_no_history(rows, times):
    events = random_events(4, rows, times)
    assert History(planned(events)).advance(events).shape == (rows, 0)


def test_names_and_words():
    columns = [
        ("gap", 0, 0, 1.0),
        ("count", -1, 0, 3600.0),
        ("rate", 1, 0, 10.0),
        ("rate in time", 1, 0, 604800.0),
        ("class gap", 1, 0, 1.0),
        ("streak", 1, 0, 1.0),
        ("mean", 0, 0, 3.0),
        ("difference", 0, 1, 1.0),
        ("ratio", 0, 0, 100.0),
    ]
    columns = tuple(HistoryColumn(*column) for column in columns)
    plan = replace(full_plan(1.0), columns=columns, is_dated=True)
    assert plan.names == (
        "customer: time since last row",
        "whole table: rows in last 1h",
        "terminal: rare rate in last 10 known rows",
        "terminal: rare rate in last 7d",
        "terminal: time since last rare row",
        "terminal: rare streak",
        "customer: mean amount of last 3 rows",
        "customer: level minus last row",
        "customer: amount over mean of last 100 rows",
    )
    values = [90, 12.34, 0.4, 0.25, 864000, 7200, 1234.5, -2.5, 5.2]
    assert [plan.describe(j, value) for j, value in enumerate(values)] == [
        "customer: 1.5m since its last row",
        "whole table: about 12.3 rows in the last 1h or so",
        "terminal: about 40% of its last 10 known rows or so were rare",
        "terminal: about 25% of its known rows in the last 7d or so were rare",
        "terminal: 10d since its last known rare row",
        "terminal: every known row of the last 2h was rare",
        "customer: amount averaged 1,234 in its last 3 rows or so",
        "customer: level is 2.5 below its last value",
        "customer: amount is 5.2 times its recent mean",
    ]
    assert plan.describe(0, np.nan) == "customer: no earlier row"
    assert plan.describe(2, np.nan) == "terminal: no label known yet"


@pytest.mark.parametrize(
    ("share", "words"), [(0, "not rare"), (1 / 1.5, "rare"), (0.5 / 1.5, "50% rare")]
)
def test_the_last_known_row_is_told_as_it_was(share, words):
    plan = replace(full_plan(1.0), columns=(HistoryColumn("rate", 1),))
    rows = "rows were" if "%" in words else "row was"
    assert plan.describe(0, share) == f"terminal: its last known {rows} {words}"


@pytest.mark.parametrize(
    "change",
    [
        {"entity_names": ("customer",)},
        {"number_names": ("amount",), "quanta": (1.0,)},
        {"quanta": (0.0, 1.0)},
        {"class_codes": (2,), "class_names": ("rare",)},
        {"class_codes": (-1, 0)},
        {"delay": None},
        {"delay": np.nan},
    ],
)
def test_a_damaged_plan_is_refused(change):
    with pytest.raises(InputError, match="inconsistent model"):
        replace(full_plan(1.0), **change)


def test_events_need_times_and_columns_of_one_length():
    with pytest.raises(InputError, match="1 row had none"):
        Events(np.array([1, np.nan]), [], np.empty((2, 0)), np.zeros(2, int))
    with pytest.raises(InputError, match="one value a row"):
        Events(np.ones(2), [Entities(np.zeros(1, int), ["a"])], np.empty((2, 0)), np.zeros(2, int))


def test_delays_as_people_write_them():
    written = ["90s", "61m", " 24h", "7 d", "2w", "1.5h", 0, timedelta(days=1)]
    written += [pd.Timedelta(minutes=2), np.timedelta64(3, "D"), np.timedelta64(10**9, "ns")]
    seconds = [90, 3660, 86400, 604800, 1209600, 5400, 0, 86400, 120, 259200, 1]
    assert [parse_delay(delay, is_dated=True) for delay in written] == seconds
    assert [parse_delay(delay, False) for delay in (16, "1", np.float32(0.5))] == [16, 1, 0.5]


@pytest.mark.parametrize(
    ("delay", "is_dated", "message"),
    [
        (7, True, "needs a unit"),
        ("7d", False, "plain numbers"),
        (timedelta(1), False, "plain numbers"),
        ("-1d", True, "0 or more"),
        (np.nan, False, "finite"),
        ("1M", True, r"61m \(minutes\)"),
        (np.timedelta64(1, "M"), True, "not a span of time"),
        (True, False, "a number, such as 3"),
    ],
)
def test_a_bad_delay_is_explained(delay, is_dated, message):
    with pytest.raises(InputError, match=message):
        parse_delay(delay, is_dated)
