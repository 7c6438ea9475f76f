"""A path of C, walked as a search walks it, against fits from scratch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skewsvm import SMOTESVC, SVC, ZSVC, OversampledSVC
from skewsvm.core.kernels import Kernel
from skewsvm.methods import fit_state
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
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
        OversampledSVC(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_path_scores_as_fits_from_scratch(model, columns):
    X, y = blobs(300, 40, shift=1.5 / columns**0.5, columns=columns)
    train, test = np.arange(0, 340, 2), np.arange(1, 340, 2)
    candidates = [{"C": C, "gamma": 0.5 / columns, "tol": 1e-4} for C in (0.3, 1.0, 3.0, 30.0)]
    table = out_of_fold(model, candidates, InnerFolds(Samples(X, y), None, [(train, test)]))
    for candidate, (fit,) in zip(candidates, table, strict=True):
        alone = type(model)(**model.get_params() | candidate).fit(X[train], y[train])
        assert_allclose(fit.scores, alone.decision_function(X[test]), atol=5e-3)


def test_coefficients_that_grow_with_c_need_no_kernel_values(monkeypatch):
    rng, kernel, asked = np.random.default_rng(0), Kernel("rbf", 0.2), []
    centres, X, coef = rng.random((50, 3)), rng.random((9, 3)), rng.standard_normal(50)
    compute = fit_state.tiled_sums
    monkeypatch.setattr(
        fit_state, "tiled_sums", lambda *given: asked.append(len(given[1])) or compute(*given)
    )
    sums = fit_state.PathSums(kernel.points(centres), np.arange(50))
    grown = coef * 0.7 / 0.1
    grown[:5] = 0.0
    for C, values, rows in ((0.1, coef, X), (0.7, grown, X), (0.7, grown, X + 1)):
        assert_allclose(sums(C, values, rows), kernel.matrix(rows, centres) @ values, atol=1e-12)
    assert asked == [50, 5, 45]
