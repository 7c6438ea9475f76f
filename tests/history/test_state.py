import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skewsvm.errors import InputError
from skewsvm.history import state
from skewsvm.history.events import Entities, Events
from skewsvm.history.state import History
from skewsvm.persistence.container import read_container, write_container
from skewsvm.persistence.document import Decoder, Encoder
from tests.history.reference import full_plan, plans, random_events, slow_columns, tables

seeded = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def columns(plan, events):
    return History(plan).columns(events)


def in_order(events, rng=None):
    ties = np.zeros(len(events)) if rng is None else rng.random(len(events))
    return events.take(np.lexsort([ties, events.times]))


def halves(events, cut):
    return events.take(slice(cut)), events.take(slice(cut, None))


def observed(plan, events):
    history = History(plan)
    history.observe(events)
    return history


def stored(history):
    encoder = Encoder()
    return encoder.encode(history, "history"), {k: v.tobytes() for k, v in encoder.arrays.items()}


@seeded
@given(plans, tables)
def test_values_are_those_of_the_definitions(plan, events):
    assert_allclose(columns(plan, events), slow_columns(plan, events), rtol=1e-9, atol=1e-12)


@seeded
@given(plans, tables, seeds)
def test_later_rows_and_labels_not_yet_known_change_nothing(plan, events, rng):
    row = rng.integers(len(events))
    now, other = events.times[row], random_events(rng.integers(99), len(events), 30)
    unseen = (events.times >= now) & (np.arange(len(events)) != row)
    unknown = (events.times >= now) | (plan.delay is None or events.times + plan.delay > now)
    changed = Events(
        np.where(unseen, now + rng.integers(3, size=len(events)), events.times),
        [
            Entities(np.where(unseen, new.codes, old.codes), old.keys)
            for old, new in zip(events.entities, other.entities, strict=True)
        ],
        np.where(unseen[:, None], other.numbers, events.numbers),
        np.where(unknown, other.labels, events.labels),
    )
    assert_array_equal(columns(plan, changed)[row], columns(plan, events)[row])


@seeded
@given(plans, tables, seeds)
def test_the_order_of_rows_and_of_keys_changes_no_bit(plan, events, rng):
    order = rng.permutation(len(events))
    recoded = [
        Entities(np.where(codes < 0, -1, len(keys) - 1 - codes), keys[::-1])
        for codes, keys in events.entities
    ]
    shuffled = replace(events, entities=recoded).take(order)
    assert_array_equal(columns(plan, shuffled), columns(plan, events)[order])


@seeded
@given(plans, tables, seeds)
def test_rows_one_by_one_and_batches_cut_anywhere_give_the_same_bits(plan, events, rng):
    events = in_order(events, rng)
    expected, singly, batched = columns(plan, events), History(plan), History(plan)
    for row in range(len(events)):
        assert_array_equal(singly.columns(events.take([row]))[0], expected[row])
        singly.observe(events.take([row]))
    for rows in np.split(np.arange(len(events)), np.sort(rng.integers(len(events), size=4))):
        rows = rng.permutation(rows)
        assert_array_equal(batched.columns(events.take(rows)), expected[rows])
        assert_array_equal(batched.advance(events.take(rows)), expected[rows])
    assert (singly.first_time, singly.last_time) == (events.times[0], events.times[-1])


@seeded
@given(plans, tables, seeds)
def test_fewer_columns_have_the_same_values(plan, events, rng):
    mask = rng.random(len(plan.columns)) < rng.choice([0, 0.1, 0.5])
    past, future = halves(in_order(events), len(events) // 2)
    history = copy.deepcopy(observed(plan.keep(mask), past))
    assert_array_equal(history.columns(future), observed(plan, past).columns(future)[:, mask])


@seeded
@given(plans, tables, seeds)
def test_a_label_given_in_time_counts_as_if_it_came_with_its_row(plan, events, rng):
    past, future = halves(in_order(events), len(events) // 2 + 1)
    age = past.times[-1] - past.times
    late = ((age == 0) | (age < (plan.delay or 0))) & (rng.random(len(past)) < 0.7)
    history = observed(plan, replace(past, labels=np.where(late, -1, past.labels)))
    for rows in np.array_split(rng.permutation(np.flatnonzero(late)), 2):
        history.add_labels(past.take(rows))
        history = copy.deepcopy(history)
    assert_array_equal(history.columns(future), observed(plan, past).columns(future))


def test_long_tables_and_long_queues_give_the_same_bits(monkeypatch):
    plan, events = full_plan(60.0), in_order(random_events(0, 3000, 900, list("abcdefghij")))
    expected = columns(plan, events)
    monkeypatch.setattr(state, "_BATCH", 7)
    assert_array_equal(History(plan).advance(events), expected)
    past, future = halves(events, 1000)
    history = observed(plan, past)
    assert_array_equal(history.columns(future), expected[1000:])
    # Alone, a row has only the past to see.
    for row in (1100, 1200, 1390, 2999):
        alone = columns(plan, events.take([*range(1000), row]))[-1:]
        assert_array_equal(history.columns(events.take([row])), alone)


def test_scoring_changes_nothing_from_any_thread():
    past, future = halves(in_order(random_events(1, 400, 60)), 200)
    history = observed(full_plan(5.0), past.take(past.entities[0].codes != 1))
    before, expected = stored(history), history.columns(future)
    with ThreadPoolExecutor(4) as pool:
        for matrix in pool.map(history.columns, [future] * 20):
            assert_array_equal(matrix, expected)
    assert stored(history) == before


def test_the_state_does_not_grow_with_the_rows():
    history, events, sizes = History(full_plan(2.0)), random_events(2, 300, 100), []
    for step in range(40):
        history.observe(replace(events, times=events.times + 50 * step))
        sizes.append((len(pickle.dumps(history)), history._pool.size))
    assert (np.max(sizes[20:], axis=0) <= 1.1 * np.max(sizes[:5], axis=0)).all()


def test_absurd_numbers_spoil_no_value():
    events = random_events(3, 200, 10)
    events.numbers[::7], events.numbers[1::7], events.numbers[2::7] = 1e308, -np.inf, -1e308
    matrix = columns(full_plan(1.0), events)
    assert not np.isinf(matrix).any()
    assert_array_equal(columns(full_plan(1.0), events.take(slice(None, None, -1)))[::-1], matrix)


def rows(*cells):
    """Each cell is a time, a customer's code and a label."""
    times, codes, labels = np.array(cells).T
    entities = [Entities(codes, ["ann", "bo", "cy"])] * 2
    return Events(times.astype(float), entities, np.ones((len(cells), 2)), labels)


@pytest.mark.parametrize(
    ("call", "cells", "message"),
    [
        ("observe", [(11, 2, 0), (9, 0, 0)], "reached 10, and cannot go back for 1 row from 9 on"),
        ("advance", [(9, 0, 0)], "cannot go back"),
        ("columns", [(9, 0, 0)], "cannot go back"),
        ("observe", [(11, 2, 0), (10, 0, -1)], "already holds 1 row of these, at 10"),
        ("columns", [(11, 2, 0), (10, 0, 2)], "already holds"),
        ("add_labels", [(9, 1, 2), (5, 0, 2)], "row at 5 comes too late"),
        ("add_labels", [(9, 1, 2), (9, 1, 2)], "row at 9 is not waiting"),
        ("add_labels", [(10, 0, 2)], "not waiting"),
        ("add_labels", [(9, 2, 2)], "not waiting"),
    ],
)
def test_a_refused_call_changes_nothing(call, cells, message):
    history = copy.deepcopy(observed(full_plan(5.0), rows((5, 0, -1), (9, 1, -1), (10, 0, 2))))
    before = stored(history)
    with pytest.raises(InputError, match=message):
        getattr(history, call)(rows(*cells))
    assert stored(history) == before


def test_twins_count_twice_where_they_cannot_be_repeats():
    plan, twin, later = full_plan(0.0), rows((1, 0, 2)), rows((2, 0, 0))
    expected = observed(plan, rows((1, 0, 2), (1, 0, 2))).columns(later)
    assert expected[0, plan.names.index("customer: rows in last 2 time units")] == 2 * np.exp(-0.5)
    streamed, hashed = History(plan), History(plan)
    for row_hash in (7, 8):
        streamed.advance(twin)
        hashed.observe(replace(twin, others=[np.array([row_hash])]))
    assert_array_equal(streamed.columns(later), expected)
    assert_array_equal(hashed.columns(later), expected)
    assert_array_equal(streamed.columns(twin), columns(plan, twin))


def test_a_long_hole_is_one_after_some_row():
    history = observed(full_plan(None), rows((1, 0, 0)))
    assert [history.is_long_hole(time) for time in (10, 10.5)] == [False, True]
    assert not History(history.plan).is_long_hole(100)


@pytest.mark.parametrize("cut", [0, 150])
def test_a_model_file_and_a_pickle_go_on_with_the_same_bits(tmp_path, cut):
    plan, events = full_plan(5.0), in_order(random_events(4, 300, 60))
    past, future = halves(events, cut)
    history, encoder = observed(plan, past), Encoder()
    write_container(tmp_path / "h.skew", {"model": encoder.encode(history, "")}, encoder.arrays)
    document, arrays = read_container(tmp_path / "h.skew")
    loaded = Decoder(arrays, None).decode(document["model"])
    for again in (loaded, pickle.loads(pickle.dumps(history))):
        assert (again.plan, stored(again)) == (plan, stored(history))
        assert_array_equal(again.advance(future), columns(plan, events)[cut:])


@pytest.mark.parametrize("field", ["sizes", "figures", "heads"])
@pytest.mark.parametrize(
    "damage",
    [lambda a: a[1:], lambda a: a[..., :1], lambda a: a * np.nan, lambda a: a.astype("f4")],
)
def test_a_damaged_ledger_is_refused(field, damage):
    plan = full_plan(5.0)
    saved = observed(plan, random_events(5, 100, 30)).get_params()["saved"]
    last = replace(saved.ledgers[-1], **{field: damage(getattr(saved.ledgers[-1], field))})
    with pytest.raises(InputError, match="inconsistent model"):
        History(plan, replace(saved, ledgers=(*saved.ledgers[:-1], last)))
