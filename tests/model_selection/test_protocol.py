"""What the tuner and an estimator tell each other."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from skewsvm import AutoSVC
from skewsvm.decision.rule import Decision
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.protocol import CalibratedFit, SelfTuning, Tunable
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.settings import TuningSettings
from skewsvm.model_selection.tuner import Search, tune
from tests.data import blobs


def folds():
    return InnerFolds(Samples(*blobs(90, 30, shift=1.5)), cv=3)


def test_any_estimator_can_tune_itself():
    decision = Decision("f1", threshold=0.5)

    class Oracle(SelfTuning):
        def _fit_folds(self, candidate, folds, settings, seconds):
            y = folds.samples.y
            held, notes = OutOfFoldScores(y, 1.0 * y, y), (f"{candidate} in {seconds} s",)
            return CalibratedFit(self, decision, held, np.arange(len(y)), len(y), notes)

    tuned = tune(Search(Oracle(), [{"a": 1}], "oracle"), folds(), TuningSettings(), 2)
    assert tuned.decision is decision
    assert tuned.notes == ("{'a': 1} in 2 s",)
    assert tuned.inner_confusion == [[90, 0], [0, 30]]


def test_auto_is_calibrated_once_and_its_inner_figure_is_plain(monkeypatch):
    calls, fit = [], Decision.fit
    monkeypatch.setattr(Decision, "fit", lambda *a, **k: calls.append(1) or fit(*a, **k))
    given, settings = AutoSVC(random_state=0), TuningSettings()
    tuned = tune(Search(given, [{}], "auto"), folds(), settings)
    assert len(calls) == 1
    assert tuned.decision.log_odds is tuned.estimator.decision_.log_odds
    assert tuned.inner_value == settings.objective.standing(tuned.held)
    assert vars(given) == vars(AutoSVC(random_state=0))


def test_a_capability_counts_only_if_it_is_declared():
    shortages = []

    class Undeclared(LogisticRegression):
        def _stand_in_for(self, shortage):
            shortages.append(shortage)

    class Declared(Undeclared, Tunable):
        pass

    tune(Search(Undeclared(), [{}], "undeclared"), folds(), TuningSettings())
    assert shortages == []
    tune(Search(Declared(), [{}], "declared"), folds(), TuningSettings())
    assert shortages == [1.5] * 3
