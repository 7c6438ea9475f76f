"""How far each subgroup is from the best-served one, and whether any is clearly served worse."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import hypergeom

from skewsvm.evaluation.subgroups import Membership, subgroup_figures
from skewsvm.metrics.answers import Answers
from skewsvm.metrics.counts import Confusion, binary_counts
from skewsvm.metrics.intervals import ALPHA, Uncertainty, WeightedConfusion, interval_of_draws
from skewsvm.results.comparison import Gap, Label, Ratio, Subgroups

#: The rates that get ratios: 1 where higher is worse, and -1 where lower is.
_HARM = {"flagged_share": 1, "sensitivity": -1, "false_positive_rate": 1}
# The rates that are tested, each with the class that is its denominator. The flagged share is not
# tested, since a subgroup with more rare cases should get more flags.
_JUDGED = {"sensitivity": 1, "false_positive_rate": 0}


class _Group(NamedTuple):
    figures: Any
    draws: Confusion
    worth: np.ndarray  # each class's effective sample size


def compare_subgroups(
    answers: Answers,
    membership: Membership,
    label: Label,
    uncertainty: Uncertainty,
    columns: int = 1,
) -> Subgroups:
    """For two classes. `columns` is how many columns are tested in all, for Bonferroni."""
    rng, groups = np.random.default_rng(0), []
    for name, own in membership.split(answers):
        tally = WeightedConfusion.of(own)
        # A threshold shift is common to all subgroups, so it is left out of their ratios. The draws
        # are shuffled because every subgroup's come from the same seed.
        draws = rng.permutation(tally.plausible_matrices(Uncertainty(uncertainty.overlap)))
        worth = tally.effective_rows / uncertainty.overlap
        groups.append(_Group(subgroup_figures(name, own, uncertainty), binary_counts(draws), worth))
    best, gaps = {}, list[Gap]()
    for figure in _HARM:
        known = [group for group in groups if group.figures[figure] is not None]
        if len(known) < 2:
            continue
        reference = _best_served(known, figure)
        best[figure] = reference.figures["name"]
        _add_ratios(known, reference, figure)
        if figure in _JUDGED:
            gaps += islice(_gaps(known, reference, figure, columns * len(_JUDGED)), 1)
    return Subgroups(
        column=membership.column,
        label=label,
        groups=[group.figures for group in groups],
        best=best,
        worst=gaps,
    )


def _best_served(groups: list[_Group], figure: str) -> _Group:
    """By the worse end of its interval, so that a few lucky rows do not set the standard."""
    return min(groups, key=lambda g: max(_HARM[figure] * e for e in g.figures["intervals"][figure]))


def _add_ratios(groups: list[_Group], reference: _Group, figure: str) -> None:
    for group in groups if reference.figures[figure] else ():
        value = group.figures[figure] / reference.figures[figure]
        draws = getattr(group.draws, figure) / getattr(reference.draws, figure)
        group.figures["ratios"][figure] = Ratio(
            value=value, interval=interval_of_draws(draws, value)
        )


def _gaps(groups: list[_Group], reference: _Group, figure: str, searches: int) -> Iterator[Gap]:
    """The subgroups that do significantly worse than `reference`, the worst first.

    The test is Fisher's exact one, Bonferroni-corrected for all pairs and `searches`.
    """

    def errors(group: _Group) -> tuple[int, int]:
        rows, share = round(group.worth[_JUDGED[figure]]), group.figures[figure]
        return round(rows * (share if _HARM[figure] > 0 else 1 - share)), rows

    (few, of_best), pairs = errors(reference), math.perm(len(groups), 2)
    for group in sorted(groups, key=lambda group: -_HARM[figure] * group.figures[figure]):
        many, rows = errors(group)
        p_value = searches * pairs * hypergeom.sf(many - 1, rows + of_best, many + few, rows)
        if p_value < ALPHA:
            yield Gap(group=group.figures["name"], figure=figure, p_value=float(p_value))
