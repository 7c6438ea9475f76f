"""All that the page shows at each threshold, so that its script only has to copy it."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from skewsvm.report.roc_pr import Trace
from skewsvm.report.words import amount, percent, percent_range
from skewsvm.results.comparison import MODEL, Results


def scoring_command(folder: Path | None, threshold: float | None = None) -> str:
    model = str((folder or Path()) / MODEL)
    model = f"./{model}" if model.startswith("-") else model
    moved = (
        ""
        if threshold is None
        else f" --threshold {np.format_float_positional(threshold, trim='-')}"
    )
    return f"skewsvm predict {shlex.quote(model)} NEW_DATA{moved} --out scores.csv"


def slider_stops(trace: Trace, results: Results, folder: Path | None) -> list[dict[str, Any]]:
    """Until a model is saved there are no thresholds, and a stop has only its counts."""
    selected = results["selected"]
    weighted, counts = bool(selected["weighted"]), trace.counts
    curves = {"pr": trace.precision_recall, "roc": trace.roc}
    shares = counts.sensitivity, counts.false_positive_rate, counts.flagged_share, counts.precision
    stops = []
    for i, (found, alarms, flagged, right) in enumerate(zip(*shares, strict=True)):
        text = {n: amount(getattr(counts, n)[i], weighted) for n in ("tp", "fp", "fn", "tn")}
        text.update(found=percent(found), alarms=percent(alarms), flagged=percent(flagged))
        text["right"] = percent(right) if flagged else "n/a"
        if selected["thresholds"]:
            point = selected["thresholds"][i]
            text.update(
                probability=percent(point["probability"], 3),
                found_range=percent_range(point["sensitivity_interval"]),
                alarms_range=percent_range(point["false_positive_rate_interval"]),
                command=scoring_command(
                    folder, None if i == trace.chosen else point["probability"]
                ),
            )
        dots = {name: [round(x[i], 4), round(y[i], 4)] for name, (x, y) in curves.items()}
        stops.append({"text": text, "dots": dots})
    return stops
