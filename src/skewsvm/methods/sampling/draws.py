"""Random undersampling and oversampling. Copies of a row are its weight, never further rows."""

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import POSITIVE, estimator, setting
from skewsvm.methods.base.task import Task


@estimator
class SamplingRatio:
    """A method that adds or drops rows until the classes are in this ratio."""

    ratio: float = setting(1.0, POSITIVE, "float\nMinority rows per majority row after sampling.")


def undersample(task: Task, rng: np.random.Generator, ratio: float = 1.0) -> Floats:
    """Costs that keep the minority and a random part of the majority, n+ / n- being `ratio`.

    The number of rows drawn follows the row counts; their weights are then scaled so that the
    classes' total weights have that ratio too.
    """
    count = min(len(task.negatives), max(1, round(len(task.positives) / ratio)))
    drawn = rng.choice(task.negatives, count, replace=False)
    minority, majority = task.totals
    cost = task.by_class(1.0, 0.0)
    wanted = min(majority, minority / ratio)
    cost[drawn] = 1.0 if (task.weight == 1).all() else wanted / task.weight[drawn].sum()
    return cost


def shortfall(task: Task, ratio: float = 1.0) -> tuple[int, float]:
    """How many minority rows to add so that n+ / n- reaches `ratio`, and their total weight."""
    minority, majority = task.totals
    missing, typical = ratio * majority - minority, minority / len(task.positives)
    count = max(0, round(missing / typical))
    return min(count, max(len(task), 1000)), count * typical


def cycle(items: Indices, count: int, rng: np.random.Generator) -> Indices:
    """`count` of the items in whole shuffled passes, so that each is used equally often."""
    return np.resize(rng.permutation(items), count)


def draw_candidates(task: Task, most: int, rng: np.random.Generator) -> Indices:
    """Possible centres: every row, or `most` drawn by weight, half of each class if it can."""
    if len(task) <= most:
        return np.arange(len(task))
    from_minority = min(len(task.positives), max(most // 2, most - len(task.negatives)))
    drawn = [
        rng.choice(rows, count, replace=False, p=task.weight[rows] / task.weight[rows].sum())
        for rows, count in ((task.positives, from_minority), (task.negatives, most - from_minority))
    ]
    return np.sort(np.concatenate(drawn))


@estimator
class UndersampledSVC(Seeded, SVMMethod, SamplingRatio):
    """SVM on the whole minority and a random part of the majority.

    With row weights, the drawn rows' weights are scaled so that the classes' totals have the
    wanted ratio too (our choice).

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that the SVM was fitted on.

    References
    ----------
    R. Batuwita and V. Palade, "Class imbalance learning methods for support vector machines", in
    Imbalanced Learning: Foundations, Algorithms, and Applications, 2013.

    Examples
    --------
    >>> from skewsvm import UndersampledSVC
    >>> model = UndersampledSVC(random_state=0).fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1])
    >>> len(model.sample_indices_)
    2
    """

    def _fit_binary(self, task: Task) -> Form:
        cost = undersample(task, task.rng, self.ratio)
        task.report(sample_indices_=task.sample_indices[cost > 0])
        return task.svm(cost)


def oversample(task: Task, rng: np.random.Generator, ratio: float = 1.0) -> Floats:
    """Costs that add random copies of minority rows until n+ / n- is `ratio`."""
    count, total = shortfall(task, ratio)
    cost = np.ones(len(task))
    if count:
        weight = task.weight[task.positives]
        copies = rng.multinomial(count, weight / weight.sum())
        cost[task.positives] += copies * (total / count) / weight
    return cost


@estimator
class OversampledSVC(Seeded, SVMMethod, SamplingRatio):
    """SVM with minority rows repeated at random.

    A row drawn m more times gets m more weight, which is the same SVM at no extra cost. Rows are
    drawn in proportion to their weights.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    minority_weights_ : ndarray
        How often each minority row counts, in the order of the training rows.

    References
    ----------
    R. Batuwita and V. Palade, "Class imbalance learning methods for support vector machines", in
    Imbalanced Learning: Foundations, Algorithms, and Applications, 2013.

    Examples
    --------
    >>> from skewsvm import OversampledSVC
    >>> OversampledSVC().fit([[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1]).minority_weights_
    array([4.])
    """

    def _fit_binary(self, task: Task) -> Form:
        cost = oversample(task, task.rng, self.ratio)
        task.report(minority_weights_=(cost * task.weight)[task.positives])
        return task.svm(cost)
