import numpy as np
import pytest
import scipy.sparse as sp
from imblearn import FunctionSampler
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import ClusterCentroids, NearMiss, RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import skewsvm
from skewsvm import InputError, ResampledSVC, RWOSampler
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.samples import Samples
from tests.data import blobs
from tests.methods.test_contract import EXPECTED_FAILURES

EXACT = {"gamma": 0.5, "tol": 1e-9}
SAMPLERS = [
    ADASYN(random_state=0),
    ClusterCentroids(random_state=0),
    NearMiss(),
    RandomOverSampler(random_state=0),
    RandomOverSampler(shrinkage=1.0, random_state=0),
    RWOSampler(random_state=0),
    SMOTEENN(random_state=0),
    make_pipeline(SMOTE(sampling_strategy=0.5, random_state=0), RandomUnderSampler(random_state=0)),
]


@pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def test_it_is_the_svm_on_the_samplers_output(sampler, equals_libsvm):
    X, y = blobs(100, 20)
    X, y = np.vstack([X, X[::10]]), np.r_[y, y[::10]]
    model = ResampledSVC(sampler=sampler, **EXACT).fit(X, y)
    equals_libsvm(model, *clone(sampler).fit_resample(X, y))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    check_estimator(ResampledSVC(), expected_failed_checks=EXPECTED_FAILURES)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_a_synthetic_row_takes_the_nearest_real_rows_weight(container, equals_libsvm):
    X, y = blobs(100, 20)
    weight = np.random.default_rng(0).uniform(0.5, 3, 120)
    model = ResampledSVC(sampler=SMOTE(), random_state=0, **EXACT)
    rows = model.fit(container(X), y, sample_weight=weight).synthetic_rows_
    nearest = 100 + np.linalg.norm(rows[:, None] - X[100:], axis=2).argmin(axis=1)
    weight = np.r_[weight, weight[nearest]]
    equals_libsvm(model, np.vstack([X, rows]), np.r_[y, np.ones(80)], weight)


def test_a_strategy_names_the_users_labels_and_the_seed_reaches_the_sampler():
    X, y = blobs(100, 20)
    sampler = SMOTE(sampling_strategy={"fraud": 50})
    model = ResampledSVC(sampler=sampler, random_state=3)
    first, second = (clone(model).fit(X, np.array(["ok", "fraud"])[y]) for _ in range(2))
    assert len(first.synthetic_rows_) == 30
    assert_array_equal(first.synthetic_rows_, second.synthetic_rows_)
    model.fit(X, np.array(["ok", "fraud"])[y])
    assert (sampler.random_state, sampler.sampling_strategy) == (None, {"fraud": 50})


def test_a_search_tunes_the_sampler_too():
    X, y = blobs(100, 20)
    train, test = np.arange(0, 120, 2), np.arange(1, 120, 2)
    model = ResampledSVC(sampler=SMOTE(), random_state=0, **EXACT)
    grid = [{"C": C, "sampler__k_neighbors": k} for k in (1, 4) for C in (1.0, 4.0)]
    table = out_of_fold(model, grid, InnerFolds(Samples(X, y), cv=[(train, test)]))
    for candidate, (fit,) in zip(grid, table, strict=True):
        alone = clone(model).set_params(**candidate).fit(X[train], y[train])
        assert_allclose(fit.scores, alone.decision_function(X[test]), atol=1e-5)


@pytest.mark.parametrize("sampler", [SMOTE(), RWOSampler()], ids=["theirs", "ours"])
def test_save_and_load(sampler, tmp_path):
    X, y = blobs(100, 20)
    model = ResampledSVC(sampler=sampler).fit(X, y)
    skewsvm.save(model, tmp_path / "model.skew")
    loaded = skewsvm.load(tmp_path / "model.skew")
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))


def test_refusals():
    X, y = blobs(100, 20)
    with pytest.raises(InputError, match="fit_resample"):
        ResampledSVC(sampler=SMOTE).fit(X, y)
    with pytest.raises(InputError, match="precomputed"):
        ResampledSVC(kernel="precomputed").fit(X @ X.T, y)
    with pytest.raises(InputError, match="left no row of class 1"):
        ResampledSVC(sampler=FunctionSampler(func=lambda X, y: (X[:50], y[:50]))).fit(X, y)
