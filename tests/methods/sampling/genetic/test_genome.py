import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from skewsvm.methods.sampling.genetic.genome import Genome, from_gray, to_gray
from skewsvm.methods.sampling.genetic.search import BitString
from tests.data import blobs

X = blobs(30, 10, columns=4)[0] * [1, 10, 100, 0.01]
PARENTS, NEIGHBOURS = X[30:], X[:10]


def test_gray_codes_round_trip_and_neighbours_differ_by_one_bit():
    levels = np.arange(2**16, dtype=np.uint16)
    codes = to_gray(levels)
    assert codes[:8].tolist() == [0, 1, 3, 2, 6, 7, 5, 4]
    assert_array_equal(from_gray(codes), levels)
    assert set(codes[1:] ^ codes[:-1]) == {1 << bit for bit in range(16)}


@pytest.mark.parametrize("n_bits", [8, 16])
@pytest.mark.parametrize("sign", [-1.0, 1.0])
def test_a_first_instance_moves_a_little_in_one_coordinate(n_bits, sign):
    genome = Genome(PARENTS, NEIGHBOURS, X, n_bits, keep_bits=False)
    population = genome.first_population(20, (0.001, 0.1), sign, np.random.default_rng(0))
    moves = genome.decode(population)[0].reshape(20, 10, 4) - PARENTS
    gaps, step = PARENTS - NEIGHBOURS, np.ptp(X, axis=0) / (2**n_bits - 1)
    assert genome.widths.sum() == 10 * 4 * n_bits
    assert (moves != 0).sum(axis=2).max() == 1
    assert (moves != 0).sum(axis=(0, 1)).min() > 20
    assert (np.abs(moves) <= 0.1 * np.abs(gaps) + step).all()
    assert (sign * moves * gaps >= 0).all()


def test_the_first_population_ranges_from_none_kept_to_all():
    genome = Genome(PARENTS, NEIGHBOURS, X, 8, keep_bits=True)
    rows, kept = genome.decode(genome.first_population(9, (0, 0), 1, np.random.default_rng(0)))
    assert genome.widths.sum() == 10 * (4 * 8 + 1)
    assert not kept[0].any()
    assert kept[-1].all()
    assert_array_equal(rows, PARENTS[np.nonzero(kept)[1]])


def test_any_chromosome_decodes_within_the_range_alike_dense_and_sparse():
    decoded = []
    for container in (np.asarray, sp.csr_matrix):
        rng = np.random.default_rng(0)
        genome = Genome(*map(container, (PARENTS, NEIGHBOURS, X)), 6, keep_bits=True)
        population = genome.first_population(30, (0.001, 0.1), 1, rng)
        BitString(genome.widths).mutate(population, 0.5, rng)
        decoded.append(genome.decode(population)[0])
    assert (decoded[0] >= X.min(axis=0)).all()
    assert (decoded[0] <= X.max(axis=0)).all()
    assert (np.ptp(decoded[0], axis=0) > 0.9 * np.ptp(X, axis=0)).all()
    assert_allclose(decoded[1].toarray(), decoded[0])


@pytest.mark.parametrize(("n_moves", "moved"), [(2, 2), (3, 3), (9, 4), (None, 4)])
def test_several_entries_move_by_one_share_of_the_way(n_moves, moved):
    genome = Genome(PARENTS, NEIGHBOURS, X, 16, keep_bits=False)
    population = genome.first_population(20, (0.3, 0.6), -1.0, np.random.default_rng(0), n_moves)
    shares = (genome.decode(population)[0].reshape(20, 10, 4) - PARENTS) / (NEIGHBOURS - PARENTS)
    assert ((shares != 0).sum(axis=2) == moved).all()
    assert (shares != 0).mean(axis=(0, 1)) == pytest.approx(moved / 4, abs=0.1)
    assert_allclose(shares.sum(axis=2) / moved, shares.max(axis=2), atol=0.01)
