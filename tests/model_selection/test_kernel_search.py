from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from imblearn.metrics import geometric_mean_score
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skewsvm import SVC, KernelSearchCV
from tests.data import blobs

X, y = blobs(120, 30, shift=1.2, columns=3)
GRID = {"C": [10.0, 0.3, 3.0], "gamma": [0.1, "scale"]}
SEARCHES = (KernelSearchCV, GridSearchCV)


def assert_same_search(grid, X, y, *, wrap=lambda model: model, svc=None, fit=None, **options):
    settings = {"tol": 1e-6, **(svc or {})}
    ours = KernelSearchCV(wrap(SVC(**settings)), grid, **options).fit(X, y, **(fit or {}))
    theirs = GridSearchCV(wrap(svm.SVC(**settings)), grid, **options).fit(X, y, **(fit or {}))
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("split", "mean_t", "std_t")):
            assert_allclose(ours.cv_results_[key], expected, atol=1e-9, err_msg=key)
        elif key.startswith("param"):
            assert list(ours.cv_results_[key]) == list(expected)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    weights = {key: value for key, value in (fit or {}).items() if key == "sample_weight"}
    theirs.best_estimator_.set_params(**ours.best_params_).fit(X, y, **weights)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("scoring", [None, "f1_macro", make_scorer(geometric_mean_score)])
def test_results_equal_grid_search_on_libsvm(scoring):
    assert_same_search(GRID, X, y, scoring=scoring, cv=3, return_train_score=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("weight", [None, np.arange(150) % 3 + 1.0])
def test_quick_scorers_equal_scikit_learns(weight):
    names = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "f1", "recall", "precision"]
    scoring = [*names, "roc_auc", "average_precision", "f1_macro"]
    fit = {} if weight is None else {"sample_weight": weight}
    grid = {"C": [1.0, 10.0], "gamma": [0.2]}
    assert_same_search(grid, X, y, scoring=scoring, refit="roc_auc", cv=3, fit=fit)


def test_text_labels_frames_and_groups():
    frame, labels = pd.DataFrame(X, columns=list("abc")), np.array(["ok", "fraud"])[y]
    fit = {"groups": np.arange(150) % 10}
    assert_same_search(GRID, frame, labels, scoring="roc_auc", cv=GroupKFold(3), fit=fit)


def test_multiclass_sparse_and_several_grids():
    grid = [{"kernel": ["linear"], "C": [0.1, 1.0]}, {"kernel": ["poly"], "degree": [2]}]
    assert_same_search(grid, sp.csr_matrix(X), y + (np.arange(150) < 40) * 2, cv=3)


def test_precomputed_kernel():
    assert_same_search({"C": [1.0, 10.0]}, rbf_kernel(X), y, svc={"kernel": "precomputed"}, cv=3)


def test_wide_rows_share_a_cached_kernel():
    assert_same_search({"C": [1.0, 10.0]}, *blobs(80, 30, 0.3, 70), scoring="roc_auc", cv=3)


@pytest.mark.parametrize("extra", [{}, {"standardscaler__with_std": [True, False]}])
def test_a_pipeline_is_scaled_inside_each_fold(extra):
    grid = {"svc__C": [1.0, 10.0], "svc__gamma": [0.3], **extra}
    wrap = lambda model: make_pipeline(StandardScaler(), model)  # noqa: E731
    assert_same_search(grid, X * [1, 10, 3], y, wrap=wrap, scoring="roc_auc", cv=3)


def test_a_foreign_estimator_works():
    assert KernelSearchCV(LogisticRegression(), {"C": [1e-6, 1]}).fit(X, y).best_params_ == {"C": 1}


def test_a_failed_candidate_ranks_last():
    with pytest.warns(FitFailedWarning, match="'C' parameter"):
        search = KernelSearchCV(SVC(), {"C": [-1.0, 1.0]}).fit(X, y)
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    with pytest.raises(ValueError, match="'C' parameter"):
        KernelSearchCV(SVC(), {"C": [-1.0, 1.0]}, error_score="raise").fit(X, y)


class Spy(SVC):
    """Keeps what reaches `fit`."""

    seen: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None, groups=None, times=None):
        self.seen.append((X, sample_weight, groups, times))
        return super().fit(X, y, sample_weight, groups, times)


@pytest.mark.parametrize("extra", [{}, {"standardscaler__with_std": [False]}])
def test_groups_times_and_weights_pass_through_a_pipeline(extra):
    rows = np.arange(150)
    pipeline, Spy.seen = make_pipeline(StandardScaler(), Spy()), []
    search = KernelSearchCV(pipeline, {"spy__C": [1.0], **extra}, cv=GroupKFold(3))
    search.fit(X, y, groups=rows % 6, times=rows, sample_weight=1.0 + rows % 2)
    assert sorted(len(seen[0]) for seen in Spy.seen) == [100, 100, 100, 150]
    for _, weight, groups, times in Spy.seen:
        assert (groups == times % 6).all() and (weight == 1 + times % 2).all()


def test_groups_reach_a_methods_own_splits_on_the_fast_path(monkeypatch):
    seen, fit_binary = [], SVC._fit_binary
    monkeypatch.setattr(SVC, "_fit_binary", lambda s, t: seen.append(t.groups) or fit_binary(s, t))
    search = KernelSearchCV(
        make_pipeline(StandardScaler(), SVC()), {"svc__C": [1]}, cv=GroupKFold(3)
    )
    search.fit(X, y, groups=np.arange(150) % 6)
    assert sorted(len(set(groups)) for groups in seen) == [4, 4, 4, 6]


class Contrary(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


class Modest(SVC):
    def score(self, X, y):
        return -self.C


@pytest.mark.parametrize("kind", [Contrary, Modest])
def test_a_subclass_is_judged_by_its_own_methods(kind):
    ours, theirs = (search(kind(), GRID, cv=3).fit(X, y) for search in SEARCHES)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_a_metric_named_score_does_not_displace_the_one_to_refit_by():
    scoring = {"score": "accuracy", "area": "roc_auc"}
    assert_same_search(GRID, X, y, scoring=scoring, refit="area", cv=3)


def test_splits_may_be_masks():
    even = np.arange(150) % 2 == 0
    assert_same_search(GRID, X, y, cv=[(even, ~even), (~even, even)])


def test_a_scorer_gets_the_labels_as_they_were_given():
    labels = pd.Series(y, index=np.arange(150) * 2)
    assert_same_search(GRID, X, labels, scoring=lambda m, X, y: y.index[-1] + m.score(X, y), cv=3)


def test_a_metric_without_weights_is_warned_of():
    scoring, weight = make_scorer(lambda a, b: np.mean(a == b)), np.arange(150) % 3 + 1.0
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        assert_same_search({"gamma": [0.2]}, X, y, scoring=scoring, fit={"sample_weight": weight})


def test_refit_must_name_a_candidate():
    with pytest.raises(IndexError, match="out of range"):
        KernelSearchCV(SVC(), GRID, refit=lambda results: -1).fit(X, y)
