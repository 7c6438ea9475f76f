"""Kernel neural gas, run on each class, as a nearest-prototype classifier."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Centres, Form, require, require_floats
from skewsvm.core.kernels import batches
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.method import KernelMethod, Seeded
from skewsvm.methods.base.settings import estimator, integer, one_of, setting
from skewsvm.methods.base.task import Task

_LAST_REACH = 0.01
_RATES = (0.5, 0.005)
# Up to this many rows a class's kernel matrix is held; above, it is computed as it is used.
_HELD_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Prototypes(Form):
    """Prototype j is `sum_i mix[j, i] phi(centre i)`; the first half are the minority's.

    The score is the squared distance to the nearest majority prototype less that to the nearest
    minority one, in which k(x, x) cancels.
    """

    centres: Centres
    mix: Floats
    norms: Floats

    def __post_init__(self) -> None:
        count = len(self.norms)
        require(count > 0 and count % 2 == 0, "each class needs the same number of prototypes")
        require_floats(self.norms, (count,), "prototype lengths")
        require_floats(self.mix, (count, len(self.centres)), "prototypes")

    def score(self, X: Rows) -> Floats:
        scores = np.empty(X.shape[0])
        for part in batches(X.shape[0], len(self.centres)):
            distances = self.norms - 2.0 * (self.centres.similarity(X[part]) @ self.mix.T)
            minority, majority = np.hsplit(distances, 2)
            scores[part] = majority.min(axis=1) - minority.min(axis=1)
        return scores


@estimator
class NeuralGasClassifier(Seeded, KernelMethod):
    """Nearest prototype in feature space, with prototypes placed by kernel neural gas.

    Each row pulls every prototype by ``exp(-rank / lambda)``, where the nearest has rank 0 and
    lambda falls from half the number of prototypes to 0.01.

    The paper only clusters. Our choices: running it on each class with the same number of
    prototypes, which is what removes the imbalance; the batch update as the default; and the
    distortion-sensitive rule. The online update is recalled. Each epoch is a pass over a class's
    whole kernel matrix, so the limit is 20,000 rows.

    Parameters
    ----------
    n_prototypes : int, default=5
        Prototypes for each class; at most the rows of the smaller class.
    update : {'batch', 'online', 'distortion'}, default='batch'
        'batch' moves each prototype to the mean of the rows, weighted by their pull. 'online' moves
        them after each drawn row, at a rate that falls from 0.5 to 0.005, and is far slower.
        'distortion' is online, with each distance multiplied by the distortion that the prototype
        has gathered, so that busy prototypes give way.
    n_epochs : int, default=30
        Passes over the rows.

    Attributes
    ----------
    n_prototypes_ : int
        The number for each class.

    References
    ----------
    A. Qin and P. Suganthan, "Kernel neural gas algorithms with application to cluster analysis",
    ICPR 2004.

    Examples
    --------
    >>> from skewsvm import NeuralGasClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [8], [9]], [0, 0, 0, 0, 0, 1, 1]
    >>> NeuralGasClassifier(random_state=0).fit(X, y).n_prototypes_
    2
    """

    n_prototypes: int = setting(5, integer(1))
    update: str = setting("batch", one_of("batch", "online", "distortion"))
    n_epochs: int = setting(30, integer(1))

    _max_rows = 20_000

    def _fit_binary(self, task: Task) -> Form:
        task.refuse_overflow()
        count = min(int(self.n_prototypes), len(task.positives), len(task.negatives))
        mix, norms = np.zeros((2, count, len(task))), np.empty((2, count))
        for side, rows in enumerate((task.positives, task.negatives)):
            mix[side][:, rows], norms[side] = self._cluster(task.subset(rows), count)
        task.report(n_prototypes_=count)
        centres = task.centres(np.arange(len(task)))
        return Prototypes(centres, mix.reshape(2 * count, -1), norms.ravel())

    def _cluster(self, task: Task, count: int) -> tuple[Floats, Floats]:
        start = task.rng.choice(len(task), count, replace=False, p=task.weight / task.weight.sum())
        if self.update == "batch":
            reaches = np.geomspace(count / 2, _LAST_REACH, self.n_epochs if count > 1 else 1)
            return batch_gas(task, start, reaches)
        return online_gas(task, start, self.n_epochs * len(task), self.update == "distortion")


def _ranks(distances: Floats) -> Indices:
    """0 for the nearest prototype, along the first axis; ties go to the earlier."""
    return distances.argsort(axis=0, kind="stable").argsort(axis=0, kind="stable")


def _kernel_product(task: Task) -> Callable[[Floats], Floats]:
    """The function `mix -> mix @ K`."""
    if len(task) <= _HELD_ROWS:
        return task.gram().__rmatmul__
    return lambda mix: np.array([task.sums(row) for row in mix])


def batch_gas(task: Task, start: Indices, reaches: Floats) -> tuple[Floats, Floats]:
    """Prototypes and their squared lengths after one epoch for each lambda in `reaches`."""
    times_kernel, steps = _kernel_product(task), np.arange(len(start))
    products = task.gram(start)
    norms = products[steps, start]
    for reach in reaches:
        check_stop()
        ranks = _ranks(norms[:, None] - 2.0 * products)
        # Counted from a prototype's best rank, or one that wins no row would get 0 / 0.
        ranks -= ranks.min(axis=1, keepdims=True)
        mix = _pulls(steps, reach)[ranks] * task.weight
        mix /= mix.sum(axis=1, keepdims=True)
        products = times_kernel(mix)
        norms = np.einsum("ji,ji->j", mix, products)
    return mix, norms


def _pulls(ranks: Indices, reach: float) -> Floats:
    """exp(-rank / reach), held clear of subnormal numbers, which are slow to multiply."""
    return np.exp(-np.minimum(ranks / reach, 60.0))


def online_gas(
    task: Task, start: Indices, steps: int, by_distortion: bool
) -> tuple[Floats, Floats]:
    """Prototypes and their squared lengths after `steps` rows, drawn by weight."""
    own, share = task.diagonal(), task.weight / task.weight.sum()
    mix, norms = (start[:, None] == np.arange(len(task))).astype(float), own[start]
    nearest = (own + norms[:, None] - 2.0 * task.gram(start)).min(axis=0)
    distortion = np.full(len(start), max(share @ nearest, 1e-12))
    drawn = task.rng.choice(len(task), steps, p=share)
    reaches, rates = np.geomspace(len(start) / 2, _LAST_REACH, steps), np.geomspace(*_RATES, steps)
    for part in batches(steps, len(task)):
        check_stop()
        schedule = zip(drawn[part], task.gram(drawn[part]), reaches[part], rates[part], strict=True)
        for row, similarity, reach, rate in schedule:
            products = mix @ similarity
            distances = np.maximum(own[row] - 2.0 * products + norms, 0.0)
            ranks = _ranks(distortion * distances)
            if by_distortion:
                distortion += distances * (ranks == 0)
            move = rate * _pulls(ranks, reach)
            stay = 1.0 - move
            norms = stay**2 * norms + 2.0 * stay * move * products + move**2 * own[row]
            mix *= stay[:, None]
            mix[:, row] += move
    return mix, norms
