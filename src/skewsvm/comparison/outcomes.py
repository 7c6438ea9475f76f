"""What one method yields in one fold."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from skewsvm.core.threads import OutOfTime
from skewsvm.errors import InputError, TooFewRows, TooLarge
from skewsvm.model_selection.tuner import Tuned


class Job(NamedTuple):
    method: str
    fold: int


@dataclass(frozen=True)
class FoldResult:
    """A tuned method's answers on a fold's test rows.

    `tuned.estimator` is None when it was read from a checkpoint, or is no longer needed.
    """

    tuned: Tuned
    scores: np.ndarray
    native: np.ndarray  # class positions at the method's own boundary
    seconds: float

    @property
    def predicted(self) -> np.ndarray:
        labels = self.tuned.decision.labels(self.scores)
        return self.native if labels is None else labels.astype(self.native.dtype)

    @property
    def ranking(self) -> np.ndarray:
        return self.tuned.decision.ranking(self.scores)


@dataclass(frozen=True)
class FitFailure:
    """Why a method has no result."""

    status: Literal["failed", "skipped"]
    reason: str

    @classmethod
    def of(cls, error: Exception) -> "FitFailure":
        if isinstance(error, OutOfTime):
            return cls("skipped", "It did not fit in the time budget.")
        if isinstance(error, TooLarge | TooFewRows):
            return cls("skipped", str(error))
        if isinstance(error, InputError):
            return cls("failed", str(error))
        return cls("failed", f"{type(error).__name__}: {error}")


JobResult = FoldResult | FitFailure
