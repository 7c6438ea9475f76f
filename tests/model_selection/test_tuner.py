import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import make
from skewsvm.metrics.counts import confusion
from skewsvm.model_selection import growth, racing
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.tuner import Search, tune
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

ROWS = Samples(*blobs(2900, 100, 1.5))
NEW_X, NEW_Y = blobs(5800, 200, 1.5, seed=1)
SETTINGS = TuningSettings()
WIDE_GRID = list(ParameterGrid({"C": [0.1, 1, 10, 100, 1000], "gamma": [0.1, 1, 10, 100]}))


def tuned(name, costs, rows=ROWS, folds=2, settings=SETTINGS, **limits):
    search = Search(
        make(name, **{"random_state": 0} if name != "dec" else {}),
        [{"C": C} for C in costs],
        name,
        **limits,
    )
    return tune(search, InnerFolds(rows, cv=folds), settings)


@pytest.fixture
def fits(monkeypatch):
    """Each candidate that a race has fitted, once for each fold."""
    seen, real = [], racing.out_of_fold

    def spy(estimator, candidates, folds, **options):
        table = real(estimator, candidates, folds, **options)
        seen.extend(c for c, row in zip(candidates, table, strict=True) for fit in row if fit)
        return table

    monkeypatch.setattr(racing, "out_of_fold", spy)
    return seen


def test_any_classifier_gets_the_scores_of_cross_val_predict():
    model, folds = make_pipeline(StandardScaler(), LogisticRegression()), InnerFolds(ROWS, cv=3)
    found = tune(Search(model, [{"logisticregression__C": 0.01}], "mine"), folds, SETTINGS)
    model.set_params(logisticregression__C=0.01)
    expected = cross_val_predict(model, ROWS.X, ROWS.y, cv=folds.splits, method="decision_function")
    np.testing.assert_allclose(found.held.scores, expected[found.held_rows])
    np.testing.assert_allclose(found.estimator[-1].coef_, model.fit(ROWS.X, ROWS.y)[-1].coef_)


class Memoriser(TransformerMixin, BaseEstimator):
    """Gives each row that it was fitted on its own label."""

    def __init__(self, reads_y=True):
        self.reads_y = reads_y

    def fit(self, X, y):
        self.reads_y_, self.known_ = self.reads_y, dict(zip(X[:, 0], y, strict=True))
        return self

    def transform(self, X):
        return np.array([[self.known_.get(value, 0.5)] for value in X[:, 0]])


def test_an_encoder_that_reads_labels_never_sees_its_folds_test_rows():
    assert all((fold.test.X == 0.5).all() for fold in InnerFolds(ROWS, Memoriser()))
    assert len({fold.samples for fold in InnerFolds(ROWS, Memoriser(reads_y=False))}) == 1


def test_a_sample_keeps_the_rare_class_and_weighs_the_other_up():
    folds = InnerFolds(ROWS).sample(400)
    assert np.bincount(folds.whole.y).tolist() == [300, 100]
    assert np.bincount(folds.whole.y, folds.whole.weight) == pytest.approx([2900, 100])
    assert sorted(folds.tested_rows) == list(range(3000))


def test_views_of_folds_share_their_work_and_are_freed_without_the_garbage_collector():
    gc.disable()
    try:
        folds = InnerFolds(ROWS)
        fold = weakref.ref(folds.enough(30).sample(400)[0])
        assert fold() is folds.enough(30).sample(400)[0]
        del folds
        assert fold() is None
    finally:
        gc.enable()


def test_a_race_drops_hopeless_candidates_and_loses_little(fits):
    rows, found = Samples(*blobs(900, 150, 1.2)), {}
    for exhaustive in (True, False):
        fits.clear()
        search = Search(make("dec"), WIDE_GRID, "dec")
        value = tune(search, InnerFolds(rows), TuningSettings(exhaustive=exhaustive)).inner_value
        found[exhaustive] = value, len(fits)
    assert found[True][1] == 100 and found[False][1] < 40
    assert found[False][0] == pytest.approx(found[True][0], abs=0.01)


def test_a_pilot_rules_out_kernel_widths_and_runs_once(fits):
    folds, pilot = InnerFolds(Samples(*blobs(900, 150, 1.2))), Search(make("dec"), WIDE_GRID, "dec")
    tune(pilot, folds, SETTINGS)
    fits.clear()
    tune(Search(make("oversample"), WIDE_GRID, "other", pilot=pilot), folds, SETTINGS)
    assert {candidate["gamma"] for candidate in fits} <= {0.1, 1}


@pytest.mark.parametrize(
    ("name", "kind", "rows", "note"),
    [
        ("smote", "SMOTESVC", 800, "Fitted on a weighted sample of 800 of 3,000"),
        ("dec", "ApproximateSVC", 3000, "Approximated with ApproximateSVC"),
    ],
)
def test_large_data_is_sampled_or_approximated_and_says_so(name, kind, rows, note):
    found = tuned(name, [0.25, 1.0], folds=3, search_rows=400, exact_rows=800)
    assert (type(found.estimator).__name__, found.rows) == (kind, rows)
    assert found.notes[0].startswith("Tuned on a weighted sample of 400") and note in found.notes[1]
    scores = found.estimator.decision_function(NEW_X)
    assert confusion(NEW_Y, found.decision.flags(scores)).gmean > 0.82  # the best possible is 0.856
    assert found.decision.probabilities(scores).mean() == pytest.approx(NEW_Y.mean(), rel=0.25)


def test_a_limit_on_work_samples_noisy_rows_but_not_clean_ones():
    clean = Samples(*blobs(2900, 100, 5.0))
    sizes = [tuned("dec", [1.0], rows, search_rows=400, work=1e5).rows for rows in (ROWS, clean)]
    assert sizes[0] < 1000 and sizes[1] == 3000


@pytest.mark.parametrize("name", ["plain", "dec"])
def test_a_stand_in_has_the_same_costs(name):
    exact, stand_in = (tuned(name, [1.0], exact_rows=rows).estimator for rows in (3000, 800))
    assert type(stand_in).__name__ == "ApproximateSVC"
    np.testing.assert_allclose(*(m.decision_function(ROWS.X) for m in (stand_in, exact)), atol=0.02)


@pytest.mark.parametrize("times", [None, np.random.default_rng(0).permutation(3000)])
def test_a_threshold_carries_over_to_the_last_fit_at_small_c(times):
    rows = Samples(ROWS.X, ROWS.y, times=times)
    found = tuned("dec", [0.05], rows, settings=TuningSettings(goal="fpr<=0.1"))
    flagged = found.decision.flags(found.estimator.decision_function(NEW_X))
    assert confusion(NEW_Y, flagged).false_positive_rate == pytest.approx(0.09, abs=0.03)


def test_coarse_or_stretched_scores_gain_nothing_against_other_methods():
    y = np.arange(400) < 30
    scores = np.random.default_rng(0).normal(2 * y)
    fine, stretched, votes = (
        SETTINGS.objective.standing(OutOfFoldScores(y, shaped, shaped > 0))
        for shaped in (scores, np.exp(scores), 1.0 * (scores > 1))
    )
    assert stretched == pytest.approx(fine) and votes < fine


def test_attempts_grow_to_fill_the_time_and_no_further(monkeypatch):
    """On a clock that charges the square of the rows."""
    clock, sizes = [1e9], []

    def attempt(rows):
        clock[0] += 2 * (rows / 300) ** 2

    monkeypatch.setattr(growth, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    for seconds in (2, 50, 1000):
        end = clock[0] + seconds
        sizes.append(growth.grow(attempt, growth.timed(attempt, 300), 3000, end).rows)
        assert clock[0] <= end
    assert sizes[0] == 300 and 1000 < sizes[1] < sizes[2] == 3000
