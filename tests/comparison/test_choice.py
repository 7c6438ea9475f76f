"""The preference for `auto` in the choice of winner."""

import numpy as np
import pytest

from skewsvm.comparison.statistics.standings import preference
from skewsvm.decision.goals import parse_goal
from skewsvm.decision.rule import Decision
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.tuner import Tuned
from tests.data import blobs


def test_resampling_gives_the_binomial_standard_error():
    actual = np.arange(1100) < 100
    scores = np.where(actual ^ (np.arange(1100) % 5 == 0), 1.0, -1.0)
    held = OutOfFoldScores(1 * actual, scores, scores > 0)
    tuned = Tuned({}, 0.8, held.confusion(0).tolist(), Decision(), 1100, (), held=held)
    error = preference(tuned, parse_goal("fpr<=0.5"))
    assert error == pytest.approx((0.8 * 0.2 / 100) ** 0.5, rel=0.15)


def test_a_simpler_method_that_is_as_good_still_wins(run):
    results = run(*blobs(150, 30, shift=12.0), ["plain", "auto"], spaces={}).results
    assert results["methods"]["auto"]["gmean"] == 1
    assert results["selected"]["method"] == "plain"


def test_a_lead_within_the_noise_does_not_displace_auto(run, monkeypatch):
    def folds_won():
        data = blobs(200, 30, shift=1.2, seed=1)
        results = run(*data, ["dec", "undersample", "auto"], spaces={}).results
        return results["selected"]["fold_methods"].count("auto")

    assert folds_won() == 3
    # Without the preference it loses folds, so the others did lead, by less than a standard error.
    monkeypatch.setattr("skewsvm.comparison.running.jobs.preference", lambda *_: 0.0)
    assert folds_won() < 3
