"""A method, by name or as an estimator, made ready for the tuner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from skewsvm.errors import InputError, TooLarge, option
from skewsvm.methods import registry
from skewsvm.model_selection.fitting import is_pipeline
from skewsvm.model_selection.protocol import Candidate, declared, tunes_itself
from skewsvm.model_selection.tuner import Search

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]

#: A kernel method's candidates are compared on at most this many rows.
SEARCH_ROWS = 4_000
_SET_ELSEWHERE = {"pos_label": "positive", "goal": "goal", "time_budget": "time-budget"}
_KEYED_BY_LABEL = ("class_weight", "sampling_strategy")


@dataclass(frozen=True)
class MethodPlan:
    """`method` is a name in `METHODS`, or a classifier.

    `space` replaces a named method's own; `fixed` parameters are set and not searched.
    """

    method: Any
    space: Grid | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Refuse what cannot be tuned, before any work."""
        for name, flag in _SET_ELSEWHERE.items():
            if name in self.fixed:
                raise InputError(f"Give {name} with {option(flag)}, not as a parameter.")
        model = self.estimator()
        if self.space is not None:
            self._try_space(model)
        if self.keeps_directions and model.monotonic_cst is not None:
            raise InputError(
                "Directions belong to the table's columns, and a method gets encoded rows. Give "
                "monotonic_cst to TableModel or compare, or --increasing and --decreasing to the "
                "command."
            )

    def _try_space(self, model: Any) -> None:
        try:
            candidates = self.candidates(1)
            for candidate in candidates:
                model.set_params(**clone(candidate, safe=False))
        except (TypeError, ValueError) as error:
            raise InputError(f"The search space of {self.name} cannot be used: {error}") from None
        if not candidates or (tunes_itself(model) and len(candidates) > 1):
            needed = "exactly" if tunes_itself(model) else "at least"
            raise InputError(f"The search space of {self.name} must hold {needed} one candidate.")

    @property
    def spec(self) -> registry.MethodSpec | None:
        return registry.find(self.method) if isinstance(self.method, str) else None

    @property
    def name(self) -> str:
        last = self.method[-1] if is_pipeline(self.method) else self.method
        return last if isinstance(last, str) else type(last).__name__

    @property
    def keeps_directions(self) -> bool:
        return declared(self.estimator())._keeps_directions

    def estimator(self) -> Any:
        """Unfitted, as the user gave it."""
        if isinstance(self.method, str):
            return registry.make(self.method, **self.fixed)
        return clone(_checked_classifier(self.method)).set_params(**self.fixed)

    def candidates(self, n_columns: int) -> list[Candidate]:
        from sklearn.model_selection import ParameterGrid  # slow to import

        grid: Any = self.space
        if grid is None:
            grid = self.spec.space(n_columns) if self.spec else {}
        idle = {*self.fixed, *(["gamma"] if self.fixed.get("kernel") == "linear" else [])}
        parts = [grid] if isinstance(grid, Mapping) else grid
        return list(ParameterGrid([{k: p[k] for k in p if k not in idle} for p in parts]))

    def check_size(self, rows: float) -> None:
        limit = declared(self.estimator())._max_rows
        if limit is not None and rows > limit:
            raise TooLarge(
                f"{self.name} needs the whole kernel matrix, so it takes at most {limit:,} rows; "
                f"it would get {rows:,}."
            )

    def search(self, n_columns: int, labels: Sequence[Any], seed: int) -> Search:
        """For rows whose `y` holds positions in `labels`."""
        model = self.estimator()
        given = model.get_params()
        seeds = {k: seed for k, v in given.items() if _leaf(k) == "random_state" and v is None}
        positive = {k: 1 if len(labels) == 2 else None for k in given if _leaf(k) == "pos_label"}
        model.set_params(**_by_position(given, labels, changed_only=True), **seeds, **positive)
        candidates = [_by_position(c, labels) for c in self.candidates(n_columns)]
        is_kernel_method = declared(model)._is_kernel_method
        return Search(model, candidates, self.name, SEARCH_ROWS if is_kernel_method else math.inf)

    def describe(self, params: Candidate) -> dict[str, Any]:
        """The chosen and the fixed parameters as JSON values; anything else as its text."""
        return {name: _plain(value) for name, value in {**params, **self.fixed}.items()}


def _checked_classifier(method: Any) -> Any:
    if isinstance(method, type):
        raise InputError(f"Give an estimator, {method.__name__}(), and not its class.")
    if not (hasattr(method, "__sklearn_tags__") and is_classifier(method)):
        raise InputError(
            f"A method is a name from skewsvm.METHODS or a scikit-learn classifier; got {method!r}."
        )
    return method


def _leaf(path: str) -> str:
    return path.rpartition("__")[2]


def _by_position(params: Candidate, labels: Sequence[Any], changed_only: bool = False) -> Candidate:
    """Parameters that name the user's labels, restated for the positions that models are given."""
    restated = {} if changed_only else dict(params)
    for path, value in params.items():
        if _leaf(path) in _KEYED_BY_LABEL and isinstance(value, Mapping):
            if unknown := [label for label in value if label not in labels]:
                raise InputError(f"{path} names {unknown}, but the classes are {list(labels)}.")
            restated[path] = {labels.index(label): amount for label, amount in value.items()}
    return restated


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else repr(value)
