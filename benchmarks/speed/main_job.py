"""The default `skewsvm compare`, against CatBoost's five folds and last fit, each as a command."""

import json
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
import psutil
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from benchmarks.common import print_table
from benchmarks.speed.timing import in_new_process
from skewsvm.core.threads import thread_budget

TABLES = ("lending_club", "mlc_churn", "MplsStops")


def _ours(path: Path, *flags: str) -> tuple[float, float, dict]:
    """Seconds, the peak MB of the command and its workers together, and the headline."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "skewsvm", "compare", path, "--out", out, *flags]
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        return seconds, peak / 1e6, json.loads(Path(out, "results.json").read_bytes())["selected"]


def _memory(process: psutil.Process) -> int:
    try:
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    except psutil.Error:  # it has just ended
        return 0


def _peer(path: Path, fits: int) -> tuple[float, float]:
    """The seconds of the first `fits` of its five folds and last fit, and their mean precision."""
    started = time.perf_counter()
    X, y = tables.read(path)
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    splits.append((np.arange(len(y)), splits[0][1]))
    precisions = [
        tables.measure(tables.PEER, *((X.iloc[s], y[s]) for s in split), thread_budget())[0]
        for split in splits[:fits]
    ]
    return time.perf_counter() - started, float(np.mean(precisions[:5]))


def run(options: Namespace) -> None:
    _ours(options.folder / "tables" / "HMDA.csv.gz", "--folds=2")  # compiles, outside the timing
    rows = []
    for name in TABLES:
        path = options.folder / "tables" / f"{name}.csv.gz"
        (peer_seconds, precision), _ = in_new_process(_peer, path, 6)
        seconds, _, ours = _ours(path)
        times = f"{seconds:.0f}", f"{peer_seconds:.0f}", f"{seconds / peer_seconds:.2f}"
        rows.append([name, *times, ours["average_precision"], precision])
    headings = ["Ours, s", "CatBoost, s", "Share of its time", "Average precision", "CatBoost's"]
    print_table(["Default compare", *headings], rows)


def run_pruning(options: Namespace) -> None:
    """What the pruned search costs the headline; on two folds, since the other is slow."""
    rows = []
    for name in TABLES:
        path = options.folder / "tables" / f"{name}.csv.gz"
        pruned, whole = _ours(path, "--folds=2"), _ours(path, "--folds=2", "--exhaustive")
        figures = [run[2][key] for key in ("gmean", "average_precision") for run in (pruned, whole)]
        rows.append([name, *figures])
    headings = ["G-mean", "Exhaustive", "Average precision", "Exhaustive"]
    print_table(["Headline", *headings], rows)


def run_large(options: Namespace) -> None:
    """CatBoost's five folds take the same time each, so it runs one."""
    path = options.folder / "large" / "flights-train.csv.gz"
    (fold_seconds, precision), _ = in_new_process(_peer, path, 1)
    seconds, peak, ours = _ours(path)
    times = f"{seconds:.0f}", f"{5 * fold_seconds:.0f}", f"{peak:.0f}"
    headings = ["Ours, s", "CatBoost's fold x 5, s", "Peak MB", "Average precision", "CatBoost's"]
    print_table(headings, [[*times, ours["average_precision"], precision]])
