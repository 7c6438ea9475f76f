"""Choosing a blend's members, and placing its threshold, on held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.methods.task import Task
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.splits import Split
from skewsvm.scoring.thresholds import best_threshold
from skewsvm.selection.blend import Blend
from skewsvm.selection.families import families_for
from skewsvm.selection.members import Member, fit_parts, held_out_scores

_KEPT_PER_FAMILY = 3


@dataclass(eq=False)
class Recipe:
    """Members, and each one's share of the blend."""

    members: list[Member]
    shares: Floats


def untuned_recipe(task: Task) -> Recipe:
    members = [
        Member(family, family.default[0], family.default[1] * _cost_unit(task))
        for family in families_for(task.X)
    ]
    return Recipe(members, np.full(len(members), 1 / len(members)))


def search(task: Task, folds: Sequence[Split], goal: Goal) -> tuple[Recipe, Floats]:
    """The best few members of each family, and their held-out scores."""
    families, unit = families_for(task.X), _cost_unit(task)
    members = [Member(f, width, C * unit) for f in families for width in f.widths for C in f.costs]
    scores = held_out_scores(task, members, folds, approximate=False)
    merit = np.array([best_threshold(goal, *_tested(task, row)).value for row in scores])
    shares = np.zeros(len(members))
    for family in families:
        own = np.flatnonzero([member.family is family for member in members])
        shares[own[np.argsort(-merit[own], kind="stable")[:_KEPT_PER_FAMILY]]] = 1.0
    kept = np.flatnonzero(shares)
    return Recipe([members[k] for k in kept], shares[kept] / shares.sum()), scores[kept]


def finish(
    task: Task, recipe: Recipe, scores: Floats, goal: Goal, approximate: bool
) -> tuple[Blend, Floats]:
    """The blend fitted on all of the task's rows, and its held-out scores less its threshold."""
    blended = recipe.shares @ scores
    threshold = best_threshold(goal, *_tested(task, blended)).threshold
    parts = fit_parts(task, recipe.members, recipe.shares, approximate)
    return Blend(parts, threshold), blended - threshold


def _cost_unit(task: Task) -> float:
    """A minority row's cost at C = 1 under `class_weight="balanced"`, for weights of any scale."""
    return len(task) / (2 * task.totals[0])


def _tested(task: Task, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The class, score and weight of each row that has a score."""
    tested = np.isfinite(scores)
    return task.y[tested] > 0, scores[tested], task.weight[tested]
