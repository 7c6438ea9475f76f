"""A comparison, or an evaluation, as text that fits 80 columns."""

import textwrap
from typing import Any

from skewsvm.report import tables
from skewsvm.report.alerts import entity_note
from skewsvm.report.answer import make_answer, rows_tested
from skewsvm.report.evaluation import evaluation_answer
from skewsvm.report.findings import risk_sentence
from skewsvm.report.ranking import chance_note, measures, ranked_rows, unfinished
from skewsvm.results.comparison import PROCEDURE, Results
from skewsvm.results.evaluation import Evaluation
from skewsvm.tables.cells.text import quoted

WIDTH = 80
_MARKS = {"=": "tied for best", "*": "the saved model", "+": "never saved", "!": "misses the limit"}

#: A paragraph or a table. A blank line goes between two.
Block = str | tables.TextTable


def wrapped(text: str, hang: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False
    )


def warning(text: str) -> str:
    return wrapped(f"Warning: {text}", "  ")


def ranked_table(results: Results) -> tuple[list[str], list[list[str]]]:
    """Headings and cells."""
    lead, *rest = measures(results)
    headings = ["#", "Method", lead.short, "Low", "High", *(m.short for m in rest), "Secs"]
    return headings, [
        [
            str(row.get("rank", "")),
            f"{name} {marks(name, row, results)}".strip(),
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


def marks(name: str, row: Any, results: Results) -> str:
    saved = results["model"] is not None and name == results["model"]["method"]
    tied = row.get("tied_with_best") and row["rank"] > 1
    passed_over = row.get("rank") == 1 and not row["savable"]
    return "=" * bool(tied) + "*" * saved + "+" * passed_over + "!" * (row["goal_met"] is False)


def legend(rows: dict[str, Any], results: Results) -> str:
    used = "".join(marks(name, row, results) for name, row in rows.items())
    return "   ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used)


def table_notes(results: Results) -> list[str]:
    """What the table's marks mean, and which methods are missing from it."""
    rows = ranked_rows(results)
    lines = [legend(rows, results)]
    if rows:
        short = [f"{m.short}: {m.title}." for m in measures(results) if m.short != m.title]
        lines.append(" ".join(["Low, High: 95% interval.", *short]))
        lines.append(chance_note(next(iter(rows.values()))))
    if PROCEDURE in rows:
        lines.append(f"The {PROCEDURE} is nested cross-validation: quote that row.")
    lines += [
        f"{status.capitalize()}: {', '.join(names)}. {reason}"
        for status, reason, names in unfinished(results)
    ]
    return [wrapped(line, "  ") for line in (*lines, *results["evaluation"]["notes"]) if line]


def answer_text(results: Results) -> str:
    answer = make_answer(results)
    partial = "Partial results. " if results["partial"] else ""
    minor = [concern.text for concern in answer.concerns if concern.section is None]
    blocks = (
        [wrapped(partial + answer.headline + rows_tested(results))],
        [warning(message) for message in (*answer.leaks, answer.notice) if message],
        [wrapped(f"{title}: {text}", "  ") for title, text in answer.points.items()],
        list(map(warning, minor)),
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)


def comparison_blocks(results: Results) -> list[Block]:
    """All that `skewsvm compare --verbose` prints of its results."""
    selected, outside = results["selected"], results["validation"]
    ranked = tables.TextTable(*ranked_table(results))
    blocks: list[Block] = [ranked] if ranked.rows else []
    blocks += ["\n".join(table_notes(results))]
    blocks += [*_capacity_blocks(selected), *_subgroup_blocks(selected)]
    if outside:
        blocks.append(tables.side_by_side({"Held out": selected, "Validation data": outside}))
        blocks += [wrapped(f"Validation data: {note}", "  ") for note in outside["notes"]]
    return [block for block in (*blocks, answer_text(results)) if block]


def evaluation_text(evaluation: Evaluation) -> str:
    answer = evaluation_answer(evaluation)
    blocks = (
        [wrapped(text) for text in (answer.headline, *answer.subject.splitlines())],
        [wrapped(f"{title}: {text}", "  ") for title, text in answer.points.items()],
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)


def evaluation_blocks(evaluation: Evaluation) -> list[Block]:
    """All that `skewsvm evaluate` prints."""
    found: Any = evaluation
    blocks: list[Block] = [evaluation_text(found)]
    if found["confusion"] is None:
        return blocks + _period_blocks(found)
    blocks.append(tables.figures(found))
    if found["average_precision"] is not None:
        blocks.append(wrapped(chance_note(found)))
    blocks.append(tables.confusion(found, found["labels"]))
    if found["against"] and found["against"]["figures"]:
        blocks.append(tables.against(found))
    blocks += _capacity_blocks(found)
    if found["gains"]:
        top = "the highest-scoring rows" if not found["money"] else "the highest expected losses"
        text = f"Gains: what {top} hold. Lift compares that with random rows."
        blocks += [
            wrapped(text + " Shares are of weight." * found["weighted"]),
            tables.gains(found),
        ]
    if found["risk"]:
        text = f"Predicted against observed risk, from low to high. {risk_sentence(found)}"
        blocks += [wrapped(text), tables.risk(found)]
    return blocks + _period_blocks(found) + _subgroup_blocks(found)


def _capacity_blocks(account: Any) -> list[Block]:
    if account["capacity"] is None:
        return []
    text = f"At capacity, with 95% intervals. {entity_note(account['capacity'])}"
    return [wrapped(text), tables.capacity(account)]


def _period_blocks(found: Any) -> list[Block]:
    blocks: list[Block] = []
    if time := found["time"]:
        text = f"{_shares(found)} each period of {quoted(time['column'])}, with 95% intervals."
        blocks += [wrapped(text), tables.periods(time)]
        blocks.append(tables.ranking_and_risk(time["unit"].capitalize(), time["periods"]))
    if found["pending"] and found["pending"]["periods"]:
        blocks += [
            "Rows without a label, and what the probabilities expect:",
            tables.pending(found),
        ]
    return blocks


def _subgroup_blocks(account: Any) -> list[Block]:
    blocks: list[Block] = []
    for by in account["subgroups"]:
        text = (
            f"{_shares(account)} each subgroup of {quoted(by['column'])}, with 95% intervals. A "
            f"rare case is a row labelled {quoted(by['label'])}, and any other row that is "
            "flagged is a false alarm."
        )
        blocks += [wrapped(text), tables.subgroups(by)]
        if by["best"]:
            blocks += ["As ratios to the best-served subgroup:", tables.ratios(by)]
        blocks.append(tables.ranking_and_risk(by["column"], by["groups"]))
    return blocks


def _shares(account: Any) -> str:
    return "Shares of weight within" if account["weighted"] else "Shares within"
