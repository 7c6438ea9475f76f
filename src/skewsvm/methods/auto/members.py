"""The two kinds of estimator that a blend is made of. Each fits a blend of one part."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel, dense_if_cheap
from skewsvm.core.store import KernelStore, open_store
from skewsvm.methods.approximate import solve_on_landmarks
from skewsvm.methods.auto.blend import Blend, BlendPart, ChainedColumns, ColumnView
from skewsvm.methods.auto.logistic import fit_logistic
from skewsvm.methods.auto.metric import Metric, draw_landmarks, learn_metric
from skewsvm.methods.auto.views import cost_unit, typical_distance
from skewsvm.methods.base import Method
from skewsvm.methods.settings import ANYTHING, POSITIVE, estimator, integer, seed_setting, setting
from skewsvm.methods.task import Task
from skewsvm.model_selection.samples import sample_indices

# Views and metrics are learnt from a sample, which grows with the rows past its least size.
_LEAST_SAMPLE, _MOST_SAMPLE, _SAMPLE_SHARE = 2_000, 20_000, 0.1
_METRIC_LANDMARKS_PER_ROOT_ROW, _LEAST_METRIC_LANDMARKS = 2.5, 96
_LANDMARKS_PER_ROOT_ROW, _LEAST_LANDMARKS, _MOST_LANDMARKS = 6.0, 512, 2_000
# Members are averaged, so a closer solution would be wasted.
_TOLERANCE = 1e-2
_SCORE_ERROR = 5e-4


@estimator
class Member(Method):
    """`view` fits a `ColumnView` to a task, and `width` is a factor on all distances."""

    view: Any = setting(None, ANYTHING)
    width: float = setting(1.0, POSITIVE)
    C: float = setting(1.0, POSITIVE)
    random_state: Any = seed_setting()

    def _open_store(self, X: Rows, kernel: Kernel) -> KernelStore:
        return KernelStore(dense_if_cheap(X), kernel)


@estimator
class LogisticMember(Member):
    """Kernel logistic regression on a learnt metric. Its scores are log-odds.

    `prior` is a `MetricPrior`. `width` and `C` are relative to what the evidence chose, and
    `most_values` bounds the size of the landmarks.
    """

    prior: Any = setting(None, ANYTHING)
    most_values: int = setting(2**40, integer(0))

    def _fit_binary(self, task: Task) -> Blend:
        views, metric, shift = task.once("metric", lambda rng: self._learn_metric(task, rng))
        X, y, kernel = ChainedColumns(views).apply(task.X), task.y > 0, self.prior.kernel
        weight, offset = _even_weights(task)
        guess = Blend((metric.pilot,), shift + offset).score(X)
        landmarks = draw_landmarks(guess, y, weight, self._landmark_count(*X.shape), task.rng)
        stretch = self.width if kernel == "laplacian" else math.sqrt(self.width)
        curves = replace(metric.curves, heights=stretch * metric.curves.heights)
        points, penalty = curves.apply(X), metric.penalty / self.C
        coef, bias = fit_logistic(kernel, points, y, weight, landmarks, penalty, guess, task.rng)
        centres = Centres(Kernel(kernel), points[landmarks], task.sample_indices[landmarks])
        view = ChainedColumns((*views, curves)) if views else curves
        width = typical_distance(centres.vectors, np.ones(len(centres)), kernel)
        task.report(
            description_={"loss": "logistic", "kernel": kernel, "width": width, "C": 1 / penalty}
        )
        return Blend(
            (BlendPart(view, (Expansion(centres, coef, bias + offset, _SCORE_ERROR),)),), 0.0
        )

    def _learn_metric(
        self, task: Task, rng: np.random.Generator
    ) -> tuple[tuple[ColumnView, ...], Metric, float]:
        """The views ahead of the metric, the metric, and how much too high its pilot scores."""
        sample = task.subset(_sample(task, rng))
        views = (self.view(sample),) if self.view else ()
        y, (weight, offset) = sample.y > 0, _even_weights(sample)
        count = max(_LEAST_METRIC_LANDMARKS, int(_METRIC_LANDMARKS_PER_ROOT_ROW * len(y) ** 0.5))
        X = ChainedColumns(views).apply(sample.X)
        metric = learn_metric(X, y, weight, self.prior, count, rng)
        return views, metric, math.log(sample.ratio / task.ratio) - offset

    def _landmark_count(self, rows: int, columns: int) -> int:
        wanted = np.clip(_LANDMARKS_PER_ROOT_ROW * rows**0.5, _LEAST_LANDMARKS, _MOST_LANDMARKS)
        return int(min(wanted, max(self.most_values // columns, _LEAST_METRIC_LANDMARKS)))


@estimator
class HingeMember(Member):
    """An SVM with C as under ``class_weight="balanced"``, and gamma `width` over the typical
    distance between two rows, so that both suit any view.
    """

    kernel_name: str = setting("rbf", ANYTHING)

    def _stand_in_for(self, shortage: float) -> None:
        self.C *= shortage

    def _fit_binary(self, task: Task) -> Blend:
        view, store = task.once("view", lambda rng: self._open_view(task, rng))
        seen = replace(task, store=store, rows=np.arange(len(task)), C=self.C * cost_unit(task))
        fit = solve_on_landmarks(seen, task.by_class(1.0, task.ratio))[0]
        facts = {"loss": "hinge", "kernel": self.kernel_name, "width": self.width, "C": seen.C}
        task.report(description_=facts)
        return Blend((BlendPart(view, (fit.form,)),), 0.0)

    def _open_view(self, task: Task, rng: np.random.Generator) -> tuple[ColumnView, KernelStore]:
        sample = task.subset(_sample(task, rng))
        view = self.view(sample)
        distance = typical_distance(view.apply(sample.X), sample.weight, self.kernel_name)
        return view, open_store(view.apply(task.X), Kernel(self.kernel_name, self.width / distance))

    def _solver_settings(self) -> dict[str, Any]:
        return {"tol": _TOLERANCE}


def _sample(task: Task, rng: np.random.Generator) -> Indices:
    size = int(np.clip(_SAMPLE_SHARE * len(task), _LEAST_SAMPLE, _MOST_SAMPLE))
    return sample_indices((task.y > 0).astype(np.intp), size, int(rng.integers(2**31)))


def _even_weights(task: Task) -> tuple[Floats, float]:
    """Weights whose mean is 1 in each class, and the log-odds that this takes from every row.

    A row is one row's worth of evidence, however its class was sampled or its weights are scaled.
    """
    rare, common = task.totals[0] / len(task.positives), task.totals[1] / len(task.negatives)
    return task.weight / task.by_class(rare, common), math.log(rare / common)
