"""Grid search on shared kernels and warm starts."""

import time
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

from skewsvm.core.forms import stack_rows
from skewsvm.core.threads import budget, map_threads
from skewsvm.errors import InputError
from skewsvm.methods.base import Method
from skewsvm.methods.validation import check_training_data
from skewsvm.model_selection.scorers import Scorers, named_scorings
from skewsvm.model_selection.sweep import Folds, Outcome, visit_fits

#: By candidate, then fold; a result maps "test" and perhaps "train" to the scores by name.
Outcomes = list[list[Outcome[dict[str, dict[str, float]]]]]


class KernelSearchCV(GridSearchCV):
    """``GridSearchCV`` on shared kernel values, each C starting from the solution for the last.

    Parameters, fitted attributes and methods are those of
    :class:`sklearn.model_selection.GridSearchCV`. The fast search covers every skewsvm method,
    alone or as the last step of a scikit-learn ``Pipeline`` whose other steps the grid leaves
    alone. Any other search is handed to ``GridSearchCV``, so the results never differ by more than
    the solver's tolerance.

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
        """Search the grid. `groups` goes to the splitter and to the method's own inner splits."""
        candidates = list(ParameterGrid(self.param_grid))
        if y is None or not self._can_share_kernels(candidates, params):
            super().fit(X, y, **params)
            return self
        X, y = indexable(X, y)
        splitter = check_cv(self.cv, y, classifier=True)
        folds: Any = [
            tuple(map(np.asarray, fold)) for fold in splitter.split(X, y, params.get("groups"))
        ]
        search = self._search_pipeline if type(self.estimator) is Pipeline else self._search
        with budget(threads=self.n_jobs):
            outcomes = search(self.estimator, candidates, X, y, folds, params)
            self._report_failures(outcomes)
            self.cv_results_ = _results(candidates, outcomes, self.error_score)
            self.n_splits_ = len(folds)
            self._choose_and_refit(X, y, params)
        return self

    def _can_share_kernels(self, candidates: list[dict[str, Any]], params: dict[str, Any]) -> bool:
        if not candidates or (params and get_config()["enable_metadata_routing"]):
            return False
        if isinstance(self.estimator, Method):
            own = getattr(self.estimator, "kernel", None)
            kernels = [own, *(candidate.get("kernel", own) for candidate in candidates)]
            same_input = len({(k == "precomputed", callable(k)) for k in kernels}) == 1
            return same_input and set(params) <= {"sample_weight", "groups", "times"}
        if type(self.estimator) is not Pipeline or len(self.estimator) < 2:
            return False
        name, last = self.estimator.steps[-1]
        return (
            isinstance(last, Method)
            and not last._is_precomputed
            and set(params) <= {"groups"}
            and all(key.startswith(f"{name}__") for candidate in candidates for key in candidate)
            and not any(map(callable, named_scorings(self.scoring).values()))
        )

    def _search(
        self,
        method: Method,
        candidates: list[dict[str, Any]],
        X: Any,
        y: Any,
        folds: Folds,
        params: dict[str, Any],
    ) -> Outcomes:
        checked, weight = clone(method), params.get("sample_weight")
        data = check_training_data(checked, X, y, weight, params.get("groups"), params.get("times"))
        scorers = Scorers(checked, self.scoring, X, data, weight is not None)

        def score(model: Method, fold: int) -> dict[str, dict[str, float]]:
            train, test = folds[fold]
            parts = {"test": test, "train": train} if self.return_train_score else {"test": test}
            return {part: scorers(model, rows) for part, rows in parts.items()}

        return visit_fits(checked, candidates, data, folds, score)

    def _search_pipeline(
        self,
        pipeline: Pipeline,
        candidates: list[dict[str, Any]],
        X: Any,
        y: Any,
        folds: Folds,
        params: dict[str, Any],
    ) -> Outcomes:
        """Fit the earlier steps once per fold, on its training rows, and search the last step."""
        settings = [{key.split("__", 1)[1]: value for key, value in c.items()} for c in candidates]

        def search_fold(fold: tuple[Any, Any]) -> Outcomes:
            train, test = fold
            head, labels = clone(pipeline[:-1]), np.asarray(y)
            parts = [
                head.fit_transform(_safe_indexing(X, train), labels[train]),
                head.transform(_safe_indexing(X, test)),
            ]
            local = (np.arange(len(train)), len(train) + np.arange(len(test)))
            rows, labels = stack_rows(parts), labels[np.concatenate(fold)]
            return self._search(pipeline[-1], settings, rows, labels, [local], {})

        by_fold = map_threads(search_fold, folds)
        return [[fold[position][0] for fold in by_fold] for position in range(len(candidates))]

    def _report_failures(self, outcomes: Outcomes) -> None:
        errors = [outcome.error for row in outcomes for outcome in row if outcome.error]
        total = sum(map(len, outcomes))
        if errors and (self.error_score == "raise" or len(errors) == total):
            raise errors[0]
        if errors:
            message = f"{len(errors)} of {total} fits failed; the first error was: {errors[0]}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)

    def _choose_and_refit(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        results, scorings = self.cv_results_, named_scorings(self.scoring)
        self.multimetric_ = "rank_test_score" not in results or "score" not in scorings
        scorers = {name: check_scoring(self.estimator, s) for name, s in scorings.items()}
        self.scorer_ = scorers.get("score", scorers)
        if self.multimetric_ and not self.refit:
            return
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("refit must return an integer: the best candidate's position.")
        else:
            name = self.refit if self.multimetric_ else "score"
            if f"rank_test_{name}" not in results:
                raise InputError(f"With several scores, refit must name one of them; got {name!r}.")
            self.best_index_ = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            started = time.perf_counter()
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            self.best_estimator_ = best.fit(X, y, **(params if isinstance(best, Method) else {}))
            self.refit_time_ = time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_


def _results(
    candidates: list[dict[str, Any]], outcomes: Outcomes, error_score: Any
) -> dict[str, Any]:
    """`cv_results_`, with `GridSearchCV`'s keys."""
    results: dict[str, Any] = {}

    def summarise(key: str, table: Any) -> None:
        results[f"mean_{key}"], results[f"std_{key}"] = (
            np.mean(table, axis=1),
            np.std(table, axis=1),
        )

    summarise("fit_time", [[outcome.fit_seconds for outcome in row] for row in outcomes])
    summarise("score_time", [[outcome.visit_seconds for outcome in row] for row in outcomes])
    for key in dict.fromkeys(key for candidate in candidates for key in candidate):
        results[f"param_{key}"] = _parameter_column(candidates, key)
    results["params"] = candidates
    example = next(outcome.result for row in outcomes for outcome in row if outcome.result)
    for part, name in ((part, name) for name in example["test"] for part in example):
        table = np.array(
            [[o.result[part][name] if o.result else error_score for o in row] for row in outcomes],
            float,
        )
        results.update({f"split{k}_{part}_{name}": column for k, column in enumerate(table.T)})
        summarise(f"{part}_{name}", table)
        if part == "test":
            means = np.nan_to_num(table.mean(axis=1), nan=-np.inf)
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
