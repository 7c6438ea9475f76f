import numpy as np
import pytest
import scipy.sparse as sp
from imblearn.metrics import geometric_mean_score
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.svm import SVC as LibSVM

from skewsvm import GeneticSampler, GeneticSVC, InputError, SkewSVMWarning
from skewsvm.methods.sampling.genetic import fitness
from skewsvm.methods.sampling.genetic.fitness import Fitness, gmeans
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore:.*kept no artificial row")

EXACT = {"gamma": 0.5, "tol": 1e-9, "random_state": 0}
LITERAL = {"keep_bits": False, "fitness": "gmean", "final_fit": "equal"}


@pytest.fixture
def fitness_fits(monkeypatch):
    """Every fitness fit: its sketch, its artificial rows and their weights, and its scores."""
    fits, original = [], Fitness._sketch_scores

    def spy(self, position, added):
        scores = original(self, position, added)
        for i, own in enumerate(map(slice, added.starts[:-1], added.starts[1:])):
            fits.append((self._sketches[position], added.rows[own], added.weight[own], scores[i]))
        return scores

    monkeypatch.setattr(Fitness, "_sketch_scores", spy)
    return fits


def assert_fits_equal_libsvm(fits, X, y, atol=1e-4, rebalance=False, **settings):
    assert len(fits) >= 4
    for first, rows, weight, scores in fits:
        real = first.weight @ y[first.support]
        settings["class_weight"] = {1: real / (real + weight.sum()) if rebalance else 1.0}
        # LIBSVM keeps its kernel in float32, and at a finer tolerance can run for minutes.
        reference = LibSVM(gamma=0.5, degree=2, tol=1e-6, max_iter=10**6, **settings).fit(
            np.vstack([X[first.support], sp.csr_matrix(rows).toarray()]),
            np.r_[y[first.support], np.ones(len(weight))],
            sample_weight=np.r_[first.weight, weight],
        )
        assert_allclose(scores, reference.decision_function(X[first.judges]), atol=atol)


@pytest.mark.parametrize(
    ("kernel", "tol", "atol"),
    [("rbf", 1e-9, 1e-4), ("rbf", 1e-4, 1e-2), ("linear", 1e-9, 1e-4), ("poly", 1e-9, 1e-4)],
)
def test_every_fitness_svm_equals_libsvm(kernel, tol, atol, fitness_fits):
    X, y = blobs(120, 30, columns=3)
    weight = np.random.default_rng(0).uniform(0.5, 2, 150)
    model = GeneticSVC(kernel=kernel, population_size=5, max_generations=2, **EXACT | {"tol": tol})
    model.set_params(degree=2).fit(X, y, sample_weight=weight)
    assert_fits_equal_libsvm(fitness_fits, X, y, atol, kernel=kernel)


@pytest.mark.parametrize("limit", ["_MAX_STEPS", "_MAX_WORK"])
def test_hard_and_large_problems_go_to_the_ordinary_solver(limit, monkeypatch, fitness_fits):
    monkeypatch.setattr(fitness, limit, 3)
    X, y = blobs(120, 30)
    GeneticSVC(population_size=4, max_generations=0, **EXACT).fit(X, y)
    assert_fits_equal_libsvm(fitness_fits, X, y)


def test_both_solvers_place_the_bias_alike_when_every_row_is_at_a_bound(monkeypatch):
    X, y = blobs(200, 40)
    model = GeneticSVC(C=0.003, max_generations=1, **EXACT)
    together = model.fit(X, y, sample_weight=np.full(240, 0.7)).fitness_history_
    monkeypatch.setattr(fitness, "_MAX_WORK", 0)
    assert_allclose(model.fit(X, y, sample_weight=np.full(240, 0.7)).fitness_history_, together)


def test_wide_sparse_fitness_svms_equal_libsvm(fitness_fits):
    X, y = blobs(80, 20)
    X = sp.hstack([X, sp.random(100, 200, 0.01, random_state=0)], format="csr")
    GeneticSVC(population_size=4, max_generations=0, **EXACT).fit(X, y)
    assert_fits_equal_libsvm(fitness_fits, X.toarray(), y)


@pytest.mark.parametrize("validation", [0.3, 3])
def test_no_fitness_row_group_or_descendant_is_in_a_fitness_fit(validation, fitness_fits):
    X, y = blobs(120, 40, columns=3)
    groups = np.arange(160) // 4
    model = GeneticSVC(validation=validation, max_generations=0, **EXACT).fit(X, y, groups=groups)
    for first, rows, _, _ in fitness_fits:
        assert not set(groups[first.support]) & set(groups[first.judges])
        assert not np.isin(rows[:, :2], X[first.judges]).any()
    judged = np.unique(np.concatenate([first.judges for first, *_ in fitness_fits]))
    assert_array_equal(model.fitness_indices_, judged)
    assert len(judged) == (160 if validation == 3 else 48)


def test_fitness_rows_are_the_latest():
    X, y = blobs(120, 40)
    times = np.random.default_rng(0).permutation(160)
    late = GeneticSVC(max_generations=0, **EXACT).fit(X, y, times=times).fitness_indices_
    assert times[late].min() > np.delete(times, late).max()


def test_with_nothing_kept_the_fitness_svm_is_the_undersampled_one(monkeypatch, fitness_fits):
    drawn, original = [], fitness.undersample

    def spy(task, rng):
        cost = original(task, rng)
        drawn.extend(task.sample_indices[cost > 0])
        return cost

    monkeypatch.setattr(fitness, "undersample", spy)
    X, y = blobs(120, 30)
    GeneticSVC(**EXACT).fit(X, y)
    first, rows, _, scores = fitness_fits[0]
    reference = LibSVM(gamma=0.5, tol=1e-9).fit(X[drawn], y[drawn])
    assert len(rows) == 0
    assert_array_equal(first.support, np.sort(np.array(drawn)[reference.support_]))
    assert_allclose(scores, reference.decision_function(X[first.judges]), atol=1e-4)


@pytest.mark.parametrize(("direction", "sign"), [("towards", 1), ("away", -1)])
def test_rows_move_in_line_with_the_nearest_majority_support_vectors(direction, sign, fitness_fits):
    X, y = blobs(120, 30, columns=3)
    GeneticSVC(direction=direction, n_bits=16, max_generations=0, **LITERAL, **EXACT).fit(X, y)
    first, rows, _, _ = fitness_fits[0]
    positives, negatives = (X[first.support[y[first.support] == k]] for k in (1, 0))
    parents = positives.repeat(2, axis=0)
    neighbours = negatives[cdist(positives, negatives).argsort(axis=1)[:, :2].ravel()]
    shares = sign * ((rows - parents) / (neighbours - parents)).sum(axis=1)
    assert 0 <= shares.min() < 0.03 < 0.07 < shares.max() < 0.11


def test_the_best_fitness_is_the_gmean_of_the_support_model():
    X, y = blobs(300, 60)
    model = GeneticSVC(fitness="gmean", final_fit="support", **EXACT).fit(X, y)
    judges = model.fitness_indices_
    found = geometric_mean_score(y[judges], model.predict(X[judges]))
    assert model.best_fitness_ == model.fitness_history_[-1, 0] == pytest.approx(found)
    assert (model.fitness_history_[:, 1] <= model.fitness_history_[:, 0] + 1e-12).all()


@pytest.mark.parametrize(("final_fit", "majority_cost"), [("balanced", 0.25), ("equal", 1.0)])
def test_the_best_individual_joins_all_rows(final_fit, majority_cost, equals_libsvm):
    X, y = blobs(120, 30)
    model = GeneticSVC(keep_bits=False, final_fit=final_fit, **EXACT).fit(X, y)
    X, y = np.vstack([X, model.synthetic_rows_]), np.r_[y, np.ones(len(model.synthetic_rows_))]
    assert len(y) > 160
    equals_libsvm(model, X, y, np.where(y == 1, 1.0, majority_cost))


def test_smoothing_rewards_a_near_miss_and_ignores_scale():
    y, weight = np.array([1.0, 1, -1, -1]), np.array([1.0, 3, 1, 1])
    scores = np.array([[-0.1, 1, -1, -1.2], [-0.9, 1, -1, -1.2], [-1, 10, -10, -12]])
    assert_allclose(gmeans(scores, y, weight, smooth=False), np.sqrt(0.75))
    near, far, scaled = gmeans(scores, y, weight, smooth=True)
    assert near == scaled > far


@pytest.mark.parametrize("keep_bits", [True, False])
def test_flags_alone_leave_only_the_keep_bits_to_evolve(keep_bits):
    X, y = blobs(120, 30, columns=4, shift=1.5)
    X = 1.0 * (X > 0.7)
    model = GeneticSVC(keep_bits=keep_bits, random_state=0).fit(X, y)
    assert set(map(tuple, model.synthetic_rows_)) <= set(map(tuple, X[120:]))
    assert (len(model.fitness_history_) > 1) == keep_bits


@pytest.mark.parametrize(
    "settings",
    [{"n_elites": 20}, {"min_step": 0.5}, {"validation": 1}, {"validation": 2.5}, {"n_bits": 17}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        GeneticSVC(**settings).fit(*blobs())


@pytest.mark.parametrize(("fill", "size"), [(True, 120), (True, 35), (False, 120)])
def test_the_sampler_appends_the_evolved_rows_then_copies(fill, size):
    X, y = blobs(120, 30)
    sampler = GeneticSampler(
        keep_bits=False, fill=fill, sampling_strategy={1: size}, random_state=0
    )
    rows, labels = sampler.fit_resample(X, y)
    evolved = sampler.synthetic_rows_
    assert_array_equal(rows[:150], X)
    assert labels.sum() == (size if fill else 30 + len(evolved))
    assert (cdist(rows[150:][: len(evolved)], evolved).min(axis=1) == 0).all()
    assert np.isin(rows[150 + len(evolved) :], X[120:]).all()
    assert sampler.fitness_history_.shape[1] == 2


@pytest.mark.parametrize("most_work", [0, 5e8])
def test_rebalanced_rows_add_nothing_to_the_minoritys_cost(
    most_work, monkeypatch, fitness_fits, equals_libsvm
):
    monkeypatch.setattr(fitness, "_MAX_WORK", most_work)
    X, y = blobs(120, 30)
    far = {"n_moves": None, "max_step": 0.5, "selection": "tournament", "keep_bits": False}
    model = GeneticSVC(rebalance=True, population_size=4, **far, **EXACT).fit(X, y)
    assert_fits_equal_libsvm(fitness_fits, X, y, rebalance=True)
    X, y = np.vstack([X, model.synthetic_rows_]), np.r_[y, np.ones(len(model.synthetic_rows_))]
    equals_libsvm(model, X, y, np.where(y == 1, 30 / y.sum(), 0.25))


def test_a_fit_that_keeps_nothing_says_so(equals_libsvm):
    X, y = blobs(120, 30, shift=8.0)
    with pytest.warns(SkewSVMWarning, match="kept no artificial row of class 1"):
        model = GeneticSVC(**EXACT).fit(X, y)
    assert len(model.synthetic_rows_) == 0
    equals_libsvm(model, X, y, np.where(y == 1, 1.0, 0.25))
