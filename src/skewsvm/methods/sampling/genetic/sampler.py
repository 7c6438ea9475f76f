"""Genetic oversampling as an imbalanced-learn sampler."""

from typing import Any

import numpy as np

from skewsvm.core.arrays import Rows
from skewsvm.core.forms import stack_rows
from skewsvm.methods.base.settings import FLAG, estimator, setting
from skewsvm.methods.sampling.draws import cycle
from skewsvm.methods.sampling.genetic.search import GeneticSearch
from skewsvm.methods.sampling.samplers import GuidedBySVM, OverSampler

_REPORTED = ("synthetic_rows_", "fitness_history_", "best_fitness_", "fitness_indices_")


@estimator
class GeneticSampler(GeneticSearch, GuidedBySVM, OverSampler):
    """The search of `GeneticSVC` as an imbalanced-learn sampler, for any classifier.

    The result is the given rows, then the best individual's, then any copies. With more than two
    classes, each class that is to grow is searched against all the others together.

    Parameters
    ----------
    fill : bool, default=True
        The search decides how many rows it keeps, and they seldom balance the classes. True meets
        `sampling_strategy` exactly, by repeating the class's real rows evenly, or by a draw from
        the evolved rows if they are too many (our choice). False adds the evolved rows alone, as
        the paper does.

    Attributes
    ----------
    sampling_strategy_ : dict
        How many rows each class lacked.
    synthetic_rows_, fitness_history_, best_fitness_, fitness_indices_
        As for `GeneticSVC`. Unless exactly one class grew, each is a list, one entry a class.

    References
    ----------
    See `GeneticSVC`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_classification
    >>> from skewsvm import GeneticSampler
    >>> X, y = make_classification(300, 5, weights=[0.9], flip_y=0, random_state=0)
    >>> X, y = GeneticSampler(random_state=0).fit_resample(X, y)
    >>> np.bincount(y).tolist()
    [271, 271]
    """

    fill: bool = setting(True, FLAG)

    def _resample(self, X: Rows, y: Any, rng: np.random.Generator) -> tuple[Rows, Any]:
        self._searches: list[dict[str, Any]] = []
        resampled = super()._resample(X, y, rng)
        for name in _REPORTED:
            values = [facts[name] for facts in self._searches]
            setattr(self, name, values[0] if len(values) == 1 else values)
        return resampled

    def _new_rows(self, X: Rows, y: Any, label: Any, count: int, rng: np.random.Generator) -> Rows:
        with self._task(X, y == label, (label, y[y != label][0]), rng) as task:
            rows = self._search(task).rows
        self._searches.append(task.fit_state.facts)
        if not self.fill:
            return rows
        if rows.shape[0] >= count:
            return rows[np.sort(rng.choice(rows.shape[0], count, replace=False))]
        return stack_rows([rows, X[cycle(task.positives, count - rows.shape[0], rng)]])
