"""Held-out counts at every threshold, and the saved model's threshold for each of them.

Scores and probabilities of different models spread differently, so no threshold carries over from
the folds' models to the saved one. The share of rows flagged does, and ties the two together.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from skewsvm.decision.rule import Decision
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import binary_counts, confusion, curve
from skewsvm.metrics.intervals import Uncertainty, WeightedConfusion, interval_of_draws
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.samples import Samples
from skewsvm.results.comparison import Counts, Curve, OperatingPoint

_STEPS = np.linspace(0, 1, 40)
_DRAWS_AT_A_POINT = 800


def class_curve(answers: Answers, target: int) -> Counts:
    side = answers.one_against_rest(target)
    counts = side.ranking.counts_at(_shares(side))
    found, alarms = np.unique(side.as_counts(np.array([counts.tp, counts.fp])), axis=1)
    return Counts(true_positives=found.tolist(), false_positives=alarms.tolist())


def method_curve(answers: Answers, margins: np.ndarray) -> Curve:
    """``margins`` are each row's log-odds past its fold's threshold."""
    shares = _shares(answers)
    return _curve(answers, shares, np.quantile(margins, 1 - shares) + 1e-6 * (0.5 - shares))[0]


def saved_curve(
    answers: Answers,
    held: OutOfFoldScores,
    trained: Samples,
    decision: Decision,
    uncertainty: Uncertainty,
) -> tuple[Curve, list[OperatingPoint]]:
    """The points that the saved model can reach, going by ``held``, its out-of-fold scores.

    ``trained.X`` holds its own scores for rows that it learned from.
    """
    own = float(decision.probabilities(np.array([decision.threshold]))[0])
    shares, probabilities = _cuts(
        Samples(held.scores, held.actual, held.weight), decision, _shares(answers)
    )
    # The highest out-of-fold scores come from the most confident fold. New rows will not outscore
    # the model's own training rows, so those cap the highest thresholds.
    top = (shares > 0) & (shares <= np.average(trained.y, weights=trained.weight))
    probabilities[top] = np.minimum(probabilities[top], _cuts(trained, decision, shares[top])[1])
    falling = np.append(True, probabilities[1:] < np.minimum.accumulate(probabilities)[:-1])
    shares, probabilities = shares[falling], probabilities[falling]
    odds = logit(np.clip(np.append(probabilities, own), 1e-300, 1 - 1e-16))
    curve, kept = _curve(answers, shares, odds[:-1] - odds[-1])
    tally = WeightedConfusion.of(answers)
    # These points flag the same share as the folds' models, so they have no threshold offset.
    matched = replace(uncertainty, offset=0.0)
    points = [
        _operating_point(
            probability, at_share, at_share.plausible_matrices(matched, _DRAWS_AT_A_POINT)
        )
        for probability, at_share in zip(
            probabilities[kept], tally.at_shares(answers, shares[kept]), strict=True
        )
    ]
    # The headline's own draws, so that both give one interval.
    points.insert(
        curve["chosen"], _operating_point(own, tally, tally.plausible_matrices(uncertainty))
    )
    return curve, points


def _shares(answers: Answers) -> np.ndarray:
    """Shares to flag, spread over the positives, over the top of the ranking and over all rows."""
    at_positives = np.quantile(answers.ranking.positive_shares(), _STEPS, method="nearest")
    # Less than a row in each fold says nothing.
    top = (len(answers.fold_rows) / len(answers.actual)) ** _STEPS
    return np.unique(np.concatenate([at_positives, top, _STEPS]).clip(0, 1))


def _curve(answers: Answers, shares: np.ndarray, shifts: np.ndarray) -> tuple[Curve, np.ndarray]:
    """The curve through the folds' own thresholds, and which of the rising shares are on it."""
    own = confusion(answers.actual, answers.predicted, answers.mass)
    at_shares = answers.ranking.counts_at(shares)
    chosen = answers.as_counts(np.array([[own.tp, own.fp]]))
    counts = answers.as_counts(np.column_stack([at_shares.tp, at_shares.fp]))
    # The folds' thresholds flag different shares, so points just beside them can be out of order.
    steps, noise = counts - chosen, 1e-9 * own.rows
    moves = (abs(steps) > noise).any(axis=1)
    before = moves & (steps <= noise).all(axis=1) & ((shifts > 0) | (shares == 0))
    after = moves & (steps >= -noise).all(axis=1) & ((shifts < 0) | (shares == 1))
    is_new = (abs(np.diff(counts, axis=0, append=np.inf)) > noise).any(axis=1)
    before, after = before & np.append(True, is_new[:-1]), after & is_new
    found, alarms = np.concatenate([counts[before], chosen, counts[after]]).T
    curve = Curve(
        shift=[*shifts[before].round(6).tolist(), 0.0, *shifts[after].round(6).tolist()],
        true_positives=found.tolist(),
        false_positives=alarms.tolist(),
        chosen=int(before.sum()),
    )
    return curve, before | after


def _cuts(scored: Samples, decision: Decision, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reachable flagged shares nearest to those wanted, and the thresholds that give them."""
    levels, counts = curve(scored.y, decision.probabilities(scored.X), scored.weight)
    reached = np.append(0, counts.flagged_share / counts.flagged_share[-1])
    gaps = np.interp(wanted, reached, np.arange(len(reached))).round().astype(int)
    edges = np.concatenate([[1.0], levels, [0.0]])
    cuts = [_short_number(edges[gap + 1], edges[gap]) for gap in gaps]
    return reached[gaps], np.array(cuts)


def _short_number(low: float, high: float) -> float:
    """The number of the fewest digits in the middle half of a range."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((x for x in rounded if abs(x - middle) <= (high - low) / 4), middle)


def _operating_point(
    probability: float, tally: WeightedConfusion, draws: np.ndarray
) -> OperatingPoint:
    counts, drawn = binary_counts(tally.matrix), binary_counts(draws)
    return OperatingPoint(
        probability=float(probability),
        sensitivity_interval=interval_of_draws(drawn.sensitivity, counts.sensitivity),
        false_positive_rate_interval=interval_of_draws(
            drawn.false_positive_rate, counts.false_positive_rate
        ),
    )
