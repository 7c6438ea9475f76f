"""`predict --reasons 3` with the default model of each mixed table, and the estimate's error.

Also `explain` on one row, and how the time grows with the columns.
"""

import contextlib
import io
import tempfile
import time
from argparse import Namespace
from copy import deepcopy
from itertools import chain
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
WIDTHS = (30, 100, 300, 1000)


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
    with patch.multiple(explainer, _STEPS=steps, FEWEST_ROWS=np.inf):
        close = deepcopy(model).explain(rows).to_numpy()[:, :-1]
    leading = (np.argsort(-abs(values))[:, :3].tolist() for values in (found, close))
    shared = np.mean([len({*ours} & {*theirs}) / 3 for ours, theirs in zip(*leading, strict=True)])
    return float(np.linalg.norm(found - close) / np.linalg.norm(close)), float(shared)


def row_milliseconds(model: TableModel, rows: pd.DataFrame) -> tuple[float, float]:
    """CPU time of `explain` on one row: the first call of a model, and the median of the rest."""
    model, seconds = deepcopy(model), []
    for row in rows[:CHECKED_ROWS].to_dict("records"):
        model.predict(row)
        start = time.process_time()
        model.explain(row)
        seconds.append(time.process_time() - start)
    return 1000 * seconds[0], 1000 * float(np.median(seconds[1:]))


def measure(name: str, X: pd.DataFrame, y: Any, checked: int = CHECKED_ROWS) -> list[Any]:
    model = TableModel(warn_drift=False).fit(X, y)
    speeds = (f"{speed:,.0f}" for speed in rows_per_second(model, X[:ROWS]))
    first, later = row_milliseconds(model, X)
    riskiest = X.iloc[np.argsort(-model.score_samples(X[:ROWS]))[: 5 * checked : 5]]
    shares = (f"{share:.0%}" for share in agreement(model, riskiest)) if checked else ("", "")
    return [name, len(model.feature_names_in_), *speeds, f"{later:.1f}", f"{first:,.0f}", *shares]


def measure_width(width: int) -> list[Any]:
    """Four columns matter: one alone, two by their product, and one by its square."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, width + 1))).add_prefix("c")
    y = X["c0"] + X["c1"] * X["c2"] + X["c3"] ** 2 + X.pop(f"c{width}") > 3.5
    return measure("Made up", X, y, CHECKED_ROWS * (width <= 300))


def run(options: Namespace) -> None:
    paths = sorted((options.folder / "tables").iterdir())
    tables = (measure(path.name.split(".")[0], *read_table(path)) for path in paths)
    speeds = ["Rows a second", "Rows a CPU second", "One row, ms", "The first, ms"]
    headers = ["Table", "Columns", *speeds, "Error", "Same top three"]
    print_table(headers, chain(tables, map(measure_width, WIDTHS)))
