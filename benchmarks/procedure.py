"""The default `skewsvm compare` on every suite set: what its choice of winner is worth."""

import warnings
from collections import Counter

import numpy as np

from benchmarks.common import data_folder_parser, load_dataset, print_table, suite_names
from skewsvm.comparison.engine import run_comparison
from skewsvm.comparison.settings import Settings

FIGURES = ("gmean", "average_precision", "roc_auc")


def main() -> None:
    folder = data_folder_parser(__doc__).parse_args().folder
    warnings.simplefilter("ignore")
    runs = [
        run_comparison(load_dataset(folder, n), Settings()).results for n in suite_names(folder)
    ]
    rows = [{**run["methods"], "whole procedure": run["selected"]} for run in runs]
    means = {n: [float(np.mean([row[n][key] for row in rows])) for key in FIGURES] for n in rows[0]}
    saved = Counter(run["selected"]["method"] for run in runs)
    table = [[name, *means[name], saved.get(name, "")] for name in sorted(means, key=means.get)]
    print_table(["Row", "G-mean", "Average precision", "ROC AUC", "Saved on"], table[::-1])
    print(f"Median seconds a set: {np.median([run['run']['seconds'] for run in runs]):.0f}")


if __name__ == "__main__":
    main()
