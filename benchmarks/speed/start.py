"""A new process fits 300 rows, with the compiled code cached and without."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace

from benchmarks.common import print_table
from benchmarks.speed.timing import timed

PROGRAM = """
import numpy as np
from {} import SVC
X = np.random.default_rng(0).standard_normal((300, 8))
SVC(class_weight="balanced").fit(X, X[:, 0] > 1)
"""


def _seconds(module: str, repeats: int, **environment: str) -> float:
    command, env = [sys.executable, "-c", PROGRAM.format(module)], os.environ | environment
    return timed(
        lambda: subprocess.run(command, env=env, check=True, capture_output=True), repeats
    )[0]


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first = _seconds("skewsvm", 1, NUMBA_CACHE_DIR=cache)
        later = _seconds("skewsvm", options.repeats, NUMBA_CACHE_DIR=cache)
    times = (_seconds("sklearn.svm", options.repeats), later, first)
    print_table(
        ["scikit-learn, s", "skewsvm, s", "The first time, s"], [[f"{t:.2f}" for t in times]]
    )
