"""What a model's own probabilities expect of rows whose labels are not known yet."""

import numpy as np
from scipy.stats import poisson

from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import ALPHA
from skewsvm.results.evaluation import Expectation


def expectation(answers: Answers) -> Expectation:
    """For answers of two classes, whose ``actual`` is not read."""
    flags, chances = answers.predicted == 1, answers.probabilities
    rows, flagged = len(flags), int(flags.sum())
    if chances is None:
        return Expectation(
            rows=rows,
            flagged=flagged,
            positives=None,
            interval=None,
            precision=None,
            sensitivity=None,
            money_caught=None,
        )
    cases = answers.mass * chances
    money = 0 * cases if answers.amounts is None else cases * answers.amounts
    return Expectation(
        rows=rows,
        flagged=flagged,
        positives=float(cases.sum()),
        interval=_likely_sums(answers.mass, chances),
        precision=_share(cases[flags].sum(), answers.mass[flags].sum()),
        sensitivity=_share(cases[flags].sum(), cases.sum()),
        money_caught=_share(money[flags].sum(), money.sum()),
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _likely_sums(weights: np.ndarray, chances: np.ndarray) -> list[float]:
    """A 95% range for a weighted sum of Bernoulli draws with these chances.

    It is a Poisson count scaled and shifted to the sum's mean and variance, which keeps the skew.
    """
    mean, variance = weights @ chances, weights**2 @ (chances * (1 - chances))
    if not variance:
        return [float(mean)] * 2
    step = weights**2 @ chances / mean
    count = variance / step**2
    ends = mean + step * (poisson.ppf([ALPHA / 2, 1 - ALPHA / 2], count) - count)
    return [float(np.clip(ends[0], 0, mean)), float(np.clip(ends[1], mean, weights.sum()))]
