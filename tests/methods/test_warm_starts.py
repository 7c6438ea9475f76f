"""A path of C, walked as a search walks it, against fits from scratch."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skewsvm import SMOTESVC, SVC, ZSVC, UndersampledSVC
from skewsvm.core.kernels import Kernel
from skewsvm.methods.base.warm_starts import PathSums
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.protocol import class_scores
from skewsvm.model_selection.samples import Samples
from tests.data import blobs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("columns", [8, 130])
@pytest.mark.parametrize(
    "model",
    [
        SVC(class_weight="balanced"),
        ZSVC(z=1.5),
        SMOTESVC(random_state=0),
        UndersampledSVC(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_path_scores_as_fits_from_scratch(model, columns):
    X, y = blobs(300, 40, shift=1.5 / columns**0.5, columns=columns)
    assert_path_as_from_scratch(model, X, y, (0.3, 1.0, 3.0, 30.0))


@pytest.mark.filterwarnings("ignore")
def test_a_path_of_three_classes_to_a_hard_margin():
    X, y = blobs(90, 30, shift=4.0, columns=8)
    y[:30], X[:30, 0] = 2, X[:30, 0] - 6
    model = SVC(decision_function_shape="ovo")
    assert_path_as_from_scratch(model, X, y, (0.1, 0.1, 2.0, np.inf))


class Shifted(SVC):
    def _fit_binary(self, task):
        form = super()._fit_binary(task)
        return replace(form, bias=form.bias + task.C)


class Squared(SVC):
    def _fit_binary(self, task):
        return super()._fit_binary(replace(task, C=task.C**2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("heir", [Shifted, Squared])
def test_an_heir_that_makes_more_of_c_is_run_each_time(heir):
    assert_path_as_from_scratch(heir(), *blobs(100, 30), (0.5, 2.0))


def assert_path_as_from_scratch(model, X, y, costs):
    train, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    candidates = [{"C": C, "gamma": 0.5 / X.shape[1], "tol": 1e-4} for C in costs]
    table = out_of_fold(model, candidates, InnerFolds(Samples(X, y), None, [(train, test)]))
    for candidate, (fit,) in zip(candidates, table, strict=True):
        alone = type(model)(**model.get_params() | candidate).fit(X[train], y[train])
        assert_allclose(fit.scores, class_scores(alone, X[test]), atol=5e-3)


def test_coefficients_that_grow_with_c_need_no_kernel_values(monkeypatch):
    rng, kernel, asked = np.random.default_rng(0), Kernel("rbf", 0.2), []
    centres, X, coef = rng.random((50, 3)), rng.random((9, 3)), rng.standard_normal(50)
    points = kernel.points(centres)
    compute, sums = points.sums, PathSums(points, np.arange(50))
    monkeypatch.setattr(
        points, "sums", lambda *given: asked.append(len(given[0])) or compute(*given)
    )
    grown = coef * 0.7 / 0.1
    grown[:5] = 0.0
    for C, values, rows in ((0.1, coef, X), (0.7, grown, X), (0.7, grown, X + 1)):
        assert_allclose(sums(C, values, rows), kernel.matrix(rows, centres) @ values, atol=1e-12)
    assert asked == [50, 5, 45]
    sums(0.7, grown, X)
    X[:, 0] = X[::-1, 0].copy()
    assert_allclose(sums(0.7, grown, X), kernel.matrix(X, centres) @ grown, atol=1e-12)
