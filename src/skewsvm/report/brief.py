"""A comparison in so few lines that the verdict stays on the screen."""

from collections.abc import Iterator
from typing import Any

from skewsvm.errors import counted
from skewsvm.report.answer import (
    Answer,
    cost_of_directions,
    make_answer,
    rows_tested,
    saved_model,
    validation_name,
)
from skewsvm.report.concerns import merged
from skewsvm.report.findings import reading_of
from skewsvm.report.method_names import Introductions
from skewsvm.report.ranking import measures, ranked_rows
from skewsvm.report.tables import TextTable
from skewsvm.report.terminal import Block, legend, marks, warning, wrapped
from skewsvm.report.words import figure_range, joined
from skewsvm.results.comparison import PROCEDURE, Results

MOST_LINES = 28
_LINES_OF_NOTES = 3
_LEADERS = 3
_VERDICT, _WARNING, _ROW = "verdict", "warning", "row"
_PROCEDURE_NOTE = f"The {PROCEDURE} is nested cross-validation, and gives the headline."


def line_count(blocks: list[Block]) -> int:
    """With a blank line between two."""
    return sum(2 + (b.count("\n") if isinstance(b, str) else len(b.rows)) for b in blocks) - 1


def brief_notes(notes: tuple[str, ...]) -> tuple[list[str], int]:
    """Those of the notes on the data that fit, and how many do not."""
    shown: list[str] = []
    for note in (texts := [wrapped(note, "  ") for note in merged(notes)]):
        if "\n".join([*shown, note]).count("\n") < _LINES_OF_NOTES:
            shown.append(note)
    return shown, len(texts) - len(shown)


def brief_blocks(results: Results, room: int, unshown_notes: int = 0) -> list[Block]:
    """As much as fits `room` lines, by importance. The last line counts what did not."""
    answer = make_answer(results)
    headline = wrapped("Partial results. " * results["partial"] + answer.headline)
    sentences, ranked = _sentences(results, answer), ranked_rows(results)
    wanted = list(dict.fromkeys(_by_importance(results, answer)))

    def blocks_of(chosen: list[tuple[str, str]]) -> list[Block]:
        verdict = [wrapped(text) for key, text in sentences.items() if (_VERDICT, key) in chosen]
        warnings = [warning(text) for part, text in chosen if part == _WARNING]
        rows = {name: row for name, row in ranked.items() if (_ROW, name) in chosen}
        unshown = {
            "warning": sum(part == _WARNING for part, _ in wanted) - len(warnings),
            "note": unshown_notes,
            "method": len(results["methods"].keys() - rows.keys()),
        }
        more = joined([counted(count, f"more {noun}") for noun, count in unshown.items() if count])
        footer = [legend(rows, results), _PROCEDURE_NOTE * (PROCEDURE in rows)]
        footer.append(wrapped(f"{more or 'More'}: see the report, or give --verbose."))
        blocks: list[Block] = [
            "\n".join([headline, *verdict]),
            "\n".join(warnings),
            _table(rows, results) if rows else "",
            "\n".join(filter(None, footer)),
        ]
        return [block for block in blocks if block]

    chosen: list[tuple[str, str]] = []
    for piece in wanted:
        if line_count(blocks_of([*chosen, piece])) <= room:
            chosen.append(piece)
    return blocks_of(chosen)


def _sentences(results: Results, answer: Answer) -> dict[str, str]:
    """All that may follow the headline, in the order in which it is read."""
    if results["selected"]["confusion"] is None:
        return {}
    points, status, outside = answer.points, answer.goal_status, results["validation"]
    caveat = ", with the data as it stands" * bool(answer.leaks)
    sentences = {
        "goal": status and f"The goal {results['goal']['name']} was {status}{caveat}.",
        "tested": f"Tested by {validation_name(results)}.{rows_tested(results)}",
        "sure": points["What it means" if results["verdicts"]["no_signal"] else "How sure"],
        "model": saved_model(results, Introductions(results)),
        "validation": outside and f"Validation data: {reading_of(outside).headline()}",
        "capacity": points.get("At capacity"),
        "money": points.get("Money"),
        "directions": cost_of_directions(results),
    }
    if answer.leaks:
        del sentences["sure"]
    return {key: text for key, text in sentences.items() if text}


def _by_importance(results: Results, answer: Answer) -> Iterator[tuple[str, str]]:
    """Each is a warning's text, a sentence's key or a row's name."""
    names = list(ranked_rows(results))
    yield from ((_WARNING, text) for text in (*answer.leaks, answer.notice) if text)
    yield from ((_VERDICT, "goal"), (_VERDICT, "tested"))
    yield from ((_ROW, PROCEDURE), (_ROW, results["selected"]["method"] or ""))
    yield from ((_WARNING, concern.text) for concern in answer.concerns)
    yield from ((_ROW, name) for name in names[:1])
    for key in ("validation", "capacity", "directions", "sure", "model", "money"):
        yield _VERDICT, key
    yield from ((_ROW, name) for name in names[:_LEADERS])
    yield _ROW, results["verdicts"]["best_reference"] or ""


def _table(rows: dict[str, Any], results: Results) -> TextTable:
    lead, *rest = measures(results)[:3]
    return TextTable(
        ["#", "Method", lead.title, "95% interval", *(measure.title for measure in rest)],
        [
            [
                str(row.get("rank", "")),
                f"{name} {marks(name, row, results)}".strip(),
                f"{row[lead.key]:.3f}",
                figure_range(row["intervals"][lead.key]),
                *(f"{row[measure.key]:.3f}" for measure in rest),
            ]
            for name, row in rows.items()
        ],
    )
