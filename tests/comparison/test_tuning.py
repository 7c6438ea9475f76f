from types import SimpleNamespace

import numpy as np
import pytest

from skewsvm.comparison import tuning
from skewsvm.comparison.contenders import Contender
from skewsvm.comparison.outcomes import FitFailure, Job
from skewsvm.comparison.rows import Rows
from skewsvm.comparison.running.schedule import Allowance, Schedule
from skewsvm.comparison.search import OutOfFold
from skewsvm.comparison.settings import Settings
from skewsvm.scoring.metrics import confusion
from tests.data import blobs

ROWS = Rows(*blobs(2900, 100, 1.5))
GRID = {"C": [0.25, 1.0]}


def test_a_sample_keeps_the_rare_class_and_weighs_the_other_up():
    sample = ROWS.sample(400, seed=0)
    assert np.bincount(sample.y).tolist() == [300, 100]
    assert np.bincount(sample.y, sample.weights) == pytest.approx([2900, 100])


@pytest.mark.parametrize(
    ("name", "kind", "rows", "note"),
    [
        ("smote", "SMOTESVC", 800, "Fitted on a weighted sample of 800 of 3,000"),
        ("dec", "ApproximateSVC", 3000, "Approximated with ApproximateSVC"),
    ],
)
def test_large_data_is_sampled_or_approximated_and_says_so(monkeypatch, name, kind, rows, note):
    monkeypatch.setattr(tuning, "SEARCH_ROWS", 400)
    contender = Contender(name, GRID, exact_rows=800)
    tuned = tuning.Tuner(contender, ROWS, Settings(inner_folds=3)).run(Allowance())
    assert (type(tuned.estimator).__name__, tuned.rows) == (kind, rows)
    assert tuned.notes[0].startswith("Tuned on a weighted sample of 400") and note in tuned.notes[1]
    X, y = blobs(5800, 200, 1.5, seed=1)
    scores = tuned.estimator.decision_function(X)
    assert confusion(y, tuned.decision.flags(scores)).gmean > 0.82  # the best possible is 0.856
    assert tuned.decision.probabilities(scores).mean() == pytest.approx(y.mean(), rel=0.25)


def test_the_stand_in_for_dec_has_the_same_costs():
    exact, stand_in = (
        tuning.Tuner(Contender("dec", {"C": [1.0]}, exact_rows=rows), ROWS, Settings(inner_folds=2))
        .run(Allowance())
        .estimator.decision_function(ROWS.X)
        for rows in (3000, 800)
    )
    np.testing.assert_allclose(stand_in, exact, atol=0.02)


@pytest.mark.parametrize("times", [None, np.random.default_rng(0).permutation(3000)])
def test_a_threshold_carries_over_to_the_last_fit_at_small_c(times):
    rows, contender = Rows(ROWS.X, ROWS.y, times=times), Contender("dec", {"C": [0.05]})
    settings = Settings(goal="fpr<=0.1", inner_folds=2)
    tuned = tuning.Tuner(contender, rows, settings).run(Allowance())
    X, y = blobs(5800, 200, 1.5, seed=1)
    flagged = tuned.decision.flags(tuned.estimator.decision_function(X))
    assert confusion(y, flagged).false_positive_rate == pytest.approx(0.09, abs=0.03)


def test_coarse_or_stretched_scores_gain_nothing_against_other_methods():
    y = np.arange(400) < 30
    scores = np.random.default_rng(0).normal(2 * y)
    fine, stretched, votes = (
        OutOfFold(y, shaped, shaped > 0, None).standing(Settings())
        for shaped in (scores, np.exp(scores), 1.0 * (scores > 1))
    )
    assert stretched == pytest.approx(fine) and votes < fine


def test_samples_grow_to_fill_the_allowance_and_no_further(monkeypatch):
    """On a clock that charges the square of the rows for each candidate."""
    clock, attempt = [1e9], tuning.Tuner._attempt

    def charged(self, places, size):
        clock[0] += len(places) * (size / 300) ** 2
        return attempt(self, places, size)

    monkeypatch.setattr(tuning, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(tuning.Tuner, "_attempt", charged)
    tuner, sizes = tuning.Tuner(Contender("dec", GRID), ROWS, Settings(inner_folds=2)), []
    for seconds in (2, 50, 1000):
        start = clock[0]
        sizes.append(tuner.run(Allowance(seconds)).rows)
        assert clock[0] - start <= seconds
    assert sizes[0] == 300 and 1000 < sizes[1] < sizes[2] == 3000


def test_no_time_at_all_still_gives_a_model_and_names_what_was_skipped(run):
    comparison = run(ROWS.X, ROWS.y, ["plain", "dec"], time_budget=1e-6)
    results = comparison.results
    assert results["selected"]["method"] == "dec" and results["selected"]["gmean"] > 0.8
    assert results["methods"]["plain"]["reason"] == "It did not fit in the time budget."
    assert "weighted samples of 300 training rows" in results["evaluation"]["notes"][0]


def test_an_ample_budget_changes_no_figure(run):
    free, limited = (run(*blobs(500, 40), time_budget=seconds).results for seconds in (None, 1e6))
    assert free["selected"] == limited["selected"]


def test_a_failure_frees_the_time_of_the_methods_later_folds():
    jobs = [Job(name, fold) for name in ("plain", "dec") for fold in range(3)]
    schedule = Schedule(dict.fromkeys(jobs, 1.0), tuning.time.monotonic() + 6000, "dec")
    assert schedule.start(jobs[0], workers=2).seconds == pytest.approx(2000, rel=0.01)
    schedule.finish(jobs[0], FitFailure("failed", ""))
    assert schedule.start(jobs[1], workers=2) is None
    assert schedule.start(jobs[3], workers=2).seconds == pytest.approx(4000, rel=0.01)
