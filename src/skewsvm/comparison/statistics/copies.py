"""Whether rare rows have copies: more twins than chance gives, nearly all of them rare too.

Chance is measured by shuffling each column within the classes. Rows of one unit, such as a group,
are never on both sides of a split, so they are not each other's twins.
"""

from collections.abc import Callable

import numpy as np

from skewsvm.preprocessing.parsed import Coded, Values

_PROBES = 100
_MOST_CATEGORIES = 20
_COPIED_SHARE, _NEAR_COPIED_SHARE = 0.05, 0.5
_TIMES_CHANCE = 3
_RARE_TWINS = 0.9
# The chance that the nearest of a smooth cloud's points is close enough to pass for a copy.
_NEAR_BY_CHANCE = 0.01

# For some of the rare rows: whether each has a twin, and the share of its twins that are rare.
Twins = Callable[[list[Values], np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def copied_share(columns: list[Values], hit: np.ndarray, units: np.ndarray) -> float:
    """The share of rare rows with an exact copy; 0 if that is no cause for concern."""
    return _beyond_chance(_exact_twins, _COPIED_SHARE, columns, hit, units)


def near_copied_share(columns: list[Values], hit: np.ndarray, units: np.ndarray) -> float:
    return _beyond_chance(_near_twins, _NEAR_COPIED_SHARE, columns, hit, units)


def _beyond_chance(
    twins: Twins, least: float, columns: list[Values], hit: np.ndarray, units: np.ndarray
) -> float:
    has_twin, rare = twins(columns, hit, units)
    if has_twin.sum() < max(4, least * len(has_twin)) or rare[has_twin].mean() < _RARE_TWINS:
        return 0.0
    rng, places = np.random.default_rng(0), np.argsort(hit, kind="stable").argsort()
    shuffled = [values[np.lexsort((rng.random(len(hit)), hit))[places]] for values in columns]
    by_chance = twins(shuffled, hit, units)[0].mean()
    return float(has_twin.mean()) if has_twin.mean() > _TIMES_CHANCE * by_chance else 0.0


def _exact_twins(
    columns: list[Values], hit: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pattern = row_patterns(columns)
    pair = np.unique(units * len(units) + pattern, return_inverse=True)[1]
    rows, hits = (
        np.bincount(pattern, w)[pattern] - np.bincount(pair, w)[pair] for w in (None, hit)
    )
    return rows[hit] > 0, (hits / np.maximum(rows, 1))[hit]


def _near_twins(
    columns: list[Values], hit: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rare = np.flatnonzero(hit)
    probes = np.random.default_rng(0).permutation(rare)[:_PROBES]
    squared = _squared_distances(columns, probes)
    squared[units[probes, None] == units] = np.inf
    count = min(80, int(np.isfinite(squared).sum(axis=1).min()))
    if count < 20:
        return np.zeros(len(probes), dtype=bool), np.zeros(len(probes))
    nearest = np.sqrt(np.sort(np.partition(squared, count - 1)[:, :count]))
    return _unusually_close(nearest) & (nearest[:, 0] > 1e-5), hit[squared.argmin(axis=1)]


def _squared_distances(columns: list[Values], probes: np.ndarray) -> np.ndarray:
    """Numbers count by their standard deviations, and categories that differ as a step of one."""
    squared = np.zeros((len(probes), len(columns[0])))
    if numbers := [values for values in columns if not isinstance(values, Coded)]:
        X = np.ma.masked_invalid(np.column_stack(numbers))
        X = ((X - X.mean(axis=0)) / X.std(axis=0)).filled(0)
        lengths = (X**2).sum(axis=1)
        squared += np.maximum(lengths[probes, None] + lengths - 2 * X[probes] @ X.T, 0)
    differing = np.zeros(squared.shape, dtype=np.uint8)
    for codes in [v.codes for v in columns if isinstance(v, Coded)][:_MOST_CATEGORIES]:
        differing += codes[probes, None] != codes
    return squared + differing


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


def row_patterns(columns: list[Values]) -> np.ndarray:
    """A number for each row, equal for rows that are equal in every column."""
    digest = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        numbers = values.codes if isinstance(values, Coded) else np.nan_to_num(values, nan=-np.pi)
        digest ^= (numbers + 0.0).astype(np.float64).view(np.uint64)
        digest = (digest ^ (digest >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.unique(digest, return_inverse=True)[1]
