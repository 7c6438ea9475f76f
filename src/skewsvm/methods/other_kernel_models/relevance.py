"""The relevance vector machine: logistic regression that learns a prior for each coefficient."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.threads import check_stop

_BIAS_PRECISION = 1e-6
_PRUNING_PRECISION = 1e9
# The data determine less than this share of a coefficient that is on its way out.
_FADED = 1e-2
# Until the large coefficients have settled, a column that has faded may yet come back.
_GRACE = 20
_NEWTON_STEPS = 25
_HALVINGS = 30
_SAFE_MOVE = 2.0
# Newton decrements. Below the first, one whole step lands close enough for an update.
_NEAR_MODE, _AT_MODE = 0.5, 1e-10


class Relevance(NamedTuple):
    """The basis functions that are left, the bias first, with coefficients and prior precisions."""

    kept: Indices
    coef: Floats
    precision: Floats
    updates: int


def fit_relevance(basis: Floats, y: Floats, weight: Floats, tol: float, max_iter: int) -> Relevance:
    """MacKay's updates of the precisions. `basis` has one function a row, the bias first."""
    signed, precision = basis * y, np.ones(len(basis))
    kept: Indices = np.arange(len(basis))
    coef: Floats = np.zeros(len(basis))
    precision[0] = _BIAS_PRECISION
    updates = 0
    while updates < max_iter:
        check_stop()
        updates += 1
        coef, variance = posterior_mode(signed, weight, precision, coef, _NEAR_MODE)
        determined, squares = np.maximum(1.0 - precision * variance, 1e-12), coef**2
        updated = determined / np.maximum(squares, 1e-100)
        # Where the evidence peaks at infinite precision, the updates would only creep there.
        doomed = (squares < determined * variance) & (determined < _FADED) & (updates > _GRACE)
        alive = (updated <= _PRUNING_PRECISION) & ~doomed
        updated[0], alive[0] = _BIAS_PRECISION, True
        change = np.abs(np.log(updated / precision)).max()
        precision = updated
        if not alive.all():
            signed, kept = signed[alive], kept[alive]
            coef, precision = coef[alive], precision[alive]
        elif change < tol:
            break
    return Relevance(kept, posterior_mode(signed, weight, precision, coef)[0], precision, updates)


def posterior_mode(
    signed: Floats, weight: Floats, precision: Floats, coef: Floats, enough: float = _AT_MODE
) -> tuple[Floats, Floats]:
    """Ridge logistic regression by Newton's method from `coef`: the mode and its variances.

    `signed` holds each basis function times the labels, +1 or -1.
    """

    def loss(coef: Floats) -> float:
        return float(weight @ np.logaddexp(0.0, -coef @ signed) + precision @ coef**2 / 2)

    for _ in range(_NEWTON_STEPS):
        wrong = expit(-coef @ signed)
        pull = weight * wrong
        gradient = signed @ pull - precision * coef
        root = _inverse_root((signed * (pull - pull * wrong)) @ signed.T, precision)
        step = root @ gradient @ root
        # Rows far from the boundary add no curvature, so a long step can look harmless.
        if gradient @ step < enough and np.abs(step @ signed).max() < _SAFE_MOVE:
            coef = coef + step
            break
        before = loss(coef)
        if coef.any() and before > np.log(2) * weight.sum():
            coef = np.zeros(len(coef))  # a better start: pruning broke up terms that cancelled
            continue
        trials = (coef + step / 2**halvings for halvings in range(_HALVINGS))
        if (better := next((trial for trial in trials if loss(trial) < before), None)) is None:
            break
        coef = better
    return coef, np.einsum("ij,ij->j", root, root)


def _inverse_root(curvature: Floats, precision: Floats) -> Floats:
    """R with `R'R` the inverse of `curvature + diag(precision)`."""
    diagonal = curvature.ravel()[:: len(precision) + 1]
    # The floor keeps equal columns apart where rounding would swallow their priors.
    diagonal += np.maximum(precision, 1e-12 * diagonal)
    factor, failed = lapack.dpotrf(curvature, lower=True)
    if failed:
        raise ValueError("The kernel columns are too alike to fit. Scale the columns of X.")
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])
