"""The held-out rows of all folds, put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skewsvm.comparison.outcomes import FoldResult
from skewsvm.scoring.splits import Split


@dataclass(frozen=True)
class HeldOut:
    """One entry per held-out row, fold after fold. Classes are given by position.

    Scores of different folds come from different models. For two classes, ``margins`` puts them
    on one scale: log-odds past the fold's threshold.
    """

    rows: np.ndarray
    folds: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    native: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray
    margins: np.ndarray | None

    @classmethod
    def gather(
        cls, results: Sequence[FoldResult], folds: Sequence[Split], y: np.ndarray
    ) -> "HeldOut":
        rows = np.concatenate([test for _, test in folds])
        scored = [(result.tuned.decision, result.scores) for result in results]
        margins = None
        if results[0].scores.ndim == 1:
            margins = np.concatenate([decision.margins(scores) for decision, scores in scored])
        return cls(
            rows=rows,
            folds=np.repeat(np.arange(len(folds)), [len(test) for _, test in folds]),
            actual=y[rows],
            predicted=np.concatenate([result.predicted for result in results]),
            native=np.concatenate([result.native for result in results]),
            scores=np.concatenate([result.scores for result in results]),
            probabilities=np.concatenate([d.probabilities(scores) for d, scores in scored]),
            margins=margins,
        )

    def by_fold(self) -> list[np.ndarray]:
        """A mask for each fold."""
        return [self.folds == fold for fold in range(self.folds[-1] + 1)]
