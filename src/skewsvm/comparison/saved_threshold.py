"""Making the saved model work at the point that the comparison measured.

The best threshold hangs on a few rare rows, so the last fit's may flag twice or half the share
that the folds' did. Their mean share is as good a choice, and is what the figures describe. No
held-out row has a say in it.
"""

from dataclasses import replace

import numpy as np

from skewsvm.comparison.problem import Problem
from skewsvm.model_selection.tuner import Tuned
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.metrics import binary_counts, curve

# A threshold stays where it is within this many standard errors of the folds' false-alarm rate.
_LEEWAY = 0.5


def as_in_the_folds(tuned: Tuned, inner_confusions: np.ndarray, problem: Problem) -> Tuned:
    """``inner_confusions`` has the matrix from tuning of each fold's model."""
    held, goal = tuned.held, problem.goal
    if held is None or not _is_free_to_move(problem):
        return tuned
    usual = binary_counts(inner_confusions).false_positive_rate.mean()
    others = (held.actual == 0).sum()
    leeway = _LEEWAY * np.sqrt(usual * (1 - usual) / others) + 1 / others
    own = binary_counts(np.array(tuned.inner_confusion)).false_positive_rate
    wanted = np.clip(own, usual - leeway, usual + leeway)
    levels, counts = curve(held.actual, held.scores, held.weight)
    misses = abs(counts.false_positive_rate - wanted)
    misses[goal.shortfall(counts) > 0] = np.inf
    # Of equal false-alarm rates the last finds most. Past the last level there is no gap.
    gap = len(levels) - 2 - int(misses[-2::-1].argmin()) if len(levels) > 1 else 0
    if len(levels) == 1 or misses[gap] >= abs(own - wanted) - 1e-12:
        return tuned
    threshold = float(levels[gap : gap + 2].mean())
    return replace(
        tuned,
        decision=replace(tuned.decision, threshold=threshold),
        inner_confusion=held.confusion(threshold).tolist(),
    )


def _is_free_to_move(problem: Problem) -> bool:
    """Forward in time, early folds know too little. Other limits than recall pin the share."""
    goal = problem.goal
    return (
        len(problem.labels) == 2
        and problem.settings.threshold == "tuned"
        and problem.dataset.times is None
        and (not goal.has_limit or goal.kind == "recall")
    )


def keeps_limit(tuned: Tuned, goal: Goal) -> bool | None:
    return goal.met(binary_counts(np.array(tuned.inner_confusion)))
