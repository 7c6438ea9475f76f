"""What weights mean: counts of cases, or only how much each row matters beside the others.

A rolled-up table has a row for each combination of values and outcome. Split by rows, a
combination's positives would land on the other side from its negatives, and teach the opposite of
the truth. So counts are unrolled into their cases, and all that follows treats those as any rows.
Other weights add no evidence, and a combination's rows stay together.
"""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from skewsvm.core.arrays import Floats, Indices
from skewsvm.errors import InputError, SkewSVMWarning, option
from skewsvm.tables.parsed import Coded, ParsedTable

WEIGHT_KINDS = ("auto", "counts", "relative")

# Past this many cases, a row stands for several. The rarest class is the last to do so.
_MOST_CASES = 100_000
# In a rolled-up table, at least this share of the rarest class's rows equal a row of another class.
_TWINNED = 1 / 3
# The most same-class duplicates for each such row. A table that is not rolled up has far more.
_STRAY_TWINS = 0.1
# If even the lightest row holds more units, they are more likely money, or a survey's weights.
_MOST_LIGHTEST_CASES = 100


class Cases(NamedTuple):
    """The rows to learn from, by position, and their weights; None if each is one case.

    `groups` is None unless the rows need groups that they lacked. There are `notes` only for
    counts and for a rolled-up table.
    """

    rows: Indices
    weights: Floats | None
    groups: Indices | None = None
    are_counted: bool = False
    notes: tuple[str, ...] = ()
    #: Whether they may be counts after all, in which case much is lost.
    is_doubtful: bool = False

    def warn(self, stacklevel: int) -> None:
        """For callers from Python, who may never read the notes."""
        if self.is_doubtful:
            warnings.warn(self.notes[0], SkewSVMWarning, stacklevel=stacklevel + 1)


def check_weight_kind(kind: Any, has_weights: bool) -> None:
    if not isinstance(kind, str) or kind not in WEIGHT_KINDS:
        raise InputError(
            f"{option('weight-kind', repr(kind))} must be 'auto', 'counts' or 'relative'."
        )
    if kind == "counts" and not has_weights:
        raise InputError(f"{option('weight-kind', repr(kind))} needs {option('weight')}.")


def cases_of(
    kind: str, weights: Floats, labels: Any, tables: Iterable[Any], apart: Iterable[Any] = ()
) -> Cases:
    """Read weights above 0. The rows may have been rolled up by the columns of any of `tables`.

    `apart` has their groups and times, or None for each that they lack.
    """
    y, rows = np.unique(labels, return_inverse=True)[1], np.arange(len(weights))
    if kind == "counts":
        if len(fractions := _fractions(weights)):
            raise InputError(
                f"With {option('weight-kind', repr(kind))}, every weight must be a whole number, "
                f"but one is {fractions[0]:.10g}."
            )
        return _unrolled(weights.round(), y, "")
    keys = [np.unique(part, return_inverse=True)[1] for part in apart if part is not None]
    found = (_combinations(table, keys) for table in tables) if np.ptp(weights) else ()
    combinations = next((codes for codes in found if _is_rolled_up(codes, y)), None)
    if combinations is None:
        return Cases(rows, weights)
    cause = "There is one row for each combination of values and outcome"
    if kind == "auto" and (counts := _as_counts(weights)) is not None:
        remedy = option("weight-kind", "'relative'")
        why = f" {cause}. If the weights count no cases, give {remedy}."
        if (unit := weights.min() / counts.min()) >= 2:
            remedy = option("weight-kind", "'counts'")
            why += (
                f" They are all multiples of {unit:g}, taken as one case unless you give {remedy}."
            )
        return _unrolled(counts, y, why)
    note = f"{cause}, so a combination's rows stay on one side of every split."
    if kind == "auto":
        remedy = option("weight-kind", "'counts'")
        note += f" If the weights are counts of cases, give {remedy}: they tell far more."
    return Cases(
        rows, weights, None if keys else combinations, notes=(note,), is_doubtful=kind == "auto"
    )


def _fractions(weights: Floats) -> Floats:
    return weights[abs(weights - weights.round()) > 1e-12 * weights]


def _as_counts(weights: Floats) -> Floats | None:
    """The smallest whole numbers in the same proportions, so that the unit does not matter."""
    scaled = (weights / weights.min() * cases for cases in range(1, _MOST_LIGHTEST_CASES + 1))
    return next((counts.round() for counts in scaled if not len(_fractions(counts))), None)


def _combinations(X: Any, keys: list[Indices]) -> Indices:
    """A number for each row, equal for equal rows, in order of appearance."""
    if sparse.issparse(X):
        X = (X @ np.random.default_rng(0).random(X.shape[1]))[:, None]
    if isinstance(X, ParsedTable):
        X = {n: c.codes if isinstance(c, Coded) else c for n, c in X.columns.items()}
    frame = pl.DataFrame(X, orient="row") if isinstance(X, np.ndarray) else pl.DataFrame(X)
    hashes = [frame.hash_rows().to_numpy(), *keys]
    joint = pl.DataFrame({str(j): part for j, part in enumerate(hashes)}).hash_rows().to_numpy()
    _, first, codes = np.unique(joint, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes]


def _is_rolled_up(combinations: Indices, y: Indices) -> bool:
    count = y.max() + 1
    cells = np.unique(combinations * count + y)
    twinned = int((np.bincount(cells // count) > 1).sum())
    enough = max(2, _TWINNED * np.bincount(y).min())
    return twinned >= enough and len(y) - len(cells) <= _STRAY_TWINS * twinned


def _unrolled(counts: Floats, y: Indices, why: str) -> Cases:
    totals, room = np.bincount(y, counts), float(_MOST_CASES)
    units = np.ones(len(totals))
    for rank, k in enumerate(np.argsort(totals), 1):
        # A commoner class gets more rows, so that the classes keep their order of rarity.
        share = rank / sum(range(rank, len(totals) + 1))
        units[k] = max(1.0, totals[k] / (room * share))
        room -= totals[k] / units[k]
    copies = np.ceil(counts / units[y]).astype(np.intp)
    rows = np.repeat(np.arange(len(y)), copies)
    weights = (counts / copies)[rows]
    note = f"The weights were taken as counts: {len(y):,} rows stand for "
    note += f"{round(totals.sum()):,} cases"
    if (units > 1).any():
        note += f", which were dealt into {len(rows):,} rows of like cases"
    return Cases(rows, weights if (weights != 1).any() else None, None, True, (f"{note}.{why}",))
