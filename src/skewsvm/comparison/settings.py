"""The options of a comparison or of a single fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from skewsvm.errors import InputError
from skewsvm.scoring.goals import parse_goal

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Settings:
    """Checked when made, so that a mistake is reported before any work.

    Attributes
    ----------
    methods : list of str, str or None
        Names, as a list or with commas between; "all"; or None for the default set.
    references : bool
        Whether plain, dec and balanced-forest are added to ``methods``.
    spaces : dict
        By method name, a parameter grid to search in place of the method's own.
    goal : str
    threshold : {"tuned", "native"}
        Place each threshold for the goal, or keep each method's own boundary.
    folds, inner_folds : int
        At most; there are fewer when the rarest class is too small.
    time_budget : float or None
        Seconds for everything.
    seed : int
    n_jobs : int or None
        Local threads; None is all. It changes no result, and neither does ``scheduler``.
    scheduler : str, distributed.Client or None
    """

    methods: Sequence[str] | str | None = None
    references: bool = True
    spaces: Mapping[str, Grid] = field(default_factory=dict)
    goal: str = "gmean"
    threshold: str = "tuned"
    folds: int = 5
    inner_folds: int = 5
    time_budget: float | None = None
    seed: int = 0
    n_jobs: int | None = None
    scheduler: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "goal", str(parse_goal(self.goal)))
        if self.threshold not in ("tuned", "native"):
            raise InputError(f"The threshold must be 'tuned' or 'native', got {self.threshold!r}.")
        self._check_whole("folds", "The number of folds", 2, 1000)
        self._check_whole("inner_folds", "The number of inner folds", 2, 1000)
        self._check_whole("seed", "The seed", 0, 2**32 - 1)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"The number of jobs must be 1 or more, or -1, got {self.n_jobs!r}.")
        seconds = self.time_budget
        if seconds is not None:
            if not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
                raise InputError(f"The time budget must be above 0 seconds, got {seconds!r}.")
            object.__setattr__(self, "time_budget", float(seconds))

    def _check_whole(self, name: str, subject: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Integral) and least <= int(value) <= most):
            raise InputError(
                f"{subject} must be a whole number from {least} to {most:,}, got {value!r}."
            )
        object.__setattr__(self, name, int(value))
