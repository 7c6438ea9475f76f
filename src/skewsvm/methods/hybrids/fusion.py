"""Fusing two machines' scores: a sigmoid for each, then a quadratic function of the two.

A rule is a 3 x 3 matrix Q, and the fused score is `z @ Q @ z` for z = (1, p1, p2).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from skewsvm.core.arrays import Floats, Rows
from skewsvm.core.forms import Expansion, Form, require, require_floats

_NEWTON_STEPS = 50
_COVARIANCE_FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class Fusion(Form):
    """`sigmoids` holds each member's slope and offset. With `on_log_odds`, p is left as those."""

    members: tuple[Expansion, ...]
    sigmoids: Floats
    rule: Floats
    on_log_odds: bool = False

    def __post_init__(self) -> None:
        count = len(self.members)
        require(count > 0, "a fusion needs a member")
        require_floats(self.sigmoids, (count, 2), "sigmoids")
        require_floats(self.rule, (count + 1, count + 1), "the fusion rule")

    def score(self, X: Rows) -> Floats:
        odds = log_odds(np.array([member.score(X) for member in self.members]), self.sigmoids)
        z = np.vstack([np.ones(X.shape[0]), odds if self.on_log_odds else expit(odds)])
        return np.asarray(np.einsum("in,ij,jn->n", z, self.rule, z))


def log_odds(scores: Floats, sigmoids: Floats) -> Floats:
    """Calibrate scores that have a row per member."""
    return np.asarray(sigmoids[:, :1] * scores + sigmoids[:, 1:])


def fit_sigmoid(scores: Floats, positive: Floats, weight: Floats) -> tuple[float, float]:
    """Slope and offset by logistic regression, with a unit ridge on the standardised slope.

    The classes' weights must have equal totals. A falling curve becomes the flat one, p = 1/2.
    """
    centre = np.average(scores, weights=weight)
    spread = np.sqrt(np.average((scores - centre) ** 2, weights=weight))
    if spread <= 1e-9 * abs(centre):
        return 0.0, 0.0
    design = np.array([(scores - centre) / spread, np.ones(len(scores))])
    ridge, theta = np.diag([1.0, 0.0]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        p = expit(theta @ design)
        gradient = design @ (weight * (p - positive)) + ridge @ theta
        step = np.linalg.solve((design * (weight * p * (1 - p))) @ design.T + ridge, gradient)
        theta -= step
        if np.abs(step).max() < 1e-6:
            break
    slope = theta[0] / spread
    return (slope, theta[1] - slope * centre) if slope > 0 else (0.0, 0.0)


def linear_rule(constant: float, first: float, second: float) -> Floats:
    rule = np.zeros((3, 3))
    rule[0] = constant, first, second
    return rule


def discriminant_rule(kind: str, p: Floats, positive: Floats, weight: Floats) -> Floats:
    """How much further a row lies from the majority's mean of p than from the minority's.

    'template' measures Euclidean distance. 'lda' and 'qda' give the log ratio of two normal
    densities, with the classes' mean covariance or with each one's own.
    """
    sides = (positive, ~positive)
    means = [np.average(p[:, side], axis=1, weights=weight[side]) for side in sides]
    if kind == "template":
        return 2 * (_surprise(means[1], np.eye(2)) - _surprise(means[0], np.eye(2)))
    floor = _COVARIANCE_FLOOR * np.eye(2)
    spreads = [np.cov(p[:, side], aweights=weight[side], bias=True) + floor for side in sides]
    if kind == "lda":
        spreads = [(spreads[0] + spreads[1]) / 2] * 2
    return _surprise(means[1], spreads[1]) - _surprise(means[0], spreads[0])


def _surprise(mean: Floats, covariance: Floats) -> Floats:
    """Minus a normal distribution's log density, up to a constant, as a rule."""
    deviation = np.column_stack([-mean, np.eye(2)])
    rule = deviation.T @ np.linalg.solve(covariance, deviation)
    rule[0, 0] += np.linalg.slogdet(covariance)[1]
    return np.asarray(rule / 2)
