"""Fitting many classes on inner folds: each against the rest, with one set of folds and rows."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.forms import weighted_sum
from skewsvm.core.kernels import Kernel, dense_if_cheap
from skewsvm.core.threads import OutOfTime, budget, map_threads
from skewsvm.decision.goals import Goal
from skewsvm.methods.auto.blend import BlendPart, ChainedColumns, ChosenColumns, ClassBlend
from skewsvm.methods.auto.blending import Blender, fit_within, sample_rows, stack
from skewsvm.methods.auto.families import Family, families_for, quick_families_for
from skewsvm.methods.auto.folds import RecodedFolds
from skewsvm.methods.base.task import FitState, Task
from skewsvm.model_selection.folds import Fold, InnerFolds, column_classes
from skewsvm.model_selection.samples import restored_weights
from skewsvm.model_selection.ties import with_ties

# Scoring is cheap, so even the smallest fit is calibrated and judged on this many rows.
_LEAST_TESTED = 3_000
# Short of time, folds are fitted until they have tested this many rows of the rarest class.
_FEWEST_RARE_ROWS = 50
# In units of the quick families' time.
_COST_OF_ALL_FAMILIES = 3.0
# Members choose their own kernels, and take only the rows from a task's store.
_NO_KERNEL = Kernel("linear")


@dataclass(frozen=True, eq=False)
class FittedClasses:
    """`oof_scores` has a row for each of the `tested` rows, which are the same for all classes."""

    form: ClassBlend
    members: list[list[dict[str, Any]]]
    tested: Indices
    oof_scores: Floats
    notes: list[str]
    converged: bool
    sample_rows: int | None


class _FamilyFit(NamedTuple):
    """One family on one fold: an expansion and a state for each class, in the blend's order."""

    form: ClassBlend
    states: list[FitState]


def fit_classes(
    folds: InnerFolds, order: Indices, seed: int, seconds: float | None = None
) -> FittedClasses:
    """The goal has no say, so it cannot change how a class is ranked.

    Class k of the folds is `order[k]` to their encoder, and in the result.
    """
    X, owners = dense_if_cheap(folds.whole.X), column_classes(folds.encoder)
    width = None if owners is None else int(_own_columns(owners, order[0]).sum())
    blender = _ClassBlender(Blender(families_for(X, len(order), width), Goal("gmean"), seed), order)
    folds = folds.enough()
    return blender.attempt(folds) if seconds is None else blender.within(seconds, folds)


@dataclass(frozen=True, eq=False)
class _ClassBlender:
    blender: Blender
    order: Indices

    def within(self, seconds: float, folds: InnerFolds) -> FittedClasses:
        """Rows gain more than members or folds do, so a quicker blend takes all rows first."""
        end, few = time.monotonic() + seconds, folds.enough(_FEWEST_RARE_ROWS)
        families = quick_families_for(dense_if_cheap(folds.whole.X), len(self.order))
        quick = replace(self, blender=replace(self.blender, families=families))

        def timed_attempt(sample: InnerFolds) -> tuple[FittedClasses, float]:
            start = time.monotonic()
            return quick.attempt(sample), (time.monotonic() - start) / (len(sample) + 1)

        fitted, seconds_a_fold = fit_within(seconds, timed_attempt, few, _LEAST_TESTED)
        if fitted.sample_rows is not None:
            return fitted
        for some in (folds, few):
            if _COST_OF_ALL_FAMILIES * seconds_a_fold * (len(some) + 1) < end - time.monotonic():
                with suppress(OutOfTime), budget(deadline=end):
                    return self.attempt(some)
        note = "The time budget left room for only some of the members."
        return replace(fitted, notes=[*fitted.notes, note])

    def attempt(self, folds: InnerFolds) -> FittedClasses:
        families, whole = self.blender.families, folds.whole
        members = [self._choose(family, folds) for family in families]
        last = Fold(whole, np.arange(len(whole)), whole, 1.0, column_classes(folds.encoder))
        made = [last, *map_threads(folds.__getitem__, range(len(folds)))]

        def run(job: tuple[int, int]) -> Any:
            fit = self._fit(families[job[1]], members[job[1]], made[job[0]])
            return fit.form.score(made[job[0]].test.X) if job[0] else fit

        done = map_threads(run, list(product(range(len(made)), range(len(families)))))
        fits, by_fold = done[: len(families)], done[len(families) :]
        if not len(folds):
            factors = np.full((len(families), len(self.order)), 1 / len(families))
            return self._blend(fits, factors, folds, np.zeros((0, len(self.order))))
        scores = np.array([np.vstack(by_fold[j :: len(families)]) for j in range(len(families))])
        factors = self._factors(scores, folds)
        return self._blend(fits, factors, folds, np.einsum("jk,jik->ik", factors, scores))

    def _choose(self, family: Family, folds: InnerFolds) -> list[Any]:
        """The family's member for each class."""
        if len(family.candidates) == 1:
            return [self.blender.member(family, family.candidates[0])] * len(self.order)
        against_rest = np.eye(len(self.order), dtype=np.intp)
        return [self.blender.choose(family, RecodedFolds(folds, codes)) for codes in against_rest]

    def _fit(self, family: Family, members: list[Any], fold: Fold) -> _FamilyFit:
        rows, rng = fold.samples, np.random.default_rng(members[0].random_state)
        X, every = members[0]._open_store(rows.X, _NO_KERNEL).X, np.arange(len(rows))
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        states, members = [FitState() for _ in members], list(map(clone, members))
        for member in members:
            member._stand_in_for(fold.shortage)

        def task(k: int, X: Rows) -> Task:
            store, y = members[k]._open_store(X, _NO_KERNEL), np.where(rows.y == k, 1.0, -1.0)
            settings = members[k]._solver_settings()
            return Task(
                store, every, every, y, weight, rng, states[k], "AutoSVC", (k, "rest"), **settings
            )

        def alone(k: int) -> BlendPart:
            member, owners = members[k], fold.column_classes
            if owners is None or (owners < 0).all():
                return member._fit_binary(task(k, X)).parts[0]
            # The rates of other classes would only add noise to its distances.
            own = ChosenColumns(_own_columns(owners, self.order[k]))
            (part,) = member._fit_binary(task(k, own.apply(X))).parts
            return BlendPart(ChainedColumns((own, part.view)), part.expansions)

        classes = range(len(members))
        if family.is_shared:
            parts = [members[0]._fit_together([task(k, X) for k in classes], rows.y)]
        else:
            parts = [alone(k) for k in classes]
        return _FamilyFit(ClassBlend(tuple(parts), np.array(classes)), states)

    def _factors(self, scores: Floats, folds: InnerFolds) -> Floats:
        """For each family and class. A class that no fold tested gets equal ones."""
        y, tested = folds.samples.y, folds.tested_rows
        weight = restored_weights(y, folds.samples.weight, tested)
        factors = np.full((len(scores), len(self.order)), 1 / len(scores))
        for k in np.unique(y[tested]):
            factors[:, k] = stack(y[tested] == k, scores[:, :, k], weight)
        return factors

    def _blend(
        self, fits: list[_FamilyFit], factors: Floats, folds: InnerFolds, scores: Floats
    ) -> FittedClasses:
        parts, classes = [], []
        members: list[list[dict[str, Any]]] = [[] for _ in self.order]
        for family, fit, shares in zip(self.blender.families, fits, factors, strict=True):
            turns = iter(range(len(self.order)))
            for part in fit.form.parts:
                kept = [(k, e) for e, k in zip(part.expansions, turns, strict=False) if shares[k]]
                if kept:
                    scaled = tuple(weighted_sum([e], [shares[k]]) for k, e in kept)
                    parts.append(BlendPart(part.view, scaled))
                for k, _ in kept:
                    facts = fit.states[k].facts["description_"] | {"share": float(shares[k])}
                    members[self.order[k]].append({"family": family.name, **facts})
                    classes.append(self.order[k])
        form, tested = ClassBlend(tuple(parts), np.array(classes)), np.zeros(0, np.intp)
        if len(folds):
            # Finer differences are float32's noise, which must not pass for a spread of scores.
            scores = with_ties(scores[:, np.argsort(self.order)], folds, form.score).round(4)
            tested = folds.tested_rows
        converged = all(state.converged for fit in fits for state in fit.states)
        notes = self.blender.notes(folds)
        return FittedClasses(form, members, tested, scores, notes, converged, sample_rows(folds))


def _own_columns(owners: Indices, label: int) -> np.ndarray:
    return (owners < 0) | (owners == label)
