"""A folder or a glob is read as the one file that holds the same rows."""

import gzip
import json
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from skewsvm import read_table
from skewsvm.cli import main
from skewsvm.errors import InputError, TooLarge
from skewsvm.io import read, stacking
from skewsvm.io.read import read_file, scan_table
from skewsvm.tables import limits
from skewsvm.tables.dataset import make_dataset
from skewsvm.tables.options import ReadOptions

ROWS = pl.DataFrame(
    {
        "month": [f"2024-{1 + i // 40:02}" for i in range(120)],
        "size": [i * 37 % 101 / 8 + 9 * (i % 6 == 0) for i in range(120)],
        "shop": ["north", "south", "east", "west", "web"] * 24,
        "state": ["fault" if i % 6 == 0 else "ok" for i in range(120)],
    }
)
FIT = ["--method", "dec", "--param", "C=1", "--param", "gamma=0.5", "--inner-folds", "2"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        path = Path("data", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame) and name.endswith(".parquet"):
            content.write_parquet(path)
            continue
        content = content.write_csv() if isinstance(content, pl.DataFrame) else content
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def write_months(ending="parquet"):
    months = ROWS.partition_by("month", as_dict=True, include_key=False)
    write({f"month={month}/part-0.{ending}": rows for (month,), rows in months.items()})
    ROWS.write_csv("one.csv")


def column(source, name="x"):
    return read_file(source).frame[name].to_list()


@pytest.mark.parametrize("ending", ["parquet", "csv", "csv.gz"])
@pytest.mark.parametrize("source", ["data", "data/", "data/*/part-*", "data/**/*0.*", "data/m*"])
def test_partitions_give_the_table_that_they_were_cut_from(source, ending):
    write_months(ending)
    (X, y), (expected_X, expected_y) = read_table(source), read_table("one.csv")
    pd.testing.assert_frame_equal(X, expected_X)
    pd.testing.assert_series_equal(y, expected_y)


@pytest.mark.parametrize("writer", ["polars", "pandas"])
def test_partitions_as_libraries_write_them(writer):
    frame = pl.DataFrame({"x": [1, 2, 3], "key": ["a/b c", "d=é", None], "y": [0, 1, 0]})
    if writer == "polars":
        frame.write_parquet("data", partition_by="key")
    else:
        pytest.importorskip("pyarrow")
        frame.to_pandas().to_parquet("data", partition_cols=["key"])
    found = read_file("data").frame
    assert found.columns[-1] == "y"
    assert_frame_equal(found.sort("x"), frame, check_column_order=False)


def test_one_partition_keeps_its_column_but_a_single_file_gets_none():
    write_months()
    assert set(column("data/month=2024-02", "month")) == {"2024-02"}
    assert "month" not in read_file("data/month=2024-02/part-0.parquet").frame


def test_files_come_in_natural_order_and_markers_are_passed_over():
    write({f"day={d}/Part-{p}.csv": f"x,y\n{d}{p},a\n" for d in (10, 9) for p in (10, 2)})
    junk = ["_SUCCESS", "_metadata", ".a.crc", "b.crc", "_temporary/0/c.csv", "~$d.csv"]
    write(dict.fromkeys(junk, b"\0\1"))
    assert column("data") == column("data/*") == ["92", "910", "102", "1010"]


def test_links_repeat_no_rows():
    write({"a.csv": "x,y\n1,a\n"})
    Path("data/loop").symlink_to(".")
    Path("data/latest.csv").symlink_to("a.csv")
    assert column("data") == ["1"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_name_that_exists_is_no_glob(ending):
    names = ["a1", "a[1]", "a*", "b[1]/c", "b1/c"]
    write({f"{n}.{ending}": pl.DataFrame({"x": [n], "y": [1]}) for n in names})
    assert column(f"data/a[1].{ending}") == ["a[1]"]
    assert column(f"data/a*.{ending}") == ["a*"]
    assert column("data/b[1]") == column("data/b[1]/*") == ["b[1]/c"]
    assert sorted(column("data")) == sorted(names)


def test_columns_may_differ_in_order_spelling_and_type():
    first = {"x": [1], "when": [date(2024, 1, 2)], "note": [float("nan")], "kind": ["p"], "y": [0]}
    second = {"y": [1], "Kind": pl.Series(["q"], dtype=pl.Categorical), "note": ["late"]}
    second |= {"when": [datetime(2024, 1, 3, 4)], "x": [2.5]}
    third = {name: [None] for name in first} | {"y": [True]}
    write({f"{j}.parquet": pl.DataFrame(f) for j, f in enumerate([first, second, third])})
    expected = [
        (1.0, datetime(2024, 1, 2), None, "p", 0),
        (2.5, datetime(2024, 1, 3, 4), "late", "q", 1),
        (None, None, None, None, 1),
    ]
    assert read_file("data").frame.rows() == expected
    assert [row for batch in scan_table("data") for row in batch.frame.rows()] == expected


CSV, PARQUET = "x,y\n1,a\n2,b\n", pl.DataFrame({"x": [1], "y": ["a"]})


@pytest.mark.parametrize("reader", [read_file, lambda source: list(scan_table(source))])
@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.csv": CSV, "b.csv": "z,y\n1,a\n"},
            "data/b.csv differ .*a.csv: it lacks 'x' and has 'z'",
        ),
        ({"a.csv": CSV, "b.csv": "x,y,z\n1,a,2\n"}, "data/b.csv differ .*: it has 'z'"),
        ({"k=1/a.csv": CSV, "z.csv": CSV}, "data/z.csv differ .*: it lacks 'k'"),
        ({"a.csv": CSV, "b.csv": "1,2,a\n"}, "data/b.csv has 3 columns and no header"),
        ({"a.csv": "1,a\n2,b\n", "b.csv": CSV}, "data/b.csv seems to have a header"),
        ({"a.csv": CSV, "b.csv": "", "c.csv": CSV}, "data/b.csv has no rows"),
        ({"a.csv": CSV, "b.csv": CSV + "3,a,4\n5,b\n6,a\n"}, "Line 4 of data/b.csv"),
        ({"a.csv": CSV, "b.csv": gzip.compress(CSV.encode())[:-9]}, "data/b.csv is a damaged"),
        ({"a.parquet": PARQUET, "b.parquet": b"PAR1\x15\0"}, "data/b.parquet is a damaged"),
        ({"a.parquet": PARQUET, "b.csv": CSV}, "data/b.csv is not in the format of data/a.parquet"),
        (
            {"a.parquet": PARQUET, "b.parquet": PARQUET.cast(pl.String)},
            "'x' holds text in data/b.parquet, but numbers in data/a.parquet",
        ),
        ({"a.csv": "x;y\n1,5;a\n", "b.csv": "x;y\n1.5;a\n"}, "a.csv has decimal commas and data/b"),
        ({"_SUCCESS": ""}, "The folder data holds no data"),
        ({"a.parquet": PARQUET, "_delta_log/0.json": "{}"}, "data is a Delta table"),
    ],
)
def test_a_file_that_does_not_fit_is_named(files, message, reader):
    write(files)
    with pytest.raises(InputError, match=message):
        reader("data")


def test_a_name_that_matches_nothing():
    write({"a.csv": CSV})
    with pytest.raises(InputError, match=r"No file matches data/\*.parquet"):
        read_file("data/*.parquet")
    with pytest.raises(InputError, match="There is no file"):
        read_file("")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_one_file_settles_the_decimal_mark_for_all(order):
    write({f"{order[0]}.csv": "x;y\n1.250;a\n2,500;b\n", f"{order[1]}.csv": "x;y\n1,5;a\n3;a\n"})
    assert sorted(read_table("data")[0]["x"]) == [1.5, 2.5, 3, 1250]


def test_one_file_settles_the_header_for_all():
    write({"a.csv": "x,y\n?,y\n", "b.csv": CSV + "3,y\n", "c.csv": "x,y\n", "d.csv": "4,a\n"})
    assert not read_file("data/a.csv").named
    table = read_file("data")
    assert table.frame["x"].to_list() == [None, "1", "2", "3", "4"]
    assert "Files without a header were taken to have the columns of data/a.csv." in table.notes


def test_notes_name_a_row_by_its_file_and_its_line_there():
    rows = "x,z,y\n1,5,a\n2,7,b\n4,1,a\n"
    write({"a.csv": rows + "7,13,Total\n", "b.csv": f"Export\n{rows}3,2,\n10,15,Total\n"})
    dataset = make_dataset(read_file("data"))
    notes = " ".join(dataset.notes)
    assert dataset.class_counts == {"a": 4, "b": 2}
    assert "without a label, the first on line 6 of data/b.csv." in notes
    assert "Line 1 of data/b.csv is neither" in notes
    assert "end before line 5 of data/a.csv" in notes and "left out of 1 more file" in notes


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_limits_bind_the_whole_folder_before_it_is_read(ending, monkeypatch):
    write_months(ending)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    assert sum(batch.frame.height for batch in scan_table("data")) == 120
    monkeypatch.setattr(read, "_scan_file", None)
    with pytest.raises(TooLarge, match="data is past the limit of 100 rows"):
        read_file("data")


def test_a_partition_column_that_the_files_hold_too_is_not_the_default_target(tmp_path):
    frame = pl.DataFrame({"x": range(8), "state": ["ok", "bad"] * 4, "month": [1] * 4 + [2] * 4})
    frame.write_parquet(tmp_path / "stored", partition_by="month")
    assert read_file(tmp_path / "stored").default_target == "state"


def test_a_scan_holds_few_files_at_once(monkeypatch):
    write_months()
    write({"month=2023-12/a.parquet": ROWS.drop("month").clear()})
    monkeypatch.setattr(stacking, "_BATCH_BYTES", 100)
    assert [batch.frame.height for batch in scan_table("data", ReadOptions())] == [40, 40, 40]


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        return capsys.readouterr()

    return run


def test_commands_treat_a_folder_as_they_do_one_file(run):
    write_months()
    assert "The target is 'state'" in run("fit", "data", "--out", "many.skew", *FIT).out
    run("fit", "one.csv", "--out", "one.skew", *FIT)
    for command, *flags in (["predict", "--id", "month"], ["evaluate", "--json"], ["check"]):
        whole = run(command, "many.skew", "one.csv", *flags).out.replace("one.csv", "data")
        assert run(command, "many.skew", "data", *flags).out == whole
    assert run("predict", "many.skew", "data").out == run("predict", "one.skew", "data").out
    assert "3 files: data/month=2024-01/part-0.parquet to" in run("inspect", "data").out

    odd = pl.DataFrame({"size": [1.0, 9e9], "shop": ["web", "web"], "state": [None, "ok"]})
    write({"month=2024-03/part-1.parquet": odd})
    told = run("evaluate", "many.skew", "data")
    assert "9e+09 on row 2 of data/month=2024-03/part-1.parquet" in " ".join(told.err.split())
    assert "first on row 1 of data/month=2024-03/part-1.parquet" in told.out + told.err

    write({"month=2024-02/part-1.parquet": b"PAR1\x15\0"})
    before = set(Path().rglob("*"))
    told = run("predict", "many.skew", "data", "--out", "scores.csv", status=2)
    assert "month=2024-02/part-1.parquet is a damaged" in told.err
    assert set(Path().rglob("*")) == before


def test_no_command_writes_what_it_would_next_read(run):
    write_months("csv")
    run("fit", "data", "--out", "data/_m.skew", *FIT)
    for arguments in (
        ["fit", "data", "--out", "data/m.skew"],
        ["compare", "data", "--out", "data/results"],
        ["compare", "**/*.csv"],
        ["compare", "one.csv", "--validation", "data", "--out", "data/results"],
        ["predict", "data/_m.skew", "data/*/*.csv", "--out", "data/new/scores.csv"],
    ):
        assert "would be read as data" in run(*arguments, status=2).err
    arguments = "predict", "data/_m.skew", "data/*/*.csv", "--overwrite", "--out"
    assert "also an input" in run(*arguments, "data/month=2024-01/part-0.csv", status=2).err
    run(*arguments, "data/scores.csv")
    assert not Path("data/results").exists() and not Path("data/new").exists()


def test_compare_names_its_folder_after_that_of_a_glob(run):
    write_months()
    flags = "--methods", "dec", "--folds", "2", "--inner-folds", "2", "--time-budget", "2"
    run("compare", "data/*[12]/*.parquet", "--validation", "data/month=2024-03", *flags)
    results = json.loads(Path("data-skewsvm/results.json").read_text())
    assert (results["data"]["rows"], results["validation"]["rows"]) == (80, 40)
