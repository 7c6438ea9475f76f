"""The options that every tuning takes."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from skewsvm.decision.goals import parse_goal
from skewsvm.errors import InputError
from skewsvm.model_selection.objective import Objective


@dataclass(frozen=True)
class TuningSettings:
    """`compare` describes each. A mistake is reported when they are made, before any work."""

    goal: str = "gmean"
    threshold: str = "tuned"
    inner_folds: int = 5
    exhaustive: bool = False
    time_budget: float | None = None
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "goal", str(parse_goal(self.goal)))
        if self.threshold not in ("tuned", "native"):
            raise InputError(f"The threshold must be 'tuned' or 'native', got {self.threshold!r}.")
        self._check_whole("inner_folds", "The number of inner folds", 2, 1000)
        self._check_whole("seed", "The seed", 0, 2**32 - 1)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"The number of jobs must be 1 or more, or -1, got {self.n_jobs!r}.")
        seconds = self.time_budget
        if seconds is not None:
            if not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
                raise InputError(f"The time budget must be above 0 seconds, got {seconds!r}.")
            object.__setattr__(self, "time_budget", float(seconds))

    @property
    def objective(self) -> Objective:
        return Objective(parse_goal(self.goal), self.threshold == "tuned")

    def _check_whole(self, name: str, subject: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Integral) and least <= int(value) <= most):
            raise InputError(
                f"{subject} must be a whole number from {least} to {most:,}, got {value!r}."
            )
        object.__setattr__(self, name, int(value))
