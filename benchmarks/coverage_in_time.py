"""How often a timed comparison's 95% intervals hold what the saved model does on later days.

The rows are simulated, and nothing in them changes over time, so no verdict should be "swings".
"""

import argparse
import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn import metrics

import skewsvm
from benchmarks.common import print_table
from benchmarks.coverage import FIGURES

_DAYS, _LATER_DAYS, _ROWS_A_DAY = 200, 2_000, 12
_NAMES = ("sensitivity", "specificity", "precision", "average_precision", "roc_auc")


def simulate(rng: np.random.Generator, days: int, bursts: bool) -> tuple[np.ndarray, ...]:
    """With `bursts`, half the rows of 15% of the days are rare, and each day shifts its rows."""
    day = np.repeat(np.arange(days), _ROWS_A_DAY)
    risk = np.where(rng.random(days) < 0.15, 0.5, 0.02)[day] if bursts else 0.09
    y = rng.random(len(day)) < risk
    X = rng.normal(1.1 * y, size=(2, len(y))).T + 0.5 * bursts * rng.normal(size=(days, 1))[day]
    return X, y, day


def one_run(bursts: bool, seed: int) -> tuple[list[bool], str]:
    rng = np.random.default_rng(seed)
    X, y, day = simulate(rng, _DAYS, bursts)
    options: Any = {"methods": ["dec"], "spaces": {"dec": {"C": [1.0], "gamma": [0.1]}}}
    result = skewsvm.compare(X, y, times=day, references=False, n_jobs=1, progress=False, **options)
    X, y, _ = simulate(rng, _LATER_DAYS, bursts)
    scores = result.model.decision_function(X)
    flagged, results = scores > 0, dict[str, Any](result.results)
    truth = flagged[y].mean(), 1 - flagged[~y].mean(), y[flagged].mean()
    areas = metrics.average_precision_score(y, scores), metrics.roc_auc_score(y, scores)
    ends = (results["selected"]["intervals"][name] for name in _NAMES)
    held = [low <= value <= high for value, (low, high) in zip(truth + areas, ends, strict=True)]
    return held, results["time"]["verdict"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each setting")
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    rows = []
    for title, bursts in (("Independent rows", False), ("Bursts by day", True)):
        held, verdicts = zip(*(one_run(bursts, seed) for seed in range(runs)), strict=True)
        counts = ", ".join(f"{name} {n}" for name, n in Counter(verdicts).most_common())
        rows.append([title, *(f"{share:.0%}" for share in np.mean(held, axis=0)), counts])
    print_table(["Coverage", *(FIGURES[name] for name in _NAMES), "Verdicts"], rows)


if __name__ == "__main__":
    main()
