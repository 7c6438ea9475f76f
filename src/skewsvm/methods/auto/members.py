"""The two kinds of estimator that a blend is made of. Each fits a blend of one part."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas
from scipy.optimize import minimize
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel, batches
from skewsvm.core.simd import LANES
from skewsvm.core.store import KernelStore, open_store
from skewsvm.core.threads import check_stop
from skewsvm.methods.auto.blend import (
    Blend,
    BlendPart,
    ChainedColumns,
    ClassBlend,
    ColumnView,
    CurvedColumns,
)
from skewsvm.methods.auto.evidence import (
    BIAS_PENALTY,
    JITTER,
    KERNEL_ERROR,
    inverse_root,
    similarities,
)
from skewsvm.methods.auto.metric import (
    Metric,
    chances_by_doubt,
    draw_landmarks,
    errors,
    learn_metrics,
    near,
)
from skewsvm.methods.auto.views import cost_unit, typical_distance
from skewsvm.methods.base.method import Method, Seeded
from skewsvm.methods.base.settings import ANYTHING, POSITIVE, estimator, integer, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.svc.approximate import inclusion_chances, solve_on_landmarks
from skewsvm.model_selection.samples import sample_indices

# Kernel values beyond this many are computed again in each pass.
_KEPT_VALUES = 20_000_000
_BLOCKS_PER_BATCH = 4  # so that a block stays in the cache between its two products
_HESSIAN_ROWS_PER_LANDMARK = 3
_MOST_PASSES, _ROWS_SOLVED_CLOSELY = 50, 3_000


# Views and metrics are learnt from a sample, which grows with the rows past its least size.
_LEAST_SAMPLE, _MOST_SAMPLE, _SAMPLE_SHARE = 2_000, 8_000, 0.1
_PILOT_LANDMARKS_PER_ROOT_ROW, _LEAST_PILOT_LANDMARKS = 2.5, 96
# The fit gets more landmarks for each degree of freedom that the pilot's could not express.
_LEAST_LANDMARKS, _LANDMARKS_PER_FREEDOM = 256, 5
# Their ceiling grows with the root of the rows, between these two.
_CEILING_PER_ROOT_ROW, _CEILINGS = 6.0, (640, 1_500)
# Past this many rows, those that the pilot finds easy are thinned.
MOST_ROWS = 80_000
# Members are averaged, so a closer solution would be wasted.
_TOLERANCE = 1e-2
_SCORE_ERROR = 5e-4
# With fewer rows or rare rows, a rougher model's scores differ too much from the last model's.
_ROUGH_FROM_ROWS, _ROUGH_FROM_RARE_ROWS = 1_000, 80


@estimator
class Member(Seeded, Method):
    """`view` fits a `ColumnView` to a task, and `width` is a factor on all distances."""

    view: Any = setting(None, ANYTHING)
    width: float = setting(1.0, POSITIVE)
    C: float = setting(1.0, POSITIVE)


@estimator
class LogisticMember(Member):
    """Kernel logistic regression on a learnt metric. Its scores are log-odds.

    `prior` is a `MetricPrior`. `width` and `C` are relative to what the evidence chose, and
    `most_values` bounds the size of the landmarks. If it `thins`, it reads only a sample of the
    rows that are plainly outside the class. On a fold it spends `fold_effort` of the usual.
    """

    prior: Any = setting(None, ANYTHING)
    most_values: int = setting(2**40, integer(0))
    thins: bool = setting(False, ANYTHING)
    fold_effort: float = setting(1.0, POSITIVE)

    _is_stand_in = False

    def _stand_in_for(self, shortage: float) -> None:
        self._is_stand_in = shortage > 1

    def _effort(self, tasks: Sequence[Task]) -> float:
        """A factor on the landmarks, and on the metric's steps."""
        rows, rare = len(tasks[0]), max(map(_rarer_rows, tasks))
        has_enough = rows >= _ROUGH_FROM_ROWS and rare >= _ROUGH_FROM_RARE_ROWS
        return self.fold_effort if self._is_stand_in and has_enough else 1.0

    def _open_store(self, X: Rows, kernel: Kernel) -> KernelStore:
        return KernelStore(X.toarray() if sp.issparse(X) else X, kernel)

    def _fit_binary(self, task: Task) -> Blend:
        return Blend((self._fit_together([task], task.y > 0),), 0.0)

    def _fit_together(self, tasks: Sequence[Task], classes: np.ndarray) -> BlendPart:
        """An expansion for each task, on one metric. They have the same rows, of these classes."""
        sampled = _sample(tasks[0], classes)
        if self.thins and len(tasks) == 1:
            sampled = _with_half_the_larger_side(tasks[0], sampled)
        samples = [task.subset(sampled) for task in tasks]
        views = (self.view(samples[0]),) if self.view else ()
        metrics = self._learn_metrics(ChainedColumns(views).apply(samples[0].X), samples)
        X, learnt = ChainedColumns(views).apply(tasks[0].X), metrics[0].curves
        stretch = self.width if self.prior.kernel == "laplacian" else math.sqrt(self.width)
        curves = replace(learnt, heights=stretch * learnt.heights)
        pilots = BlendPart(metrics[0].rough_curves, tuple(metric.pilot for metric in metrics))
        guesses = ClassBlend((pilots,), np.arange(len(tasks))).score(X).T
        each = zip(tasks, samples, metrics, guesses, strict=True)
        expansions = tuple(self._expansion(curves, X, *one) for one in each)
        return BlendPart(ChainedColumns((*views, curves)) if views else curves, expansions)

    def _expansion(
        self,
        curves: CurvedColumns,
        X: Floats,
        task: Task,
        sample: Task,
        metric: Metric,
        guess: Floats,
    ) -> Expansion:
        kernel, rng, y = self.prior.kernel, task.rng, task.y > 0
        weight, offset = even_weights(task)
        # The pilot's log-odds are too high by as much as the sample is richer in rare rows.
        guess = guess - (_log_odds(sample) - _log_odds(task))
        chance = inclusion_chances(errors(guess, y, weight), MOST_ROWS)
        if self.thins:
            chance = np.minimum(chance, chances_by_doubt(guess, y))
        rows = np.flatnonzero(rng.random(len(y)) < chance)
        y, weight, guess = y[rows], weight[rows] / chance[rows], guess[rows]
        freedom = metric.unexpressed * _rarer_rows(task) / _rarer_rows(sample)
        count = int(self._effort([task]) * self._landmark_count(X, freedom))
        landmarks = draw_landmarks(guess, y, weight, count, rng)

        points, penalty = curves.apply(X[rows]), metric.penalty / self.C
        problem = kernel, points, y, weight, landmarks, penalty
        coef, bias = fit_logistic(*problem, guess, rng, hessian_share=0.5 if self.thins else 1.0)
        centres = Centres(Kernel(kernel), points[landmarks], task.sample_indices[rows[landmarks]])
        width = typical_distance(centres.vectors, np.ones(len(centres)), kernel)
        facts = {"loss": "logistic", "kernel": kernel, "width": width, "C": 1 / penalty}
        task.report(description_=facts)
        return Expansion(centres, coef, bias + offset, _SCORE_ERROR)

    def _learn_metrics(self, X: Floats, samples: Sequence[Task]) -> list[Metric]:
        count = max(_LEAST_PILOT_LANDMARKS, int(_PILOT_LANDMARKS_PER_ROOT_ROW * len(X) ** 0.5))
        y = np.array([sample.y > 0 for sample in samples])
        weight = np.array([even_weights(sample)[0] for sample in samples])
        effort, rng = self._effort(samples), samples[0].rng
        return learn_metrics(X, y, weight, self.prior, int(effort * count), rng, self.thins, effort)

    def _landmark_count(self, X: Floats, freedom: float) -> int:
        rows, columns = X.shape
        wanted = _LEAST_LANDMARKS + _LANDMARKS_PER_FREEDOM * max(freedom, 0.0)
        ceiling = np.clip(_CEILING_PER_ROOT_ROW * rows**0.5, *_CEILINGS)
        return int(min(wanted, ceiling, max(self.most_values // columns, _LEAST_PILOT_LANDMARKS)))


@estimator
class HingeMember(Member):
    """An SVM with C as under ``class_weight="balanced"``, and gamma `width` over the typical
    distance between two rows, so that both suit any view.
    """

    kernel_name: str = setting("rbf", ANYTHING)

    def _open_store(self, X: Rows, kernel: Kernel) -> KernelStore:
        return KernelStore(X, kernel)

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
        sample = task.subset(_sample(replace(task, rng=rng), task.y > 0))
        view = self.view(sample)
        distance = typical_distance(view.apply(sample.X), sample.weight, self.kernel_name)
        return view, open_store(view.apply(task.X), Kernel(self.kernel_name, self.width / distance))

    def _solver_settings(self) -> dict[str, Any]:
        return {"tol": _TOLERANCE}


def _sample(task: Task, classes: np.ndarray) -> Indices:
    size = int(np.clip(_SAMPLE_SHARE * len(task), _LEAST_SAMPLE, _MOST_SAMPLE))
    return sample_indices(classes.astype(np.intp), size, int(task.rng.integers(2**31)))


def _with_half_the_larger_side(task: Task, rows: Indices) -> Indices:
    """The rarer side holds the evidence. Few rows are quick to read, and are all kept."""
    y = task.y[rows] > 0
    chance = max(0.5, _LEAST_SAMPLE / 2 / len(rows))
    return rows[(y == (y.mean() < 0.5)) | (task.rng.random(len(rows)) < chance)]


def even_weights(task: Task) -> tuple[Floats, float]:
    """Weights whose mean is 1 in each class, and the log-odds that this takes from every row.

    A row is one row's worth of evidence, however its class was sampled or its weights are scaled.
    """
    rare, common = task.totals[0] / len(task.positives), task.totals[1] / len(task.negatives)
    return task.weight / task.by_class(rare, common), math.log(rare / common)


def _log_odds(task: Task) -> float:
    return math.log(len(task.positives) / len(task.negatives))


def _rarer_rows(task: Task) -> int:
    return min(len(task.positives), len(task.negatives))


def fit_logistic(
    kernel: str,
    points: Floats,
    y: np.ndarray,
    weight: Floats,
    landmarks: Indices,
    penalty: float,
    guess: Floats,
    rng: np.random.Generator,
    tol: float = 1e-2,
    hessian_share: float = 1.0,
) -> tuple[Floats, float]:
    """The landmarks' coefficients and the bias that minimise the loss plus `penalty * |f|² / 2`.

    `guess` is a rough score for each row. The Hessian there, taken from a sample of the rows,
    gives coordinates in which the problem is nearly round, so that L-BFGS needs few passes.
    """
    centres, loss = points[landmarks], near(guess, y, weight)
    values = KernelValues(kernel, centres, points)
    own = similarities(kernel, centres, centres) + JITTER * np.eye(len(centres))
    hessian_rows = hessian_share * _HESSIAN_ROWS_PER_LANDMARK * len(centres)
    chance = inclusion_chances(loss.curvature, hessian_rows)
    drawn = rng.random(len(y)) < chance
    hessian = _gram(kernel, centres, points[drawn], (loss.curvature / chance)[drawn])
    hessian[:-1, :-1] += penalty * own
    hessian[-1, -1] += BIAS_PENALTY
    root = inverse_root(hessian)

    def objective(position: Floats) -> tuple[float, Floats]:
        coef = blas.dtrmv(root, position, lower=True, trans=True)
        gradient = np.append(penalty * (own @ coef[:-1]), BIAS_PENALTY * coef[-1])
        total, short = coef @ gradient / 2, coef.astype(np.float32)
        for rows, block in values:
            scores = short[:-1] @ block + coef[-1]
            total += weight[rows] @ (np.logaddexp(0.0, scores) - y[rows] * scores)
            gradient += _sums(block, weight[rows] * (expit(scores) - y[rows]))
        return total, blas.dtrmv(root, gradient, lower=True)

    start = root @ sum(_sums(block, loss.pull[rows]) for rows, block in values)
    # Many rows have a large loss, whose last units are far below its noise and cost the most.
    slack = max(1.0, len(y) / _ROWS_SOLVED_CLOSELY)
    limits = {"maxfun": _MOST_PASSES, "gtol": tol, "ftol": slack * tol**2 / 10}
    coef = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits).x @ root
    return coef[:-1], float(coef[-1])


class KernelValues:
    """The kernel between landmarks and rows, a block of rows at a time."""

    def __init__(self, kernel: str, centres: Floats, points: Floats) -> None:
        self._centres = Kernel(kernel).points(centres, KERNEL_ERROR)
        self._points, self._count = self._centres.place(points), len(centres)
        self._kept: dict[int, Floats] = {}

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        centres, everything = np.arange(self._count), np.arange(len(self._points))
        for rows in batches(len(self._points), _BLOCKS_PER_BATCH * self._count, LANES):
            check_stop()
            block = self._kept.get(rows.start)
            if block is None:
                block = self._centres.block(centres, self._points, everything[rows])
                block = block.astype(np.float32, copy=False)
                if rows.stop * self._count <= _KEPT_VALUES:
                    self._kept[rows.start] = block
            yield rows, block


def _sums(block: Floats, amounts: Floats) -> Floats:
    """The rows' amounts gathered at each landmark, and then at the bias."""
    return np.append(block @ amounts.astype(np.float32), amounts.sum())


def _gram(kernel: str, centres: Floats, points: Floats, weight: Floats) -> Floats:
    """In float64, as these columns are nearly alike and their products cancel."""
    scaled, scale = np.empty((len(centres) + 1, len(points))), np.sqrt(weight)
    np.multiply(similarities(kernel, centres, points), scale, out=scaled[:-1])
    scaled[-1] = scale
    return scaled @ scaled.T
