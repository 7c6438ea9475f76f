"""Warnings for what invents skill: copies across folds, identifiers and give-away columns."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from skewsvm.inspection.importance import strongest_columns
from skewsvm.model_selection.samples import Samples, sample_indices
from skewsvm.preprocessing.dataset import Dataset
from skewsvm.preprocessing.encoder import TableEncoder
from skewsvm.results import Caution
from skewsvm.scoring.metrics import roc_auc
from skewsvm.scoring.splits import make_folds

_PROBES = 300
_COLUMN_ROWS = 20_000
_MOST_COLUMNS = 200
_MOST_WARNINGS_OF_A_KIND = 3
_GIVEAWAY_AUC = 0.99
_MEMORISED_AUC = 0.9
_COPIED_SHARE = 0.05
_NEAR_COPIED_SHARE = 0.5
# The chance that the nearest of a smooth cloud's points is close enough to pass for a copy.
_NEAR_BY_CHANCE = 0.01


def leaks_in(dataset: Dataset) -> list[Caution]:
    """`find_leaks` on a split of its own, for a fit that has no outer folds."""
    split = make_folds(dataset.labels, 5, groups=dataset.groups, times=dataset.times)[-1]
    encoder = TableEncoder(crossings=False)
    train, test = (dataset.samples.take(side) for side in split)
    train = train.with_rows(encoder.fit_transform(train.X, train.y))
    test = test.with_rows(encoder.transform(test.X))
    return find_leaks(train, test, encoder.output_sources_, int(np.bincount(train.y).argmin()))


def find_leaks(
    train: Samples, test: Samples, sources: Sequence[tuple[str, ...]], rare: int
) -> list[Caution]:
    """Look for leaks across one fold's split. ``rare`` is the rarest class's position."""
    found = _copies(train, test, rare)
    columns = _suspect_columns(train, test, sources)
    # Among exact copies every column passes for an identifier.
    copied = any(caution["kind"] == "duplicates" for caution in found)
    for kind in ("leak",) if copied else ("leak", "identifier"):
        found += [c for c in columns if c["kind"] == kind][:_MOST_WARNINGS_OF_A_KIND]
    return found


def _copies(train: Samples, test: Samples, rare: int) -> list[Caution]:
    probes = test.take(sample_indices(test.y, _PROBES, seed=0))
    search = NearestNeighbors(n_neighbors=min(80, len(train)), algorithm="brute").fit(train.X)
    distances, neighbours = search.kneighbors(probes.X)
    differences = abs(probes.X - train.X[neighbours[:, 0]]).sum(axis=1)
    exact = np.asarray(differences).ravel() < 1e-9
    near = _unusually_close(distances) & ~exact
    advice = "Figures may be too good if these are the same case"
    for rows, which in ((probes.y == rare, "rare-class rows"), (probes.y != rare, "other rows")):
        if exact[rows].sum() >= max(2, _COPIED_SHARE * rows.sum()):
            message = (
                f"About {exact[rows].mean():.0%} of held-out {which} have an exact duplicate among "
                f"the training rows. {advice} entered twice: remove the copies, or use --group."
            )
            return [Caution(kind="duplicates", column=None, message=message)]
        if near[rows].sum() >= max(4, _NEAR_COPIED_SHARE * rows.sum()):
            message = (
                f"About {near[rows].mean():.0%} of held-out {which} have a near-duplicate among "
                f"the training rows. {advice} measured again: name its column with --group."
            )
            return [Caution(kind="near-duplicates", column=None, message=message)]
    return []


def _unusually_close(distances: np.ndarray) -> np.ndarray:
    """Rows whose nearest neighbour is far closer than their k-th, for the data's dimension.

    In m dimensions the nearest of k points lies within r times the k-th's distance with a chance
    of about k r^m, and m shows in how the distance grows from the k-th point to the 2k-th.
    """
    close = np.zeros(len(distances), dtype=bool)
    for k in (10, 40):
        if 2 * k <= distances.shape[1]:
            kth, further = distances[:, k - 1], distances[:, 2 * k - 1]
            growth = np.log((further + 1e-9) / (kth + 1e-9)).mean()
            ratio = min(0.4, (_NEAR_BY_CHANCE / k) ** (growth / np.log(2)))
            close |= distances[:, 0] < ratio * kth
    return close


def _suspect_columns(
    train: Samples, test: Samples, sources: Sequence[tuple[str, ...]]
) -> list[Caution]:
    # Of many classes, one rare class may well stand apart in a column; the commonest should not.
    commonest = np.bincount(train.y).argmax()
    train, test = train.sample(_COLUMN_ROWS, seed=0), test.sample(_COLUMN_ROWS, seed=0)
    hit = np.concatenate([train.y, test.y]) != commonest
    found = []
    for name, block in strongest_columns(train, sources, _MOST_COLUMNS).items():
        values = np.concatenate([_one_value(train, block), _one_value(test, block)])
        ordered = 0.5 + abs(roc_auc(hit, values) - 0.5) if len(block) == 1 else 0.5
        levels, looked_up = _lookup_auc(values, hit, len(train))
        if levels >= 10 and looked_up >= max(_MEMORISED_AUC, ordered + 0.1):
            message = (
                f"Column {name!r} acts like an identifier: rows that share one of its {levels} "
                "values share a class. Name it with --group, or leave it out with --drop."
            )
            found.append(Caution(kind="identifier", column=name, message=message))
        elif max(ordered, looked_up) >= _GIVEAWAY_AUC:
            message = (
                f"Column {name!r} alone gives the target away (ROC AUC "
                f"{max(ordered, looked_up):.3f}). If it is not known before the outcome, leave "
                "it out with --drop."
            )
            found.append(Caution(kind="leak", column=name, message=message))
        elif _counts_rows(values[: len(train)]):
            message = (
                f"Column {name!r} counts up from row to row, like an identifier, so a model may "
                "learn the order of the file from it. Leave it out with --drop."
            )
            found.append(Caution(kind="identifier", column=name, message=message))
    return found


def _one_value(rows: Samples, block: np.ndarray) -> np.ndarray:
    """A number per row that is equal exactly where the block's columns are."""
    columns = rows.X[:, block]
    columns = columns.toarray() if sparse.issparse(columns) else columns
    return np.round((columns * np.sqrt(np.arange(1, len(block) + 1) + np.pi)).sum(axis=1), 9)


def _lookup_auc(values: np.ndarray, hit: np.ndarray, n_train: int) -> tuple[int, float]:
    """The number of levels, and how well their rates in training rows rank the test rows."""
    levels, level = np.unique(values, return_inverse=True)
    seen, known = level[:n_train], hit[:n_train]
    hits, rows = np.bincount(seen, known, len(levels)), np.bincount(seen, minlength=len(levels))
    rates = (hits + known.mean()) / (rows + 1)
    # A handful of test positives can all land on rare levels by luck.
    if hit[n_train:].sum() < 4:
        return len(levels), 0.5
    return len(levels), roc_auc(hit[n_train:], rates[level[n_train:]])


def _counts_rows(values: np.ndarray) -> bool:
    """Most steps from one row to the next are the same rise (test rows leave some gaps)."""
    steps = np.diff(values)
    usual = np.median(steps)
    return len(steps) >= 20 and usual > 0 and np.isclose(steps, usual, rtol=1e-3).mean() > 0.6
