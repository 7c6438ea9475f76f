"""The graph reads a category's cells as `tables/cells/spelling.py` does, or stops."""

import random
import unicodedata

import pytest

from skewsvm.export.levels import level_codes
from skewsvm.tables.cells.spelling import (
    MISSING,
    PADDING,
    KnownLevels,
    cell_text,
    spelling_key,
    value_key,
)
from tests.export.running import as_function

SPELLED = [
    *("New York", "Willard - Hay", "O'Brien", "a.b*c", "Na", "x,00", "'quoted'", "TX", "T"),
    *("True", "0", "07301", "-5", "1.5", "12.0", "1.23E+11", "1e-07", "00123456789012345678901"),
    *("2024-03-01", "2024-03-01 14:30:00", "Zürich", "İstanbul", "Straße", "Hà Nội", "Москва"),
    *("ΟΔΟΣ", "µg/m²", "Acme™", "more…", "東京１丁目", "ｶﾞｽ", "서울", "a\u200bb"),
]
OTHERS = [
    *(
        "unseen",
        "Éire",
        "日本",
        "None",
        "none",
        "1",
        "1.0",
        "+1",
        "false",
        "FALSE",
        "7301",
        "7301,0",
    ),
    *("-5.00", "-05", "012", "1.50", "1.5e+00", "123000000000", "1.0e-07", "9.9e+999", "000", "'"),
    *("2024-03-01T00:00:00", "2024-03-01T14:30:00.000", "2024-03-01T14:30:01", "''", "nA", "ab"),
    *("-999", "-999.0", "unknown", "Unknown", "123456789012345678901", "+-5", "' '", *MISSING),
]
RESPELLINGS = [
    str.upper,
    str.lower,
    lambda text: unicodedata.normalize("NFD", text) if text != "서울" else text,
    lambda text: f"'{text}'",
    lambda text: text.replace(" ", "\xa0\t"),
    lambda text: text[:1] + "  " + text[1:],
    *(lambda text, c=c: c + text + c * 2 for c in PADDING),
]


def reader(levels, markers=()):
    return as_function(lambda c: level_codes({"c": c}, {"c": levels}, markers)["c"], str, int)


def expected_code(cell, levels, markers):
    text = cell_text(cell)
    is_marker = text in markers or ("-999" in markers and spelling_key(text) == "-999")
    key = KnownLevels(levels).key("" if is_marker else text)
    return levels.index(key) if key in levels else len(levels)


@pytest.mark.parametrize(
    ("levels", "markers"),
    [
        ([*map(value_key, SPELLED), None], ()),
        ([*map(value_key, SPELLED), "none"], ("-999", "unknown")),
        ([*map(value_key, SPELLED), value_key("NA", declared=True), "none", None], ()),
        ([*(spelling_key(cell_text(text)) for text in SPELLED), "7301", "false"], ()),
    ],
    ids=["with gaps", "with markers", "with a declared level", "as in release 0.1.0"],
)
def test_every_spelling_gets_the_level_that_skewsvm_gives(levels, markers):
    rng, cells = random.Random(0), [*SPELLED, *OTHERS]
    cells += [respell(text) for text in cells for respell in RESPELLINGS]
    cells += [rng.choice(RESPELLINGS[:3])(rng.choice(cells)) for _ in range(500)]
    cells = [cell for cell in cells if not any("\u1100" <= c <= "\u11ff" for c in cell)]
    found = dict(zip(cells, reader(levels, markers)(cells).tolist(), strict=True))
    expected = {cell: expected_code(cell, levels, markers) for cell in cells}
    assert {
        cell: (found[cell], code) for cell, code in expected.items() if found[cell] != code
    } == {}
    assert len(set(found.values())) == len(levels) + 1


@pytest.mark.parametrize("cell", ["\ufb01le", "\u2460", unicodedata.normalize("NFD", "서울")])
def test_a_character_that_it_cannot_replace_stops_the_run_and_the_remedy_works(cell):
    read = reader(["file", "1", "서울"])
    with pytest.raises(Exception, match=r"Column 'c' holds a rare character.*NFKC"):
        read(["file", cell])
    assert read([unicodedata.normalize("NFKC", cell)])[0] < 3


def test_a_rare_character_that_no_level_could_hold_is_only_unseen():
    assert reader(["yes", "no"])(["\ufb01le", "YES", "🙂"]).tolist() == [2, 0, 2]
