"""`predict --reasons 3` with the default model of each mixed table, and the estimate's error."""

import contextlib
import io
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from skewsvm import TableModel, read_table, save
from skewsvm.cli import main
from skewsvm.inspection import explainer

ROWS, CHECKED_ROWS = 1000, 20
#: The yardstick walks from every background row, in at least this many orders and their reverses.
CLOSE_ORDERS = 4


def rows_per_second(model: TableModel, rows: pd.DataFrame) -> tuple[float, float]:
    """By the clock and by CPU time: from opening the model file to closing the output."""
    with tempfile.TemporaryDirectory() as folder:
        saved, data, out = (str(Path(folder, name)) for name in ("m.skew", "new.csv", "out.csv"))
        save(model, saved)
        rows.to_csv(data, index=False)
        wall, cpu = time.perf_counter(), time.process_time()
        with contextlib.redirect_stderr(io.StringIO()):
            assert main(["predict", saved, data, "--reasons", "3", "--out", out]) == 0
        return len(rows) / (time.perf_counter() - wall), len(rows) / (time.process_time() - cpu)


def agreement(model: TableModel, rows: pd.DataFrame) -> tuple[float, float]:
    """The relative error against a much longer estimate, and the top three reasons in common."""
    found = model.explain(rows).to_numpy()[:, :-1]
    steps = CLOSE_ORDERS * found.shape[1] * len(model.background_.rows)
    with patch.object(explainer, "_STEPS", steps):
        close = model.explain(rows).to_numpy()[:, :-1]
    leading = (np.argsort(-abs(values))[:, :3].tolist() for values in (found, close))
    shared = np.mean([len({*ours} & {*theirs}) / 3 for ours, theirs in zip(*leading, strict=True)])
    return float(np.linalg.norm(found - close) / np.linalg.norm(close)), float(shared)


def measure(path: Path) -> list[Any]:
    X, y = read_table(path)
    model = TableModel().fit(X, y)
    speeds = (f"{speed:,.0f}" for speed in rows_per_second(model, X[:ROWS]))
    riskiest = X.iloc[np.argsort(-model.score_samples(X[:ROWS]))[: 5 * CHECKED_ROWS : 5]]
    shares = (f"{share:.0%}" for share in agreement(model, riskiest))
    return [path.name.split(".")[0], len(model.feature_names_in_), *speeds, *shares]


def run(options: Namespace) -> None:
    headers = ["Table", "Columns", "Rows a second", "Rows a CPU second", "Error", "Same top three"]
    print_table(headers, map(measure, sorted((options.folder / "tables").iterdir())))
