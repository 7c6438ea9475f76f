"""From the members' out-of-fold scores to their factors in the blend, and to its threshold."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from skewsvm.core.arrays import Floats
from skewsvm.scoring.goals import Goal
from skewsvm.scoring.thresholds import best_threshold

_PULL_TO_EVEN = 10.0
_LEAST_SHARE = 0.1


def stack(positive: np.ndarray, scores: Floats, weight: Floats) -> Floats:
    """A factor for each row of `scores`; they sum to 1, and 0 leaves the member out."""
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
    return best_threshold(goal, positive, scores, weight).threshold
