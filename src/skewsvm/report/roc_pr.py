"""The precision-recall and ROC curves of a result, for the page and the plots alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skewsvm.metrics.counts import Confusion
from skewsvm.results.comparison import Results

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Trace:
    """Held-out counts at each threshold, from flagging nothing to flagging every row."""

    title: str
    curve: Any

    @property
    def chosen(self) -> int:
        return int(self.curve["chosen"])

    @property
    def counts(self) -> Confusion:
        found, alarms = (np.array(self.curve[key]) for key in ("true_positives", "false_positives"))
        return Confusion(tp=found, fp=alarms, fn=found[-1] - found, tn=alarms[-1] - alarms)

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
    """The whole procedure, then the two best references; none with more than two classes."""
    selected = results["selected"]
    if selected["curve"] is None:
        return []
    references = [
        Trace(f"The {row['title']}", row["curve"])
        for name, row in results["methods"].items()
        if row["reference"] and row["curve"] and name != selected["method"]
    ]
    return [Trace("The model", selected["curve"]), *references[:2]]


def class_traces(results: Results) -> list[Trace]:
    """Each of more than two classes against the rest."""
    selected = results["selected"]
    pairs = zip(selected["classes"] or (), selected["class_curves"], strict=True)
    return [Trace(str(one["label"]), curve) for one, curve in pairs]
