"""Members that keep declared directions by their form.

The score is a kernel expansion that is blind to the directed columns, plus terms that keep the
directions (see `ramps.py`). So no row and no value can reverse it. The design is our own.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.forms import Centres, Expansion
from skewsvm.core.kernels import Kernel
from skewsvm.core.store import KernelStore
from skewsvm.methods.auto.blend import Blend, BlendPart, ChainedColumns, MixedColumns
from skewsvm.methods.auto.evidence import (
    BIAS_PENALTY,
    JITTER,
    Quadratic,
    inverse_root,
    similarities,
)
from skewsvm.methods.auto.families import Family
from skewsvm.methods.auto.members import MOST_ROWS, KernelValues, LogisticMember, even_weights
from skewsvm.methods.auto.metric import errors, near
from skewsvm.methods.auto.ramps import (
    Term,
    TermSearch,
    products,
    ramps_between,
    signed_values,
    signs_of,
)
from skewsvm.methods.base.settings import ANYTHING, estimator, setting
from skewsvm.methods.base.task import Task
from skewsvm.methods.svc.approximate import inclusion_chances

# A curve's prior, in log-odds for each standard deviation of its column: the spread of a straight
# line's slope, and that of a random walk around the line.
_SLOPE, _WALK = 0.5, 0.7
# The spread of a product's weight.
_PRODUCT = 2.0
# The log-likelihood that a product must promise. The first must show that columns act together.
_FIRST_GAIN, _LATER_GAIN = 4.0, 1.0
# They are kept if they gain this much each on the labels, where chance alone gives a half.
_KEPT_GAIN = 1.25
_SEARCHED_ROWS, _SEARCHED_COLUMNS, _SEARCHES = 2_000, 24, 12
_HESSIAN_ROWS_PER_UNKNOWN = 6
_MOST_STEPS, _MOST_HALVINGS = 20, 20
# A Newton step that gains less log-likelihood than this is the last.
_ENOUGH = 0.2


def keeping_directions(families: tuple[Family, ...], signs: tuple[int, ...]) -> tuple[Family, ...]:
    """These families of logistic members, for rows whose first columns have these directions."""
    if not signs:
        return families

    def directed(settings: dict[str, Any]) -> DirectedMember:
        settings["view"] = settings["view"] and partial(_mixed_apart, settings["view"], len(signs))
        return DirectedMember(**settings, signs=signs)

    return tuple(replace(f, estimator=directed(f.estimator.get_params(False))) for f in families)


@estimator
class DirectedMember(LogisticMember):
    """`signs` has 1 or -1 for each of the first columns: the score only rises, or falls, with it.

    It starts from a member that is free of them, and keeps that one's metric, penalty and
    landmarks. The kernel is blinded, and fitted again together with the terms.
    """

    signs: tuple[int, ...] = setting((), ANYTHING)

    def _fit_binary(self, task: Task) -> Blend:
        free, y, rng = super()._fit_binary(task), task.y > 0, task.rng
        weight, offset = even_weights(task)
        guess = free.score(task.X) - offset
        curves: Any
        (part,) = free.parts
        *mixes, curves = part.view.views if isinstance(part.view, ChainedColumns) else [part.view]
        seen = np.arange(task.X.shape[1]) >= len(self.signs)
        view = ChainedColumns((*mixes, replace(curves, heights=curves.heights * seen[:, None])))
        (expansion,) = part.expansions
        centres = replace(expansion.centres, vectors=expansion.centres.vectors * seen)
        penalty = 1 / task.fit_state.facts["description_"]["C"]

        def drawn(importance: Floats, size: int) -> tuple[Indices, Floats, _Design]:
            chance = inclusion_chances(importance, size)
            rows = np.flatnonzero(rng.random(len(y)) < chance)
            design = _Design(task.X[rows], centres, view.apply(task.X[rows]), penalty)
            for j, sign in enumerate(self.signs):
                design.add_curve(j, sign, curves.knots[j])
            return rows, weight[rows] / chance[rows], design

        rows, own_weight, design = drawn(near(guess, y, weight).curvature, _SEARCHED_ROWS)
        leading = np.argsort(-np.ptp(curves.heights, axis=1), kind="stable")[:_SEARCHED_COLUMNS]
        found = _find_products(design, guess[rows], y[rows], own_weight, self.signs, leading)
        rows, own_weight, design = drawn(errors(guess, y, weight), MOST_ROWS)
        design.add_products(found)
        coef, bias, weights = design.fit(y[rows], own_weight, guess[rows], rng)

        kernel_part = replace(expansion, centres=centres, coef=coef, bias=bias + offset)
        return Blend((BlendPart(view, (kernel_part,)), *_term_parts(design.terms, weights)), 0.0)


def _mixed_apart(mix: Any, count: int, task: Task) -> MixedColumns:
    """The view that `mix` fits to the free columns, with the directed ones left as they are."""
    if count == task.X.shape[1]:
        return MixedColumns(np.zeros(count), np.eye(count))
    store = KernelStore(np.ascontiguousarray(task.X[:, count:]), task.store.kernel)
    free = mix(replace(task, store=store, rows=np.arange(len(task))))
    return MixedColumns(np.pad(free.centre, (count, 0)), block_diag(np.eye(count), free.matrix))


def _find_products(
    design: "_Design",
    guess: Floats,
    y: np.ndarray,
    weight: Floats,
    signs: Sequence[int],
    columns: Indices,
) -> list[Term]:
    """Terms for what the free member does and the design cannot: where columns act together.

    They are chosen by that member's scores, `guess`, which hold less noise than the labels. The
    labels then decide whether they are kept, all or none.
    """
    loss, by_labels = near(guess, expit(guess), weight), near(guess, y, weight)
    before = design.closest(by_labels)
    search, found = TermSearch(design.X, loss.curvature, signs, columns), list[Term]()
    for _ in range(_SEARCHES):
        pull = loss.pull - loss.curvature * design.closest(loss)
        if not (more := search.propose(pull, _PRODUCT**-2, _LATER_GAIN if found else _FIRST_GAIN)):
            break
        design.add_products(more)
        found += more
    gain = by_labels.pull @ (design.closest(by_labels) - before) / 2 if found else 0.0
    return found if gain > _KEPT_GAIN * len(found) else []


def _term_parts(terms: Sequence[Term], weights: Floats) -> list[BlendPart]:
    """The terms that have weight, as one part; or as none."""
    kept = [term for term, weight in zip(terms, weights, strict=True) if weight > 0]
    signed = weights[weights > 0] * signs_of(kept)
    line = Expansion(Centres(Kernel("linear"), signed[None], np.array([-1])), np.ones(1), 0.0)
    return [BlendPart(products(kept), (line,))] if kept else []


class _Design:
    """Penalised logistic regression. Its unknowns are the landmarks' coefficients, the bias, and
    a weight of 0 or more for each of `terms`. `points` are the rows as the kernel sees them.
    """

    def __init__(self, X: Floats, centres: Centres, points: Floats, penalty: float) -> None:
        kernel, vectors = centres.kernel.name, centres.vectors
        self.X, self.terms, self._count = X, list[Term](), len(centres)
        self._values, self._others = KernelValues(kernel, vectors, points), np.ones((1, len(X)))
        own = similarities(kernel, vectors, vectors) + JITTER * np.eye(len(centres))
        self._prior = block_diag(penalty * own, BIAS_PENALTY)

    def add_curve(self, column: int, sign: int, knots: Floats) -> None:
        """A term for each segment of a directed column."""
        ramps = ramps_between(column, knots)
        runs = np.array([ramp.end - ramp.start for ramp in ramps])
        covariance = _SLOPE**2 * np.outer(runs, runs) + _WALK**2 * np.diag(runs)
        # Each counts from the column's middle, so that the bias need not move with the weights.
        terms = [Term(sign, (r,)) if r.start >= 0 else Term(-sign, (r.reversed(),)) for r in ramps]
        self._add(terms, np.linalg.inv(covariance))

    def add_products(self, terms: list[Term]) -> None:
        self._add(terms, np.eye(len(terms)) / _PRODUCT**2)

    def _add(self, terms: list[Term], precision: Floats) -> None:
        if terms:
            self.terms += terms
            self._others = np.vstack([self._others, signed_values(terms, self.X)])
            self._prior = block_diag(self._prior, precision)

    def closest(self, loss: Quadratic) -> Floats:
        """The rows' scores at the minimum of this loss."""
        hessian = self._hessian(loss.curvature)
        return self._scores(self._minimum(hessian, self._sums(loss.pull)))

    def fit(
        self, y: np.ndarray, weight: Floats, guess: Floats, rng: np.random.Generator
    ) -> tuple[Floats, float, Floats]:
        """The three kinds of unknown, by Newton's method from the scores in `guess`.

        The Hessian comes from a sample of the rows, and each step keeps the bounds exactly.
        """
        lots = rng.random(len(y))

        def objective(unknowns: Floats, scores: Floats) -> float:
            misfit = weight @ (np.logaddexp(0.0, scores) - y * scores)
            return float(misfit + unknowns @ self._prior @ unknowns / 2)

        def hessian_near(loss: Quadratic) -> Floats:
            chance = inclusion_chances(loss.curvature, _HESSIAN_ROWS_PER_UNKNOWN * len(self._prior))
            return self._hessian(loss.curvature / chance * (lots < chance))

        unknowns, scores, loss = (
            np.zeros(len(self._prior)),
            np.zeros(len(y)),
            near(guess, y, weight),
        )
        target = self._minimum(hessian_near(loss), self._sums(loss.pull))
        for step in range(_MOST_STEPS):
            before, target_scores = objective(unknowns, scores), self._scores(target)
            for _ in range(_MOST_HALVINGS):
                if (after := objective(target, target_scores)) <= before:
                    break
                target, target_scores = (target + unknowns) / 2, (target_scores + scores) / 2
            unknowns, scores = target, target_scores
            if step and before - after < _ENOUGH:
                break
            hessian = hessian_near(near(scores, y, weight))
            gradient = self._sums(weight * (expit(scores) - y)) + self._prior @ unknowns
            target = self._minimum(hessian, hessian @ unknowns - gradient)
        coef, (bias,), weights = np.split(unknowns, [self._count, self._count + 1])
        return coef, float(bias), weights

    def _scores(self, unknowns: Floats) -> Floats:
        short = unknowns[: self._count].astype(np.float32)
        sums = np.concatenate([short @ block for _, block in self._values])
        return sums + unknowns[self._count :] @ self._others

    def _sums(self, amounts: Floats) -> Floats:
        """The rows' amounts gathered at each unknown."""
        gathered = sum(block @ amounts[rows].astype(np.float32) for rows, block in self._values)
        return np.append(gathered, self._others @ amounts)

    def _hessian(self, curvature: Floats) -> Floats:
        hessian = self._prior.copy()
        for rows, block in self._values:
            used = curvature[rows] > 0
            scaled = np.vstack([block[:, used], self._others[:, rows][:, used]])
            scaled *= np.sqrt(curvature[rows][used])
            hessian += scaled @ scaled.T
        return hessian

    def _minimum(self, hessian: Floats, pull: Floats) -> Floats:
        """Of `u @ hessian @ u / 2 - pull @ u`, with no weight below 0.

        The root is triangular, so the weights, which come last, are a least-squares problem alone.
        """
        root, first = inverse_root(hessian), self._count + 1
        whitened, weights = root @ pull, np.zeros(len(self.terms))
        if self.terms:
            factor = solve_triangular(root[first:, first:].T, np.eye(len(weights)))
            weights = nnls(factor, whitened[first:], maxiter=50 * len(weights))[0]
            whitened[first:] = factor @ weights
        return np.append((whitened @ root)[:first], weights)
