"""Matplotlib plots of a comparison's results."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skewsvm.errors import InputError
from skewsvm.report.canvas import BLUE, GREY, INK, ORANGE, axes_or_new
from skewsvm.report.ranking import PROCEDURE, measures, ranked_rows
from skewsvm.report.roc_pr import Points, class_traces, traces
from skewsvm.results.comparison import Results
from skewsvm.tables.cells.text import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 15
_FOUND = "Share of rare cases found"
_TRACE_STYLES = ((BLUE, 2.2, "-"), (GREY, 1.2, "-"), (ORANGE, 1.2, "--"))


class _Range(NamedTuple):
    value: float
    ends: Sequence[float]
    colour: str


def plot_methods(results: Results, ax: "Axes | None") -> "Axes":
    ranges = {}
    for name, row in ranked_rows(results).items():
        colour = INK if name == PROCEDURE else GREY if row["tied_with_best"] is False else BLUE
        title = f"{name} (misses the limit)" if row["goal_met"] is False else name
        ranges[title] = _Range(row["goal_value"], row["intervals"]["goal_value"], colour)
    ax = _plot_ranges(list(ranges), list(ranges.values()), ax)
    ax.set_xlabel(f"{measures(results)[0].title} on held-out rows, with its 95% interval")
    ax.set_title("Methods (grey is clearly behind the best)")
    return ax


def plot_importance(results: Results, ax: "Axes | None") -> "Axes":
    columns = results["selected"]["importance"][:_MOST_COLUMNS]
    if not columns:
        raise InputError("The columns were not measured: the time budget left no room for it.")
    ranges = [
        _Range(c["loss"], (c["low"], c["high"]), BLUE if c["low"] > 0 else GREY) for c in columns
    ]
    names = [c["column"] if len(c["column"]) <= 30 else f"{c['column'][:27]}..." for c in columns]
    ax = _plot_ranges(names, ranges, ax)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="ROC AUC lost by shuffling; bars span the folds", title="Which columns matter")
    return ax


def _plot_ranges(names: list[str], ranges: list[_Range], ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, (6.4, 1.3 + 0.3 * len(names)))
    for place, (value, ends, colour) in enumerate(ranges):
        ax.hlines(place, ends[0], ends[1], color=colour, linewidth=2.5, alpha=0.45)
        ax.plot(value, place, "o", color=colour)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def plot_precision_recall(results: Results, ax: "Axes | None") -> "Axes":
    if classes := class_traces(results):
        ax = _plot_classes({trace.title: trace.precision_recall for trace in classes}, ax)
    else:
        curves = {trace.title: trace.precision_recall for trace in traces(results)}
        model = traces(results)[0]
        base_rate = model.counts.precision[-1]  # where every row is flagged
        ax = _plot_curves(curves, model.chosen, (base_rate, base_rate), ax)
    ax.set(xlabel=_FOUND, ylabel="Share of flags that are right", title="Precision and recall")
    return ax


def plot_roc(results: Results, ax: "Axes | None") -> "Axes":
    if classes := class_traces(results):
        ax = _plot_classes({trace.title: trace.roc for trace in classes}, ax)
    else:
        curves = {trace.title: trace.roc for trace in traces(results)}
        ax = _plot_curves(curves, traces(results)[0].chosen, (0, 1), ax)
    ax.set(xlabel="Share of other rows flagged", ylabel=_FOUND, title="ROC curve")
    return ax


def _plot_classes(curves: Mapping[str, Points], ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax)
    for title, points in curves.items():
        ax.plot(*points, label=f"Class {quoted(title)}")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for text in ax.legend(fontsize="small", title="Each against the rest").get_texts():
        text.set_parse_math(False)
    return ax


def _plot_curves(
    curves: Mapping[str, Points], chosen: int, guess: tuple[float, float], ax: "Axes | None"
) -> "Axes":
    """The first curve is the model's, and ``chosen`` is the place of its threshold."""
    ax = axes_or_new(ax)
    for (title, points), (colour, width, dash) in zip(curves.items(), _TRACE_STYLES, strict=False):
        ax.plot(*points, dash, color=colour, linewidth=width, label=title, zorder=width)
    ax.plot((0, 1), guess, ":", color=GREY, label="Guessing")
    x, y = next(iter(curves.values()))
    ax.plot(x[chosen], y[chosen], "o", color=INK, label="The threshold", zorder=3)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.legend(fontsize="small")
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
    return ax
