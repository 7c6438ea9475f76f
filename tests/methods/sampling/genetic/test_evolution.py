import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skewsvm.methods.sampling.genetic.search import BitString, GeneticSearch, roulette, tournament

WIDTHS = np.array([0, 1, 16, 5, 0, 12, 1])
SETTINGS = {
    "max_generations": 50,
    "patience": 3,
    "n_elites": 1,
    "crossover_probability": 0.9,
    "mutation_probability": None,
}


def as_text(chromosome):
    words = zip(chromosome, WIDTHS, strict=True)
    return "".join(f"{word:0{width}b}" for word, width in words if width)


def random_population(size, seed=0):
    return np.random.default_rng(seed).integers(1 << WIDTHS, size=(size, 7)).astype(np.uint16)


def run(measure, **settings):
    rng = np.random.default_rng(0)
    search = GeneticSearch(**SETTINGS | settings)
    return search._evolve(random_population(20), WIDTHS, measure, rng)


def share_of_ones(population):
    return np.array([as_text(chromosome).count("1") / 35 for chromosome in population])


@given(st.integers(0, 34), st.integers(0, 34), st.integers(0, 99))
def test_crossover_swaps_the_bits_between_the_cuts(one, other, seed):
    pair = random_population(2, seed)
    (a, b), (low, high) = map(as_text, pair), sorted((one, other))
    BitString(WIDTHS).cross(pair[:1], pair[1:], np.array([[one, other]]))
    assert as_text(pair[0]) == a[:low] + b[low:high] + a[high:]
    assert as_text(pair[1]) == b[:low] + a[low:high] + b[high:]


def test_every_bit_flips_at_the_given_rate():
    population = np.zeros((4000, 7), np.uint16)
    BitString(WIDTHS).mutate(population, 0.25, np.random.default_rng(0))
    assert (population < 1 << WIDTHS).all()
    bits = np.array([list(as_text(chromosome)) for chromosome in population])
    assert_allclose((bits == "1").mean(axis=0), 0.25, atol=0.025)


@pytest.mark.parametrize(
    ("fitness", "shares"), [([0, 0.2, 0.6, 0], [0, 0.25, 0.75, 0]), ([0.0, 0.0], [0.5, 0.5])]
)
def test_roulette_draws_in_proportion(fitness, shares):
    drawn = roulette(np.array(fitness), 10_000, np.random.default_rng(0))
    assert_allclose(np.bincount(drawn, minlength=len(shares)) / 10_000, shares, atol=0.015)


def test_the_search_climbs_and_the_best_never_falls():
    best, history = run(share_of_ones, patience=50)
    assert (np.diff(history[:, 0]) >= 0).all()
    assert history[-1, 0] == share_of_ones([best])[0] > history[0, 0] + 0.1
    assert history[-1, 1] > history[0, 1] + 0.1


def test_without_an_elite_the_best_ever_seen_is_returned():
    best, history = run(share_of_ones, n_elites=0, mutation_probability=0.5)
    assert share_of_ones([best])[0] == history[:, 0].max() > history[-1, 0]


@pytest.mark.parametrize(
    ("levels", "settings", "populations"),
    [
        ([1.0], {}, 1),
        ([0.5, 0.6, 1.0], {}, 3),
        ([0.5], {}, 4),
        ([0.5, 0.5, 0.5, 0.6], {}, 7),
        ([0.5], {"patience": 5}, 6),
        ([0.1, 0.2, 0.3, 0.4], {"max_generations": 2}, 3),
        ([0.5], {"max_generations": 0}, 1),
    ],
)
def test_the_stop_rule(levels, settings, populations):
    coming = itertools.chain(levels, itertools.repeat(levels[-1]))
    history = run(lambda population: np.full(len(population), next(coming)), **settings)[1]
    assert len(history) == populations


def test_equal_chromosomes_are_measured_once():
    measured = []

    def measure(population):
        measured.append(population)
        return share_of_ones(population)

    run(measure, crossover_probability=0, mutation_probability=0)
    assert_array_equal(measured, [random_population(20)])


def test_a_tournament_goes_by_rank_however_close_the_values():
    drawn = tournament(np.array([0.801, 0.800, 0.802]), 27_000, np.random.default_rng(0))
    assert np.bincount(drawn) / 1000 == pytest.approx([7, 1, 19], abs=0.3)
