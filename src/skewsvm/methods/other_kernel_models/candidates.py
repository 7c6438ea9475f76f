"""The rows that a sparse kernel model may choose its centres from."""

import numpy as np

from skewsvm.core.arrays import Indices
from skewsvm.methods.base.task import Task


def draw_candidates(task: Task, most: int, rng: np.random.Generator) -> Indices:
    """Every row, or `most` of them drawn by weight, half from each class as far as it goes."""
    if len(task) <= most:
        return np.arange(len(task))
    from_minority = min(len(task.positives), max(most // 2, most - len(task.negatives)))
    drawn = [
        rng.choice(rows, count, replace=False, p=task.weight[rows] / task.weight[rows].sum())
        for rows, count in ((task.positives, from_minority), (task.negatives, most - from_minority))
    ]
    return np.sort(np.concatenate(drawn))
