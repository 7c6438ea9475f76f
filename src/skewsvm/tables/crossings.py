"""Finding columns that matter together, from what a model of their separate effects gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit

from skewsvm.tables.effects import Outcome, level_effects
from skewsvm.tables.factors import Factor
from skewsvm.tables.parsed import renumber

_MOST_FACTORS = 24
_MOST_CROSSINGS = 6
_MOST_TRIALS = 10
_MOST_CELLS = 50_000
_DEEPEST = 4
_SHORTLIST = 8
_SWEEPS = 2
_EVIDENCE = 3.5  # standard errors, for one of hundreds of candidates
_LEAST_GAIN = 3.0  # in log-likelihood, on rows that the effects were not fitted on
_LEAST_SHARE = 0.001  # of the loss that is left


@dataclass(frozen=True, eq=False)
class Cells:
    """The training rows, split by one factor or by the crossing of two such splits.

    `keys` has each cell's key, as `Crossing` stores it, and `halves` its code in either parent.
    """

    factors: tuple[Factor, ...]
    codes: np.ndarray
    keys: np.ndarray
    parents: tuple["Cells", ...] = ()
    halves: tuple[np.ndarray, ...] = ()

    @property
    def size(self) -> int:
        return len(self.keys)


def single(factor: Factor, codes: np.ndarray) -> Cells:
    return Cells((factor,), codes, np.arange(factor.size))


def cross(first: Cells, second: Cells) -> Cells:
    """`second` is of one factor. Only the cells that hold rows are kept."""
    used, codes = renumber(first.codes * second.size + second.codes, first.size * second.size)
    halves = np.divmod(used, second.size)
    keys = first.keys[halves[0]] * second.size + halves[1]
    return Cells(first.factors + second.factors, codes, keys, (first, second), halves)


def cell_effects(cells: Cells, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """What the cells add to their parents' effects, and the sum of both, as `level_effects`."""
    pairs = zip(cells.parents, cells.halves, strict=True)
    expected = sum((cell_effects(parent, outcome)[1][:, half] for parent, half in pairs), 0.0)
    added = level_effects(cells.codes, cells.size, outcome, expected)
    return added, added + expected


class _Residuals:
    """A logistic model's errors on the training rows, as effects are added to it."""

    def __init__(self, outcome: Outcome, log_odds: np.ndarray) -> None:
        self.outcome, self.log_odds = outcome, log_odds
        self.add(0.0)

    def add(self, change: np.ndarray | float) -> None:
        self.log_odds = self.log_odds + change
        rates = expit(self.log_odds)
        self.errors = self.outcome.weighted(self.outcome.hits - rates)
        self.information = self.outcome.weighted(rates * (1 - rates))
        self._own = self.errors @ self.errors, self.information @ self.information

    def loss(self, change: np.ndarray | float = 0.0) -> float:
        margins = (self.log_odds + change) * (1 - 2 * self.outcome.hits)
        return float(self.outcome.weighted(np.log1p(np.exp(margins.clip(max=50)))).sum())

    def promise(self, codes: np.ndarray) -> float:
        """The log-likelihood that an effect for each code should gain, or 0 if it may be noise."""
        errors, information = np.bincount(codes, self.errors), np.bincount(codes, self.information)
        products = errors @ errors - self._own[0]
        pairs = information @ information - self._own[1]
        if pairs < 1e-6 or products < _EVIDENCE * np.sqrt(2 * pairs):
            return 0.0
        signal = information * (products / pairs)
        return float(np.sum(signal**2 / (1 + signal))) / 2

    def step(self, cells: Cells, effects: np.ndarray) -> np.ndarray:
        """Move the cells' effects by a Newton step, under a standard normal prior."""
        errors = np.bincount(cells.codes, self.errors, cells.size)
        information = np.bincount(cells.codes, self.information, cells.size)
        change = ((errors - effects) / (information + 1)).clip(-1.5, 1.5)
        self.add(change[cells.codes])
        return effects + change


def find_crossings(singles: Sequence[Cells], outcome: Outcome) -> list[Cells]:
    """Greedily, the crossings that improve on the columns' separate effects.

    A crossing that is found may be crossed again.
    """
    model = _Residuals(outcome, np.full(len(outcome.hits), outcome.base[-1]))
    if len(singles) > _MOST_FACTORS:
        singles = sorted(singles, key=lambda cells: -model.promise(cells.codes))[:_MOST_FACTORS]
    _fit_separately(model, singles)
    candidates = list(combinations(singles, 2))
    found: list[Cells] = []
    for _ in range(_MOST_TRIALS):
        candidates = _shortlist(model, candidates)
        if not candidates or len(found) == _MOST_CROSSINGS:
            break
        cells = cross(*candidates.pop(0))
        if cells.size <= _MOST_CELLS and _try(model, cells):
            found.append(cells)
            if len(cells.factors) < _DEEPEST:
                candidates += [(cells, s) for s in singles if s.factors[0] not in cells.factors]
    return found


def _fit_separately(model: _Residuals, singles: Sequence[Cells]) -> None:
    effects = [np.zeros(cells.size) for cells in singles]
    for _ in range(_SWEEPS):
        effects = [model.step(*pair) for pair in zip(singles, effects, strict=True)]


def _shortlist(
    model: _Residuals, candidates: list[tuple[Cells, Cells]]
) -> list[tuple[Cells, Cells]]:
    most = 2 * len(model.errors)
    promises = np.array(
        [
            model.promise(a.codes * b.size + b.codes) if a.size * b.size <= most else 0.0
            for a, b in candidates
        ]
    )
    best = np.argsort(-promises, kind="stable")[:_SHORTLIST]
    return [candidates[position] for position in best if promises[position] > _LEAST_GAIN]


def _try(model: _Residuals, cells: Cells) -> bool:
    """Add the crossing to the model if its cross-fitted effects lower the loss."""
    own = cell_effects(cells, model.outcome)[0][model.outcome.cross_fit.folds, cells.codes]
    change = own * np.clip(own @ model.errors / (own**2 @ model.information + 1e-12), 0, 1.5)
    before = model.loss()
    if before - model.loss(change) < max(_LEAST_GAIN, _LEAST_SHARE * before):
        return False
    model.add(change)
    return True
