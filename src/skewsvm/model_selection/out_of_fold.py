"""The one out-of-fold loop: many candidates of any classifier, on many folds."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from skewsvm.core.threads import map_threads, serial_blas
from skewsvm.model_selection.protocol import Candidate, Fits, FoldFit, declared


def out_of_fold(
    estimator: Any,
    candidates: Sequence[Candidate],
    folds: Any,
    *,
    numbers: Sequence[int] | None = None,
    visit: Callable[[FoldFit, int], Any] | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    at_full_size: bool = False,
) -> list[list[FoldFit | None]]:
    """Fit each candidate on each of a sequence of `Fold`s; the result is by candidate, then fold.

    `numbers` picks some of the folds. `visit(fit, its place among them)` sees each model before it
    is let go. `stop` gets a path's results so far, and may end it; the candidates that it skips are
    None. With `at_full_size`, scores have the scale of a fit on all rows, so thresholds carry over.
    """
    numbers = range(len(folds)) if numbers is None else numbers
    table: list[list[FoldFit | None]] = [[None] * len(numbers) for _ in candidates]
    fits = declared(estimator)._shared_fits(candidates) or Fits(estimator, candidates)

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
        made = map_threads(folds.__getitem__, numbers)
        map_threads(run, fits.plan(made))
    return table
