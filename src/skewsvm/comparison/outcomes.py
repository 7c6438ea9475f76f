"""What one method yields in one fold."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from skewsvm.scoring.decision import Decision


class Job(NamedTuple):
    method: str
    fold: int


@dataclass(frozen=True)
class Tuned:
    """A method tuned and fitted on training rows alone."""

    candidate: int  # its place in the search space
    params: dict[str, Any]  # as JSON values
    inner_value: float
    inner_confusion: list[list[float]]
    decision: Decision
    rows: int  # that it was fitted on
    notes: tuple[str, ...]
    estimator: Any = None  # None when read from a checkpoint, or no longer needed


@dataclass(frozen=True)
class FoldResult:
    """A tuned method's answers on a fold's test rows."""

    tuned: Tuned
    scores: np.ndarray
    native: np.ndarray  # class positions at the method's own boundary
    seconds: float

    @property
    def predicted(self) -> np.ndarray:
        if self.scores.ndim == 2:
            return self.native
        return self.tuned.decision.flags(self.scores).astype(self.native.dtype)


@dataclass(frozen=True)
class FitFailure:
    """Why a method has no result."""

    status: Literal["failed", "skipped"]
    reason: str


JobResult = FoldResult | FitFailure
