"""How a model treats each subgroup of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from skewsvm.evaluation.figures import add_areas, overall_risk, shares_of
from skewsvm.evaluation.periods import Clock, Unit
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.intervals import Uncertainty, WeightedConfusion
from skewsvm.results.comparison import Subgroup
from skewsvm.tables.cells.numbers import parse_numbers
from skewsvm.tables.cells.text import value_keys

MOST_SUBGROUPS = 30
_PERIODS_WANTED = 12
_SHARES = ("flagged_share", "sensitivity", "false_positive_rate", "precision")


@dataclass(frozen=True, eq=False)
class Membership:
    """Each row's subgroup, as a position in ``names``. Periods come with ``blocks`` of time."""

    column: str
    names: list[str]
    codes: np.ndarray
    blocks: np.ndarray | None = None

    @classmethod
    def of(cls, values: pl.Series, unit: Unit | None = None) -> "Membership":
        """One for each value. Of too many, numbers go in quartiles and rare levels together.

        Dates go in periods, of this `unit` unless that gives too many.
        """
        if values.dtype == pl.Datetime and values.count():
            return cls._of_dates(values, unit)
        keys = value_keys(values)
        present = keys.is_not_null().to_numpy()
        numbers = parse_numbers(values.filter(present))[0].to_numpy()
        is_numeric = not np.isnan(numbers).any()
        if is_numeric and len(np.unique(numbers)) > MOST_SUBGROUPS:
            names, places = _quartiles(numbers)
        else:
            text, known = values.filter(present).cast(pl.String), keys.drop_nulls()
            names, places = _levels(text, known, numbers if is_numeric else None)
        return cls(values.name, [*names, "(missing)"], _spread(places, present, len(names)))

    @classmethod
    def of_periods(cls, column: str, clock: Clock, unit: Unit) -> "Membership":
        return cls(column, *clock.periods(unit), clock.blocks_within(unit))

    @classmethod
    def _of_dates(cls, values: pl.Series, unit: Unit | None) -> "Membership":
        present = values.is_not_null().to_numpy()
        clock = Clock(parse_numbers(values.drop_nulls())[0].to_numpy(), True)
        if unit is None or len(np.unique(unit.number(clock.times))) > MOST_SUBGROUPS:
            unit = clock.unit_for(_PERIODS_WANTED)
        names, places = clock.periods(unit)
        blocks = _spread(clock.blocks_within(unit), present, 0)
        return cls(values.name, [*names, "(missing)"], _spread(places, present, len(names)), blocks)

    def take(self, rows: np.ndarray) -> "Membership":
        blocks = None if self.blocks is None else self.blocks[rows]
        return replace(self, codes=self.codes[rows], blocks=blocks)

    def split(self, answers: Answers) -> list[tuple[str, Answers]]:
        """The answers of each subgroup that has rows."""
        if self.blocks is not None and answers.repeats == 1:
            answers = replace(answers, blocks=self.blocks)
        return [(self.names[k], answers.take(self.codes == k)) for k in np.unique(self.codes)]


def memberships_of(by: pl.DataFrame | None, unit: Unit | None = None) -> Sequence[Membership]:
    return [] if by is None else [Membership.of(values, unit) for values in by]


def _spread(values: np.ndarray, present: np.ndarray, elsewhere: int) -> np.ndarray:
    spread = np.full(len(present), elsewhere)
    spread[present] = values
    return spread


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


def subgroup_figures(name: str, answers: Answers, uncertainty: Uncertainty) -> Subgroup:
    """For one subgroup's answers of two classes."""
    values, intervals = shares_of(answers, _SHARES, uncertainty)
    if answers.class_rows.all() and answers.ranking.has_areas:
        add_areas(values, intervals, answers, [answers], WeightedConfusion.of(answers), uncertainty)
    return Subgroup(
        name=name,
        rows=int(answers.class_rows.sum()),
        positives=int(answers.class_rows[1]),
        flagged_share=values["flagged_share"],
        sensitivity=values.get("sensitivity"),
        false_positive_rate=values.get("false_positive_rate"),
        precision=values.get("precision"),
        roc_auc=values.get("roc_auc"),
        average_precision=values.get("average_precision"),
        money_caught=values.get("money_caught"),
        intervals=intervals,
        risk=overall_risk(answers),
        ratios={},
    )
