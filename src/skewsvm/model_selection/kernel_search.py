"""Grid search on shared kernels and warm starts, with quick twins of the usual scorers."""

import inspect
import time
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import ClassifierMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from skewsvm.core.arrays import Floats
from skewsvm.core.threads import budget
from skewsvm.errors import InputError
from skewsvm.metrics.counts import (
    Confusion,
    average_precision,
    binary_counts,
    confusion_matrix,
    matrix_mcc,
    roc_auc,
)
from skewsvm.model_selection import fitting
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.protocol import Candidate, FoldFit, declared, scores_and_labels
from skewsvm.model_selection.samples import Samples

_ROW_ARGUMENTS = ("sample_weight", "groups", "times")


def _balanced_accuracy(matrix: Floats) -> Any:
    recalls = [row[k] / sum(row) for k, row in enumerate(matrix.tolist()) if sum(row) > 0]
    return sum(recalls) / len(recalls) if recalls else np.nan


_OF_MATRIX: dict[Any, Callable[[Floats], Any]] = {
    "accuracy": lambda matrix: matrix.trace() / matrix.sum(),
    "balanced_accuracy": _balanced_accuracy,
    "matthews_corrcoef": matrix_mcc,
}
# These take label 1 as positive, so they have twins only where that is the later of two classes.
_OF_COUNTS: dict[Any, Callable[[Confusion], Any]] = {
    "f1": Confusion.fbeta,
    "recall": lambda counts: counts.sensitivity,
    "precision": lambda counts: counts.precision,
}
_OF_RANKING: dict[Any, Callable[..., float]] = {
    "roc_auc": roc_auc,
    "average_precision": average_precision,
}


class KernelSearchCV(GridSearchCV):
    """``GridSearchCV`` on shared kernel values, each C starting from the solution for the last.

    Parameters, fitted attributes and methods are those of
    :class:`sklearn.model_selection.GridSearchCV`. The fast search covers every skewsvm method,
    alone or as the last step of a scikit-learn ``Pipeline`` whose other steps the grid leaves
    alone. Any other search is handed to ``GridSearchCV``, so the results never differ by more than
    the solver's tolerance. It is always exhaustive.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict or list of dicts
    scoring, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in ``GridSearchCV``. The fast search prints nothing.
    n_jobs : int or None, default=None
        Threads; None means all that are free.

    Attributes
    ----------
    cv_results_, best_estimator_, best_params_, best_score_, best_index_, n_splits_, refit_time_
        As in ``GridSearchCV``.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skewsvm import SVC, KernelSearchCV
    >>> X, y = make_moons((200, 20), noise=0.1, random_state=0)
    >>> search = KernelSearchCV(SVC(), {"C": [0.01, 100]}, scoring="balanced_accuracy")
    >>> search.fit(X, y).best_params_
    {'C': 100}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search the grid.

        `groups` goes to the splitter. It, `times` and `sample_weight` also go to every step of a
        pipeline that takes them, and so to a method's own inner splits.
        """
        candidates = list(ParameterGrid(self.param_grid))
        if np.ndim(y) != 1 or not self._is_ours(candidates, params):
            super().fit(X, y, **self._addressed(params))
            return self
        X, y = indexable(X, y)
        given = (params.get(name) for name in _ROW_ARGUMENTS)
        weight, groups, times = (v if v is None else np.broadcast_to(v, len(y)) for v in given)
        samples = Samples(X, y, weight, groups, times)
        splits = self._splits(samples)
        with budget(threads=self.n_jobs):
            table = self._search(candidates, samples, splits)
            self._report_failures(table)
            self.cv_results_ = _results(candidates, table, self.error_score)
            self.n_splits_ = len(splits)
            self._choose_and_refit(samples)
        return self

    def _is_ours(self, candidates: list[Candidate], params: dict[str, Any]) -> bool:
        """Whether the search is of one of our methods, after steps that the grid leaves alone."""
        routing = params and get_config()["enable_metadata_routing"]
        if not candidates or routing or not set(params) <= set(_ROW_ARGUMENTS):
            return False
        head, method, settings = _split_pipeline(self.estimator, candidates)
        if settings is None or not declared(method)._is_kernel_method:
            return False
        if head is not None and any(map(callable, named_scorings(self.scoring).values())):
            return False  # a scorer of the user's own must see the whole pipeline
        kernels = [getattr(method, "kernel", None), *(c.get("kernel") for c in settings)]
        return "precomputed" not in kernels or (
            head is None and bool(declared(method)._shared_fits(settings))
        )

    def _addressed(self, params: dict[str, Any]) -> dict[str, Any]:
        """`GridSearchCV` keeps `groups` for its splitter, unless they are addressed to a step."""
        if not isinstance(self.estimator, Pipeline) or get_config()["enable_metadata_routing"]:
            return params
        routed = fitting.route(self.estimator, {name: params.get(name) for name in _ROW_ARGUMENTS})
        delivered = {name.rpartition("__")[2] for name in routed} - {"groups"}
        return routed | {name: value for name, value in params.items() if name not in delivered}

    def _splits(self, samples: Samples) -> list[Any]:
        splitter, rows = check_cv(self.cv, samples.y, classifier=True), np.arange(len(samples))
        arguments = samples.X, samples.y, samples.groups
        splits = [(rows[train], rows[test]) for train, test in splitter.split(*arguments)]
        if not splits:
            raise InputError("No fits were performed. Was the CV iterator empty?")
        if len(splits) != (expected := splitter.get_n_splits(*arguments)):
            raise InputError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {expected} splits, got {len(splits)}"
            )
        return splits

    def _search(self, candidates: list[Candidate], samples: Samples, splits: list[Any]) -> Any:
        """By candidate, then fold, a fit whose result maps "test" and "train" to scores by name."""
        head, method, settings = _split_pipeline(self.estimator, candidates)
        folds = InnerFolds(samples, head, splits, refit_encoder=True)
        scorers = Scorers(method, self.scoring, np.unique(samples.y))

        def score(fit: FoldFit, number: int) -> dict[str, dict[str, float]] | None:
            fold, started = folds[number], time.perf_counter()
            try:
                assert fit.scores is not None and fit.labels is not None
                scores = {"test": scorers(fit.model, fold.test, fit.scores, fit.labels)}
                fit.score_seconds += time.perf_counter() - started
                if self.return_train_score:
                    train = fold.samples.take(fold.train)
                    answers = scores_and_labels(fit.model, train.X)
                    scores["train"] = scorers(fit.model, train, *answers)
            except Exception as error:
                fit.error = error
                return None
            return scores

        table = out_of_fold(method, settings, folds, visit=score)
        self.multimetric_ = is_multimetric(self.scoring) or scorers.gave_several
        return table

    def _report_failures(self, table: list[list[FoldFit]]) -> None:
        errors = [fit.error for row in table for fit in row if fit.error]
        total = sum(map(len, table))
        if errors and (self.error_score == "raise" or len(errors) == total):
            raise errors[0]
        if errors:
            message = f"{len(errors)} of {total} fits failed; the first error was: {errors[0]}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)

    def _choose_and_refit(self, samples: Samples) -> None:
        scorings = named_scorings(self.scoring).items()
        scorers = {name: check_scoring(self.estimator, scoring) for name, scoring in scorings}
        self.scorer_ = scorers if is_multimetric(self.scoring) else scorers["score"]
        if self.multimetric_ and not self.refit:
            return
        self._choose(self.cv_results_)
        if self.refit:
            started = time.perf_counter()
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            self.best_estimator_ = fitting.fit(best, samples)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_

    def _choose(self, results: dict[str, Any]) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("refit must return an integer: the best candidate's position.")
            if not 0 <= int(self.best_index_) < len(results["params"]):
                raise IndexError(f"refit returned {self.best_index_}, an index out of range.")
        else:
            name = self.refit if self.multimetric_ else "score"
            if f"rank_test_{name}" not in results:
                raise InputError(f"With several scores, refit must name one of them; got {name!r}.")
            self.best_index_ = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]


def _split_pipeline(estimator: Any, candidates: list[Candidate]) -> tuple[Any, Any, Any]:
    """The earlier steps, the last, and its own candidates: None if they touch the earlier steps."""
    if type(estimator) is not Pipeline or len(estimator) < 2:
        return None, estimator, candidates
    prefix = f"{estimator.steps[-1][0]}__"
    if not all(key.startswith(prefix) for candidate in candidates for key in candidate):
        return estimator[:-1], estimator[-1], None
    own = [{key.removeprefix(prefix): value for key, value in c.items()} for c in candidates]
    return estimator[:-1], estimator[-1], own


def _results(
    candidates: list[Candidate], table: list[list[FoldFit]], error_score: Any
) -> dict[str, Any]:
    """`cv_results_`, with `GridSearchCV`'s keys."""
    results: dict[str, Any] = {}

    def summarise(key: str, values: Any) -> None:
        results[f"mean_{key}"] = np.mean(values, axis=1)
        results[f"std_{key}"] = np.std(values, axis=1)

    summarise("fit_time", [[fit.fit_seconds for fit in row] for row in table])
    summarise("score_time", [[fit.score_seconds for fit in row] for row in table])
    for key in dict.fromkeys(key for candidate in candidates for key in candidate):
        results[f"param_{key}"] = _parameter_column(candidates, key)
    results["params"] = candidates
    example = next(fit.result for row in table for fit in row if fit.result)
    for part, name in ((part, name) for name in example["test"] for part in example):
        scores = np.array(
            [[f.result[part][name] if f.result else error_score for f in row] for row in table],
            float,
        )
        results.update({f"split{k}_{part}_{name}": column for k, column in enumerate(scores.T)})
        summarise(f"{part}_{name}", scores)
        if part == "test":
            means = np.nan_to_num(scores.mean(axis=1), nan=-np.inf)
            results[f"rank_test_{name}"] = rankdata(-means, method="min").astype(np.int32)
    return results


def _parameter_column(candidates: list[dict[str, Any]], key: str) -> np.ma.MaskedArray:
    values = [candidate[key] for candidate in candidates if key in candidate]
    numeric = all(isinstance(value, int | float | np.number) for value in values)
    column = np.ma.masked_all(len(candidates), np.array(values).dtype if numeric else object)
    for position, candidate in enumerate(candidates):
        if key in candidate:
            column[position] = candidate[key]
    return column


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, dict | list | tuple | set)


def named_scorings(scoring: Any) -> dict[str, Any]:
    """`scoring` by the name that each gets in `cv_results_`."""
    if isinstance(scoring, dict):
        return scoring
    return {name: name for name in scoring} if is_multimetric(scoring) else {"score": scoring}


class Scorers:
    """Scores fitted models of these `classes`."""

    def __init__(self, estimator: Any, scoring: Any, classes: np.ndarray) -> None:
        check_scoring(estimator, scoring)  # refuses repeated names, and an empty list
        scorings, self._classes = named_scorings(scoring), classes
        self._general = {name: check_scoring(estimator, s) for name, s in scorings.items()}
        own = "accuracy" if type(estimator).score is ClassifierMixin.score else None
        self._twins = {
            name: own if s is None else s if isinstance(s, str) else None
            for name, s in scorings.items()
        }
        #: Whether a scorer has answered with a dict of several scores.
        self.gave_several = False

    def __call__(
        self, model: Any, rows: Samples, scores: Floats, labels: np.ndarray
    ) -> dict[str, float]:
        """`scores` and `labels` are the model's for these rows."""
        actual, predicted = (self._classes.searchsorted(np.asarray(y)) for y in (rows.y, labels))
        matrix = confusion_matrix(actual, predicted, len(self._classes), rows.weight)
        binary = self._classes.tolist()[1:] == [1] and matrix.sum(axis=1).all()
        results = {}
        for name, twin in self._twins.items():
            if twin in _OF_MATRIX:
                results[name] = _OF_MATRIX[twin](matrix)
            elif binary and twin in _OF_COUNTS:
                results[name] = _OF_COUNTS[twin](binary_counts(matrix))
            elif binary and twin in _OF_RANKING:
                results[name] = _OF_RANKING[twin](actual == 1, scores, rows.weight)
            else:
                value = _call(self._general[name], model, rows)
                self.gave_several |= isinstance(value, dict)
                results.update(value if isinstance(value, dict) else {name: value})
        return results


def _call(scorer: Any, model: Any, rows: Samples) -> Any:
    """As `GridSearchCV` does, give the weights to a scorer that takes them, and warn of others."""
    if rows.weight is None:
        return scorer(model, rows.X, rows.y)
    if "sample_weight" in inspect.signature(scorer).parameters or hasattr(
        scorer, "get_metadata_routing"
    ):
        try:
            return scorer(model, rows.X, rows.y, sample_weight=rows.weight)
        except TypeError as error:  # `make_scorer` does not show what its metric takes
            if "sample_weight" not in str(error):
                raise
    message = f"The scoring {scorer} does not support sample_weight, so it ignores the weights."
    warnings.warn(message, UserWarning, stacklevel=2)
    return scorer(model, rows.X, rows.y)
