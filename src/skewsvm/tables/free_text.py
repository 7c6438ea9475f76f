"""A cross-fitted linear score of a text's terms."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from skewsvm.tables.effects import Outcome, trusted_slopes
from skewsvm.tables.parsed import Coded

MOST_TERMS = 20_000
_RIDGE = 2.0
_STEPS = 12
# Standard errors. Cross-fitting counts each pair of rows twice, so chance is wider than it looks.
_DOUBT = 3.0


def common_terms(texts: Coded, most: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Each row's entries for the commonest terms that two rows or more have, and those terms."""
    matrix, terms = texts.distinct.terms
    rows = matrix[texts.codes]
    counts = np.bincount(rows.indices, minlength=len(terms))
    kept = np.flatnonzero(counts > 1)
    kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    return rows[:, kept], terms[kept]


def fit_terms(rows: sparse.csr_matrix, outcome: Outcome) -> tuple[np.ndarray, float, np.ndarray]:
    """The terms' weights and the intercept for later rows, and the training rows' own scores.

    A score is a change in log-odds. It is scaled by how well it foretold the rows that it was
    not fitted on, so text that says nothing scores 0.
    """
    cross_fit = outcome.cross_fit
    lent = outcome.weighted(cross_fit.lends[:, cross_fit.folds]).T
    rates = expit(outcome.base)
    weights = _ridge(rows, lent, outcome.hits[:, None] - rates)
    scores = rows @ weights
    centres = np.sum(lent * scores, axis=0) / np.maximum(lent.sum(axis=0), 1e-12)
    own = (scores - centres)[np.arange(len(scores)), cross_fit.folds]
    slopes = np.maximum(trusted_slopes(own, outcome, _DOUBT), 0)
    return weights[:, -1] * slopes[-1], -centres[-1] * slopes[-1], own * slopes[cross_fit.folds]


def _ridge(rows: sparse.csr_matrix, lent: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Ridge regression for all folds at once, by preconditioned conjugate gradients."""
    columns = rows.T.tocsr()
    diagonal = columns.power(2) @ lent + _RIDGE
    remainder = columns @ (lent * residuals)
    weights, direction = np.zeros_like(remainder), np.zeros_like(remainder)
    last = np.ones(lent.shape[1])
    for _ in range(_STEPS):
        scaled = remainder / diagonal
        size = np.einsum("ij,ij->j", remainder, scaled)
        direction = scaled + direction * (size / last)
        image = columns @ (lent * (rows @ direction)) + _RIDGE * direction
        step = size / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-300)
        weights += step * direction
        remainder -= step * image
        last = np.maximum(size, 1e-300)
    return weights
