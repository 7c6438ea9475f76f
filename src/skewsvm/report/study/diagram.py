"""Demšar's critical-difference diagram."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from skewsvm.report.canvas import BLUE, GREY, INK
from skewsvm.results.study import ALPHA, Analysis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Heights are in rows of labels.
_BAR_SPACING, _ROWS_ABOVE, _INCHES_PER_ROW = 0.4, 2.6, 0.27
_LONGEST_LABEL = 36


def groups(ranks: list[float], difference: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of ascending ranks that lie within `difference`."""
    ends = np.searchsorted(ranks, np.add(ranks, difference)) - 1
    ends, firsts = np.unique(ends, return_index=True)
    return [(int(first), int(end)) for first, end in zip(firsts, ends, strict=True) if end > first]


def _bars(analysis: Analysis) -> list[tuple[int, int]]:
    """Nemenyi's test follows Friedman's: if that finds no difference, no pair differs."""
    ranks, test = [row["mean_rank"] for row in analysis["ranking"].values()], analysis["friedman"]
    if test and test["p_value"] >= ALPHA:
        return [(0, len(ranks) - 1)]
    return groups(ranks, analysis["critical_difference"] or math.inf)


def _depth(analysis: Analysis) -> float:
    return _BAR_SPACING * len(_bars(analysis)) + math.ceil(len(analysis["ranking"]) / 2) + 0.6


def size(analysis: Analysis) -> tuple[float, float]:
    """A figure's width and height, in inches."""
    return 8.0, _INCHES_PER_ROW * (_ROWS_ABOVE + _depth(analysis)) + 0.2


def draw(analysis: Analysis, ax: "Axes") -> "Axes":
    ranks = {method: row["mean_rank"] for method, row in analysis["ranking"].items()}
    count, places, bars = len(ranks), list(ranks.values()), _bars(analysis)
    difference = analysis["critical_difference"] or 0.0
    right = max(count, 1 + difference)
    margin = 0.03 * (right - 1)
    _draw_scale(ax, count, difference)
    for level, (first, last) in enumerate(bars, 1):
        span = places[first] - margin / 10, places[last] + margin / 10
        ax.plot(span, [-_BAR_SPACING * level] * 2, color=BLUE, linewidth=3.5, zorder=3)
    for place, (method, rank) in enumerate(ranks.items()):
        on_left = place < count / 2
        height = -_BAR_SPACING * len(bars) - 1 - (place if on_left else count - 1 - place)
        edge = 1 - margin if on_left else count + margin
        ax.plot([rank, rank, edge], [0, height, height], color=GREY, linewidth=1)
        name = method if len(method) <= _LONGEST_LABEL else f"{method[: _LONGEST_LABEL - 1]}…"
        label = f"{name} ({rank:.2f})"
        edge += margin * (-0.4 if on_left else 0.4)
        _write(ax, edge, height, label, ha="right" if on_left else "left", va="center")
    ax.set(xlim=(1 - margin, right + margin), ylim=(-_depth(analysis), _ROWS_ABOVE))
    ax.axis("off")
    return ax


def _draw_scale(ax: "Axes", count: int, difference: float) -> None:
    ticks = np.arange(1, count + 1)
    ax.hlines([0, 1.6], 1, [count, 1 + difference], color=INK, linewidth=1)
    ax.vlines(ticks, 0, 0.25, color=INK, linewidth=1)
    ax.vlines([1, 1 + difference], 1.45, 1.75, color=INK, linewidth=1)
    for tick in ticks[:: math.ceil(count / 16)]:
        _write(ax, tick, 0.35, str(tick), ha="center", va="bottom")
    _write(ax, 1, 1.85, f"Critical difference {difference:.2f}", va="bottom")


def _write(ax: "Axes", x: float, y: float, text: str, **alignment: Any) -> None:
    ax.text(x, y, text, color=INK, parse_math=False, **alignment)
