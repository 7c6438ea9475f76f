"""Files as people save them give the same features and labels as a clean one."""

import csv
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from skewsvm.errors import InputError, on_command_line
from skewsvm.io import splitting as row_splitting
from skewsvm.io.read import read_file, scan_table
from skewsvm.tables.cells.text import value_keys
from skewsvm.tables.dataset import make_dataset
from skewsvm.tables.options import ReadOptions

NAMES = ["size", "count", "town", "class"]
ROWS = [
    [i * 0.37 - 2.25, (i * 811) % 3000, ["Köln", "Bern", "Nîmes"][i % 3], "no" if i % 5 else "yes"]
    for i in range(30)
]
ROWS[4][0] = None


def text(separator=",", cell=str, missing="", header=NAMES, rows=ROWS):
    body = [[missing if value is None else cell(value) for value in row] for row in rows]
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + body)


def german(value):
    return value if isinstance(value, str) else f"{value:,}".translate(str.maketrans(",.", ".,"))


def after_line(number, extra):
    lines = text().splitlines(keepends=True)
    return "".join([*lines[:number], extra, *lines[number:]])


DECLARED = (
    "@relation r\n@attribute size real [0, 1]\n@ATTRIBUTE 'count' integer\n"
    "@attribute town {Köln, Bern, Nîmes}\n@attribute class{yes,no}\n"
)
SPELLINGS = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "aligned": text(" ", lambda value: f"{value!s:>24}", "?"),
    "aligned and quoted": text("  ", lambda v: f'"{v}"' if isinstance(v, str) else str(v), "NA"),
    "decimal commas": text(";", german),
    "quoted decimal commas": text(",", lambda value: f'"{german(value)}"'),
    "thousands": text(",", lambda v: v if isinstance(v, str) else f'"{v:,}"'),
    "currency": text(";", lambda v: v if isinstance(v, str) else f"{german(v)} €"),
    "brackets": text(cell=lambda v: f"({-v})" if isinstance(v, float) and v < 0 else str(v)),
    "typographic minus": text().replace("-", "\u2212"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": text().encode("cp1252"),
    "crlf": text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "gzip": gzip.compress(text().encode("utf-16")),
    "no last newline": text().rstrip(),
    "title": "Sales, by town\n\n" + text(),
    "padded title": "Sales,,,\nRows,30,,\n,,,\n" + text(),
    "title and no header": "Sales\n" + text(header=None),
    "remarks": "# made by a script\n# on Monday\n" + text(),
    "code fence": f"```csv\n{text()}```\n",
    "separator line": "sep=;\n" + text(";"),
    "units": after_line(1, "mm,mm,,\n"),
    "empty rows": after_line(5, "\n   \n,,,\n") + ",,,\n\n",
    "totals": text() + f"Total,{sum(row[1] for row in ROWS)},,no\n",
    "repeated header": after_line(9, ",".join(NAMES) + "\n"),
    "names like patterns": text(header=["^a.*$", "*", "^$", "class"]),
    "a name like the start of Parquet": text(header=["PAR1", "PAR2", "town", "class"]),
    "repeated names": text(header=["a", "a", "", "class"]),
    "no header": text(header=None),
    "numbered header": text(header=["0", "1", "2", "3"]),
    "a year among the names": text(header=["size", "2024", "town", "class"]),
    "row names as R writes them": text(rows=[[f"r{i}", *row] for i, row in enumerate(ROWS)]),
    "spaces": text(" , "),
    "space before quotes": text(", ", lambda value: f'"{value}"'),
    "single quotes": text(cell=lambda v: f"'{v}'" if isinstance(v, str) else str(v)),
    "trailing separator": text().replace("\n", ",\n"),
    "padding with NUL": text().replace("Bern", "Bern\0"),
    **{f"missing as {mark}": text(missing=mark) for mark in ("?", "NA", "<null>", "#N/A", "-")},
    "keel": DECLARED + "@outputs class\n@data\n" + text(", ", missing="<null>", header=None),
    "arff": f"% note\n{DECLARED}@data\n% it's here\n" + text(cell=repr, missing="?", header=None),
    "arff with remarks after rows": f"{DECLARED}@data\n"
    + text(cell=repr, missing="?", header=None).replace("\n", " % it's 5%, or so\n"),
    "arff with remarks that touch": f"{DECLARED}@data\n"
    + text(missing="?", header=None).replace("\n", "%a, b\n"),
    **{
        f"arff separated by {gap!r}": f"{DECLARED}@data\n" + text(gap, cell, "?", header=None)
        for gap, cell in ((" ", str), ("  ", repr), ("\t", str))
    },
    "sparse arff": f"{DECLARED}@data\n"
    + "".join(
        "{"
        + ", ".join(f"{j} {v or '?'}" for j, v in enumerate(row) if v not in (0, "Köln", "yes"))
        + "}\n"
        for row in ROWS
    ),
}


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "data [1].txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def assert_is_the_sample(table):
    dataset = make_dataset(table)
    assert [list(row) for row in dataset.features.rows()] == [row[:3] for row in ROWS]
    assert dataset.labels.tolist() == [row[3] for row in ROWS]
    assert dataset.positive_label == "yes"


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_clean_result(name, write):
    assert_is_the_sample(read_file(write(SPELLINGS[name])))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SPELLINGS["gzip"])))
    assert_is_the_sample(read_file("-"))


def test_parquet_without_the_index_that_pandas_adds(tmp_path):
    frame = pl.DataFrame(ROWS, NAMES, orient="row").with_columns(__index_level_0__=pl.lit(7))
    frame.write_parquet(tmp_path / "data[1]")
    assert_is_the_sample(read_file(tmp_path / "data[1]"))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 0, row)
    return path


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path = workbook(tmp_path / "a.xlsx", cover=[["Read me"]], data=[["Sales"], [], NAMES, *ROWS])
    table = read_file(path)
    assert table.frame["size"].cast(float).to_list() == pytest.approx([row[0] for row in ROWS])
    assert table.frame.columns == NAMES
    assert table.place(0) == "row 5"
    with pytest.raises(InputError, match="'cover', 'data'"):
        read_file(path, ReadOptions(sheet="other"))


@pytest.mark.parametrize("kind", ["xls", "xlsb", "ods"])
def test_the_other_kinds_of_workbook(kind):
    """The files hold NAMES and ROWS, as xlwt, pyxlsbwriter and odfpy write them."""
    assert_is_the_sample(read_file(Path(__file__).parent / "workbooks" / f"sample.{kind}"))


def test_workbook_numbers_keep_their_digits_beside_numbers_stored_as_text(tmp_path):
    rows = [[1.234, "1.234", "2,5", "a"], [1.5e-12, "7", "3", "b"], [0.0, "8", "4", "a"]]
    dataset = make_dataset(read_file(workbook(tmp_path / "a.xlsx", data=[NAMES, *rows])))
    assert dataset.features.rows()[:2] == [(1.234, 1234, 2.5), (1.5e-12, 7, 3)]


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_equals_the_matrix_that_was_dumped(zero_based, tmp_path):
    X = np.random.default_rng(0).integers(0, 3, (40, 5)) / 4
    X[3] = 0
    y = np.where(np.arange(40) < 5, 1, -1)
    dump_svmlight_file(X, y, str(tmp_path / "x"), zero_based=zero_based, comment="made here")
    dataset = make_dataset(read_file(tmp_path / "x"))
    assert np.array_equal(dataset.features.toarray(), X)
    assert np.array_equal(dataset.labels, y)


@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_a_name_may_also_be_a_label(header, write):
    for first, cells in (("", "1.5,y\n2.5,n\n"), ("w," if header else "", "a,b,y\nc,d,n\n")):
        table = read_file(write(first + header + cells * 10))
        assert (table.named, table.frame.height) == (bool(header), 20)


def test_a_percent_sign_inside_an_arff_value_starts_no_remark(write):
    table = read_file(write(DECLARED + "@data\n1,5%,'50 % off',no % checked\n"))
    assert table.frame.row(0) == ("1", "5%", "50 % off", "no")


def test_clock_times_are_not_libsvm_pairs(write):
    table = read_file(write("7 12:30 0.5 a\n8 13:45 0.7 b\n"))
    assert table.matrix is None
    assert table.frame.width == 4


def test_an_accent_far_down_the_file_decides_the_encoding(write):
    table = read_file(write(("a,b\n" + "1,x\n" * 40_000 + "2,é\n").encode("cp1252")))
    assert table.frame["b"][-1] == "é"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b,c\n", "no rows"),
        (after_line(3, "1,2\n"), "Line 4 .* has 2 cells"),
        (after_line(3, "1,2,Bern, CH,no\n"), "Line 4 .* has 5 cells.*double quotes"),
        ("claim id  size  class\n" + "7  1.5  no\n" * 5, "two words in quotes"),
        (after_line(3, '1,2,"Bern, CH,no\n'), "Line 4 opens a quote that is not closed"),
        (after_line(1, "mm,kg,name,label\n"), "could each be the header.*--header-line"),
        (text(header=["2023", "2024", "town", "class"]), "may be a header.*--header-line 1"),
        ("a,b,c\n" + "1,5,2,5,no\n" * 5, "decimal comma"),
        ('a,b\n"1,234",x\n"2,345",y\n', "'1,234'.*--decimal"),
        (gzip.compress(text().encode())[:-20], "incomplete gzip"),
        (b"PAR1" + bytes(50), "damaged Parquet"),
        ("1,2 1:0.5 2:1\n0 1:0.2\n0 2:3\n", "Line 1 .* '1,2'. Multi-label"),
        ("1,2 1:0.5\n0, 3 1:0.2\n0,1 2:3\n", "Multi-label"),
        (b"PK\x03\x04" + bytes(50), "not a workbook"),
        (np.random.default_rng(0).bytes(4000), "formats that can be read"),
        ('[{"a": 1}]', "is JSON"),
        ("@relation r\n@attribute a real\n", "no @data"),
        (DECLARED + "@data\n1,2,Bern,no,{2}\n", "weights"),
        (DECLARED + "@data\n{9 1}\n", "Line 7 .* positions below 4"),
        ("1 1:1 2:1\n0 1:2\n1 3:1 2:1\n", "Line 3 .* rising indices"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_or_ambiguous_file_gets_its_cause(content, message, write):
    with on_command_line(), pytest.raises(InputError, match=message):
        make_dataset(read_file(write(content)))


def test_flags_settle_what_was_ambiguous(write):
    two_headers = write(after_line(1, "mm,kg,name,label\n"))
    assert_is_the_sample(read_file(two_headers, ReadOptions(header_line=1)))
    assert_is_the_sample(read_file(write(text(missing="-999")), ReadOptions(missing=("-999",))))
    path = write('a,b\n"1,234",да\n"2,345",нет\n'.encode("cp1251"))
    for decimal, first in ((",", 1.234), (".", 1234)):
        dataset = make_dataset(read_file(path, ReadOptions(decimal=decimal, encoding="cp1251")))
        assert (dataset.features["a"][0], dataset.labels[0]) == (first, "да")


@pytest.mark.parametrize(
    ("marker", "content"),
    [
        ("-999", text(missing="-999.0")),
        ("-999.0", text(missing="-999")),
        ("-99.9", text(missing="-99.900")),
        ("-999", text(";", german, missing="-999,00")),
        ("-99.9", text(";", german, missing="-99,9")),
    ],
    ids=range(5),
)
def test_a_marker_that_is_a_number_matches_with_any_decimals(marker, content, write):
    assert_is_the_sample(read_file(write(content), ReadOptions(missing=(marker,))))


@pytest.mark.parametrize(
    "option", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "hex"}, {"header_line": -1}]
)
def test_a_bad_option_is_named(option):
    (name,) = option
    with on_command_line(), pytest.raises(InputError, match="--" + name.replace("_", "-")):
        ReadOptions(**option)
    with pytest.raises(InputError, match=f"^{name}="):
        ReadOptions(**option)


def test_batches_join_up_with_true_line_numbers(write, monkeypatch):
    monkeypatch.setattr(row_splitting, "BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(row_splitting, "_CHARACTERS_PER_COLUMN", 0)
    path = write("n,note\n" + "".join(f'{i},"a\nb,{i}"\n\n' for i in range(100)))
    batches = list(scan_table(path))
    assert len(batches) > 5
    assert [note for b in batches for note in b.frame["note"]] == [f"a\nb,{i}" for i in range(100)]
    assert read_file(path).lines.tolist() == list(range(2, 302, 3))


WORDS = st.text('abzéß ,;"\n|', max_size=6).map(lambda middle: f"w{middle}x")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rows=st.lists(
        st.tuples(st.floats(-1e30, 1e30), st.integers(-(10**9), 10**9), WORDS),
        min_size=4,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_whatever_the_csv_module_writes_is_read_back(
    rows, separator, encoding, quoting, tmp_path_factory
):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([NAMES[:3], *rows])
    assert read_file(path).frame.rows() == [tuple(map(str, row)) for row in rows]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(sorted(SPELLINGS)),
    cut=st.integers(0, 400),
    length=st.integers(0, 2000),
    junk=st.one_of(
        st.binary(max_size=6), st.text("\"',;:{}\n\\\0 1@#", max_size=6).map(str.encode)
    ),
)
def test_a_mangled_file_is_read_or_refused_plainly(name, cut, length, junk, tmp_path_factory):
    content = SPELLINGS[name]
    content = content.encode() if isinstance(content, str) else content
    path = tmp_path_factory.getbasetemp() / "mangled"
    path.write_bytes(content[:cut] + junk + content[cut + length :])
    try:
        dataset = make_dataset(read_file(path))
    except InputError as error:
        assert "mangled" in str(error) or "'" in str(error)
    else:
        assert len(dataset.labels) == dataset.features.shape[0]


@pytest.mark.parametrize("word", ["None", "none", "unknown", "n.d.", ">1000"])
@pytest.mark.parametrize("rest", [["Bern", "no"], ["", ""]])
def test_a_first_row_without_numbers_is_still_a_row(word, rest, write):
    table = read_file(write(text(rows=[[word, word, *rest], *ROWS])))
    assert table.frame.height == len(ROWS) + 1


def test_sparse_arff_levels_may_hold_commas_and_quotes(write):
    table = read_file(
        write(
            "@relation r\n@attribute a numeric\n@attribute b {'x, 1','it\\'s'} % why\n@data\n"
            "{0 1}\n{0 2,1 'it\\'s'}% remark\n{1 'x, 1'}\n3,'x, 1'\n"
        )
    )
    assert table.frame.rows() == [("1", "x, 1"), ("2", "it's"), ("0", "x, 1"), ("3", "x, 1")]


def test_keel_leaves_spaces_and_percent_signs_unquoted(write):
    declared = "@relation r\n@attribute a {New York, Bern}\n@attribute b {5%, 9%}\n@data\n"
    table = read_file(write(declared + "New York, 5%\nBern, 9%\n"))
    assert table.frame.rows() == [("New York", "5%"), ("Bern", "9%")]


def test_only_a_question_mark_is_missing_among_declared_levels(write):
    declared = "@relation r\n@attribute a real\n@attribute b {NA,EU,na}\n@attribute c {null,alt}\n"
    table = read_file(write(f"{declared}@data\n" + "1,NA,null\n2,na,alt\nNA,?,alt\n4,EU,alt\n" * 3))
    assert table.frame["a"].null_count() == 3
    dataset = make_dataset(table)
    keys = value_keys(dataset.features["b"])
    assert (keys.null_count(), keys.drop_nulls().n_unique()) == (3, 3)
    assert (dataset.class_counts, dataset.positive_label) == ({"alt": 9, "null": 3}, "null")


def test_keel_inputs_set_the_other_columns_aside(write):
    rows = text(missing="?", header=None)
    table = read_file(write(f"{DECLARED}@inputs size, town\n@outputs class\n@data\n{rows}"))
    assert make_dataset(table).features.columns == ["size", "town"]
