"""Ranks and tests over data sets, as Demšar (2006) recommends them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from skewsvm.core.arrays import Floats
from skewsvm.results.study import ALPHA, Analysis, Friedman, Standing, Versus

# Figures that differ only past this decimal differ by rounding, and are tied.
_DECIMALS = 10


def analyse(
    figures: Mapping[str, Mapping[str, Sequence[float]]],
    control: str,
    title: str,
    higher_is_better: bool = True,
) -> Analysis:
    """`figures` has each fold's value, by data set and then by method; some may be missing.

    Ranks and tests need a full table. So a method that finished nowhere is left out of them, and
    then so is every data set that lacks one of the other methods.
    """
    means = {name: {m: float(np.mean(v)) for m, v in row.items()} for name, row in figures.items()}
    spreads = {name: {m: _spread(v) for m, v in row.items()} for name, row in figures.items()}
    methods = list(dict.fromkeys(method for row in means.values() for method in row))
    ranked = [name for name, row in means.items() if row and len(row) == len(methods)]
    table = np.array([[means[name][method] for method in methods] for name in ranked])
    sign = 1.0 if higher_is_better else -1.0
    can_rank = len(ranked) > 1 and len(methods) > 1
    return Analysis(
        title=title,
        higher_is_better=higher_is_better,
        means=means,
        spreads=spreads,
        ranked_sets=ranked,
        ranking=_ranking(table, sign, methods, control) if ranked else {},
        friedman=friedman(table) if can_rank and len(methods) > 2 else None,
        critical_difference=critical_difference(len(methods), len(ranked)) if can_rank else None,
    )


def _spread(values: Sequence[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def _ranking(table: Floats, sign: float, methods: list[str], control: str) -> dict[str, Standing]:
    ranks = stats.rankdata(-sign * table.round(_DECIMALS), axis=1).mean(axis=0)
    columns = dict(zip(methods, table.T, strict=True))
    others = [method for method in methods if method != control and control in columns]
    differences = [(columns[method] - columns[control]).round(_DECIMALS) for method in others]
    versus = dict(zip(others, _against_control(differences, sign), strict=True))
    return {
        methods[at]: Standing(
            mean=float(table[:, at].mean()),
            mean_rank=float(ranks[at]),
            versus_control=versus.get(methods[at]),
        )
        for at in np.argsort(ranks, kind="stable")
    }


def _against_control(differences: list[Floats], sign: float) -> list[Versus]:
    tests = [wilcoxon(each) for each in differences]
    corrected = holm([p_value for _, p_value in tests])
    return [
        Versus(
            wins=int((sign * each > 0).sum()),
            ties=int((each == 0).sum()),
            losses=int((sign * each < 0).sum()),
            mean_difference=float(each.mean()),
            rank_sum_for=float(stats.rankdata(abs(each)) @ (np.sign(sign * each) + 1) / 2),
            statistic=statistic,
            p_value=p_value,
            holm_p_value=holm_p_value,
        )
        for each, (statistic, p_value), holm_p_value in zip(
            differences, tests, corrected, strict=True
        )
    ]


def wilcoxon(differences: Floats) -> tuple[float, float]:
    """The smaller rank sum and its exact two-sided p-value. A tie gives half its rank to each side.

    With ties, SciPy either approximates or tries every set of signs, according to its version.
    """
    doubled = (2 * stats.rankdata(abs(differences))).astype(int)  # shared ranks end in a half
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    # The chance of each rank sum up to that one, were every sign a toss of a coin.
    chances = np.append(1.0, np.zeros(smaller))
    for rank in doubled[differences != 0]:
        chances = (chances + np.pad(chances, (rank, 0))[: smaller + 1]) / 2
    statistic = smaller / 2 + doubled[differences == 0].sum() / 4
    return float(statistic), min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(stepped), 1.0)[np.argsort(order)].tolist()


def friedman(table: Floats) -> Friedman:
    """Corrected for ties, with Iman and Davenport's less cautious F. A row is a data set."""
    table, (sets, methods) = table.round(_DECIMALS), table.shape
    all_tied = (table == table[:, :1]).all()
    statistic, p_value = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*table.T)
    rest = sets * (methods - 1) - statistic
    ratio = (sets - 1) * statistic / rest if rest > 1e-9 else np.inf  # every set agrees
    return Friedman(
        statistic=float(statistic),
        p_value=float(p_value),
        iman_davenport_statistic=float(ratio) if np.isfinite(ratio) else None,
        iman_davenport_p_value=float(stats.f.sf(ratio, methods - 1, (methods - 1) * (sets - 1))),
    )


def critical_difference(methods: int, sets: int) -> float:
    """Nemenyi's: two mean ranks that are at least this far apart differ."""
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf)
    return float(quantile * np.sqrt(methods * (methods + 1) / (12 * sets)))
