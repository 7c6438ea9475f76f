"""How far the saved model may differ from the folds' models, which are all that was measured.

The constants are set so that intervals cover as they should in benchmarks/coverage.py.
"""

import numpy as np
from scipy.special import ndtri

from skewsvm.evaluation.answers import Answers
from skewsvm.evaluation.intervals import Doubt, Tally
from skewsvm.scoring.metrics import class_counts

# A held-out row also trains the other folds' models, which matters most in a small class.
_SMALL_CLASS = 4.0
# The saved model learns from more rows than the folds' did.
_MORE_ROWS = 4.0
# What it gains by them: normal quantiles for each factor of e, times the root of a class's rows.
_LEARNING = 1.5
# A model fitted last never scores quite as it did out of fold: this variance, over the rows.
_REFIT = 3.0
# A few folds tell little of a variance, so only part of what they show is believed; in a class of
# this many rows, half of that.
_BELIEVED, _STEADY_ROWS = 0.25, 100


def overlap(class_rows: np.ndarray, trained_share: float) -> np.ndarray:
    """For each class, how many times less a held-out row tells than an independent one."""
    return (
        1 + _MORE_ROWS * np.log(max(trained_share, 0.5)) ** 2 + _SMALL_CLASS / np.sqrt(class_rows)
    )


def doubt_of(
    answers: Answers,
    inner: np.ndarray,
    saved: np.ndarray | None,
    trained_share: float,
) -> Doubt:
    """``inner`` has each fold's confusion matrix from tuning, and ``saved`` the saved model's.

    Those show where each threshold landed, with little noise. Without ``saved``, the threshold of
    a model fitted last may land anywhere that the folds' did.
    """
    rows = np.maximum(Tally.of(answers).effective_rows, 1.0)
    held, tuned = (class_counts(each).sensitivity for each in (answers.fold_matrices, inner))
    recall = (held.mean(axis=0) * rows + 1) / (rows + 2)
    sampling = len(held) / answers.repeats / rows / trained_share
    surprise = np.maximum(_variance(_angle(held) - _angle(tuned)) - sampling, 0)
    # From the scale of angles to that of normal quantiles.
    stretch = recall * (1 - recall) * 2 * np.pi * np.exp(ndtri(recall) ** 2)
    wander = _REFIT / rows + _BELIEVED * rows / (rows + _STEADY_ROWS) * surprise * stretch

    def quantile(share: np.ndarray) -> np.ndarray:
        return ndtri((share * rows + 0.5) / (rows + 1))

    overlaps = overlap(np.maximum(answers.class_rows, 1), trained_share)
    learning = -_LEARNING * np.log(max(trained_share, 0.5)) / np.sqrt(answers.class_rows)
    if len(rows) > 2:
        return Doubt(overlaps, 0.0, wander, learning)
    if saved is None:
        return Doubt(overlaps, 0.0, wander + _variance(quantile(tuned)), learning)
    offset = quantile(class_counts(saved).sensitivity) - quantile(tuned.mean(axis=0))
    return Doubt(overlaps, offset, wander, learning)


def _angle(share: np.ndarray) -> np.ndarray:
    """The scale on which a share of n rows has a variance of 1 / n, whatever its size."""
    return 2 * np.arcsin(np.sqrt(share.clip(0, 1)))


def _variance(by_fold: np.ndarray) -> np.ndarray:
    return by_fold.var(axis=0, ddof=min(1, len(by_fold) - 1))
