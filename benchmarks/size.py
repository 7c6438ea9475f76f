"""Time and memory of `skewsvm fit` against the rows, beside LightGBM's defaults.

`cards` is repeated side by side, with new ids for each copy, and written as a folder with a Parquet
file for each day. Each side runs in a process of its own, whose peak memory is taken. Quality is
the average precision on the last weeks of `cards`, which are not in the folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import skewsvm
from benchmarks.common import data_folder_parser, print_table

HISTORY = "--entity customer --entity terminal --label-delay 7d"
MODELS = {
    "skewsvm": "--time time",
    "skewsvm with history": f"--time time {HISTORY}",
    "LightGBM": None,
}
TESTED_DAYS = 14
PEER = """
import sys, lightgbm, polars as pl
rows = pl.read_parquet(sys.argv[1]).with_columns(pl.col("time").to_physical())
model = lightgbm.LGBMClassifier(verbose=-1).fit(rows.drop("rare").to_numpy(), rows["rare"])
model.booster_.save_model(sys.argv[2])
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def write_copies(log: pl.DataFrame, rows: int, folder: Path) -> None:
    """The last copy has only as many customers as make up the rows."""
    whole, part = divmod(rows / len(log), 1)
    ids = pl.col("customer", "terminal")
    for (day,), own in log.group_by(pl.col("time").dt.date(), maintain_order=True):
        copies = [own] * int(whole) + [own.filter(pl.col("customer") % 1000 < 1000 * part)]
        shifted = (copy.with_columns(ids + 10_000 * k) for k, copy in enumerate(copies))
        pl.concat(shifted).sort("time", maintain_order=True).write_parquet(
            folder / f"{day}.parquet"
        )


def run(*command: object) -> Cost:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def measure(name: str, data: Path, model: Path, later: pl.DataFrame) -> tuple[Cost, float]:
    if (flags := MODELS[name]) is None:
        import lightgbm

        cost = run("-c", PEER, data, model)
        X = later.drop("rare").with_columns(pl.col("time").to_physical()).to_numpy()
        scores = lightgbm.Booster(model_file=model).predict(X)
    else:
        cost = run("-m", "skewsvm", "fit", data, "--out", model, "--overwrite", *flags.split())
        scores = skewsvm.load(model).predict_proba(later)[:, 1]
    return cost, float(average_precision_score(later["rare"], scores))


def results(options: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    log = pl.read_parquet(options.folder / "events" / "cards.parquet")
    is_later = pl.col("time") > pl.col("time").max() - pl.duration(days=TESTED_DAYS)
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as folder:
            (data := Path(folder, "cards")).mkdir()
            write_copies(log.filter(~is_later), int(millions * 1e6), data)
            for name in options.models:
                if MODELS[name] is None and millions > options.peer_millions:
                    continue
                model = Path(folder, "model")
                cost, precision = measure(name, data, model, log.filter(is_later))
                yield millions, name, *cost, model.stat().st_size / 1e6, precision
                model.unlink()


def plot(rows: list[tuple], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for axes, column, title in zip(panels, (3, 4), ("CPU seconds", "Peak memory, GB"), strict=True):
        for name in MODELS:
            points = np.array([(row[0], row[column]) for row in rows if row[1] == name])
            axes.plot(*points.reshape(-1, 2).T, "o-", label=name)
        axes.set(xscale="log", xlabel="Million rows", title=title, ylim=0)
        axes.xaxis.set_major_formatter("{x:g}")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1.75, 8.8, 20, 100])
    parser.add_argument("--peer-millions", type=float, default=20, help="the most for LightGBM")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--plot", type=Path, help="an image to write")
    options = parser.parse_args()
    warnings.simplefilter("ignore", skewsvm.SkewSVMWarning)
    rows: list[tuple] = []

    def shown() -> Iterator[list[object]]:
        for row in results(options):
            rows.append(row)
            millions, name, seconds, cpu, memory, size, precision = row
            costs = f"{seconds:.0f}", f"{cpu:.0f}", f"{memory:.2f}", f"{size:.1f}"
            yield [f"{millions:g}", name, *costs, precision]

    costs = ["Seconds", "CPU s", "Peak GB", "Model, MB"]
    print_table(["Million rows", "Model", *costs, "Average precision"], shown())
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
