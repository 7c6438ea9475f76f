"""`predict_proba` of a saved and loaded model, against CatBoost's.

Both are trained on all of a table's rows with their defaults. CatBoost takes no dict, so it gets
that row as a list. The agreement is between our probabilities for rows alone and in the table.
"""

import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skewsvm
from benchmarks.common import print_table

ROWS = 300
TABLES = ("lending_club", "mlc_churn")


def _milliseconds(score: Callable[[Any], Any], inputs: Sequence[Any]) -> np.ndarray:
    """The medians over the inputs, of the time and of the CPU time."""
    score(inputs[0])
    time.sleep(0.2)  # lets the last library's spinning threads go to sleep
    times = []
    for given in inputs:
        cpu, started = time.process_time(), time.perf_counter()
        score(given)
        times.append((time.perf_counter() - started, time.process_time() - cpu))
    return 1000 * np.median(times, axis=0)


def run(options: Namespace) -> None:
    titles = ["Table", "Input", "Ours, ms", "CatBoost, ms", "Share of its time", "Of its CPU time"]
    print_table([*titles, "Agreement"], [row for name in TABLES for row in _rows(name, options)])


def _rows(name: str, options: Namespace) -> list[list[str]]:
    from catboost import CatBoostClassifier

    table = pd.read_csv(options.folder / "tables" / f"{name}.csv.gz")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    with tempfile.TemporaryDirectory() as folder:
        skewsvm.save(skewsvm.TableModel().fit(X, y), Path(folder, "model.skew"))
        ours = skewsvm.load(Path(folder, "model.skew"))
    categories = list(X.select_dtypes(exclude="number"))
    peer = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
    peer.fit(X, y)
    dicts, frames = X[:ROWS].to_dict("records"), [X[i : i + 1] for i in range(ROWS)]
    tables = [X] * 3
    jobs = {
        "One row from a dict": (dicts, [list(row.values()) for row in dicts]),
        "One row from a frame": (frames, frames),
        f"All {len(X):,} rows": (tables, tables),
    }
    whole, rows = ours.predict_proba(X), []
    for title, (own_inputs, peer_inputs) in jobs.items():
        sides = (ours.predict_proba, own_inputs), (peer.predict_proba, peer_inputs)
        # In turns, so that a slow spell of the machine meets both.
        turns = [[_milliseconds(*side) for side in sides] for _ in range(3 * options.repeats)]
        own, other = np.median(turns, axis=0)
        alone = np.vstack([ours.predict_proba(given) for given in own_inputs])[:ROWS]
        difference = np.abs(alone - whole[:ROWS]).max()
        figures = (f"{figure:.2f}" for figure in (own[0], other[0], *(own / other)))
        rows.append([name, title, *figures, f"{difference:.0e}"])
    return rows
