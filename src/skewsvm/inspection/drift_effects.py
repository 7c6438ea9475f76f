"""How far drift in one column moves the scores of later rows.

A sample is scored again, with that column mapped back to its training distribution by the smallest
change that does so. The other columns stay as they are.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from skewsvm.core.arrays import Floats
from skewsvm.tables.columns import Change
from skewsvm.tables.drift import DRIFT, WHOLE_TABLE
from skewsvm.tables.parsed import Values, as_coded, gap_mask, strings_of
from skewsvm.tables.profile import QUANTILE_SHARES, RISK_EDGES, LevelProfile, Profile, mean_risks

SERIOUS_EFFECT = 0.2
_MOST_ROWS, _FEWEST_ROWS = 20_000, 1_000
_RESCORED_ROWS = 100_000  # for all the changes together
_MOST_CELLS = 2_000_000
_CHANCE = 2.0  # standard errors, within which a difference from training is left alone


class RowSample:
    """A random sample of parsed rows that come in batches. It does not depend on their sizes."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._keys = np.zeros(0)
        self._columns: dict[str, np.ndarray] = {}

    def add(self, columns: dict[str, Values]) -> None:
        most = int(np.clip(_MOST_CELLS // len(columns), _FEWEST_ROWS, _MOST_ROWS))
        keys = self._rng.random(len(next(iter(columns.values()))))
        new = np.argsort(keys)[:most]
        keys = np.append(self._keys, keys[new])
        kept = np.argsort(keys)[:most]
        for name, values in columns.items():
            cells = strings_of(values[new])
            self._columns[name] = np.append(self._columns.get(name, cells[:0]), cells)[kept]
        self._keys = keys[kept]

    def first(self, count: int) -> dict[str, np.ndarray]:
        return {name: values[:count] for name, values in self._columns.items()}


def distance(first: Floats, second: Floats, weight: Any = 1.0) -> float:
    """Between probabilities: their summed differences over the sum of the larger of each pair.

    This is Soergel's distance. Halving or doubling them all gives 0.5, however small they are.
    With a column for each class, it is the largest of the classes'.
    """
    larger = np.sum(weight * np.maximum(first, second), axis=0)
    return float(np.max(np.sum(weight * abs(first - second), axis=0) / np.maximum(larger, 1e-300)))


def judged_by_effect(
    changes: list[Change],
    profile: Profile,
    sample: RowSample,
    probabilities: Callable[[dict[str, Values]], Floats],
    rare_position: int,
) -> list[Change]:
    """The changes, marked serious if they move the scores far, the largest effect first.

    Texts and dates cannot be mapped back, so the whole shift in probabilities since training is
    attributed to them. A change keeps its verdict if the profile is too old to measure it.
    """
    drift = [c for c in changes if c.kind in DRIFT and c.column != WHOLE_TABLE]
    rows = sample.first(max(_RESCORED_ROWS // max(len(drift), 1), _FEWEST_ROWS))
    if not drift or not rows:
        return changes
    columns = {name: _for_encoder(values) for name, values in rows.items()}
    scored = probabilities(columns)
    restorable = {*profile.numbers.names, *(category.name for category in profile.categories)}

    @cache
    def effect_of(name: str, of_gaps: bool) -> float | None:
        if name not in restorable:
            risks = scored if scored.ndim == 1 else scored[:, rare_position]
            now = mean_risks(risks, np.ones(len(risks)))
            widths = np.diff(RISK_EDGES)
            return None if profile.risks is None else distance(now, profile.risks, widths)
        if (restored := _restored(rows[name], name, profile, of_gaps)) is None:
            return None
        return distance(scored, probabilities(columns | {name: _for_encoder(restored)}))

    effects, judged = [], []
    for change in changes:
        effect = effect_of(change.column, change.kind == "gaps") if change in drift else None
        if effect is not None:
            cause = "This moves the probabilities"
            if change.column not in restorable:
                cause = "Since training, the probabilities have moved"
            size = f"{effect:.0%}" if effect >= 0.01 else "under 1%"
            message = f"{change.message} {cause} by {size}."
            change = change._replace(serious=round(effect, 2) >= SERIOUS_EFFECT, message=message)
        effects.append((not change.serious, -(effect or 0.0)))
        judged.append(change)
    return [judged[j] for j in sorted(range(len(judged)), key=effects.__getitem__)]


def _for_encoder(values: np.ndarray) -> Values:
    return as_coded(values) if values.dtype == object else values


def _restored(values: np.ndarray, name: str, profile: Profile, gaps: bool) -> np.ndarray | None:
    """A copy with the training share of missing values if `gaps`, else its distribution."""
    rng, numbers = np.random.default_rng(0), profile.numbers
    values, missing = values.copy(), gap_mask(values)
    category = next((own for own in profile.categories if own.name == name), None)
    if category is not None and category.counts.any():
        known, weights, blank = np.array(category.levels, object), category.counts, None
        if not gaps:
            values[~missing] = _redealt(values[~missing], category, rng)
    elif category is None and numbers.quantiles is not None:
        j = numbers.names.index(name)
        known, weights, blank = numbers.quantiles[j], np.gradient(QUANTILE_SHARES), np.nan
        if not gaps:
            values[~missing] = _requantiled(values[~missing], known, numbers.cuts[j, [0, -1]], rng)
    else:
        return None
    if gaps:  # The rows are in random order.
        excess = missing.sum() - len(values) * profile.gaps[name] / profile.rows
        rows = np.flatnonzero(missing == (excess > 0))[: int(np.ceil(abs(excess)))]
        drawn = rng.choice(known, len(rows), p=weights / weights.sum())
        values[rows] = drawn if excess > 0 else blank
    return values


def _requantiled(
    values: Floats, quantiles: Floats, ends: Floats, rng: np.random.Generator
) -> Floats:
    """Each value as the training value of the same rank."""
    ranks = (np.lexsort((rng.random(len(values)), values)).argsort() + 0.5) / max(len(values), 1)
    shares = np.concatenate([[0], QUANTILE_SHARES, [1]])
    # The ranks that each value may have had in training.
    lowest = shares[quantiles.searchsorted(values, "left")]
    highest = shares[quantiles.searchsorted(values, "right") + 1]
    slack = _CHANCE * np.sqrt(ranks * (1 - ranks) / max(len(values), 1))
    stays = (lowest - slack <= ranks) & (ranks <= highest + slack)
    stays &= (ends[0] < values) & (values <= ends[1])
    nearest = (QUANTILE_SHARES[1:] / 2 + QUANTILE_SHARES[:-1] / 2).searchsorted(ranks)
    return np.where(stays, values, quantiles[nearest])


def _redealt(levels: np.ndarray, category: LevelProfile, rng: np.random.Generator) -> np.ndarray:
    """Move rows from levels that have grown to those that have shrunk. Unseen levels are one."""
    count = len(category.levels)
    codes = np.array([category.positions.get(level, count) for level in levels.tolist()], np.intp)
    found, shares = np.bincount(codes, minlength=count + 1), category.counts / category.counts.sum()
    unknown = min(found[-1], len(codes) * category.novel / category.counts.sum())
    expected = np.append(shares * (len(codes) - unknown), unknown)
    # Levels that chance may account for grow or shrink together.
    is_steady = abs(found - expected) <= _CHANCE * np.sqrt(expected)
    scale = found[is_steady].sum() / (expected[is_steady].sum() or 1.0)
    excess = np.where(is_steady, expected * scale, found) - expected
    leaves = np.where(is_steady, 1 - 1 / max(scale, 1), excess / np.maximum(found, 1))
    moving, lacking = rng.random(len(codes)) < leaves[codes], np.maximum(-excess[:-1], 0)
    if lacking.any():
        known = np.array(category.levels, object)
        levels[moving] = rng.choice(known, moving.sum(), p=lacking / lacking.sum())
    return levels
