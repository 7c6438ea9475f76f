"""Out-of-fold values, for methods that tune a number after the fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.errors import TooFewRows
from skewsvm.methods.base.task import Task


def held_out_values(
    task: Task, count: int, evaluate: Callable[[Indices, Indices], Floats]
) -> tuple[Indices, Floats]:
    """The tested rows, and `evaluate(train, test)` of each fold joined along the last axis.

    Where the rows cannot be split, it warns and evaluates the training rows themselves.
    """
    try:
        folds = task.once("folds", lambda rng: replace(task, rng=rng).folds(count))
    except TooFewRows:
        task.note(
            f"Class {task.labels[0]!r} has too few rows or groups for inner folds, "
            f"so {task.method} is tuned on its training scores."
        )
        folds = [(np.arange(len(task)),) * 2]
    values = [evaluate(train, test) for train, test in folds]
    return np.concatenate([test for _, test in folds]), np.concatenate(values, axis=-1)
