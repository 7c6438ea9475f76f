"""Any fitted model as one path from later rows to labels, probabilities and explanations."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import logit

from skewsvm.core.arrays import Floats, Indices, Rows
from skewsvm.decision.capacity import Shortlist
from skewsvm.decision.classes import ClassDecision
from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError, option
from skewsvm.history.encoder import HistoryEncoder, label_cells
from skewsvm.inspection.column_parts import ColumnParts
from skewsvm.inspection.drift_effects import RowSample, judged_by_effect
from skewsvm.inspection.explainer import Explainer
from skewsvm.tables.cells.dates import read_date
from skewsvm.tables.cells.numbers import read_numeral
from skewsvm.tables.columns import Column
from skewsvm.tables.drift import Checked, with_flagged
from skewsvm.tables.labels import Target
from skewsvm.tables.schema import Features, LaterTable, Schema

if TYPE_CHECKING:
    import pandas as pd

Model = TypeVar("Model", bound=Any)
#: A probability, or one for each of some labels.
Threshold = float | Mapping[Any, float]

_CELLS_AT_ONCE = 2**22


class Scored(NamedTuple):
    """For two classes, one figure a row, rising with the positive class; else one per class."""

    positions: np.ndarray  # of the predicted label in classes_
    scores: np.ndarray
    probabilities: np.ndarray | None

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        positions, scores, probabilities = zip(*parts, strict=True)
        calibrated = probabilities[0] is not None
        joined = np.concatenate(probabilities) if calibrated else None
        return cls(np.concatenate(positions), np.concatenate(scores), joined)

    def take(self, rows: Any) -> "Scored":
        return Scored._make(None if values is None else values[rows] for values in self)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A view of a model's fitted parts, which `TableModel`, `AutoSVC` and the commands share.

    `decide` takes encoded rows, and is a `decision_function` whose classes stand for `labels`.
    With many classes and no thresholds, `choose` takes those rows and scores, and gives positions
    in `labels`.
    """

    schema: Schema
    encoder: Any
    decide: Callable[[Rows], Floats]
    choose: Callable[[Rows, Floats], Indices]
    labels: tuple[Any, ...]
    target: Target
    rare_label: Any  # the positive class, or the rarest of many
    decision: Decision
    prevalence: float | None
    background: Callable[[], Rows]
    warn_drift: bool = True
    history: HistoryEncoder | None = None  # if it makes any column
    time: Column | None = None
    entities: tuple[str, ...] = ()
    since: float | None = None  # the time of the first row of a file that is wanted
    observes: bool = False  # whether a file that is scored is added to the history

    @property
    def positive(self) -> Any:
        """None when there are more than two classes."""
        return self.target.positive

    @cached_property
    def classes(self) -> np.ndarray:
        return np.sort(np.array(self.labels))

    @property
    def positive_position(self) -> int:
        return int(self.positive == max(self.labels))

    def score(self, X: Any, y: Any = None, stacklevel: int = 1) -> Scored:
        """A whole table from Python. Labels only add to the history of later rows."""
        return self.score_parsed(self.parse(X, y, stacklevel + 1))

    def parse(self, X: Any, y: Any = None, stacklevel: int = 1) -> Features:
        later = LaterTable(self.schema)
        features = self.take(later, X, y)
        later.warn(self.warn_drift, stacklevel + 1)
        return features

    def starting(self, since: str | None) -> Self:
        """For files of which only the rows from this time on are wanted."""
        if since is None:
            return self
        if self.time is None:
            raise InputError(f"{option('since')} needs a model fitted with {option('time')}.")
        form = self.time.date_format
        moment = read_date(since.strip(), form) if form else read_numeral(since.strip())[0]
        if np.isnan(moment):
            needed = "a date, such as 2024-03-01" if form else "a number"
            raise InputError(f"{option('since', repr(since))} must be {needed}, as the times are.")
        return replace(self, since=moment)

    def take(self, later: LaterTable, X: Any, y: Any = None) -> Features:
        """Rows from Python as the encoder takes them."""
        features = later.take_all(X)
        if self.history is None:
            return features
        matrix = self.history._of_later(later, features, label_cells(X, y))
        return features | dict(zip(self.history.names, matrix.T, strict=True))

    def score_parsed(self, features: Features) -> Scored:
        rows = len(next(iter(features.values()))) if isinstance(features, dict) else 1
        # Encoding can make the rows many times wider.
        step = _CELLS_AT_ONCE // self.encoder.n_columns_ + 1 if rows > 1 else 1
        if rows <= step:
            return self._score_encoded(self.encode(features))
        parts = ({n: c[i : i + step] for n, c in features.items()} for i in range(0, rows, step))
        return Scored.join([self._score_encoded(self.encode(part)) for part in parts])

    def encode(self, features: Features) -> Rows:
        encoder = self.encoder
        return (
            encoder.encode(features) if isinstance(features, dict) else encoder.transform(features)
        )

    def rising_scores(self, matrix: Rows) -> Floats:
        """For encoded rows. Many classes come in the order of `labels`."""
        scores = self.decide(matrix)
        return -scores if self.labels[0] == self.positive else scores

    def _score_encoded(self, matrix: Rows) -> Scored:
        count, decision = len(self.labels), self.decision
        if not matrix.shape[0]:
            scores = np.zeros((0,) if count == 2 else (0, count))
            return Scored(np.zeros(0, int), scores, scores if decision.is_calibrated else None)
        scores = self.rising_scores(matrix)
        if count == 2:
            return self.decided(scores, decision.flags(scores))
        order = np.argsort(np.array(self.labels))
        probabilities = decision.probabilities(scores) if decision.is_calibrated else None
        margins = None if probabilities is None else decision.class_margins(probabilities)
        chosen = self.choose(matrix, scores) if margins is None else margins.argmax(axis=1)
        return Scored(
            np.argsort(order)[chosen],
            decision.ranking(scores)[:, order],
            None if probabilities is None else probabilities[:, order],
        )

    def class_margins(self, scored: Scored) -> Floats:
        """Of many classes. A model without thresholds has only its scores."""
        if scored.probabilities is None:
            return scored.scores
        order = np.argsort(np.array(self.labels))
        margins = self.decision.class_margins(scored.probabilities[:, np.argsort(order)])
        return scored.scores if margins is None else margins[:, order]

    @property
    def thresholds(self) -> dict[Any, float] | None:
        return self.decision.thresholds_by_label(self.labels)

    @property
    def commonest(self) -> Any:
        """Of many classes, the one that is not rare; None for a file that does not say."""
        decision = self.decision
        return self.labels[decision.commonest] if isinstance(decision, ClassDecision) else None

    def decided(self, scores: Floats, flags: np.ndarray) -> Scored:
        """Rows of two classes, with those in `flags` given the positive one."""
        decision, positive = self.decision, self.positive_position
        probabilities = decision.probabilities(scores) if decision.is_calibrated else None
        return Scored(np.where(flags, positive, 1 - positive), scores, probabilities)

    def checked(self, later: LaterTable, batches: Iterable[tuple[Features, Scored]]) -> Checked:
        """`batches` are all that `later` takes, with their scores."""
        rare, sample = self.classes.tolist().index(self.rare_label), RowSample()
        rows = flagged = 0
        for features, scored in batches:
            rows += len(scored.positions)
            flagged += int((scored.positions == rare).sum())
            if isinstance(features, dict) and self.decision.is_calibrated:
                sample.add(features)
        each = (
            (profile, with_flagged(changes, profile, flagged, rows, self.rare_label))
            for profile, changes in later.comparisons()
        )
        profile, checked = min(each, key=lambda pair: len(pair[1].changes))

        def probabilities(features: Features) -> Any:
            return self.score_parsed(features).probabilities

        changes = judged_by_effect(checked.changes, profile, sample, probabilities, rare)
        return checked._replace(changes=changes)

    def explainer(self, label: Any, background: Rows | None = None) -> Explainer:
        """Of the log-odds of `label`. `background` is as `ColumnParts.split` gives it."""
        if label not in self.labels:
            labels = self.classes.tolist()
            raise InputError(f"{option('label', repr(label))} is not one of the labels {labels}.")

        def log_odds(matrix: Rows) -> Floats:
            evidence = self.decision.evidence(self.rising_scores(matrix))
            if self.positive is None:
                return evidence[:, self.labels.index(label)]
            return evidence if label == self.positive else -evidence

        if background is not None:
            return Explainer(log_odds, ColumnParts(self.encoder), background)
        # Preparing one takes as long as explaining some thirty rows.
        prepared, key = self.schema.prepared, (label, self.decision)
        if key not in prepared:
            prepared[key] = self.explainer(label, self.background())
        return prepared[key]

    def explain(self, X: Any, label: Any, background: Any) -> "pd.DataFrame":
        parts = ColumnParts(self.encoder)
        rows = parts.split(self.parse(X, stacklevel=3))
        if background is not None:
            background = parts.split(self.take(LaterTable(self.schema), background))
        explainer = self.explainer(self.rare_label if label is None else label, background)
        return explainer.frame(rows, self.encoder.columns_ or self.encoder.source_columns_, X)

    def check_request(self, threshold: Any, top: Any, prevalence: Any) -> None:
        """Raise unless the model can act on those of the three that are not None."""
        asked = {"threshold": threshold, "top": top, "prevalence": prevalence}
        for name in (name for name, value in asked.items() if value is not None):
            if self.positive is None and name == "threshold" and self.thresholds is None:
                raise InputError(
                    f"{option(name)} needs a threshold for each class, and this model of "
                    f"{len(self.labels)} classes has none: its labels are the method's own. Fit it "
                    f"again, with {option('threshold', repr('tuned'))}."
                )
            if self.positive is None and name != "threshold":
                raise InputError(
                    f"{option(name)} needs a model of two classes, and this one has "
                    f"{len(self.labels)}. Fit one that finds a single class, with "
                    f"{option('positive', 'LABEL')}."
                )
            if name != "top" and not self.decision.is_calibrated:
                raise InputError(
                    f"{option(name)} needs probabilities, and this model gives none: it is an "
                    f"estimator that was saved alone. Use {option('top', 'N')}, or fit a "
                    "TableModel, as `skewsvm fit` does."
                )
        if threshold is not None and top is not None:
            raise InputError(f"Give {option('threshold')} or {option('top')}, not both.")
        if threshold is not None:
            self._by_position(threshold)
        if prevalence is not None and not (_is_a(prevalence, Real) and 0 < prevalence < 1):
            raise InputError(
                f"{option('prevalence', repr(prevalence))} must be a share above 0 and below 1, "
                "such as 0.02 for 2%."
            )
        if top is not None and not (_is_a(top, Integral) and top >= 0):
            raise InputError(
                f"{option('top', repr(top))} must be a whole number of rows, 0 or more."
            )

    def _by_position(self, threshold: Threshold) -> dict[int, float]:
        """One probability stands for every rare class. A label may be given as its text."""
        rare = self.positive is None and [k for k in self.labels if k != self.commonest]
        given: Any = threshold
        if not isinstance(given, Mapping):
            given = dict.fromkeys(rare or [self.positive], threshold)
        known = self.labels if rare else [self.positive]
        places = {name: self.labels.index(k) for k in known for name in (str(k), k)}
        for label, probability in given.items():
            if label not in places:
                raise InputError(
                    f"{option('threshold')} names {label!r}, but the classes that can have one "
                    f"are {sorted(known)}."
                )
            if not (_is_a(probability, Real) and 0 <= probability <= 1):
                raise InputError(
                    f"{option('threshold', repr(probability))} must be a probability from 0 to 1, "
                    "such as 0.2 for 20%."
                )
        return {places[label]: float(probability) for label, probability in given.items()}

    def moved(self, threshold: Threshold | None, prevalence: float | None) -> Self:
        """For this base rate, and then with this probability as its threshold."""
        decision = self.decision
        if prevalence is not None:
            if self.prevalence is None:
                raise InputError(
                    f"{option('prevalence')} needs the base rate of the training rows, which this "
                    "model file does not hold. Fit the model again."
                )
            decision = decision.shifted(logit(float(prevalence)) - logit(self.prevalence))
        thresholds = {} if threshold is None else self._by_position(threshold)
        if thresholds and isinstance(decision, ClassDecision):
            decision = decision.at_probabilities(thresholds)
        elif thresholds:
            decision = decision.at_probability(*thresholds.values())
        base_rate = self.prevalence if prevalence is None else float(prevalence)
        return replace(self, decision=decision, prevalence=base_rate)

    def flagging(self, shortlist: Shortlist) -> Self:
        return replace(self, decision=self.decision.at_score(shortlist.threshold))

    def applied_to(self, model: Model) -> Model:
        """A copy of the model that this is a view of, at this operating point."""
        is_moved, model = self.decision is not model.decision_, copy(model)
        model.decision_, model.prevalence_ = self.decision, self.prevalence
        if is_moved and hasattr(model, "profile_"):
            # The share that was flagged in training no longer tells `check` what to expect.
            model.profile_ = model.profile_.without_scores()
        if is_moved and getattr(model, "card_", None) is not None:
            model.card_ = replace(model.card_, is_adjusted=True)
        if getattr(model, "history_", None) is not None:  # The two must not observe for each other.
            model.history_ = deepcopy(model.history_)
        model._check_state()
        return model


def _is_a(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
