"""`predict_proba` of a saved and loaded model of lending_club, against CatBoost's.

Both are trained on all its rows with their defaults. CatBoost takes no dict, so it gets that row
as a list. The agreement is between our probabilities for rows alone and in the whole table.
"""

import statistics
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


def _milliseconds(score: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    """The median over the inputs."""
    score(inputs[0])
    time.sleep(0.2)  # lets the last library's spinning threads go to sleep
    times = []
    for given in inputs:
        started = time.perf_counter()
        score(given)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def run(options: Namespace) -> None:
    from catboost import CatBoostClassifier

    table = pd.read_csv(options.folder / "tables" / "lending_club.csv.gz")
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
        rows.append(
            [title, f"{own:.2f}", f"{other:.2f}", f"{own / other:.2f}", f"{difference:.0e}"]
        )
    print_table(["Scoring", "Ours, ms", "CatBoost, ms", "Ratio of times", "Agreement"], rows)
