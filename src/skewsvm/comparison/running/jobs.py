"""One job is one method in one outer fold: tune it, fit it, and score the test rows."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.utils import get_tags
from threadpoolctl import ThreadpoolController

from skewsvm.comparison.contenders import EXACT_ROWS, Contender
from skewsvm.comparison.outcomes import FitFailure, FoldResult, Job, JobResult
from skewsvm.comparison.problem import Problem
from skewsvm.comparison.running.schedule import Allowance
from skewsvm.comparison.statistics.standings import preference
from skewsvm.core.interpolation import interpolate_columns
from skewsvm.core.kernels import Kernel
from skewsvm.core.mixing import Mixer
from skewsvm.core.threads import budget, check_stop, thread_budget
from skewsvm.errors import InputError
from skewsvm.inspection.importance import column_losses
from skewsvm.methods.svc.exact import SVC
from skewsvm.model_selection.protocol import class_scores, tunes_itself
from skewsvm.model_selection.tuner import Tuned, tune
from skewsvm.table_model.training import naming_classes

# A method that cannot be chosen needs inner folds only to be tuned and to place its threshold.
_RARE_ROWS_FOR_A_YARDSTICK = 150


@dataclass(frozen=True)
class Runner:
    """Goes whole to each worker process, so it holds its maker's scikit-learn configuration."""

    problem: Problem
    contenders: Mapping[str, Contender]
    config: dict[str, Any] = field(default_factory=get_config)

    def run(self, job: Job, allowance: Allowance) -> JobResult:
        """Never raises for a method's own fault: one method must not stop the others."""
        contender, start = self.contenders[job.method], time.monotonic()
        patience = allowance.give_up_after
        try:
            if contender.is_reference and self._lacks_sparse_input(contender):
                return FitFailure("skipped", "It takes no sparse matrix.")
            with config_context(**self.config), _openmp().limit(limits=thread_budget()):
                with budget(deadline=None if patience is None else start + patience):
                    tuned = self._tune(job, allowance.seconds)
                test = self.problem.test(job.fold, contender.rows)
                scores = class_scores(tuned.estimator, test.X)
                native = scores > 0 if scores.ndim == 1 else tuned.estimator.predict(test.X)
            if not np.isfinite(scores).all():
                raise InputError("Its scores for the test rows are not all finite.")
        except Exception as error:
            return FitFailure.of(error)
        estimator = tuned.estimator if contender.can_win else None
        tuned = replace(tuned, estimator=estimator, held=None, held_rows=None)
        return FoldResult(
            tuned, scores, np.ravel(native).astype(np.int16), time.monotonic() - start
        )

    def importance(self, job: Job, tuned: Tuned) -> dict[str, float]:
        settings, model = self.problem.settings, tuned.estimator
        if model is None:  # a checkpoint leaves it out
            model = self._tune(job, settings.time_budget and settings.time_budget / 100).estimator
        training, test = self.problem.training(job.fold), self.problem.test(job.fold)
        sources = training.encoder.output_sources_
        return column_losses(
            lambda X: class_scores(model, X), training.whole, test, sources, settings.seed
        )

    def _lacks_sparse_input(self, contender: Contender) -> bool:
        is_sparse = sparse.issparse(self.problem.dataset.features)
        return is_sparse and not get_tags(contender.plan.estimator()).input_tags.sparse

    def _tune(self, job: Job, seconds: float | None) -> Tuned:
        problem, contender, start = self.problem, self.contenders[job.method], time.monotonic()
        contender.plan.check_size(min(len(problem.y), EXACT_ROWS))
        check_stop()
        settings = problem.tuning(problem.splits[job.fold][0])
        folds = problem.training(job.fold, contender.rows)
        rows, n_columns = folds.whole.X.shape
        if settings.exhaustive:
            search = contender.search(n_columns, problem.labels, settings.seed)
        else:
            search = contender.pruned_search((rows, n_columns), problem.labels, settings.seed)
            if not (contender.can_win or contender.twin_of):
                folds = folds.enough(_RARE_ROWS_FOR_A_YARDSTICK)
        seconds = seconds and max(0.0, seconds - (time.monotonic() - start))
        with naming_classes(problem.dataset):
            tuned = tune(search, folds, settings, seconds)
        value = tuned.inner_value
        if tunes_itself(search.estimator):
            value += preference(tuned, settings.objective.goal)
        return replace(tuned, params=contender.plan.describe(tuned.params), inner_value=value)


@cache
def _openmp() -> ThreadpoolController:
    """scikit-learn's own threads, which would escape the budget."""
    return ThreadpoolController().select(user_api="openmp")


def compile_solver() -> None:
    """A tiny fit, so that no method's time or allowance pays for compiling or loading."""
    SVC().fit([[0.0], [1.0]], [0, 1])


def compile_scoring() -> None:
    """The loops that most methods need besides the solver."""
    rows = np.eye(2)
    interpolate_columns(Mixer(rows[0], rows)(rows), rows, rows)
    for max_error in (0.0, 1.0):  # in float64, and in float32
        Kernel("rbf").sums(rows, rows, rows[0], max_error)
    Kernel("rbf").matrix(rows, rows, max_error=1.0)
