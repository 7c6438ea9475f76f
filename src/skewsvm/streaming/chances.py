"""Each row's chance of being kept.

The design is this project's own, after local case-control sampling (Fithian and Hastie 2014). Rare
classes are kept whole up to their quotas. Half of the commonest class's quota is drawn evenly, and
half where a cheap first model finds rare rows likely. A kept row is weighted by one over its
chance, so weighted sums estimate those of the whole table, however poor the first model is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from threadpoolctl import threadpool_limits

from skewsvm.model_selection.fitting import fit
from skewsvm.streaming.draws import POOL, draws, draws_by_key
from skewsvm.tables.cells.text import value_keys
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.encoder import inner_encoder
from skewsvm.tables.parsed import Columns
from skewsvm.tables.roles import TrainingTable

# The commonest class's quota, against that of each other class.
_COMMON_QUOTA = 1.5
# The share of the rows that is set aside for the first model. A few large groups may make it more.
_POOL, _LARGEST_POOL = 0.1, 0.25
_FEWEST_POOL_ROWS = 20
# The first model scores an even sample of the common rows: this many, or this share if it is more.
_SCORED_ROWS, _SCORED_SHARE = 2_000_000, 0.2
_LARGEST_LOG_ODDS = 7.0


@dataclass(frozen=True)
class Pool:
    """The rows that the first model may learn from, which are therefore never tested.

    They are the earliest rows, up to `last_time`; or else a tenth of the groups, or of the rows.
    """

    seed: int
    last_time: float | None

    @classmethod
    def of(cls, pilot: Dataset, common: int, seed: int) -> "Pool":
        if pilot.times is None:
            return cls(seed, None)
        rare_times = pilot.times[pilot.class_positions != common]
        return cls(seed, float(np.quantile(rare_times, _POOL, method="lower")))

    def holds(self, dataset: Dataset, rows: TrainingTable) -> np.ndarray:
        """For each row of a data set that was built from `rows`."""
        if dataset.times is not None and self.last_time is not None:
            return dataset.times <= self.last_time
        if (group := rows.asked.column("group")) is None:
            return draws(dataset.rows, self.seed, POOL) < _POOL
        drawn = draws_by_key(value_keys(rows.table.frame[group]), self.seed, POOL)
        return drawn[rows.rows.searchsorted(dataset.rows)] < _POOL


class FirstModel:
    """A few small boosted trees on the encoded columns and the history."""

    def __init__(
        self, pilot: Dataset, rows: np.ndarray, is_rare: np.ndarray, history: np.ndarray, seed: int
    ) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

        self._encoder, X = None, history[rows]
        if pilot.kinds:
            self._encoder = inner_encoder(seed)
            X = np.hstack([fit(self._encoder, pilot.samples.take(rows), "fit_transform"), X])
        self._columns = np.flatnonzero(~np.isnan(X).all(axis=0))
        self._trees = HistGradientBoostingClassifier(
            learning_rate=0.3,
            max_iter=20,
            max_depth=4,
            l2_regularization=1.0,
            early_stopping=False,
            class_weight="balanced",
            random_state=seed,
        )
        with _one_thread():
            self._trees.fit(X[:, self._columns], is_rare[rows])

    def odds(self, columns: Columns, history: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """About how many times denser the rare rows lie here than the common ones."""
        X = history[rows]
        if self._encoder is not None:
            own = {name: columns[name][rows] for name in self._encoder.columns_}
            X = np.hstack([self._encoder.encode(own), X])
        with _one_thread():
            log_odds = self._trees.decision_function(X[:, self._columns])
        return np.exp(np.minimum(log_odds, _LARGEST_LOG_ODDS))


def _one_thread() -> Any:
    """Such small trees gain little from threads, and on a busy machine they lose tenfold."""
    return threadpool_limits(1, "openmp")


@dataclass(frozen=True)
class Chances:
    """For each unit of a row's weight: `rates` by class, and at most `ceiling` for a common row."""

    rates: np.ndarray
    common: int
    ceiling: float
    first: FirstModel | None
    mean_odds: float
    pool: Pool | None  # None if no model learnt from it

    def most(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """What each row's chance is at most, whatever the first model says. 0 where y is -1."""
        rates = self.rates.copy()
        if self.first is not None:
            rates[self.common] = self.ceiling
        return np.minimum(np.append(rates, 0.0)[y] * weight, 1.0)

    def of(
        self, columns: Columns, history: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """For rows that are learnt from."""
        chances, rows = self.rates[y] * weight, np.flatnonzero(y == self.common)
        if self.first is not None and len(rows):
            chances[rows] *= 1 + self.first.odds(columns, history, rows) / self.mean_odds
        return np.minimum(chances, self.most(y, weight))


def plan_chances(
    pilot: Dataset, rows: TrainingTable, history: np.ndarray, size: int, seed: int
) -> Chances:
    """To keep about `size` rows. `pilot` was built from `rows`, and has this `history`."""
    assert pilot.frequencies is not None and pilot.weights is not None
    y, stands_for = pilot.class_positions, pilot.frequencies
    weight, counts = pilot.weights / stands_for, np.bincount(y, stands_for)
    common = int(counts.argmax())
    quotas, is_common = _quotas(counts, common, size), y == common
    pool = Pool.of(pilot, common, seed)
    in_pool = pool.holds(pilot, rows)
    first, mean_odds, ceiling, hardness = None, 1.0, np.inf, np.ones(len(y))
    if (
        quotas[common] < counts[common]
        and np.bincount(y[in_pool], None, len(counts)).min() > 0
        and np.bincount(is_common[in_pool]).min() >= _FEWEST_POOL_ROWS
        and np.average(in_pool, weights=stands_for) <= _LARGEST_POOL
    ):
        first = FirstModel(pilot, np.flatnonzero(in_pool), ~is_common, history, seed)
        columns = pilot.samples.X.columns if pilot.kinds else {}
        odds = first.odds(columns, history, np.flatnonzero(is_common))
        mean_odds = float(np.average(odds, weights=pilot.weights[is_common]))
        hardness[is_common] += odds / mean_odds
        if counts[common] > (scored := max(_SCORED_ROWS, _SCORED_SHARE * counts[common], 2 * size)):
            ceiling = scored / pilot.weights[is_common].sum()
    most = np.where(is_common, np.minimum(ceiling * weight, 1), 1)
    rates = [
        _rate((weight * hardness)[own], most[own], stands_for[own], quota)
        for own, quota in zip(y == np.arange(len(counts))[:, None], quotas, strict=True)
    ]
    return Chances(np.array(rates), common, ceiling, first, mean_odds, pool if first else None)


def _quotas(counts: np.ndarray, common: int, size: int) -> np.ndarray:
    """What a small class leaves of its share goes to the others."""
    shares = np.where(np.arange(len(counts)) == common, _COMMON_QUOTA, 1.0)
    return np.minimum(counts, shares * _rate(shares, counts, np.ones(len(counts)), size))


def _rate(sizes: np.ndarray, most: np.ndarray, copies: np.ndarray, total: float) -> float:
    """The factor on `sizes`, each then capped at `most`, at which their `copies` sum to `total`."""
    if copies @ most <= total * (1 + 1e-9):
        return np.inf
    low, high = np.log([total / (copies @ sizes) / 2, 2 * (most / sizes).max()])
    root = brentq(lambda x: copies @ np.minimum(most, np.exp(x) * sizes) - total, low, high)
    return float(np.exp(root))
