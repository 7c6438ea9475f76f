"""Matplotlib plots of a comparison's results."""

from typing import TYPE_CHECKING, Any

from skewsvm.errors import InputError
from skewsvm.report.answer import other_models_note
from skewsvm.report.canvas import BLUE, GREY, INK, ORANGE, add_legend, axes_or_new
from skewsvm.report.ranking import measures, ranked_rows
from skewsvm.report.traces import class_traces, traces
from skewsvm.results.comparison import PROCEDURE, Results
from skewsvm.tables.cells.text import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 15
_FOUND = "Share of rare cases found"
_TRACE_STYLES = ((BLUE, 2.2, "-"), (GREY, 1.2, "-"), (ORANGE, 1.2, "--"))


def plot_methods(results: Results, ax: "Axes | None") -> "Axes":
    ranges = []
    for name, row in ranked_rows(results).items():
        colour = INK if name == PROCEDURE else GREY if row["tied_with_best"] is False else BLUE
        title = f"{name} (misses the limit)" if row["goal_met"] is False else name
        ranges.append((title, row["goal_value"], row["intervals"]["goal_value"], colour))
    ax = _plot_ranges(ranges, ax)
    ax.set_xlabel(f"{measures(results)[0].title} on held-out rows, with its 95% interval")
    ax.set_title("Methods (grey is clearly behind the best)")
    return ax


def plot_importance(results: Results, ax: "Axes | None") -> "Axes":
    columns = results["selected"]["importance"][:_MOST_COLUMNS]
    if not columns:
        raise InputError("The columns were not measured: the time budget left no room for it.")
    ranges = []
    for c in columns:
        title = c["column"] if len(c["column"]) <= 30 else f"{c['column'][:27]}..."
        ranges.append((title, c["loss"], (c["low"], c["high"]), BLUE if c["low"] > 0 else GREY))
    ax = _plot_ranges(ranges, ax)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="ROC AUC lost by shuffling; bars span the folds", title="Which columns matter")
    return ax


def _plot_ranges(ranges: list[tuple[str, float, Any, str]], ax: "Axes | None") -> "Axes":
    ax, names = axes_or_new(ax, (6.4, 1.3 + 0.3 * len(ranges))), [name for name, *_ in ranges]
    for place, (_, value, ends, colour) in enumerate(ranges):
        ax.hlines(place, ends[0], ends[1], color=colour, linewidth=2.5, alpha=0.45)
        ax.plot(value, place, "o", color=colour)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def plot_precision_recall(results: Results, ax: "Axes | None") -> "Axes":
    ax = _plot_curves(results, "precision_recall", axes_or_new(ax))
    ax.set(xlabel=_FOUND, ylabel="Share of flags that are right", title="Precision and recall")
    return ax


def plot_roc(results: Results, ax: "Axes | None") -> "Axes":
    ax = _plot_curves(results, "roc", axes_or_new(ax))
    ax.set(xlabel="Share of other rows flagged", ylabel=_FOUND, title="ROC curve")
    return ax


def _plot_curves(results: Results, curve: str, ax: "Axes") -> "Axes":
    """`curve` names a property of `Trace`. Of two classes, the first trace is the model's."""
    for trace in (classes := class_traces(results)):
        ax.plot(*getattr(trace, curve), label=f"Class {quoted(trace.title)}")
    if shown := traces(results):
        for trace, (colour, width, dash) in zip(shown, _TRACE_STYLES, strict=False):
            x, y = getattr(trace, curve)
            ax.plot(x, y, dash, color=colour, linewidth=width, label=trace.title, zorder=width)
        (x, y), chosen = getattr(shown[0], curve), shown[0].chosen
        guess = (0, 1) if curve == "roc" else (y[-1], y[-1])  # the precision of flagging all rows
        ax.plot((0, 1), guess, ":", color=GREY, label="Guessing")
        ax.plot(x[chosen], y[chosen], "o", color=INK, label="The threshold", zorder=3)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    add_legend(ax, "Each against the rest" if classes else None)
    return ax


def plot_calibration(results: Results, ax: "Axes | None") -> "Axes":
    if (count := len(results["data"]["classes"])) > 2:
        raise InputError(
            f"A calibration plot needs one class to look for, but there are {count}. Give compare "
            "a pos_label."
        )
    bins = results["selected"]["calibration"]
    given = [band["predicted"] for band in bins]
    lows, highs = zip(*(band["interval"] for band in bins), strict=True)
    top = max(*given, *highs)
    ax = axes_or_new(ax)
    ax.plot((0, top), (0, top), ":", color=GREY)
    ax.vlines(given, lows, highs, color=BLUE, linewidth=2.5, alpha=0.45)
    ax.plot(given, [band["observed"] for band in bins], "o", color=BLUE)
    ax.set(xlabel="Probability given", ylabel="Share that are rare cases", title="Calibration")
    if other_models_note(results):
        ax.set_title("Calibration of each fold's model, not all of the saved method")
    return ax
