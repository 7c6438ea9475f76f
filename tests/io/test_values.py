"""One value in two spellings is one value."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewsvm.tables.cells.numbers import guess_numbers, parse_numbers, read_number, read_plain_cells
from skewsvm.tables.cells.spelling import value_key
from skewsvm.tables.cells.text import value_keys
from skewsvm.tables.labels import Target, find_target
from skewsvm.tables.table import Table
from skewsvm.tables.totals import without_totals

SAME = [
    [True, np.True_, "TRUE", "true", 1, 1.0, "1.00", "+1", "1.000000000000000000e+00"],
    [False, "False", 0, "000"],
    ["07301", 7301, 7301.0, " '7301' "],
    [None, np.nan, pd.NA, pd.NaT, "", " NA "],
    [date(2024, 1, 5), datetime(2024, 1, 5), "2024-01-05T00:00:00.000000"],
    ["New York", "NEWYORK", "new\xa0york"],
    [np.float32(0.1), 0.1, "0.1"],
    ["1.10"],
    ["1.1"],
]


def test_spellings_share_a_key_and_values_do_not():
    keys = [{value_key(value) for value in group} for group in SAME]
    assert all(len(group) == 1 for group in keys)
    assert len(set.union(*keys)) == len(SAME)


@given(st.one_of(*(st.lists(s, min_size=1) for s in (st.floats(), st.booleans(), st.dates()))))
def test_a_typed_column_has_the_keys_of_its_cells(values):
    assert value_keys(pl.Series(values)).to_list() == [value_key(value) for value in values]


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["r", "e", "E", "+.3f"]))
def test_the_quick_cast_of_a_column_agrees_with_the_rule_for_a_cell(number, form):
    text = repr(number) if form == "r" else format(number, form)
    whole = parse_numbers(pl.Series([text]))[0].to_numpy()
    np.testing.assert_equal(whole[0], read_number(text)[0])


@given(
    st.lists(st.from_regex(r"[-+]?[01]{0,4}[.,]?[05]{0,4}(e-?1|,5)?", fullmatch=True), min_size=9)
)
def test_the_quick_readings_of_a_column_agree_with_the_rule_for_a_cell(texts):
    for text, both in zip(texts, read_plain_cells(pl.Series(texts)).T, strict=True):
        if not np.isnan(both).all():
            np.testing.assert_equal(tuple(both), read_number(text))


@given(st.timedeltas(timedelta(-999), timedelta(999)))
def test_a_duration_is_its_seconds_however_it_is_written(span):
    stamp, typed = pd.Timedelta(span), pl.Series([span])
    written = [str(span), str(stamp), stamp.isoformat(), typed.dt.to_string()[0]]
    for column in (typed, *(pl.Series([text]) for text in written)):
        assert guess_numbers(column)[0][0] == pytest.approx(span.total_seconds(), abs=1e-6)


@pytest.mark.parametrize("reading", [">1000", ">= 1,000.0", "≥1000", "1000+"])
def test_a_reading_past_a_limit_counts_as_the_limit(reading):
    cells = pl.Series("dose", [*map(str, range(30)), "<0.5", *[reading] * 9])
    numbers, strays, notes = guess_numbers(cells)
    assert (numbers[-10], numbers[-1], strays.sum()) == (0.5, 1000, 0)
    assert "'dose' has 10 readings past a limit" in notes[0]
    assert parse_numbers(cells[-1:])[0][0] == 1000


@pytest.mark.parametrize("levels", [["<=50", ">50"], ["<1", "1", "2", ">2"], ["True", "False"]])
def test_bands_and_truths_are_left_to_be_categories(levels):
    assert guess_numbers(pl.Series(levels * 20))[1].sum() == 40


def test_labels_keep_their_spelling_and_match_another():
    target = find_target(pl.Series(["False", "False", "True"]), 1, typed=False)[0]
    assert (target.classes, target.positive) == (("False", "True"), "True")
    assert target.encode(pl.Series([1.0, 0.0])).tolist() == ["True", "False"]
    older = Target("y", ("1", "01", "02"))
    assert older.encode(pl.Series(["01", "1", "2"])).tolist() == ["01", "1", "02"]


def table(*last_rows):
    rng = np.random.default_rng(0)
    a, b = rng.normal(50, 9, 80).round(2), rng.normal(0, 1, 80).round(2)
    rows = [(f"C{i}", a[i], b[i]) for i in range(80)]
    rows += [(caption, summary(a), summary(b)) for caption, summary in last_rows]
    frame = pl.DataFrame(rows, ["id", "a", "b"], orient="row").cast(pl.String)
    return Table("t.csv", frame, np.arange(len(rows)) + 2)


@pytest.mark.parametrize(
    "last_rows",
    [
        [("Total", np.sum)],
        [(None, np.sum)],
        [("Grand total:", lambda column: round(column.sum(), 1))],
        [("Summe", np.sum), ("Average", np.mean)],
    ],
)
def test_totals_below_a_table_are_left_out(last_rows):
    kept, notes = without_totals(table(*last_rows))
    assert kept.frame.height == 80
    assert "line 82" in notes[0]


@pytest.mark.parametrize("last_rows", [[], [("Total", np.max)], [("C80", np.mean)]])
def test_a_case_is_not_taken_for_totals(last_rows):
    assert without_totals(table(*last_rows))[1] == []


def test_a_title_among_words_raises_no_doubt_about_its_comma():
    assert guess_numbers(pl.Series(["20,000", "301, 302", "Alien", "Brazil"]))[1].sum() == 3
