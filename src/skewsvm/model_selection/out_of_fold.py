"""The one out-of-fold loop: many candidates of any classifier, on many folds.

An estimator may declare two hooks. `_shared_fits(candidates)` returns a faster `Fits`, or None.
`_stand_in_for(shortage)` adjusts an unfitted copy so that, on a fold's fewer rows, it scores on
the scale of the last fit.
"""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Floats
from skewsvm.core.threads import OutOfTime, check_stop, map_threads, serial_blas
from skewsvm.model_selection import fitting
from skewsvm.model_selection.folds import Fold

Candidate = dict[str, Any]


@dataclass(eq=False)
class FoldFit:
    """One candidate on one fold: its scores and labels for the test rows, or the error instead."""

    model: Any = None
    scores: Floats | None = None
    labels: np.ndarray | None = None
    error: Exception | None = None
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    #: What `visit` made of it.
    result: Any = None


class Fits:
    """Fits each candidate from scratch, through the public interface."""

    def __init__(self, estimator: Any, candidates: Sequence[Candidate]) -> None:
        self.estimator, self.candidates = estimator, candidates

    def plan(self, folds: Sequence[Fold]) -> list[tuple[list[int], int]]:
        """The jobs: each is a path of candidates to fit one after another, and a fold's number."""
        return [([place], k) for place in range(len(self.candidates)) for k in range(len(folds))]

    def walk(self, path: list[int], fold: Fold, at_full_size: bool) -> Generator[FoldFit]:
        for place in path:
            model = clone(self.estimator).set_params(**clone(self.candidates[place], safe=False))
            if at_full_size and hasattr(model, "_stand_in_for"):
                model._stand_in_for(fold.shortage)
            train = fold.samples.take(fold.train)
            fit = partial(fitting.fit, samples=train)
            yield timed_fit(model, fit, fitting.scores_and_labels, fold.test.X)


def timed_fit(model: Any, fit: Callable[..., Any], score: Callable[..., Any], X: Any) -> FoldFit:
    """`fit(model)`, then `score(model, X)`. An error is kept, not raised."""
    check_stop()
    started = time.perf_counter()
    try:
        fit(model)
        fitted = time.perf_counter()
        scores, labels = score(model, X)
    except OutOfTime:
        raise
    except Exception as error:
        return FoldFit(error=error)
    return FoldFit(model, scores, labels, None, fitted - started, time.perf_counter() - fitted)


def out_of_fold(
    estimator: Any,
    candidates: Sequence[Candidate],
    folds: Any,
    *,
    visit: Callable[[FoldFit, int], Any] | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    at_full_size: bool = False,
) -> list[list[FoldFit | None]]:
    """Fit each candidate on each of a sequence of `Fold`s; the result is by candidate, then fold.

    `visit(fit, fold number)` sees each model before it is let go. `stop` gets a path's results so
    far, and may end it; the candidates that it skips are None. With `at_full_size`, scores are on
    the scale of a fit on all rows, so that a threshold carries over.
    """
    table: list[list[FoldFit | None]] = [[None] * len(folds) for _ in candidates]
    declared = getattr(estimator, "_shared_fits", None)
    fits = (declared and declared(candidates)) or Fits(estimator, candidates)

    def run(job: tuple[list[int], int]) -> None:
        path, number = job
        results = []
        with closing(fits.walk(path, made[number], at_full_size)) as walk:
            for place, fit in zip(path, walk, strict=True):
                if visit and not fit.error:
                    fit.result = visit(fit, number)
                    results.append(fit.result)
                fit.model, table[place][number] = None, fit
                if stop and results and stop(results):
                    break

    with serial_blas():
        made = map_threads(folds.__getitem__, range(len(folds)))
        map_threads(run, fits.plan(made))
    return table
