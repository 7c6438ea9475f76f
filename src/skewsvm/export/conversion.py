"""A fitted model as one graph, with metadata that says what it takes and gives."""

import json
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, cast

import numpy as np
from onnx import ModelProto
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skewsvm.decision.classes import LEAST, ClassDecision
from skewsvm.decision.rule import Decision
from skewsvm.errors import InputError, option
from skewsvm.export import forms
from skewsvm.export.feed import schema_facts
from skewsvm.export.graph import Graph, Tensor, concatenate
from skewsvm.export.inputs import Inputs, NumberInputs, Port, TableInputs, inputs_of
from skewsvm.export.interpolation import extrapolate
from skewsvm.methods.base.method import Method
from skewsvm.methods.linear.logistic import LogisticClassifier
from skewsvm.methods.svc import platt
from skewsvm.results.comparison import listed_thresholds
from skewsvm.table_model.model import TableModel
from skewsvm.tables.cells.text import listed, quoted
from skewsvm.tables.encoder import TableEncoder
from skewsvm.version import __version__

LABEL, PROBABILITY, SCORE = "label", "probability", "score"
_LABEL_KINDS = {"b": bool, "i": int, "u": int, "f": float, "U": str}
_SCORING_METHODS = ("predict", "predict_proba", "decision_function")


@dataclass(frozen=True)
class Classifier:
    """One of our estimators, and what its scores mean.

    `labels` has what each of its own classes stands for. With two, `positive` is a place in it.
    """

    estimator: Any
    labels: np.ndarray
    positive: int | None
    decision: Decision

    @property
    def pos_label(self) -> Any:
        return None if self.positive is None else self.labels.tolist()[self.positive]

    @property
    def thresholds(self) -> dict[Any, float] | None:
        return self.decision.thresholds_by_label(self.labels.tolist())

    @property
    def has_sigmoids(self) -> bool:
        return len(getattr(self.estimator, "probA_", ())) > 0

    def outputs(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's label, and its probability or else its score.

        For more than two classes there is a column for each, in the order of the sorted labels.
        """
        machines, width = self.estimator._machines, self.estimator.n_features_in_
        # Views and members each make a copy of the rows.
        if not machines:
            blend = self.estimator.class_blend_
            return self._by_thresholds(X.graph.in_batches(X, width, partial(forms.apply, blend)))
        pairs = X.graph.in_batches(X, width, partial(_pair_scores, machines))
        if self.positive is None:
            return self._of_many(pairs)
        scores = pairs if self.positive else pairs * -1.0
        flagged = (scores > float(self.decision.threshold)).take(0, axis=1)
        places = flagged.where(self.positive, 1 - self.positive)
        if self.decision.is_calibrated:
            scores = self._log_odds(scores).op("Sigmoid")
        elif self.has_sigmoids:
            scores = (self._pair_log_odds(pairs) * (1.0 if self.positive else -1.0)).op("Sigmoid")
        return places.look_up(self.labels), scores.take(0, axis=1)

    def _of_many(self, pairs: Tensor) -> tuple[Tensor, Tensor]:
        if isinstance(self.estimator, LogisticClassifier):
            ranked = pairs @ self.estimator._to_classes
            scores = against_rest = _against_the_rest(ranked, len(self.labels))
        else:
            votes, tie_break = _tally(self.estimator._machines, pairs, len(self.labels))
            scores, against_rest = votes + tie_break, None
            ranked = scores if getattr(self.estimator, "break_ties", True) else votes
        labels = ranked.op("ArgMax", axis=1, keepdims=0).look_up(self.labels)
        if isinstance(self.decision, ClassDecision):
            return self._by_thresholds(
                against_rest or _soft_minima(self.estimator._machines, pairs), labels
            )
        if self.decision.is_calibrated:
            scores = self._log_odds(scores).op("Softmax", axis=1)
        elif self.has_sigmoids:
            scores = _couple(self._pair_log_odds(pairs), len(self.labels))
        return labels, scores.take(np.argsort(self.labels), axis=1)

    def _by_thresholds(self, scores: Tensor, labels: Any = None) -> tuple[Tensor, Tensor]:
        """As `ClassDecision`. `labels` serve if it has no thresholds."""
        decision, odds = cast(ClassDecision, self.decision), self._log_odds(scores)
        excess = odds.op("Max", 0.0) + ((abs(odds) * -1.0).op("Exp") + 1.0).op("Log")
        logits = (odds - excess * float(decision.damping)) * float(decision.scale) + decision.shifts
        chances = logits.op("Softmax", axis=1)
        if decision.thresholds is not None:
            margins = (chances.op("Max", LEAST) / np.maximum(decision.thresholds, LEAST)).op("Log")
            floors = np.where(np.arange(len(self.labels)) == decision.commonest, LEAST, -np.inf)
            labels = margins.op("Max", floors).op("ArgMax", axis=1, keepdims=0).look_up(self.labels)
        return labels, chances.take(np.argsort(self.labels), axis=1)

    def _log_odds(self, scores: Tensor) -> Tensor:
        knots, log_odds = np.asarray(self.decision.knots), np.asarray(self.decision.log_odds)
        return extrapolate(list(zip(knots, log_odds, strict=True)), scores)

    def _pair_log_odds(self, pairs: Tensor) -> Tensor:
        return self.estimator.probB_ - self.estimator.probA_ * pairs


def convert(model: Any) -> tuple[ModelProto, dict[str, Any]]:
    """The graph, and the facts in its metadata."""
    inputs, classifier = _take_apart(model)
    outputs = _describe_outputs(classifier)
    taken = [port.name for port in (*inputs.ports, *outputs)]
    ports = [_apart_from(port, outputs, taken) for port in inputs.ports]
    graph = Graph([*taken, *(port.name for port in ports)])
    given = [graph.input(p.name, p.kind, *p.row_shape, doc=p.holds) for p in ports]
    values = classifier.outputs(inputs.matrix(given))
    for port, value in zip(outputs, values, strict=True):
        graph.output(port.name, value, port.kind, *port.row_shape, doc=port.holds)
    facts = {
        "inputs": [
            {**port.as_json(), "column": own.name}
            for port, own in zip(ports, inputs.ports, strict=True)
        ],
        "outputs": [port.as_json() for port in outputs],
        "classes": np.sort(classifier.labels).tolist(),
        "pos_label": classifier.pos_label,
        "probability_threshold": classifier.decision.probability_threshold,
        "probability_thresholds": listed_thresholds(classifier.thresholds),
        "schema": schema_facts(inputs.schema) if isinstance(inputs, TableInputs) else None,
    }
    metadata = {key: json.dumps(fact, ensure_ascii=False) for key, fact in facts.items()}
    return graph.model(metadata, producer_name="skewsvm", producer_version=__version__), facts


def _take_apart(model: Any) -> tuple[Inputs, Classifier]:
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return _take_apart(model.best_estimator_)
    if isinstance(model, TableModel):
        labels = np.array(model.labels_)
        positive = None if model.pos_label_ is None else model.labels_.index(model.pos_label_)
        classifier = Classifier(_ours(model.estimator_), labels, positive, model.decision_)
        return inputs_of(model, model.encoder_), classifier
    if isinstance(model, Pipeline):
        return _take_pipeline_apart(model)
    encoder, classes = getattr(_ours(model), "encoder_", None), model.classes_.tolist()
    positive = classes.index(model.pos_label_) if len(classes) == 2 else None
    decision = getattr(model, "decision_", Decision())
    classifier = Classifier(model, np.array(classes), positive, decision)
    if encoder is not None:
        return inputs_of(model, encoder), classifier
    return NumberInputs(model.n_features_in_, getattr(model, "feature_names_in_", None)), classifier


def _take_pipeline_apart(pipeline: Pipeline) -> tuple[Inputs, Classifier]:
    *earlier, last = (step for _, step in pipeline.steps if step not in (None, "passthrough"))
    steps = [step for step in earlier if not hasattr(step, "fit_resample")]  # idle once fitted
    inputs, classifier = _take_apart(last)
    if not steps:
        return inputs, classifier
    if [type(step) for step in steps] != [TableEncoder] or not isinstance(inputs, NumberInputs):
        raise InputError(
            f"The pipeline holds {listed(type(step).__name__ for step in steps)}, but the only "
            "step that can be exported ahead of the classifier is one TableEncoder. It scales "
            "numbers and fills gaps too: fit the model again with that, or as a TableModel."
        )
    return inputs_of(steps[0], steps[0]), classifier


def _ours(estimator: Any) -> Method:
    """A graph is built from the fitted forms, which say nothing of other code."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    scorers = (getattr(type(estimator), name, Method.predict) for name in _SCORING_METHODS)
    if isinstance(estimator, Method) and all(s.__module__.startswith("skewsvm.") for s in scorers):
        return estimator
    raise InputError(
        f"A {type(estimator).__name__} cannot be exported, as it is not one of skewsvm's own "
        f"classifiers. Give a TableModel that was fitted with {option('method', repr('auto'))} or "
        "another of our methods."
    )


def _describe_outputs(classifier: Classifier) -> tuple[Port, Port]:
    classes, kind = np.sort(classifier.labels).tolist(), classifier.labels.dtype.kind
    if kind not in _LABEL_KINDS:
        raise InputError(f"ONNX takes labels that are text or numbers; got {listed(classes)}.")
    label = Port(LABEL, _LABEL_KINDS[kind], f"one of {listed(classes, len(classes))}")
    name = PROBABILITY if classifier.decision.is_calibrated or classifier.has_sigmoids else SCORE
    if classifier.positive is None:
        return label, Port(name, float, f"a {name} for each label, in that order", (len(classes),))
    positive = quoted(classifier.pos_label)
    threshold = classifier.decision.probability_threshold
    if name == SCORE:
        holds = f"above {classifier.decision.threshold:.6g} for {positive}; it is not calibrated"
    else:
        holds = f"the probability of {positive}"
        holds += "" if threshold is None else f"; rows above {threshold:.6g} get that label"
    return label, Port(name, float, holds)


def _apart_from(port: Port, outputs: tuple[Port, ...], taken: list[str]) -> Port:
    """ONNX does not let an input share its name with an output."""
    if all(port.name != output.name for output in outputs):
        return port
    name = port.name
    while name in taken:
        name += "_input"
    return port._replace(name=name, holds=f"column {quoted(port.name)}: {port.holds}")


def _pair_scores(machines: Any, X: Tensor) -> Tensor:
    """As `Machine.towards_later_class`, with a column for each."""
    scores = concatenate([forms.apply(machine.form, X) for machine in machines])
    signs = np.array([1.0 if m.minority > m.majority else -1.0 for m in machines])
    return scores.equals(0.0).where(-np.finfo(float).tiny, scores) * signs


def _soft_minima(machines: Any, pairs: Tensor) -> Tensor:
    """As `pairs.against_rest`."""
    places = np.sort([(machine.minority, machine.majority) for machine in machines], axis=1)
    own = np.argsort(places.T.ravel(), kind="stable").reshape(places.max() + 1, -1)
    against = concatenate([pairs, pairs * -1.0]).take(own, axis=1)
    most = against.op("ReduceMax", [2], keepdims=0)
    return ((against - most.unsqueeze()).op("Exp").sum().op("Log") + most) * -1.0


def _tally(machines: Any, pairs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `pairs.tally`."""
    places = np.sort([(machine.minority, machine.majority) for machine in machines], axis=1)
    earlier, later = np.eye(count)[places.T]
    votes = (pairs > 0.0).cast(float) @ (later - earlier) + earlier.sum(axis=0)
    sums = pairs @ (later - earlier)
    return votes, sums / ((abs(sums) + 1.0) * 3.0)


def _against_the_rest(logits: Tensor, count: int) -> Tensor:
    """Each class's log-odds, from the logits of a softmax."""
    others = np.array([np.delete(np.arange(count), k) for k in range(count)])
    rest = logits.take(others, axis=1)
    largest = rest.op("ReduceMax", [-1], keepdims=0)
    return logits - largest - (rest - largest.unsqueeze()).op("Exp").sum().op("Log")


def _couple(log_odds: Tensor, count: int) -> Tensor:
    """As `platt.couple`.

    The minimum of p'Qp at a sum of 1 is a multiple of the solution of (Q + 1) p = 1. That matrix
    is positive definite, so Gauss-Jordan elimination needs no exchange of rows.
    """
    least = platt.LEAST_PROBABILITY
    share = log_odds.op("Sigmoid").op("Clip", least, 1 - least)
    earlier, later = np.eye(count)[np.transpose(list(combinations(range(count), 2)))]

    def solve(shares: Tensor) -> Tensor:
        gaps = shares.unsqueeze() * (earlier + later) - later  # Q is the sum of their squares
        system = gaps.op("Transpose", perm=[0, 2, 1]) @ gaps + 1.0
        system = system.op("Pad", [0, 1], 1.0, [2])
        for k, unit in enumerate(np.eye(count)):
            row = system.take([k], axis=1)
            system -= (system.take([k], axis=2) - unit[:, None]) * (row / row.take([k], axis=2))
        solved = system.take(count, axis=2)
        return (solved / solved.sum(keepdims=True)).op("Max", 0.0)

    return share.graph.in_batches(share, count**3, solve)
