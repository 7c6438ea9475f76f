"""An ensemble of undersampled SVMs."""

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans, kmeans_plusplus
from threadpoolctl import threadpool_limits

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, integer, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.ensembles.bagging import VOTING, bag, draw_majority


@estimator
class EnsembleSVC(Seeded, SVMMethod):
    """SVMs that each see the whole minority and as many majority rows, and then vote.

    The draws and the voting rules are recalled from the papers. Our choices: a weighted vote counts
    a member's accuracy on its own rows; the cluster quotas; the mean decision value orders rows
    with equal votes; with row weights, each draw is scaled to the minority's total weight.

    Parameters
    ----------
    n_estimators : int, default=11
        Members. A partition ignores it: it has round(n- / n+) parts.
    sampling : {'subsample', 'bootstrap', 'partition', 'cluster'}, default='subsample'
        Draw without replacement; with replacement; cut the majority into disjoint parts; or draw
        with replacement from each k-means cluster of the majority, in proportion to its weight.
    voting : {'majority', 'weighted', 'value'}, default='majority'
        One vote each; votes weighted by accuracy; or the mean decision value, which makes the
        model a single kernel expansion and so the fastest to predict with.
    n_clusters : int, default=10
        The most clusters for ``sampling="cluster"``.

    Attributes
    ----------
    n_estimators_ : int
        The number of members.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        Each member's accuracy under weighted voting, and otherwise 1.
    majority_samples_ : list of ndarray
        The majority rows that each member drew, repeats included.

    References
    ----------
    P. Kang and S. Cho, "EUS SVMs: ensemble of under-sampled SVMs for data imbalance problems",
    ICONIP 2006.

    Z. Lin, Z. Hao, X. Yang and X. Liu, "Several SVM ensemble methods integrated with
    under-sampling for imbalanced data learning", ADMA 2009.

    Examples
    --------
    >>> from skewsvm import EnsembleSVC
    >>> X, y = [[0], [1], [2], [3], [4], [5], [8], [9]], [0, 0, 0, 0, 0, 0, 1, 1]
    >>> EnsembleSVC(sampling="partition", random_state=0).fit(X, y).n_estimators_
    3
    """

    n_estimators: int = setting(11, integer(1))
    sampling: str = setting("subsample", one_of("subsample", "bootstrap", "partition", "cluster"))
    voting: str = setting("majority", VOTING)
    n_clusters: int = setting(10, integer(1))

    def _fit_binary(self, task: Task) -> Form:
        return bag(task, task.once("draws", lambda rng: self._draw(task, rng)), self.voting)

    def _draw(self, task: Task, rng: np.random.Generator) -> list[Indices]:
        if self.sampling != "cluster":
            return draw_majority(task, self.sampling, self.n_estimators, rng)
        size = min(len(task.positives), len(task.negatives))
        clusters = _majority_clusters(task, min(self.n_clusters, size), rng)
        quotas = _quotas(np.array([task.weight[rows].sum() for rows in clusters]), size)
        picks = [
            rng.choice(rows, (self.n_estimators, quota))
            for rows, quota in zip(clusters, quotas, strict=True)
        ]
        return list(np.hstack(picks))


def _majority_clusters(task: Task, count: int, rng: np.random.Generator) -> list[Indices]:
    """At most `count` k-means clusters, in input space: its time and memory are linear."""
    X, weight = task.X[task.negatives], task.weight[task.negatives]
    centred = X if sp.issparse(X) else X - X.mean(axis=0)
    seed = int(rng.integers(2**31))
    centres, _ = kmeans_plusplus(centred, count, sample_weight=weight, random_state=seed)
    centres = np.unique(centres, axis=0)  # it repeats a row only when no other is left
    with threadpool_limits(1, "openmp"):  # its threads would escape the budget and alter its sums
        search = KMeans(len(centres), init=centres, n_init=1).fit(centred, sample_weight=weight)
    return [task.negatives[search.labels_ == label] for label in np.unique(search.labels_)]


def _quotas(sizes: Floats, total: int) -> Indices:
    """Whole numbers that sum to `total`, in proportion to the sizes, by largest remainder."""
    exact = total * sizes / sizes.sum()
    quotas = exact.astype(np.intp)
    quotas[np.argsort(quotas - exact, kind="stable")[: total - quotas.sum()]] += 1
    return np.asarray(quotas)
