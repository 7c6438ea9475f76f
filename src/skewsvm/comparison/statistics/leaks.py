"""Warnings for what inflates a score: leaking columns, identifiers and duplicate rows.

Each row is compared only with rows that could be on the other side of a split. Rare rows count as
duplicated if they have more copies ("twins") than chance gives, nearly all of them rare too. Chance
is measured by shuffling each column within the classes.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from skewsvm.errors import option
from skewsvm.metrics.counts import Confusion, roc_auc
from skewsvm.model_selection.samples import Samples, sample_indices
from skewsvm.results.comparison import Caution
from skewsvm.tables.cells.text import listed, quoted
from skewsvm.tables.dataset import Dataset
from skewsvm.tables.parsed import Coded, Values, gap_mask

_PROBES = 100
_MOST_CATEGORIES = 20
_COPIED_SHARE, _NEAR_COPIED_SHARE = 0.05, 0.5
_TIMES_CHANCE = 3
_RARE_TWINS = 0.9
# The false positive rate for calling a row's nearest neighbour a near-duplicate.
_NEAR_BY_CHANCE = 0.01

# For some of the rare rows: whether each has a twin, and the share of its twins that are rare.
Twins = Callable[[list[Values], np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


_MOST_ROWS = 20_000
_MOST_COLUMNS = 200
_MOST_WARNINGS_OF_A_KIND = 3
_GIVEAWAY_AUC = 0.99
# A mark that this share of the rare rows carry, and hardly any other row, gives them away.
_MARKED_SHARE, _MARKED_PURITY, _LEAST_MARKED = 0.5, 0.98, 10
# For an identifier: the rare share among rows with a rare row's value, and the fewest values.
_SHARED_CLASS, _LEAST_VALUES = 0.8, 10
# What makes a warning serious: this share copied, or this much ROC AUC from the rows' order.
_MANY_COPIES, _ORDER_MATTERS = 0.25, 0.15
# A few duplicates are harmless if the nearest other row is rare this often anyway.
_RARE_ANYWAY = 0.95
# If so many columns, and this share of them, each tell the classes apart, the task may be easy.
_MANY_GIVEAWAYS, _GIVEAWAY_SHARE = 3, 1 / 3
_TELLS_APART = "its value alone tells the classes apart almost without error"


def leaks_in(dataset: Dataset) -> list[Caution]:
    samples = dataset.samples
    if not dataset.features.shape[1]:  # All that it learns from is history.
        return []
    rows = sample_indices(samples.y, _MOST_ROWS, seed=0)
    # Of many classes, one rare class may well stand apart in a column; the commonest should not.
    hit = (samples.y != np.bincount(samples.y).argmax())[rows]
    kept_together = samples.groups if samples.groups is not None else samples.times
    units = rows if kept_together is None else kept_together[rows]
    units = np.unique(units, return_inverse=True)[1]
    whole = _columns(samples, rows, hit, dataset.origin.first_index)
    columns = {name: values[rows] for name, values in whole.items()}
    kinds = dataset.kinds
    has_groups = samples.groups is not None

    suspects = []
    for name, values in columns.items():
        kind = kinds.get(name)
        written = dataset.features[name].gather(rows) if isinstance(values, Coded) else values
        has_terms = bool(kind and kind.has_terms)
        if caution := _suspect(name, values, written, has_terms, hit, units, has_groups):
            suspects.append(caution)
        elif kind and kind.is_amount and _counts_rows(np.asarray(whole[name][:_MOST_ROWS])):
            message = (
                f"Column {quoted(name)} counts up from row to row, like an identifier, so a model "
                f"may learn the order of the file from it. To prevent that, {_leave_out(name)}."
            )
            serious = abs(roc_auc(hit, np.nan_to_num(values)) - 0.5) > _ORDER_MATTERS
            suspects.append(
                Caution(kind="identifier", column=name, message=message, serious=serious)
            )
    suspects = _unless_easy(suspects, len(kinds) or samples.X.shape[1])
    found = _copies(list(columns.values()), hit, units, has_groups)
    # Among exact copies every column passes for an identifier.
    copied = any(caution["kind"] == "duplicates" for caution in found)
    for shown in ("leak",) if copied else ("leak", "identifier"):
        found += [c for c in suspects if c["kind"] == shown][:_MOST_WARNINGS_OF_A_KIND]
    return found


def _unless_easy(suspects: list[Caution], columns: int) -> list[Caution]:
    """Downgrade leak warnings if many columns separate the classes: the task may be easy."""
    apart = [caution for caution in suspects if _TELLS_APART in caution["message"]]
    if len(apart) < max(_MANY_GIVEAWAYS, _GIVEAWAY_SHARE * columns):
        return suspects
    message = (
        f"Each of the columns {listed([caution['column'] for caution in apart])} alone tells the "
        "classes apart almost without error. With so many, the classes may just be easy to tell "
        "apart; but make sure that these are known before the outcome."
    )
    rest = [caution for caution in suspects if caution not in apart]
    return [*rest, Caution(kind="leak", column=None, message=message, serious=False)]


def _columns(samples: Samples, rows: np.ndarray, hit: np.ndarray, first: int) -> dict[str, Any]:
    """Of a very wide table, the columns whose class means differ most, and the fullest."""
    if sparse.issparse(samples.X):
        used, places = np.unique(samples.X.indices, return_inverse=True)
        X = sparse.csr_array((samples.X.data, places, samples.X.indptr)).tocsc()
        scale = np.sqrt(X.power(2).sum(axis=0)) + 1e-300
        gaps = abs((hit / hit.sum() - ~hit / (~hit).sum()) @ X[rows]) / scale
        best = (np.argsort(-key)[: _MOST_COLUMNS // 2] for key in (gaps, np.diff(X.indptr)))
        return {f"feature {used[j] + first}": X[:, [j]].toarray()[:, 0] for j in np.union1d(*best)}
    columns = samples.X.columns
    if len(columns) <= _MOST_COLUMNS:
        return columns
    strongest = sorted(columns, key=lambda name: -_gap(columns[name][rows], hit))
    return {name: columns[name] for name in strongest[:_MOST_COLUMNS]}


def _gap(values: Values, hit: np.ndarray) -> float:
    if isinstance(values, Coded):
        return np.inf
    missing = np.isnan(values)
    sides = np.where(missing, 0, values), missing
    return max(abs(v[hit].mean() - v[~hit].mean()) / (v.std() + 1e-300) for v in sides)


def _leave_out(name: str) -> str:
    return f"leave it out with {option('drop', repr(name))}"


def _suspect(
    name: str,
    values: Values,
    written: Any,
    has_terms: bool,
    hit: np.ndarray,
    units: np.ndarray,
    has_groups: bool,
) -> Caution | None:
    missing = gap_mask(values)
    if isinstance(values, Coded):
        level = values.compact()[1]
        ordered = _best_word_auc(values, hit) if has_terms else 0.5
    else:
        level = np.unique(values, return_inverse=True)[1]
        ordered = _ordered_auc(level, hit, bool(missing.any()))
    hits, rows = _namesakes(level, units, hit), _namesakes(level, units, None)
    looked_up = roc_auc(hit, (hits + hit.mean()) / (rows + 1)) if rows.mean() > 0.3 else 0.5
    shares_class = np.mean((hits / np.maximum(rows, 1))[hit]) >= _SHARED_CLASS
    remedy = f"If that is not known before the outcome, {_leave_out(name)} and run again."
    for state, marked in _marks(values, written, level, has_terms, hit):
        if _gives_away(marked, hit):
            message = (
                f"Column {quoted(name)} gives the target away: it {state} in "
                f"{marked[hit].mean():.0%} of the rare cases, and in hardly any other row. {remedy}"
            )
            return Caution(kind="leak", column=name, message=message, serious=True)
    # A measurement's neighbouring values tell as much as its own; an identifier's do not.
    smooth = ordered if isinstance(values, Coded) else max(ordered, _neighbours_auc(level, hit))
    if level.max() + 1 >= _LEAST_VALUES and shares_class and looked_up >= smooth + 0.1:
        group = "" if has_groups else f"name it with {option('group', repr(name))}, or "
        message = (
            f"Column {quoted(name)} acts like an identifier: rows that share one of its "
            f"{level.max() + 1:,} values share a class. To test on new values, {group}"
            f"{_leave_out(name)}."
        )
        return Caution(kind="identifier", column=name, message=message, serious=True)
    if max(ordered, looked_up) >= _GIVEAWAY_AUC:
        message = f"Column {quoted(name)} gives the target away: {_TELLS_APART}. {remedy}"
        return Caution(kind="leak", column=name, message=message, serious=True)
    return None


def _marks(
    values: Values, written: Any, level: np.ndarray, has_terms: bool, hit: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """States of a cell that might mark the rare rows, each with the rows that are in it."""
    missing = gap_mask(values)
    yield "is empty", missing
    yield "is filled", ~missing

    def shown(chosen: int) -> str:
        cell = written[int((level == chosen).argmax())]
        return quoted(cell) if isinstance(values, Coded) else f"{cell:.10g}"

    rows, hits = (np.bincount(level, side & ~missing) for side in (True, hit))
    if rows.any():
        purest = int(_pure_hits(hits, rows).argmax())
        yield f"is {shown(purest)}", level == purest
        usual = int((rows - hits).argmax())
        yield f"has a value other than {shown(usual)}", (level != usual) & ~missing
    if has_terms and isinstance(values, Coded):
        matrix, terms = values.distinct.terms
        holds, size = matrix.sign(), matrix.shape[0]
        counts = (np.bincount(values.codes, side, size) @ holds for side in (hit, None))
        term = int(_pure_hits(*counts).argmax())
        yield f"holds {quoted(terms[term])}", holds[:, [term]].toarray()[values.codes, 0] > 0


def _pure_hits(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return hits * (hits >= _MARKED_PURITY * rows)


def _gives_away(marked: np.ndarray, hit: np.ndarray) -> bool:
    found = (marked & hit).sum()
    enough = max(min(_LEAST_MARKED, hit.sum()), _MARKED_SHARE * hit.sum())
    return bool(found >= enough and found >= _MARKED_PURITY * marked.sum())


def _ordered_auc(level: np.ndarray, hit: np.ndarray, has_missing: bool) -> float:
    """Of a number, rising or falling. Missing values are the last level, or else the first."""
    sides = np.array([np.bincount(level, side) for side in (hit, ~hit)])
    turns = (np.roll(sides, turn, axis=1).cumsum(axis=1) for turn in range(1 + has_missing))
    return 0.5 + max(abs(Confusion.along_ranking(*turn).roc_auc() - 0.5) for turn in turns)


def _neighbours_auc(level: np.ndarray, hit: np.ndarray) -> float:
    """Of the rare share among the rows that have the next lower or the next higher value."""
    hits, rows = (np.pad(np.bincount(level, side), 1) for side in (hit, None))
    return roc_auc(hit, ((hits[:-2] + hits[2:] + hit.mean()) / (rows[:-2] + rows[2:] + 1))[level])


def _best_word_auc(values: Coded, hit: np.ndarray) -> float:
    """A word is there or not, so its ROC curve has one corner."""
    holds, size = values.distinct.terms[0].sign(), len(values.distinct.values)
    rare, other = (np.bincount(values.codes, side, size) / side.sum() for side in (hit, ~hit))
    return 0.5 + float(abs((rare - other) @ holds).max(initial=0)) / 2


def _namesakes(level: np.ndarray, units: np.ndarray, counted: np.ndarray | None) -> np.ndarray:
    """For each row, how many `counted` rows outside its group or time have its value."""
    pair = np.arange(len(level))
    if units.max() + 1 < len(units):
        pair = np.unique(units * (level.max() + 1) + level, return_inverse=True)[1]
    return np.bincount(level, counted)[level] - np.bincount(pair, counted)[pair]


def _counts_rows(values: np.ndarray) -> bool:
    """Most steps from one row to the next are the same rise, and hardly any is a fall."""
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < 20:
        return False
    usual = np.median(steps)
    return (
        usual > 0 and np.isclose(steps, usual, rtol=1e-3).mean() > 0.6 and np.mean(steps < 0) < 0.01
    )


def _copies(
    columns: list[Values], hit: np.ndarray, units: np.ndarray, has_groups: bool
) -> list[Caution]:
    where = "in another group" if has_groups else "among the other rows"
    join = "put them in one group" if has_groups else f"keep them together with {option('group')}"
    risk = "A model that is tested on a case that it has learned looks better than it is. If these"
    if share := _beyond_chance(_exact_twins, _COPIED_SHARE, columns, hit, units):
        if share < _MANY_COPIES and _rare_without_copies(columns, hit, units) >= _RARE_ANYWAY:
            return []
        message = (
            f"About {share:.0%} of the rare cases have an exact duplicate {where}. {risk} are one "
            f"case entered twice, remove the copies or {join}."
        )
        return [
            Caution(kind="duplicates", column=None, message=message, serious=share >= _MANY_COPIES)
        ]
    if share := _beyond_chance(_near_twins, _NEAR_COPIED_SHARE, columns, hit, units):
        message = (
            f"About {share:.0%} of the rare cases have a near-duplicate {where}. {risk} are one "
            f"case measured again, {join}."
        )
        return [Caution(kind="near-duplicates", column=None, message=message, serious=True)]
    return []


def _beyond_chance(
    twins: Twins, least: float, columns: list[Values], hit: np.ndarray, units: np.ndarray
) -> float:
    """The share of rare rows with a twin; 0 if that is no cause for concern."""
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
    pattern = _row_patterns(columns)
    rows, hits = _namesakes(pattern, units, None), _namesakes(pattern, units, hit)
    return rows[hit] > 0, (hits / np.maximum(rows, 1))[hit]


def _rare_without_copies(columns: list[Values], hit: np.ndarray, units: np.ndarray) -> float:
    """Of the rare rows that have a copy, the share whose nearest other row is rare too."""
    copied = np.flatnonzero(hit)[_exact_twins(columns, hit, units)[0]]
    probes, pattern = np.random.default_rng(0).permutation(copied)[:_PROBES], _row_patterns(columns)
    squared = _squared_distances(columns, probes)
    squared[(pattern[probes, None] == pattern) | (units[probes, None] == units)] = np.inf
    is_nearest = squared == squared.min(axis=1, keepdims=True)
    return float(np.mean((is_nearest & hit).sum(axis=1) / is_nearest.sum(axis=1)))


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
    close = _unusually_close(nearest, len(rare))
    return close & (nearest[:, 0] > 1e-5), hit[squared.argmin(axis=1)]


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


def _unusually_close(distances: np.ndarray, rare_rows: int) -> np.ndarray:
    """Rows whose nearest neighbour is far closer than their k-th, for the data's dimension.

    In m dimensions the nearest of k points lies within r times the k-th's distance with a chance
    of about k r^m, and m shows in how the distance grows from the k-th point to the 2k-th.
    k stays within the rare class, or a small class that stands apart would pass for copies.
    """
    close = np.zeros(len(distances), dtype=bool)
    for k in np.clip(rare_rows // 2, 1, [10, 40]).tolist():
        if 2 * k <= distances.shape[1]:
            kth, further = distances[:, k - 1], distances[:, 2 * k - 1]
            growth = np.log((further + 1e-9) / (kth + 1e-9)).mean()
            ratio = min(0.4, (_NEAR_BY_CHANCE / k) ** (growth / np.log(2)))
            close |= distances[:, 0] < ratio * kth
    return close


def _row_patterns(columns: list[Values]) -> np.ndarray:
    """A number for each row, equal for rows that are equal in every column."""
    digest = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        numbers = values.codes if isinstance(values, Coded) else np.nan_to_num(values, nan=-np.pi)
        digest ^= (numbers + 0.0).astype(np.float64).view(np.uint64)
        digest = (digest ^ (digest >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.unique(digest, return_inverse=True)[1]
