"""Choosing a blend's members and their shares, on held-out scores.

With a few dozen positives the best candidate is mostly the luckiest. So nothing is picked outright:
shares fall off softly with merit, and more steeply as the positives make merit more certain.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.methods.auto.families import families_for
from skewsvm.methods.auto.members import Member, by_family, held_out_scores
from skewsvm.methods.auto.views import cost_unit
from skewsvm.methods.task import Task
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.metrics import ranking_metrics
from skewsvm.scoring.splits import Split
from skewsvm.scoring.thresholds import best_threshold

_KEPT_PER_FAMILY = 4
# The shortfall in merit, times the root of the positives, that divides a share by e.
_MEMBER_SOFTNESS, _FAMILY_SOFTNESS = 0.1, 0.3
_LEAST_SHARE = 0.01


@dataclass(eq=False)
class Recipe:
    """Members, their shares, and the spread of their families' scores, which is divided out."""

    members: list[Member]
    shares: Floats
    spreads: Floats

    @property
    def factors(self) -> Floats:
        return self.shares / self.spreads

    def leaders(self, count: int) -> "Recipe":
        """The best member of each of the best families, with its whole family's share."""
        families = by_family(self.members)
        totals = np.array([self.shares[places].sum() for places in families])
        best = np.sort(np.argsort(-totals, kind="stable")[:count])
        kept = [max(families[k], key=self.shares.__getitem__) for k in best]
        members = [self.members[k] for k in kept]
        return Recipe(members, totals[best] / totals[best].sum(), self.spreads[kept])


def default_recipe(task: Task) -> Recipe:
    """One member a family, in equal shares."""
    unit = cost_unit(task)
    members = [Member(f, f.default[0], f.default[1] * unit) for f in families_for(task.store.X)]
    return Recipe(members, np.full(len(members), 1 / len(members)), np.ones(len(members)))


def search(task: Task, folds: Sequence[Split], goal: Goal, whole: bool) -> tuple[Recipe, Floats]:
    """A recipe from the `whole` grids or from the defaults, and its members' held-out scores."""
    members = _grid(task) if whole else default_recipe(task).members
    scores = held_out_scores(task, members, folds)
    merit = np.array([_merit(goal, *tested(task, row)) for row in scores])
    certainty = merit * np.sqrt(min(len(task.positives), len(task.negatives)))
    shares, spreads, family_certainty = np.zeros((3, len(members)))
    for places in map(np.array, by_family(members)):
        best = places[np.argsort(-merit[places], kind="stable")[:_KEPT_PER_FAMILY]]
        shares[best] = _soft_shares(certainty[best] / _MEMBER_SOFTNESS)
        spreads[places] = _spread(*tested(task, shares[best] @ scores[best]))
        family_certainty[places] = shares[best] @ certainty[best]
    shares *= _soft_shares(family_certainty / _FAMILY_SOFTNESS)
    kept = np.flatnonzero(shares >= _LEAST_SHARE * shares.sum())
    chosen = [members[k] for k in kept]
    return Recipe(chosen, shares[kept] / shares[kept].sum(), spreads[kept]), scores[kept]


def tested(task: Task, scores: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """The class, score and weight of each row that has a score."""
    rows = np.isfinite(scores)
    return task.y[rows] > 0, scores[rows], task.weight[rows]


def _grid(task: Task) -> list[Member]:
    families, unit = families_for(task.store.X), cost_unit(task)
    return [Member(f, width, C * unit) for f in families for width in f.widths for C in f.costs]


def _merit(goal: Goal, positive: np.ndarray, scores: Floats, weight: Floats) -> float:
    """The goal's figure hangs on a few rows, so average precision and ROC AUC steady it."""
    figure = best_threshold(goal, positive, scores, weight).value
    return (figure + sum(ranking_metrics(positive, scores, weight))) / 3


def _soft_shares(values: Floats) -> Floats:
    shares = np.exp(values - values.max())
    return shares / shares.sum()


def _spread(positive: np.ndarray, scores: Floats, weight: Floats) -> float:
    """The standard deviation with both classes counting alike; not so small as to blow up noise."""
    balanced = weight / np.bincount(positive, weight)[positive.astype(np.intp)]
    return max(float(np.sqrt(np.cov(scores, aweights=balanced, bias=True))), 0.05)
