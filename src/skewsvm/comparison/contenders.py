"""The methods in a comparison, each with the space that is searched for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from skewsvm import registry
from skewsvm.comparison.forest import ReferenceForest
from skewsvm.comparison.settings import Grid, Settings
from skewsvm.errors import InputError, TooLarge

AUTO, FOREST = "auto", "balanced-forest"
REFERENCES = ("plain", "dec", FOREST)
_SET_BY_FLAGS = {"pos_label": "--positive", "goal": "--goal", "time_budget": "--time-budget"}

#: In a comparison, no exact fit is given more rows than this.
EXACT_ROWS = 20_000


@dataclass(frozen=True)
class Contender:
    """``grid`` replaces the method's own space; ``fixed`` parameters are set and not searched."""

    name: str
    grid: Grid | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    exact_rows: float = EXACT_ROWS

    @property
    def family(self) -> str:
        return "Not an SVM" if self.name == FOREST else registry.find(self.name).family

    @property
    def is_reference(self) -> bool:
        return self.name in REFERENCES

    @property
    def can_win(self) -> bool:
        return self.name != FOREST

    @property
    def effort(self) -> float:
        """Its share of a time budget, against other methods'. ``auto`` is several searches."""
        return 3.0 if self.name == AUTO else 1.0

    def check_size(self, rows: int) -> None:
        limit = None if self.name == FOREST else registry.find(self.name).max_rows
        if limit is not None and min(rows, self.exact_rows) > limit:
            raise TooLarge(
                f"{self.name} needs the whole kernel matrix, so it takes at most {limit:,} rows; "
                f"the data has {rows:,}."
            )

    def estimator(self, seed: int, n_classes: int, **params: Any) -> Any:
        """Unfitted, for labels that are class positions."""
        model = ReferenceForest() if self.name == FOREST else registry.make(self.name, **self.fixed)
        context = {"random_state": seed, "pos_label": 1 if n_classes == 2 else None}
        known = model.get_params(deep=False).keys() - self.fixed.keys()
        return model.set_params(**{**{k: v for k, v in context.items() if k in known}, **params})

    def candidates(self, n_columns: int) -> list[dict[str, Any]]:
        grid: Any = self.grid
        if grid is None:
            grid = {} if self.name in (AUTO, FOREST) else registry.find(self.name).space(n_columns)
        idle = {*self.fixed, *(["gamma"] if self.fixed.get("kernel") == "linear" else [])}
        parts = [grid] if isinstance(grid, Mapping) else grid
        return list(ParameterGrid([{k: p[k] for k in p if k not in idle} for p in parts]))

    def check(self) -> None:
        """Refuse parameters that the method lacks, before any work."""
        for name, flag in _SET_BY_FLAGS.items():
            if name in self.fixed:
                raise InputError(f"Give {name} with {flag}, not as a parameter.")
        model = self.estimator(0, 2)
        if self.grid is None:
            return
        try:
            candidates = self.candidates(1)
            for candidate in candidates:
                model.set_params(**candidate)
        except (TypeError, ValueError) as error:
            raise InputError(f"The search space of {self.name} cannot be used: {error}") from None
        if not candidates or (self.name == AUTO and len(candidates) > 1):
            needed = "exactly" if self.name == AUTO else "at least"
            raise InputError(f"The search space of {self.name} must hold {needed} one candidate.")


def line_up(settings: Settings) -> dict[str, Contender]:
    """The methods to run, simplest first."""
    asked = registry.DEFAULT_METHODS if settings.methods is None else settings.methods
    parts = asked.split(",") if isinstance(asked, str) else asked
    names = {str(part).strip().lower() for part in parts} - {""}
    if not names:
        raise InputError("No method was named; give names with commas between, or 'all'.")
    if "all" in names:
        names = (names - {"all"}) | set(registry.METHODS)
    if settings.references:
        names |= set(REFERENCES)
    for name in sorted(names - {FOREST}):
        registry.find(name)
    if names == {FOREST}:
        raise InputError(f"{FOREST} is only a reference; name an SVM method too.")
    if unused := sorted(settings.spaces.keys() - names):
        raise InputError(f"A search space was given for {unused[0]!r}, which is not being run.")
    order = (name for name in (*registry.METHODS, FOREST) if name in names)
    contenders = {name: Contender(name, settings.spaces.get(name)) for name in order}
    for contender in contenders.values():
        contender.check()
    return contenders


def as_json(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as JSON values; anything else as its text."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        return value if isinstance(value, str | int | None) else repr(value)

    return {name: plain(value) for name, value in params.items()}
