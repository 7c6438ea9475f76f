"""The table behind `result.held_out` and ``held_out.csv``."""

import numpy as np
import polars as pl

from skewsvm.comparison.ledger import Ledger
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.statistics.held_out import HeldOut


def held_out_table(problem: Problem, ledger: Ledger, chosen: HeldOut) -> pl.DataFrame:
    """`chosen` has the whole procedure's answers. Rows are in the order of the input."""
    labels, repeat_of = pl.Series(problem.labels), np.array(problem.repeat_of)
    repeats = repeat_of[chosen.folds]
    columns = {
        "row": problem.dataset.rows[chosen.rows],
        "fold": chosen.folds - repeat_of.searchsorted(repeats),
        **({"repeat": repeats} if repeats.any() else {}),
        "actual": labels.gather(chosen.actual),
        "label": labels.gather(chosen.predicted),
        "probability": chosen.probabilities,
    }
    if len(labels) > 2:
        columns["probability"] = chosen.probabilities[np.arange(len(repeats)), chosen.predicted]
        for label, probabilities in zip(labels, chosen.probabilities.T, strict=True):
            columns[f"probability_{label}"] = probabilities
    for name in ledger.finished():
        scores = np.concatenate([result.scores for result in ledger.folds_of(name)])
        columns[f"score_{name}"] = scores if scores.ndim == 1 else scores[:, -1]
    return pl.DataFrame(columns)[np.lexsort((chosen.rows, repeats))]
