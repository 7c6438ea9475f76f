"""All that is reported of one model, whether by `compare`, on validation data or by `evaluate`."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from skewsvm.decision.goals import Goal
from skewsvm.evaluation.alerts import Alerts, capacity_figures, money_figures
from skewsvm.evaluation.disparities import compare_subgroups
from skewsvm.evaluation.figures import measure, no_figures, observed_risk, overall_risk
from skewsvm.evaluation.subgroups import Membership
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty
from skewsvm.results.comparison import Account, CalibrationBin, Gain, Label, Subgroups

_MOST_BINS = 10
_POSITIVES_PER_BIN = 8
_GAIN_SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0])
_LEAST_GAIN_ROWS = 5


def empty_account() -> Account:
    return {
        **no_figures(),
        "risk": None,
        "calibration": [],
        "gains": [],
        "subgroups": [],
        "by": None,
        "capacity": None,
        "money": None,
    }


def full_account(
    answers: Answers,
    goal: Goal,
    labels: Sequence[Label],
    uncertainty: Uncertainty,
    memberships: Sequence[Membership] = (),
    alerts: Alerts | None = None,
    amount: str | None = None,
) -> Account:
    """`amount` names the column that the answers' amounts are from."""
    account: Account = {**empty_account(), **measure(answers, goal, labels, uncertainty)}
    if len(labels) == 2 and (probabilities := answers.probabilities) is not None:
        account["risk"] = overall_risk(answers)
        account["calibration"] = calibration_bins(answers, probabilities)
    if len(labels) == 2 and answers.class_rows.all():
        account["gains"] = gains(answers)
    account["subgroups"] = _by_subgroup(answers, labels, uncertainty, memberships)
    account["by"] = next(iter(account["subgroups"]), None)
    if alerts is not None:
        account["capacity"] = capacity_figures(answers, alerts, goal, uncertainty)
    if amount is not None:
        account["money"] = money_figures(answers, amount, goal, uncertainty)
    return account


def _by_subgroup(
    answers: Answers,
    labels: Sequence[Label],
    uncertainty: Uncertainty,
    memberships: Sequence[Membership],
) -> list[Subgroups]:
    """Of many classes, the rarest is the one to find."""
    target = 1
    if len(labels) > 2:
        rows = np.where(answers.class_rows > 0, answers.class_rows, np.inf)
        target = len(labels) - 1 - int(rows[::-1].argmin())
        sides = [int(answers.class_rows.argmax()), target]
        uncertainty = Uncertainty(
            *(np.broadcast_to(part, len(labels))[sides] for part in astuple(uncertainty))
        )
    side = answers.one_against_rest(target)
    return [
        compare_subgroups(side, membership, labels[target], uncertainty, len(memberships))
        for membership in memberships
    ]


def calibration_bins(answers: Answers, probabilities: np.ndarray) -> list[CalibrationBin]:
    """Predicted against observed rates, in bins that each expect the same number of positives."""
    count = int(np.clip(answers.class_rows[1] // _POSITIVES_PER_BIN, 2, _MOST_BINS))
    order = np.argsort(probabilities)
    expected = np.cumsum((probabilities * answers.mass)[order])
    edges = probabilities[order[expected.searchsorted(expected[-1] * np.arange(1, count) / count)]]
    places = edges.searchsorted(probabilities)
    return [observed_risk(answers, probabilities, places == place) for place in np.unique(places)]


def gains(answers: Answers) -> list[Gain]:
    """What the top shares of the ranking hold. Shares of only a few rows are left out."""
    rows = int(answers.class_rows.sum())
    shares = _GAIN_SHARES[_GAIN_SHARES * rows >= min(_LEAST_GAIN_ROWS, rows)]
    ranking, money = answers.ranking, np.zeros(0)
    if answers.amounts is not None and answers.probabilities is not None:
        ranking = replace(answers, scores=answers.probabilities * answers.amounts).ranking
        money = answers.by_amount.mass * answers.actual
    counts = ranking.counts_at(shares)
    return [
        Gain(
            share=float(share),
            flagged=float(counts.tp[k] + counts.fp[k]),
            found=float(counts.tp[k]),
            sensitivity=float(counts.sensitivity[k]),
            precision=float(counts.precision[k]),
            lift=float(counts.sensitivity[k] / share),
            money_caught=min(float(ranking.flagged_at(share) @ money / money.sum()), 1.0)
            if money.any()
            else None,
        )
        for k, share in enumerate(shares)
    ]
