"""Which columns a fitted model leans on, measured on rows that it has not seen."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.core.threads import check_stop
from skewsvm.metrics.counts import roc_auc
from skewsvm.model_selection.samples import Samples
from skewsvm.results.comparison import Importance

_TEST_ROWS = 1500
_MOST_COLUMNS = 60
_MOST_REPEATS = 3


def strongest_columns(
    rows: Samples, sources: Sequence[tuple[str, ...]], count: int
) -> dict[str, np.ndarray]:
    """The ``count`` input columns whose class means differ most, each with its matrix columns."""
    shares = np.eye(rows.n_classes)[rows.y] / np.bincount(rows.y)
    gaps = np.ptp(np.asarray(rows.X.T @ shares), axis=1)
    blocks: dict[str, list[int]] = {}
    for position in np.argsort(-gaps, kind="stable"):
        for name in sources[position]:
            blocks.setdefault(name, []).append(position)
    return {name: np.sort(block) for name, block in islice(blocks.items(), count)}


def column_losses(
    score: Callable[[Any], np.ndarray],
    train: Samples,
    test: Samples,
    sources: Sequence[tuple[str, ...]],
    seed: int,
) -> dict[str, float]:
    """The ROC AUC lost when each input column's values are replaced by other test rows' values."""
    sample = test.sample(_TEST_ROWS, seed)
    rng = np.random.default_rng(seed)
    # Donors come from all test rows, since the sample holds too many of the rare class.
    repeats = min(_MOST_REPEATS, max(1, _TEST_ROWS // len(sample)))
    donors = [test.X[rng.permutation(len(test))[: len(sample)]] for _ in range(repeats)]
    intact = roc_auc(sample.y, score(sample.X), sample.weight)
    losses = {}
    for name, block in strongest_columns(train, sources, _MOST_COLUMNS).items():
        check_stop()
        shuffled = [_with_columns_of(sample.X, donor, block) for donor in donors]
        stacked = sparse.vstack(shuffled, "csr") if sparse.issparse(test.X) else np.vstack(shuffled)
        areas = [roc_auc(sample.y, s, sample.weight) for s in np.split(score(stacked), repeats)]
        losses[name] = intact - float(np.mean(areas))
    return losses


def _with_columns_of(X: Any, donor: Any, block: np.ndarray) -> Any:
    swapped = np.zeros(X.shape[1])
    swapped[block] = 1
    if sparse.issparse(X):
        return X @ sparse.diags_array(1 - swapped) + donor @ sparse.diags_array(swapped)
    return np.where(swapped, donor, X)


def summarise(fold_losses: Sequence[dict[str, float]]) -> list[Importance]:
    """Means over folds, largest first. A column that a fold did not try counts as 0 there."""
    names = dict.fromkeys(name for losses in fold_losses for name in losses)
    columns = []
    for name in names:
        values = [losses.get(name, 0.0) for losses in fold_losses]
        mean = sum(values) / len(values)
        columns.append(Importance(column=name, loss=mean, low=min(values), high=max(values)))
    return sorted(columns, key=lambda column: -column["loss"])
