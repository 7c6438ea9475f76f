"""The default model on very rare positives and on very many columns, beside LightGBM."""

from argparse import Namespace

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks import tables
from benchmarks.common import print_table

#: Rows to train on, columns and the share of positives.
SHAPES = ((300_000, 30, 0.005), (300_000, 30, 0.0005), (200, 10_000, 0.2))


def run(options: Namespace) -> None:
    tables.compile_first()
    table = []
    for rows, columns, share in SHAPES:
        X, y = make_classification(
            2 * rows, columns, n_informative=10, weights=[1 - share], flip_y=0, random_state=0
        )
        X = pd.DataFrame(X).add_prefix("x")
        halves = (X[:rows], y[:rows]), (X[rows:], y[rows:])
        ours, peer = (tables.measure(name, *halves, -1) for name in (tables.OURS, tables.FASTEST))
        seconds = (f"{found[tables.CPU]:.1f}" for found in (ours, peer))
        shape = f"{rows:,} x {columns:,}", f"{share:.2%}"
        table.append([*shape, *seconds, ours[tables.PRECISION], peer[tables.PRECISION]])
    headings = ["CPU seconds", tables.FASTEST, "Average precision", tables.FASTEST]
    print_table(["Table", "Positives", *headings], table)
