"""From the members' out-of-fold scores to their factors in the blend, and to its threshold."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from skewsvm.core.arrays import Floats
from skewsvm.scoring.calibration import apply_curves, fit_curves
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.metrics import Confusion
from skewsvm.scoring.thresholds import best_threshold

# A penalty on uneven factors: with few rare rows, the best member is mostly the luckiest.
_PULL_TO_EVEN = 20.0
# A member with less is not worth fitting, storing and scoring.
_LEAST_SHARE = 0.1


def stack(positive: np.ndarray, scores: Floats, weight: Floats) -> Floats:
    """A factor for each row of `scores`, by logistic regression. They sum to 1; some may be 0."""
    weight = weight / (np.bincount(positive, weight) / np.bincount(positive))[1 * positive]
    centred = scores - scores.mean(axis=1, keepdims=True)

    def loss(theta: Floats) -> tuple[float, Floats]:
        odds, uneven = theta[0] + theta[1:] @ centred, theta[1:] - theta[1:].mean()
        residual = weight * (expit(odds) - positive)
        misfit = weight @ (np.logaddexp(0, odds) - positive * odds)
        gradient = np.append(residual.sum(), centred @ residual + _PULL_TO_EVEN * uneven)
        return misfit + _PULL_TO_EVEN * uneven @ uneven / 2, gradient

    start = np.append(scores.mean(), np.full(len(scores), 1 / len(scores)))
    bounds = [(None, None)] + [(1e-6, None)] * len(scores)
    factors = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x[1:]
    factors[factors < _LEAST_SHARE * factors.sum()] = 0.0
    return factors / factors.sum()


def place_threshold(goal: Goal, positive: np.ndarray, scores: Floats, weight: Floats) -> float:
    """Halfway between the best cut by the rows' labels, and the best by their probabilities.

    The first hangs on the few rare rows near it. The second draws on all rows, but trusts the
    calibration. A limit is a promise about counted rows, so it gets the first alone.
    """
    counted = best_threshold(goal, positive, scores, weight).threshold
    values, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    if goal.has_limit or not values[0] < counted < values[-1]:
        return counted
    chance = apply_curves(*fit_curves(positive, scores, weight), values)
    rare, common = (np.cumsum(np.bincount(places, weight) * p) for p in (chance, 1 - chance))
    expected = Confusion(rare[-1] - rare[:-1], common[-1] - common[:-1], rare[:-1], common[:-1])
    cuts = (values[1:] + values[:-1]) / 2
    halfway = (counted + cuts[goal.value(expected).argmax()]) / 2
    gap = values[1:-1].searchsorted(halfway)
    # Beside a tie it goes to the middle of its gap, where rounding cannot move the tie across.
    return float(cuts[gap] if counts[gap : gap + 2].max() > 1 else halfway)
