"""All that is reported of one model, whether by `compare`, on validation data or by `evaluate`."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from skewsvm.decision.goals import Goal
from skewsvm.evaluation.figures import measure, no_figures
from skewsvm.evaluation.subgroups import Membership, subgroup_figures
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Doubt, share_interval
from skewsvm.results.comparison import Account, CalibrationBin, Gain, Label, Subgroups

_MOST_BINS = 10
_POSITIVES_PER_BIN = 8
_GAIN_SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0])
_LEAST_GAIN_ROWS = 5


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
        account["risk"] = observed_risk(answers, probabilities, answers.actual >= 0)
        account["calibration"] = calibration_bins(answers, probabilities)
    if len(labels) == 2 and answers.class_rows.all():
        account["gains"] = gains(answers)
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


def observed_risk(answers: Answers, probabilities: np.ndarray, rows: np.ndarray) -> CalibrationBin:
    """The mean probability given to these rows, and the share of them that are positive."""
    mass = answers.mass[rows]
    return CalibrationBin(
        rows=round(len(mass) / answers.repeats),
        predicted=float(np.average(probabilities[rows], weights=mass)),
        observed=float(np.average(answers.actual[rows], weights=mass)),
        interval=share_interval(answers, answers.actual, rows),
    )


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
    counts = answers.ranking.counts_at(shares)
    return [
        Gain(
            share=float(share),
            flagged=float(counts.tp[k] + counts.fp[k]),
            found=float(counts.tp[k]),
            sensitivity=float(counts.sensitivity[k]),
            precision=float(counts.precision[k]),
            lift=float(counts.sensitivity[k] / share),
        )
        for k, share in enumerate(shares)
    ]
