"""A comparison as text that fits 80 columns."""

import textwrap
from typing import Any

from skewsvm.report.answer import make_answer
from skewsvm.report.ranking import PROCEDURE, measures, ranked_rows, unfinished
from skewsvm.results import Results

WIDTH = 80


def wrapped(text: str, hang: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False
    )


def ranked_table(results: Results) -> tuple[list[str], list[list[str]]]:
    """Headings and cells."""
    lead, *rest = measures(results)
    headings = ["#", "Method", lead.short, "Low", "High", *(m.short for m in rest), "Secs"]
    return headings, [
        [
            str(row.get("rank", "")),
            f"{name} {_marks(name, row, results)}".strip(),
            _figure(row[lead.key], 3),
            *(_figure(end, 2) for end in row["intervals"][lead.key]),
            *(_figure(row[measure.key], 3) for measure in rest),
            _figure(row["seconds"], 1, room=4) if "seconds" in row else "",
        ]
        for name, row in ranked_rows(results).items()
    ]


def _figure(value: float, decimals: int, room: int | None = None) -> str:
    """Large values give up decimals, so that their column keeps its width."""
    room = room or decimals + 3
    texts = [f"{value:.{count}f}" for count in range(decimals, -1, -1)]
    return next((text for text in texts if len(text) <= room), texts[-1])


def _marks(name: str, row: Any, results: Results) -> str:
    saved = results["model"] is not None and name == results["model"]["method"]
    tied = row.get("tied_with_best") and row["rank"] > 1
    return "=" * bool(tied) + "*" * saved + "!" * (row["goal_met"] is False)


def table_notes(results: Results) -> list[str]:
    """What the table's marks mean, and which methods are missing from it."""
    rows = ranked_rows(results)
    used = "".join(_marks(name, row, results) for name, row in rows.items())
    keys = {"=": "cannot be told from the best", "*": "saved", "!": "misses the goal's limit"}
    lines = ["   ".join(f"{mark} {meaning}" for mark, meaning in keys.items() if mark in used)]
    if rows:
        lines.append("Low, High: 95% interval. AP: average precision. AUC: ROC AUC.")
    if PROCEDURE in rows:
        lines.append(f"The {PROCEDURE} also picks the method in each fold: quote that row.")
    lines += [
        f"{status.capitalize()}: {', '.join(names)}. {reason}"
        for status, reason, names in unfinished(results)
    ]
    return [wrapped(line, "  ") for line in (*lines, *results["evaluation"]["notes"]) if line]


def answer_text(results: Results) -> str:
    answer = make_answer(results)
    partial = "Partial results. " if results["partial"] else ""
    blocks = (
        [wrapped(partial + answer.headline)],
        [wrapped(f"{title}: {text}", "  ") for title, text in answer.points.items()],
        [wrapped(f"Warning: {caution['message']}", "  ") for caution in results["warnings"]],
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)
