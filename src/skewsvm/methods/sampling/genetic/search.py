"""The genetic algorithm and its settings, which the classifier and the sampler share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.core.kernels import dense_if_cheap
from skewsvm.core.threads import check_stop
from skewsvm.errors import InputError
from skewsvm.methods.base.method import Seeded
from skewsvm.methods.base.settings import (
    FLAG,
    NONE,
    Rule,
    estimator,
    integer,
    number,
    one_of,
    setting,
)
from skewsvm.methods.base.task import Task
from skewsvm.methods.sampling.genetic.fitness import Fitness, draw_sketch, opposing_pairs
from skewsvm.methods.sampling.genetic.genome import MAX_BITS, Genome

#: Gives the fitness of each individual of a population.
Measure = Callable[[Indices], Floats]

_SHARE = Rule(
    lambda value: number(0, 1, above=True).allows(value) and value < 1, "a share between 0 and 1"
)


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


class _Known:
    """Measures equal chromosomes once, within a generation and from one to the next."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._values: dict[bytes, float] = {}

    def fitness(self, population: Indices) -> Floats:
        keys = [chromosome.tobytes() for chromosome in population]
        new = {key: position for position, key in enumerate(keys) if key not in self._values}
        if new:
            measured = self._measure(population[list(new.values())])
            self._values.update(zip(new, measured, strict=True))
        self._values = {key: self._values[key] for key in keys}
        return np.array([self._values[key] for key in keys])


@dataclass
class Evolved:
    """What a search found: the best individual and its rows."""

    chromosome: Indices
    rows: Rows
    weight: Floats
    fitness: Fitness


@estimator
class GeneticSearch(Seeded):
    """The settings of the search, and the search."""

    population_size: int = setting(20, integer(2), "int\nIndividuals in each generation.")
    max_generations: int = setting(
        30, integer(0), "int\nThe most generations after the first population."
    )
    patience: int = setting(
        3, integer(1), "int\nStop after this many generations without a better best."
    )
    n_elites: int = setting(
        1, integer(0), "int\nThe best individuals, which pass to the next generation unchanged."
    )
    selection: str = setting(
        "roulette",
        one_of("roulette", "tournament"),
        "{'roulette', 'tournament'}\nHow parents are drawn: in proportion to fitness, as in the "
        "paper, or as the fittest of three.",
    )
    crossover_probability: float = setting(
        0.9, number(0, 1), "float\nThe chance that two parents swap the bits between two cuts."
    )
    mutation_probability: float | None = setting(
        None, NONE | number(0, 1), "float or None\nThe chance of each bit flip. None is 1 / length."
    )
    k_neighbors: int = setting(
        2,
        integer(1),
        "int\nArtificial rows for each minority support vector: one for each of its nearest "
        "majority support vectors.",
    )
    n_moves: int | None = setting(
        1,
        NONE | integer(1),
        "int or None\nThe entries of an artificial row that are moved at first; None moves all. "
        "The paper allows one or more, and uses one.",
    )
    min_step: float = setting(
        0.001, number(0, 1), "float\nThe least share of the way to the neighbour that a row moves."
    )
    max_step: float = setting(0.1, number(0, 1), "float\nThe largest such share.")
    direction: str = setting(
        "towards",
        one_of("towards", "away"),
        "{'towards', 'away'}\nWhere a row moves in relation to its majority neighbour. The paper's "
        "text says towards and its equation 6 says away.",
    )
    n_bits: int = setting(
        12, integer(1, MAX_BITS), "int\nBits for each coordinate, over the column's training range."
    )
    keep_bits: bool = setting(
        True,
        FLAG,
        "bool\nGive each artificial row a bit that can switch it off. The paper has none.",
    )
    rebalance: bool = setting(
        False,
        FLAG,
        "bool\nLower the minority's costs so that the artificial rows add nothing to their total. "
        "The rows then shape the boundary without shifting it. The paper does not.",
    )
    fitness: str = setting(
        "smoothed",
        one_of("smoothed", "gmean"),
        "{'smoothed', 'gmean'}\nThe paper's fitness is the G-mean. 'smoothed' blurs the scores "
        "first, since a handful of minority rows give it only a few values.",
    )
    validation: float | int = setting(
        15 / 85,
        _SHARE | integer(2),
        "float or int\nThe share of the rows set aside to measure fitness, or a number of folds, "
        "so that every row measures it once. The paper's 70:15 is 15 / 85.",
    )

    _fitness_type: ClassVar[type[Fitness]] = Fitness

    def _search(self, task: Task) -> Evolved:
        self._check_together()
        X = dense_if_cheap(task.X)
        task.require(minority=2, majority=2)
        if self.validation < 1:
            splits = [task.holdout(self.validation)]
        else:
            splits = task.folds(int(self.validation))
        sketches = [draw_sketch(task, train, judges) for train, judges in splits]
        parents, neighbours = pairs = opposing_pairs(task, X, sketches, self.k_neighbors)
        training = X[np.unique(np.concatenate([train for train, _ in splits]))]
        genome = Genome(X[parents], X[neighbours], training, self.n_bits, bool(self.keep_bits))
        smooth, rebalance = self.fitness == "smoothed", bool(self.rebalance)
        fitness = self._fitness_type(task, X, sketches, pairs, genome, smooth, rebalance)
        steps, sign = (self.min_step, self.max_step), 1.0 if self.direction == "away" else -1.0
        first = genome.first_population(self.population_size, steps, sign, task.rng, self.n_moves)
        best, history = self._evolve(first, genome.widths, fitness, task.rng)
        rows, kept = genome.decode(best[None])
        if not kept.any():
            task.note(
                f"{task.method} kept no artificial row of class {task.labels[0]!r}: none raised "
                "the G-mean on the rows set aside. The result rests on the real rows alone."
            )
        task.report(
            synthetic_rows_=rows,
            fitness_history_=history,
            best_fitness_=float(history[:, 0].max()),
            fitness_indices_=np.sort(task.sample_indices[fitness.judges]),
        )
        return Evolved(best, rows, fitness.weight[kept[0]], fitness)

    def _evolve(
        self, population: Indices, widths: Indices, measure: Measure, rng: np.random.Generator
    ) -> tuple[Indices, Floats]:
        """Return the best chromosome seen, and each generation's best and mean fitness.

        The search ends at fitness 1, or after `patience` generations without a better best.
        """
        string, known = BitString(widths), _Known(measure)
        select = roulette if self.selection == "roulette" else tournament
        count = len(population) - self.n_elites
        fitness = known.fitness(population)
        best, record, stalled = population[fitness.argmax()], fitness.max(), 0
        history = [(record, fitness.mean())]
        for _ in range(self.max_generations):
            if not string.length or record >= 1 or stalled >= self.patience:
                break
            check_stop()
            first, second = population[select(fitness, count + count % 2, rng).reshape(2, -1)]
            crossing = rng.random((len(first), 1)) < self.crossover_probability
            cuts = rng.integers(string.length, size=(len(first), 2))
            string.cross(first, second, cuts * crossing)
            children = np.concatenate([first, second])[:count]
            rate = self.mutation_probability
            string.mutate(children, 1 / string.length if rate is None else rate, rng)
            elites = np.argsort(-fitness, kind="stable")[: self.n_elites]
            population = np.concatenate([population[elites], children])
            fitness = known.fitness(population)
            history.append((fitness.max(), fitness.mean()))
            stalled += 1
            if fitness.max() > record:
                best, record, stalled = population[fitness.argmax()], fitness.max(), 0
        return best, np.array(history)

    def _check_together(self) -> None:
        if self.n_elites >= self.population_size:
            raise InputError(
                f"n_elites must be below population_size, or no child is ever born; "
                f"got {self.n_elites} and {self.population_size}."
            )
        if self.min_step > self.max_step:
            raise InputError(
                f"min_step must be at most max_step; got {self.min_step} and {self.max_step}."
            )
