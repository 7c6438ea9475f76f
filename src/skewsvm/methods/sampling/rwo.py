"""Random walk oversampling."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Form
from skewsvm.core.kernels import dense_if_cheap
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import SamplingRatio, cycle, shortfall
from skewsvm.methods.sampling.samplers import OverSampler
from skewsvm.methods.sampling.smote import column_range, tied_cells


def random_walk(
    X: Rows, members: Indices, weight: Floats, count: int, rng: np.random.Generator
) -> tuple[Rows, Indices]:
    """`count` rows, each one step from a member, and their parents' positions among the members."""
    X = dense_if_cheap(X)
    rows, share = X[members], weight / weight.sum()
    tied, (low, high) = tied_cells(X, rows), column_range(X)
    step = _deviations(rows, share) / np.sqrt(len(members))
    parents = cycle(np.arange(len(members)), count, rng)
    donors = rng.choice(len(members), count, p=share)
    walked = rows[parents]
    if sp.issparse(X):
        walked.data -= rng.standard_normal(walked.nnz) * step[walked.indices]
        walked.data = walked.data.clip(low[walked.indices], high[walked.indices])
        return sp.csr_matrix(walked.multiply(~tied) + rows[donors].multiply(tied)), parents
    walked = (walked - rng.standard_normal(walked.shape) * step).clip(low, high)
    return np.where(tied[donors], rows[donors], walked), parents


def _deviations(rows: Rows, share: Floats) -> Floats:
    if sp.issparse(rows):
        return np.asarray(np.sqrt(np.maximum(share @ rows.power(2) - (share @ rows) ** 2, 0.0)))
    shifted = rows - rows[0]  # leaves a constant column at exactly 0
    return np.asarray(np.sqrt(share @ (shifted - share @ shifted) ** 2))


@estimator
class RWOSVC(Seeded, SVMMethod, SamplingRatio):
    """SVM with synthetic minority rows, each one random step from a real one (RWO-Sampling).

    In column j the step is normal with deviation ``sigma_j / sqrt(n+)``, where sigma is the
    minority's own. Every minority row is a parent equally often. The steps are small when the
    minority is large, and the result is then close to random oversampling.

    Our choices: all two-valued columns, and the values that they settle, come from one minority
    row drawn at random, so flags and one-hot blocks stay valid; a step stops at the edge of a
    column's range; wide sparse rows move only where they are not 0; a synthetic row has its
    parent's weight, and all are then scaled so that the classes' totals have the wanted ratio.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    H. Zhang and M. Li, "RWO-Sampling: a random walk over-sampling approach to imbalanced data
    classification", Information Fusion, 2014.

    Examples
    --------
    >>> from skewsvm import RWOSVC
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> RWOSVC(random_state=0).fit(X, y).synthetic_rows_.shape
    (3, 1)
    """

    def _fit_binary(self, task: Task) -> Form:
        def enlarge(rng: np.random.Generator) -> Task:
            count, total = shortfall(task, self.ratio)
            weight = task.weight[task.positives]
            rows, parents = random_walk(task.X, task.positives, weight, count, rng)
            return task.with_synthetic(rows, weight[parents] / weight[parents].sum() * total)

        enlarged = task.once("walk", enlarge)
        task.report(synthetic_rows_=enlarged.X[len(task) :])
        return task.adopt(enlarged).svm()


@estimator
class RWOSampler(OverSampler):
    """The random walk oversampling of `RWOSVC` as an imbalanced-learn sampler.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sampling_strategy_ : dict
        How many rows were added to each class. They follow the given rows.

    References
    ----------
    See `RWOSVC`.

    Examples
    --------
    >>> from skewsvm import RWOSampler
    >>> X, y = [[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1]
    >>> RWOSampler(random_state=0).fit_resample(X, y)[1]
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    def _new_rows(self, X: Rows, y: Any, label: Any, count: int, rng: np.random.Generator) -> Rows:
        members = np.flatnonzero(y == label)
        return random_walk(X, members, np.ones(len(members)), count, rng)[0]
