"""Ensembles whose members each see the whole minority and their own draw of the majority."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans, kmeans_plusplus
from threadpoolctl import threadpool_limits

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.core.threads import check_stop
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import estimator, integer, number, one_of, setting
from skewsvm.methods.base.task import Fit, Task
from skewsvm.methods.ensembles.vote import Vote
from skewsvm.methods.sampling.smote import UsesSmote, grow_minority

VOTING = one_of("majority", "weighted", "value")


def draw_majority(task: Task, sampling: str, count: int, rng: np.random.Generator) -> list[Indices]:
    """`count` draws as large as the minority; a partition has as many parts as fit."""
    size = min(len(task.positives), len(task.negatives))
    if sampling == "partition":
        return np.array_split(rng.permutation(task.negatives), round(len(task.negatives) / size))
    return [rng.choice(task.negatives, size, replace=sampling == "bootstrap") for _ in range(count)]


def bag(task: Task, draws: Sequence[Indices], voting: str) -> Form:
    """Fit a member on each draw and combine them. Reports the draws and the vote weights."""
    weighted = bool((task.weight != 1).any())
    forms, weights = [], np.ones(len(draws))
    coef, bias = np.zeros(len(task)), 0.0
    for position, drawn in enumerate(draws):
        check_stop()
        rows, fit = _fit_member(task, drawn, weighted)
        if voting == "value":
            coef[rows] += fit.coef
            bias += fit.bias
            continue
        forms.append(fit.form)
        if voting == "weighted":
            right = (fit.scores > 0) == (fit.task.y > 0)
            weights[position] = np.average(right, weights=fit.task.weight)
    task.report(
        n_estimators_=len(draws),
        estimator_weights_=weights,
        majority_samples_=[task.sample_indices[drawn] for drawn in draws],
    )
    if voting == "value":
        return task.expansion(coef / len(draws), bias / len(draws))
    return Vote(tuple(forms), weights, weights)


def _fit_member(task: Task, drawn: Indices, weighted: bool) -> tuple[Indices, Fit]:
    """A row drawn twice weighs double. Users' weights are scaled to keep the classes level."""
    negatives, copies = np.unique(drawn, return_counts=True)
    weight = task.weight[negatives] * copies
    if weighted:
        weight *= min(task.totals) / weight.sum()
    rows = np.concatenate([task.positives, negatives])
    return rows, task.subset(rows, np.concatenate([task.weight[task.positives], weight])).solve()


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


@estimator
class SMOTEEnsembleSVC(Seeded, SVMMethod, UsesSmote):
    """SVMs that share one minority, enlarged by SMOTE, and each see as many majority rows.

    The steps are recalled from the paper, which may have used either kind of draw. The defaults
    are our choice, as are the details shared with `EnsembleSVC` and `SMOTESVC`.

    Parameters
    ----------
    amount : float, default=1.0
        Synthetic rows per minority row. The minority never grows past the majority.
    sampling : {'partition', 'bootstrap'}, default='partition'
        Cut the majority into disjoint parts, or draw from it with replacement.
    n_estimators : int, default=11
        Members. A partition ignores it: it has as many parts as the majority fills.
    voting : {'majority', 'weighted', 'value'}, default='majority'
        As in `EnsembleSVC`.

    Attributes
    ----------
    n_estimators_ : int
        The number of members.
    estimator_weights_ : ndarray of shape (n_estimators_,)
        As in `EnsembleSVC`.
    majority_samples_ : list of ndarray
        The majority rows that each member drew, repeats included.
    synthetic_rows_ : ndarray or sparse matrix
        The rows that were added.

    References
    ----------
    Y. Liu, A. An and X. Huang, "Boosting prediction accuracy on imbalanced datasets with SVM
    ensembles", PAKDD 2006.

    Examples
    --------
    >>> from skewsvm import SMOTEEnsembleSVC
    >>> X, y = [[value] for value in (*range(8), 12, 13)], [0] * 8 + [1, 1]
    >>> SMOTEEnsembleSVC(k_neighbors=1, random_state=0).fit(X, y).n_estimators_
    2
    """

    amount: float = setting(1.0, number(0))
    sampling: str = setting("partition", one_of("partition", "bootstrap"))
    n_estimators: int = setting(11, integer(1))
    voting: str = setting("majority", VOTING)

    def _fit_binary(self, task: Task) -> Form:
        grown = grow_minority(task, self.amount, self.k_neighbors)
        draws = task.once(
            "draws", lambda rng: draw_majority(grown, self.sampling, self.n_estimators, rng)
        )
        return bag(grown, draws, self.voting)
