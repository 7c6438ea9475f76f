"""Input past a limit is refused before it is held in memory."""

import gzip
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter

from skewsvm.errors import TooLarge
from skewsvm.io.read import read_file, scan_table
from skewsvm.tables import limits

UNDER_A_CAP = """
import os, resource, sys
os.environ.update(POLARS_MAX_THREADS="2", OPENBLAS_NUM_THREADS="1")
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from skewsvm.cli import main
print([main(["inspect", path]) for path in sys.argv[1:]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_each_limit_holds_under_a_memory_cap(tmp_path):
    def gzipped(name, line, millions):
        (tmp_path / name).write_bytes(gzip.compress(line * 10**6, 1) * millions)

    gzipped("rows", b"1,2,3,a\n", 11)
    gzipped("line", b"1,", 10)
    (tmp_path / "cells").write_bytes(gzip.compress((b"," * 999 + b"a\n") * 1000, 1) * 501)
    (tmp_path / "columns").write_text(("1," * limits.MAX_COLUMNS + "a\n") * 3)
    (tmp_path / "sparse").write_text("1 1:1 2000000000:1\n0 2:1\n")
    with xlsxwriter.Workbook(tmp_path / "sheet") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    paths = [tmp_path / name for name in ("rows", "line", "cells", "columns", "sparse", "sheet")]
    command = [sys.executable, "-c", UNDER_A_CAP, *paths]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.stdout.strip() == str([2] * len(paths)), run.stderr
    units = [line.split("limit of ")[1].split()[1] for line in run.stderr.splitlines()]
    assert units == ["rows.", "characters.", "cells.", "columns.", "columns.", "cells."]


@pytest.mark.parametrize(
    ("limit", "write"),
    [("MAX_ROWS", "write_csv"), ("MAX_BYTES", "write_csv"), ("MAX_ROWS", "write_parquet")],
)
def test_the_limits_on_length_bind_training_but_not_streaming(limit, write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 50)
    getattr(pl.DataFrame({"a": range(60), "b": range(60)}), write)(tmp_path / "t")
    with pytest.raises(TooLarge, match="limit of 50 "):
        read_file(tmp_path / "t")
    assert sum(batch.frame.height for batch in scan_table(tmp_path / "t")) == 60
