"""Fitting the blend for two classes on inner folds: members, factors and threshold."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import clone

from skewsvm.core.arrays import Floats
from skewsvm.core.forms import weighted_sum
from skewsvm.core.threads import map_threads
from skewsvm.decision.calibration import apply_curves, fit_curves
from skewsvm.decision.goals import Goal
from skewsvm.decision.thresholds import best_threshold
from skewsvm.methods.auto.blend import Blend, BlendPart
from skewsvm.methods.auto.families import Family
from skewsvm.methods.auto.members import Member
from skewsvm.metrics.counts import Confusion
from skewsvm.model_selection.folds import Fold, InnerFolds
from skewsvm.model_selection.growth import grow, timed
from skewsvm.model_selection.objective import Objective
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.protocol import FoldFit
from skewsvm.model_selection.racing import race
from skewsvm.model_selection.samples import restored_weights
from skewsvm.model_selection.ties import with_ties

# A penalty on uneven factors: with few rare rows, the best member is mostly the luckiest.
_PULL_TO_EVEN = 20.0
# A member with less is not worth fitting, storing and scoring.
_LEAST_SHARE = 0.1
SEARCH_ROWS = 3_000
_FIRST_ROWS = 400

Fitted = TypeVar("Fitted")


@dataclass(frozen=True, eq=False)
class FittedBlend:
    """`oof_scores` has each row's out-of-fold score less the threshold, or NaN."""

    form: Blend
    members: list[dict[str, Any]]
    oof_scores: Floats
    notes: list[str]
    converged: bool
    sample_rows: int | None = None


@dataclass(frozen=True, eq=False)
class Blender:
    """Folds hold class 1 for the minority. The same folds and seed give the same blend."""

    families: tuple[Family, ...]
    goal: Goal
    seed: int

    def fit(self, folds: InnerFolds, seconds: float | None = None) -> FittedBlend:
        return fit_within(seconds, self._attempt, folds)

    def _attempt(self, folds: InnerFolds) -> FittedBlend:
        members = [self.choose(family, folds) for family in self.families]
        scores = np.array(map_threads(lambda member: _oof_scores(member, folds), members))
        tested = folds.tested_rows
        positive = folds.samples.y[tested] == 1
        weight = restored_weights(folds.samples.y, folds.samples.weight, tested)
        factors = stack(positive, scores, weight)
        parts, described, converged = self._fit_members(members, factors, folds)
        # Finer differences are float32's noise, which must not pass for a spread of scores.
        blended = with_ties(factors @ scores, folds, Blend(parts, 0.0).score).round(4)
        form = Blend(parts, place_threshold(self.goal, positive, blended, weight))
        oof_scores = np.full(len(folds.samples), np.nan)
        oof_scores[tested] = blended - form.threshold
        notes = self.notes(folds)
        return FittedBlend(form, described, oof_scores, notes, converged, sample_rows(folds))

    def member(self, family: Family, candidate: dict[str, Any]) -> Member:
        seed = self.seed + self.families.index(family)
        return clone(family.estimator).set_params(pos_label=1, random_state=seed, **candidate)

    def choose(self, family: Family, folds: InnerFolds) -> Member:
        if len(family.candidates) == 1 or not len(folds):
            return self.member(family, family.candidates[0])
        sample = folds.sample(SEARCH_ROWS, SEARCH_ROWS) if len(folds.whole) > SEARCH_ROWS else folds
        found = race(self.member(family, {}), family.candidates, sample, Objective(self.goal))
        return self.member(family, family.candidates[found.winner])

    def _fit_members(
        self, members: list[Member], factors: Floats, folds: InnerFolds
    ) -> tuple[tuple[BlendPart, ...], list[dict[str, Any]], bool]:
        """The parts, a description of each, and whether all converged."""
        rows, kept = np.arange(len(folds.whole)), np.flatnonzero(factors)
        last = [Fold(folds.whole, rows, folds.whole.take(rows[:1]))]
        fitted = map_threads(lambda k: _run(members[k], last)[0].result, kept)
        parts, described = [], []
        for k, model in zip(kept, fitted, strict=True):
            for part in model._machines[0].form.parts:
                parts.append(BlendPart(part.view, (weighted_sum(part.expansions, [factors[k]]),)))
            name, share = self.families[k].name, float(factors[k])
            described.append({"family": name, **model.description_, "share": share})
        return tuple(parts), described, all(model.converged_ for model in fitted)

    def notes(self, folds: InnerFolds) -> list[str]:
        fitted, total, notes = len(folds.whole), len(folds.samples), []
        if fitted > SEARCH_ROWS and any(len(family.candidates) > 1 for family in self.families):
            notes.append(f"Tuned on a weighted sample of {SEARCH_ROWS:,} of {total:,} rows.")
        if fitted < total:
            notes.append(f"Fitted on a weighted sample of {fitted:,} of {total:,} rows.")
        return notes


def sample_rows(folds: InnerFolds) -> int | None:
    """How many rows the last fit learns from, if not from all."""
    return len(folds.whole) if len(folds.whole) < len(folds.samples) else None


def fit_within(
    seconds: float | None,
    attempt: Callable[[InnerFolds], Fitted],
    folds: InnerFolds,
    least_tested: int = 0,
) -> Fitted:
    """On as many rows as `seconds` allow. The first, smallest attempt always runs to its end."""
    folds, total = folds.enough(), len(folds.samples)
    if seconds is None:
        return attempt(folds)
    end = time.monotonic() + seconds
    map_threads(folds.__getitem__, range(len(folds)))  # so that no attempt's time includes it

    def on_rows(rows: int) -> Fitted:
        return attempt(folds.sample(rows, max(rows, least_tested)))

    return grow(on_rows, timed(on_rows, min(_FIRST_ROWS, total)), total, end, power=1.0).result


def _run(member: Member, folds: Any) -> list[FoldFit]:
    """The member's fit on each fold, with the model as its `result`."""
    (fits,) = out_of_fold(member, [{}], folds, visit=lambda fit, _: fit.model, at_full_size=True)
    for fit in fits:
        if fit and fit.error:
            raise fit.error
    return [fit for fit in fits if fit]


def _oof_scores(member: Member, folds: InnerFolds) -> Floats:
    return np.hstack([fit.scores for fit in _run(member, folds) if fit.scores is not None])


def stack(positive: np.ndarray, scores: Floats, weight: Floats) -> Floats:
    """A factor for each row of `scores`, by logistic regression. They sum to 1; some may be 0."""
    weight = weight / (np.bincount(positive, weight) / np.bincount(positive))[1 * positive]
    centred = scores - scores.mean(axis=1, keepdims=True)

    def loss(theta: Floats) -> tuple[float, Floats]:
        odds, uneven = theta[0] + theta[1:] @ centred, theta[1:] - theta[1:].mean()
        residual = weight * (expit(odds) - positive)
        misfit = weight @ (np.logaddexp(0, odds) - positive * odds)
        gradient = np.append(residual.sum(), centred @ residual + _PULL_TO_EVEN * uneven)
        return misfit + _PULL_TO_EVEN * uneven @ uneven / 2, gradient

    start = np.append(scores.mean(), np.full(len(scores), 1 / len(scores)))
    bounds = [(None, None)] + [(1e-6, None)] * len(scores)
    factors = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x[1:]
    factors[factors < _LEAST_SHARE * factors.sum()] = 0.0
    return factors / factors.sum()


def place_threshold(goal: Goal, positive: np.ndarray, scores: Floats, weight: Floats) -> float:
    """Halfway between the best cut by the rows' labels, and the best by their probabilities.

    The first hangs on the few rare rows near it. The second draws on all rows, but trusts the
    calibration. A limit is a promise about counted rows, so it gets the first alone.
    """
    counted = best_threshold(goal, positive, scores, weight).threshold
    values, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    if goal.has_limit or not values[0] < counted < values[-1]:
        return counted
    chance = apply_curves(*fit_curves(positive, scores, weight), values)
    rare, common = (np.cumsum(np.bincount(places, weight) * p) for p in (chance, 1 - chance))
    expected = Confusion(rare[-1] - rare[:-1], common[-1] - common[:-1], rare[:-1], common[:-1])
    cuts = (values[1:] + values[:-1]) / 2
    halfway = (counted + cuts[goal.value(expected).argmax()]) / 2
    gap = values[1:-1].searchsorted(halfway)
    # Beside a tie it goes to the middle of its gap, where rounding cannot move the tie across.
    return float(cuts[gap] if counts[gap : gap + 2].max() > 1 else halfway)
