"""The estimator contract, for every method in the registry."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import skewsvm
from skewsvm.errors import InputError, TooFewRows
from skewsvm.model_selection.folds import InnerFolds
from skewsvm.model_selection.out_of_fold import out_of_fold
from skewsvm.model_selection.samples import Samples
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::skewsvm.SkewSVMWarning")

# Fewer rounds and members keep scikit-learn's many small fits quick.
SMALL = {
    "n_estimators": 3,
    "max_rounds": 3,
    "population_size": 6,
    "max_generations": 3,
    "n_folds": 2,
}
SAME_AS_SKLEARN_SVC = "A weight equals copies only to the solver's tolerance; see the test below."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": SAME_AS_SKLEARN_SVC,
    "check_sample_weight_equivalence_on_sparse_data": SAME_AS_SKLEARN_SVC,
}
# Checks that a method's definition rules out: method name -> {check name: reason}.
RULED_OUT = {
    "auto": {
        "check_classifiers_train": "It flags at the goal's threshold, not at probability 0.5.",
    },
}
# Methods that make or measure rows in input space, and so refuse a precomputed kernel.
NEED_VECTORS = {
    "boosted-rvm",
    "genetic",
    "rwo",
    "sdc",
    "smote",
    "smote-ensemble",
    "smoteboost",
}
# Methods whose default settings draw nothing at random although they take a seed.
SEEDED_BUT_DETERMINISTIC = {
    "plain",
    "z",
}


@pytest.fixture(params=list(skewsvm.METHODS))
def name(request):
    return request.param


def build(name, **wanted):
    """The method with those of the wanted settings that it has."""
    known = skewsvm.make(name).get_params()
    if name == "z":  # it has no folds by default, and they would make it random
        del known["n_folds"]
    settings = {"random_state": 0, **wanted}
    return skewsvm.make(name, **{key: value for key, value in settings.items() if key in known})


def three_classes():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [12, 80, 30])
    return rng.standard_normal((len(y), 2)) + 4 * np.array([[0, 0], [1, 0], [0, 1]])[y], y


def test_scikit_learn_checks(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = EXPECTED_FAILURES | RULED_OUT.get(name, {})
        check_estimator(build(name, **SMALL), expected_failed_checks=expected)


def test_defaults_find_the_minority(name):
    model = build(name).fit(*blobs(300, 30, shift=2.0))
    X, y = blobs(500, 500, shift=2.0, seed=1)
    assert roc_auc_score(y, model.decision_function(X)) > 0.8
    assert balanced_accuracy_score(y, model.predict(X)) > 0.75


@pytest.mark.parametrize("labels", [("ok", "fraud"), (2, 1), (False, True)])
@pytest.mark.parametrize("majority", [80, 15])
def test_label_spelling_changes_nothing(name, labels, majority):
    X, y = blobs(majority, 15)
    reference = build(name, **SMALL).fit(X, y)
    model = build(name, **SMALL).fit(X, np.array(labels)[y])
    sign = 1 if labels[1] > labels[0] else -1
    assert model.pos_label_ == labels[1]
    assert_array_equal(sign * model.decision_function(X), reference.decision_function(X))
    assert_array_equal(model.predict(X), np.array(labels)[reference.predict(X)])
    assert_array_equal(model.predict(X), model.classes_[1 * (model.decision_function(X) > 0)])


def test_pos_label_may_name_the_commoner_class(name):
    X, y = blobs(60, 20, shift=3.0)
    model = build(name, pos_label=0, **SMALL).fit(X, y)
    assert model.pos_label_ == 0
    assert roc_auc_score(y, model.decision_function(X)) > 0.8


def test_multiclass_in_any_label_order(name):
    X, y = three_classes()
    labels = np.array(["b", "c", "a"])
    reference, model = build(name, **SMALL).fit(X, y), build(name, **SMALL).fit(X, labels[y])
    assert balanced_accuracy_score(y, reference.predict(X)) > 0.8
    assert_allclose(model.decision_function(X)[:, [1, 2, 0]], reference.decision_function(X))


def test_zero_weight_drops_the_row(name):
    X, y = blobs(90, 20)
    weight = 1.0 * (np.arange(len(y)) % 4 > 0)
    weighted = build(name, **SMALL).fit(X, y, sample_weight=weight)
    dropped = build(name, **SMALL).fit(X[weight > 0], y[weight > 0])
    assert_array_equal(weighted.decision_function(X), dropped.decision_function(X))


def test_weights_are_copies_or_at_least_work(name):
    X, y = blobs(70, 14, shift=1.5)
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    model = build(name, tol=1e-9, **SMALL)
    scores = clone(model).fit(X, y, sample_weight=weight).decision_function(X)
    assert roc_auc_score(y, scores) > 0.75
    if "random_state" not in model.get_params() or name in SEEDED_BUT_DETERMINISTIC:
        model.fit(X.repeat(weight, axis=0), y.repeat(weight))
        assert_allclose(scores, model.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_very_few_positives(name, count):
    X, y = blobs(60, count, shift=3.0)
    try:
        model = build(name, **SMALL).fit(X, np.array(["ok", "rare"])[y])
    except TooFewRows as error:
        assert count < 5
        assert all(part in str(error) for part in ("'rare'", str(count), "at least"))
    else:
        assert np.isfinite(model.decision_function(X)).all()


def test_repeated_rows_and_a_constant_column(name):
    X, y = blobs(20, 4, shift=2.0)
    X, y = np.column_stack([X, np.ones(len(y))]).repeat(3, axis=0), y.repeat(3)
    assert roc_auc_score(y, build(name, **SMALL).fit(X, y).decision_function(X)) > 0.75


def test_same_model_at_any_thread_count(name):
    X, y = blobs(250, 30, columns=5)
    one, two = (build(name, n_jobs=n, **SMALL).fit(X, y).decision_function(X) for n in (1, 2))
    assert_array_equal(one, two)


def test_frames_give_the_same_model(name):
    X, y = blobs(60, 12)
    expected = build(name, **SMALL).fit(X, y).decision_function(X)
    for frame in (pd.DataFrame(X, columns=["u", "v"]), pl.DataFrame(X, schema=["u", "v"])):
        model = build(name, **SMALL).fit(frame, pl.Series(y))
        assert list(model.feature_names_in_) == ["u", "v"]
        assert_array_equal(model.decision_function(frame), expected)


def test_wide_sparse_input(name):
    X, y = blobs(60, 15, shift=3.0)
    X = sp.hstack([sp.csr_matrix(X), sp.random(len(y), 200, 0.005, random_state=0)], format="csr")
    model = build(name, gamma=0.5, **SMALL).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > 0.8
    assert_allclose(model.decision_function(X.toarray()), model.decision_function(X), atol=1e-3)


def test_repeated_sparse_entries_add_up_and_are_left_alone(name):
    X, y = blobs(40, 10, shift=2.0)
    X = sp.hstack([sp.csr_matrix(X), sp.random(50, 200, 0.01, random_state=0)], format="csr")
    halves = sp.csr_matrix((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    expected = build(name, **SMALL).fit(X, y).decision_function(X)
    assert_array_equal(build(name, **SMALL).fit(halves, y).decision_function(halves), expected)
    assert halves.nnz == 2 * X.nnz


def test_a_refit_forgets_and_a_pickle_remembers(name):
    X, y = blobs(40, 10)
    other, labels = three_classes()
    fresh = build(name, **SMALL).fit(X, y)
    reused = build(name, **SMALL).fit(pd.DataFrame(other, columns=["u", "v"]), labels).fit(X, y)
    restored = pickle.loads(pickle.dumps(reused))
    assert vars(restored).keys() == vars(fresh).keys()
    assert_array_equal(restored.decision_function(X), fresh.decision_function(X))


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize("columns", [2, 20])
def test_a_wild_value_gets_a_score_and_spoils_no_other(name, columns):
    X, y = blobs(40, 10, columns=columns)
    model = build(name, **SMALL).fit(X, y)
    expected = model.decision_function(X)
    X[0, 0] = 1e300
    scores = model.decision_function(X)
    assert np.isfinite(scores[0])
    assert_allclose(scores[1:], expected[1:], atol=1e-3)


def test_a_badly_scaled_column_ends(name):
    X, y = blobs(57, 3)
    X[:, 0] *= 1e5
    model = build(name, kernel="linear", **SMALL).fit(X, y)
    assert model.converged_
    assert np.isfinite(model.decision_function(X)).all()


def test_precomputed_and_callable_kernels(name):
    if "kernel" not in skewsvm.make(name).get_params():
        pytest.skip("the method has no kernel to choose")
    X, y = blobs(70, 14, shift=1.5)
    new, weight = blobs(20, 20, seed=1)[0], 1.0 * (np.arange(len(y)) >= 10)
    gram = build(name, kernel="precomputed", tol=1e-9, **SMALL)
    if name in NEED_VECTORS:
        with pytest.raises(InputError, match="precomputed"):
            gram.fit(rbf_kernel(X, gamma=0.5), y)
        return
    gram.fit(rbf_kernel(X, gamma=0.5), y, sample_weight=weight)
    scores = gram.decision_function(rbf_kernel(new, X, gamma=0.5))
    for kernel in ("rbf", lambda a, b: rbf_kernel(a, b, gamma=0.5)):
        model = build(name, kernel=kernel, gamma=0.5, tol=1e-9, **SMALL)
        model.fit(X, y, sample_weight=weight)
        assert_allclose(model.decision_function(new), scores, atol=1e-4)


def test_a_gap_is_reported_by_column(name):
    if build(name).__sklearn_tags__().input_tags.allow_nan:
        pytest.skip("the method encodes gaps itself")
    X, y = blobs(40, 10)
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN.*'income'"):
        build(name).fit(pd.DataFrame(X, columns=["age", "income"]), y)


def test_shared_fits_equal_separate_fits(name):
    model = build(name, tol=1e-9, **SMALL)
    if "C" not in model.get_params():
        pytest.skip("the method has no C to walk")
    X, y = blobs(80, 20, shift=1.5)
    train, test = np.flatnonzero(np.arange(100) % 4), np.arange(0, 100, 4)
    folds = InnerFolds(Samples(X, y), cv=[(train, test)])
    (large,), (small,) = out_of_fold(model, [{"C": 4.0}, {"C": 1.0}], folds)
    assert (large.error, small.error) == (None, None)
    alone = model.set_params(C=4.0).fit(X[train], y[train])
    assert_allclose(large.scores, alone.decision_function(X[test]), atol=1e-4)


def test_search_space_is_valid(name):
    model, space = skewsvm.make(name), skewsvm.METHODS[name].space(4)
    for grid in space if isinstance(space, list) else [space]:
        assert set(grid) <= set(model.get_params())


def test_every_parameter_is_documented(name):
    model = skewsvm.make(name)
    assert [key for key in model.get_params(deep=False) if key not in model.__doc__] == []


@pytest.mark.parametrize("data", [blobs(60, 12), three_classes()], ids=["binary", "multiclass"])
def test_save_and_load(name, data, tmp_path):
    X, y = data
    model = build(name, **SMALL).fit(X, np.array(["u", "v", "w"])[y])
    skewsvm.save(model, tmp_path / "model.skew")
    loaded = skewsvm.load(tmp_path / "model.skew")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert_array_equal(loaded.predict(X), model.predict(X))
