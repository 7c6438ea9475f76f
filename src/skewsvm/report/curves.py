"""The precision-recall and ROC curves of a result, for the page and the plots alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.report.words import REFERENCE_TITLES
from skewsvm.results import FOREST, Results
from skewsvm.scoring.metrics import Confusion

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Trace:
    """Held-out counts at each threshold, from flagging nothing to flagging every row."""

    title: str
    figures: Any

    @property
    def chosen(self) -> int:
        return int(self.figures["curve"]["chosen"])

    @property
    def counts(self) -> Confusion:
        curve, rare = self.figures["curve"], self.figures["positives"]
        found, alarms = np.array(curve["true_positives"]), np.array(curve["false_positives"])
        others = self.figures["rows"] - rare
        return Confusion(tp=found, fp=alarms, fn=rare - found, tn=others - alarms)

    @property
    def roc(self) -> Points:
        return self.counts.false_positive_rate, self.counts.sensitivity

    @property
    def precision_recall(self) -> Points:
        """Where nothing is flagged there is no precision, so the first that exists stands in."""
        counts = self.counts
        flags = counts.tp + counts.fp > 0
        return counts.sensitivity, np.where(flags, counts.precision, counts.precision[flags][0])


def traces(results: Results) -> list[Trace]:
    """The whole procedure, then the references to judge it by; none with more than two classes."""
    if results["selected"]["curve"] is None:
        return []
    methods = results["methods"]
    references = [name for name in ("plain", FOREST) if name in methods and methods[name]["curve"]]
    return [
        Trace("The model", results["selected"]),
        *(Trace(f"The {REFERENCE_TITLES[name]}", methods[name]) for name in references),
    ]
