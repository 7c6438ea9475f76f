"""A comparison, or an evaluation, as text that fits 80 columns."""

import textwrap
from typing import Any

from skewsvm.errors import counted
from skewsvm.report import tables
from skewsvm.report.answer import goal_evidence, make_answer
from skewsvm.report.findings import reading_of, risk_sentence
from skewsvm.report.ranking import chance_note, measures, ranked_rows, unfinished
from skewsvm.report.words import percent, thresholds_sentence
from skewsvm.results.comparison import PROCEDURE, Results
from skewsvm.table_model.evaluation import Evaluation
from skewsvm.tables.cells.text import quoted

WIDTH = 80

#: A paragraph or a table. A blank line goes between two.
Block = str | tables.TextTable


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
        lines.append(chance_note(next(iter(rows.values()))))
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
    minor = [c["message"] for c in results["warnings"] if not c["serious"]]
    blocks = (
        [wrapped(partial + answer.headline)],
        [wrapped(f"Warning: {message}", "  ") for message in answer.leaks],
        [wrapped(f"{title}: {text}", "  ") for title, text in answer.points.items()],
        [wrapped(f"Warning: {message}", "  ") for message in minor],
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)


def comparison_blocks(results: Results) -> list[Block]:
    """All that `skewsvm compare` prints of its results."""
    selected, outside = results["selected"], results["validation"]
    ranked = tables.TextTable(*ranked_table(results))
    blocks: list[Block] = [ranked] if ranked.rows else []
    blocks += ["\n".join(table_notes(results)), *_subgroup_blocks(selected)]
    if outside:
        blocks.append(tables.side_by_side({"Held out": selected, "Outside data": outside}))
        blocks += [wrapped(f"Outside data: {note}", "  ") for note in outside["notes"]]
    return [block for block in (*blocks, answer_text(results)) if block]


def evaluation_blocks(evaluation: Evaluation) -> list[Block]:
    """All that `skewsvm evaluate` prints."""
    account, labels = evaluation.account, evaluation.labels
    blocks: list[Block] = ["\n".join(map(wrapped, _evaluation_summary(evaluation)))]
    blocks.append(tables.figures(account))
    if account["average_precision"] is not None:
        blocks.append(wrapped(chance_note(account)))
    blocks.append(tables.confusion(account, labels))
    if account["gains"]:
        text = "Gains: what the highest-scoring rows hold. Lift compares that with random rows."
        blocks += [text, tables.gains(account)]
    if account["risk"]:
        text = f"Predicted against observed risk, from low to high. {risk_sentence(account)}"
        blocks += [wrapped(text), tables.risk(account)]
    return blocks + _subgroup_blocks(account)


def _evaluation_summary(evaluation: Evaluation) -> list[str]:
    account: Any = evaluation.account
    labels, rows = evaluation.labels, counted(account["rows"], "row")
    if len(labels) > 2:
        reading = reading_of(account)
        lines = [f"{rows} in {len(labels)} classes. {reading.headline()} {reading.meaning()}"]
    elif account["weighted"]:
        lines = [f"Of {rows}, {account['positives']:,} are labelled {quoted(labels[1])}."]
        lines.append(reading_of(account).headline())
    else:
        (cleared, alarms), (missed, found) = account["confusion"]
        lines = [
            f"Of {rows}, the model finds {found:,} of the {found + missed:,} labelled "
            f"{quoted(labels[1])}, with {counted(alarms, 'false alarm')} among the other "
            f"{cleared + alarms:,}."
        ]
    if (threshold := evaluation.probability_threshold) is not None:
        lines.append(f"It flags rows whose probability is above {percent(threshold, 3)}.")
    if evaluation.probability_thresholds:
        lines.append(thresholds_sentence(evaluation.probability_thresholds))
    if account["goal_met"] is not None:
        verdict = (
            f"The goal {evaluation.goal} is {'met' if account['goal_met'] else 'not met'} here"
        )
        lines.append(f"{verdict}: {goal_evidence(evaluation.goal, account)}")
    if account["gmean"] is None:
        lines.append("The file lacks one of the classes, so some figures cannot be worked out.")
    return lines


def _subgroup_blocks(account: Any) -> list[Block]:
    if account["by"] is None:
        return []
    text = (
        f"Shares within each subgroup, with 95% intervals. A rare case is a row labelled "
        f"{quoted(account['by']['label'])}, and any other row that is flagged is a false alarm."
    )
    return [wrapped(text), tables.subgroups(account)]
