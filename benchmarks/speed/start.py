"""Whole commands on yeast4 in new processes, with the compiled code cached and without.

The unit is an import of scikit-learn and pandas, timed beside each command.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

import skewsvm
from benchmarks.common import print_table

PACKAGE = Path(skewsvm.__file__).parent
IMPORT = ["-c", "import sklearn.svm, pandas"]
COMPARE = ["-m", "skewsvm", "compare", "--example", "yeast4", "--out", "found", "--overwrite"]


def _clocks() -> np.ndarray:
    """The time, and the CPU time of the processes that have ended."""
    now = os.times()
    return np.array([now.elapsed, now.children_user + now.children_system])


def run(options: Namespace) -> None:
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip does
    data = next(PACKAGE.rglob("yeast4.csv"))
    predict = ["-m", "skewsvm", "predict", "found/model.skew", str(data)]
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CACHE_DIR": folder}

        def seconds(arguments: list[str]) -> np.ndarray:
            command, started = [sys.executable, *arguments], _clocks()
            subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
            return _clocks() - started

        def imports(arguments: list[str]) -> np.ndarray:
            before, taken, after = map(seconds, (IMPORT, arguments, IMPORT))
            return 2 * taken / (before + after)

        first = imports(COMPARE)
        later = np.median([imports(COMPARE) for _ in range(options.repeats)], axis=0)
        scoring = np.median([imports(predict) for _ in range(3 * options.repeats)], axis=0)
    rows = {
        "`skewsvm predict`": scoring,
        "`skewsvm compare --example yeast4`": later,
        "What its first run adds": first - later,
    }
    print_table(
        ["Command", "Time, in imports", "CPU time, in imports"],
        [[title, *(f"{ratio:.2f}" for ratio in ratios)] for title, ratios in rows.items()],
    )
