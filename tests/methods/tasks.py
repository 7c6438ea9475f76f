"""A task made by hand, for testing the parts of a method."""

import numpy as np

from skewsvm.core.kernels import Kernel
from skewsvm.core.store import open_store
from skewsvm.methods.base.task import FitState, Task


def task_on(X, y, kernel="linear"):
    """Unweighted rows whose label 1 is the minority, with random seed 0."""
    rows = np.arange(len(y))
    return Task(
        store=open_store(X, Kernel(kernel)),
        rows=rows,
        sample_indices=rows,
        y=2.0 * y - 1,
        weight=np.ones(len(y)),
        rng=np.random.default_rng(0),
        fit_state=FitState(),
        method="test",
        labels=(1, 0),
    )
