"""CBA and KBA against their definitions, written out with whole matrices and LIBSVM."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.svm import SVC

import skewsvm
from skewsvm import ClassBoundarySVC, KernelBoundarySVC, SkewSVMWarning
from skewsvm.errors import InputError
from tests.data import blobs

X, y = blobs(70, 14, shift=1.5)
NEW = blobs(15, 15, shift=1.5, seed=1)[0]
ALL, N = np.vstack([X, NEW]), len(y)
EXACT = {"gamma": 0.5, "tol": 1e-9, "validation_fraction": None}
both = pytest.mark.parametrize("method", [ClassBoundarySVC, KernelBoundarySVC])


def libsvm(K, ratio=14 / 70):
    return SVC(kernel="precomputed", tol=1e-9, class_weight={0: ratio}).fit(K[:N, :N], y)


def by_definition(K, bumps, rounds):
    """Scores of NEW; K covers the training rows and then the new ones."""
    for _ in range(rounds):
        support = libsvm(K).support_
        d2 = np.maximum(K.diagonal()[:, None] + K.diagonal() - 2 * K, 0)
        D = sum(bumps(d2, support[y[support] == 1], support[y[support] == 0]))
        D /= np.sqrt(np.mean(D[:N] ** 2))
        K = K * np.outer(D, D)
    return libsvm(K).decision_function(K[N:, :N])


def lower_mean(values):
    return values[values <= (values.min() + values.max()) / 2].mean()


@pytest.mark.parametrize(
    ("eta", "distance", "rounds"),
    [("cba", "feature", 1), ("cba", "feature", 2), ("act", "feature", 1), ((3, 0.5), "l1", 2)],
)
def test_cba_follows_its_definition(eta, distance, rounds):
    def bumps(d2, plus, minus):
        named = {"cba": (len(minus) / len(plus), len(plus) / len(minus)), "act": (1, 1)}
        far = cdist(ALL, ALL, "cityblock") if distance == "l1" else d2
        for own, other, factor in zip(
            (plus, minus), (minus, plus), named.get(eta, eta), strict=True
        ):
            for k in own:
                yield np.exp(-far[k] / (factor * lower_mean(d2[k, other])))

    model = ClassBoundarySVC(
        kernel="laplacian", eta=eta, distance=distance, max_rounds=rounds, **EXACT
    )
    expected = by_definition(laplacian_kernel(ALL, gamma=0.5), bumps, rounds)
    assert_allclose(model.fit(X, y).decision_function(NEW), expected, atol=1e-4)


@pytest.mark.parametrize(("beta", "rounds"), [(0.5, 1), (0.75, 2), (1.0, 1)])
def test_kba_follows_its_definition(beta, rounds):
    def bumps(d2, plus, minus):
        pairs = {(p, minus[d2[p, minus].argmin()]) for p in plus}
        for p, q in pairs | {(plus[d2[q, plus].argmin()], q) for q in minus}:
            e = np.maximum((1 - beta) * d2[p] + beta * d2[q] - beta * (1 - beta) * d2[p, q], 0)
            yield np.exp(-e / lower_mean(e[np.r_[plus, minus]]))

    model = KernelBoundarySVC(beta=beta, max_rounds=rounds, **EXACT).fit(X, y)
    expected = by_definition(rbf_kernel(ALL, gamma=0.5), bumps, rounds)
    assert_allclose(model.decision_function(NEW), expected, atol=1e-4)


def test_with_a_linear_kernel_the_virtual_point_lies_between_the_rows():
    rows = np.array([[0.0, 0.0], [4.0, 0.0]])
    model = KernelBoundarySVC(kernel="linear", beta=0.75, tol=1e-9, pos_label=1).fit(rows, [1, 0])
    (stretch,) = model._machines[0].form.stretches
    factor = stretch.in_feature_space(rows @ NEW.T, (NEW**2).sum(axis=1), np.ones(len(NEW)))
    # The point is (3, 0); the support vectors are 9 and 1 away, so its width is 1.
    assert_allclose(factor / stretch.heights, np.exp(-((NEW - [3, 0]) ** 2).sum(axis=1)))


def test_one_support_vector_a_class_gives_both_their_distance_as_width():
    model = ClassBoundarySVC(kernel="linear").fit([[1.0], [4.0]], [0, 1])
    assert_allclose(model._machines[0].form.stretches[0].widths, [9, 9])


@pytest.mark.parametrize(
    "model",
    [
        ClassBoundarySVC(max_rounds=0),
        KernelBoundarySVC(max_rounds=0),
        ClassBoundarySVC(eta=(1e12, 1e12)),
    ],
)
def test_no_rounds_or_flat_bumps_give_the_plain_svm(model):
    model.set_params(cost_ratio=1, **EXACT).fit(X, y)
    expected = SVC(gamma=0.5, tol=1e-9).fit(X, y).decision_function(NEW)
    assert_allclose(model.decision_function(NEW), expected, atol=1e-5)


@both
def test_weights_are_copies(method):
    weight = np.random.default_rng(0).integers(1, 4, N)
    weighted = method(max_rounds=2, **EXACT).fit(X, y, sample_weight=weight)
    copied = method(max_rounds=2, **EXACT).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(weighted.decision_function(NEW), copied.decision_function(NEW), atol=1e-5)


@both
def test_the_refit_in_float32_subsets_is_libsvm_on_the_reshaped_matrix(method):
    rows, labels = blobs(800, 80)
    model = method(gamma=0.5).fit(rows, labels)
    (stretch,) = model._machines[0].form.stretches
    similarity = rbf_kernel(stretch.centres.vectors, rows, gamma=0.5)
    D = stretch.in_feature_space(similarity, np.ones(880), np.ones(880))
    K = rbf_kernel(rows, gamma=0.5) * np.outer(D, D)
    svm = SVC(kernel="precomputed", class_weight={0: 0.1}, tol=1e-5).fit(K, labels)
    assert np.mean(D**2) == pytest.approx(1)
    assert_allclose(model.decision_function(rows), svm.decision_function(K), atol=0.01)


def test_l1_distance_on_sparse_rows():
    wide = sp.hstack([sp.csr_matrix(ALL), sp.csr_matrix((len(ALL), 100))], format="csr")
    dense, sparse = (
        ClassBoundarySVC(distance="l1", **EXACT).fit(rows[:N], y).decision_function(rows[N:])
        for rows in (ALL, wide)
    )
    assert_allclose(sparse, dense, atol=1e-6)


def test_held_out_rows_pick_the_rounds_and_all_rows_are_refitted():
    counts = set()
    for seed in range(8):
        model = KernelBoundarySVC(max_rounds=3, gamma=0.5, tol=1e-9, random_state=seed).fit(X, y)
        fixed = KernelBoundarySVC(max_rounds=model.n_rounds_, **EXACT).fit(X, y)
        assert_allclose(model.decision_function(NEW), fixed.decision_function(NEW), atol=1e-6)
        assert model.set_params(min_gain=1).fit(X, y).n_rounds_ == 0
        counts.add(fixed.n_rounds_)
    assert 0 in counts
    assert len(counts) > 1


def test_too_few_rows_to_set_aside_means_one_round():
    with pytest.warns(SkewSVMWarning, match="one round"):
        model = ClassBoundarySVC(max_rounds=3).fit(*blobs(20, 1, shift=4.0))
    assert model.n_rounds_ == 1


def test_what_a_kernel_matrix_cannot_give_is_refused():
    with pytest.raises(InputError, match="constant diagonal"):
        KernelBoundarySVC(kernel="precomputed").fit(X @ X.T, y)
    with pytest.raises(InputError, match="precomputed"):
        ClassBoundarySVC(kernel="precomputed", distance="l1").fit(rbf_kernel(X), y)


def test_an_indefinite_kernel_gives_finite_scores():
    model = KernelBoundarySVC(kernel="sigmoid", gamma=2.0, coef0=-1.0).fit(X, y)
    assert np.isfinite(model.decision_function(NEW)).all()


def sequences(count, seed):
    """Random DNA of uneven length; every fifth sequence holds a motif."""
    rng = np.random.default_rng(seed)
    labels = 1 * (np.arange(count) % 5 == 0)
    halves = [
        ["".join(rng.choice(list("ACGT"), rng.integers(5, 12))) for _ in "ab"] for _ in labels
    ]
    return [("GATTACAG" * k).join(parts) for k, parts in zip(labels, halves, strict=True)], labels


def shared_words(these, those):
    """The cosine between the sets of four-letter words of two sequences."""
    rows, columns = ([{s[i : i + 4] for i in range(len(s) - 3)} for s in x] for x in (these, those))
    return np.array([[len(a & b) / (len(a) * len(b)) ** 0.5 for b in columns] for a in rows])


def test_kba_on_sequences_from_a_string_kernel_or_its_matrix(tmp_path):
    (train, labels), (test, truth) = sequences(100, 0), sequences(60, 1)
    model = KernelBoundarySVC(kernel=shared_words, tol=1e-9).fit(train, labels)
    scores = model.decision_function(test)
    assert roc_auc_score(truth, scores) > 0.95
    assert (model.predict(test) == truth).mean() > 0.9

    given = KernelBoundarySVC(kernel="precomputed", tol=1e-9).fit(
        shared_words(train, train), labels
    )
    assert_allclose(given.decision_function(shared_words(test, train)), scores, atol=1e-6)
    skewsvm.save(model, tmp_path / "model.skew")
    loaded = skewsvm.load(tmp_path / "model.skew", kernel=shared_words)
    assert_array_equal(loaded.decision_function(test), scores)


@both
def test_a_heap_of_equal_rows_on_the_margin_does_not_swamp_the_other_bumps(method):
    svm = libsvm(rbf_kernel(X, gamma=0.5))
    alpha = -svm.dual_coef_[0]
    on_margin = svm.support_[(alpha > 0) & (alpha < 0.99 * 14 / 70)][0]
    copies = np.where(np.arange(N) == on_margin, 300, 1)
    model = method(cost_ratio=14 / 70, **EXACT)
    expected = model.fit(X, y)._machines[0].form.stretches[0]
    heaped = model.fit(X.repeat(copies, axis=0), y.repeat(copies))._machines[0].form.stretches[0]
    assert_allclose(heaped.widths, expected.widths)
    assert_allclose(heaped.heights / heaped.heights[0], expected.heights / expected.heights[0])
