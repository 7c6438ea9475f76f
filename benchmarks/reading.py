"""Time and memory of reading a file, and the memory of `predict` as the file grows.

The files are made here: 20 number columns, 4 text columns and a label. Each measurement is a new
process, and the peer is pandas. Memory is the peak less what the imports alone take. Linux only.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_table

_MEASURE = """
import sys, time
from pathlib import Path
def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
{imports}
base, start = peak(), time.process_time()
{work}
print("measured", time.process_time() - start, peak() - base, peak())
"""
_OURS = (
    "from skewsvm.io import read; from skewsvm.tables import dataset",
    "dataset.make_dataset(read.read_file(sys.argv[1]))",
)
_PANDAS = ("import pandas", "pandas.read_csv(sys.argv[1])")
_COMMAND = ("from skewsvm.cli import main", "assert main(sys.argv[1:]) == 0")


def measure(program: tuple[str, str], *arguments: object) -> tuple[float, float, float]:
    """Processor seconds, megabytes over the imports, and megabytes in all."""
    code = _MEASURE.format(imports=program[0], work=program[1])
    command = [sys.executable, "-c", code, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, extra, total = map(float, re.findall("measured (.*)", output)[0].split())
    return seconds, extra, total


def make_table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    rare = rng.random(rows) < 0.05
    columns = {f"x{j}": (rng.normal(size=rows) + rare).round(5) for j in range(20)}
    levels = pl.Series(["north", "south", "east", "west", "centre"])
    words = {f"t{j}": levels.gather(rng.integers(5, size=rows)) for j in range(4)}
    return pl.DataFrame({**columns, **words, "class": np.where(rare, "fault", "ok")})


def reading_rows(folder: Path, sizes: list[int]) -> list[list[object]]:
    results = []
    for form in ("CSV", "CSV, text in quotes", "Parquet"):
        for rows in sizes:
            path, table = folder / "table", make_table(rows)
            if form == "Parquet":
                table.write_parquet(path)
                peer = ["", ""]
            else:
                table.write_csv(path, quote_style="necessary" if form == "CSV" else "non_numeric")
                peer = _shown(measure(_PANDAS, path))
            size = f"{path.stat().st_size / 2**20:.0f}"
            results.append([form, f"{rows:,}", size, *_shown(measure(_OURS, path)), *peer])
    return results


def _shown(measured: tuple[float, float, float]) -> list[str]:
    return [f"{measured[0]:.1f}", f"{measured[1]:.0f}"]


def predict_rows(folder: Path, sizes: list[int]) -> list[list[object]]:
    path, model = folder / "table", folder / "model.skew"
    make_table(2000).write_csv(path)
    measure(_COMMAND, "fit", path, "--method", "dec", "--out", model)
    results = []
    for rows in sizes:
        make_table(rows).write_csv(path)
        _, _, total = measure(_COMMAND, "predict", model, path, "--out", folder / "out.csv")
        size = f"{path.stat().st_size / 2**20:.0f}"
        results.append([f"{rows:,}", size, f"{total:.0f}"])
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="not needed; the other benchmarks take one")
    parser.add_argument("--rows", type=int, default=100_000, help="the usual size")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        headers = ["File", "Rows", "File MB", "CPU s", "Memory MB", "pandas CPU s", "pandas MB"]
        print_table(headers, reading_rows(Path(folder), [rows, 10 * rows]))
        headers = ["Rows scored", "File MB", "Whole process MB"]
        print_table(headers, predict_rows(Path(folder), [rows, 10 * rows, 30 * rows]))


if __name__ == "__main__":
    main()
