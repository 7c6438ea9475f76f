"""All that is reported of one model, whether by `compare`, on validation data or by `evaluate`."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from skewsvm.decision.goals import Goal
from skewsvm.evaluation import risk
from skewsvm.evaluation.figures import measure, no_figures
from skewsvm.evaluation.subgroups import Membership, subgroup_figures
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Doubt
from skewsvm.results.comparison import Account, Label, Subgroups


def empty_account() -> Account:
    return {**no_figures(), "risk": None, "calibration": [], "gains": [], "by": None}


def full_account(
    answers: Answers,
    goal: Goal,
    labels: Sequence[Label],
    doubt: Doubt,
    membership: Membership | None = None,
) -> Account:
    account: Account = {**empty_account(), **measure(answers, goal, labels, doubt)}
    if len(labels) == 2 and (probabilities := answers.probabilities) is not None:
        account["risk"] = risk.observed_risk(answers, probabilities, answers.actual >= 0)
        account["calibration"] = risk.calibration_bins(answers, probabilities)
    if len(labels) == 2 and answers.class_rows.all():
        account["gains"] = risk.gains(answers)
    if membership is not None:
        account["by"] = _by_subgroup(answers, labels, doubt, membership)
    return account


def _by_subgroup(
    answers: Answers, labels: Sequence[Label], doubt: Doubt, membership: Membership
) -> Subgroups:
    """Of many classes, the rarest is the one to find."""
    target = 1
    if len(labels) > 2:
        rows = np.where(answers.class_rows > 0, answers.class_rows, np.inf)
        target = len(labels) - 1 - int(rows[::-1].argmin())
        sides = [int(answers.class_rows.argmax()), target]
        doubt = Doubt(*(np.broadcast_to(part, len(labels))[sides] for part in astuple(doubt)))
    groups = subgroup_figures(answers.one_against_rest(target), membership, doubt)
    return Subgroups(column=membership.column, label=labels[target], groups=groups)
