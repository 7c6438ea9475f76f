"""Dates in a graph, against Python's own calendar."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from skewsvm.export import dates
from skewsvm.tables.factors import DATE_PARTS
from tests.export.running import as_function

RNG = np.random.default_rng(0)
EDGES = [(2000, 2, 29), (1900, 3, 1), (1969, 12, 31, 23, 59, 59), (1970, 1, 1), (2370, 1, 1)]
MOMENTS = [datetime(*edge, tzinfo=UTC) for edge in EDGES] + [
    datetime(1500, 1, 1, tzinfo=UTC) + timedelta(seconds=int(s))
    for s in RNG.integers(0, 3e10, 1000)
]


def reader(date_format="%Y-%m-%d"):
    return as_function(lambda c: dates.read_dates("day", c, date_format, ["never"]), str, float)


@pytest.fixture(scope="module")
def read():
    return reader()


def test_iso_text_gives_its_seconds(read):
    zones = (timezone(timedelta(minutes=15 * int(q))) for q in RNG.integers(-48, 56, len(MOMENTS)))
    texts = [m.astimezone(zone).isoformat() for m, zone in zip(MOMENTS, zones, strict=True)]
    assert read(texts).tolist() == [moment.timestamp() for moment in MOMENTS]


@pytest.mark.parametrize(
    "clock", ["", "T14:30", " 14:30:07", "T14:30:07.999Z", "T00:30+02", "T23:30:07.5-0330"]
)
def test_each_way_to_write_the_time(read, clock):
    moment = datetime.fromisoformat("2024-02-29" + clock)
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
    assert read([f"2024-02-29{clock}", f" 2024-02-29{clock} "]).tolist() == [seconds] * 2


def test_gaps_are_missing(read):
    assert np.isnan(read(["", " ", "NaT", "nan", "None", "never"])).all()


@pytest.mark.parametrize(
    "text", ["31/03/2024", "2023-02-29", "2024-13-01", "2024-03-00", "2024-03", "2024-03-01T25:00"]
)
def test_other_text_stops_the_run_and_names_the_column(read, text):
    with pytest.raises(Exception, match="Column 'day' holds text that is not a date"):
        read(["2024-03-31", text])


def test_a_column_of_months_takes_months():
    assert reader("%Y-%m")(["1970-02", "1970-02-02"]).tolist() == [31 * 86_400, 32 * 86_400]


@pytest.mark.parametrize("part", DATE_PARTS)
def test_each_part_of_a_date(part):
    expected = [
        {"hour": m.hour, "weekday": m.weekday(), "day": m.day - 1, "month": m.month - 1}[part]
        for m in MOMENTS
    ]
    find = as_function(dates.PARTS[part], float, int)
    assert find([moment.timestamp() for moment in MOMENTS]).tolist() == expected
