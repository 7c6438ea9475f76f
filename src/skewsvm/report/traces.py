"""The precision-recall and ROC curves of a result, and the stops of the page's slider."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skewsvm.metrics.counts import Confusion
from skewsvm.report.words import mean_count, percent, percent_range
from skewsvm.results.comparison import MODEL, Results

Points = tuple[np.ndarray, np.ndarray]
PLACEHOLDER = "NEW_DATA"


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


def slider_stops(trace: Trace, results: Results) -> list[dict[str, Any]]:
    """All that the page shows at each threshold, so that its script only has to copy it.

    Until a model is saved there are no thresholds, and a stop has only its counts.
    """
    selected = results["selected"]
    weighted, counts = bool(selected["weighted"]), trace.counts
    curves = {"pr": trace.precision_recall, "roc": trace.roc}
    shares = counts.sensitivity, counts.false_positive_rate, counts.flagged_share, counts.precision
    stops = []
    for i, (found, alarms, flagged, right) in enumerate(zip(*shares, strict=True)):
        text = {n: mean_count(getattr(counts, n)[i], weighted) for n in ("tp", "fp", "fn", "tn")}
        text.update(found=percent(found), alarms=percent(alarms), flagged=percent(flagged))
        text["right"] = percent(right) if flagged else "n/a"
        if selected["thresholds"]:
            point = selected["thresholds"][i]
            text.update(
                probability=percent(point["probability"], 3),
                found_range=percent_range(point["sensitivity_interval"]),
                alarms_range=percent_range(point["false_positive_rate_interval"]),
                command=scoring_command(None if i == trace.chosen else point["probability"]),
            )
        dots = {name: [round(x[i], 4), round(y[i], 4)] for name, (x, y) in curves.items()}
        stops.append({"text": text, "dots": dots})
    return stops


def acting_command(results: Results, folder: Path = Path()) -> str:
    """With the capacity and the amounts that the comparison was given."""
    capacity, money, flags = results["selected"]["capacity"], results["selected"]["money"], []
    if capacity:
        flags += ["--top", str(capacity["top"])] + ["--per", capacity["per"]] * bool(
            capacity["per"]
        )
    if money:
        flags += ["--amount", money["column"]]
    return scoring_command(flags=flags, folder=folder)


def scoring_command(
    threshold: float | None = None, flags: Sequence[Any] = (), folder: Path = Path()
) -> str:
    """A page may be moved or mailed, so its commands are for its own folder."""
    model = str(folder / MODEL)
    model = f"./{model}" if model.startswith("-") else model
    words = ["skewsvm", "predict", model, PLACEHOLDER, *flags]
    if threshold is not None:
        words += ["--threshold", np.format_float_positional(threshold, trim="-")]
    return shlex.join([*words, "--out", "scores.csv"])
