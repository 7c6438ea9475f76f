"""Stray quotes, declared levels and dates, rows of dashes, nested columns and far cells."""

import re
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from skewsvm import InputError, SkewSVMWarning, read_table
from skewsvm.errors import TooLarge
from skewsvm.io import splitting
from skewsvm.io.formats import parquet
from skewsvm.io.read import read_file, scan_table
from skewsvm.tables import limits
from skewsvm.tables.options import Origin


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize("block", [40, 2**21])
@pytest.mark.parametrize(
    ("separator", "odd"),
    [
        *((mark, {7: '"call me'}) for mark in "\t,;"),
        *((mark, {7: '"call me', 9: '"so" he said', 20: '"again'}) for mark in "\t,"),
        ("\t", {7: '"call me', 12: 'a screen of 5"'}),
    ],
)
def test_a_quote_that_is_never_closed_swallows_no_row(separator, odd, block, path, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(splitting, "_CHARACTERS_PER_COLUMN", 0)
    texts = [odd.get(i, f"see you at gate {i}") for i in range(30)]
    rows = [f"{'ham' if i % 5 else 'spam'}{separator}{text}\n" for i, text in enumerate(texts)]
    path.write_text(f"kind{separator}message\n" + "".join(rows))
    table = read_file(path)
    assert [t.strip('"') for t in table.frame["message"]] == [t.replace('"', "") for t in texts]
    assert table.lines.tolist() == list(range(2, 32))
    assert any("Line 9 opens a quote" in note for note in table.notes)


@pytest.mark.parametrize("separator", "\t,")
def test_a_quoted_cell_may_still_span_lines(separator, path):
    frame = pl.DataFrame({"n": range(9), "text": ["one,\ntwo, three", "b", "c"] * 3})
    frame.write_csv(path, separator=separator)
    assert read_file(path).frame["text"].equals(frame["text"])


def arff(path, kind, cells):
    rows = "".join(f"{cell},{i / 4},{'ny'[i % 3 == 0]}\n" for i, cell in enumerate(cells))
    declared = f"@attribute d {kind}\n@attribute x real\n@attribute y {{y,n}}\n"
    path.write_text(f"@relation r\n{declared}@data\n{rows}")
    return path


@pytest.mark.parametrize(
    ("pattern", "form"),
    [
        ('"yy-MM-dd"', "%y-%m-%d"),
        ("MM/dd/yyyy % a remark", "%m/%d/%Y"),
        ("'dd/MM/yyyy'", "%d/%m/%Y"),
        ("yyyy-dd-MM", "%Y-%d-%m"),
        ("yyMMdd", "%y%m%d"),
        ("yyyy.D", "%Y.%j"),
        ("\"EEE, d MMMM yyyy 'at' h:mm a\"", "%a, %d %B %Y at %I:%M %p"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "%Y-%m-%dT%H:%M:%S.000+0000"),
    ],
)
def test_dates_follow_their_declared_pattern(pattern, form, path):
    dates = [datetime(2021 + i % 3, 1 + i % 12, 1 + i % 7) for i in range(24)]
    X, _ = read_table(arff(path, f"date {pattern}", [f"'{date:{form}}'" for date in dates]))
    assert pd.to_datetime(X["d"], utc=True).dt.tz_localize(None).tolist() == dates


def test_a_date_that_does_not_fit_its_pattern_is_named(path):
    table = read_file(arff(path, "date yy-MM-dd", ["21-01-02", "?", "21-13-01"]))
    assert table.frame["d"].to_list() == ["2021-01-02T00:00:00", None, "21-13-01"]
    assert "'yy-MM-dd', such as '21-13-01'" in table.notes[-1]


def test_declared_levels_are_an_enum_to_which_other_spellings_are_added(path):
    cells = ["bb", "Bb", "BB", "?", "RED", "1.0", "new", "bB"]
    column = read_file(arff(path, "{BB,Bb,bb,red,1,unused}", cells)).frame["d"]
    assert column.dtype == pl.Enum(["BB", "Bb", "bb", "red", "1", "unused", "new", "bB"])
    assert column.to_list() == ["bb", "Bb", "BB", None, "red", "1", "new", "bB"]


@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize(
    "units", ["-,-,-", "--,-,", "\u2013,\u2014,\u2212", "[-],(-),-", "mm,-,-", "mm,kg,"]
)
def test_a_row_of_dashes_under_the_header_is_units(units, rows, path):
    path.write_text(f"a,b,town\n{units}\n" + "".join(f"{i}.5,{i},Bern\n" for i in range(rows)))
    (table,) = scan_table(path, origin=Origin(("a", "b", "town", "y"), named=True))
    assert table.frame["b"].to_list() == list(map(str, range(rows)))
    assert any("Line 2 is neither" in note for note in table.notes)


def test_nested_columns_are_passed_on_and_read_table_leaves_them_out(path):
    nested = {"s": [{"p": i, "q": "a"} for i in range(20)], "l": [[i, 1] for i in range(20)]}
    frame = pl.DataFrame({**nested, "x": [i % 7 / 2 for i in range(20)], "y": [0, 0, 0, 1] * 5})
    frame.write_parquet(path)
    assert read_file(path).frame.equals(frame) and next(scan_table(path)).frame.equals(frame)
    with pytest.warns(SkewSVMWarning, match="left out: 's', 'l'"):
        assert read_table(path)[0].columns.tolist() == ["x"]


@pytest.mark.parametrize("listed", [False, True])
def test_text_in_parquet_is_measured_and_batched_by_its_bytes(listed, path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 10**5)
    frame = pl.DataFrame({"t": ["a"] * 500 + ["b" * 5000] * 500, "y": range(1000)})
    frame.with_columns(pl.concat_list("t") if listed else "t").write_parquet(path)
    with pytest.raises(TooLarge, match="bytes of text"):
        read_file(path)
    batches = [table.frame for table in scan_table(path)]
    assert pl.concat(batches)["y"].equals(frame["y"])
    assert max(batch.estimated_size() for batch in batches) < 3 * 10**5


def workbook(path, far=None, styled=False, text="a"):
    with xlsxwriter.Workbook(path) as book:
        sheet, other = book.add_worksheet("data"), book.add_worksheet("other")
        for i, row in enumerate([["x", "y"], *([i / 2, text] for i in range(50))]):
            sheet.write_row(i, 0, row)
        other.write("T1048576", "a sheet that is never read")
        other.write("A1", 1)
        if far:
            sheet.write(far, *((None, book.add_format({"bold": True})) if styled else (" ",)))
    return path


@pytest.mark.parametrize("states_extent", [True, False])
def test_a_far_cell_is_refused_before_the_sheet_is_loaded(states_extent, path, monkeypatch):
    with zipfile.ZipFile(workbook(path, "T1048576")) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part if states_extent else re.sub(rb"<dimension.*?>", b"", part))
    monkeypatch.delattr("fastexcel.ExcelReader.load_sheet")
    with pytest.raises(InputError, match=r"'data' .* row 1,048,576 and column 20, .* 103 cells"):
        read_file(path)


def test_a_far_style_and_another_sheets_far_cell_do_no_harm(path):
    assert read_file(workbook(path, "XFD1048576", styled=True)).frame.shape == (50, 2)


def test_a_workbooks_repeated_text_counts_each_time(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 10**6)
    assert read_file(workbook(path, text="a" * 10_000)).frame.height == 50
    with pytest.raises(TooLarge, match="bytes unpacked"):
        read_file(workbook(path, text="a" * 30_000))
