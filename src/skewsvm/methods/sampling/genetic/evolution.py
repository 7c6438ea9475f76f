"""The genetic algorithm. It knows chromosomes as bit strings, and nothing of what they mean."""

from collections.abc import Callable

import numpy as np

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.threads import check_stop


class BitString:
    """Operators on chromosomes that are stored as words of `widths` bits, highest bit first."""

    def __init__(self, widths: Indices) -> None:
        self._ends = np.cumsum(widths)
        self.length = int(widths.sum())

    def _locate(self, positions: Indices) -> tuple[Indices, Indices]:
        """The word that holds each bit, and the bit's value in that word."""
        words = np.searchsorted(self._ends, positions, side="right")
        return words, (1 << (self._ends[words] - 1 - positions)).astype(np.uint16)

    def cross(self, first: Indices, second: Indices, cuts: Indices) -> None:
        """Two-point crossover in place: pair i swaps its bits from `cuts[i, 0]` to `cuts[i, 1]`."""
        words, bits = self._locate(cuts)
        positions, pairs = np.arange(first.shape[1]), np.arange(len(first))
        between = (positions > words[:, :1]) ^ (positions > words[:, 1:])
        mask = between * np.uint16(0xFFFF)
        for side in (0, 1):
            mask[pairs, words[:, side]] ^= bits[:, side] | (bits[:, side] - 1)
        difference = (first ^ second) & mask
        first ^= difference
        second ^= difference

    def mutate(self, population: Indices, probability: float, rng: np.random.Generator) -> None:
        """Flip each bit with this probability, in place."""
        total = len(population) * self.length
        flips = rng.choice(total, rng.binomial(total, probability), replace=False, shuffle=False)
        owners, positions = np.divmod(flips, self.length)
        words, bits = self._locate(positions)
        np.bitwise_xor.at(population, (owners, words), bits)


def roulette(fitness: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Draw individuals in proportion to their fitness; evenly if all have none."""
    wheel = np.cumsum(fitness if fitness.any() else np.ones(len(fitness)))
    return np.searchsorted(wheel, rng.random(count) * wheel[-1], side="right")


def tournament(fitness: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Draw the fittest of three, which tells close values apart where a roulette does not."""
    entrants = rng.integers(len(fitness), size=(count, 3))
    return entrants[np.arange(count), fitness[entrants].argmax(axis=1)]


def evolve(
    population: Indices,
    widths: Indices,
    measure: Callable[[Indices], Floats],
    rng: np.random.Generator,
    *,
    max_generations: int,
    patience: int,
    n_elites: int,
    crossover_probability: float,
    mutation_probability: float | None,
    select: Callable[[Floats, int, np.random.Generator], Indices] = roulette,
) -> tuple[Indices, Floats]:
    """Return the best chromosome seen, and each generation's best and mean fitness.

    The search ends at fitness 1, or after `patience` generations without a better best.
    """
    string, known = BitString(widths), _Known(measure)
    count = len(population) - n_elites
    fitness = known.fitness(population)
    best, record, stalled = population[fitness.argmax()], fitness.max(), 0
    history = [(record, fitness.mean())]
    while string.length and record < 1 and stalled < patience and len(history) <= max_generations:
        check_stop()
        first, second = population[select(fitness, count + count % 2, rng).reshape(2, -1)]
        crossing = rng.random((len(first), 1)) < crossover_probability
        string.cross(first, second, rng.integers(string.length, size=(len(first), 2)) * crossing)
        children = np.concatenate([first, second])[:count]
        rate = 1 / string.length if mutation_probability is None else mutation_probability
        string.mutate(children, rate, rng)
        elites = np.argsort(-fitness, kind="stable")[:n_elites]
        population = np.concatenate([population[elites], children])
        fitness = known.fitness(population)
        history.append((fitness.max(), fitness.mean()))
        stalled += 1
        if fitness.max() > record:
            best, record, stalled = population[fitness.argmax()], fitness.max(), 0
    return best, np.array(history)


class _Known:
    """Measures equal chromosomes once, within a generation and from one to the next."""

    def __init__(self, measure: Callable[[Indices], Floats]) -> None:
        self._measure = measure
        self._values: dict[bytes, float] = {}

    def fitness(self, population: Indices) -> Floats:
        keys = [chromosome.tobytes() for chromosome in population]
        new = {key: position for position, key in enumerate(keys) if key not in self._values}
        if new:
            self._values.update(
                zip(new, self._measure(population[list(new.values())]), strict=True)
            )
        self._values = {key: self._values[key] for key in keys}
        return np.array([self._values[key] for key in keys])
