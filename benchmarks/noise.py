"""The methods under wrong labels and outliers, on the suite's smaller sets.

Fitting, tuning and thresholds see only the spoiled data. Test rows are scored against their true
labels, and made-up rows are not scored.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skewsvm
from benchmarks.common import data_folder_parser, load_set, print_table
from skewsvm.metrics.counts import average_precision, confusion
from skewsvm.studies.statistics import analyse

SETS = (
    *("abalone9-18", "ecoli1", "ecoli3", "ecoli4", "glass0", "page-blocks-1-3_vs_4"),
    *("vehicle2", "vowel0", "yeast3", "yeast4", "yeast6", "pima"),
)
METHODS = ("dec", "plain", "z", "fuzzy", "fuzzy-cil", "undersample", "smote", "ensemble")
#: The rows spoiled, as a share of the rare rows.
SHARE = 0.3


def relabelled(y: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    spoiled = y.copy()
    spoiled[rng.choice(np.flatnonzero(y == label), round(SHARE * y.sum()), replace=False)] = (
        1 - label
    )
    return spoiled


def with_outliers(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
    """Further rare rows, spread evenly over a box twice as wide as the data."""
    low, high, count = X.min(axis=0), X.max(axis=0), round(SHARE * y.sum())
    rows = rng.uniform(low - (high - low) / 2, high + (high - low) / 2, (count, X.shape[1]))
    flags = np.isin(X, (0, 1)).all(axis=0)
    rows[:, flags] = X[rng.choice(len(X), count)][:, flags]
    return np.vstack([X, rows]), np.append(y, np.ones(count, int))


CONDITIONS = {
    "Clean": lambda X, y, rng: (X, y),
    "False rare labels": lambda X, y, rng: (X, relabelled(y, 0, rng)),
    "Missed rare labels": lambda X, y, rng: (X, relabelled(y, 1, rng)),
    "Outliers": with_outliers,
}
METRICS = {
    "G-mean": lambda truth, fold: confusion(truth == 1, fold["label"].to_numpy() == 1).gmean,
    "Average precision": lambda truth, fold: average_precision(truth, fold["score"].to_numpy()),
}


def true_figures(held_out: pd.DataFrame, clean: dict[str, Any], metric: Any) -> dict[str, Any]:
    figures: dict[str, Any] = {name: {method: [] for method in METHODS} for name in clean}
    for (name, method, _), fold in held_out.groupby(["set", "method", "fold"]):
        y = clean[name][1]
        real = fold[fold["row"] < len(y)]
        figures[name][method].append(metric(y[real["row"]], real))
    return figures


def cell(standing: Any) -> str:
    versus = standing["versus_control"]
    if versus is None:
        return f"{standing['mean']:.3f}"
    return f"{versus['mean_difference']:+.3f}{' *' if versus['holm_p_value'] < 0.05 else ''}"


def main() -> None:
    parser = data_folder_parser(__doc__)
    parser.add_argument("--out", type=Path, help="a folder for the studies, to resume from")
    options = parser.parse_args()
    clean, answers = {name: load_set(options.folder, name) for name in SETS}, {}
    for condition, spoil in CONDITIONS.items():
        rng, out = np.random.default_rng(0), options.out and options.out / condition
        sets = {name: spoil(X, y, rng) for name, (X, y) in clean.items()}
        result = skewsvm.study(sets, METHODS, pos_label=1, folds=3, inner_folds=3, out=out)
        answers[condition] = result.held_out
    for title, metric in METRICS.items():
        rankings = [
            analyse(true_figures(held_out, clean, metric), METHODS[0], title)["ranking"]
            for held_out in answers.values()
        ]
        rows = [[f"`{name}`", *(cell(ranking[name]) for ranking in rankings)] for name in METHODS]
        print_table([title, *answers], rows)


if __name__ == "__main__":
    main()
