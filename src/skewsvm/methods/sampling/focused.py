"""Focused oversampling: balance only the rows near the boundary."""

import math
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from skewsvm.core.arrays import Indices, Rows
from skewsvm.core.forms import Form
from skewsvm.methods.base.method import Seeded, SVMMethod
from skewsvm.methods.base.settings import FRACTION, estimator, one_of, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.draws import oversample
from skewsvm.methods.sampling.samplers import GuidedBySVM, Sampler

# In tolerances of the solver. Scores that span less than this are its noise.
_LEAST_SPAN = 10


@estimator
class Focus:
    """The settings that choose the majority rows, and the choice."""

    keep: float = setting(
        0.5,
        FRACTION,
        "float\nThe share of the majority to keep, but never fewer rows than the minority has.",
    )
    rank: str = setting(
        "signed",
        one_of("signed", "abs"),
        "{'signed', 'abs'}\nKeep the majority rows that the first SVM scores highest, or those "
        "nearest its boundary. 'abs' can drop rows that are badly misclassified.",
    )

    def _size(self, minority: int, majority: int) -> int:
        return min(majority, max(minority, math.ceil(round(self.keep * majority, 9))))

    def _border(self, task: Task, count: int) -> Indices:
        """The `count` majority rows that matter most to a plain SVM, in their order."""
        if count == len(task.negatives):
            return task.negatives
        scores = task.solve().scores
        if np.ptp(scores) < _LEAST_SPAN * task.tol:
            task.note(
                f"The first SVM of {task.method} gave every row the same score, "
                "so the rows were ranked by an SVM with balanced costs."
            )
            scores = task.solve(task.by_class(1.0, task.ratio)).scores
        distance = np.abs(scores) if self.rank == "abs" else -scores
        return np.sort(task.negatives[np.argsort(distance[task.negatives], kind="stable")[:count]])


@estimator
class FocusedSVC(Seeded, Focus, SVMMethod):
    """SVM on the majority rows near the boundary, with the minority repeated to match them.

    A plain SVM on all rows ranks the majority. The ranking rule, keeping every minority row, and
    reading the paper's two settings as ``keep=0.5`` and ``keep=0.25`` are our choice. If that
    first SVM is constant, one with balanced costs takes its place, with a warning.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that the final SVM was fitted on.
    sample_weights_ : ndarray
        How often each of them counts.

    References
    ----------
    R. Batuwita and V. Palade, "Efficient resampling methods for training support vector machines
    with imbalanced datasets", IJCNN 2010.

    Examples
    --------
    >>> from skewsvm import FocusedSVC
    >>> X, y = [[0], [1], [2], [3], [6]], [0, 0, 0, 0, 1]
    >>> FocusedSVC(kernel="linear", random_state=0).fit(X, y).sample_indices_
    array([2, 3, 4])
    """

    def _fit_binary(self, task: Task) -> Form:
        border = self._border(task, self._size(len(task.positives), len(task.negatives)))
        focus = task.subset(np.union1d(task.positives, border))
        cost = oversample(focus, task.rng)
        task.report(sample_indices_=focus.sample_indices, sample_weights_=cost * focus.weight)
        return focus.solve(cost).form


@estimator
class FocusedSampler(Focus, GuidedBySVM, Sampler):
    """The focused oversampling of `FocusedSVC` as an imbalanced-learn sampler.

    Every class ends at one size: `keep` times the largest, but no less than the smallest. A larger
    class keeps its rows nearest the other classes, and a smaller one is repeated at random.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray
        The given row behind each returned row.
    sampling_strategy_ : dict
        How many rows each class ends with.

    References
    ----------
    See `FocusedSVC`.

    Examples
    --------
    >>> from skewsvm import FocusedSampler
    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [6.0]], [0, 0, 0, 0, 1]
    >>> FocusedSampler(kernel="linear").fit_resample(X, y)
    ([[2.0], [3.0], [6.0], [6.0]], [0, 0, 1, 1])
    """

    _sampling_type: ClassVar[str] = "bypass"
    sampling_strategy: ClassVar[str] = "all"

    def _resample(self, X: Rows, y: Any, rng: np.random.Generator) -> tuple[Rows, Any]:
        labels, counts = np.unique(y, return_counts=True)
        size, chosen = self._size(counts.min(), counts.max()), []
        for label, count in zip(labels, counts, strict=True):
            if count > size:
                with self._task(X, y != label, (labels[counts.argmin()], label), rng) as task:
                    chosen.append(self._border(task, size))
            else:
                members = np.flatnonzero(y == label)
                chosen += [members, rng.choice(members, size - count)]
        self.sampling_strategy_ = dict.fromkeys(labels.tolist(), int(size))
        self.sample_indices_ = np.sort(np.concatenate(chosen))
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags
