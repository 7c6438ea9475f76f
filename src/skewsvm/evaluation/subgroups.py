"""How a model treats each subgroup of the rows."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import binary_counts
from skewsvm.metrics.intervals import Doubt, WeightedConfusion, interval_of_draws
from skewsvm.results.comparison import Subgroup
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import value_keys

MOST_SUBGROUPS = 30


@dataclass(frozen=True, eq=False)
class Membership:
    """Each row's subgroup, as a position in ``names``."""

    column: str
    names: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, values: pl.Series) -> "Membership":
        """One for each value. Of too many, numbers go in quartiles and rare levels together."""
        keys = value_keys(values)
        present = keys.is_not_null().to_numpy()
        numbers = parse_numbers(values.filter(present))[0].to_numpy()
        is_numeric = not np.isnan(numbers).any()
        if is_numeric and len(np.unique(numbers)) > MOST_SUBGROUPS:
            names, places = _quartiles(numbers)
        else:
            text, known = values.filter(present).cast(pl.String), keys.drop_nulls()
            names, places = _levels(text, known, numbers if is_numeric else None)
        codes = np.full(len(values), len(names))
        codes[present] = places
        return cls(values.name, [*names, "(missing)"], codes)

    def take(self, rows: np.ndarray) -> "Membership":
        return replace(self, codes=self.codes[rows])


def _quartiles(numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    edges = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75, 1], method="lower"))
    ordered = np.sort(numbers)
    ends = [0, *ordered.searchsorted(edges, "right")]
    spans = (dict.fromkeys(f"{ordered[k]:.10g}" for k in (a, b - 1)) for a, b in pairwise(ends))
    return [" to ".join(span) for span in spans], edges.searchsorted(numbers)


def _levels(
    text: pl.Series, keys: pl.Series, numbers: np.ndarray | None
) -> tuple[list[str], np.ndarray]:
    """Numbers in their order, and other levels from the largest down."""
    _, first, level, sizes = np.unique(
        keys.to_numpy().astype(str), return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(-sizes if numbers is None else numbers[first], kind="stable")
    names = text.gather(first[order]).to_list()
    if len(names) > MOST_SUBGROUPS:
        names[MOST_SUBGROUPS - 1 :] = [f"({len(names) - MOST_SUBGROUPS + 1:,} other values)"]
    return names, np.minimum(np.argsort(order), MOST_SUBGROUPS - 1)[level]


def subgroup_figures(answers: Answers, membership: Membership, doubt: Doubt) -> list[Subgroup]:
    """For answers of two classes."""
    return [
        _subgroup(membership.names[code], answers.take(membership.codes == code), doubt)
        for code in np.unique(membership.codes)
    ]


def _subgroup(name: str, answers: Answers, doubt: Doubt) -> Subgroup:
    tally = WeightedConfusion.of(answers)
    counts, drawn = binary_counts(tally.matrix), binary_counts(tally.plausible_matrices(doubt))
    exists = {
        "flagged_share": True,
        "sensitivity": counts.tp + counts.fn > 0,
        "false_positive_rate": counts.fp + counts.tn > 0,
        "precision": counts.tp + counts.fp > 0,
    }
    values = {key: float(getattr(counts, key)) for key in exists if exists[key]}
    return Subgroup(
        name=name,
        rows=int(answers.class_rows.sum()),
        positives=int(answers.class_rows[1]),
        flagged_share=values["flagged_share"],
        sensitivity=values.get("sensitivity"),
        false_positive_rate=values.get("false_positive_rate"),
        precision=values.get("precision"),
        intervals={k: interval_of_draws(getattr(drawn, k), value) for k, value in values.items()},
    )
