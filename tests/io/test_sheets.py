"""A workbook is read as a spreadsheet shows it."""

from datetime import datetime, time, timedelta

import pytest
import xlsxwriter

from skewsvm.io.read import read_file
from skewsvm.tables.cells.numbers import guess_numbers
from skewsvm.tables.options import ReadOptions

ROWS = [["group", "x", "y"], *(["", i * 1.5, i % 2] for i in range(6))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def fill(sheet, rows=ROWS, top=0, left=0):
    for i, row in enumerate(rows):
        sheet.write_row(top + i, left, row)
    return sheet


def test_a_hidden_sheet_is_read_only_when_asked_for(path):
    with xlsxwriter.Workbook(path) as book:
        codes = fill(book.add_worksheet("codes"), [["code", "meaning"], [1, "a"], [2, "b"]])
        fill(book.add_worksheet("data")).activate()
        codes.hide()
    assert read_file(path).frame.columns == ROWS[0]
    assert read_file(path, ReadOptions(sheet=1)).frame.columns == ["code", "meaning"]


def test_durations_and_times_of_day_are_seconds_but_dates_stay_dates(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = fill(book.add_worksheet(), [["wait", "at", "day"]])
        forms = [book.add_format({"num_format": f}) for f in ("[h]:mm", "hh:mm:ss", "yyyy-mm-dd")]
        for i, hours in enumerate([1, 27.5, 2000]):
            day = datetime(2024, 1, 5) if i else datetime(1900, 1, 2)
            for j, value in enumerate((timedelta(hours=hours) / timedelta(1), time(i, 30), day)):
                sheet.write(i + 1, j, value, forms[j])
    frame = read_file(path).frame
    assert guess_numbers(frame["wait"])[0].to_list() == [3600, 99_000, 7_200_000]
    assert guess_numbers(frame["at"])[0].to_list() == [1800, 5400, 9000]
    assert frame["day"][1].startswith("2024-01-05")


@pytest.mark.parametrize("left", [0, 27])
def test_a_merged_cell_stands_in_each_of_its_rows_and_a_merged_title_is_skipped(left, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = fill(book.add_worksheet(), top=2, left=left)
        sheet.merge_range(1, left, 1, left + 2, "Sales")
        sheet.merge_range(3, left, 6, left, "A")
        sheet.merge_range(7, left, 8, left, "B")
    assert read_file(path).frame["group"].to_list() == [*"AAAABB"]


@pytest.mark.parametrize("stored", ["", 0, "true result"])
def test_a_formula_without_a_result_is_missing_and_named(stored, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = fill(book.add_worksheet())
        for i in range(1, 7):
            sheet.write_formula(i, 0, f"=B{i + 1}*2", None, i - 1 if stored else stored)
    table = read_file(path)
    assert table.frame["group"].null_count() == (0 if stored else 6)
    assert any("6 formulas" in note and "cell A2" in note for note in table.notes) == (not stored)
