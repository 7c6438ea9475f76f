"""The leading eigenpairs of a weighted kernel matrix, by Lanczos iteration."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from skewsvm.core.arrays import Floats
from skewsvm.core.threads import check_stop
from skewsvm.methods.task import Task

_STEPS_BETWEEN_CHECKS = 8
_STEPS_PER_EIGENPAIR = 5
_NEGLIGIBLE = 1e-12


class Spectrum(NamedTuple):
    """Row k of `vectors` is v_k, with `sum(weight * v_k**2) = 1`; `images` is K (weight v_k)."""

    values: Floats
    vectors: Floats
    images: Floats


def leading_eigenpairs(task: Task, start: Floats, threshold: float, most: int) -> Spectrum:
    """The eigenpairs above `threshold` times the largest, among those that `start` has a part in.

    Of a repeated eigenvalue this finds one vector, the projection of `start`, where a full
    decomposition would return an arbitrary basis. A row of weight k counts as k rows.
    """
    limit = min(len(task), _STEPS_PER_EIGENPAIR * (most + _STEPS_BETWEEN_CHECKS))
    basis, images = np.empty((limit, len(task))), np.empty((limit, len(task)))
    diagonal, beside = np.empty(limit), np.empty(limit)
    rest, length = start, np.sqrt(task.weight @ start**2)
    for size in range(1, limit + 1):
        check_stop()
        basis[size - 1] = rest / length
        weighted = task.weight * basis[size - 1]
        rest = images[size - 1] = task.sums(weighted)
        diagonal[size - 1] = weighted @ rest
        for _ in range(2):  # one pass leaves rounding that grows into false copies of eigenvalues
            rest = rest - basis[:size] @ (task.weight * rest) @ basis[:size]
        length = beside[size - 1] = np.sqrt(task.weight @ rest**2)
        exhausted = size == limit or length <= _NEGLIGIBLE * np.abs(diagonal[:size]).max()
        if exhausted or size % max(_STEPS_BETWEEN_CHECKS, size // 8) == 0:
            values, rotation = eigh_tridiagonal(diagonal[:size], beside[: size - 1])
            values, rotation = values[::-1], rotation.T[::-1]
            cut = max(0.0, threshold * values[0])
            count = min(most, int((values > cut).sum()))
            # The first value left out must have settled too, or it might yet rise past the cut.
            errors = length * np.abs(rotation[: count + 1, -1])
            if exhausted or (errors <= task.tol * np.maximum(values[: count + 1], cut)).all():
                break
    rotation = np.ascontiguousarray(rotation[:count])
    return Spectrum(values[:count], rotation @ basis[:size], rotation @ images[:size])
