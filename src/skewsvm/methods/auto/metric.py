"""Learning how far apart two rows are: a rising curve for each column, and the penalty.

A curve's whole rise is its column's weight. Where it is steep, the model can make a sharp step.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel
from skewsvm.core.threads import check_stop
from skewsvm.methods.auto.blend import CurvedColumns
from skewsvm.methods.auto.evidence import LandmarkModel, Landmarks, Quadratic
from skewsvm.methods.auto.views import ROUNDING

_SEGMENTS = 16
# Curves start as this share of a value's rank, and the rest of its standard score.
_RANK_SHARE = 0.25
_STEPS, _RATE = 10, 0.5
_STEPS_PER_DRAW = 3
_MOMENTUM, _MEMORY = 0.6, 0.9
# The start: the mean distance between two rows, and the penalty.
_DISTANCE, _PENALTY = 0.5, 0.25
# How far their logarithms are expected to move from there.
_DISTANCE_FREEDOM, _PENALTY_FREEDOM = 1.5, 3.0
# A row of the larger side is surely read if its probability is this wrong; and its least chance.
_SURE_ERROR, _LEAST_CHANCE = 0.03, 0.05


@dataclass(frozen=True)
class MetricPrior:
    """What a metric starts as, and how far the labels may move it."""

    kernel: str
    #: The standard deviations of the logarithm of a column's weight and of a segment's rise.
    column_freedom: float
    segment_freedom: float
    #: From 0 to 1: how strongly a kernel that is too narrow for its landmarks is held back.
    caution: float


@dataclass(frozen=True, eq=False)
class Metric:
    """`pilot` is the rough model of the log-odds that was fitted on the way, on `rough_curves`.
    `unexpressed` is the degrees of freedom that its landmarks lacked.
    """

    curves: CurvedColumns
    penalty: float
    rough_curves: CurvedColumns
    pilot: Expansion
    unexpressed: float


def learn_metrics(
    X: Floats,
    y: np.ndarray,
    weight: Floats,
    prior: MetricPrior,
    count: int,
    rng: np.random.Generator,
    thins: bool = False,
    effort: float = 1.0,
) -> list[Metric]:
    """Climb the evidence by Adam, with one Newton step of each model for each step of the metric.

    `y` and `weight` have a row for each class that is set against the rest. The classes share the
    curves and `count` landmarks, and each has its own penalty. The parameters are logarithms of
    factors on the penalties, on all rises, on each column's and on each segment's. Each has a
    normal prior around 0. If it `thins`, each class reads the rows that `chances_by_doubt` draws.
    An `effort` below 1 takes fewer and longer steps.
    """
    balanced = [w / np.bincount(hit, w)[1 * hit] for hit, w in zip(y, weight, strict=True)]
    segments, classes, columns = _Segments(X, np.sum(balanced, axis=0), prior), len(y), X.shape[1]
    freedoms = _PENALTY_FREEDOM, _DISTANCE_FREEDOM, prior.column_freedom, prior.segment_freedom
    optimiser = _Adam(np.repeat(freedoms, (classes, 1, columns, segments.rises.size)))

    def unpack(logs: Floats) -> tuple[Floats, Floats]:
        by_class, by_all, by_column, by_segment = np.split(logs, np.cumsum([classes, 1, columns]))
        factors = np.exp(by_all + by_column[:, None] + by_segment.reshape(columns, -1))
        return _PENALTY * np.exp(by_class), segments.rises * factors

    def newton_step(k: int) -> LandmarkModel:
        if not thins:
            model = LandmarkModel(landmarks, near(scores[k], y[k], weight[k]), penalties[k])
        else:
            chance = chances_by_doubt(scores[k], y[k])
            drawn = luck < chance
            loss = near(scores[k], y[k], weight[k] * drawn / chance)
            model = LandmarkModel(landmarks, loss, penalties[k], np.flatnonzero(drawn))
        scores[k] += np.clip(model.scores - scores[k], -2.0, 2.0)
        return model

    steps, rate = round(effort * _STEPS), _RATE / np.sqrt(effort)
    scores = logit(np.average(y, axis=1, weights=weight))[:, None].repeat(len(X), axis=1)
    for step in range(steps):
        check_stop()
        if step % _STEPS_PER_DRAW == 0:
            rows = draw_landmarks(scores, y, weight, count, rng)
            luck = rng.random(len(X) if thins else 0)
        penalties, rises = unpack(optimiser.position)
        landmarks = Landmarks(prior.kernel, segments.points(rises), rows)
        for _ in range(1 if step else 3):
            models = [newton_step(k) for k in range(classes)]
        gradients = landmarks.gradients(models, prior.caution)
        by_rise = segments.by_rise(gradients.points) * rises
        parts = gradients.log_penalties, [by_rise.sum()], by_rise.sum(axis=1), by_rise.ravel()
        optimiser.step(np.concatenate(parts), rate * min(1.0, 2.1 - 2 * step / steps))
    centres = Centres(Kernel(prior.kernel), landmarks.points[rows], rows)
    pilots = [Expansion(centres, m.coef, float(m.weights[-1]), max_error=1e-2) for m in models]
    rough, (penalties, rises) = segments.curves(rises), unpack(optimiser.position)
    curves = segments.curves(rises)
    return [
        Metric(curves, float(penalty), rough, pilot, model.unexpressed)
        for penalty, pilot, model in zip(penalties, pilots, models, strict=True)
    ]


def chances_by_doubt(scores: Floats, y: np.ndarray) -> Floats:
    """Most rows lie far from any one of many classes, and a few of those can stand for all."""
    chance = np.minimum(_LEAST_CHANCE + abs(y - expit(scores)) / _SURE_ERROR, 1.0)
    return np.where(y == (y.mean() < 0.5), 1.0, chance)


def draw_landmarks(
    scores: Floats, y: np.ndarray, weight: Floats, count: int, rng: np.random.Generator
) -> Indices:
    """Rows drawn by how wrong their scores are, much as an SVM would keep its support vectors.

    Both classes are equally wrong in all, so the rare one gets half of the landmarks if it can.
    Given a row of scores for each of many classes, each gets landmarks by the root of its errors.
    """
    by_class = np.atleast_2d(errors(scores, y, weight))
    pull = (by_class / np.sqrt(by_class.sum(axis=1, keepdims=True))).sum(axis=0)
    return np.sort(np.argsort(rng.exponential(size=len(pull)) / pull)[:count])


def errors(scores: Floats, y: np.ndarray, weight: Floats) -> Floats:
    """Each row's pull on the logistic loss. None is 0, since the scores are rough."""
    return weight * (abs(y - expit(scores)) + 1e-3)


def near(scores: Floats, y: np.ndarray, weight: Floats) -> Quadratic:
    """The logistic loss to second order around these scores."""
    chance = expit(scores)
    curvature = weight * (chance * (1 - chance) + 1e-6)
    return Quadratic(curvature, curvature * scores + weight * (y - chance))


class _Adam:
    """Kingma and Ba's steps, for parameters with normal priors of these standard deviations."""

    def __init__(self, freedoms: Floats) -> None:
        self.position, self._mean, self._square = np.zeros((3, len(freedoms)))
        self._stiffness, self._count = np.maximum(freedoms, 1e-6) ** -2.0, 0

    def step(self, gradient: Floats, rate: float) -> None:
        gradient, self._count = gradient + self._stiffness * self.position, self._count + 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient**2 - self._square)
        mean = self._mean / (1 - _MOMENTUM**self._count)
        size = np.sqrt(self._square / (1 - _MEMORY**self._count))
        # Adam alone would move a parameter as far for a faint gradient as for a clear one.
        self.position -= rate * mean / (size + _RATE * self._stiffness)


class _Segments:
    """Each column cut at its knots, and where every row lies between them."""

    def __init__(self, X: Floats, weight: Floats, prior: MetricPrior) -> None:
        share, columns = weight / weight.sum(), X.shape[1]
        self.knots, heights = _starting_curves(X, share)
        unit = _DISTANCE / max(1, int(np.count_nonzero(np.ptp(heights, axis=1))))
        self.rises = np.diff(heights) * (unit if prior.kernel == "laplacian" else np.sqrt(unit / 2))
        places = self.curves(self.knots[:, 1:] > self.knots[:, :-1]).apply(X)
        whole = np.minimum(places.astype(np.intp), _SEGMENTS - 1)
        self._segment, self._part = whole + _SEGMENTS * np.arange(columns), places - whole

    def curves(self, rises: Floats) -> CurvedColumns:
        return CurvedColumns(self.knots, np.pad(np.cumsum(1.0 * rises, axis=1), ((0, 0), (1, 0))))

    def points(self, rises: Floats) -> Floats:
        """The rows as `curves(rises)` shows them."""
        feet = np.cumsum(rises, axis=1) - rises
        return feet.take(self._segment) + self._part * rises.take(self._segment)

    def by_rise(self, by_point: Floats) -> Floats:
        """The chain rule: a segment lifts the rows above it fully, and those on it in part."""
        on, partly = (
            np.bincount(self._segment.ravel(), part.ravel(), self.rises.size).reshape(-1, _SEGMENTS)
            for part in (by_point, by_point * self._part)
        )
        return partly + np.cumsum(on[:, ::-1], axis=1)[:, ::-1] - on


def _starting_curves(X: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Knots and heights, of about unit variance. Knots that are left over repeat the last.

    The columns' distinct values lie end to end, and `owners` has the column of each.
    """
    values, shares, owners = _distinct(X, share)
    counts, steps = np.bincount(owners), np.arange(_SEGMENTS + 1)
    first, last = counts.cumsum() - counts, counts.cumsum() - 1
    ranks = np.cumsum(shares) - shares / 2 - owners

    # Half by rows and half by distinct values, so that one common value cannot take them all.
    places = np.arange(len(values))
    by_rows, by_values = (
        (v - v[first][owners]) / np.maximum(v[last] - v[first], 1e-300)[owners]
        for v in (ranks, places)
    )
    levels = 1 - np.cos(np.pi * steps / _SEGMENTS)  # closer in the tails
    wanted = 3 * np.arange(len(counts))[:, None] + levels
    kept = np.interp(wanted, 3 * owners + by_rows + by_values, places).round().astype(np.intp)
    kept[:, 1:][np.diff(kept) == 0] = len(values)
    kept = np.where(counts[:, None] > len(steps), np.sort(kept), first[:, None] + steps)
    kept = np.minimum(kept, last[:, None])

    def standardised(v: Floats) -> Floats:
        centred = v - np.bincount(owners, shares * v)[owners]
        spread = np.sqrt(np.bincount(owners, shares * centred**2))
        return centred / np.maximum(spread, 1e-300)[owners]

    sizes = np.maximum(abs(values[[first, last]]).max(axis=0), 1e-300)
    scores = np.clip(standardised(values / sizes[owners]), -3.0, 3.0)
    heights = _RANK_SHARE * standardised(ranks) + (1 - _RANK_SHARE) * scores
    return values[kept], np.where(counts[:, None] > 2, heights[kept], 2.0 * (kept - first[:, None]))


def _distinct(X: Floats, share: Floats) -> tuple[Floats, Floats, Indices]:
    """Each column's values in order, their shares and their columns.

    Values that differ by rounding alone count as one.
    """
    columns = np.ascontiguousarray(X.T)
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    reach = abs(ordered[:, [0, -1]]).max(axis=1, keepdims=True)
    sizes = np.maximum(abs(ordered), np.minimum(1.0, reach))
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > ROUNDING * sizes)
    return ordered.take(starts), np.add.reduceat(share[order].ravel(), starts), starts // len(X)
