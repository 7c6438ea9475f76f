"""A model's figures period by period, and whether they differ by more than chance."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from skewsvm.errors import InputError, option
from skewsvm.evaluation.periods import MOST_PERIODS, Clock, Unit
from skewsvm.evaluation.subgroups import Membership, subgroup_figures
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import curve
from skewsvm.metrics.intervals import ALPHA, Uncertainty, design_effect
from skewsvm.results.comparison import OverTime, Subgroup, Swing, matters

_RARE_ROWS_IN_A_PERIOD, _FEWEST_WANTED, _MOST_WANTED = 25, 4, 10
_MOST_ASKED = 400
_SHUFFLES = 1999
# Fewer blocks than this have too few permutations for a test.
_FEWEST_BLOCKS = 10
#: The rates that are tested, each with the class that is its denominator.
_JUDGED = {"sensitivity": 1, "false_positive_rate": 0}
# A swing is large if a rate changes by this much. One in false alarms is also large if they rise by
# this factor and add this many for each rare case.
_RECALL_GAP, _ALARM_FACTOR, _ALARMS_PER_CASE = 0.1, 1.5, 0.1
# If a typical period's interval of recall is wider than this, finding no swing shows little.
_TOO_WIDE = 0.5


def unit_to_report(clock: Clock, per: Any, is_for_capacity: bool) -> Unit | None:
    """A capacity's periods may be too many to follow one by one; longer ones are then chosen."""
    if per is None:
        return None
    unit = clock.unit(per)
    count = len(np.unique(unit.number(clock.times)))
    if is_for_capacity and count > MOST_PERIODS:
        return None
    if count > _MOST_ASKED:
        raise InputError(
            f"{option('per', repr(per))} cuts these rows into {count:,} periods, and at most "
            f"{_MOST_ASKED} are reported; give a longer one."
        )
    return unit


def fitting_unit(clock: Clock, rare_rows: int) -> Unit:
    return clock.unit_for(np.clip(rare_rows / _RARE_ROWS_IN_A_PERIOD, _FEWEST_WANTED, _MOST_WANTED))


def over_time(answers: Answers, clock: Clock, unit: Unit | None = None) -> OverTime:
    """For answers of two classes. Without a `unit`, the periods' length comes from the rows."""
    unit = unit or fitting_unit(clock, answers.class_rows[1])
    membership = Membership.of_periods(unit.name, clock, unit)
    answers = replace(answers, blocks=membership.blocks)
    periods, swings = _by_period(answers, membership)
    verdict: Any = "unclear" if _shows_little(periods, swings) else "steady"
    if any(map(matters, swings)):
        remains = answers.folds is None or any(
            map(matters, _by_period(_levelled(answers), membership)[1])
        )
        verdict = "swings" if remains else "threshold"
    first, last = clock.ends()
    return OverTime(
        first=first, last=last, unit=unit.name, periods=periods, swings=swings, verdict=verdict
    )


def _by_period(answers: Answers, membership: Membership) -> tuple[list[Subgroup], list[Swing]]:
    periods = [
        subgroup_figures(name, own, Uncertainty()) for name, own in membership.split(answers)
    ]
    codes = membership.codes
    return periods, [
        _swing(figure, periods, _p_value(answers.take(rows), codes[rows]), answers)
        for figure, side in _JUDGED.items()
        if len(np.unique(codes[rows := answers.actual == side])) > 1
    ]


def _levelled(answers: Answers) -> Answers:
    """The predictions if every fold's threshold gave the same false positive rate.

    A swing that this removes was caused by the thresholds, not by the scores.
    """
    others, predicted = answers.actual == 0, np.zeros_like(answers.predicted)
    share = np.average(answers.predicted[others], weights=answers.mass[others])
    for rows in answers.fold_rows:
        scores = answers.scores[rows]
        levels, counts = curve(~others[rows], scores, answers.mass[rows])
        predicted[rows] = scores >= levels[abs(counts.false_positive_rate - share).argmin()]
    return replace(answers, predicted=predicted)


def _p_value(answers: Answers, periods: np.ndarray) -> float:
    """The p-value for all periods having the same flagged share.

    Rows of one day may all be easy or all hard, so whole blocks are permuted among the periods.
    With too few blocks, a chi-squared test takes rows or groups as independent.
    """
    flagged, mass = answers.predicted, answers.mass
    if not np.ptp(flagged):
        return 1.0
    periods = np.unique(periods, return_inverse=True)[1]
    share, count = np.average(flagged, weights=mass), periods.max() + 1
    residuals = mass * (flagged - share)
    spread = np.bincount(periods, residuals) ** 2 / np.bincount(periods, mass**2)
    alone = replace(answers, blocks=None)
    variance = share * (1 - share) * design_effect(alone, flagged, periods >= 0)
    by_rows = float(chdtrc(count - 1, spread.sum() / variance))
    _, first, blocks = np.unique(np.asarray(answers.blocks), return_index=True, return_inverse=True)
    if len(first) < max(_FEWEST_BLOCKS, 2 * count):
        return by_rows
    sums, squares = np.bincount(blocks, residuals), np.bincount(blocks, mass**2)
    orders = np.random.default_rng(0).permuted(np.tile(range(len(first)), (_SHUFFLES, 1)), axis=1)
    in_period = np.eye(count)[periods[first]]
    shuffled = ((sums[orders] @ in_period) ** 2 / (squares[orders] @ in_period)).sum(axis=1)
    by_blocks = (1 + np.count_nonzero(shuffled >= spread.sum() * (1 - 1e-9))) / (_SHUFFLES + 1)
    return max(float(by_blocks), by_rows)


def _swing(figure: str, periods: list[Any], p_value: float, answers: Answers) -> Swing:
    """The lowest and highest period by z-score, so that a period of few rows is not picked."""
    known = [period for period in periods if period[figure] is not None]
    rare = figure == "sensitivity"
    values = np.array([period[figure] for period in known])
    rows = np.array([p["positives"] if rare else p["rows"] - p["positives"] for p in known])
    sureness = (values - np.average(values, weights=rows)) * np.sqrt(rows)
    low, high = known[sureness.argmin()], known[sureness.argmax()]
    gap, (others, cases) = high[figure] - low[figure], np.bincount(answers.actual, answers.mass, 2)
    is_large = gap >= _RECALL_GAP
    if not rare:
        many_more = gap * others >= _ALARMS_PER_CASE * cases
        is_large |= many_more and high[figure] >= _ALARM_FACTOR * low[figure]
    return Swing(
        figure=figure,
        low=low["name"],
        high=high["name"],
        p_value=p_value,
        beyond_chance=p_value < ALPHA / len(_JUDGED),
        large=bool(is_large),
    )


def _shows_little(periods: list[Subgroup], swings: list[Swing]) -> bool:
    widths = [np.ptp(p["intervals"].get("sensitivity", (0, 1))) for p in periods]
    return len(swings) < len(_JUDGED) or bool(np.median(widths) > _TOO_WIDE)
