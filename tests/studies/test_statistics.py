"""Against the worked examples of Demšar (2006), JMLR 7, and against SciPy."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from skewsvm.report.study import findings
from skewsvm.report.study.diagram import groups
from skewsvm.studies.statistics import analyse, critical_difference, holm, wilcoxon

# The AUCs of his Table 6, in thousandths. He ranks the tie on the thirteenth set unrounded.
AUC = {
    "C4.5": "763 599 954 628 882 936 661 583 775 1000 940 619 972 957",
    "+m": "768 591 971 661 888 931 668 583 838 1000 962 666 981 978",
    "+cf": "771 590 968 654 886 916 609 563 866 1000 965 614 975.1 946",
    "+m+cf": "798 569 967 657 898 931 685 625 875 1000 962 669 975 970",
}
DEMSAR = np.array([row.split() for row in AUC.values()], float).T / 1000


def analysed(table, methods="abcdef", **options):
    figures = {
        str(k): {method: [value] for method, value in zip(methods, row, strict=False)}
        for k, row in enumerate(table)
    }
    return analyse(figures, methods[0], "AUC", **options)


def test_the_published_ranks_and_tests():
    analysis = analysed(DEMSAR, list(AUC))
    ranks = [analysis["ranking"][method]["mean_rank"] for method in AUC]
    assert ranks == approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert analysis["critical_difference"] == approx(1.25, abs=5e-3)
    # His 9.28 has no correction for ties: three pairs of methods, and one tie of all four.
    correction = 1 - (3 * (2**3 - 2) + 4**3 - 4) / (14 * (4**3 - 4))
    assert analysis["friedman"]["statistic"] * correction == approx(9.28, abs=5e-3)
    versus = analysis["ranking"]["+m"]["versus_control"]
    assert (versus["rank_sum_for"], versus["statistic"]) == (93, 12)
    assert (versus["wins"], versus["ties"], versus["losses"]) == (10, 2, 2)
    assert versus["p_value"] < 0.05


def test_the_published_critical_values():
    quantiles = [critical_difference(k, 6) / np.sqrt(k * (k + 1) / 36) for k in (2, 3, 5, 10)]
    assert quantiles == approx([1.960, 2.343, 2.728, 3.164], abs=1e-3)


def test_against_scipy():
    table = np.random.default_rng(0).normal(size=(18, 5)) + 0.3 * np.arange(5)
    analysis = analysed(table)
    test, ranks = stats.friedmanchisquare(*table.T), stats.rankdata(-table, axis=1)
    assert analysis["friedman"]["p_value"] == approx(test.pvalue)
    # Iman and Davenport's F is that of a two-way analysis of variance of the ranks.
    between, within = 18 * ranks.mean(axis=0).var() * 5, ranks.var(axis=0).sum() * 18
    assert analysis["friedman"]["iman_davenport_statistic"] == approx(between / 4 / (within / 68))
    for k, method in enumerate("bcde", 1):
        found = analysis["ranking"][method]["versus_control"]["p_value"]
        assert found == approx(stats.wilcoxon(table[:, k], table[:, 0]).pvalue)


def test_five_wins_and_a_tie_are_five_tosses_of_a_coin():
    assert wilcoxon(np.array([0.0, 1, 2, 3, 4, 5])) == (0.5, 2 / 2**5)
    assert wilcoxon(np.zeros(4)) == (5, 1)
    assert wilcoxon(np.ones(1)) == (0, 1)


@pytest.mark.parametrize("seed", range(12))
def test_with_ties_the_p_value_is_that_of_every_set_of_signs(seed):
    differences = np.random.default_rng(seed).integers(-2, 5, 2 + seed).astype(float)
    ranks = stats.rankdata(abs(differences)) * np.sign(differences)
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    assert wilcoxon(differences)[1] == approx(np.mean(abs(sums) >= abs(ranks.sum())))


def test_many_sets_with_ties_are_near_the_normal_approximation():
    differences = np.random.default_rng(0).normal(0.15, 1, 200).round(1)
    test = stats.wilcoxon(differences, zero_method="zsplit")
    assert wilcoxon(differences) == approx((test.statistic, test.pvalue), rel=0.1)


def test_holm_steps_down_and_never_falls():
    assert holm([0.04, 0.005, 0.03, 0.6, 0.7]) == approx([0.12, 0.025, 0.12, 1.0, 1.0])


def test_lower_can_be_better():
    analysis = analysed([[2.0, 1.0 - k / 100] for k in range(8)], higher_is_better=False)
    assert list(analysis["ranking"]) == ["b", "a"]
    assert findings.verdicts(analysis, "a") == ["Significantly better than a: b."]


def test_a_verdict_follows_the_ranks_and_not_one_large_loss():
    analysis = analysed([[0.5, 0.5 + k / 1000] for k in range(1, 20)] + [[0.9, 0.1]])
    assert analysis["ranking"]["b"]["versus_control"]["mean_difference"] < 0
    assert findings.verdicts(analysis, "a") == ["Significantly better than a: b."]


@pytest.mark.parametrize("sets", [1, 2, 15])
def test_rounding_noise_is_a_tie(sets):
    analysis = analysed([[0.3, 0.1 + 0.2, 0.3]] * sets)
    assert {row["mean_rank"] for row in analysis["ranking"].values()} == {2.0}
    assert analysis["ranking"]["b"]["versus_control"]["holm_p_value"] == 1.0
    assert sets == 1 or analysis["friedman"]["p_value"] == 1.0


def test_ranks_use_only_the_sets_that_every_working_method_finished():
    figures = {"x": {"a": [1, 3], "b": [5, 5]}, "y": {"a": [9]}, "z": {}}
    analysis = analyse(figures, "a", "AUC")
    assert analysis["ranked_sets"] == ["x"]
    assert (analysis["ranking"]["a"]["mean"], analysis["means"]["y"]) == (2.0, {"a": 9.0})
    assert analysis["spreads"]["x"] == approx({"a": np.sqrt(2), "b": 0})


def test_the_diagram_joins_only_the_longest_runs():
    assert groups([1.964, 2.0, 2.893, 3.143], 1.12) == [(0, 2), (2, 3)]
    assert groups([1.0, 3.0, 5.0], 1.5) == []
