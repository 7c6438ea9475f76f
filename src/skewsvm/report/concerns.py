"""The warnings of a comparison, each said once and briefly."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from skewsvm.errors import counted
from skewsvm.report.words import duration, grouped, joined
from skewsvm.results.comparison import Results
from skewsvm.tables.cells.text import quoted

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_COLUMN = re.compile(rf"(?:Column|In column|Of all rows, column) ({_QUOTED})")
# What differs between two notes of one kind: names, examples, numbers and plurals.
_PARTICULARS = re.compile(rf"{_QUOTED}|\b(?:on line|on row|and|is|are)\b|s\b|[^a-z]")


class Concern(NamedTuple):
    text: str
    section: str | None = None  # of the page, which tells more


def merged(notes: Iterable[str]) -> list[str]:
    """Merge notes that differ only in their column: the first, with the other columns' names."""
    pairs = ((_PARTICULARS.sub("", n) if _COLUMN.match(n) else n, n) for n in dict.fromkeys(notes))
    found = []
    for first, *rest in grouped(pairs).values():
        columns = [column[1] for note in rest if (column := _COLUMN.match(note))]
        found.append(f"{first} Likewise for {joined(columns)}." if rest else first)
    return found


def cautions(results: Results, serious: bool) -> list[str]:
    return merged(c["message"] for c in results["warnings"] if c["serious"] == serious)


def budget_notice(results: Results) -> str:
    """What a run with a time budget left undone, if anything."""
    seconds, model = results["evaluation"]["time_budget"], results["model"]
    if seconds is None or model is None:
        return ""
    methods = results["methods"].values()
    cuts = []
    if skipped := sum("time budget" in (row["reason"] or "") for row in methods):
        cuts.append(f"{skipped} of {len(methods)} methods did not run")
    if any("weighted samples" in note for note in results["evaluation"]["notes"]):
        cuts.append("methods were trained on samples")
    if model["rows"] < (rows := results["data"]["kept_rows"]):
        cuts.append(f"the saved model was fitted on only {model['rows']:,} of {rows:,} rows")
    if any("only some of the members" in note for note in model["notes"]):
        cuts.append("the saved model blends fewer models than usual")
    if not cuts:
        return ""
    return (
        f"This run had a time budget of {duration(seconds)}: {joined(cuts)}. More time may give a "
        "better model."
    )


def concerns(results: Results) -> list[Concern]:
    """The minor warnings, which do not make every figure unreliable."""
    return [*_findings(results), *map(Concern, cautions(results, serious=False))]


def _findings(results: Results) -> Iterator[Concern]:
    selected, outside, time = results["selected"], results["validation"], results["time"]
    if outside and is_worse_outside(results):
        yield Concern("The model does clearly worse on the validation data.", "validation")
    elif outside and outside["goal_met"] is False:
        yield Concern("The goal is not met on the validation data.", "validation")
    if not results["verdicts"]["no_signal"]:
        yield from over_time_and_subgroups(selected, time)
    if outside and not any(by["worst"] for by in selected["subgroups"]):
        for concern in over_time_and_subgroups(outside, None):
            yield Concern(f"{concern.text[:-1]} in the validation data.", "validation")
    if failed := sum(row["status"] == "failed" for row in results["methods"].values()):
        yield Concern(f"{counted(failed, 'method')} failed.", "methods")


def over_time_and_subgroups(account: Any, time: Any) -> Iterator[Concern]:
    if time and time["verdict"] == "swings":
        yield Concern("Recall or false alarms change significantly over time.", "over-time")
    if time and time["verdict"] == "threshold":
        yield Concern("The right threshold changes over time.", "over-time")
    if columns := [quoted(by["column"]) for by in account["subgroups"] if by["worst"]]:
        yield Concern(f"Error rates differ between subgroups of {joined(columns)}.", "subgroups")


def is_worse_outside(results: Results) -> bool:
    outside: Any = results["validation"]
    selected: Any = results["selected"]
    if outside["roc_auc"] is None:
        return False
    return bool(outside["intervals"]["roc_auc"][1] < selected["intervals"]["roc_auc"][0])
