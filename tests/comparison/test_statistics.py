import numpy as np
import pytest
from scipy import stats

from skewsvm.comparison.statistics import intervals as statistics
from skewsvm.comparison.statistics.standings import Standings, choose_winner
from skewsvm.scoring.goals import parse_goal
from skewsvm.scoring.metrics import binary_counts, roc_auc


def test_the_overlap_test_is_the_paired_t_test_with_a_wider_error():
    differences = np.array([0.05, 0.02, 0.06, 0.01, 0.04])
    paired = stats.ttest_1samp(differences, 0)
    assert statistics.overlap_p_value(differences, 0) == pytest.approx(paired.pvalue)
    corrected = 2 * stats.t.sf(paired.statistic / 1.5, 4)  # sqrt(1 + 5 / 4)
    assert statistics.overlap_p_value(differences, 1 / 4) == pytest.approx(corrected)
    assert paired.pvalue < 0.05 < corrected
    assert statistics.overlap_p_value(np.zeros(5), 1 / 4) == 1


@pytest.mark.parametrize("found", [14, 20])
def test_drawn_matrices_give_jeffreys_interval_for_recall(found):
    matrix = np.array([[170, 10], [20 - found, found]])
    drawn = binary_counts(statistics.plausible_matrices(matrix, matrix.sum(axis=1)))
    low, _ = statistics.interval_of_draws(drawn.sensitivity, found / 20)
    assert low == pytest.approx(stats.beta.ppf(0.025, found + 0.5, 20.5 - found), abs=0.015)


@pytest.mark.parametrize("shift", [0, 1, 3])
def test_auc_intervals_cover_the_true_area(shift):
    y, rng, covered = np.arange(200) < 20, np.random.default_rng(0), []
    for _ in range(200):
        area = np.array([roc_auc(y, rng.normal(shift * y))])
        low, high = statistics.auc_interval(area, np.array([20]), np.array([180]))
        covered.append(low <= stats.norm.cdf(shift / 2**0.5) <= high and high - low < 0.3)
    assert np.mean(covered) > 0.92


def test_copies_within_groups_count_as_one_row():
    groups = np.repeat(np.arange(100), 4)
    actual, correct = (groups < 20).astype(int), groups % 3 > 0
    alone = statistics.effective_rows(actual, correct, None)
    assert statistics.effective_rows(actual, correct, groups) == pytest.approx(alone / 4)


def test_ties_go_to_the_simpler_method():
    assert choose_winner({"plain": 0.70, "dec": 0.848, "smote": 0.85}) == "dec"
    assert choose_winner({"plain": 0.70, "dec": 0.83, "smote": 0.85}) == "smote"


def test_methods_that_keep_the_limit_rank_first():
    def folds(found, alarms):
        return np.array([[[100 - alarms - k, alarms + k], [20 - found, found]] for k in range(5)])

    matrices = {
        "far": folds(10, 0),
        "near": folds(17, 5),
        "wide": folds(20, 60),
        "good": folds(19, 20),
    }
    standings = Standings({**matrices, "same": matrices["good"]}, parse_goal("recall>=0.9"), 0.25)
    assert standings.ranked() == ["good", "same", "wide", "near", "far"]
    assert [standings.beats("good", name) for name in ("same", "wide", "far")] == [
        False,
        True,
        True,
    ]
    assert not standings.beats("far", "good")
