"""Out-of-fold scores for rows that the last fit cannot tell apart."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.samples import take_rows

# A row's own label hardly moves a score that so many of its class, or of all rows, share.
_ROWS_OF_A_CLASS, _SHARE_OF_ROWS = 10, 0.05
# Smaller ties than this share of the rows move no figure.
_LEAST_SHARE = 0.005
_DECIMALS = 6


def with_ties(scores: Floats, folds: InnerFolds, last_fit: Callable[[Any], Floats]) -> Floats:
    """Give a large set of identical rows the one score that ``last_fit`` gives them.

    Each fold scores them a little differently, so a threshold could seem to flag only some of them,
    which the final model cannot do. Votes need no correction: all folds share their values.
    """
    if scores.ndim == 1:
        return _with_ties(scores, folds, lambda: _last_scores(folds, last_fit))
    last = cache(lambda: _last_scores(folds, last_fit))
    columns = [_with_ties(own, folds, lambda k=k: last()[:, k]) for k, own in enumerate(scores.T)]
    return np.column_stack(columns) if last.cache_info().misses else scores


def _last_scores(folds: InnerFolds, last_fit: Callable[[Any], Floats]) -> Floats:
    X = take_rows(folds.samples.X, folds.tested_rows)
    return last_fit(X if folds.encoder is None else folds.encoder.transform(X)).round(_DECIMALS)


def _with_ties(scores: Floats, folds: InnerFolds, last_scores: Callable[..., Floats]) -> Floats:
    fold = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds.splits])
    _, first, value, repeats = np.unique(
        scores.round(_DECIMALS), return_index=True, return_inverse=True, return_counts=True
    )
    in_one_fold = np.bincount(value, fold != fold[first][value]) == 0
    least = max(_ROWS_OF_A_CLASS, _LEAST_SHARE * len(scores))
    if repeats[in_one_fold].max(initial=0) < max(3, least / len(folds)):
        return scores
    last, y = last_scores(), folds.samples.y[folds.tested_rows]
    _, tie, sizes = np.unique(last, return_inverse=True, return_counts=True)
    was_split = np.bincount(tie, (in_one_fold & (repeats > 1))[value]) > sizes / 2
    cell = folds.samples.n_classes * tie + y
    of_own_class = np.bincount(cell)[cell]
    is_steady = (of_own_class >= _ROWS_OF_A_CLASS) | (sizes >= _SHARE_OF_ROWS * len(y))[tie]
    replaced = (was_split & (sizes >= least))[tie] & is_steady
    return np.where(replaced, last, scores) if replaced.any() else scores
