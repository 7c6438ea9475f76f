"""What an estimator can declare to the tuner, and what passes between the two.

The tuner takes any scikit-learn classifier. One that can do more subclasses `Tunable` or
`SelfTuning`. Ask `declared` and `tunes_itself`; never probe for an attribute.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from skewsvm.core.arrays import Floats, Indices
from skewsvm.core.threads import OutOfTime, check_stop
from skewsvm.decision.rule import Decision
from skewsvm.model_selection import fitting
from skewsvm.model_selection.folds import Fold, InnerFolds
from skewsvm.model_selection.objective import OutOfFoldScores
from skewsvm.model_selection.samples import Samples
from skewsvm.model_selection.settings import TuningSettings

Candidate = dict[str, Any]


class Tunable:
    """Every capability, with the default that holds for a classifier that declares nothing."""

    #: Whether it is one of our methods, whose time grows faster than the rows.
    _is_kernel_method: ClassVar[bool] = False
    #: The most rows that a method which needs the whole kernel matrix accepts.
    _max_rows: ClassVar[int | None] = None
    #: Whether its score keeps the directions that its folds' encoder declares, whatever the rows.
    _keeps_directions: ClassVar[bool] = False

    def _shared_fits(self, candidates: Sequence[Candidate]) -> "Fits | None":
        """A faster way to fit these candidates than each from scratch, if there is one."""
        return None

    def _class_scores(self, X: Any) -> Floats | None:
        """Each of many classes against the rest, if that ranks better than `decision_function`."""
        return None

    def _stand_in_for(self, shortage: float) -> None:
        """Prepare this unfitted copy to score as a fit on `shortage` times as many rows would."""

    def _approximated(self, samples: Samples) -> Any:
        """An estimator of the same model in time linear in the rows, or None."""
        return None


@dataclass(frozen=True)
class CalibratedFit:
    """A model fitted on the encoded rows of some folds, with what it learned out of fold.

    `decision` was fitted on `held`, the scores of the rows at `held_rows`.
    """

    estimator: Any
    decision: Decision
    held: OutOfFoldScores
    held_rows: Indices
    rows: int
    notes: tuple[str, ...]


class SelfTuning(Tunable, ABC):
    """An estimator that does its own search, threshold and calibration. It makes no splits of its
    own, so whatever the folds keep apart stays apart.
    """

    @abstractmethod
    def _fit_folds(
        self,
        candidate: Candidate,
        folds: InnerFolds,
        settings: TuningSettings,
        seconds: float | None,
    ) -> CalibratedFit:
        """Fit a copy with these parameters, within `seconds` if given. It scores encoded rows."""


_NOTHING_DECLARED = Tunable()


def declared(estimator: Any) -> Tunable:
    """What this estimator can do."""
    return estimator if isinstance(estimator, Tunable) else _NOTHING_DECLARED


def class_scores(model: Any, X: Any) -> Floats:
    """The scores that are calibrated and given thresholds."""
    own = declared(model)._class_scores(X)
    return fitting.decision_function(model, X) if own is None else own


def scores_and_labels(model: Any, X: Any) -> tuple[Floats, np.ndarray]:
    """`class_scores`, and the labels at the model's own boundary."""
    return class_scores(model, X), np.ravel(model.predict(X))


def tunes_itself(estimator: Any) -> bool:
    return isinstance(estimator, SelfTuning)


@dataclass(eq=False)
class FoldFit:
    """One candidate on one fold: its scores and labels for the test rows, or the error instead."""

    model: Any = None
    scores: Floats | None = None
    labels: np.ndarray | None = None
    error: Exception | None = None
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    #: What `visit` made of it.
    result: Any = None


class Fits:
    """Fits each candidate from scratch, through the public interface."""

    def __init__(self, estimator: Any, candidates: Sequence[Candidate]) -> None:
        self.estimator, self.candidates = estimator, candidates

    def plan(self, folds: Sequence[Fold]) -> list[tuple[list[int], int]]:
        """The jobs: each is a path of candidates to fit one after another, and a fold's number."""
        return [([place], k) for place in range(len(self.candidates)) for k in range(len(folds))]

    def walk(self, path: list[int], fold: Fold, at_full_size: bool) -> Generator[FoldFit]:
        for place in path:
            model = clone(self.estimator).set_params(**clone(self.candidates[place], safe=False))
            if at_full_size:
                declared(model)._stand_in_for(fold.shortage)
            train = fold.samples.take(fold.train)
            fit = partial(fitting.fit, samples=train)
            yield timed_fit(model, fit, scores_and_labels, fold.test.X)


def timed_fit(model: Any, fit: Callable[..., Any], score: Callable[..., Any], X: Any) -> FoldFit:
    """`fit(model)`, then `score(model, X)`. An error is kept, not raised."""
    check_stop()
    started = time.perf_counter()
    try:
        fit(model)
        fitted = time.perf_counter()
        scores, labels = score(model, X)
    except OutOfTime:
        raise
    except Exception as error:
        return FoldFit(error=error)
    return FoldFit(model, scores, labels, None, fitted - started, time.perf_counter() - fitted)
