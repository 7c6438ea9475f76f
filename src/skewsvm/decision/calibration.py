"""Probabilities from scores: a rising, piecewise-linear curve of log-odds.

With few positives the curve is one straight line (Platt's sigmoid); it gains bends as the
positives allow. It always rises, so probabilities order rows as their scores do.
"""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

_POSITIVES_PER_SEGMENT = 60
_MOST_SEGMENTS = 6
# The least slope, in log-odds per standard deviation: negligible, but it keeps the rows' order.
_LEAST_SLOPE = 1e-3
_BEND_PENALTY = 0.5


def fit_curves(
    actual: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None = None,
    most_segments: int = _MOST_SEGMENTS,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit held-out scores of rows at their true prevalence; return knots and log-odds there.

    Both results have a row per curve: one for binary scores, else one per class against the rest.
    """
    scores = np.asarray(scores, dtype=float)
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, dtype=float)
    actual, scores, weights = (np.asarray(a)[weights > 0] for a in (actual, scores, weights))
    if scores.ndim == 1:
        problems = [(actual.astype(bool), scores)]
    else:
        problems = [(actual == k, column) for k, column in enumerate(scores.T)]
    rarest = min(min(hit.sum(), (~hit).sum()) for hit, _ in problems)
    segments = int(np.clip(rarest // _POSITIVES_PER_SEGMENT, 1, most_segments))
    curves = [_fit_curve(hit, column, weights, segments) for hit, column in problems]
    knots, log_odds = map(np.array, zip(*curves, strict=True))
    return knots, log_odds


def apply_curves(knots: np.ndarray, log_odds: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The positive class's probability, for binary scores."""
    return expit(extend_curve(np.asarray(scores, dtype=float), knots[0], log_odds[0]))


def extend_curves(scores: np.ndarray, knots: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Each class's column through its own curve."""
    curves = zip(scores.T, knots, log_odds, strict=True)
    return np.column_stack([extend_curve(*curve) for curve in curves])


def extend_curve(x: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Linear interpolation that carries the end segments on."""
    segment = knots[1:-1].searchsorted(x)
    slopes = (heights[1:] - heights[:-1]) / (knots[1:] - knots[:-1])
    return heights[segment] + slopes[segment] * (x - knots[segment])


def _fit_curve(
    hit: np.ndarray, scores: np.ndarray, weights: np.ndarray, segments: int
) -> tuple[np.ndarray, np.ndarray]:
    centre = scores.mean()
    spread = max(scores.std(), 1e-9 * abs(centre)) if np.ptp(scores) else max(abs(centre), 1.0)
    standard = (scores - centre) / spread
    knots = _knots(standard, hit, segments)
    lows, highs = np.append(-np.inf, knots[1:-1]), np.append(knots[1:-1], np.inf)
    ramps = np.clip(standard[:, None], lows, highs) - np.clip(0, lows, highs)
    slopes = _fit_slopes(ramps, hit, weights)
    # The intercept makes the mean probability equal the prevalence.
    rise = ramps @ slopes
    prevalence = np.clip(np.average(hit, weights=weights), 1e-12, 1 - 1e-12)
    intercept = brentq(
        lambda shift: np.average(expit(rise + shift), weights=weights) - prevalence,
        logit(prevalence) - rise.max() - 1,
        logit(prevalence) - rise.min() + 1,
    )
    heights = (np.clip(knots[:, None], lows, highs) - np.clip(0, lows, highs)) @ slopes
    return centre + spread * knots, intercept + heights


def _knots(standard: np.ndarray, hit: np.ndarray, segments: int) -> np.ndarray:
    """Knots at quantiles of the rarer class's scores, kept distinct where scores are tied."""
    rarer = standard[hit if hit.mean() <= 0.5 else ~hit]
    if segments == 1:
        return np.array([-1.0, 1.0])
    bends = np.quantile(rarer, np.linspace(0, 1, segments + 1)[1:-1]) + 1e-3 * np.arange(
        1, segments
    )
    return np.concatenate([[bends[0] - 1], bends, [bends[-1] + 1]])


def _fit_slopes(ramps: np.ndarray, hit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic regression with positive slopes, shrunk towards flat when the evidence is weak."""
    # Evidence is counted in rows of the rarer side, whatever the scale of the weights.
    rarer = hit if hit.mean() <= 0.5 else ~hit
    weights = weights / (weights[rarer].mean() if rarer.any() else weights.mean())
    positives, negatives = weights[hit].sum(), weights[~hit].sum()
    # Platt's soft targets keep the slope finite when the classes are separated.
    target = np.where(hit, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        odds, bends = theta[0] + ramps @ theta[1:], np.diff(theta[1:])
        residual = weights * (expit(odds) - target)
        stiffness = -2 * _BEND_PENALTY * np.diff(bends, prepend=0, append=0)
        misfit = (weights * (np.logaddexp(0, odds) - target * odds)).sum()
        gradient = np.append(residual.sum(), residual @ ramps + stiffness)
        return misfit + _BEND_PENALTY * bends @ bends, gradient

    segments = ramps.shape[1]
    flat = np.append(logit(np.average(target, weights=weights)), np.zeros(segments))
    bounds = [(None, None)] + [(0, None)] * segments
    fitted = minimize(loss, flat, jac=True, method="L-BFGS-B", bounds=bounds)
    # Van Houwelingen's shrinkage, doubled because the scores are those of a search's winner.
    evidence = 2 * (loss(flat)[0] - fitted.fun)
    kept = max(0.0, 1 - 2 * segments / max(evidence, 1e-9))
    return np.maximum(kept * fitted.x[1:], _LEAST_SLOPE)
