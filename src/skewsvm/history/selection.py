"""Which history columns earn their place, by forward selection in a logistic regression.

The design is this project's own. The regression starts from the table's other columns. Each step
adds the history column that most raises the likelihood of periods that were left out of its fit,
so one that only marks a few bad days earns nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from skewsvm.core.threads import serial_blas
from skewsvm.history.plan import MAX_CLASSES
from skewsvm.model_selection.fitting import fit
from skewsvm.model_selection.samples import sample_indices
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.encoder import inner_encoder

MAX_COLUMNS = 24
#: The log-likelihood that a column must gain in the periods left out. The first has a higher bar,
#: which the best of many useless columns seldom clears.
_FIRST_GAIN, _LEAST_GAIN = 4.0, 0.5
#: A runner-up with this share of the best gain is kept too: the sample cannot tell them apart.
_CLOSE = 0.85
_PERIODS = 8
_RARE_ROWS, _OTHER_ROWS = 3_000, (2_000, 7_000)
_MAX_OTHERS = 96
_RIDGE = 4.0
_TERMS = 4
_SELECTION_ROWS = 30_000


def selection_rows(dataset: Dataset, train: np.ndarray | None, seed: int) -> np.ndarray:
    """The sample of the `train` rows, or else of all, on which columns are chosen."""
    y = dataset.class_positions
    rows = np.arange(len(y)) if train is None else train
    return rows[sample_indices(y[rows], _SELECTION_ROWS, seed)]


def useful_in(dataset: Dataset, rows: np.ndarray, matrix: np.ndarray, seed: int) -> np.ndarray:
    """`useful_columns`, for the history `matrix` of these rows of a data set."""
    assert dataset.times is not None
    others = np.zeros((len(rows), 1))
    if dataset.features.shape[1]:
        encoder = inner_encoder(seed).set_params(crossings=False)
        others = fit(encoder, dataset.samples.take(rows), "fit_transform")
    weights = None if dataset.weights is None else dataset.weights[rows]
    y, rare = dataset.class_positions[rows], range(len(dataset.classes) - 1, 0, -1)[:MAX_CLASSES]
    return useful_columns(matrix, dataset.times[rows], y, rare, others, weights)


def useful_columns(
    matrix: np.ndarray,
    times: np.ndarray,
    labels: np.ndarray,
    rare_classes: Sequence[int],
    others: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of the columns of `matrix` that help to find a rare class beside `others`.

    `others` are the table's own columns, encoded without each row's label. Rows may come in any
    order. Those with a label of -1 or a weight of 0 are left out.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    usable = np.flatnonzero((labels >= 0) & (weights > 0))
    # Rows of one time are sorted by their values, so that the sample ignores the input's order.
    keys = weights, labels, matrix.sum(axis=1, where=~np.isnan(matrix)), others.sum(axis=1), times
    usable = usable[np.lexsort([key[usable] for key in keys])]
    mask = np.zeros(matrix.shape[1], bool)
    with serial_blas():
        for code in rare_classes:
            is_rare = labels[usable] == code
            if min(is_rare.sum(), (~is_rare).sum()) < 2 or mask.all():
                continue
            sample = _sample(is_rare)
            rows, y = usable[sample], is_rare[sample]
            # Weights count within a class; between classes they would only overstate the evidence.
            w = weights[rows] / np.where(y, weights[rows[y]].mean(), weights[rows[~y]].mean())
            mask[_forward(matrix[rows], others[rows], y, w)] = True
    return mask


def _sample(is_rare: np.ndarray) -> np.ndarray:
    """Evenly spaced rows of each class. Past five for each rare row, others add little."""
    rare, rest = np.flatnonzero(is_rare), np.flatnonzero(~is_rare)
    parts = (rare, _RARE_ROWS), (rest, np.clip(5 * len(rare), *_OTHER_ROWS))
    picks = [rows[np.linspace(0, len(rows) - 1, min(n, len(rows)), dtype=int)] for rows, n in parts]
    return np.sort(np.concatenate(picks))


def _forward(matrix: np.ndarray, others: np.ndarray, y: np.ndarray, w: np.ndarray) -> list[int]:
    terms = _terms(matrix)
    design = _starting_design(others, y, w)
    coef = np.zeros(design.shape[1])
    coef[0] = logit(np.average(y, weights=w))
    # Each period has as many rare rows as the next.
    edges = np.searchsorted(y.cumsum(), np.linspace(0, y.sum(), _PERIODS + 1)[1:-1], "right")
    chosen: list[int] = []
    shortlist: list[int] = []
    while len(chosen) < min(MAX_COLUMNS, len(terms)):
        tried = shortlist or [j for j in range(len(terms)) if j not in chosen]
        coef = _fitted(design, y, w, coef)
        gains = _gains(terms[tried], design, expit(design @ coef), y, w, edges)
        ranking = np.argsort(-gains, kind="stable")
        ranked, gains = [tried[k] for k in ranking], gains[ranking]
        if not gains[0] >= (_LEAST_GAIN if chosen else _FIRST_GAIN):
            if not shortlist:
                break
            shortlist = []
            continue
        best, taken = ranked[0], np.count_nonzero(gains[:2] > _CLOSE * gains[0])
        chosen += ranked[:taken]
        # Columns that gain nothing are tried again only once the others have had their turn.
        shortlist = ranked[taken : np.count_nonzero(gains > 0)]
        design, coef = np.c_[design, terms[best].T], np.r_[coef, np.zeros(_TERMS)]
    return chosen[:MAX_COLUMNS]


def _standardised(rows: np.ndarray) -> np.ndarray:
    """Along the last axis, with 0 for what is missing or constant."""
    known = ~np.isnan(rows)
    count = np.maximum(known.sum(-1, keepdims=True), 1)
    centred = np.where(known, rows - np.nansum(rows, -1, keepdims=True) / count, 0.0)
    spread = np.sqrt((centred**2).sum(-1, keepdims=True) / count)
    return centred / np.where(spread > 0, spread, 1.0)


def _terms(matrix: np.ndarray) -> np.ndarray:
    """For each column, a cubic in its ranks, and whether it is missing."""
    terms = np.empty((matrix.shape[1], _TERMS, len(matrix)), np.float32)
    for j, column in enumerate(matrix.T):
        _, positions, counts = np.unique(column, return_inverse=True, return_counts=True)
        is_missing = np.isnan(column)
        ranks = (counts.cumsum() - counts / 2)[positions] / max((~is_missing).sum(), 1)
        ranks[is_missing] = np.nan
        line = 2 * ranks - 1
        terms[j, :3] = _standardised(np.array([line, line * line, line * (line * line - 0.6)]))
        terms[j, 3] = is_missing - is_missing.mean()
    return terms


def _starting_design(others: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """A constant, and the terms of the other columns that go most with the label.

    They bend as freely as a history column, or that would be kept as a mere copy of one of them.
    """
    terms = _terms(others)
    is_flag = ((others == others.min(axis=0)) | (others == others.max(axis=0))).all(axis=0)
    candidates = np.concatenate([terms[:, 0], *terms[~is_flag, 1:3]])
    strength = np.abs(candidates @ (w * (y - np.average(y, weights=w))))
    strongest = np.argsort(-strength, kind="stable")[:_MAX_OTHERS]
    return np.c_[np.ones(len(y)), candidates[strongest].T]


def _penalty(design: np.ndarray) -> np.ndarray:
    return np.r_[1e-6, np.full(design.shape[1] - 1, _RIDGE)]


def _fitted(design: np.ndarray, y: np.ndarray, w: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Newton steps on the ridge-penalised log loss, shortened while they would move rows far."""
    penalty = _penalty(design)
    for _ in range(20):
        p = expit(design @ coef)
        gradient = design.T @ (w * (y - p)) - penalty * coef
        scaled = design * np.sqrt(w * p * (1 - p))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), gradient)
        coef = coef + step / max(1.0, np.sqrt(np.mean((design @ step) ** 2)) / 1.5)
        if step @ gradient < 2.0:
            break
    return coef


def _gains(
    terms: np.ndarray,
    design: np.ndarray,
    p: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray:
    """For each column, what a Newton step on the other periods gains in each period, summed."""
    root = np.sqrt(w * np.maximum(p * (1 - p), 1e-6))
    scaled = design * root[:, None]
    inverse = np.linalg.inv(scaled.T @ scaled + np.diag(_penalty(design)))
    scaled, inverse = scaled.astype(np.float32), inverse.astype(np.float32)
    # Only the part of a term that the design cannot make is new.
    new = terms.reshape(-1, len(y)) * root.astype(np.float32)
    new -= new @ scaled @ inverse @ scaled.T
    periods = np.split(new.reshape(terms.shape), edges, axis=2)
    residuals = np.split((w * (y - p) / root).astype(np.float32), edges)
    slopes = np.array([z @ r for z, r in zip(periods, residuals, strict=True)], np.float64)
    curves = np.array([np.einsum("jan,jbn->jab", z, z) for z in periods], np.float64)
    rest = curves.sum(0) - curves + _RIDGE * np.eye(_TERMS)
    steps = np.linalg.solve(rest, (slopes.sum(0) - slopes)[..., None])
    gains = (steps[..., 0] * (slopes - (curves @ steps)[..., 0] / 2)).sum(-1)
    # Less a standard error, a gain in one period alone comes to nothing.
    return gains.sum(0) - gains.std(0, ddof=1) * np.sqrt(_PERIODS)
