"""Moving a fitted model's threshold, and the base rate of its probabilities."""

from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from scipy.special import logit

from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError, counted, option

if TYPE_CHECKING:
    from skewsvm.table_model.model import TableModel

Model = TypeVar("Model", bound="TableModel")


def check_request(model: "TableModel", threshold: Any, top: Any, prevalence: Any) -> None:
    """Raise unless the model can act on those of the three that are not None."""
    asked = {"threshold": threshold, "top": top, "prevalence": prevalence}
    for name in (name for name, value in asked.items() if value is not None):
        if model.pos_label_ is None:
            raise InputError(
                f"{option(name)} needs a model of two classes, and this one has "
                f"{len(model.labels_)}. Fit one that finds a single class, with "
                f"{option('positive', 'LABEL')}."
            )
        if name != "top" and not model.decision_.is_calibrated:
            raise InputError(
                f"{option(name)} needs probabilities, and this model gives none: it is an "
                f"estimator that was saved alone. Use {option('top', 'N')}, or fit a TableModel, "
                "as `skewsvm fit` does."
            )
    if threshold is not None and top is not None:
        raise InputError(f"Give {option('threshold')} or {option('top')}, not both.")
    if threshold is not None and not (_is_a(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(
            f"{option('threshold', repr(threshold))} must be a probability from 0 to 1, such as "
            "0.2 for 20%."
        )
    if prevalence is not None and not (_is_a(prevalence, Real) and 0 < prevalence < 1):
        raise InputError(
            f"{option('prevalence', repr(prevalence))} must be a share above 0 and below 1, such "
            "as 0.02 for 2%."
        )
    if top is not None and not (_is_a(top, Integral) and top >= 0):
        raise InputError(f"{option('top', repr(top))} must be a whole number of rows, 0 or more.")


def _is_a(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def moved(model: Model, threshold: float | None, prevalence: float | None) -> Model:
    """A copy for this base rate, and then with this probability as its threshold."""
    decision = model.decision_
    if prevalence is not None:
        if model.prevalence_ is None:
            raise InputError(
                f"{option('prevalence')} needs the base rate of the training rows, which this "
                "model file does not hold. Fit the model again."
            )
        shift = logit(float(prevalence)) - logit(model.prevalence_)
        decision = decision.shifted(shift)
    if threshold is not None:
        decision = decision.at_probability(float(threshold))
    model = _deciding_by(model, decision)
    model.prevalence_ = model.prevalence_ if prevalence is None else float(prevalence)
    return model


def _deciding_by(model: Model, decision: Decision) -> Model:
    is_changed, model = decision is not model.decision_, copy(model)
    model.decision_ = decision
    if is_changed and hasattr(model, "profile_"):
        # The share that was flagged in training no longer tells `check` what to expect.
        model.profile_ = replace(model.profile_, flagged=None, flagged_of=0)
        model._check_state()
    return model


class Shortlist:
    """The `places` highest scores of rows that come in batches."""

    def __init__(self, places: int) -> None:
        self.places = places
        self._highest = np.zeros(0)  # falling, with the first score that gets no place
        self._tied = 0  # the rows seen whose score is the last of those

    def add(self, scores: np.ndarray) -> None:
        if not len(scores):
            return
        before = self._highest
        self._highest = -np.sort(-np.concatenate([before, scores]))[: self.places + 1]
        last = self._highest[-1]
        earlier = self._tied if len(before) and before[-1] == last else (before == last).sum()
        self._tied = int(earlier + (scores == last).sum())

    @property
    def threshold(self) -> float:
        """The score halfway between the last row that has a place and the next."""
        if len(self._highest) <= self.places:
            return float(np.nextafter(self._highest.min(initial=np.inf), -np.inf))
        above, below = self._highest[max(self.places - 1, 0)], self._highest[-1]
        middle = (above + below) / 2
        return float(middle if middle < above else below)

    @property
    def contested(self) -> int:
        """The places for which rows tie. No threshold can fill them."""
        return int((self._highest[: self.places] == self.threshold).sum())

    def describe_tie(self) -> str:
        return f"{self._tied:,} rows tie for the last {counted(self.contested, 'place')}"

    def applied_to(self, model: Model) -> Model:
        if not len(self._highest):
            raise InputError(f"{option('top', self.places)} was given no rows to rank.")
        return _deciding_by(model, model.decision_.at_score(self.threshold))
